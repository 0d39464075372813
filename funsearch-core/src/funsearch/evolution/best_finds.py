"""The solutions of a search problem that are worth keeping: stored at once, and credited to whoever found them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from funsearch.attempts.job import Found
from funsearch.attempts.merit import ROUNDING
from funsearch.attempts.starts import Start, Starts
from funsearch.evolution.context import Context
from funsearch.records import Credit, improves
from funsearch.store import finds

_WITHOUT_MODEL = (Credit.START, Credit.SEED, Credit.USER)


@dataclass
class Finder:
    """An attempt, as far as its solutions are concerned."""

    attempt: int | None
    """None for the user, who gives a solution."""
    instance: int
    credit: Credit
    start: Start | None = None
    latest: Start | None = None
    """The last solution of its own that was kept."""

    @property
    def family(self) -> int | None:
        """None until a cold attempt has founded one."""
        member = self.latest or self.start
        return member.family if member else None


class BestFinds:
    def __init__(self, context: Context, samples: Callable[[], int]) -> None:
        self._db, self._events, self._samples = context.store.db, context.events, samples
        self._sign, self._task = context.problem.sign, context.problem.task
        self.starts = [Starts(self._sign) for _ in context.problem.instances]
        self._baselines = [dict.fromkeys(_WITHOUT_MODEL, -math.inf) for _ in self.starts]
        """The best score that owes no more than each credit, times the sign. Gains are measured from these."""
        self._debts: dict[int, Credit] = {}
        self._begun_from: set[int] = set()
        known: dict[int | None, Start] = {}
        for each in finds.valid_solutions(self._db):
            known[each.id] = solution = Start(each.id, each.family, each.score)
            self._note(each.instance, solution, each.credit, known.get(each.start))

    @property
    def best_score(self) -> float | None:
        scores = [starts.best.score for starts in self.starts if starts.best]
        return self._task.mean(scores) if len(scores) == len(self.starts) else None

    def debt_to(self, start: Start) -> Credit:
        """The least credit that whatever grows from this solution owes."""
        return self._debts[start.solution]

    def hand_out(self, start: Start) -> Found:
        self._begun_from.add(start.solution)
        return Found(start.score, *finds.content_and_notes(self._db, start.solution))

    def offer(self, finder: Finder, found: Found) -> bool:
        """Keep the solution if it is a record, or of other use, and return whether it is a record."""
        if not self._is_worth_keeping(finder, found):
            return False
        latest, is_record = finder.latest, self.starts[finder.instance].is_record(found.score)
        if latest and latest.solution not in self._begun_from:
            # A long climb would fill the disk with its steps. Nothing rests on this one, and the next is better.
            solution = latest.solution
        else:
            solution = finds.add_solution(
                self._db, finder.instance, finder.credit, attempt=finder.attempt, family=finder.family
            )
        # Time 0 marks what was given before any attempt, as against what was added later.
        at = self._events.now() if finds.attempt_count(self._db) else 0.0
        finds.fill_solution(self._db, solution, found.score, found.content, found.notes, at, self._samples())
        finder.latest = Start(solution, finder.family or solution, found.score)
        self._note(finder.instance, finder.latest, finder.credit, finder.start)
        return is_record

    def _is_worth_keeping(self, finder: Finder, found: Found) -> bool:
        if finder.start and not improves(found.score, finder.start.score, self._sign, by=ROUNDING):
            return False  # Or its start with the rows shuffled could take the record, and the credit.
        if finder.latest and self._sign * found.score <= self._sign * finder.latest.score:
            return False
        if self._sign * found.score > self._baselines[finder.instance].get(finder.credit, math.inf):
            return True
        starts, is_given = self.starts[finder.instance], finder.attempt is None
        return (is_given or starts.wants(found.score, finder.family)) and not self._is_among(starts, found)

    def _note(self, instance: int, solution: Start, credit: Credit, start: Start | None) -> None:
        self.starts[instance].add(solution)
        baselines = self._baselines[instance]
        for most in _WITHOUT_MODEL[list(Credit).index(credit) :]:
            baselines[most] = max(baselines[most], self._sign * solution.score)
        if start and not improves(solution.score, start.score, self._sign):
            credit = self._debts[start.solution]  # Later gains owe nothing to a polish of the last digits.
        self._debts[solution.solution] = credit

    def _is_among(self, starts: Starts, found: Found) -> bool:
        equals = (start.solution for start in starts if start.score == found.score)
        return any(finds.content_and_notes(self._db, each)[0] == found.content for each in equals)
