"""Reading a run, in transactions so short that the writer never has to wait for long."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from funsearch.errors import Status
from funsearch.records import (
    Credit,
    Feedback,
    ModelSummary,
    Outcome,
    Provenance,
    Sample,
    State,
    Summary,
    Task,
    sign_for,
)
from funsearch.store import finds, standings
from funsearch.store.database import explained, is_being_written, open_for_reading
from funsearch.store.finds import CURRENT_VERSION
from funsearch.store.summarising import summarise

_SAMPLES = """
    SELECT id, origin, parents, island, model, status, score, code, error, scores, duplicate_of, number, at,
        seconds
    FROM samples JOIN texts ON sample = id
"""
_SAMPLES_A_READ = 1000


@dataclass(frozen=True)
class Version:
    """One state of a run's problem, and of the software that scores it."""

    name: str
    software: str | None
    """None for format 1, which did not note it."""


@dataclass(frozen=True)
class BestSolution:
    """A stored solution, with its score under the current version."""

    id: int
    score: float


class Reader:
    def __init__(self, directory: Path, connection: sqlite3.Connection | None = None) -> None:
        self.directory = directory
        self.db = connection or open_for_reading(directory)
        self._was_running = False

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads in this block all see the run at one moment, and fail with a `StoreError`."""
        with explained(self.directory):
            if self.db.in_transaction:
                yield
                return
            self._was_running = self._is_running()
            self.db.execute("BEGIN")
            try:
                yield
            finally:
                self.db.rollback()

    def value(self, query: str, *arguments: object) -> Any:
        """The first column of the first row, or None."""
        row = self.db.execute(query, arguments).fetchone()
        return row[0] if row else None

    def fact(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    @cached_property
    def sign(self) -> int:
        """A score times this is higher if it is better."""
        return sign_for(self.fact("minimise"))

    @cached_property
    def is_search(self) -> bool:
        return bool(self.fact("search"))

    def version(self) -> Version:
        return Version(*self.db.execute("SELECT name, software FROM versions ORDER BY id DESC").fetchone())

    def task(self) -> Task:
        files = self.db.execute(
            "SELECT name, contents.content FROM files JOIN contents ON contents.id = files.content"
            f" WHERE version = {CURRENT_VERSION}"
        )
        return replace(self.bare_task(), files=dict(files))

    def bare_task(self) -> Task:
        """Without its files."""
        return _task_from(self.value("SELECT task FROM versions ORDER BY id DESC"))

    def labels(self) -> tuple[str, ...]:
        """Those of the instances."""
        return self.bare_task().instances

    def summary(self) -> Summary:
        with self.snapshot():
            return summarise(self)

    def state(self) -> State:
        """Call it within `snapshot`."""
        # A look on each side of the snapshot's start, or a run that ends or begins meanwhile would seem dead.
        if self._was_running or self._is_running():
            return State.RUNNING
        return State.STOPPED if self.fact("stopped_by") else State.DEAD

    def models(self) -> tuple[ModelSummary, ...]:
        rows = self.db.execute("""
            SELECT spending.model, ifnull(sum(samples), 0), ifnull(sum(valid), 0), ifnull(sum(improved), 0),
                input_tokens, output_tokens, CASE WHEN unpriced = 0 THEN cost END,
                ifnull(sum(samples * (status = 'pending')), 0)
            FROM spending LEFT JOIN tallies ON tallies.model = spending.model AND origin = 'model'
            GROUP BY spending.model ORDER BY spending.rowid
        """)
        return tuple(ModelSummary(*row) for row in rows)

    def charged(self) -> tuple[float, int]:
        """The most that the run can have cost, in USD and in tokens."""
        cost, tokens = self.db.execute(
            "SELECT total(cost + reserved_cost), total(input_tokens + output_tokens + reserved_tokens) FROM spending"
        ).fetchone()
        return cost, int(tokens)

    def best(self) -> Sample | None:
        """The first program to reach the best score that any program has, on the training instances."""
        if self.is_search:
            leader = self.value(
                "SELECT id FROM samples WHERE status = 'ok' ORDER BY ? * score DESC, id", self.sign
            )
            # A run that was killed in its first attempt has a solution, but no program with a score.
            return self.sample(leader or next((record.program for record in self.records()), None))
        return self.sample(
            self.value(f"SELECT sample FROM records WHERE version = {CURRENT_VERSION} ORDER BY id DESC")
        )

    def best_score(self) -> float | None:
        """That of the best verified solution."""
        if self.is_search:
            return self.mean_score(self.records())
        find = self.best_find()
        return find.score if find else None

    def mean_score(self, records: Sequence[Provenance]) -> float | None:
        """None unless every instance has one."""
        task = self.bare_task()
        return task.mean([each.score for each in records]) if len(records) == len(task.instances) else None

    def records(self, most: Credit = Credit.MODEL) -> tuple[Provenance, ...]:
        """In a search problem, the best solution of each instance, among those that owe no more than `most`."""
        labels = self.labels()
        best = (finds.best_solution(self.db, instance, self.sign, most) for instance in range(len(labels)))
        return tuple(finds.provenance(self.db, solution, labels) for solution in best if solution)

    def chain(self, record: Provenance) -> list[Provenance]:
        """The solutions that led to this one, each the start of the next, and last the solution itself."""
        chain, labels = [record], self.labels()
        while chain[-1].start is not None:
            chain.append(finds.provenance(self.db, chain[-1].start, labels))
        return chain[::-1]

    def best_find(self) -> BestSolution | None:
        """The best program's solution, or a better one that a program built under an earlier version.

        In a sealed problem it matters how a solution was made, so there only the first kind counts.
        If the run validates, it is that of the program chosen there.
        """
        if choice := standings.choice(self):
            return BestSolution(choice.solution, choice.training_score)
        own = self.db.execute(
            "SELECT solution, score FROM records JOIN samples ON samples.id = sample"
            f" WHERE version = {CURRENT_VERSION} AND score NOTNULL ORDER BY records.id DESC LIMIT 1"
        ).fetchone()
        checked = self.db.execute(
            f"SELECT solution, score FROM checks WHERE version = {CURRENT_VERSION} AND score NOTNULL"
            " ORDER BY ? * score DESC, solution LIMIT 1",
            (self.sign,),
        ).fetchone()
        both = [BestSolution(*row) for row in (own, None if self.fact("sealed") else checked) if row]
        return max(both, key=lambda find: self.sign * find.score, default=None)

    def best_solutions(self) -> bytes | None:
        """A list with an entry for each instance, as `funsearch.wire` encodes it."""
        if not self.is_search:
            find = self.best_find()
            return self.solutions(find.id) if find else None
        from funsearch import wire  # Late, so that `status` need not load NumPy.

        solutions = [wire.decode(self.solutions(record.id)) for record in self.records()]
        return wire.encode(solutions) if len(solutions) == len(self.labels()) else None

    def best_notes(self) -> dict[str, bytes]:
        """By instance, the encoded notes that a search gave with the best solution."""
        notes = {each.instance: finds.content_and_notes(self.db, each.id)[1] for each in self.records()}
        return {label: each for label, each in notes.items() if each is not None}

    def solutions(self, solution_id: int) -> bytes:
        """As `funsearch.wire` encodes it: a search's solution, or a list with one for each instance."""
        content: bytes = self.value("SELECT content FROM solutions WHERE id = ?", solution_id)
        return content

    def top(self, count: int) -> list[Sample]:
        """The best programs that build different solutions, the record holder first."""
        with self.snapshot():
            best = self.best()
            ids: dict[int, int] = {}
            for sample_id, behaviour in self.db.execute(
                "SELECT id, behaviour FROM samples WHERE status = 'ok' ORDER BY ? * score DESC, id != ?, id",
                (
                    self.sign,
                    best.id if best else 0,
                ),
            ):
                if len(ids) == count:
                    break
                ids.setdefault(behaviour, sample_id)
            return list(filter(None, map(self.sample, ids.values())))

    def sample(self, sample_id: int | None) -> Sample | None:
        row = self.db.execute(f"{_SAMPLES} WHERE id = ?", (sample_id,)).fetchone()
        return _sample(row, self.labels()) if row else None

    def samples(self) -> Iterator[Sample]:
        """Those that there are now. No lock is held between two, however slowly the caller takes them."""
        with explained(self.directory):
            last, labels, validated = self.last_id(), self.labels(), standings.scores_by_sample(self)
            for first in range(1, last + 1, _SAMPLES_A_READ):
                span = (first, min(first + _SAMPLES_A_READ - 1, last))
                rows = self.db.execute(f"{_SAMPLES} WHERE id BETWEEN ? AND ? ORDER BY id", span).fetchall()
                yield from (_sample(row, labels, validated.get(row[0])) for row in rows)

    def last_id(self) -> int:
        last: int = self.value("SELECT ifnull(max(id), 0) FROM samples")
        return last

    def users_program_count(self) -> int:
        """Format 1 stored the user's first programs as further seeds."""
        query = "SELECT count(*) FROM samples WHERE origin IN ('user', 'seed') AND id != ?"
        return int(self.value(query, self.fact("seed_id")))

    def code(self, sample_id: int) -> str:
        code: str = self.value("SELECT code FROM texts WHERE sample = ?", sample_id)
        return code

    def reply(self, sample_id: int) -> str | None:
        reply: str | None = self.value("SELECT reply FROM texts WHERE sample = ?", sample_id)
        return reply

    def prompt(self, sample_id: int) -> str | None:
        text: str | None = self.value(
            "SELECT text FROM prompts JOIN samples USING (request) WHERE id = ?", sample_id
        )
        return text

    def feedback(self, sample_id: int) -> tuple[Feedback, ...]:
        """A duplicate has that of its original."""
        entries = self.value(
            "SELECT entries FROM samples JOIN feedback ON sample = ifnull(duplicate_of, id) WHERE id = ?",
            sample_id,
        )
        return tuple(Feedback(**each) for each in json.loads(entries or "[]"))

    def outcome(self, sample_id: int) -> Outcome:
        status, score, scores, error, behaviour = self.db.execute(
            "SELECT status, score, scores, error, behaviour FROM samples WHERE id = ?", (sample_id,)
        ).fetchone()
        return Outcome(Status(status), score, scores_from(scores), error, behaviour=behaviour)

    def _is_running(self) -> bool:
        return is_being_written(self.directory)


def scores_from(text: str | None) -> tuple[float, ...]:
    """Lists of numbers are stored as JSON. Splitting is several times faster than parsing them as such."""
    return tuple(map(float, text[1:-1].split(","))) if text else ()


@lru_cache(maxsize=1)
def _task_from(text: str) -> Task:
    """Cached by the text, since a reader may outlive the version that it first saw."""
    fields = json.loads(text)
    instances, readable = tuple(fields["instances"]), tuple(fields["readable"])
    return Task(fields["problem"], instances, {}, readable, fields.get("scales", {}))


def _sample(
    row: tuple[Any, ...], labels: tuple[str, ...], validation: dict[str, float | None] | None = None
) -> Sample:
    fields = list(row)
    fields[2], fields[9] = tuple(json.loads(row[2])), scores_from(row[9])
    fields += dict(zip(labels, fields[9], strict=False)), validation
    return Sample(*fields)
