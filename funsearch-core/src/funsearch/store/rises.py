"""The rises of a run's best training score, and whose they are. Call these within `Reader.snapshot`."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from funsearch.records import Credit, improves
from funsearch.store.finds import CHECKED_SOLUTIONS, CURRENT_VERSION

if TYPE_CHECKING:
    from funsearch.store.reader import Reader

_PROGRAM = "samples.id, number, at, score, origin NOT IN ('model', 'tuner'), model"
# Of a search's solution, joined with the program that built it, if any. The seed may have changed since.
_IS_USERS = "(sample ISNULL OR (origin != 'model' AND sample != :seed AND credit != 'seed'))"


class Record(NamedTuple):
    """A best score, when it was new."""

    program: int | None
    """None for a solution that the user gave."""
    number: int
    at: float
    score: float
    is_given: bool
    """Whether it was handed to the search, rather than found by it."""
    model: str | None = None
    """The one that wrote a priority function."""
    is_users: bool = False
    """Whether it is the user's solution, or was found by a search program of the user's."""


@dataclass(frozen=True)
class Gains:
    """What a search has gained by itself, apart from what it was given."""

    start: Record | None
    """The best that the run was given to begin with. A search problem may start from nothing."""
    own: list[Record]
    """The rises that the search made."""
    given: list[Record]
    """The rises due to what the user added later, or to the user's search programs."""
    total: float
    """The change in score over its own rises."""


def records(reader: "Reader") -> list[Record]:
    """They begin with the best of what the run was given to start from."""
    return _solution_records(reader, with_model=True) if reader.is_search else _program_records(reader)


def records_without_model(reader: "Reader") -> list[Record]:
    """Those of a search problem, had there been only the solutions that owe nothing to a model."""
    return _solution_records(reader, with_model=False)


def gains_of(reader: "Reader", records: Sequence[Record]) -> Gains:
    own, given, total = list[Record](), list[Record](), 0.0
    for before, record in itertools.pairwise(records):
        is_own = not (record.is_given or record.is_users)
        total += record.score - before.score if is_own else 0.0
        # A search that polishes the last digits of one optimum is not improving.
        if not reader.is_search or improves(record.score, before.score, reader.sign):
            (own if is_own else given).append(record)
    return Gains(records[0] if records and records[0].is_given else None, own, given, total)


def last_gain(reader: "Reader", records: Sequence[Record]) -> Record | None:
    """The first of them to reach the best score, in a search problem but for a polish of the last digits."""
    if not reader.is_search:
        return records[-1] if records else None
    return next((each for each in records if not improves(records[-1].score, each.score, reader.sign)), None)


def instance_records(reader: "Reader") -> tuple[Counter[str | None], int]:
    """In a search problem, how often an instance's record was improved: by each model, and by the user.

    The model None is for the seed program.
    """
    rows = reader.db.execute(
        f"""
        SELECT model, {_IS_USERS}, signed, before FROM (
            SELECT sample, credit, at AS found_at, :sign * score AS signed, max(:sign * score) OVER (
                PARTITION BY instance ORDER BY at, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS before
            FROM {CHECKED_SOLUTIONS} WHERE score NOTNULL
        ) LEFT JOIN samples ON samples.id = sample WHERE signed > before AND (sample NOTNULL OR found_at)
        """,
        {"sign": reader.sign, "seed": reader.fact("seed_id")},
    )
    gains = [(model, is_users) for model, is_users, signed, before in rows if improves(signed, before, 1)]
    own = Counter(model for model, is_users in gains if not is_users)
    return own, len(gains) - own.total()


def _program_records(reader: "Reader") -> list[Record]:
    # Not from the records, which lack it if it was scored again after a better program.
    start = reader.db.execute(
        f"""
        SELECT {_PROGRAM} FROM samples WHERE score NOTNULL
        AND id < ifnull((SELECT id FROM samples WHERE origin != 'seed' ORDER BY id LIMIT 1), :last + 1)
        ORDER BY :sign * score DESC, id LIMIT 1
        """,
        {"last": reader.last_id(), "sign": reader.sign},
    )
    found = list(itertools.starmap(Record, start))
    rows = reader.db.execute(f"""
        SELECT {_PROGRAM} FROM records JOIN samples ON samples.id = sample
        WHERE version = {CURRENT_VERSION} AND score NOTNULL ORDER BY records.id
    """)
    # The tidied form of a tuned program takes its place.
    for record in {record.score: record for record in itertools.starmap(Record, rows)}.values():
        if not found or reader.sign * record.score > reader.sign * found[-1].score:
            found.append(record)
    return found


def _solution_records(reader: "Reader", *, with_model: bool) -> list[Record]:
    found = list(_rises_of_mean(reader, with_model=with_model))
    starts = sum(record.is_given and not record.at for record in found)
    return found[max(starts - 1, 0) :]


def _rises_of_mean(reader: "Reader", *, with_model: bool) -> Iterator[Record]:
    """The best score is the mean over the instances, so it begins when each has a solution."""
    rows = reader.db.execute(
        f"""
        SELECT sample, solutions.number, solutions.at, instance, checks.score, credit, {_IS_USERS}
        FROM {CHECKED_SOLUTIONS} LEFT JOIN samples ON samples.id = sample
        WHERE checks.score NOTNULL AND (:with_model OR credit != :model) ORDER BY solutions.at, solutions.id
        """,
        {"with_model": with_model, "model": Credit.MODEL.value, "seed": reader.fact("seed_id")},
    )
    task, best = reader.bare_task(), dict[int, float]()
    for program, number, at, instance, score, credit, is_users in rows:
        if instance not in best or reader.sign * score > reader.sign * best[instance]:
            best[instance] = score
            if len(best) == len(task.instances):
                mean = task.mean([best[place] for place in range(len(best))])
                yield Record(program, number, at, mean, credit == Credit.START, is_users=bool(is_users))
