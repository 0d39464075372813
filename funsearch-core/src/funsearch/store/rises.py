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


@dataclass(frozen=True)
class Gains:
    """What a search has gained by itself, apart from what it was given."""

    start: Record | None
    """The best that the run was given to begin with. A search problem may start from nothing."""
    own: list[Record]
    """The rises that the search made."""
    given: list[Record]
    """The rises due to what the user added later."""
    total: float
    """The change in score over its own rises."""


def records(reader: "Reader") -> list[Record]:
    """They begin with the best of what the run was given to start from."""
    return _solution_records(reader, with_model=True) if reader.is_search else _program_records(reader)


def records_without_model(reader: "Reader") -> list[Record]:
    """Those of a search problem, had there been only the solutions that owe nothing to a model."""
    return _solution_records(reader, with_model=False)


def gains_of(reader: "Reader", records: Sequence[Record]) -> Gains:
    own, given, total = [], [], 0.0
    for before, record in itertools.pairwise(records):
        if record.is_given:
            given.append(record)
            continue
        total += record.score - before.score
        # A search that polishes the last digits of one optimum is not improving.
        if not reader.is_search or improves(record.score, before.score, reader.sign):
            own.append(record)
    return Gains(records[0] if records and records[0].is_given else None, own, given, total)


def instance_records_by_model(reader: "Reader") -> Counter[str | None]:
    """In a search problem, how often attempts improved an instance's record. None is for given programs."""
    rows = reader.db.execute(
        f"""
        SELECT model, signed, before FROM (
            SELECT sample, :sign * score AS signed, max(:sign * score) OVER (
                PARTITION BY instance ORDER BY at, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS before
            FROM {CHECKED_SOLUTIONS} WHERE score NOTNULL
        ) JOIN samples ON samples.id = sample WHERE signed > before
        """,
        {"sign": reader.sign},
    )
    return Counter(model for model, signed, before in rows if improves(signed, before, 1))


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
    found = list(map(Record._make, start))
    rows = reader.db.execute(f"""
        SELECT {_PROGRAM} FROM records JOIN samples ON samples.id = sample
        WHERE version = {CURRENT_VERSION} AND score NOTNULL ORDER BY records.id
    """)
    # The tidied form of a tuned program takes its place.
    for record in {record.score: record for record in map(Record._make, rows)}.values():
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
        f"SELECT sample, number, at, instance, score, credit FROM {CHECKED_SOLUTIONS}"
        " WHERE score NOTNULL AND (? OR credit != ?) ORDER BY at, id",
        (with_model, Credit.MODEL.value),
    )
    task, best = reader.bare_task(), dict[int, float]()
    for program, number, at, instance, score, credit in rows:
        if instance not in best or reader.sign * score > reader.sign * best[instance]:
            best[instance] = score
            if len(best) == len(task.instances):
                mean = task.mean([best[place] for place in range(len(best))])
                yield Record(program, number, at, mean, credit == Credit.START)
