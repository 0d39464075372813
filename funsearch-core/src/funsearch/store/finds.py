"""The SQL for the attempts of search programs, and for the solutions that they find."""

import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from funsearch.errors import Status
from funsearch.records import Credit, Provenance, improves
from funsearch.store.database import insert

CURRENT_VERSION = "(SELECT max(id) FROM versions)"
CHECKED_SOLUTIONS = (
    f"solutions JOIN checks ON checks.solution = solutions.id AND checks.version = {CURRENT_VERSION}"
)


class StoredSolution(NamedTuple):
    id: int
    instance: int
    """Its place among the run's instances."""
    family: int
    credit: Credit
    score: float
    start: int | None


class PastAttempt(NamedTuple):
    sample: int
    instance: int
    score: float | None
    start_score: float | None
    was_stopped: bool


def add_attempt(
    db: sqlite3.Connection,
    sample: int,
    instance: int,
    seed: int,
    start: int | None,
    allowed: float,
    at: float,
) -> int:
    """It counts as stopped until `end_attempt` says otherwise, since the run may be killed."""
    return insert(
        db,
        "INSERT INTO attempts (sample, version, instance, seed, start, allowed, at)"
        f" VALUES (?, {CURRENT_VERSION}, ?, ?, ?, ?, ?)",
        (sample, instance, seed, start, allowed, at),
    )


def end_attempt(
    db: sqlite3.Connection,
    attempt: int,
    *,
    status: Status,
    score: float | None,
    seconds: float,
    error: str | None,
    was_stopped: bool,
    counts: bool,
) -> None:
    db.execute(
        "UPDATE attempts SET status = ?, score = ?, seconds = ?, error = ?, stopped = ?, counts = ? WHERE id = ?",
        (status.value, score, seconds, error, was_stopped, counts, attempt),
    )


def add_solution(
    db: sqlite3.Connection,
    instance: int,
    credit: Credit,
    *,
    attempt: int | None = None,
    family: int | None = None,
) -> int:
    """`fill_solution` follows. With no `family`, the solution founds one."""
    solution = insert(
        db,
        "INSERT INTO solutions (sample, attempt, version, instance, credit, content)"
        f" VALUES ((SELECT sample FROM attempts WHERE id = :attempt), :attempt, {CURRENT_VERSION}, :instance,"
        " :credit, x'')",
        {"attempt": attempt, "instance": instance, "credit": credit.value},
    )
    db.execute("UPDATE solutions SET family = ifnull(?, id) WHERE id = ?", (family, solution))
    return solution


def fill_solution(
    db: sqlite3.Connection,
    solution: int,
    score: float,
    content: bytes,
    notes: bytes | None,
    at: float,
    number: int,
) -> None:
    db.execute(
        "UPDATE solutions SET content = ?, notes = ?, at = ?, number = ? WHERE id = ?",
        (content, notes, at, number, solution),
    )
    db.execute(f"REPLACE INTO checks VALUES ({CURRENT_VERSION}, ?, ?, NULL)", (solution, score))


def content_and_notes(db: sqlite3.Connection, solution: int) -> tuple[bytes, bytes | None]:
    content, notes = db.execute("SELECT content, notes FROM solutions WHERE id = ?", (solution,)).fetchone()
    return content, notes


def builder_of(db: sqlite3.Connection, solution: int) -> int | None:
    """The program that built it."""
    sample: int | None = db.execute("SELECT sample FROM solutions WHERE id = ?", (solution,)).fetchone()[0]
    return sample


def seconds_allowed(db: sqlite3.Connection, solution: int) -> float:
    """Those of the attempt that found it."""
    query = "SELECT allowed FROM solutions JOIN attempts ON attempts.id = attempt WHERE solutions.id = ?"
    return float(db.execute(query, (solution,)).fetchone()[0])


def valid_solutions(db: sqlite3.Connection) -> Iterator[StoredSolution]:
    """In the order in which they were stored."""
    rows = db.execute(f"""
        SELECT id, instance, family, credit, score, (SELECT start FROM attempts WHERE attempts.id = attempt)
        FROM {CHECKED_SOLUTIONS} WHERE score NOTNULL ORDER BY id
    """)
    for solution, instance, family, credit, score, start in rows.fetchall():
        yield StoredSolution(solution, instance, family, Credit(credit), score, start)


def past_attempts(db: sqlite3.Connection) -> Iterator[PastAttempt]:
    """Those that count towards their program's score."""
    rows = db.execute(f"""
        SELECT sample, instance, attempts.score, checks.score, stopped FROM attempts
        LEFT JOIN checks ON solution = start AND checks.version = {CURRENT_VERSION}
        WHERE counts AND (start ISNULL OR checks.score NOTNULL) ORDER BY id
    """)
    return map(PastAttempt._make, rows)


def attempts_that_count(db: sqlite3.Connection, sample: int) -> int:
    count: int = db.execute(
        "SELECT count(*) FROM attempts WHERE sample = ? AND counts", (sample,)
    ).fetchone()[0]
    return count


def attempt_count(db: sqlite3.Connection) -> int:
    count: int = db.execute("SELECT ifnull(max(id), 0) FROM attempts").fetchone()[0]
    return count


def best_solution(
    db: sqlite3.Connection, instance: int, sign: int, most: Credit = Credit.MODEL
) -> int | None:
    """The first to reach the best score, among those that owe no more than `most`."""
    credits = list(Credit)[: list(Credit).index(most) + 1]
    row = db.execute(
        f"SELECT id FROM {CHECKED_SOLUTIONS} WHERE instance = ? AND score NOTNULL"
        f" AND credit IN ({','.join('?' * len(credits))})"
        " ORDER BY ? * score DESC, at, id LIMIT 1",
        (instance, *(credit.value for credit in credits), sign),
    ).fetchone()
    return row[0] if row else None


def first_to_reach(db: sqlite3.Connection, record: Provenance, sign: int) -> int:
    """The earliest solution that this record beats only in its last digits, or else the record itself."""
    rows = db.execute(
        f"SELECT at, id, score FROM {CHECKED_SOLUTIONS} WHERE score NOTNULL"
        " AND instance = (SELECT instance FROM solutions WHERE id = ?) ORDER BY ? * score DESC",
        (record.id, sign),
    )
    with closing(rows):
        return int(min(itertools.takewhile(lambda row: not improves(record.score, row[2], sign), rows))[1])


def provenance(db: sqlite3.Connection, solution: int, labels: tuple[str, ...]) -> Provenance:
    """A solution with its story. `labels` are those of the run's instances."""
    instance, score, credit, *rest = db.execute(
        f"""
        SELECT solutions.instance, checks.score, credit, solutions.sample, seed, start, solutions.at, number
        FROM solutions LEFT JOIN attempts ON attempts.id = attempt
        LEFT JOIN checks ON solution = solutions.id AND checks.version = {CURRENT_VERSION}
        WHERE solutions.id = ?
        """,
        (solution,),
    ).fetchone()
    return Provenance(solution, labels[instance], score, Credit(credit), *rest)
