"""What the confined child does: try variants until the time is up, and report each better one."""

import io
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from funsearch.errors import Rejected, Status
from funsearch.problems.problem import Problem
from funsearch.sandbox.children import Send
from funsearch.tuning.board import Board
from funsearch.tuning.conditions import is_for_some_instances
from funsearch.tuning.constants import LARGEST, Constant, Kind, TunableProgram, Values
from funsearch.tuning.runners import Runners
from funsearch.tuning.strategy import FAILED, EvolutionStrategy, shortened
from funsearch.tuning.trials import Heat, Trial, whole

_REPORT_EVERY = 0.1
MAX_COMPILE_SECONDS = 30.0
# The most of the time that goes to checking compiled results as plain source, and to tidying the best.
_CHECKING_SHARE, _TIDYING_SHARE = 0.03, 0.1
# However slow the problem, a limit on CPU time leaves room to score it this often.
_FEWEST_TRIALS = 10


@dataclass(frozen=True)
class ScreeningPlan:
    start: Values
    cpu_seconds: float
    timeout: float
    """The most that one variant may take."""
    seed: int
    may_compile: bool
    patient: bool
    """Whether to go on when no constant seems to matter."""
    unseen: frozenset[str]
    """The identities of the instances that are held out."""
    start_score: float | None
    """The start's signed score, if it has been confirmed."""
    banned: frozenset[tuple[int, float]] = frozenset()
    """Constants, by position, with the values that they had when a variant killed an earlier child."""


@dataclass(frozen=True)
class Standing:
    """What the child tells its supervisor: its best variant, and how the search goes."""

    values: Values
    score: float
    variants: int = 0
    compiled: bool = False
    stalled: bool = False
    exhausted: bool = False
    done: bool = False

    @classmethod
    def read(cls, message: object, template: TunableProgram, variants_before: int) -> "Standing":
        """The program may have written the message itself, so nothing but numbers of the right kinds passes."""
        match message:
            case {
                "values": list(values),
                "score": float(score),
                "variants": int(variants),
                "compiled": bool(compiled),
                "stalled": bool(stalled),
                "exhausted": bool(exhausted),
                "done": bool(done),
            } if variants_before <= variants < 2**40 and _fit(values, template.constants):
                return cls(tuple(values), score, variants, compiled, stalled, exhausted, done)
        raise Rejected(Status.INVALID, "the program wrote something that is not a report")


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class Screening:
    """Scores each variant on the problem's own instances."""

    _trials_to_tidy = 2
    """For each constant."""

    def __init__(
        self, problem: Problem, template: TunableProgram, plan: ScreeningPlan, send: Send, board: Board
    ) -> None:
        # What thousands of variants print would add up to the sandbox's limit on output.
        sys.stdout = sys.stderr = _Discard()
        self._template, self._plan, self._send, self._board = template, plan, send, board
        self._problem, self._may_compile = problem, plan.may_compile
        self._began, self._cpu_before = time.monotonic(), time.process_time()
        self._cpu_allowed = max(plan.cpu_seconds, _FEWEST_TRIALS * self._begin())
        self._unchecked: list[tuple[float, Values]] = []
        """Better scores that plain source has yet to give, in rising order."""
        self._checks = self._disagreements = self._variants = self._last_gain = 0
        self._varies = self._exhausted = False
        self._next_check = self._next_report = 0.0

    def run(self) -> None:
        self._compile_if_it_pays()
        while self._goes_on():
            self._step()
        self._check()
        if self._best[0] > self._first_score:
            self._tidy()
        self._report(done=True)

    def _begin(self) -> float:
        """Score the start, and return the CPU time that this took."""
        plan = self._plan
        self._prepare_runners(plan.start, whole(self._problem.instances))
        self._first_score = self._runners.first.score
        self._strategy = EvolutionStrategy(self._template.constants, plan.start, self._first_score, plan.seed)
        self._best = (self._first_score, plan.start)
        return self._runners.first.seconds

    def _prepare_runners(self, start: Values, heat: Heat) -> None:
        self._runners = Runners(self._problem, self._template, start, self._plan.timeout, heat)
        unless_failed(self._runners.first)
        self._runner = self._plain = self._runners.plain

    def _compile_if_it_pays(self) -> None:
        if not self._may_compile or not (cost := self._runners.compile_seconds()):
            return
        # A compile is wasted on a program whose constants change nothing, so first see one matter.
        probe_ends = time.process_time() + cost / 2
        while self._goes_on() and not self._varies and time.process_time() + self._plain.usual < probe_ends:
            self._step()
        if self._goes_on() and self._cpu_left() > 1.5 * cost:
            self._runner = (
                self._runners.compiled(min(0.8 * self._cpu_left(), MAX_COMPILE_SECONDS)) or self._plain
            )
            self._report()

    def _goes_on(self) -> bool:
        if self._exhausted or (self._is_flat() and not self._plan.patient):
            return False
        tidying = self._trials_to_tidy * len(self._plan.start) * self._runner.usual + 3 * self._plain.usual
        left = self._cpu_left()
        return left > self._runner.usual + min(tidying, _TIDYING_SHARE * (self._cpu_used() + left))

    def _step(self) -> None:
        values: Values | None
        if offered := self._board.look():
            values = tuple(map(_in_its_kind, self._template.constants, offered))
            self._strategy.welcome(values, score := self._try(values))
        elif values := self._strategy.ask():
            self._strategy.tell(values, score := self._try(values))
        else:
            self._exhausted = True
            return
        self._varies |= score not in (FAILED, self._first_score)
        if score > (self._unchecked[-1] if self._unchecked else self._best)[0]:
            self._unchecked.append((score, values))
        if self._unchecked and (self._runner is self._plain or time.monotonic() > self._next_check):
            self._check()
        if time.monotonic() > self._next_report:
            self._report()

    def _try(self, values: Values) -> float:
        if not self._plan.banned.isdisjoint(enumerate(values)):
            return FAILED
        self._board.trying[:] = values
        score = self._score(values)
        self._variants += 1
        return score

    def _score(self, values: Values) -> float:
        return self._runner.run(self._runners.trials, values, self._runners.heat).score

    def _check(self) -> None:
        """Keep the best of the unchecked variants that holds as plain source."""
        started = time.monotonic()
        while self._unchecked and self._unchecked[-1][0] > self._best[0]:
            claimed, values = self._unchecked.pop()
            score = self._plain_score(values, claimed)
            self._checks += 1
            if score != claimed:
                self._disagreements += 1
                self._strategy.retract(claimed)
            if score > self._best[0]:
                self._best, self._last_gain = (score, values), self._variants
                self._report()
        self._unchecked.clear()
        self._next_check = started + (time.monotonic() - started) / _CHECKING_SHARE
        if self._runner is not self._plain and self._disagreements > 10 + self._checks // 2:
            self._runner = self._plain
            self._strategy = EvolutionStrategy(
                self._template.constants, self._best[1], self._best[0], self._plan.seed
            )

    def _plain_score(self, values: Values, claimed: float) -> float:
        """With no time left the claim stands, since the server scores the source in any case."""
        if self._runner is self._plain or self._cpu_left() < 1.5 * self._plain.usual:
            return claimed
        return self._plain.run(self._runners.trials, values, self._runners.heat).score

    def _tidy(self) -> None:
        """Make each constant as plain as it can be without lowering the score."""
        score, values = self._best
        for index, constant in enumerate(self._template.constants):
            # A term for other instances would cost nothing here, and yet has its use.
            may_vanish = constant.is_weight and not is_for_some_instances(
                self._problem, self._template.source, constant.node
            )
            for simpler in _simpler(constant, values[index], may_vanish=may_vanish):
                if self._cpu_left() < 1.5 * self._runner.usual:
                    break
                tried = (*values[:index], simpler, *values[index + 1 :])
                if time.monotonic() > self._next_report:
                    self._report()
                if (new_score := self._try(tried)) >= score:
                    score, values = new_score, tried
                    break
        if values != self._best[1] and (score := self._plain_score(values, score)) >= self._best[0]:
            self._best = (score, values)

    def _cpu_left(self) -> float:
        # The part of a core that we get. The small constant steadies it in the first moments.
        used, now = self._cpu_used(), time.monotonic()
        share = (used + 0.1) / (now - self._began + 0.1)
        return min((self._board.deadline - now) * share, self._cpu_allowed - used)

    def _cpu_used(self) -> float:
        return time.process_time() - self._cpu_before

    def _is_flat(self) -> bool:
        return not self._varies and self._variants > 20 + 10 * len(self._plan.start)

    def _report(self, done: bool = False) -> None:
        long_without_gain = self._variants > 4 * self._last_gain + 100 * len(self._plan.start)
        self._next_report = time.monotonic() + _REPORT_EVERY
        standing = Standing(
            values=self._best[1],
            score=self._best[0],
            variants=self._variants,
            compiled=self._runner is not self._plain,
            stalled=self._exhausted or self._is_flat() or long_without_gain,
            exhausted=self._exhausted,
            done=done,
        )
        self._send(vars(standing))


def unless_failed(start: Trial) -> Trial:
    if start.error:
        raise Rejected(
            Status.EXCEPTION, f"solving and evaluating the start in the sandbox gave {start.error}"
        )
    return start


def _fit(values: list[object], constants: list[Constant]) -> bool:
    return len(values) == len(constants) and all(
        isinstance(value, int | float)
        and abs(value) <= 5 * LARGEST
        and (constant.kind is Kind.REAL or isinstance(value, int))
        for constant, value in zip(constants, values, strict=True)
    )


def _in_its_kind(constant: Constant, value: float) -> float:
    return value if constant.kind is Kind.REAL else int(value)


def _simpler(constant: Constant, value: float, *, may_vanish: bool) -> Iterator[float]:
    """Values that read better than `value`, best first."""
    options = [0.0] if may_vanish else []
    options.append(constant.value)
    if constant.kind is Kind.REAL:
        options += [shortened(value, 1), shortened(value, 2)]
    for option in dict.fromkeys(options):
        if option == value:
            return
        yield option
