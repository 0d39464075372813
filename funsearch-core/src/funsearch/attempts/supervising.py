"""The worker's end of an attempt: it times the child, and scores what that sends with the trusted `evaluate`."""

import contextlib
import functools
import time
from collections import deque
from dataclasses import asdict
from typing import Any, NamedTuple

from funsearch import wire
from funsearch.attempts import libraries
from funsearch.attempts.job import AttemptReport, Found
from funsearch.attempts.yielding import MAX_NOTES_BYTES, SearchCall
from funsearch.errors import FunSearchError, InvalidSolution, Rejected, Status
from funsearch.sandbox.children import Child, Killed, one_line
from funsearch.scoring.jobs import Server

# Past its time, a search gets this much more to hand in its last solution.
_GRACE_SECONDS, _GRACE_SHARE = 0.5, 0.2
_DRAINING_SECONDS = 0.1
# While improvements pour in, only the newest is checked, and checking takes at most this share of the time.
_CHECK_EVERY, _CHECKING_SHARE, _MOST_UNCHECKED = 0.1, 0.2, 8
_REPORT_EVERY = 0.25
_STEPS_OF_A_RISE = 6
_CHANCES = 3
_PROGRAMS_KEPT_COMPILED, _MOST_COMPILED_BYTES = 32, 8 * 2**20


class _Claim(NamedTuple):
    content: bytes
    notes: bytes | None
    at: float


def run_attempt(
    server: Server,
    source: str,
    instance: int,
    seconds: float,
    seed: int,
    start: dict[str, Any] | None,
    record: float | None,
) -> dict[str, Any]:
    """The fields of the last `AttemptReport`. Runs in the fork server."""
    libraries.preload_for(source)
    # Code can hold data, so a cold attempt gets nothing that a warm one has compiled.
    cold, warm = _compiled_code(source, instance)
    problem = server.problem
    call = SearchCall(
        problem,
        problem.instances[instance],
        source,
        seconds,
        seed,
        Found(**start) if start else None,
        cold | warm if start else cold,
    )
    return asdict(_Supervision(server, call, warm if start else cold, record).run())


@functools.lru_cache(_PROGRAMS_KEPT_COMPILED)
def _compiled_code(_source: str, _instance: int) -> tuple[dict[str, bytes], dict[str, bytes]]:
    return {}, {}


class _Supervision:
    def __init__(
        self, server: Server, call: SearchCall, compiled: dict[str, bytes], record: float | None
    ) -> None:
        self._server, self._call, self._compiled, self._record = server, call, compiled, record
        self._problem, self._instance = call.problem, call.instance
        self._allowed = call.seconds + max(_GRACE_SECONDS, _GRACE_SHARE * call.seconds)
        self._unchecked: deque[_Claim] = deque(maxlen=_MOST_UNCHECKED)
        self._best: Found | None = None
        self._rise: list[tuple[float, float]] = []
        self._refusal: Rejected | None = None
        """Why the first solution that did not count was refused."""
        self._began = time.monotonic()
        self._next_check, self._next_report = self._began, self._began
        self._is_stopped = False

    def run(self) -> AttemptReport:
        for _ in range(_CHANCES):
            with self._server.sandbox.child(self._call.run, self._allowed) as child:
                failure = self._follow(child)
            self._check_newest()
            if not isinstance(failure, Killed):  # By somebody else, so the program gets another chance.
                break
        status = Status.OK
        if self._best is None:
            # A search that yields only improvements is right to yield nothing from a start that it cannot beat.
            nothing = None if self._call.start else Rejected(Status.NO_SOLUTION, _NOTHING)
            failure = failure or self._refusal or nothing
            status = failure.status if failure else Status.NO_GAIN
        elif self._refusal and not failure:
            failure = Rejected(Status.OK, f"one of its solutions did not count: {self._refusal}")
        seconds = time.monotonic() - self._began
        return AttemptReport(
            found=self._best,
            status=status,
            error=failure.message if failure else None,
            traceback=getattr(failure, "traceback", None),
            was_stopped=self._is_stopped,
            seconds=seconds,
            own_seconds=min(child.own_seconds, seconds),
            rise=_thinned(self._rise),
            printed=child.printed,
            feedback=self._feedback(),
        )

    def _follow(self, child: Child) -> Rejected | None:
        """Take in the child's messages until it is done, and return how it failed, if it did."""
        is_draining = False
        while not self._is_stopped:
            due = min(self._next_report, self._next_check) if self._unchecked else self._next_report
            try:
                if self._take(child.receive(due), child):
                    return None
            except Rejected as failure:
                if failure.status != Status.TIMEOUT:
                    return failure
                if child.is_overdue and is_draining:
                    return Rejected(Status.TIMEOUT, _OVERRAN.format(self._call.seconds))
                if child.is_overdue:  # What it sent in time may have waited while we were checking.
                    is_draining = True
                    self._allowed += _DRAINING_SECONDS
                    child.allow(_DRAINING_SECONDS)
            if self._unchecked and time.monotonic() >= self._next_check:
                self._check_newest()
            if time.monotonic() >= self._next_report:
                self._report(None)
        return None

    def _take(self, message: Any, child: Child) -> bool:
        """Returns whether the search is over."""
        longest_compile = self._server.sandbox.limits.seconds
        match message:
            case {"solution": bytes(content), "notes": bytes() | None as notes, "at": float(at)}:
                at = min(at, self._allowed) if at > 0 else 0.0
                claim = _Claim(content, notes if len(notes or b"") <= MAX_NOTES_BYTES else None, at)
                if message.get("is_best"):
                    self._unchecked.append(claim)
                else:
                    self._check(claim)
            case {"unreadable": str(reason)}:
                self._refusal = self._refusal or Rejected(Status.INVALID, one_line(reason))
            case {"compiling": True}:
                child.allow_in_all(self._allowed + longest_compile)
            case {"compiled_for": float(seconds)} if seconds >= 0:
                child.allow_in_all(self._allowed + min(seconds, longest_compile))
            case {"key": str(key), "code": bytes(code)}:
                if len(key) + len(code) + sum(map(len, [*self._compiled, *self._compiled.values()])) <= (
                    _MOST_COMPILED_BYTES
                ):
                    self._compiled[key] = code
            case {"done": True}:
                return True
            case _:
                raise Rejected(Status.INVALID, "the program wrote something that is not a solution")
        return False

    def _check_newest(self) -> None:
        """The child sends only improvements, so the newest valid one is the best."""
        began = time.monotonic()
        while self._unchecked and not self._check(self._unchecked.pop()):
            pass
        self._unchecked.clear()
        self._next_check = began + max((time.monotonic() - began) / _CHECKING_SHARE, _CHECK_EVERY)

    def _check(self, claim: _Claim) -> bool:
        """Returns whether the solution is valid."""
        try:
            solution = wire.decode(claim.content)
            if claim.notes is not None:
                wire.decode(claim.notes)
        except ValueError as error:
            self._refusal = self._refusal or Rejected(
                Status.INVALID, one_line(f"unreadable solution: {error}")
            )
            return False
        try:
            score = self._problem.evaluate(solution, self._instance)
        except FunSearchError as error:
            status = Status.INVALID if isinstance(error, InvalidSolution) else Status.PLUGIN_FAULT
            self._refusal = self._refusal or Rejected(status, one_line(str(error)))
            return False
        if self._best is None or self._beats(score, self._best.score):
            self._best = Found(score, claim.content, claim.notes)
            self._rise.append((claim.at, score))
            if self._record is None or self._beats(score, self._record):
                self._report(self._best)
        return True

    def _beats(self, score: float, other: float) -> bool:
        return self._problem.sign * score > self._problem.sign * other

    def _report(self, found: Found | None) -> None:
        self._next_report = time.monotonic() + _REPORT_EVERY
        if answer := self._server.report(asdict(AttemptReport(found))):
            self._is_stopped |= answer["stop"]
            self._record = answer["advice"]

    def _feedback(self) -> str:
        if (best := self._best) is None:
            return ""
        with contextlib.suppress(FunSearchError):  # A solution is worth more than the words about it.
            notes = None if best.notes is None else wire.decode(best.notes)
            return self._problem.feedback(wire.decode(best.content), self._instance, notes)
        return ""


_NOTHING = "the search gave no solution: it must return one, or yield at least one"
_OVERRAN = "the search ran past its {:g} s: watch attempt.time_left(), and yield each improvement as it comes"


def _thinned(rise: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The first and the last step, and a few between."""
    if len(rise) <= _STEPS_OF_A_RISE:
        return rise
    return [rise[step * (len(rise) - 1) // (_STEPS_OF_A_RISE - 1)] for step in range(_STEPS_OF_A_RISE)]
