import numpy as np


def priority(item: int, counts: np.ndarray) -> np.ndarray:
    """Sum-of-Squares with weights, since a small gap is harder to fill than a large one."""
    capacity = len(counts) - 1
    rooms = np.arange(capacity + 1)
    weight = 1.0 / (1.0 + 0.1 * rooms) ** 1.0
    leaving = weight * (2.0 * counts - 1.0)
    arriving = weight * (2.0 * counts + 1.0)
    leaving[capacity] = 0.0
    arriving[0] = 0.0
    scores = leaving.copy()
    scores[item:] -= arriving[: capacity + 1 - item]
    return scores
