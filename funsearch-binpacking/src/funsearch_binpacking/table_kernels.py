"""Packing from a table of scores, in time proportional to the capacity for each item."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import kit

NONE = 2**31 - 1
"""No bin. Larger than any, so that it loses every tie."""
UNKNOWN = -1
"""In `row_of[item, smallest]`: there is no row yet."""
ANY_SMALLEST = 0
"""The column of `row_of` for a row that holds whatever the smallest room is."""
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1


@kit.kernel
def write_keys(scores: NDArray[np.float64], keys: NDArray[np.int64]) -> None:
    """Integers that order as `np.argmax` orders the scores: NaN highest, and -0.0 equal to 0.0."""
    bits = scores.view(np.int64)
    for at in range(len(scores)):
        size = bits[at] & _HIGHEST
        keys[at] = _HIGHEST if np.isnan(scores[at]) else -size if bits[at] < 0 else size


@kit.kernel
def advance(
    sizes: NDArray[np.int64],
    start: int,
    row: int,
    row_of: NDArray[np.int32],
    keys: NDArray[np.int64],
    first: NDArray[np.int64],
    state: NDArray[np.int32],
) -> tuple[int, int]:
    """Pack items from `start` on, the first by `row` if that is known, until one has no row in `keys`.

    Returns that item's position and the smallest room that it fits in. `first[room]` is the lowest bin with
    that room: the root of a skew heap of them all. The rows of `state` are each bin's left and right child,
    and each item's bin.
    """
    capacity = len(first) - 1
    left, right, bins = state[0], state[1], state[2]
    for at in range(start, len(sizes)):
        smallest = item = sizes[at]
        if row == UNKNOWN:
            row = row_of[item, ANY_SMALLEST]
        if row == UNKNOWN:
            while first[smallest] == NONE:
                smallest += 1
            row = row_of[item, smallest]
        if row == UNKNOWN:
            return at, smallest
        room = _best_room(keys, row, first, smallest)
        chosen = bins[at] = first[room]
        first[room] = chosen + 1 if room == capacity else _merge(left[chosen], right[chosen], left, right)
        left[chosen] = right[chosen] = NONE
        if room > item:
            first[room - item] = _merge(first[room - item], chosen, left, right)
        row = UNKNOWN
    return len(sizes), 0


@kit.kernel
def _best_room(keys: NDArray[np.int64], row: int, first: NDArray[np.int64], smallest: int) -> int:
    """Two passes without branches, over unsigned indices, so that both are vectorised."""
    rooms = range(np.uint64(smallest), np.uint64(len(first)))
    top = _LOWEST
    for room in rooms:
        key = keys[np.uint64(row) + room]
        top = max(top, key if first[room] != NONE else _LOWEST)
    winner = _HIGHEST
    for room in rooms:
        bin_and_room = first[room] << 32 | np.int64(room)
        winner = min(winner, bin_and_room if keys[np.uint64(row) + room] == top else _HIGHEST)
    return winner & 0xFFFFFFFF


@kit.kernel
def _merge(one: Any, other: Any, left: NDArray[np.int32], right: NDArray[np.int32]) -> Any:
    """The root of the union of two skew heaps."""
    root = node = min(one, other)
    rest = max(one, other)
    while rest != NONE:
        child = right[node]
        right[node] = left[node]
        left[node] = min(child, rest)
        node, rest = left[node], max(child, rest)
    return root
