"""The check that is published with a result. It is written to be read, not to be fast."""

import itertools
from typing import Any

from funsearch.kit import plain_fractions


def sum_of_radii(solution: Any, n: int) -> float:
    """The sum of the radii of n discs (x, y, r) in the unit square, which may touch but not overlap.

    The arithmetic is exact, and no overlap is allowed, however small.
    """
    discs = [plain_fractions(row) for row in solution]
    if len(discs) != n:
        raise ValueError(f"expected {n} discs, got {len(discs)}")
    for number, (x, y, r) in enumerate(discs, 1):
        if not 0 <= r <= min(x, y, 1 - x, 1 - y):
            raise ValueError(f"disc {number} has a negative radius, or is not inside the square")
    for (i, (x, y, r)), (j, (u, v, s)) in itertools.combinations(enumerate(discs, 1), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            raise ValueError(f"discs {i} and {j} overlap")
    return float(sum(r for _, _, r in discs))
