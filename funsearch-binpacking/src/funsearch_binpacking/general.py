"""The general path of `binpacking`: the program is called on every item, with every bin that fits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import kit
from funsearch_binpacking.instances import Sequence

# The rows of the one array that holds a packing in progress. Each further argument would slow every call.
_BIN, _ROOM, _OFFER, _SLOT, _RESULT, _COUNTERS = range(6)


def pack(candidate: Callable[..., Any], sequence: Sequence) -> NDArray[np.int32]:
    """The bin of each item."""
    count = len(sequence.sizes)
    state = np.zeros((6, count + 2), np.int64)
    state[_OFFER] = sequence.capacity
    offers, smallest = state[_OFFER, :count], int(sequence.sizes.min())
    start = 0
    following = [*sequence.sizes.data[1:], sequence.capacity]
    for at, item in enumerate(sequence.sizes.data):
        # A copy owns its memory, so nothing leads from it to the state.
        scores = candidate(item, offers[start:].copy())
        if type(scores) is np.ndarray and scores.shape == (count - start,) and scores.dtype.kind in "fib":
            best = int(scores.argmax())
        else:
            best = _best(scores, count - start)
        start = _advance(state, at, start + best, item, following[at], smallest)
    return state[_RESULT, :count].astype(np.int32)


def _best(scores: object, length: int) -> int:
    array = kit.numbers(scores, length)
    # A masked array has an `argmax` of its own.
    return range(length)[np.argmax(scores if isinstance(scores, np.ndarray) else array)]


@kit.kernel
def _advance(state: NDArray[np.int64], at: int, chosen: int, item: int, following: int, smallest: int) -> int:
    """Put the item into the bin at `chosen` in the offer, make the following item's offer, and return its start.

    Bins from `untouched` on are empty, so that end of the offer never changes. Of those before, the first `live`
    slots list the ones that can still take an item, in order.
    """
    bins, rooms, offer, slots = state[_BIN], state[_ROOM], state[_OFFER], state[_SLOT]
    live, untouched = state[_COUNTERS, 0], state[_COUNTERS, 1]
    slot = slots[chosen]
    while untouched <= chosen:
        slot = live
        bins[slot], rooms[slot] = untouched, offer[untouched]
        live += 1
        untouched += 1
    state[_RESULT, at] = bins[slot]
    rooms[slot] -= item
    if rooms[slot] < smallest:
        live -= 1
        for later in range(slot, live):
            bins[later], rooms[later] = bins[later + 1], rooms[later + 1]
    state[_COUNTERS, 0], state[_COUNTERS, 1] = live, untouched
    start = untouched
    for slot in range(live - 1, -1, -1):
        # Written whether or not it fits, which is faster than a branch. Unsigned, to spare a check for negatives.
        place, room = np.uint64(start - 1), rooms[np.uint64(slot)]
        offer[place], slots[place] = room, slot
        start -= room >= following
    return int(start)
