"""A search program's score: the mean of what its attempts have earned by their own work.

A cold attempt earns the score that it reaches. So does a warm one that improves its start, and otherwise that
counts as an ordinary cold attempt of the program. The program gets the better of its two means.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from funsearch.records import improves

# The same terms, summed in another order, can differ by this share.
ROUNDING = 1e-14
# Warm attempts lift a program by at most so many times their gain, or any nudge of the record would earn it all.
_WORTH_OF_A_GAIN = 1000


@dataclass
class _Tally:
    """Of attempts of one kind. Scores here are times the problem's sign, so that higher is better."""

    attempts: int = 0
    earned: int = 0
    """How many of them have earned their score."""
    total: float = 0.0
    worst: float = math.inf
    gain: float = 0.0
    """What they have added to their starts. To build from nothing is an infinite gain."""

    def earn(self, score: float, gain: float) -> None:
        self.earned += 1
        self.total += score
        self.worst = min(self.worst, score)
        self.gain += gain

    def mean(self, ordinary: float) -> float:
        """An attempt that has earned nothing counts as `ordinary`, or as the worst that has."""
        if not self.earned:
            return -math.inf
        missed = self.attempts - self.earned
        mean = (self.total + missed * min(ordinary, self.worst)) / self.attempts
        return min(mean, ordinary + _WORTH_OF_A_GAIN * self.gain / self.attempts)


class Merit:
    """One program's attempts on one instance."""

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self.cold, self.warm = _Tally(), _Tally()
        self._with_cut_short = _Tally()
        """Both kinds, and those attempts that had earned something when the run stopped them."""

    def add(self, score: float | None, start: float | None, *, was_stopped: bool = False) -> None:
        """`start` is the score that the attempt began from, if it was warm."""
        has_earned = score is not None and (start is None or improves(score, start, self._sign))
        tallies = [] if was_stopped else [self.cold if start is None else self.warm]
        if has_earned or not was_stopped:
            tallies.append(self._with_cut_short)
        for tally in tallies:
            tally.attempts += 1
            if has_earned and score is not None:
                tally.earn(self._sign * score, math.inf if start is None else abs(score - start))

    @property
    def from_nothing(self) -> float | None:
        """The mean of its cold attempts."""
        return self._sign * self.cold.mean(math.inf) if self.cold.earned else None

    def score(self, baseline: float | None) -> float | None:
        """`baseline` is what the seed builds from nothing. It stands in for a program that builds nothing."""
        ordinary = math.inf if baseline is None else self._sign * baseline
        cold = self.cold.mean(ordinary)
        best = max(cold, self.warm.mean(cold if self.cold.earned else ordinary))
        if best == -math.inf:  # An attempt that the run cut short says little, but more than none.
            best = self._with_cut_short.mean(ordinary)
        return None if best == -math.inf else self._sign * best


def scores_of(merits: Sequence[Merit], baselines: Sequence[float | None]) -> tuple[float, ...]:
    """A program's score on each instance, or nothing if it has not earned one.

    To improve a start on one instance is enough: the seed's score then fills the gaps.
    """
    scores = [merit.score(baseline) for merit, baseline in zip(merits, baselines, strict=True)]
    if any(merit.warm.earned for merit in merits):
        scores = [
            baseline if score is None else score for score, baseline in zip(scores, baselines, strict=True)
        ]
    known = tuple(score for score in scores if score is not None)
    return known if len(known) == len(scores) else ()
