"""The table path of `binpacking`, for programs proved to score each bin by its own room.

Such a program gives a room the same score whatever other rooms it is shown. So one call on all the rooms
gives a row of scores for every item of that size, or at least for those with the same smallest room on offer.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import kit
from funsearch_binpacking import table_kernels as kernels
from funsearch_binpacking.instances import Instance, Sequence
from funsearch_binpacking.proof import Depends, ManyOffers, OneOffer, Pointwise, Unproved, prove

MAX_CAPACITY = 2000
_MAX_SCORES = 2**22
_SCRATCH = 0
"""The row for scores that serve one item only."""
_BATCH_SCORES_PER_ITEM = 20
"""Making all rows for every smallest room pays while they hold no more scores than this for each item."""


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
    """Load the kernels. Repeated, since CPython rewrites young bytecode, which makes each child copy it."""
    source = "def priority(item, bins):\n gap = bins - item\n return np.where(gap < 3, bins.min() / 2, -gap)"
    for _ in range(10):
        _pack(prove(source, "priority"), instance)


def _pack(program: Pointwise, instance: Instance) -> list[NDArray[np.int32]]:
    packed: dict[Sequence, NDArray[np.int32]] = {}
    for capacity, sizes in instance.distinct_sizes.items():
        sequences = [each for each in instance.sequences if each.capacity == capacity]
        table = Table(program, capacity, sizes, sum(len(each.sizes) for each in sequences))
        packed |= {each: table.pack(each) for each in sequences}
    return [packed[each] for each in instance.sequences]


class Table:
    """Scores as integer keys that order alike. A row is an offset: a room's key is at `keys[row + room]`."""

    def __init__(self, program: Pointwise, capacity: int, sizes: list[int], items: int) -> None:
        self._program = program
        self._end = capacity + 1
        self._row_of = np.full((sizes[-1] + 1, self._end), kernels.UNKNOWN, np.int32)
        self._keys = np.empty((len(sizes) + 1) * self._end, np.int64)
        self._used = _SCRATCH + self._end
        self._tried: set[tuple[int, int]] = set()
        left = [item for item in sizes if not self._add_row(item, item, kernels.ANY_SMALLEST)]
        if left:
            # All at once, since memory costs nothing until it is written.
            keys, self._keys = self._keys, np.empty(len(self._keys) + _MAX_SCORES, np.int64)
            self._keys[: self._used] = keys[: self._used]
            triangles = sum((self._end - item) * (self._end - item + 1) // 2 for item in left)
            if triangles <= min(_BATCH_SCORES_PER_ITEM * items, _MAX_SCORES):
                with contextlib.suppress(Unproved):  # The rest are then made one by one, when needed.
                    self._add_rows_for_every_smallest(left)

    def pack(self, sequence: Sequence) -> NDArray[np.int32]:
        sizes = sequence.sizes
        first = np.full(self._end, kernels.NONE, np.int64)
        first[-1] = 0
        state = np.empty((3, len(sizes)), np.int32)
        at, row = 0, kernels.UNKNOWN
        while True:
            at, smallest = kernels.advance(sizes, at, row, self._row_of, self._keys, first, state)
            if at == len(sizes):
                return state[2, :]
            row = self._missing_row(sizes.item(at), smallest, first)

    def _missing_row(self, item: int, smallest: int, first: NDArray[np.int64]) -> int:
        if (item, smallest) not in self._tried and self._used + self._end <= len(self._keys):
            self._tried.add((item, smallest))
            if self._add_row(item, smallest, smallest):
                return int(self._row_of[item, smallest])
        rooms = smallest + (first[smallest:] != kernels.NONE).nonzero()[0]
        keys = np.empty(len(rooms), np.int64)
        _write_keys(self._program.scores(item, rooms.copy(), OneOffer(len(rooms))), keys)
        self._keys[_SCRATCH + rooms] = keys
        return _SCRATCH

    def _add_row(self, item: int, smallest: int, column: int) -> bool:
        """Score the rooms from `smallest` on, and keep the scores if they hold for all of this column."""
        offer = OneOffer(self._end - smallest)
        scores = self._program.scores(item, np.arange(smallest, self._end), offer)
        if offer.depends > (Depends.ON_ITEM if column == kernels.ANY_SMALLEST else Depends.ON_SMALLEST):
            return False
        self._row_of[item, column] = self._append(scores) - smallest
        return True

    def _add_rows_for_every_smallest(self, sizes: list[int]) -> None:
        rooms = np.arange(self._end)
        all_offers = np.concatenate([rooms[smallest:] for smallest in range(sizes[0], self._end)])
        for item in sizes:
            offers = ManyOffers(self._end - rooms[item:])
            scores = self._program.scores(item, all_offers[-offers.length :].copy(), offers)
            self._row_of[item, item:] = self._append(scores) + offers.starts - rooms[item:]

    def _append(self, scores: NDArray[Any]) -> int:
        start, self._used = self._used, self._used + len(scores)
        _write_keys(scores, self._keys[start : self._used])
        return start


def _write_keys(scores: NDArray[Any], keys: NDArray[np.int64]) -> None:
    if scores.dtype.kind == "f":
        kernels.write_keys(scores.astype(np.float64, copy=False), keys)
    else:
        keys[:] = scores
