"""Tuning the constants of one program file."""

import logging
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from funsearch.api.checking import Figures, figures_of
from funsearch.api.given_programs import GivenProgram, name_of, text_of
from funsearch.api.held_out_sets import open_set
from funsearch.api.problem_and_pool import GivenProblem, Instances, open_pool, open_problem
from funsearch.api.scales import with_scales
from funsearch.api.scorecards import InstanceScores, Role, Scorecard
from funsearch.errors import FunSearchError, Rejected, UsageError
from funsearch.events import Events
from funsearch.problems.held_out import MOST_DRAWS, HeldOut, held_out
from funsearch.problems.problem import Problem
from funsearch.program.loading import standalone
from funsearch.records import Limits, Task
from funsearch.replies.program_files import from_file
from funsearch.scoring.jobs import Pool
from funsearch.scoring.spare_cpu import SpareCpu, Work
from funsearch.settings import Duration, ValidationSettings
from funsearch.signals import on_stop_signal
from funsearch.tuning.tuner import TimeLimit, Tuner, is_tunable

log = logging.getLogger("funsearch")
_TICK, _PROGRESS_EVERY = 0.25, 1.0
# On one fresh instance for each that is tuned on, luck would outweigh a small gain, so a set gets several.
# A slow program gets one all the same, or scoring it would take longer than the search.
_SLOW_SECONDS = 3.0
_MOST_JOBS_TO_VALIDATE = 4


class _Settings(ValidationSettings):
    time: Duration = 60
    seed: int | None = Field(None, ge=0, lt=2**63)


@dataclass(frozen=True)
class Tuning:
    """Where the tuning of a file stands."""

    start_score: float
    best_score: float
    """Both are on the instances that were tuned on."""
    minimise: bool
    """Whether lower scores are better."""
    normalised: bool
    """Whether scores, apart from those in `scores`, are in multiples of the seed's."""
    variants: int
    seconds: float
    compiled: bool
    source: str
    """The best program, with the imports that it needs. It is the start until something beats that."""
    verified: bool
    """False if the scores are reported by a spec from inside the sandbox."""
    references: Mapping[str, float]
    figures: Figures
    """The problem's extra figures for the best program. Only the final result has them."""
    scores: tuple[InstanceScores, ...]
    """For each instance, held-out ones included. Only the final result has them."""
    passed_over: float | None
    """The score of the best find, if validation chose a program that scores less."""
    stopped_by: str | None
    """`time`, `no constants`, `no variants left`, `interrupt` or `error`. None while the tuning goes on."""


class TuningFailed(FunSearchError):
    """Every search broke off. `result` holds the best program found until then."""

    def __init__(self, cause: str, result: Tuning) -> None:
        super().__init__(f"the tuner failed: {cause}")
        self.result = result


def tune(
    problem: GivenProblem,
    file: GivenProgram,
    instances: Instances = (),
    *,
    time: float | str = 60,
    seed: int | None = None,
    validate: Instances = (),
    client: Any = None,
    progress: Callable[[Tuning], object] | None = None,
    **settings: Any,
) -> Tuning:
    """Search the constants of a program for `time` seconds. The result is never worse than the start.

    It is chosen on the instances in `validate`, and is no worse than the start there either.
    Where instances are samples, fresh ones serve by default, and others give the final figure.

    `settings` are those of scoring, such as `workers`. `progress` is called about once a second.
    Ctrl-C ends the search early, and the best so far is returned. No file is written.
    If the workers keep failing, `TuningFailed` names the cause and holds the best so far.
    """
    chosen = _Settings.of(settings | {"time": time, "seed": seed, "validate": validate})
    loaded = open_problem(problem, instances, chosen.readable)
    if loaded.is_search:
        raise UsageError(
            f"{loaded.name} is a search problem, and the tuner needs programs that always build the same. "
            f"To give this search more time, use: funsearch run {loaded.task.problem} "
            f"--model none --start {name_of(file)}"
        )
    try:
        source = from_file(text_of(file), loaded.rules).source
        loaded = with_scales(loaded, chosen, client)
        with ExitStack() as pools:
            cards, held = _scorecards(loaded, source, chosen, client, pools)
            return _FileTuning(cards, chosen, source, held.identities).run(progress or (lambda _: None))
    except Rejected as error:
        raise FunSearchError(
            f"{name_of(file)} cannot be tuned, since it has no score: {error.status}: {error}"
        ) from None


def _scorecards(
    problem: Problem, source: str, settings: _Settings, client: Any, pools: ExitStack
) -> tuple[dict[Role, Scorecard], HeldOut]:
    """The start is scored where it has to hold, since a failure there would waste the search."""

    def scorecard(role: Role, each: Problem, pool: Pool, limits: Limits) -> Scorecard:
        card = Scorecard(role, each, pool, limits)
        if role != "final":
            card.require_score(source)
        return card

    held = held_out(problem, settings.validation)
    pool = pools.enter_context(closing(open_pool(problem, settings, client)))
    cards: dict[Role, Scorecard] = {"tuning": scorecard("tuning", problem, pool, settings.limits)}
    if cards["tuning"].outcomes[source].seconds < _SLOW_SECONDS:
        held = held_out(problem, settings.validation, draws=MOST_DRAWS)
    tasks: dict[Role, Task | None] = {"validation": held.validation, "final": held.final}
    for role, task in tasks.items():
        if task:
            opened = pools.enter_context(open_set(task, problem, settings, client))
            cards[role] = scorecard(role, opened.problem, opened.pool, opened.limits)
    return cards, held


class _FileTuning:
    """Every worker tunes the one program, until the time is up."""

    def __init__(
        self, cards: Mapping[Role, Scorecard], settings: _Settings, source: str, unseen: frozenset[str]
    ) -> None:
        problem, pool = cards["tuning"].problem, cards["tuning"].pool
        self._cards, self._problem, self._pool, self._settings = cards, problem, pool, settings
        start_score = cards["tuning"].require_score(source)
        self._references = problem.references()
        self._tuner = Tuner(source, start_score, settings.limits, problem.sign, unseen)
        self._seeds = random.Random(settings.seed)
        self._events = Events()
        self._spare_cpu = SpareCpu(pool, self._events, self._next_work)
        self._interrupted = False

    def run(self, progress: Callable[[Tuning], object]) -> Tuning:
        tuner = self._tuner
        if not is_tunable(tuner.source, self._problem.rules.function):
            return self._result("no constants")
        try:
            with on_stop_signal(self._interrupt):
                self._search(progress)
        except KeyboardInterrupt:  # From `progress`.
            return self._result("interrupt")
        except FunSearchError as error:
            raise TuningFailed(str(error), self._result("error")) from None
        if self._interrupted:
            return self._result("interrupt")
        if tuner.failures and len(tuner.failures) == tuner.jobs:
            raise TuningFailed(tuner.failures[0], self._result("error"))
        if tuner.failures:
            log.warning(
                "%d of the tuner's %d searches failed: %s", len(tuner.failures), tuner.jobs, tuner.failures[0]
            )
        return self._result("no variants left" if tuner.exhausted else "time")

    def _search(self, progress: Callable[[Tuning], object]) -> None:
        self._spare_cpu.dispatch()
        next_progress = _PROGRESS_EVERY
        while self._spare_cpu.running and not self._interrupted and not self._is_out_of_time():
            self._events.handle(_TICK)
            self._spare_cpu.dispatch()
            if (now := self._events.now()) >= next_progress:
                next_progress = now + _PROGRESS_EVERY
                progress(self._state())
        if not self._spare_cpu.collect_finds(self._settings.timeout):
            self._interrupted = True

    def _is_out_of_time(self) -> bool:
        """Each job keeps its own time, but one that had to wait for its worker would go on for longer."""
        return self._tuner.variants > 0 and self._events.now() > self._settings.time

    def _next_work(self) -> Work | None:
        """One job for each worker. A cluster's workers get ready one by one."""
        seconds = self._settings.time - self._events.now()
        if self._tuner.jobs and (self._tuner.jobs >= self._pool.size or seconds <= 0):
            return None
        return self._tuner.new_job(TimeLimit(seconds, patient=True), self._seeds.getrandbits(63))

    def _interrupt(self) -> None:
        self._interrupted = True

    def _state(self) -> Tuning:
        tuner, best = self._tuner, self._tuner.best
        return Tuning(
            start_score=tuner.start_score,
            best_score=best.score if best else tuner.start_score,
            minimise=self._problem.skeleton.minimise,
            normalised=self._settings.normalise,
            variants=tuner.variants,
            seconds=self._events.now(),
            compiled=tuner.compiled,
            source=standalone(best.source if best else tuner.source),
            verified=self._problem.verified,
            references=self._references,
            figures={},
            scores=(),
            passed_over=None,
            stopped_by=None,
        )

    def _result(self, stopped_by: str) -> Tuning:
        state, start, own = self._state(), self._tuner.source, self._cards["tuning"]
        own.outcomes |= {find.source: find.outcome for find in self._tuner.finds}
        interrupted = threading.Event()
        with on_stop_signal(interrupted.set):
            chosen = self._choice(interrupted)
            if stopped_by not in ("interrupt", "error"):
                for card in self._cards.values():
                    with suppress(FunSearchError):  # A worker that is lost must not cost the result.
                        card.fill([chosen, start, card.problem.seed], interrupted)
        outcome = own.outcomes[chosen]
        assert outcome.score is not None
        return replace(
            state,
            best_score=outcome.score,
            source=standalone(chosen),
            figures=figures_of(self._problem, outcome.solutions),
            scores=tuple(row for card in self._cards.values() for row in card.rows(start, chosen)),
            passed_over=None if outcome.score == state.best_score else state.best_score,
            stopped_by="interrupt" if interrupted.is_set() and stopped_by != "error" else stopped_by,
        )

    def _choice(self, interrupted: threading.Event) -> str:
        """The best on the validation instances. If no find could be scored there, the best on the others."""
        tuner, card = self._tuner, self._cards.get("validation")
        if tuner.best is None:
            return tuner.source
        if card is None:
            return tuner.best.source
        finalists = self._finalists(tuner.best.source)
        with suppress(FunSearchError):
            card.fill(finalists, interrupted)
        return (
            card.best_of([*finalists, tuner.source]) if finalists[0] in card.outcomes else tuner.best.source
        )

    def _finalists(self, best: str) -> Sequence[str]:
        """Few, since each costs time and is one more chance for luck to decide."""
        finds = self._tuner.finds[::-1]
        last = [each.source for each in finds if each.is_tidied][:_MOST_JOBS_TO_VALIDATE]
        if self._problem.has_stand_ins and not self._settings.validation:
            return [*last, finds[0].source, best]
        # An earlier find may suit the user's instances better, having been fitted less.
        return [best, *last, *(finds[2**power - 1].source for power in range(len(finds).bit_length()))]
