"""The candidate that a problem's `solve` gets while compiled variants are tried."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from funsearch import kit
from funsearch.tuning.compiling import jit
from funsearch.tuning.compiling.numerics import as_array
from funsearch.tuning.compiling.program import CompiledProgram
from funsearch.tuning.constants import Values


class Candidate(kit.Compiled):
    """Stands for one variant at a time. Any use raises if the program does not compile for it."""

    def __init__(self, program: CompiledProgram, arity: int, start: Values) -> None:
        """`start` are constants with which the plain program is known to work."""
        self._program, self._arity, self._start = program, arity, start
        self._loops: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._is_start = self._may_be_infinite = False

    def load(self, values: Values) -> "Candidate":
        """Become the variant with these constants."""
        self._program.set_constants(values)
        self._is_start = values is self._start
        return self

    def __call__(self, *arguments: Any) -> Any:
        return self._program.once(len(arguments))(*arguments)

    def priorities(self, elements: Iterable[Any], arguments: tuple[Any, ...]) -> NDArray[np.float64]:
        values = self._program.on_all(_as_array(elements), arguments)
        # Where CPython raises, as for the logarithm of zero, compiled code goes on with NaN or infinity.
        if not np.isfinite(values.sum()):
            self._may_be_infinite |= self._is_start
            if not self._may_be_infinite:
                raise ArithmeticError("a priority is not finite")
        return values

    def run_loop(self, loop: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if loop not in self._loops:
            self._loops[loop] = functools.partial(jit.entry(loop), self._program.once(self._arity))
            try:
                return self._loops[loop](*arguments)
            except NumbaError:  # The fault may be the loop's, and the program still faster compiled.
                self._loops[loop] = functools.partial(loop, self)
        return self._loops[loop](*arguments)


def _as_array(elements: Iterable[Any]) -> NDArray[Any]:
    if isinstance(elements, kit.Rows):
        return elements.array
    if isinstance(elements, np.ndarray) and elements.ndim == 1:
        return elements
    return _listed(elements if isinstance(elements, kit.Grid | range) else tuple(elements))


@functools.lru_cache(maxsize=16)
def _listed(elements: Any) -> NDArray[Any]:
    if isinstance(elements, kit.Grid):
        return elements.vectors(np.arange(len(elements)))
    array = np.array(elements)
    if (array.ndim, array.dtype.kind) not in ((1, "i"), (1, "f"), (2, "i")):
        raise TypeError("only numbers, and tuples of integers, can be compiled for")
    return array


@jit.overload(kit.numbers)
def _numbers(result: Any, length: Any) -> jit.Function | None:
    def checked(result: Any, length: int) -> Any:
        if len(result) != length:
            raise ValueError
        return as_array(result)

    return checked if isinstance(result, types.List) or getattr(result, "ndim", 0) == 1 else None
