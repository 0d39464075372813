"""Solution files: a vector a line, a list as some program prints it, or JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch.errors import InvalidSolution
from funsearch.kit.headers import Table, read_table
from funsearch.kit.notations import in_plain_notation
from funsearch.kit.rows import fields, read_rows, vectors
from funsearch.kit.validation import InvalidRows, Shape

_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_JSON_GAP = re.compile(r"[\s,]*")
_LIST_OF_STRINGS = re.compile(r'[\s\[]*"[0-9]+"')
ONE_LIST = re.compile(r"[\s\[]*\[[^\[\]]*\][\s\];]*")
_FIRST_NUMBER = re.compile(r"[0-9]+")


def read_solution(text: str, *shapes: Shape) -> Any:
    """The value of a JSON file, or else an array with a row for each line or pair of brackets.

    Brackets, commas, semicolons, tabs and spaces all separate. Blank lines, comments, titles and row labels
    are passed over. A column of bare numbers gives a one-dimensional array. `shapes` are those that the
    solution's elements may have. They tell digit strings from numbers, and a header or index from entries.
    """
    return read_asking(text, lambda: shapes)


def read_asking(text: str, shapes: Callable[[], Sequence[Shape]]) -> Any:
    """`read_solution`, which asks for the shapes only if they could matter."""
    value = read_json(text)
    if value is not None and not (_LIST_OF_STRINGS.match(text) and shapes()):
        return value
    table = read_table(in_plain_notation(text))
    if (rows := _digit_strings(table, shapes)) is not None:
        return rows
    is_one_list = bool(ONE_LIST.fullmatch(table.body)) or table.body.strip().count("\n") == 0
    if is_one_list and any(shape.length is None for shape in shapes()):
        return read_rows(table.body.replace("\n", " ")).ravel()
    rows = read_rows(table.body)
    if may_be_numbered(table, rows) and (fitting := _of_length(shapes(), rows.shape[1] - 1)):
        rows = _without_index(table, rows, fitting[0])
    elif table.may_start_with_header and _cannot_start_with_vector(table, rows, shapes()):
        rows = rows[1:]
    if rows.shape[1] > 1 or "[" in table.body:
        return rows
    if shapes() and not _of_length(shapes(), 1):
        raise InvalidSolution(
            f"it has one number a line, but this instance's vectors have {shapes()[0].length} entries; "
            "if these are strings of digits, each needs that many, with its leading zeros"
        )
    return rows[:, 0]


def write_solution(solution: Any) -> str:
    """The text that `read_solution` reads back: a row a line for an array, and JSON for anything else."""
    if isinstance(solution, np.ndarray) and solution.ndim in (1, 2) and len(solution) > 1 and solution.size:
        rows = (solution.astype(int) if solution.dtype == bool else solution).tolist()
        return "".join(f"{row}\n" for row in rows)
    return json.dumps(solution, default=as_lists) + "\n"


def as_lists(value: Any) -> Any:
    """What JSON lacks: an array, bytes as their values, or a complex number as a pair."""
    if isinstance(value, complex):
        return [value.real, value.imag]
    return list(value) if isinstance(value, bytes) else value.tolist()


def with_lines(error: InvalidSolution, text: str, count: int | None = None) -> str:
    """The error's message, after the lines of `text` on which the vectors that it blames start.

    `count` is the number of vectors that were read. If the lines hold another number, none is named.
    """
    if not isinstance(error, InvalidRows) or not error.rows:
        return str(error)
    try:
        starts = _starts(text, count)
    except InvalidSolution:  # The plugin has a file format of its own.
        return str(error)
    lines = sorted({starts[row] for row in error.rows if row < len(starts)})
    if not lines or count not in (None, len(starts)):
        return str(error)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}: {error}"


def without_possible_header(text: str) -> str | None:
    """The text with its first row blanked, if that is `0,1,2`: a vector, or the header that pandas writes."""
    try:
        table = read_table(in_plain_notation(text))
    except InvalidSolution:  # The plugin has a file format of its own.
        return None
    return table.body.replace(table.first_line, "", 1) if table.may_start_with_header else None


def _starts(text: str, count: int | None) -> list[int]:
    if (value := read_json(text)) is not None:
        return [] if isinstance(value, dict) else list(_json_lines(text))
    table = read_table(in_plain_notation(text))
    starts = [line for line, _ in vectors(table.body)]
    if table.may_start_with_header and count != len(starts):
        return starts[1:] if count else []  # Without a count, the first row may have been read either way.
    return starts


def _of_length(shapes: Sequence[Shape], length: int) -> list[Shape]:
    return [shape for shape in shapes if (shape.length or 1) == length]


def _digit_strings(table: Table, shapes: Callable[[], Sequence[Shape]]) -> NDArray[np.int64] | None:
    """The vectors, if each is written as one string with a digit for each entry, such as `0012`."""
    first = _FIRST_NUMBER.search(table.body)
    if not first or len(first[0]) < 2 or not (fitting := _of_length(shapes(), len(first[0]))):
        return None
    length, below = len(first[0]), fitting[0].below or 0
    # Where an entry can have two digits, `10 11` is one vector.
    if below > 10 and len(fields(table.first_line)) > 1:
        return None
    groups = [vector for _, vector in vectors(table.body)]
    strings = " ".join(groups).split()
    digits = "".join(strings)
    if set(map(len, strings)) != {length} or not (digits.isascii() and digits.isdigit()):
        return None
    # So is `01 02`, whose entries are padded.
    if len(groups[0].split()) == length and int(max(strings)) < below:
        return None
    return (np.frombuffer(digits.encode(), np.uint8) - ord("0")).reshape(len(strings), -1).astype(np.int64)


def may_be_numbered(table: Table, rows: NDArray[Any]) -> bool:
    """Whether the first column counts the rows, from 0 or 1, outside any brackets."""
    if min(rows.shape) < 2 or table.body.lstrip().startswith("["):
        return False
    return rows[0, 0] in (0, 1) and bool((np.diff(rows[:, 0]) == 1).all())


def _without_index(table: Table, rows: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if not table.title and shape.length and shape.below and rows[-1, 0] < shape.below:
        raise InvalidSolution(
            f"its rows have {rows.shape[1]} entries, but this instance's vectors have {shape.length}, and the "
            "first column may be row numbers or entries; delete that column, or choose another instance"
        )
    return rows[:, 1:]


def _cannot_start_with_vector(table: Table, rows: NDArray[Any], shapes: Sequence[Shape]) -> bool:
    """Whether a first row of `0,1,2` is out of range, comes again, or stands above floats."""
    if not shapes or may_be_numbered(table, rows):
        return False
    width = rows.shape[1]
    out_of_range = any(shape.below and width > shape.below for shape in _of_length(shapes, width) or shapes)
    return out_of_range or bool((rows[1:] == rows[0]).all(axis=1).any()) or "." in table.body


def read_json(text: str) -> Any:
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
