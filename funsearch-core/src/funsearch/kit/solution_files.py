"""Solution files: a vector a line, or JSON."""

import io
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch.errors import InvalidSolution
from funsearch.kit.validation import InvalidRows

_PUNCTUATION = str.maketrans(dict.fromkeys("[](){},;|\"'\t\xa0", " "))
_ONE_KIND_OF_BRACKET = str.maketrans("(){}", "[][]")
_BRACKET = re.compile(r"[\[\]]")
_INNERMOST = re.compile(r"\[[^\[\]]*\]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_SHORT_INTEGERS = re.compile(r" *+(?:-?[0-9]{1,18}(?: ++|\Z))++")
# Spreadsheets start their errors with `#` too, as in `#N/A` and `#DIV/0!`.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*|```.*")
_MISSING_VALUE = re.compile(r"[+-]?inf(?:inity)?|nan|n/?a|null|none|#.*", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_JSON_GAP = re.compile(r"[\s,]*")
_NESTED = re.compile(r"\s*\[\s*\[")


def read_solution(text: str) -> Any:
    """The value of a JSON file, or else an array with a row for each line or pair of brackets.

    Brackets, commas, semicolons, tabs and spaces all separate. Blank lines, `#` comments and titles
    above the first vector are passed over. A column of bare numbers gives a one-dimensional array.
    """
    if (value := _read_json(text)) is not None:
        return value
    text = _without_titles(text)
    rows = _read_clean(text)
    if rows is None:
        rows = _read_line_by_line(text)
    return rows[:, 0] if rows.shape[1] == 1 and "[" not in text else rows


def write_solution(solution: Any) -> str:
    """The text that `read_solution` reads back: a row a line for an array, and JSON for anything else."""
    if isinstance(solution, np.ndarray) and solution.ndim in (1, 2) and len(solution) > 1 and solution.size:
        rows = (solution.astype(int) if solution.dtype == bool else solution).tolist()
        return "".join(f"{row}\n" for row in rows)
    return json.dumps(solution, default=lambda array: array.tolist()) + "\n"


def with_lines(error: InvalidSolution, text: str) -> str:
    """The error's message, after the lines of `text` on which the vectors that it blames start."""
    if not isinstance(error, InvalidRows) or not error.rows:
        return str(error)
    try:
        value = _read_json(text)
        if isinstance(value, dict):
            return str(error)
        starts = (line for line, _ in _vectors(_without_titles(text))) if value is None else _json_lines(text)
        known = list(itertools.islice(starts, max(error.rows) + 1))
    except InvalidSolution:  # The plugin has a file format of its own.
        return str(error)
    lines = sorted({known[row] for row in error.rows if row < len(known)})
    if not lines:
        return str(error)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}: {error}"


def _read_json(text: str) -> Any:
    if text.lstrip()[:1] not in ("[", "{"):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        # A list that is not JSON may well be Python, or a vector a line.
        if _JSON_OBJECT.match(text):
            line, reason = getattr(error, "lineno", 1), getattr(error, "msg", "too deep or too large")
            raise InvalidSolution(f"line {line}: this is not valid JSON ({reason})") from None
        return None


def _json_lines(text: str) -> Iterator[int]:
    """The line on which each item of a valid JSON list starts."""
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, text.index("[") + 1
    while (gap := _JSON_GAP.match(text, end)) and text[gap.end()] != "]":
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        yield line
        end = decoder.raw_decode(text, counted)[1]


def _without_titles(text: str) -> str:
    """The text with its comments and titles blanked, and square brackets for all others."""
    text = _COMMENT.sub("", text).translate(_ONE_KIND_OF_BRACKET)
    kept, start = [], 0
    for line in re.finditer(r".*\n?", text):
        fields = line[0].translate(_PUNCTUATION).split()
        if fields and not _is_title(line[0], fields):
            break
        # A title such as `vectors = [` may open the list.
        opened = max(line[0].count("[") - line[0].count("]"), 0)
        kept.append("[" * opened + "\n")
        start = line.end()
    return "".join(kept) + text[start:]


def _is_title(line: str, fields: list[str]) -> bool:
    """A mistyped first vector must not pass for a title, or the set would silently lose it."""
    words = [field for field in fields if not _NUMBER.fullmatch(field)]
    if not words or (
        len(words) < len(fields) and (line.lstrip()[0] == "[" or re.search(r"\[\s*\d+[ ,]+\d", line))
    ):
        return False
    if (len(words) == 1 and len(fields) > 2) or any(map(_MISSING_VALUE.fullmatch, words)):
        return False
    starts_with_word = fields[0] == words[0] and sum(map(str.isalpha, words[0])) > 1
    return 2 * len(words) > len(fields) or (starts_with_word and 3 * len(words) >= len(fields))


def _read_clean(text: str) -> NDArray[Any] | None:
    """NumPy's parser, for the common file of one integer vector a line, which may have millions."""
    bare = text.translate(_PUNCTUATION)
    if bare.isspace() or not bare:
        return None
    try:
        rows = np.loadtxt(io.StringIO(bare), np.int64, comments=None, ndmin=2)
    except ValueError:
        return None
    pairs = text.count("[")
    a_row_a_pair = pairs in (0, len(rows) + bool(_NESTED.match(text)))
    return rows if a_row_a_pair and pairs == text.count("]") else None


def _read_line_by_line(text: str) -> NDArray[Any]:
    rows: list[list[float]] = []
    first_line = 0
    for line, vector in _vectors(text):
        if _SHORT_INTEGERS.fullmatch(vector):
            rows.append(list(map(int, vector.split())))
        else:
            rows.append([_number(field, line) for field in vector.split()])
        first_line = first_line or line
        if len(rows[-1]) != len(rows[0]):
            raise InvalidSolution(
                f"line {line}: {str(rows[-1][:50])[:150]} has {len(rows[-1])} entries, "
                f"but line {first_line} has {len(rows[0])}"
            )
    if not rows:
        raise InvalidSolution("the file holds no vectors: expected numbers on line 1 or below a title")
    return np.array(rows)


def _vectors(text: str) -> Iterator[tuple[int, str]]:
    """Each vector's line, and its entries with spaces between them."""
    _require_paired_brackets(text)
    # One pair of brackets may hold a row a line. Of several, each holds one vector, even if it wraps.
    if text.count("[") > 1:
        text = _INNERMOST.sub(lambda pair: pair[0].replace("\n", " ") + "\n" * pair[0].count("\n"), text)
    for line, content in enumerate(text.replace("]", "\r").translate(_PUNCTUATION).split("\n"), start=1):
        for vector in content.split("\r"):
            if vector.strip():
                yield line, vector


def _require_paired_brackets(text: str) -> None:
    """A file that was cut short must not pass for a smaller set."""
    opened: list[int] = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "[":
            opened.append(bracket.start())
        elif opened:
            opened.pop()
        else:
            line = text.count("\n", 0, bracket.start()) + 1
            raise InvalidSolution(f"line {line}: a bracket is closed that was never opened")
    if opened:
        line = text.count("\n", 0, opened[-1]) + 1
        raise InvalidSolution(f"line {line}: a bracket is never closed; is the file cut short?")


def _number(field: str, line: int) -> float:
    if not _NUMBER.fullmatch(field):
        raise InvalidSolution(f"line {line}: {field[:40]!r} is not a number")
    value = float(field)
    if not math.isfinite(value) or (field.lstrip("+-").isdigit() and abs(value) >= 2**63):
        raise InvalidSolution(f"line {line}: {field[:40]} is too large")
    if field.lstrip("+-").isdigit() and len(field) < 100:
        return int(field)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
