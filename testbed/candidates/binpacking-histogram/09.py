import numpy as np


def priority(item: int, counts: np.ndarray) -> np.ndarray:
    """Takes from crowded levels, and avoids adding to a pile of gaps of the same size or less."""
    capacity = len(counts) - 1
    rooms = np.arange(capacity + 1)
    rest = np.maximum(rooms - item, 0)
    partial = counts.astype(np.float64)
    partial[0] = 0.0
    backlog = np.cumsum(partial) / (rooms + 1.0)
    crowding = np.log1p(partial) - 1.0 * np.log1p(partial[rest])
    return crowding - 0.5 * backlog[rest] + 2.0 * np.exp(-rest / 2.0) - 0.25 * (rooms == capacity)
