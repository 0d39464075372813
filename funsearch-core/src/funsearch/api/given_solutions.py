"""The forms in which a solution may be given: a file, its text, or data in memory."""

import os
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from funsearch import kit, wire
from funsearch.api.given_programs import is_source
from funsearch.errors import FunSearchError, UsageError
from funsearch.problems.problem import Instance, Problem
from funsearch.records import Sample

GivenSolution = str | os.PathLike[str] | Iterable[Any]
_DEEPEST = 50


def is_in_memory(given: object) -> bool:
    """Whether it is data, as against a file, a program, or a list that holds either."""
    if isinstance(given, list | tuple | Set):
        return any(map(_is_data, given)) and not any(map(_is_named, given))
    if isinstance(given, Mapping):  # Its keys may be programs.
        return not any(is_source(key) if isinstance(key, str) else _is_named(key) for key in given)
    return isinstance(given, range) or hasattr(given, "__array__")


def each_given(given: Any) -> list[Any]:
    """A list of plain data stays whole, since it may be the rows of one solution."""
    is_one = is_in_memory(given) or isinstance(given, str | bytes) or not isinstance(given, Iterable)
    if is_one:
        return [given]
    items = list(given)
    return [items] if is_in_memory(items) else items


def name_of_solution(given: object) -> str:
    return str(given) if is_path(given) else f"<{'text' if isinstance(given, str) else type(given).__name__}>"


def is_path(given: object) -> bool:
    return isinstance(given, os.PathLike) or (isinstance(given, str) and "\n" not in given)


def by_instance(given: object, labels: Collection[str] = ()) -> Mapping[str, Any]:
    """The dict of `Run.solutions`. Nothing for anything else, a solution that is itself a dict included."""
    if not isinstance(given, Mapping):
        return {}
    are_labels = all(isinstance(key, str) and ("=" in key or key in ("", *labels)) for key in given)
    return given if are_labels else {}


def as_solution(problem: Problem, instance: Instance, given: object) -> Any:
    """A copy, just as the store would give it back, so that what is checked is what is kept."""
    try:
        solution = wire.decode(wire.encode(_plain(given)))
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"a solution must be a file's path, or lists, dicts and arrays of numbers: {error}"
        ) from None
    # Programs expect the type that the problem's reader gives. But its files may mean other numbers.
    with suppress(FunSearchError, TypeError, ValueError):
        content = solution if isinstance(solution, np.ndarray) else kit.write_solution(solution)
        read = problem.read_solution(content, instance)
        is_completed = isinstance(read, dict) and not isinstance(solution, dict)
        if is_completed or (isinstance(read, np.ndarray) and np.array_equal(read, solution)):
            return read
    return solution


def _is_data(item: object) -> bool:
    return isinstance(item, Number | list | tuple) or is_in_memory(item)


def _is_named(item: object) -> bool:
    return isinstance(item, str | os.PathLike | Sample) or callable(item)


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(value, Mapping):
        return {key: _plain(each, depth + 1) for key, each in value.items()}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        array = np.asarray(value)
        return _plain(array.tolist(), depth + 1) if array.dtype == object else array
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(each, depth + 1) for each in (sorted(value) if isinstance(value, Set) else value)]
    return value
