"""The one loop. Models, workers and the tuner run beside it, and report to it through `Events`."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from random import Random

from funsearch.errors import FunSearchError, Status
from funsearch.evolution.additions import Additions
from funsearch.evolution.context import Context
from funsearch.evolution.model_choice import Model
from funsearch.evolution.pacing import Pacing
from funsearch.evolution.population import Population, SeedFailed
from funsearch.evolution.sampling import Sampler
from funsearch.evolution.scorer import Scorer
from funsearch.evolution.scoring_queue import Entry, ScoringQueue
from funsearch.evolution.searches import Searches
from funsearch.evolution.single_runs import SingleRuns
from funsearch.evolution.stopping import Stopping
from funsearch.evolution.validator import Validator
from funsearch.records import Outcome, Summary
from funsearch.replies.extraction import Program
from funsearch.signals import on_stop_signal
from funsearch.store import validations
from funsearch.store.writer import Lineage

log = logging.getLogger("funsearch")
INTERRUPTED = "interrupt"
_TICK = 0.25
# After a limit, replies that are paid for and on their way get this long to arrive and be scored.
_GRACE_SECONDS, _GRACE_SHARE = 2.0, 0.05
# Spare CPU works on a reply while the next is awaited. The last get as long, within these bounds.
_SHORTEST_LAST_TURN, _LONGEST_LAST_TURN = 3.0, 60.0

Progress = Callable[[Summary], None]


class Search:
    """One stretch of a run, from its start or from a resume."""

    def __init__(self, context: Context, models: Sequence[Model], progress: Progress | None = None) -> None:
        self._context, self._models, self._progress = context, models, progress
        self._settings, self._store = context.settings, context.store
        self._pool, self._events = context.pool, context.events
        self._rng = Random(f"{self._settings.seed} {self._store.request_count()}")
        model_cores = 0 if self._settings.scheduler else sum(model.backend.cores for model in models)
        self._scorer: Scorer = (
            Searches(context, model_cores, lambda: self._queue.samples)
            if context.problem.is_search
            else SingleRuns(context, model_cores)
        )
        self._queue: ScoringQueue = ScoringQueue(context, self._scorer)
        self._stopping = Stopping(context, self._queue)
        self._additions = Additions(context, self._queue, self._scorer)
        self._validator = validator = context.validation and Validator(context, context.validation)
        if validator:
            self._queue.on_new_score = lambda entry, score: validator.offer(
                entry.id, score, tuned=entry.lineage.origin == "tuner"
            )
        self._takes_additions = False
        self._next_tick = 0.0
        self._interrupted = False
        self._warned_of_plugin = self._has_been_idle = False

    def run(self, seed: Program, starts: Mapping[str, Program]) -> None:
        """Search until a limit. After a signal, stop cleanly and raise `KeyboardInterrupt`."""
        self._takes_additions = True
        self._stretch(seed, starts, self._search)

    def score_additions(self, seed: Program, starts: Mapping[str, Program], *, and_the_rest: bool) -> None:
        """Ask no model, and leave the run as stopped as it was. `and_the_rest` scores all else that waits too."""
        earlier_reason: str | None = self._store.fact("stopped_by")

        def score() -> str | None:
            if not and_the_rest:
                self._queue.keep_only_given()
            self._catch_up(is_limited=False)
            self._collect_finds()
            self._finish_validation(is_late=False)
            return earlier_reason

        self._stretch(seed, starts, score)

    def _stretch(self, seed: Program, starts: Mapping[str, Program], work: Callable[[], str | None]) -> None:
        """`work` returns the reason why the run has stopped."""
        self._store.set_facts(stopped_by=None)
        with on_stop_signal(self._interrupt):
            try:
                self._add_first_programs(seed, starts)
                self._additions.take()
                reason = work()
            except FunSearchError as error:
                self._events.drain()
                self._store.set_facts(error=str(error).partition("\n")[0])
                self._stop("error")
                raise
            self._stop(INTERRUPTED if self._interrupted else reason)
        if self._interrupted:
            raise KeyboardInterrupt

    def _search(self) -> str:
        reason = self._catch_up() or self._evolve()
        self._collect_finds()
        self._finish_validation(is_late=reason == "time")
        return reason

    def _add_first_programs(self, seed: Program, starts: Mapping[str, Program]) -> None:
        def stored(program: Program, origin: str) -> int:
            return self._queue.first_like(program) or self._queue.add(Lineage(origin), program)

        origin = "seed" if self._store.fact("seed_id") is None else "user"
        seed_id = stored(seed, "seed")
        names = {stored(program, origin): name for name, program in starts.items()}
        self._store.set_facts(seed_id=seed_id)

        def report_failure(entry: Entry, outcome: Outcome) -> None:
            failure = f"failed ({outcome.status}): {outcome.error}\n{outcome.traceback or ''}".strip()
            if outcome.score is None and entry.id == seed_id:
                advice = self._context.problem.advice_on_seed(outcome.error)
                raise SeedFailed(f"the seed program {failure}{advice}")
            if outcome.score is None and entry.id in names:
                log.warning("%s %s\nThe run goes on without it.", names[entry.id], failure)

        self._queue.on_result = report_failure

    def _catch_up(self, *, is_limited: bool = True) -> str | None:
        """Score the seeds, and whatever an earlier stretch left waiting, before any model is asked."""
        is_new_run = not self._store.request_count()
        while self._queue.backlog:
            if self._interrupted:
                return INTERRUPTED
            has_result = self._scorer.takes_long and self._queue.best_score is not None
            if is_limited and self._stopping.is_out_of_time and (has_result or not is_new_run):
                return "time"
            if is_limited and has_result and self._stopping.has_reached_target:
                return "target"
            self._store.commit()
            self._queue.dispatch()
            if is_limited:
                self._scorer.use_spare_cpu()
            self._wait(_TICK if self._queue.backlog else 0)
        self._validate_seed()
        return None

    def _validate_seed(self) -> None:
        """Before a model is paid: if the seed fails on the user's instances, most likely every program will."""
        seed, held_out = self._store.fact("seed_id"), self._context.validation
        if not (self._validator and held_out and self._settings.validation):
            return
        while not self._validator.has_tried(seed) and self._validator.has_work() and not self._interrupted:
            self._validator.dispatch(is_pressed=False)
            self._wait(_TICK)
        result = validations.results(self._store.db, held_out.key, seed).get(seed)
        if result and result.score is None:
            raise SeedFailed(
                f"the seed program failed on --validate {'; '.join(held_out.problem.task.instances)} "
                f"({result.error}); name other instances, or raise the limit that it met"
            )

    def _finish_validation(self, *, is_late: bool) -> None:
        """A short grace is all that lesser candidates get after the time limit, or any after a signal."""
        deadline = self._events.now() + (self._grace() if is_late else math.inf)
        last_moment = self._events.now() + _GRACE_SECONDS
        while self._validator and not (self._interrupted and self._events.now() >= last_moment):
            if not self._validator.has_work(only_firsts=self._events.now() >= deadline):
                return
            self._validator.dispatch(is_pressed=False)
            self._wait(_TICK)

    def _evolve(self) -> str:
        pacing = Pacing(self._context, list(self._models), self._queue.samples)
        population = Population(self._context, pacing.islands(self._queue.samples))
        islands = population.islands
        self._queue.on_result = lambda entry, outcome: self._take(population, entry, outcome)
        self._scorer.begin_evolving(self._queue, islands)
        sampler = Sampler(self._context, self._models, self._queue, islands, pacing, self._rng)
        self._additions.on_hint = sampler.take_new_hints
        while not (reason := self._reason_to_stop(sampler)):
            population.renew(self._queue.samples, pacing.islands(self._queue.samples), self._rng)
            sampler.prepare(self._pool.size)
            self._store.commit()
            sampler.send()
            self._queue.dispatch()
            self._scorer.use_spare_cpu()
            self._wait(0 if self._reason_to_stop(sampler) else min(sampler.wakes_in(), _TICK))
        self._wind_down(sampler, patient=reason not in ("time", "target"))
        if sampler.failure and not self._interrupted:
            self._collect_finds()
            self._finish_validation(is_late=True)
            raise sampler.failure
        if reason not in ("time", "target") and sampler.reply_seconds >= _SHORTEST_LAST_TURN:
            self._work_on_last_replies(min(sampler.reply_seconds, _LONGEST_LAST_TURN))
        return reason

    def _work_on_last_replies(self, seconds: float) -> None:
        deadline = min(self._events.now() + seconds, self._stopping.deadline)
        while not (self._interrupted or self._stopping.has_reached_target) and self._events.now() < deadline:
            self._queue.dispatch()  # The user may still add programs.
            self._scorer.use_spare_cpu()
            if self._scorer.spare_cpu.is_out_of_work and not self._queue.backlog:
                return
            self._wait(_TICK)

    def _take(self, population: Population, entry: Entry, outcome: Outcome) -> None:
        population.add(entry, outcome)
        self._scorer.offer(entry, outcome)
        if outcome.status == Status.PLUGIN_FAULT and not self._warned_of_plugin:
            self._warned_of_plugin = True
            log.warning("Program %d has no score, through no fault of its own: %s", entry.id, outcome.error)

    def _reason_to_stop(self, sampler: Sampler) -> str | None:
        if self._interrupted:
            return INTERRUPTED
        if sampler.failure:
            return "error"
        is_idle = not self._models and self._scorer.spare_cpu.is_out_of_work and not self._queue.backlog
        if limit := self._stopping.limit_reached():
            return limit
        if is_idle and not self._has_been_idle:
            if "time" not in self._store.fact("settings"):
                return "nothing_left"
            self._has_been_idle = True
            log.info(
                "With no model there is nothing more to try. Until --time is up, `funsearch add` can bring more."
            )
        return sampler.budget.exhausted

    def _wind_down(self, sampler: Sampler, *, patient: bool) -> None:
        """Take in what is on its way. Whatever is left unscored stays pending for a resume."""
        now, grace = self._events.now(), self._grace()
        deadline = (self._stopping.deadline if patient else now) + grace
        scores_more = patient or not self._scorer.takes_long
        while sampler.in_flight or (self._queue.backlog and scores_more):
            if self._interrupted or self._events.now() >= deadline:
                return
            if sampler.failure and not self._queue.backlog and self._events.now() >= now + grace:
                return
            if self._scorer.takes_long and self._stopping.has_reached_target:
                scores_more, deadline = False, min(deadline, self._events.now() + grace)
            self._store.commit()
            if scores_more:
                self._queue.dispatch()
                self._scorer.use_spare_cpu(is_ending=True)
            self._wait(_TICK)

    def _grace(self) -> float:
        return max(_GRACE_SECONDS, _GRACE_SHARE * (self._events.now() - self._stopping.began))

    def _collect_finds(self) -> None:
        if not self._scorer.spare_cpu.collect_finds(self._settings.timeout):
            self._interrupted = True
        self._scorer.conclude(is_interrupted=self._interrupted)

    def _wait(self, seconds: float) -> None:
        self._events.handle(seconds)
        if self._validator:
            self._validator.dispatch(is_pressed=self._queue.backlog > 0)
        if (now := self._events.now()) >= self._next_tick:
            self._next_tick = now + _TICK
            if self._takes_additions:
                self._additions.take()
            self._store.note_time(now)
            self._store.set_facts(workers=self._pool.size)
            self._store.commit()
            if self._progress:
                self._progress(self._store.summary())

    def _stop(self, reason: str | None) -> None:
        self._store.note_time(self._events.now())
        self._store.set_facts(stopped_by=reason)
        self._store.commit()

    def _interrupt(self) -> None:
        """End the loop between two steps, with every reply that has arrived stored."""
        self._interrupted = True
        self._events.post(lambda: None)
