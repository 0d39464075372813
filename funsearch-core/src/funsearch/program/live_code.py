"""Finding the text of a function or class that exists in this process, be it from a file or a notebook's cell."""

import ast
import inspect
import linecache
import sys
from collections import namedtuple
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

from funsearch.errors import UsageError
from funsearch.program.nodes import first_line
from funsearch.program.source import SourceFile


class LiveCode(NamedTuple):
    text: str
    """Its definition, as a top-level statement."""
    names: dict[str, Any]
    """What the names in that text stand for now."""


def function_behind(value: object) -> FunctionType | None:
    """A function, or the one inside a wrapper such as `numba.njit` or `functools.cache`."""
    inner = inspect.unwrap(value) if callable(value) and not isinstance(value, type) else None
    return inner if isinstance(inner, FunctionType) else None


def code_of_function(function: FunctionType) -> LiveCode:
    code = function.__code__
    names = dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            names[name] = cell.cell_contents
    if code.co_name == "<lambda>":
        raise UsageError("a lambda has no text of its own; write the function with `def`")
    for source, node in _definitions(code.co_filename, code.co_name):
        if first_line(node) == code.co_firstlineno:
            return LiveCode(_text(source, node), names)
    raise _no_text(code.co_name)


def code_of_class(kind: type) -> LiveCode:
    """A class does not know its cell. Its methods do, and without any it is the latest of its name."""
    names = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
    for method in filter(None, map(function_behind, vars(kind).values())):
        code = method.__code__
        for source, node in _definitions(code.co_filename, kind.__name__):
            if isinstance(node, ast.ClassDef) and node.lineno <= code.co_firstlineno <= (
                node.end_lineno or 0
            ):
                return LiveCode(_text(source, node), method.__globals__)
    # Cells are kept among the cached files, with no time of change.
    cells = [name for name, entry in linecache.cache.items() if len(entry) > 1 and entry[1] is None]
    for file in [names["__file__"]] if "__file__" in names else reversed(cells):
        for source, node in _definitions(file, kind.__name__):
            if isinstance(node, ast.ClassDef):
                return LiveCode(_text(source, node), names)
    if tuple in kind.__bases__ and hasattr(kind, "_field_defaults"):  # Made by calling `namedtuple`.
        name, defaults = kind.__name__, f"{kind.__name__}_defaults"
        text = (
            f"class {name}(namedtuple({name!r}, {vars(kind)['_fields']}, defaults={defaults})):\n    pass\n"
        )
        return LiveCode(text, {"namedtuple": namedtuple, defaults: list(kind._field_defaults.values())})
    raise _no_text(kind.__name__)


def _definitions(file: str, name: str) -> Iterator[tuple[SourceFile, ast.FunctionDef | ast.ClassDef]]:
    source = SourceFile("".join(linecache.getlines(file)), file)
    with suppress(UsageError):
        for node in source.nodes if name in source.text else ():
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
                yield source, node


def _text(source: SourceFile, node: ast.FunctionDef | ast.ClassDef) -> str:
    if node.col_offset:  # Taking the indent away would change strings of several lines.
        return ast.unparse(node) + "\n"
    return "".join(source.lines[first_line(node) - 1 : node.end_lineno]).rstrip() + "\n"


def _no_text(name: str) -> UsageError:
    return UsageError(
        f"Python has not kept the text of {name}; define it in a file, or in a notebook's cell with no magic "
        "such as %%time, or give its source text"
    )
