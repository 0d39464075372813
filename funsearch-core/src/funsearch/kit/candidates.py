"""Calling a candidate on every element, and ranking the elements by what it returns."""

import itertools
import reprlib
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch.errors import Rejected, Status

SOURCE_NAME = "__funsearch_source__"
"""The global under which a loaded program holds its own text."""

_CHUNK = 1 << 11
_HIGH_HALF = 0xFFFFFFFF_00000000
_PLAIN_NUMBERS = {float, int, bool, np.float64, np.int64, np.bool_}


@dataclass(frozen=True)
class Grid:
    """All tuples of `length` integers below `base`, in lexicographic order."""

    base: int
    length: int

    def __len__(self) -> int:
        return int(self.base**self.length)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return itertools.product(range(self.base), repeat=self.length)

    def vectors(self, indices: NDArray[np.integer]) -> NDArray[np.int16]:
        """The elements at these positions, a row each."""
        return np.array(np.unravel_index(indices, (self.base,) * self.length), np.int16).T.copy()


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a 2-D integer array, as tuples of Python integers."""

    array: NDArray[np.integer]

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        row = f"{self.array.shape[1]}{self.array.dtype.char}"
        return struct.iter_unpack(row, np.ascontiguousarray(self.array).data)


class Compiled(ABC):
    """A candidate that can also be run on all elements at once. The tuner passes these to `solve`."""

    @abstractmethod
    def __call__(self, *arguments: Any) -> Any:
        """Call it once, like any candidate."""

    @abstractmethod
    def priorities(self, elements: Iterable[Any], arguments: tuple[Any, ...]) -> NDArray[np.float64]:
        """What `kit.priorities` gives for the plain program."""

    def run_loop(self, loop: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """What `kit.run_loop` gives for the plain program."""
        return loop(self, *arguments)


def source_of(candidate: Callable[..., Any]) -> str | None:
    """The whole text of the program that defines the candidate, or None if it is not a loaded program."""
    source: str | None = getattr(candidate, "__globals__", {}).get(SOURCE_NAME)
    return source


def priorities(
    candidate: Callable[..., Any], elements: Iterable[Any], *arguments: Any
) -> NDArray[np.float64]:
    """`candidate(element, *arguments)` for each element, in order. Anything but a number rejects the program."""
    if isinstance(candidate, Compiled):
        return candidate.priorities(elements, arguments)
    elements = elements if isinstance(elements, Sized) else list(elements)
    results = map(candidate, elements, *map(itertools.repeat, arguments))
    values = np.empty(len(elements))
    for start in range(0, len(values), _CHUNK):
        part = values[start : start + _CHUNK]
        chunk = list(itertools.islice(results, len(part)))
        # A StopIteration out of the candidate ends a `map` as if the elements had run out.
        if len(chunk) < len(part):
            raise Rejected(Status.EXCEPTION, "StopIteration")
        part[:] = _floats(chunk)
    return values


def numbers(result: object, length: int) -> NDArray[Any]:
    """What a candidate returned, as `length` real numbers in the type it chose. Anything else rejects it."""
    try:
        array = np.asarray(result)
    except ValueError:
        array = np.empty(())
    if array.shape != (length,):
        got = f"shape {array.shape}" if array.ndim else reprlib.repr(result)
        raise Rejected(Status.BAD_PRIORITY, f"expected {length} priorities, got {got}")
    if array.dtype.kind not in "biuf":
        _require_numbers(array.tolist())
    return array


def descending(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Indices in the order that repeated `np.argmax` gives: NaN first, ties by index, `-inf` left out."""
    # In place where possible: on millions of values, fresh memory costs more than the arithmetic.
    keys = (values + 0.0).view(np.uint64)  # Adding zero makes -0.0 equal to 0.0.
    # Short fractions and small integers differ in their high halves alone.
    has_low_halves = np.bitwise_or.reduce(keys) & 0xFFFFFFFF
    # Now integers that rise as the values fall.
    np.bitwise_xor(keys, np.uint64(2**63 - 1), out=keys, where=values >= 0)
    keys[np.isnan(values)] = 0
    # NumPy's unstable integer sort is vectorised, and many times faster than a stable argsort. With
    # the position in the low half of each word, two passes of it make a stable radix sort.
    positions = np.arange(len(values), dtype=np.uint32)
    by_low_half = _sorted_positions(keys << 32, positions) if has_low_halves else None
    keys &= _HIGH_HALF
    if by_low_half is None:
        order = _sorted_positions(keys, positions)
    else:
        places = _sorted_positions(keys[by_low_half], positions)
        order = by_low_half.take(places, out=keys.view(np.int64), mode="clip")
    return order[: np.count_nonzero(values != -np.inf)]


def rank(candidate: Callable[..., Any], elements: Iterable[Any], *arguments: Any) -> NDArray[np.int64]:
    """The elements' indices by falling priority, as a greedy pass takes them."""
    return descending(priorities(candidate, elements, *arguments))


def _sorted_positions(words: NDArray[Any], positions: NDArray[np.uint32]) -> NDArray[np.int64]:
    words |= positions
    words.sort()
    words &= 0xFFFFFFFF
    return words.view(np.int64)


def _floats(results: list[Any]) -> NDArray[np.float64]:
    if not _PLAIN_NUMBERS.issuperset(map(type, results)):
        _require_numbers(results)
    try:
        return np.frombuffer(struct.pack(f"{len(results)}d", *results))
    except struct.error:
        raise Rejected(Status.BAD_PRIORITY, "a priority is too large for a float") from None


def _require_numbers(results: list[Any]) -> None:
    for result in results:
        value = result[()] if isinstance(result, np.ndarray) else result
        if not isinstance(value, Number | np.bool_) or isinstance(value, complex | np.complexfloating):
            raise Rejected(Status.BAD_PRIORITY, f"a priority must be a number, not {reprlib.repr(result)}")
