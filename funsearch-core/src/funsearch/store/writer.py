"""Writing a run. Nothing is stored until `commit`, and each commit leaves a run that can be resumed."""

import contextlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from funsearch.errors import Status, UsageError
from funsearch.records import Outcome, Sample, Task
from funsearch.settings import resume_command
from funsearch.store import inbox
from funsearch.store.database import (
    RunIsBusy,
    StoreError,
    explained,
    insert,
    is_being_written,
    no_locks,
    open_for_reading,
    open_for_writing,
    patiently,
)
from funsearch.store.finds import CURRENT_VERSION
from funsearch.store.reader import Reader, Version, scores_from
from funsearch.store.schema import FILE_NAME, LOCK_NAME, initialise, migrate
from funsearch.store.versions import add_version

_WAIT_FOR_READERS = 60.0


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
            open_for_reading(directory).close()  # Or a mistyped folder would be made, to hold the lock.
        with contextlib.ExitStack() as undo, explained(directory):
            self._lock = lock or _locked(directory)
            undo.callback(self._lock.release)
            super().__init__(directory, open_for_writing(directory))
            undo.callback(self.db.close)
            migrate(self.db)
            self._epochs = Counter(island for _, island, _ in self.resets())
            undo.pop_all()

    @classmethod
    def create(cls, directory: Path, version: Version, task: Task, facts: Mapping[str, object]) -> Self:
        lock = _locked(directory)
        draft = directory / f"{FILE_NAME}.new"
        try:
            if (directory / FILE_NAME).exists():
                stored: dict[str, object] = {}
                with (
                    contextlib.suppress(StoreError),
                    contextlib.closing(Reader(directory)) as run,
                    run.snapshot(),
                ):
                    stored = run.fact("settings") or {}
                raise UsageError(
                    f"{directory} already holds a run; go on with `{resume_command(directory, stored)}`, "
                    "or choose another --out"
                )
            # Built under another name, so that a kill leaves a whole store or none.
            for leftover in (*_files_of(draft), *_files_of(directory / FILE_NAME)):
                leftover.unlink(missing_ok=True)
            with explained(directory), contextlib.closing(sqlite3.connect(draft)) as db:
                initialise(db)
                add_version(db, version, task)
                _write_facts(db, facts)
                db.commit()
            draft.rename(directory / FILE_NAME)
        except BaseException:
            lock.release()
            raise
        return cls(directory, lock)

    def commit(self) -> None:
        patiently(self.db.commit, self.directory)

    def close(self) -> None:
        """Whatever is not committed is dropped."""
        self.db.close()
        self._lock.release()

    def discard(self) -> None:
        """Remove a run that never asked a model, so that the corrected command can use its place."""
        self.db.close()
        for path in (*_files_of(self.directory / FILE_NAME), Path(self._lock.lock_file)):
            path.unlink(missing_ok=True)
        inbox.discard(self.directory)
        self._lock.release()
        with contextlib.suppress(OSError):
            self.directory.rmdir()

    def set_facts(self, **facts: object) -> None:
        _write_facts(self.db, facts)

    def note_time(self, seconds: float) -> None:
        """The run is alive now, at this age."""
        self.set_facts(seconds=seconds, last_active=datetime.now(UTC).isoformat(timespec="seconds"))

    def add_request(
        self, lineage: Lineage, prompt: str, asked: int, at: float, reserved_cost: float, reserved_tokens: int
    ) -> int:
        request = insert(
            self.db,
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
        sample = insert(
            self.db,
            "INSERT INTO samples (origin, parents, island, model, request, number, at, length, fingerprint,"
            " duplicate_of, status, error) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                lineage.origin,
                str(list(lineage.parents)),
                lineage.island,
                lineage.model,
                lineage.request,
                number,
                at,
                code and len(code),
                fingerprint,
                duplicate_of,
                status.value,
                error,
            ),
        )
        self.db.execute("INSERT INTO texts VALUES (?, ?, ?)", (sample, code, reply))
        return sample

    def settle(self, sample: int, outcome: Outcome, parents: tuple[int, ...], island: int | None) -> None:
        """It joins the island's present epoch, unless it has joined one before."""
        improved = False
        if outcome.status == Status.OK and outcome.score is not None:
            marks = ",".join("?" * len(parents))
            before = self.value(
                f"SELECT max(? * score) FROM samples WHERE id IN ({marks})", self.sign, *parents
            )
            improved = before is not None and self.sign * outcome.score > before
        self.db.execute(
            "UPDATE samples SET status = :status, score = :score, scores = :scores, behaviour = :behaviour,"
            " epoch = ifnull(epoch, :epoch), improved = :improved, seconds = :seconds, error = :error"
            " WHERE id = :id",
            {
                **vars(outcome),
                "status": outcome.status.value,
                "scores": str(list(outcome.scores)) if outcome.scores else None,
                "epoch": self._epochs.total() if island is None else self._epochs[island],
                "improved": improved,
                "id": sample,
            },
        )
        if outcome.feedback:
            entries = json.dumps([vars(each) for each in outcome.feedback])
            self.db.execute("REPLACE INTO feedback VALUES (?, ?)", (sample, entries))

    def rescore(self, sample: int, score: float, scores: tuple[float, ...]) -> None:
        """Further attempts have changed the score of a search program, and so of its duplicates."""
        self.db.execute(
            "UPDATE samples SET score = :score, scores = :scores WHERE id = :id OR duplicate_of = :id",
            {"score": score, "scores": str(list(scores)), "id": sample},
        )

    def add_search_time(self, seconds: float, *, has_model: bool) -> None:
        totals = self.fact("search_seconds") or [0.0, 0.0]
        totals[has_model] += seconds
        self.set_facts(search_seconds=totals)

    def add_solution(self, sample: int, score: float, solutions: bytes) -> int:
        """Keep what a program built."""
        known = self.value("SELECT id FROM solutions WHERE sample = ? AND content = ?", sample, solutions)
        solution = known or insert(
            self.db,
            f"INSERT INTO solutions (sample, version, content) VALUES (?, {CURRENT_VERSION}, ?)",
            (sample, solutions),
        )
        self.db.execute(f"REPLACE INTO checks VALUES ({CURRENT_VERSION}, ?, ?, NULL)", (solution, score))
        return int(solution)

    def add_record(self, sample: int, score: float, solutions: bytes) -> None:
        """Make a program the best on the training instances."""
        solution = self.add_solution(sample, score, solutions)
        self.db.execute(
            f"INSERT INTO records (version, sample, solution) VALUES ({CURRENT_VERSION}, ?, ?)",
            (sample, solution),
        )

    def add_reset(self, number: int, island: int, founder: int) -> None:
        self.db.execute(
            "INSERT INTO resets (number, island, founder) VALUES (?, ?, ?)", (number, island, founder)
        )
        self._epochs[island] += 1

    # What a resume rebuilds its memory from.

    def request_count(self) -> int:
        return int(self.value("SELECT ifnull(max(id), 0) FROM requests"))

    def given_programs(self) -> list[Sample]:
        """The seed and the user's own."""
        rows = self.db.execute("SELECT id FROM samples WHERE origin NOT IN ('model', 'tuner')").fetchall()
        return [sample for (each,) in rows if (sample := self.sample(each))]

    def program_scores(self) -> dict[int, float]:
        return dict(self.db.execute("SELECT id, score FROM samples WHERE status = 'ok'"))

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

    def _is_running(self) -> bool:
        return True


def _files_of(database: Path) -> list[Path]:
    return [database.with_name(database.name + ending) for ending in ("", "-wal", "-shm", "-journal")]


def _locked(directory: Path) -> FileLock:
    lock = FileLock(directory / LOCK_NAME, thread_local=False)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        _acquire(lock, directory)
    except Timeout:
        raise RunIsBusy(f"another process is writing the run in {directory}; stop it first") from None
    except NotImplementedError:
        raise no_locks(directory) from None
    except OSError as error:
        raise StoreError(f"cannot write to {directory}: {error.strerror}; choose another folder") from None
    return lock


def _acquire(lock: FileLock, directory: Path) -> None:
    """Give way to another writer at once, but wait for readers that are looking at the lock."""
    deadline = time.monotonic() + _WAIT_FOR_READERS
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.05, poll_interval=0.002)
        except Timeout:
            if is_being_written(directory) or time.monotonic() > deadline:
                raise


def _write_facts(db: sqlite3.Connection, facts: Mapping[str, object]) -> None:
    db.executemany(
        "REPLACE INTO facts VALUES (?, ?)", [(name, json.dumps(value)) for name, value in facts.items()]
    )
