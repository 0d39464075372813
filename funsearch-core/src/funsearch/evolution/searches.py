"""Scoring search programs: first attempts for each new one, and further attempts on spare CPU."""

import heapq
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

from funsearch.attempts.job import AttemptReport, Found, attempt_job
from funsearch.attempts.merit import Merit, scores_of
from funsearch.attempts.planning import History, Plan, next_plan
from funsearch.errors import Status
from funsearch.evolution.best_finds import BestFinds, Finder
from funsearch.evolution.context import Context
from funsearch.evolution.first_attempts import AttemptResult, first_outcome
from funsearch.evolution.islands import Islands
from funsearch.evolution.scoring_queue import Entry, ScoringQueue
from funsearch.records import Credit, Outcome
from funsearch.scoring.jobs import Job
from funsearch.scoring.spare_cpu import SpareCpu, Work
from funsearch.store import finds

log = logging.getLogger("funsearch")
# Only so many of the best programs get further attempts.
_MOST_RANKED = 64


@dataclass
class _Newcomer:
    """A program whose first attempts are under way."""

    origin: str
    done: Callable[[Outcome], None]
    running: int = 0
    results: list[AttemptResult] = field(default_factory=list)
    owed_warm: set[int] = field(default_factory=set)
    """Instances that had no solution to start from when it arrived."""


@dataclass(eq=False)
class _Running:
    """One attempt, as `SpareCpu` sees it."""

    job: Job
    record: Callable[[], float | None]
    on_report: Callable[[AttemptReport], None]
    on_end: Callable[[AttemptReport], None]
    last: AttemptReport = field(default_factory=AttemptReport)

    @property
    def advice(self) -> float | None:
        return self.record()

    def take(self, report: Any) -> None:
        self.last = AttemptReport.of(report)
        self.on_report(self.last)

    def end(self, failure: str | None) -> None:
        self.on_end(AttemptReport(status=Status.PLUGIN_FAULT, error=failure) if failure else self.last)


class Searches:
    takes_long = True

    def __init__(self, context: Context, reserved_cores: int, samples: Callable[[], int]) -> None:
        """`samples` counts the completions so far."""
        assert context.settings.seconds is not None
        self._problem, self._settings, self._store = context.problem, context.settings, context.store
        self._pool, self._events = context.pool, context.events
        self.spare_cpu = SpareCpu(self._pool, self._events, self._next_work, reserved_cores=reserved_cores)
        self._seconds, self._sign = context.settings.seconds, context.problem.sign
        self._rng = Random(f"{self._settings.seed} {finds.attempt_count(self._store.db)}")
        self.on_record: Callable[[], None] = lambda: None
        self._islands: Islands | None = None
        self._backlog = 0
        """First attempts that wait or run."""
        self._finds = BestFinds(context, samples)
        self._newcomers: dict[int, _Newcomer] = {}
        self._histories: dict[int, list[History]] = {}
        self._scores = self._store.program_scores()
        self._has_warned = self._is_stopping = False
        for past in finds.past_attempts(self._store.db):
            merit = self._histories_of(past.sample)[past.instance].merit
            merit.add(past.score, past.start_score, was_stopped=past.was_stopped)

    @property
    def best_score(self) -> float | None:
        return self._finds.best_score

    @property
    def has_room(self) -> bool:
        """Attempts are long, and the later that one begins, the better its start."""
        return self._backlog <= self._pool.size

    def begin(self, sample: int, origin: str, code: str, done: Callable[[Outcome], None]) -> None:
        self._newcomers[sample] = newcomer = _Newcomer(origin, done)
        for instance, starts in enumerate(self._finds.starts):
            self._begin_first(Plan(sample, instance, None))
            if starts.best:
                self._begin_first(Plan(sample, instance, starts.best))
            elif sample != self._store.fact("seed_id"):
                newcomer.owed_warm.add(instance)

    def note(self, sample: int, outcome: Outcome, *, untidy: int | None = None) -> None:
        if outcome.score is not None:
            self._scores[sample] = outcome.score

    def add_start(self, instance: int, found: Found) -> None:
        if self._finds.offer(Finder(None, instance, Credit.START), found):
            self.on_record()

    def begin_evolving(self, queue: ScoringQueue, islands: Islands) -> None:
        self._islands = islands

    def offer(self, entry: Entry, outcome: Outcome) -> None:
        """Further attempts go by the scores, which `note` has."""

    def use_spare_cpu(self, *, is_ending: bool = False) -> None:
        self.spare_cpu.dispatch(self._backlog)

    def conclude(self, *, is_interrupted: bool) -> None:
        """A program keeps what it has earned, though some of its first attempts never began."""
        for sample, newcomer in list(self._newcomers.items()):
            if newcomer.results and (scores := self._earned(sample)):
                del self._newcomers[sample]
                newcomer.done(first_outcome(self._problem, newcomer.results, scores))

    def _next_work(self) -> Work | None:
        """A further attempt for a promising program. Until one has a score, the seeds keep the workers busy."""
        best = heapq.nlargest(_MOST_RANKED, self._scores, key=lambda each: self._sign * self._scores[each])
        seeds = [sample for sample, newcomer in self._newcomers.items() if newcomer.origin == "seed"]
        ranked = [(sample, self._histories_of(sample)) for sample in best or seeds]
        longest = max(int(self._settings.timeout / self._seconds), 1)
        plan = next_plan(ranked, self._finds.starts, longest, self._rng)
        # With no model, no new program has to get past these attempts.
        return plan and self._work(plan, self._further_ended, background=self._settings.asks_a_model)

    def _begin_first(self, plan: Plan) -> None:
        self._backlog += 1
        self._newcomers[plan.program].running += 1
        self.spare_cpu.run_now(self._work(plan, self._first_ended, background=False))

    def _first_ended(self, result: AttemptResult) -> None:
        plan, report = result
        self._backlog -= 1
        if (newcomer := self._newcomers.get(plan.program)) is None:
            return
        newcomer.running -= 1
        newcomer.results.append(result)
        self._is_stopping |= report.was_stopped
        for sample in list(self._newcomers):  # Another may have waited for this attempt's solution.
            self._advance(sample)

    def _advance(self, sample: int) -> None:
        """Begin the warm attempts that a newcomer is owed, or else conclude its first attempts."""
        newcomer = self._newcomers[sample]
        if not newcomer.running and not self._is_stopping:
            for instance in sorted(newcomer.owed_warm):
                if start := self._finds.starts[instance].best:
                    newcomer.owed_warm.remove(instance)
                    self._begin_first(Plan(sample, instance, start))
            if newcomer.owed_warm and self._store.fact("seed_id") in self._newcomers:
                return  # A program that only polishes must not fail for being quicker than the seed.
        if newcomer.running:
            return
        del self._newcomers[sample]
        scores = self._earned(sample)
        was_stopped = any(each.report.was_stopped for each in newcomer.results)
        # One that was cut short before it earned anything stays pending, for a resume.
        if scores or not (was_stopped or (self._is_stopping and newcomer.owed_warm)):
            newcomer.done(first_outcome(self._problem, newcomer.results, scores))

    def _further_ended(self, result: AttemptResult) -> None:
        sample = result.plan.program
        if sample in self._scores and (scores := self._earned(sample)):
            self._scores[sample] = self._problem.task.mean(scores)
            self._store.rescore(sample, self._scores[sample], scores)
            if self._islands:
                self._islands.rescore(sample, self._scores[sample], scores)
        if result.report.status == Status.PLUGIN_FAULT and not self._has_warned:
            self._has_warned = True
            log.warning(
                "An attempt of program %d failed, through no fault of its own: %s",
                sample,
                result.report.error,
            )

    def _work(self, plan: Plan, on_end: Callable[[AttemptResult], None], *, background: bool) -> Work:
        start, seed, seconds = plan.start, self._rng.randrange(2**31), plan.stretch * self._seconds
        attempt = finds.add_attempt(
            self._store.db,
            plan.program,
            plan.instance,
            seed,
            start and start.solution,
            seconds,
            self._events.now(),
        )
        finder = Finder(attempt, plan.instance, self._credit(plan), start)
        starts = self._finds.starts[plan.instance]

        def record() -> float | None:
            return best.score if (best := starts.best) else None

        def take(report: AttemptReport) -> None:
            if report.found and self._finds.offer(finder, report.found):
                self.on_record()

        def end(report: AttemptReport) -> None:
            self._learn(plan, finder, report)
            on_end(AttemptResult(plan, report))

        job = attempt_job(
            self._store.code(plan.program),
            plan.instance,
            seconds,
            seed,
            self._settings.limits,
            start=start and self._finds.hand_out(start),
            record=record(),
            background=background,
        )
        return _Running(job, record, take, end)

    def _learn(self, plan: Plan, finder: Finder, report: AttemptReport) -> None:
        assert report.status is not None and finder.attempt is not None
        history, found = self._histories_of(plan.program)[plan.instance], report.found
        score = found.score if found else None
        # Programs are compared on attempts of one length.
        counts = plan.stretch == 1 and report.status != Status.PLUGIN_FAULT
        if counts:
            history.merit.add(score, plan.start and plan.start.score, was_stopped=report.was_stopped)
        history.note(
            plan,
            has_paid=finder.latest is not None,
            best_at=report.rise[-1][0] / (plan.stretch * self._seconds) if report.rise else 0.0,
            # A search that uses all its time may well end at its start, and yet do better the next time.
            result=hash(found and found.content)
            if report.own_seconds < self._seconds / 2
            else finder.attempt,
        )
        finds.end_attempt(
            self._store.db,
            finder.attempt,
            status=report.status,
            score=score,
            seconds=report.seconds,
            error=report.error,
            was_stopped=report.was_stopped,
            counts=counts,
        )
        self._store.add_search_time(report.own_seconds, has_model=finder.credit == Credit.MODEL)

    def _earned(self, sample: int) -> tuple[float, ...]:
        seed = self._histories_of(self._store.fact("seed_id"))
        baselines = [history.merit.from_nothing for history in seed]
        return scores_of([history.merit for history in self._histories_of(sample)], baselines)

    def _credit(self, plan: Plan) -> Credit:
        """A solution owes something to every program in its chain of starts."""
        sample = self._store.sample(plan.program)
        assert sample is not None
        is_seed = sample.id == self._store.fact("seed_id")
        own = Credit.MODEL if sample.origin == "model" else Credit.SEED if is_seed else Credit.USER
        inherited = self._finds.debt_to(plan.start) if plan.start else own
        return max(own, inherited, key=list(Credit).index)

    def _histories_of(self, sample: int) -> list[History]:
        if sample not in self._histories:
            self._histories[sample] = [History(Merit(self._sign)) for _ in self._problem.instances]
        return self._histories[sample]
