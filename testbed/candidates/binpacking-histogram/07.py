import math

import numpy as np


def priority(item: int, counts: np.ndarray) -> np.ndarray:
    """Lowers a potential that grows faster than the counts, and charges for each new bin."""
    capacity = len(counts) - 1

    def potential(room, count):
        if room == 0 or room == capacity:
            return 0.0
        return (0.5 + math.exp(-room / 20.0)) * count**1.5

    scores = np.full(capacity + 1, -1000.0)
    for room in range(item, capacity + 1):
        if counts[room] == 0 and room < capacity:
            continue
        rest = room - item
        freed = potential(room, counts[room]) - potential(room, counts[room] - 1)
        added = potential(rest, counts[rest] + 1) - potential(rest, counts[rest])
        scores[room] = freed - added
    scores[capacity] -= 0.5
    return scores
