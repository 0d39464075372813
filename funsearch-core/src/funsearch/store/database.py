"""Opening a run's SQLite file safely wherever it lies, and saying plainly why if that fails."""

import fcntl
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from funsearch.errors import FunSearchError, UsageError
from funsearch.store.schema import APPLICATION_ID, FILE_NAME, FORMAT, LOCK_NAME, view_as_current

log = logging.getLogger("funsearch")

# SQLite's write-ahead log needs memory that all its users share, so it is safe only on a disk of one host.
_LOCAL_FILE_SYSTEMS = {
    *("apfs", "bcachefs", "btrfs", "ecryptfs", "ext2", "ext3", "ext4", "f2fs", "hfs", "jfs", "overlay"),
    *("ramfs", "tmpfs", "xfs", "zfs"),
}
# Bytes 18 and 19 of a database whose journal is the write-ahead log.
_LOG_MARK = b"\2\2"
_READER_WAITS, _WRITER_WAITS = 30.0, 600.0
_WAIT_BEFORE_NOTICE = 2.0


class StoreError(FunSearchError):
    """The store cannot be read or written."""


class RunIsBusy(StoreError):
    """Another process is writing the run."""


@contextmanager
def explained(directory: Path, *, way_on: str = "try again") -> Iterator[None]:
    """Turn SQLite's errors into one sentence. `way_on` is what to do once a full disk has room."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise _damaged(directory) from error
        if name.startswith("SQLITE_BUSY"):
            raise StoreError(f"another program keeps {directory / FILE_NAME} locked; close it") from error
        if name.startswith("SQLITE_IOERR") and name.endswith("LOCK"):
            raise no_locks(directory) from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise StoreError(
                f"the disk that holds {directory} is full or failing ({error}); what was stored is intact, "
                f"so free some space and {way_on}"
            ) from error
        raise StoreError(f"cannot use the store in {directory}: {error}") from error


def no_locks(directory: Path) -> StoreError:
    return StoreError(f"the file system of {directory} has no file locks, so keep the run on another")


def open_for_reading(directory: Path) -> sqlite3.Connection:
    with _opened(directory, _reading_mode(directory), _READER_WAITS) as db:
        view_as_current(db)
        db.execute("PRAGMA query_only = true")
        return db


def open_for_writing(directory: Path) -> sqlite3.Connection:
    """The log stays the journal after the run: going back to it later would have to wait for every reader."""
    # With the log, a commit survives the process at once, and is flushed to the disk at each checkpoint.
    journal, flushing = ("WAL", "NORMAL") if is_on_local_disk(directory) else ("DELETE", "FULL")
    with _opened(directory, "mode=rw", _WAIT_BEFORE_NOTICE) as db:
        patiently(lambda: db.execute(f"PRAGMA journal_mode = {journal}").fetchall(), directory)
        db.execute(f"PRAGMA synchronous = {flushing}")
        return db


def patiently(step: Callable[[], object], directory: Path) -> None:
    """Take a step that, without the log, has to wait until nobody reads. Our own readers are always brief."""
    began, has_said_so = time.monotonic(), False
    while True:
        try:
            step()
            return
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - began
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or waited > _WRITER_WAITS:
                raise
        if waited >= _WAIT_BEFORE_NOTICE and not has_said_so:
            log.warning("Waiting for another program to finish reading %s.", directory / FILE_NAME)
            has_said_so = True
        time.sleep(0.05)


def is_being_written(directory: Path) -> bool:
    """Whether a process holds the run's lock. The look shares the lock for an instant, which a writer waits out."""
    try:
        lock = os.open(directory / LOCK_NAME, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(lock, fcntl.LOCK_UN)  # Closing would not do, had another thread forked meanwhile.
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(lock)
    return False


def is_on_local_disk(directory: Path) -> bool:
    """False for NFS, Lustre and whatever else is not known to belong to this host alone."""
    import psutil

    path = directory.resolve()
    # Of two mounts at one place, the later hides the earlier.
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((kinds[each] for each in (path, *path.parents) if each in kinds), None) in _LOCAL_FILE_SYSTEMS


def _reading_mode(directory: Path) -> str:
    """SQLite makes the log's files even to read, and they must not stay behind, least of all as a guest's."""
    path = directory / FILE_NAME
    if os.path.exists(f"{path}-wal") or not path.is_file():
        return "mode=ro"
    if os.access(directory, os.W_OK) and os.access(path, os.W_OK):
        return "mode=rw"  # Only such a connection removes them.
    try:
        with path.open("rb") as file:
            return "immutable=1" if file.read(20).endswith(_LOG_MARK) else "mode=ro"
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def _opened(directory: Path, mode: str, patience: float) -> Iterator[sqlite3.Connection]:
    """A connection to a whole store of a format that we know. It is closed only if the block fails."""
    path = directory / FILE_NAME
    if not path.is_file():
        raise UsageError(f"there is no run in {directory}: it has no {FILE_NAME}")
    with explained(directory):
        address = f"{path.resolve().as_uri()}?{mode}"
        db = sqlite3.connect(address, uri=True, timeout=patience, check_same_thread=False)
        try:
            _check(db, directory)
            yield db
        except BaseException:
            db.close()
            raise


def _check(db: sqlite3.Connection, directory: Path) -> None:
    identity, number, page_size = db.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_size"
    ).fetchone()
    if identity != APPLICATION_ID or (directory / FILE_NAME).stat().st_size % page_size:
        raise _damaged(directory)
    if number > FORMAT:
        raise StoreError(
            f"the run in {directory} has format {number}, which is newer than this FunSearch reads "
            f"({FORMAT}); upgrade funsearch-core"
        )


def _damaged(directory: Path) -> StoreError:
    return StoreError(
        f"{directory / FILE_NAME} is damaged, cut short or not a run store; restore it from a copy"
    )


def insert(db: sqlite3.Connection, statement: str, values: tuple[object, ...] | dict[str, object]) -> int:
    """Returns the new row's id."""
    row = db.execute(statement, values).lastrowid
    assert row is not None
    return row
