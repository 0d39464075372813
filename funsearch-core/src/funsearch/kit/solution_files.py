"""Solution files: a vector a line, or JSON."""

import contextlib
import io
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch.errors import InvalidSolution

_PUNCTUATION = str.maketrans(dict.fromkeys("[](){},;|\"'\t\xa0", " "))
_BETWEEN_VECTORS = re.compile(r"[\])}][ \t,;]*[\[({]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_COMMENT = re.compile(r"#.*")


def read_solution(text: str) -> Any:
    """The value of a JSON file, or else an array with a row for each line.

    Brackets, commas, semicolons, tabs and spaces all separate. Blank lines, `#` comments and titles
    above the first vector are passed over. A column of bare numbers gives a one-dimensional array.
    """
    if text.lstrip()[:1] in ("[", "{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    text = _COMMENT.sub("", text)
    rows = _read_clean(text)
    if rows is None:
        rows = _read_line_by_line(text)
    return rows[:, 0] if rows.shape[1] == 1 and "[" not in text else rows


def write_solution(solution: Any) -> str:
    """The text that `read_solution` reads back: a row a line for an array, and JSON for anything else."""
    if isinstance(solution, np.ndarray) and solution.ndim in (1, 2) and len(solution) > 1:
        rows = (solution.astype(int) if solution.dtype == bool else solution).tolist()
        return "".join(f"{row}\n" for row in rows)
    return json.dumps(solution, default=lambda array: array.tolist()) + "\n"


def _read_clean(text: str) -> NDArray[Any] | None:
    """NumPy's parser, for the common file of integers, which may have millions."""
    bare = text.translate(_PUNCTUATION)
    if bare.isspace() or not bare or _BETWEEN_VECTORS.search(text):
        return None
    try:
        return np.loadtxt(io.StringIO(bare), np.int64, ndmin=2)
    except ValueError:
        return None


def _read_line_by_line(text: str) -> NDArray[Any]:
    rows: list[list[float]] = []
    first_line = 0
    for line, vector in _vectors(text):
        fields = vector.translate(_PUNCTUATION).split()
        words = [field for field in fields if not _NUMBER.fullmatch(field)]
        if not fields or (words and not rows and _is_title(vector, fields, words)):
            continue
        if words:
            raise InvalidSolution(f"line {line}: {words[0][:40]!r} is not a number")
        if rows and len(fields) != len(rows[0]):
            raise InvalidSolution(
                f"line {line}: {vector.strip()[:100]} has {len(fields)} entries, "
                f"but line {first_line} has {len(rows[0])}"
            )
        rows.append([_number(field, line) for field in fields])
        first_line = first_line or line
    if not rows:
        raise InvalidSolution("the file holds no vectors: expected numbers on line 1 or below a title")
    return np.array(rows)


def _vectors(text: str) -> Iterator[tuple[int, str]]:
    for line, content in enumerate(text.split("\n"), start=1):
        for vector in _BETWEEN_VECTORS.split(content):
            yield line, vector


def _is_title(vector: str, fields: list[str], words: list[str]) -> bool:
    """A mistyped first vector must not pass for a title, or the set would silently lose it."""
    if vector.lstrip()[0] in "[(" and len(words) < len(fields):
        return False
    if "=" in vector and "[" in vector and len(words) < len(fields):
        return False
    starts_with_word = fields[0] is words[0] and sum(map(str.isalpha, words[0])) > 1
    return 2 * len(words) > len(fields) or (starts_with_word and 3 * len(words) >= len(fields))


def _number(field: str, line: int) -> float:
    value = float(field)
    if not math.isfinite(value) or (field.lstrip("+-").isdigit() and abs(value) >= 2**63):
        raise InvalidSolution(f"line {line}: {field[:40]} is too large")
    if field.lstrip("+-").isdigit() and len(field) < 100:
        return int(field)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
