"""Scoring programs that run once and always build the same, keeping the best, and tuning them on spare CPU."""

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from funsearch.attempts.job import Found
from funsearch.errors import Status
from funsearch.evolution.context import Context
from funsearch.evolution.islands import Islands
from funsearch.evolution.scoring_queue import Entry, ScoringQueue
from funsearch.evolution.tuning_queue import TuningQueue, WaitingProgram
from funsearch.records import Outcome
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.scoring.spare_cpu import SpareCpu, Work

log = logging.getLogger("funsearch")
# Jobs handed to the pool for each worker, so that none waits for the loop between two.
_JOBS_A_WORKER = 4
# Until the first replies can have come, every worker looks idle, and the tuner's servers are dear to start.
_TUNER_STARTS_AFTER = 0.5


class SingleRuns:
    takes_long = False

    def __init__(self, context: Context, reserved_cores: int) -> None:
        self._context = context
        self._pool, self._events, self._store = context.pool, context.events, context.store
        self._settings, self._sign = context.settings, context.problem.sign
        self.on_record: Callable[[], None] = lambda: None
        best = self._store.best()
        self.best_score = best.score if best else None
        self._best_id = best.id if best else None
        self._best_scores = best.scores if best else ()
        self._order: list[int] | None = self._store.fact("order")
        self._running = 0
        self.spare_cpu = SpareCpu(self._pool, self._events, self._next_work, reserved_cores=reserved_cores)
        self._queue: ScoringQueue | None = None
        self._tuning: TuningQueue | None = None
        self._tuner_starts = 0.0

    @property
    def has_room(self) -> bool:
        return self._running < _JOBS_A_WORKER * max(self._pool.size, 1)

    def begin(self, sample: int, origin: str, code: str, done: Callable[[Outcome], None]) -> None:
        def scored(future: Future[Any]) -> None:
            self._running -= 1
            done(outcome_of(future))

        best = self.best_score
        job = scoring_job(
            code,
            self._settings.limits,
            keep_from=None if best is None else math.nextafter(best, self._sign * math.inf),
            order=self._order,
            floors=self._floors() if origin == "model" else None,
        )
        self._running += 1
        self._events.when_done(self._pool.submit(job), scored)

    def note(self, sample: int, outcome: Outcome, *, untidy: int | None = None) -> None:
        if self._order is None and outcome.efforts:
            self._order = cheapest_first(outcome.efforts)
            self._store.set_facts(order=self._order)
        if outcome.score is None:
            return
        gain = math.inf if self.best_score is None else self._sign * (outcome.score - self.best_score)
        if gain > 0 or (gain == 0 and untidy == self._best_id):
            assert outcome.solutions is not None  # The best has only improved since the job asked for them.
            self._store.add_record(sample, outcome.score, outcome.solutions)
            self._best_id, self.best_score, self._best_scores = sample, outcome.score, outcome.scores
            self.on_record()

    def add_start(self, instance: int, found: Found) -> None:
        """These programs always build from nothing."""

    def begin_evolving(self, queue: ScoringQueue, islands: Islands) -> None:
        self._queue = queue
        self._tuner_starts = self._events.now() + (_TUNER_STARTS_AFTER if self._settings.asks_a_model else 0)
        if self._settings.tunes:
            self._tuning = TuningQueue(self._context, queue)
            self._tuning.offer_stored({island.best.id for island in islands.islands})

    def offer(self, entry: Entry, outcome: Outcome) -> None:
        is_new_idea = outcome.status == Status.OK and entry.lineage.origin != "tuner"
        if self._tuning and is_new_idea and entry.code and outcome.score is not None:
            self._tuning.offer(WaitingProgram(entry.id, entry.lineage.island, entry.code, outcome.score))

    def use_spare_cpu(self, *, is_ending: bool = False) -> None:
        if self._queue and not is_ending and self._events.now() >= self._tuner_starts:
            self.spare_cpu.dispatch(self._queue.backlog)

    def conclude(self, *, is_interrupted: bool) -> None:
        if self._tuning and not is_interrupted and self._tuning.has_had_no_turn:
            log.info("The run ended before the tuner had a turn. `funsearch tune` can tune its best program.")

    def _next_work(self) -> Work | None:
        return self._tuning.next_work() if self._tuning else None

    def _floors(self) -> list[float] | None:
        share = self._settings.drop_behind
        return [score - self._sign * share * abs(score) for score in self._best_scores] if share else None


def cheapest_first(efforts: tuple[tuple[float, int], ...]) -> list[int]:
    """The instances by what the seed needed. Times count only roughly, so that a run can repeat exactly."""

    def effort(at: int) -> tuple[int, int]:
        seconds, solution_bytes = efforts[at]
        return int(math.log(max(seconds / 0.05, 1), 4)), solution_bytes

    return sorted(range(len(efforts)), key=effort)
