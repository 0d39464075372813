"""Writing a run. Nothing is stored until `commit`, and each commit leaves a run that can be resumed."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from funsearch.errors import Status, UsageError
from funsearch.records import Outcome, Task
from funsearch.store.reader import Reader, scores_from
from funsearch.store.schema import FILE_NAME, StoreError, connect, explained, initialise


@dataclass(frozen=True)
class Lineage:
    """Where a sample comes from."""

    origin: str
    parents: tuple[int, ...] = ()
    island: int | None = None
    model: str | None = None
    request: int | None = None


@dataclass(frozen=True)
class Charge:
    """What a request is known to have cost, and the most that it may have cost on top."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    reserved_cost: float = 0.0
    reserved_tokens: int = 0


class Writer(Reader):
    """The one process that may change a run. The lock goes with the process, however it ends."""

    def __init__(self, directory: Path, lock: FileLock | None = None) -> None:
        if lock is None:
            connect(directory, writing=False).close()
        self._lock = lock or _locked(directory)
        try:
            super().__init__(directory, connect(directory, writing=True))
            with explained(directory):
                # A commit survives the process at once. It is flushed to the disk at each checkpoint.
                self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        except StoreError:
            self._lock.release()
            raise

    @classmethod
    def create(cls, directory: Path, task: Task, facts: Mapping[str, object]) -> Self:
        lock = _locked(directory)
        draft = directory / f"{FILE_NAME}.new"
        try:
            if (directory / FILE_NAME).exists():
                raise UsageError(
                    f"{directory} already holds a run; go on with `funsearch resume {directory}`, "
                    "or choose another --out"
                )
            # Built under another name, so that a kill leaves a whole store or none.
            for leftover in (*_files_of(draft), *_files_of(directory / FILE_NAME)):
                leftover.unlink(missing_ok=True)
            with explained(directory), contextlib.closing(sqlite3.connect(draft)) as db:
                initialise(db)
                _write_task(db, task)
                _write_facts(db, facts)
                db.commit()
            draft.rename(directory / FILE_NAME)
        except BaseException:
            lock.release()
            raise
        return cls(directory, lock)

    def commit(self) -> None:
        self.db.commit()

    def close(self) -> None:
        # Back to a single file, which can be copied, or read where nothing can be written.
        with contextlib.suppress(sqlite3.Error):
            self.db.rollback()
            self.db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self.db.close()
        self._lock.release()

    def discard(self) -> None:
        """Remove a run that never asked a model, so that the corrected command can use its place."""
        self.db.close()
        for path in (*_files_of(self.directory / FILE_NAME), Path(self._lock.lock_file)):
            path.unlink(missing_ok=True)
        self._lock.release()
        with contextlib.suppress(OSError):
            self.directory.rmdir()

    def set_facts(self, **facts: object) -> None:
        _write_facts(self.db, facts)

    def set_task(self, task: Task) -> None:
        _write_task(self.db, task)

    def add_request(
        self, lineage: Lineage, prompt: str, asked: int, at: float, reserved_cost: float, reserved_tokens: int
    ) -> int:
        request = self._insert(
            "INSERT INTO requests (model, island, parents, asked, state, at, reserved_cost, reserved_tokens)"
            " VALUES (?, ?, ?, ?, 'sent', ?, ?, ?)",
            (
                lineage.model,
                lineage.island,
                str(list(lineage.parents)),
                asked,
                at,
                reserved_cost,
                reserved_tokens,
            ),
        )
        self.db.execute("INSERT INTO prompts VALUES (?, ?)", (request, prompt))
        return request

    def end_request(self, request: int, charge: Charge, seconds: float, error: str | None) -> None:
        self.db.execute(
            "UPDATE requests SET input_tokens = ?, output_tokens = ?, cost = ?, reserved_cost = ?,"
            " reserved_tokens = ?, state = ?, seconds = ?, error = ? WHERE id = ?",
            (*vars(charge).values(), "failed" if error else "answered", seconds, error, request),
        )

    def add_sample(
        self,
        lineage: Lineage,
        number: int,
        at: float,
        *,
        code: str | None = None,
        reply: str | None = None,
        fingerprint: int | None = None,
        duplicate_of: int | None = None,
        status: Status = Status.PENDING,
        error: str | None = None,
    ) -> int:
        sample = self._insert(
            "INSERT INTO samples (origin, parents, island, model, request, number, at, length, fingerprint,"
            " duplicate_of, status, error) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(lineage.origin, str(list(lineage.parents)), lineage.island, lineage.model, lineage.request),
                *(number, at, code and len(code), fingerprint, duplicate_of, status.value, error),
            ),
        )
        self.db.execute("INSERT INTO texts VALUES (?, ?, ?)", (sample, code, reply))
        return sample

    def settle(self, sample: int, outcome: Outcome, *, epoch: int, improved: bool) -> None:
        """A sample that is scored again keeps the epoch of the island that it first joined."""
        self.db.execute(
            "UPDATE samples SET status = ?, score = ?, scores = ?, behaviour = ?, epoch = ifnull(epoch, ?),"
            " improved = ?, seconds = ?, error = ? WHERE id = ?",
            (
                *(outcome.status.value, outcome.score, str(list(outcome.scores)) if outcome.scores else None),
                *(outcome.behaviour, epoch, improved, outcome.seconds, outcome.error, sample),
            ),
        )

    def add_record(self, sample: int, solutions: bytes) -> None:
        self.db.execute("INSERT INTO records (sample, solutions) VALUES (?, ?)", (sample, solutions))

    def add_reset(self, number: int, island: int, founder: int) -> None:
        self.db.execute(
            "INSERT INTO resets (number, island, founder) VALUES (?, ?, ?)", (number, island, founder)
        )

    def forget_scores(self) -> None:
        """Make every program wait for a score again."""
        self.db.execute("DELETE FROM records")
        self.db.execute("DELETE FROM facts WHERE name IN ('fresh', 'order')")
        self.db.execute(
            "UPDATE samples SET status = 'pending', score = NULL, scores = NULL, behaviour = NULL, improved = 0,"
            " error = NULL WHERE length NOTNULL"
        )

    # What a resume rebuilds its memory from.

    def request_count(self) -> int:
        return int(self._value("SELECT ifnull(max(id), 0) FROM requests"))

    def fingerprints(self) -> dict[int, int]:
        """The first sample with each fingerprint."""
        return dict(
            self.db.execute(
                "SELECT fingerprint, id FROM samples WHERE length NOTNULL AND duplicate_of ISNULL"
            )
        )

    def pending(self) -> Iterator[tuple[int, Lineage, int, int | None]]:
        """Each waiting sample's id, lineage, length and the sample that it duplicates."""
        rows = self.db.execute(
            "SELECT id, origin, parents, island, model, length, duplicate_of FROM samples"
            " WHERE status = 'pending' ORDER BY id"
        )
        for sample, origin, parents, island, model, length, duplicate_of in rows.fetchall():
            yield sample, Lineage(origin, tuple(json.loads(parents)), island, model), length, duplicate_of

    def resets(self) -> list[tuple[int, int, int]]:
        """For each emptied island, in order: the number of samples then, the island, and its founder."""
        return self.db.execute("SELECT number, island, founder FROM resets ORDER BY id").fetchall()

    def scored(self) -> Iterator[tuple[int, int | None, int, float, tuple[float, ...], int, int]]:
        """Each scored sample's id, island, epoch, score, scores, length and behaviour."""
        for sample, island, epoch, score, scores, length, behaviour in self.db.execute(
            "SELECT id, island, epoch, score, scores, length, behaviour FROM samples WHERE score NOTNULL ORDER BY id"
        ):
            yield sample, island, epoch, score, scores_from(scores), length, behaviour

    def best_score_of(self, samples: tuple[int, ...]) -> float | None:
        marks = ",".join("?" * len(samples))
        score: float | None = self._value(f"SELECT max(score) FROM samples WHERE id IN ({marks})", *samples)
        return score

    def _insert(self, statement: str, values: tuple[Any, ...]) -> int:
        row = self.db.execute(statement, values).lastrowid
        assert row is not None
        return row


def _files_of(database: Path) -> list[Path]:
    return [database.with_name(database.name + ending) for ending in ("", "-wal", "-shm", "-journal")]


def _locked(directory: Path) -> FileLock:
    lock = FileLock(directory / f"{FILE_NAME}.lock", thread_local=False)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise StoreError(f"another process is writing the run in {directory}; stop it first") from None
    except OSError as error:
        raise StoreError(f"cannot write to {directory}: {error.strerror}; choose another folder") from None
    return lock


def _write_facts(db: sqlite3.Connection, facts: Mapping[str, object]) -> None:
    db.executemany(
        "REPLACE INTO facts VALUES (?, ?)", [(name, json.dumps(value)) for name, value in facts.items()]
    )


def _write_task(db: sqlite3.Connection, task: Task) -> None:
    fields = asdict(replace(task, files={}))
    del fields["files"]
    _write_facts(db, {"task": fields})
    db.execute("DELETE FROM files")
    db.executemany("INSERT INTO files VALUES (?, ?)", task.files.items())
