"""The exact check of a certificate. It finds the corners on its own, and uses no floating point."""

import numpy as np
from numpy.typing import NDArray

from funsearch import kit


@kit.kernel
def find_bad_corner(
    points: NDArray[np.int64], u: NDArray[np.int64], v: NDArray[np.int64], p: int
) -> tuple[int, int, int]:
    """The rows a, b and c of a corner whose weights fall short, or -1s. The points must be in range."""
    count, n = points.shape
    xs, ys = np.zeros(count, np.int64), np.zeros(count, np.int64)
    row_at = np.full((p**n, p**n), -1)
    for row in range(count):
        for entry in points[row]:
            xs[row], ys[row] = xs[row] * p + entry // p, ys[row] * p + entry % p
        row_at[xs[row], ys[row]] = row
    for a in range(count):
        for b in row_at[:, ys[a]]:
            if b < 0 or b == a:
                continue
            y = 0
            for axis in range(n):
                d = points[b, axis] // p - points[a, axis] // p
                y = y * p + (points[a, axis] + d) % p
            c = row_at[xs[a], y]
            if c >= 0 and u[b] - u[a] + v[c] - v[a] < 1:
                return a, b, c
    return -1, -1, -1
