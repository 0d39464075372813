"""Drawing by rank, which favours the best whatever the scale of the scores."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

_Item = TypeVar("_Item")


def draw_ranks(count: int, among: int, rng: Random) -> list[int]:
    """Different ranks, from 0. The r-th best of those left has weight 1 / (r * (r + 1)): the best, over half."""
    ranks: list[int] = []
    for left in range(among, max(among - count, 0), -1):
        rank = min(int(1 / (1 - rng.random() * left / (left + 1))), left) - 1
        for taken in sorted(ranks):
            rank += rank >= taken
        ranks.append(rank)
    return ranks


def by_rank(best_first: Sequence[_Item], rng: Random) -> _Item:
    return best_first[draw_ranks(1, len(best_first), rng)[0]]
