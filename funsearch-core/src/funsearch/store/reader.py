"""Reading a run. Readers never block the writer."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from funsearch.errors import Status
from funsearch.records import ModelSummary, Outcome, Sample, Summary, Task
from funsearch.store.schema import connect, explained

_SAMPLES = """
    SELECT id, origin, parents, island, model, status, score, code, error, scores, duplicate_of, number, at,
        seconds
    FROM samples JOIN texts ON sample = id
"""


class Reader:
    def __init__(self, directory: Path, connection: sqlite3.Connection | None = None) -> None:
        self.directory = directory
        self.db = connection or connect(directory, writing=False)

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads in this block all see the run at one moment, and fail with a `StoreError`."""
        with explained(self.directory):
            if self.db.in_transaction:
                yield
                return
            self.db.execute("BEGIN")
            try:
                yield
            finally:
                self.db.rollback()

    def fact(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def task(self) -> Task:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self.fact("task").items()
        }
        return Task(**fields, files=dict(self.db.execute("SELECT name, content FROM files")))

    def summary(self) -> Summary:
        with self.snapshot():
            outcomes: Counter[str] = Counter()
            for status, count in self.db.execute(
                "SELECT status, samples FROM tallies WHERE origin = 'model'"
            ):
                outcomes[status] += count
            models, best = self.models(), self.best()
            costs = [model.cost for model in models if model.cost is not None]
            return Summary(
                directory=str(self.directory),
                problem=self.fact("name"),
                instances=tuple(self.fact("task")["instances"]),
                samples=outcomes.total(),
                best_score=best.score if best else None,
                best_id=best.id if best else None,
                seed_score=self._value("SELECT score FROM samples WHERE id = ?", self.fact("seed_id")),
                verified=self.fact("verified"),
                references=self.fact("references"),
                cost=sum(costs, 0.0) if len(costs) == len(models) else None,
                unsettled_cost=max(round(self._value("SELECT total(reserved_cost) FROM spending"), 12), 0.0),
                seconds=self.fact("seconds") or 0.0,
                outcomes={status: count for status, count in outcomes.most_common() if count},
                tuned=int(self._value("SELECT total(samples) FROM tallies WHERE origin = 'tuner'")),
                models=models,
                stopped_by=self.fact("stopped_by"),
                fresh=fresh if (fresh := self.fact("fresh")) and best and fresh["id"] == best.id else None,
            )

    def models(self) -> tuple[ModelSummary, ...]:
        rows = self.db.execute("""
            SELECT spending.model, ifnull(sum(samples), 0), ifnull(sum(valid), 0), ifnull(sum(improved), 0),
                input_tokens, output_tokens, CASE WHEN unpriced = 0 THEN cost END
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
        """The first program to reach the best score."""
        return self.sample(self._value("SELECT sample FROM records ORDER BY id DESC LIMIT 1"))

    def best_solutions(self) -> bytes | None:
        solutions: bytes | None = self._value("SELECT solutions FROM records ORDER BY id DESC LIMIT 1")
        return solutions

    def top(self, count: int) -> list[Sample]:
        """The best programs that build different solutions, the record holder first."""
        with self.snapshot():
            best = self.best()
            ids: dict[int, int] = {}
            for sample_id, behaviour in self.db.execute(
                "SELECT id, behaviour FROM samples WHERE status = 'ok' ORDER BY score DESC, id != ?, id",
                (best.id if best else 0,),
            ):
                if len(ids) == count:
                    break
                ids.setdefault(behaviour, sample_id)
            return list(filter(None, map(self.sample, ids.values())))

    def sample(self, sample_id: int | None) -> Sample | None:
        row = self.db.execute(f"{_SAMPLES} WHERE id = ?", (sample_id,)).fetchone()
        return _sample(row) if row else None

    def samples(self) -> Iterator[Sample]:
        with explained(self.directory):
            yield from map(_sample, self.db.execute(f"{_SAMPLES} ORDER BY id"))

    def code(self, sample_id: int) -> str:
        code: str = self._value("SELECT code FROM texts WHERE sample = ?", sample_id)
        return code

    def reply(self, sample_id: int) -> str | None:
        reply: str | None = self._value("SELECT reply FROM texts WHERE sample = ?", sample_id)
        return reply

    def prompt(self, sample_id: int) -> str | None:
        text: str | None = self._value(
            "SELECT text FROM prompts JOIN samples USING (request) WHERE id = ?", sample_id
        )
        return text

    def outcome(self, sample_id: int) -> Outcome:
        status, score, scores, error, behaviour = self.db.execute(
            "SELECT status, score, scores, error, behaviour FROM samples WHERE id = ?", (sample_id,)
        ).fetchone()
        return Outcome(Status(status), score, scores_from(scores), error, behaviour=behaviour)

    def _value(self, query: str, *arguments: object) -> Any:
        row = self.db.execute(query, arguments).fetchone()
        return row[0] if row else None


def scores_from(text: str | None) -> tuple[float, ...]:
    """Lists of numbers are stored as JSON. Splitting is several times faster than parsing them as such."""
    return tuple(map(float, text[1:-1].split(","))) if text else ()


def _sample(row: tuple[Any, ...]) -> Sample:
    fields = list(row)
    fields[2], fields[9] = tuple(json.loads(row[2])), scores_from(row[9])
    return Sample(*fields)
