"""Arithmetic that numba lacks, is slow to compile, or rounds otherwise than CPython and NumPy do.

The last bit matters, since it decides the order of elements that would otherwise tie.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from funsearch.tuning.compiling.jit import Function, by_type, helper, overload

_Sequence = types.List | types.UniTuple


def _is_whole(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Integer | types.Boolean)


def _dimensions(kind: Any) -> int:
    return int(getattr(kind, "ndim", 0))


@by_type
def power(base: Any, exponent: Any) -> Function:
    def whole(base: Any, exponent: Any) -> Any:
        if exponent < 0:
            raise ValueError  # The result would be a float.
        return base * base if exponent == 2 else base**exponent

    def real(base: Any, exponent: Any) -> Any:
        return base * 1.0 * base if exponent == 2 else (base * 1.0) ** float(exponent)

    if _dimensions(exponent):
        return lambda base, exponent: base**exponent
    return whole if _is_whole(base) and _is_whole(exponent) else real


@helper
def power_modulo(base: int, exponent: int, modulus: int) -> int:
    result = 1 % modulus
    for _ in range(exponent):
        result = result * base % modulus
    return result


@helper
def choose(n: int, k: int) -> int:
    result = 1
    for taken in range(k):
        result = result * (n - taken) // (taken + 1)
    return result


@helper
def product(items: Any) -> Any:
    result = 1
    for item in items:
        result *= item
    return result


@helper
def ones_in(number: int) -> int:
    count, rest = 0, abs(number)
    while rest > 0:
        count, rest = count + (rest & 1), rest >> 1
    return count


@helper
def parsed(text: str, base: int) -> int:
    result = 0
    for digit in text:
        result = result * base + ord(digit) - 48
    return result


@helper
def lines(matrix: Any, axis: int) -> Any:
    """The matrix turned so that `axis` runs along its rows."""
    return as_array(matrix) if axis else as_array(matrix).T


@by_type
def as_array(value: Any) -> Function:
    """What NumPy makes of an argument."""

    def stacked(value: Any) -> Any:
        first = as_array(value[0])
        rows = np.empty((len(value), len(first)), first.dtype)
        for row in range(len(value)):
            for column in range(len(first)):
                rows[row, column] = value[row][column]
        return rows

    if isinstance(value, types.RangeType):
        return lambda value: np.array(list(value))
    if not isinstance(value, _Sequence):
        return lambda value: value
    return stacked if isinstance(value.dtype, _Sequence | types.Array) else lambda value: np.array(value)


def _mix_arrays_and_lists(operation: Function) -> None:
    @overload(operation)
    def choose(a: Any, b: Any) -> Function | None:
        if any(isinstance(x, types.Array) and isinstance(y, _Sequence) for x, y in ((a, b), (b, a))):
            return lambda a, b: operation(as_array(a), as_array(b))
        return None


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv, operator.eq, operator.ne):
    _mix_arrays_and_lists(_operation)


@by_type
def array_sum(array: Any) -> Function:
    def pairwise(array: Any) -> Any:
        """NumPy adds in eight lanes. Past 128 items it also splits the array, which this does not."""
        end, result = len(array) - len(array) % 8, 0.0
        if end:
            a = b = c = d = e = f = g = h = 0.0
            for at in range(0, end, 8):
                a, b, c, d = a + array[at], b + array[at + 1], c + array[at + 2], d + array[at + 3]
                e, f, g, h = e + array[at + 4], f + array[at + 5], g + array[at + 6], h + array[at + 7]
            result = ((a + b) + (c + d)) + ((e + f) + (g + h))
        for at in range(end, len(array)):
            result += array[at]
        return result

    return pairwise if _dimensions(array) == 1 and not _is_whole(array) else lambda array: array.sum()


@helper
def mean(array: Any) -> Any:
    return array_sum(array) / array.size if array.size else math.nan


@helper
def variance(array: Any) -> Any:
    centred = array - mean(array)
    return mean(centred * centred)


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the processor can, as BLAS does it."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        real = ir.DoubleType()
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [real], ir.FunctionType(real, [real] * 3))
        return builder.call(fused, arguments)

    if _is_whole(a) and _is_whole(b) and _is_whole(c):
        whole = types.int64
        return whole(whole, whole, whole), lambda _c, builder, _s, x: builder.add(builder.mul(*x[:2]), x[2])
    return types.float64(types.float64, types.float64, types.float64), build


@by_type
def dot(a: Any, b: Any) -> Function | None:
    """numba's own needs SciPy, and takes no integers."""

    def of_vectors(a: Any, b: Any) -> Any:
        if len(a) != len(b):
            raise ValueError
        result = 0
        for at in range(len(a)):
            result = _multiply_add(a[at], b[at], result)
        return result

    return {
        (1, 1): of_vectors,
        (2, 1): lambda a, b: np.array([dot(row, b) for row in a]),
        (1, 2): lambda a, b: dot(b.T, a),
        (2, 2): lambda a, b: as_array([dot(b.T, row) for row in a]),
    }.get((_dimensions(a), _dimensions(b)))


@helper
def norm(array: Any) -> Any:
    return math.sqrt(dot(array, array))


@helper
def differences(array: Any) -> Any:
    return array[1:] - array[:-1]


@by_type
def joined(first: Any, second: Any) -> Function:
    """`np.append`, of vectors or numbers."""

    def join(first: Any, second: Any) -> Any:
        count = np.size(first)
        return np.array(
            [
                _at(first, at) if at < count else _at(second, at - count)
                for at in range(count + np.size(second))
            ]
        )

    return join


@helper
def rolled(array: Any, shift: int) -> Any:
    result = np.empty_like(array)
    for at in range(len(array)):
        result[(at + shift) % len(array)] = array[at]
    return result


@by_type
def _at(value: Any, at: Any) -> Function:
    return (lambda value, at: value[at]) if _dimensions(value) else lambda value, at: value


@by_type
def where(condition: Any, yes: Any, no: Any) -> Function:
    kind = np.int64 if _is_whole(yes) and _is_whole(no) else np.float64

    def of_vectors(condition: Any, yes: Any, no: Any) -> Any:
        result = np.empty(len(condition), kind)
        for at in range(len(condition)):
            result[at] = _at(yes, at) if condition[at] else _at(no, at)
        return result

    if _dimensions(condition) == 1 and max(_dimensions(yes), _dimensions(no)) <= 1:
        return of_vectors
    return lambda condition, yes, no: np.where(condition, yes, no)
