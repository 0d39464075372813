"""Loops that call a candidate step by step, as an online problem's solver does."""

from collections.abc import Callable
from typing import Any, TypeVar

from funsearch.kit.candidates import Compiled

_Result = TypeVar("_Result")


def run_loop(loop: Callable[..., _Result], candidate: Callable[..., Any], *arguments: Any) -> _Result:
    """`loop(candidate, *arguments)`: compiled together with a `Compiled` candidate, else as plain Python.

    Write `loop` as a module-level function in the part of Python that numba compiles, over numbers and
    arrays. It may call functions made with `kit.kernel`, and `kit.numbers` to check what the candidate
    returns. If it does not compile, the tuner runs it as plain Python.
    """
    if isinstance(candidate, Compiled):
        result: _Result = candidate.run_loop(loop, arguments)
        return result
    return loop(candidate, *arguments)
