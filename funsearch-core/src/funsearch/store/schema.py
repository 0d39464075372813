"""The store's format, and the way to it from earlier ones. `docs/store.md` describes every column."""

import json
import sqlite3

FILE_NAME = "run.sqlite"
LOCK_NAME = f"{FILE_NAME}.lock"
APPLICATION_ID = 0x46756E53  # "FunS"
FORMAT = 2

_TABLES = {
    "facts": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "versions": "id INTEGER PRIMARY KEY, name TEXT NOT NULL, software TEXT, task TEXT NOT NULL",
    "contents": "id INTEGER PRIMARY KEY, content BLOB NOT NULL",
    "files": """
        version INTEGER NOT NULL REFERENCES versions, name TEXT NOT NULL,
        content INTEGER NOT NULL REFERENCES contents, PRIMARY KEY (version, name)
    """,
    "requests": """
        id INTEGER PRIMARY KEY, model TEXT NOT NULL, island INTEGER NOT NULL, parents TEXT NOT NULL,
        asked INTEGER NOT NULL, state TEXT NOT NULL, at REAL NOT NULL, seconds REAL NOT NULL DEFAULT 0,
        input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
        cost REAL DEFAULT 0, reserved_cost REAL NOT NULL, reserved_tokens INTEGER NOT NULL, error TEXT
    """,
    "samples": """
        id INTEGER PRIMARY KEY, origin TEXT NOT NULL, parents TEXT NOT NULL, island INTEGER, model TEXT,
        request INTEGER REFERENCES requests, number INTEGER NOT NULL, at REAL NOT NULL,
        length INTEGER, fingerprint INTEGER, duplicate_of INTEGER REFERENCES samples,
        status TEXT NOT NULL, score REAL, scores TEXT, behaviour INTEGER, epoch INTEGER,
        improved INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0, error TEXT
    """,
    # Long texts lie apart, so that scanning a million samples reads little.
    "prompts": "request INTEGER PRIMARY KEY REFERENCES requests, text TEXT NOT NULL",
    "texts": "sample INTEGER PRIMARY KEY REFERENCES samples, code TEXT, reply TEXT",
    "feedback": "sample INTEGER PRIMARY KEY REFERENCES samples, entries TEXT NOT NULL",
    "former_results": """
        id INTEGER PRIMARY KEY, sample INTEGER NOT NULL REFERENCES samples,
        version INTEGER NOT NULL REFERENCES versions, status TEXT NOT NULL, score REAL, scores TEXT,
        behaviour INTEGER, seconds REAL NOT NULL, error TEXT
    """,
    "attempts": """
        id INTEGER PRIMARY KEY, sample INTEGER NOT NULL REFERENCES samples,
        version INTEGER NOT NULL REFERENCES versions, instance INTEGER NOT NULL, seed INTEGER NOT NULL,
        start INTEGER REFERENCES solutions, allowed REAL NOT NULL, at REAL NOT NULL,
        status TEXT NOT NULL DEFAULT 'pending', score REAL, seconds REAL NOT NULL DEFAULT 0,
        stopped INTEGER NOT NULL DEFAULT 1, counts INTEGER NOT NULL DEFAULT 0, error TEXT
    """,
    "solutions": """
        id INTEGER PRIMARY KEY, sample INTEGER REFERENCES samples, attempt INTEGER REFERENCES attempts,
        version INTEGER NOT NULL REFERENCES versions, instance INTEGER, family INTEGER, credit TEXT,
        at REAL, number INTEGER, notes BLOB, content BLOB NOT NULL
    """,
    "checks": """
        version INTEGER NOT NULL REFERENCES versions, solution INTEGER NOT NULL REFERENCES solutions,
        score REAL, error TEXT, PRIMARY KEY (version, solution)
    """,
    "records": """
        id INTEGER PRIMARY KEY, version INTEGER NOT NULL REFERENCES versions,
        sample INTEGER NOT NULL REFERENCES samples, solution INTEGER NOT NULL REFERENCES solutions
    """,
    "validations": """
        id INTEGER PRIMARY KEY, held_out TEXT NOT NULL, sample INTEGER NOT NULL REFERENCES samples, score REAL,
        scores TEXT NOT NULL, error TEXT, behaviour INTEGER, seconds REAL NOT NULL,
        solution INTEGER REFERENCES solutions, UNIQUE (held_out, sample)
    """,
    "held_out_files": "name TEXT PRIMARY KEY, content BLOB NOT NULL",
    "resets": """
        id INTEGER PRIMARY KEY, number INTEGER NOT NULL, island INTEGER NOT NULL,
        founder INTEGER NOT NULL REFERENCES samples
    """,
}

# Totals that triggers keep, so that `status` need not scan.
_TOTALS = """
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
"""

FAILED_REPEAT = "status = 'duplicate' AND score ISNULL AND origin = 'model'"
# Totals count such a sample as the failure that it repeats.
_INDEX = f"CREATE INDEX failed_repeats ON samples (duplicate_of) WHERE {FAILED_REPEAT}"

# The tables that format 1 lacks or has in another shape, as queries over its own.
_FROM_FORMAT_1 = {
    "versions": """
        SELECT 1 AS id, json_extract(named.value, '$') AS name, NULL AS software,
            task_from_format_1(task.value, json_extract(verified.value, '$')) AS task
        FROM facts AS named, facts AS task, facts AS verified
        WHERE named.name = 'version' AND task.name = 'task' AND verified.name = 'verified'
    """,
    "contents": "SELECT rowid AS id, content FROM {files}",
    "files": "SELECT 1 AS version, name, rowid AS content FROM {files}",
    "feedback": "SELECT id AS sample, '[]' AS entries FROM samples WHERE false",
    "former_results": """
        SELECT id, id AS sample, 1 AS version, status, score, scores, behaviour, seconds, error
        FROM samples WHERE false
    """,
    "attempts": """
        SELECT id, id AS sample, 1 AS version, 0 AS instance, 0 AS seed, NULL AS start, 0 AS allowed, at, status,
            score, seconds, 0 AS stopped, 0 AS counts, error
        FROM samples WHERE false
    """,
    "solutions": """
        SELECT id, sample, NULL AS attempt, 1 AS version, NULL AS instance, NULL AS family, NULL AS credit,
            NULL AS at, NULL AS number, NULL AS notes, solutions AS content
        FROM {records}
    """,
    "checks": """
        SELECT 1 AS version, old.id AS solution, score, NULL AS error
        FROM {records} AS old JOIN samples ON samples.id = sample
    """,
    "records": "SELECT id, 1 AS version, sample, id AS solution FROM {records}",
    "validations": """
        SELECT id, '' AS held_out, id AS sample, score, scores, error, behaviour, seconds, NULL AS solution
        FROM samples WHERE false
    """,
    "held_out_files": "SELECT name, content FROM {files} WHERE false",
}


def _task_from_format_1(text: str, verified: bool) -> str:
    """Format 1 knew no ranges, so a spec's input that looks like one is text."""
    if verified:
        return text
    from funsearch.problems.specs.inputs import as_one_input  # It loads the kit, which is slow.

    task = json.loads(text)
    return json.dumps(task | {"instances": list(map(as_one_input, task["instances"]))})


def initialise(db: sqlite3.Connection) -> None:
    tables = "".join(f"CREATE TABLE {name} ({columns});" for name, columns in _TABLES.items())
    db.executescript(
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        f"BEGIN; {tables} {_TOTALS} {_INDEX}; COMMIT;"
    )


def format_of(db: sqlite3.Connection) -> int:
    number: int = db.execute("PRAGMA user_version").fetchone()[0]
    return number


def view_as_current(db: sqlite3.Connection) -> None:
    """Let this connection read an older store as one of today's format. The file stays as it is."""
    if format_of(db) == 1:
        db.execute("PRAGMA temp_store = MEMORY")
        db.create_function("task_from_format_1", 2, _task_from_format_1)
        for name, query in _FROM_FORMAT_1.items():
            db.execute(
                f"CREATE TEMP VIEW {name} AS {query.format(files='main.files', records='main.records')}"
            )


def migrate(db: sqlite3.Connection) -> None:
    """Bring an older store to today's format, in a transaction that is left for the caller to commit."""
    if format_of(db) == FORMAT:
        return
    db.create_function("task_from_format_1", 2, _task_from_format_1)
    db.execute("BEGIN")
    db.execute("ALTER TABLE files RENAME TO old_files")
    db.execute("ALTER TABLE records RENAME TO old_records")
    for name, query in _FROM_FORMAT_1.items():
        db.execute(f"CREATE TABLE {name} ({_TABLES[name]})")
        db.execute(f"INSERT INTO {name} {query.format(files='old_files', records='old_records')}")
    db.execute(_INDEX)
    db.execute("DROP TABLE old_files")
    db.execute("DROP TABLE old_records")
    db.execute("DELETE FROM facts WHERE name IN ('task', 'version')")
    db.execute(f"PRAGMA user_version = {FORMAT}")
