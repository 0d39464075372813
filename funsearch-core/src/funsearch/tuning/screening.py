"""What the confined child does: try variants until the time is up, and report each better one."""

import io
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from funsearch.plugins.problem import Problem
from funsearch.scoring.sandbox import Send
from funsearch.tuning.constants import Constant, Kind, Template, Values
from funsearch.tuning.search import FAILED, Search, shortened
from funsearch.tuning.trials import Loader, Trial, Trials

_REPORT_EVERY = 0.25
_SLOWDOWN_ALLOWED = 5
# What a compile is expected to take, in CPU seconds, and the most that it may.
_COMPILE_SECONDS, _MAX_COMPILE_SECONDS = 1.2, 30.0


@dataclass(frozen=True)
class Plan:
    start: Values
    deadline: float
    """On `time.monotonic`, which the child shares with the server."""
    timeout: float
    """The most that one variant may take."""
    seed: int
    may_compile: bool
    patient: bool
    """Whether to go on when no constant seems to matter."""


@dataclass
class _Path:
    """One way to run variants: plain or compiled."""

    load: Loader
    limit: float
    usual: float
    """The CPU seconds that a variant has lately taken."""


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class Screening:
    def __init__(self, problem: Problem, template: Template, plan: Plan, send: Send) -> None:
        # What thousands of variants print would add up to the sandbox's limit on output.
        sys.stdout = sys.stderr = _Discard()
        self._problem, self._template, self._plan, self._send = problem, template, plan, send
        self._began, self._cpu_before = time.monotonic(), time.process_time()
        self._trials = Trials(problem)
        self._first = self._trials.run(self._load_plain, plan.start, plan.timeout)
        self._path = self._plain = self._path_like(self._load_plain, self._first)
        self._search = Search(template.constants, plan.start, self._first.score, plan.seed)
        self._best = (self._first.score, plan.start)
        """The best score that plain source gave."""
        self._unchecked: list[tuple[float, Values]] = []
        """Better scores that compiled code gave, in rising order."""
        self._checks = self._disagreements = self._variants = self._last_gain = 0
        self._varies = self._exhausted = False
        self._next_check = self._next_report = 0.0

    def run(self) -> None:
        if self._first.score != FAILED:
            # Compiling is wasted on a program whose constants change nothing.
            while not self._varies and self._has_time(share=0.15) and self._step():
                pass
            if self._compile_may_pay():
                self._try_compiled()
            while self._has_time() and self._step():
                pass
            self._check()
            if self._best[0] > self._first.score:
                self._tidy()
        self._report(done=True)

    def _load_plain(self, values: Values):  # type: ignore[no-untyped-def]
        return self._problem.load(self._template.render(values))

    def _path_like(self, load: Loader, trial: Trial) -> _Path:
        return _Path(load, min(self._plan.timeout, 0.05 + _SLOWDOWN_ALLOWED * trial.seconds), trial.seconds)

    def _step(self) -> bool:
        """Try one variant. False if the search is over."""
        if self._is_flat() and not self._plan.patient:
            return False
        if (values := self._search.ask()) is None:
            self._exhausted = True
            return False
        trial = self._try(self._path, values)
        self._search.tell(values, trial.score)
        self._varies |= trial.score not in (FAILED, self._first.score)
        if trial.score > (self._unchecked[-1] if self._unchecked else self._best)[0]:
            self._unchecked.append((trial.score, values))
        if self._unchecked and (self._path is self._plain or time.monotonic() > self._next_check):
            self._check()
        if time.monotonic() > self._next_report:
            self._report()
        return True

    def _try(self, path: _Path, values: Values) -> Trial:
        trial = self._trials.run(path.load, values, path.limit)
        self._variants += 1
        if trial.score != FAILED:
            path.usual += (trial.seconds - path.usual) / 8
        return trial

    def _check(self) -> None:
        """Keep the best of the unchecked variants that holds as plain source."""
        started = time.monotonic()
        while self._unchecked and self._unchecked[-1][0] > self._best[0]:
            claimed, values = self._unchecked.pop()
            score = claimed if self._path is self._plain else self._plain_score(values)
            self._checks += 1
            self._disagreements += score != claimed
            if score > self._best[0]:
                self._best, self._last_gain = (score, values), self._variants
                self._report()
        self._unchecked.clear()
        self._next_check = started + 20 * (time.monotonic() - started)
        if self._path is not self._plain and self._disagreements > 10 + self._checks // 2:
            self._path = self._plain
            self._search = Search(self._template.constants, self._best[1], self._best[0], self._plan.seed)

    def _plain_score(self, values: Values) -> float:
        return self._trials.run(self._plain.load, values, self._plain.limit).score

    def _compile_may_pay(self) -> bool:
        over = self._exhausted or (self._is_flat() and not self._plan.patient)
        return self._plan.may_compile and not over and self._cpu_left() > 2 * _COMPILE_SECONDS

    def _try_compiled(self) -> None:
        pass

    def _tidy(self) -> None:
        """Make each constant as plain as it can be without lowering the score."""
        score, values = self._best
        for index, constant in enumerate(self._template.constants):
            for simpler in _simpler(constant, values[index]):
                if self._cpu_left() < self._path.usual + 2 * self._plain.usual:
                    break
                tried = (*values[:index], simpler, *values[index + 1 :])
                if (trial := self._try(self._path, tried)).score >= score:
                    score, values = trial.score, tried
                    break
        if values != self._best[1] and self._path is not self._plain:
            score = self._plain_score(values)
        if score >= self._best[0]:
            self._best = (score, values)

    def _has_time(self, share: float = 1.0) -> bool:
        """Whether another variant fits in this share of the time, leaving enough to tidy the best."""
        total = self._plan.deadline - self._began
        if time.monotonic() > self._began + share * total:
            return False
        tidying = 2.5 * len(self._plan.start) * self._path.usual + 3 * self._plain.usual
        return self._cpu_left() > self._path.usual + min(tidying, 0.1 * total * self._cpu_share())

    def _cpu_left(self) -> float:
        return (self._plan.deadline - time.monotonic()) * self._cpu_share()

    def _cpu_share(self) -> float:
        """The part of a core that we get. The small constant steadies it in the first moments."""
        return (time.process_time() - self._cpu_before + 0.1) / (time.monotonic() - self._began + 0.1)

    def _is_flat(self) -> bool:
        return not self._varies and self._variants > 20 + 10 * len(self._plan.start)

    def _report(self, done: bool = False) -> None:
        long_without_gain = self._variants > 4 * self._last_gain + 100 * len(self._plan.start)
        hopeless = self._first.score == FAILED or self._exhausted
        self._next_report = time.monotonic() + _REPORT_EVERY
        self._send(
            {
                "values": self._best[1],
                "variants": self._variants,
                "compiled": self._path is not self._plain,
                "stalled": hopeless or self._is_flat() or long_without_gain,
                "exhausted": hopeless,
                "done": done,
            }
        )


def _simpler(constant: Constant, value: float) -> Iterator[float]:
    """Values that read better than `value`, best first."""
    options = [0.0] if constant.is_weight else []
    options.append(constant.value)
    if constant.kind is Kind.REAL:
        options += [shortened(value, 1), shortened(value, 2)]
    for option in dict.fromkeys(options):
        if option == value:
            return
        yield option
