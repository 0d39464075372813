import numpy as np


def priority(item: int, counts: np.ndarray) -> np.ndarray:
    """Sum-of-Squares: keeps the sum of the squared counts of partly filled bins low."""
    capacity = len(counts) - 1
    scores = np.zeros(capacity + 1)
    for room in range(item, capacity + 1):
        change = 0.0
        if room < capacity:
            change += 1.0 - 2.0 * counts[room]
        if room > item:
            change += 1.0 + 2.0 * counts[room - item]
        scores[room] = -change
    return scores
