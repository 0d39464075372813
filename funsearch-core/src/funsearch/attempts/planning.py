"""Which attempt spare CPU makes next. It does no I/O, and takes its random generator as an argument."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from funsearch.attempts.merit import Merit
from funsearch.attempts.starts import Start, Starts
from funsearch.ranks import by_rank

# The leader is tried this often again before anything else, in case it was only lucky.
_CONFIRMING_ATTEMPTS = 2
_LEAST_SHARE = 0.25
# A gain this late in an attempt suggests that more time would have brought more.
_LATE = 0.6
_SHARE_OF_LONG_ATTEMPTS = 0.5
# A program that has given the very same this often from one start leaves nothing to chance.
_REPEATS_TO_GIVE_UP = 20


@dataclass
class History:
    """What one program's attempts on one instance have taught."""

    merit: Merit
    stretch: int = 1
    """How many times the usual length its long attempts have."""
    confirmations: Counter[bool] = field(default_factory=Counter)
    _tried: Counter[bool] = field(default_factory=Counter)
    _paid: Counter[bool] = field(default_factory=Counter)
    """Attempts that gave a solution worth keeping. All three are by whether they were warm."""
    _last_results: dict[int | None, tuple[int, int]] = field(default_factory=dict)
    """For each start, a hash of the last result and how often in a row it came."""

    def note(self, plan: "Plan", *, has_paid: bool, best_at: float, result: int) -> None:
        """`best_at` is the share of the attempt's time after which its best solution came."""
        self._tried[plan.start is not None] += 1
        self._paid[plan.start is not None] += has_paid
        if has_paid and best_at >= _LATE:
            self.stretch = 2 * plan.stretch
        elif not has_paid and plan.stretch > 1:
            self.stretch = plan.stretch // 2
        start = plan.start.solution if plan.start else None
        last, count = self._last_results.get(start, (None, 0))
        self._last_results[start] = (result, count + 1 if result == last else 1)

    def is_spent(self, start: Start | None) -> bool:
        return self._last_results.get(start.solution if start else None, (0, 0))[1] >= _REPEATS_TO_GIVE_UP

    def warm_share(self) -> float:
        cold, warm = ((self._paid[is_warm] + 1) / (self._tried[is_warm] + 2) for is_warm in (False, True))
        return min(max(warm / (cold + warm), _LEAST_SHARE), 1 - _LEAST_SHARE)


class Plan(NamedTuple):
    program: int
    instance: int
    start: Start | None
    stretch: int = 1


def next_plan(
    ranked: Sequence[tuple[int, Sequence[History]]], starts: Sequence[Starts], longest: int, rng: Random
) -> Plan | None:
    """`ranked` has programs, best first, with their history on each instance. `longest` bounds the stretch.

    None if every attempt that is left would only repeat an earlier one.
    """
    if ranked and (plan := _confirmation(*ranked[0], starts)):
        return plan
    if plan := _repeat_of_one_cut_short(ranked):
        return plan
    left = list(ranked)
    while left:
        program, histories = entry = by_rank(left, rng)
        for instance in rng.sample(range(len(starts)), len(starts)):
            history = histories[instance]
            fresh = [start for start in starts[instance] if not history.is_spent(start)]
            stretch = min(history.stretch, longest) if rng.random() < _SHARE_OF_LONG_ATTEMPTS else 1
            if fresh and (history.is_spent(None) or rng.random() < history.warm_share()):
                return Plan(program, instance, by_rank(fresh, rng), stretch)
            if not history.is_spent(None):
                return Plan(program, instance, None, stretch)
        left.remove(entry)
    return None


def _confirmation(program: int, histories: Sequence[History], starts: Sequence[Starts]) -> Plan | None:
    """Another attempt of a kind that has earned the leader its score, while that rests on too few."""
    for instance, history in enumerate(histories):
        for tally, is_warm in ((history.merit.cold, False), (history.merit.warm, True)):
            if (
                tally.earned
                and max(tally.attempts - 1, history.confirmations[is_warm]) < _CONFIRMING_ATTEMPTS
            ):
                history.confirmations[is_warm] += 1
                return Plan(program, instance, starts[instance].best if is_warm else None)
    return None


def _repeat_of_one_cut_short(ranked: Sequence[tuple[int, Sequence[History]]]) -> Plan | None:
    """A program whose first attempt was stopped ranks too low to be drawn, so a resumed run owes it a whole one."""
    for program, histories in ranked:
        for instance, history in enumerate(histories):
            if not history.merit.cold.attempts and not history.confirmations[False]:
                history.confirmations[False] += 1
                return Plan(program, instance, None)
    return None
