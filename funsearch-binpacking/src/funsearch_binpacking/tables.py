"""The table path of `binpacking`, for programs proved to score each bin by its own room.

Such a program gives a room the same score whatever other rooms it is shown, so one call on all the rooms gives a
row of scores for every later item of that size. What a row depends on is found as it is made (`proof.Depends`).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import kit
from funsearch_binpacking import table_kernels as kernels
from funsearch_binpacking.instances import Instance, Sequence
from funsearch_binpacking.proof import Depends, Pointwise, Unproved, prove

MAX_CAPACITY = 2000
_MAX_SCORES = 2**22
_SCRATCH = 0
"""The row for scores that serve one item only."""


def pack(candidate: Callable[..., Any], instance: Instance) -> list[NDArray[np.int32]] | None:
    """The bin of each item of each sequence, or None if the program must take the general path."""
    source = kit.source_of(candidate)
    if source is None or max(instance.distinct_sizes) > MAX_CAPACITY:
        return None
    try:
        return _pack(prove(source, candidate.__name__), instance)
    except Unproved:
        return None


def warm_up(instance: Instance) -> None:
    _pack(prove("def priority(item, bins): return item / bins.min() - bins", "priority"), instance)


def _pack(program: Pointwise, instance: Instance) -> list[NDArray[np.int32]]:
    packed = {}
    for capacity, sizes in instance.distinct_sizes.items():
        table = _Table(program, capacity, sizes)
        packed |= {each: table.pack(each) for each in instance.sequences if each.capacity == capacity}
    return [packed[each] for each in instance.sequences]


class _Table:
    """Rows of scores by room, as integers that order alike, for one capacity."""

    def __init__(self, program: Pointwise, capacity: int, sizes: list[int]) -> None:
        self._program = program
        self._rooms = np.arange(capacity + 1)
        self._row_of = np.full((capacity + 1, capacity + 1), kernels.UNKNOWN, np.int32)
        self._keys = np.empty((len(sizes) + 1, capacity + 1), np.int64)
        self._used = _SCRATCH + 1
        self._tried: set[tuple[int, int]] = set()
        for item in sizes:
            if self._score(item, slice(item, None), self._used) is Depends.ON_ITEM:
                self._keep(item, kernels.ANY_SMALLEST)

    def pack(self, sequence: Sequence) -> NDArray[np.int32]:
        sizes = sequence.sizes
        first = np.full(len(self._rooms), kernels.NONE, np.int64)
        first[-1] = 0
        state = np.empty((3, len(sizes)), np.int32)
        at, row = 0, kernels.UNKNOWN
        while True:
            at, smallest = kernels.advance(sizes, at, row, self._row_of, self._keys, first, state)
            if at == len(sizes):
                return state[2]
            row = self._new_row(sizes.item(at), smallest, first)

    def _new_row(self, item: int, smallest: int, first: NDArray[np.int64]) -> int:
        if (item, smallest) not in self._tried and self._has_space():
            self._tried.add((item, smallest))
            if self._score(item, slice(smallest, None), self._used) <= Depends.ON_SMALLEST:
                return self._keep(item, smallest)
        self._score(item, smallest + (first[smallest:] != kernels.NONE).nonzero()[0], _SCRATCH)
        return _SCRATCH

    def _score(self, item: int, rooms: slice | NDArray[np.intp], row: int) -> Depends:
        scores, depends = self._program(item, self._rooms[rooms].copy())
        if scores.dtype.kind == "f":
            floats, scores = scores.astype(np.float64), np.empty(len(scores), np.int64)
            kernels.write_keys(floats, scores)
        self._keys[row, rooms] = scores
        return depends

    def _keep(self, item: int, smallest: int) -> int:
        self._row_of[item, smallest] = self._used
        self._used += 1
        return self._used - 1

    def _has_space(self) -> bool:
        if self._used == len(self._keys) and self._keys.size < _MAX_SCORES:
            # All at once, since memory costs nothing until it is written.
            keys = np.empty((_MAX_SCORES // len(self._rooms) + 1, len(self._rooms)), np.int64)
            keys[: self._used] = self._keys
            self._keys = keys
        return self._used < len(self._keys)
