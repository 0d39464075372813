"""The queries behind reports. Call them within `Reader.snapshot`.

While `revision` stays the same, samples and requests only change from unfinished to finished. So a caller
that follows a run asks for the rows after the last that it saw, and for those that were unfinished then.
"""

import json
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from funsearch.records import Credit
from funsearch.store.finds import CURRENT_VERSION
from funsearch.store.reader import Reader
from funsearch.store.schema import FAILED_REPEAT

MAX_MESSAGE_LENGTH = 300
_ALL = -1
# A duplicate of a program that failed counts as that failure.
OUTCOME = f"""
    CASE WHEN {FAILED_REPEAT}
    THEN ifnull((SELECT status FROM samples AS original WHERE original.id = samples.duplicate_of), status)
    ELSE status END
"""

SampleRow = tuple[int, str, int, int | None, int, str, float | None, int | None, float, str | None]
RequestRow = tuple[int, str, str, float, float, float, int, str | None]


class Reset(NamedTuple):
    number: int
    island: int
    founder_score: float | None


def samples_since(
    reader: Reader, last: int, unfinished: Collection[int], most: int = _ALL
) -> Iterable[SampleRow]:
    """Each one's id, origin, number, island, epoch, outcome, score, behaviour, seconds and error."""
    columns = (
        f"id, origin, number, island, epoch, {OUTCOME}, score, behaviour, seconds,"
        f" substr(error, 1, {MAX_MESSAGE_LENGTH})"
    )
    return reader.db.execute(_since("samples", columns), (json.dumps(list(unfinished)), last, most))


def requests_since(reader: Reader, last: int, unfinished: Collection[int]) -> Iterable[RequestRow]:
    """Each one's id, model, state, start, end, known cost, tokens and error."""
    columns = (
        "id, model, state, at, at + seconds, ifnull(cost, 0), input_tokens + output_tokens,"
        f" substr(error, 1, {MAX_MESSAGE_LENGTH})"
    )
    return reader.db.execute(_since("requests", columns), (json.dumps(list(unfinished)), last, _ALL))


def resets(reader: Reader) -> list[Reset]:
    rows = reader.db.execute("""
        SELECT resets.number, resets.island, score FROM resets JOIN samples ON samples.id = founder
        ORDER BY resets.id
    """)
    return [Reset(*row) for row in rows]


def attempt_outcomes(reader: Reader) -> Iterable[tuple[str, str | None, int, int]]:
    """Of the attempts that ran to their end: a status, an error, the first program that had them, and how many."""
    return reader.db.execute(f"""
        SELECT status, substr(error, 1, {MAX_MESSAGE_LENGTH}), min(sample), count(*) FROM attempts
        WHERE NOT stopped AND version = {CURRENT_VERSION} GROUP BY 1, 2 ORDER BY 3
    """)


def revision(reader: Reader) -> tuple[object, ...]:
    """Changes when programs are scored again, or their attempts change a score."""
    row = reader.db.execute(f"SELECT {CURRENT_VERSION}, max(id) FROM former_results").fetchone()
    return *row, reader.fact("search_seconds")


def set_up(reader: Reader) -> Hashable:
    """All that the user gave a run, apart from the problem and the seed of its random choices."""
    settings = {**(reader.fact("settings") or {}), "seed": None, "hints": reader.fact("hints")}
    # The settings are only those of the last resume.
    present = {each["name"] for each in settings.get("models", ())}
    settings["former_models"] = sorted({each.name for each in reader.models()} - present)
    programs = reader.db.execute(
        "SELECT fingerprint FROM samples WHERE origin NOT IN ('model', 'tuner') ORDER BY 1"
    )
    solutions = reader.db.execute("SELECT content FROM solutions WHERE credit = ?", (Credit.START.value,))
    return json.dumps(settings, sort_keys=True), tuple(programs), frozenset(solutions)


def _since(table: str, columns: str) -> str:
    return (
        f"SELECT {columns} FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
        f" UNION ALL SELECT * FROM (SELECT {columns} FROM {table} WHERE id > ? ORDER BY id LIMIT ?)"
    )
