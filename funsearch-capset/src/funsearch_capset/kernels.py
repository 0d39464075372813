"""The greedy pass and the check. They share no code, so that a fault in one shows in the other."""

import functools

import numpy as np
from numpy.typing import NDArray

from funsearch import kit


@functools.cache
def third_point_table(length: int) -> NDArray[np.int16]:
    """For the indices of two vectors of this length, the index of the third point on their line."""
    table = np.zeros((1, 1), np.int16)
    digits = np.array([[0, 2, 1], [2, 1, 0], [1, 0, 2]], np.int16)
    for _ in range(length):
        table = (3 * table[:, None, :, None] + digits[None, :, None, :]).reshape(3 * len(table), -1)
    return table


@kit.kernel
def greedy(order: NDArray[np.int64], size: int, table: NDArray[np.int16]) -> NDArray[np.int64]:
    """The sorted indices of the points taken. A point's two halves are looked up in `table` apart."""
    half = len(table)
    blocked = np.zeros(size, np.bool_)
    # Unsigned, so that numba does not check each index for being negative.
    highs, lows = np.empty(len(order), np.uint16), np.empty(len(order), np.uint16)
    count = 0
    for point in order:
        if blocked[point]:
            continue
        high, low = divmod(point, half)
        high_row, low_row = table[high], table[low]
        for old in range(count):
            blocked[np.uint32(high_row[highs[old]] * half + low_row[lows[old]])] = True
        highs[count], lows[count] = high, low
        count += 1
    return np.sort(highs[:count].astype(np.int64) * half + lows[:count])


@kit.kernel
def find_line(vectors: NDArray[np.int64]) -> tuple[int, int]:
    """Two rows whose line lies in the set, or (-1, -1). The rows must be distinct and in range.

    A line's points hold 0, 1 and 2 in the first column where they differ. So it is enough to try the pairs
    that hold 0 and 1 there, a third of all pairs, and in sorted order they come in runs.
    """
    count, n = vectors.shape
    # A mask read as digits in base 3, so that `ternary[ones] + 2 * ternary[twos]` numbers a vector.
    ternary = np.zeros(1 << n, np.uint32)
    for mask in range(1, 1 << n):
        ternary[mask] = 3 * ternary[mask >> 1] + (mask & 1)
    # A vector is two bit masks: where it has ones, and where it has twos.
    ones, twos, numbers = np.zeros((3, count), np.uint32)
    present = np.zeros(3**n, np.bool_)
    for row in range(count):
        for value in vectors[row]:
            ones[row], twos[row] = ones[row] << 1 | value & 1, twos[row] << 1 | value >> 1
        numbers[row] = ternary[ones[row]] + 2 * ternary[twos[row]]
        present[numbers[row]] = True
    order = np.argsort(numbers, kind="mergesort")
    ones, twos = ones[order], twos[order]
    # For each column, the latest run of rows that share the entries before it and hold 0 in it.
    starts, stops = np.zeros((2, n), np.uint64)
    for second in range(count):
        one, two = ones[second], twos[second]
        changed = (one ^ ones[second - 1]) | (two ^ twos[second - 1])
        for bit in range(n):
            if changed >> (bit + 1):
                starts[bit] = stops[bit] = second
            if not (one | two) >> bit & 1:
                stops[bit] = second + 1
            elif one >> bit & 1:
                for first in range(starts[bit], stops[bit]):
                    mixed = (ones[first] | two) ^ (twos[first] | one)
                    sum_ones, sum_twos = (twos[first] | two) ^ mixed, (ones[first] | one) ^ mixed
                    # Minus the sum has the two masks swapped.
                    if present[np.uint32(ternary[np.uint32(sum_twos)] + 2 * ternary[np.uint32(sum_ones)])]:
                        return order[first], order[second]
    return -1, -1
