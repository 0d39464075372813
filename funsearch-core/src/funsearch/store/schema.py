"""The store's format, and opening it. `docs/store.md` describes every column."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from funsearch.errors import FunSearchError, UsageError

FILE_NAME = "run.sqlite"
_APPLICATION_ID = 0x46756E53  # "FunS"

# Append only. A store's format version is the number of these that it has been through.
MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL);

    CREATE TABLE requests (
        id INTEGER PRIMARY KEY, model TEXT NOT NULL, island INTEGER NOT NULL, parents TEXT NOT NULL,
        asked INTEGER NOT NULL, state TEXT NOT NULL, at REAL NOT NULL, seconds REAL NOT NULL DEFAULT 0,
        input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
        cost REAL DEFAULT 0, reserved_cost REAL NOT NULL, reserved_tokens INTEGER NOT NULL, error TEXT
    );
    CREATE TABLE samples (
        id INTEGER PRIMARY KEY, origin TEXT NOT NULL, parents TEXT NOT NULL, island INTEGER, model TEXT,
        request INTEGER REFERENCES requests, number INTEGER NOT NULL, at REAL NOT NULL,
        length INTEGER, fingerprint INTEGER, duplicate_of INTEGER REFERENCES samples,
        status TEXT NOT NULL, score REAL, scores TEXT, behaviour INTEGER, epoch INTEGER,
        improved INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0, error TEXT
    );
    -- Long texts lie apart, so that scanning a million samples reads little.
    CREATE TABLE prompts (request INTEGER PRIMARY KEY REFERENCES requests, text TEXT NOT NULL);
    CREATE TABLE texts (sample INTEGER PRIMARY KEY REFERENCES samples, code TEXT, reply TEXT);
    CREATE TABLE records (
        id INTEGER PRIMARY KEY, sample INTEGER NOT NULL REFERENCES samples, solutions BLOB NOT NULL
    );
    CREATE TABLE resets (
        id INTEGER PRIMARY KEY, number INTEGER NOT NULL, island INTEGER NOT NULL,
        founder INTEGER NOT NULL REFERENCES samples
    );

    -- Totals that triggers keep, so that `status` need not scan.
    CREATE TABLE tallies (
        origin TEXT NOT NULL, model TEXT NOT NULL, status TEXT NOT NULL,
        samples INTEGER NOT NULL, valid INTEGER NOT NULL, improved INTEGER NOT NULL,
        PRIMARY KEY (origin, model, status)
    ) WITHOUT ROWID;
    CREATE TRIGGER tally_new AFTER INSERT ON samples BEGIN
        INSERT INTO tallies
        VALUES (new.origin, ifnull(new.model, ''), new.status, 1, new.score NOTNULL, new.improved)
        ON CONFLICT (origin, model, status) DO UPDATE
        SET samples = samples + 1, valid = valid + excluded.valid, improved = improved + excluded.improved;
    END;
    CREATE TRIGGER tally_changed AFTER UPDATE ON samples BEGIN
        UPDATE tallies
        SET samples = samples - 1, valid = valid - (old.score NOTNULL), improved = improved - old.improved
        WHERE (origin, model, status) = (old.origin, ifnull(old.model, ''), old.status);
        INSERT INTO tallies
        VALUES (new.origin, ifnull(new.model, ''), new.status, 1, new.score NOTNULL, new.improved)
        ON CONFLICT (origin, model, status) DO UPDATE
        SET samples = samples + 1, valid = valid + excluded.valid, improved = improved + excluded.improved;
    END;
    CREATE TABLE spending (
        model TEXT PRIMARY KEY, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, reserved_cost REAL NOT NULL, reserved_tokens INTEGER NOT NULL
    );
    CREATE TRIGGER spending_new AFTER INSERT ON requests BEGIN
        INSERT INTO spending (model, reserved_cost, reserved_tokens)
        VALUES (new.model, new.reserved_cost, new.reserved_tokens)
        ON CONFLICT (model) DO UPDATE SET reserved_cost = reserved_cost + excluded.reserved_cost,
            reserved_tokens = reserved_tokens + excluded.reserved_tokens;
    END;
    CREATE TRIGGER spending_changed AFTER UPDATE ON requests BEGIN
        UPDATE spending SET
            input_tokens = input_tokens + new.input_tokens - old.input_tokens,
            output_tokens = output_tokens + new.output_tokens - old.output_tokens,
            cost = cost + ifnull(new.cost, 0) - ifnull(old.cost, 0),
            unpriced = unpriced + (new.cost ISNULL) - (old.cost ISNULL),
            reserved_cost = reserved_cost + new.reserved_cost - old.reserved_cost,
            reserved_tokens = reserved_tokens + new.reserved_tokens - old.reserved_tokens
        WHERE model = new.model;
    END;
    """,
)


class StoreError(FunSearchError):
    """The store cannot be read or written."""


@contextmanager
def explained(directory: Path) -> Iterator[None]:
    """Turn SQLite's errors into one sentence."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise _damaged(directory) from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise StoreError(
                f"the disk that holds {directory} is full or failing ({error}); what was stored is intact, "
                f"so free some space and run `funsearch resume {directory}`"
            ) from error
        raise StoreError(f"cannot use the store in {directory}: {error}") from error


def connect(directory: Path, *, writing: bool) -> sqlite3.Connection:
    path = directory / FILE_NAME
    if not path.is_file():
        raise UsageError(f"there is no run in {directory}: it has no {FILE_NAME}")
    address = f"{path.resolve().as_uri()}?mode={'rw' if writing else 'ro'}"
    connection = sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False)
    try:
        with explained(directory):
            identity, version, page_size = connection.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_size"
            ).fetchone()
        if identity != _APPLICATION_ID or path.stat().st_size % page_size:
            raise _damaged(directory)
        if version > len(MIGRATIONS):
            raise StoreError(
                f"the run in {directory} has format {version}, which is newer than this FunSearch reads "
                f"({len(MIGRATIONS)}); upgrade funsearch-core"
            )
    except StoreError:
        connection.close()
        raise
    return connection


def initialise(connection: sqlite3.Connection) -> None:
    connection.executescript(
        f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)};"
        f"BEGIN; {''.join(MIGRATIONS)} COMMIT;"
    )


def _damaged(directory: Path) -> StoreError:
    return StoreError(
        f"{directory / FILE_NAME} is damaged, cut short or not a run store; restore it from a copy"
    )
