import numpy as np


def priority(item: int, counts: np.ndarray) -> np.ndarray:
    """Best fit that rewards exact fits, and avoids slivers and gaps that are already common."""
    gap = np.maximum(np.arange(len(counts)) - item, 0)
    scores = -0.1 * gap - 2.0 * counts[gap]
    scores[(gap > 2) & (gap < 15)] -= 5.0
    scores[gap == 0] = 100.0
    scores[-1] -= 1.0
    return scores
