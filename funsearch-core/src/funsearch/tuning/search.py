"""The search over a program's constants: a (1+1) evolution strategy with restarts.

Scores are flat almost everywhere, so there is no gradient to follow. The walk therefore accepts equal
scores, which lets it cross plateaus, and draws its steps from several orders of magnitude.
"""

import math
import random
from collections.abc import Sequence

from funsearch.tuning.constants import LARGEST, SMALLEST, Constant, Kind, Values

FAILED = -math.inf
"""The score of a variant that raised, ran too long or built an invalid solution."""
_DIGITS = 3
_MAX_REMEMBERED = 200_000
_TRIES_FOR_A_NEW_VARIANT = 300


class Search:
    """Ask for values, and tell their score. Higher is better."""

    def __init__(self, constants: Sequence[Constant], start: Values, score: float, seed: int) -> None:
        self._constants = constants
        self._random = random.Random(seed)
        self._start = start
        self._best = self._current = (score, start)
        self._seen = {hash(repr(start))}
        self._changed: list[int] = []
        # How often changing each constant has lately done something other than fail or leave the score alone.
        self._promise = [1.0] * len(constants)
        self._since_gain = self._walked = 0

    def ask(self) -> Values | None:
        """Values that have not been tried, or None if there seem to be none left."""
        if self._since_gain > max(100 + 15 * len(self._constants), self._walked // 2):
            self._restart()
        if len(self._seen) > _MAX_REMEMBERED:
            self._seen.clear()
        values = self._current[1]
        for attempt in range(_TRIES_FOR_A_NEW_VARIANT):
            # Once the neighbours are used up, wander further.
            values = self._mutate(self._current[1] if attempt % 20 < 10 else values)
            # Python gives -1 and -2 the same hash, but not their text.
            if (key := hash(repr(values))) not in self._seen:
                self._seen.add(key)
                return values
        return None

    def tell(self, values: Values, score: float) -> None:
        current = self._current[0]
        if current != FAILED:
            reward = 0.0 if score == FAILED else 0.3 if score == current else 3.0 if score > current else 0.5
            for index in self._changed:
                self._promise[index] += (reward + 0.05 - self._promise[index]) * 0.2 / len(self._changed)
        self._walked += 1
        self._since_gain = 0 if score > current else self._since_gain + 1
        if score >= current and score != FAILED:
            self._current = (score, values)
            if score >= self._best[0]:
                self._best = self._current
        elif current == FAILED and self._since_gain > 5:
            self._restart()

    def _restart(self) -> None:
        values = self._best[1] if self._random.random() < 0.6 else self._start
        for _ in range(self._random.randint(1, 1 + len(values) // 3)):
            values = self._mutate(values)
        self._current = (FAILED, values)
        self._since_gain = self._walked = 0

    def _mutate(self, values: Values) -> Values:
        count = 1
        while count < len(values) and self._random.random() < 0.5:
            count += 1
        self._changed = self._random.choices(range(len(values)), self._promise, k=count)
        changed = list(values)
        for index in self._changed:
            constant = self._constants[index]
            step = self._real_step if constant.kind is Kind.REAL else self._integer_step
            changed[index] = step(constant, values[index])
        return tuple(changed)

    def _real_step(self, constant: Constant, value: float) -> float:
        draw, gauss = self._random.random(), self._random.gauss(0, 1)
        usual = abs(constant.value) or 1.0
        if draw < 0.05:
            new = -value
        elif draw < 0.09:
            new = 0.0
        elif draw < 0.25 or not value:
            new = value + usual * gauss
        else:
            new = value * math.exp(gauss * 10 ** self._random.uniform(-1.3, 0.3))
        if isinstance(constant.value, int) and self._random.random() < 0.3:
            new = round(new)  # It may be added to an array of integers.
        return shortened(new, _DIGITS) if SMALLEST <= abs(new) < LARGEST else 0.0

    def _integer_step(self, constant: Constant, value: float) -> int:
        usual = abs(constant.value)
        spread = (1.0 + 0.15 * usual) * self._random.choice((0.5, 1, 1, 3))
        step = math.ceil(abs(self._random.gauss(0, spread))) * self._random.choice((-1, 1))
        # Bounded, since an integer may count loops or be an exponent.
        limit = int(16 + 4 * usual)
        low = 1 if constant.kind is Kind.MODULUS else -limit
        return max(low, min(limit, int(value) + step))


def shortened(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
