"""Scoring one program: `solve` in a confined child, `evaluate` in the server."""

import contextlib
import functools
import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

from funsearch import wire
from funsearch.errors import FunSearchError, InvalidSolution, Rejected, Status
from funsearch.problems.problem import Problem
from funsearch.records import MOST_FEEDBACK, Feedback, Limits, Outcome
from funsearch.sandbox.children import Killed, Send, one_line
from funsearch.scoring.jobs import Job, Server, WorkerLost
from funsearch.scoring.repeating.runs import Execution, first_run

_CHANCES = 3
# A repeat is slowed by its checks, and the program has already shown that it ends in time.
_REPEAT_SLOWDOWN = 5

NEVER: Final = "never"
KeepFrom = float | Literal["never"] | None
"""When a program's solutions come back: if its score is at least as good as this, always (None), or `NEVER`."""


@dataclass(frozen=True)
class _Result:
    """What one run built. Each list has an entry for each instance."""

    scores: list[float]
    messages: list[bytes]
    efforts: list[tuple[float, int]]
    printed: str
    own_seconds: float


def scoring_job(
    source: str,
    limits: Limits,
    *,
    keep_from: KeepFrom = NEVER,
    order: Sequence[int] | None = None,
    floors: Sequence[float] | None = None,
) -> Job:
    """A job whose result `outcome_of` reads.

    The instances run in `order`, and a program that does worse than an instance's floor does not go on to
    the next. `keep_from` and `floors` are in the problem's own units.
    """
    arguments = {"source": source, "keep_from": keep_from, "order": order, "floors": floors}
    return Job(f"{__name__}:score", arguments, limits.seconds)


def outcome_of(future: Future[Any]) -> Outcome:
    try:
        return outcome_from(future.result())
    except WorkerLost as error:
        return Outcome(Status.PLUGIN_FAULT, error=str(error))


def outcome_from(fields: dict[str, Any]) -> Outcome:
    fields["status"] = Status(fields["status"])
    fields["scores"] = tuple(fields.get("scores", ()))
    fields["efforts"] = tuple(map(tuple, fields.get("efforts", ())))
    fields["feedback"] = tuple(Feedback(**each) for each in fields.get("feedback", ()))
    return Outcome(**fields)


def score(
    server: Server,
    source: str,
    keep_from: KeepFrom = NEVER,
    order: Sequence[int] | None = None,
    floors: Sequence[float] | None = None,
) -> dict[str, Any]:
    """The fields of an `Outcome`. Runs in the fork server."""
    started = time.monotonic()
    fields: dict[str, Any]
    try:
        run, order = first_run(source), order or range(len(server.problem.instances))
        result = _unless_killed(server, run, order, floors, server.sandbox.limits.seconds)
        if not _repeats(server, run, order, result) and _seed_repeats(
            server, replace(run, source=server.problem.seed)
        ):
            raise run.rejection()
    except Rejected as error:
        fields = {
            "status": error.status,
            "error": error.message,
            "traceback": getattr(error, "traceback", None),
        }
    except InvalidSolution as error:
        fields = {"status": Status.INVALID, "error": one_line(str(error))}
    except FunSearchError as error:
        fields = {"status": Status.PLUGIN_FAULT, "error": one_line(str(error))}
    else:
        digest = hashlib.blake2b(b"".join(result.messages), digest_size=8).digest()
        fields = {
            "status": Status.OK,
            "score": server.problem.task.mean(result.scores),
            "scores": result.scores,
            "behaviour": int.from_bytes(digest, signed=True),
            "efforts": result.efforts,
            "feedback": [vars(each) for each in _feedback(server.problem, result)],
        }
        sign = server.problem.sign
        if keep_from is None or (keep_from != NEVER and sign * fields["score"] >= sign * keep_from):
            # Decoded anew, since `evaluate` may have changed its copy.
            fields["solutions"] = wire.encode([wire.decode(message)["value"] for message in result.messages])
    return fields | {"seconds": time.monotonic() - started}


def _repeats(server: Server, run: Execution, order: Sequence[int], first: _Result) -> bool:
    """Whether the program builds the same under other conditions, if any could matter to it."""
    for repeat in run.repeats(server.problem):
        try:
            again = _unless_killed(
                server, repeat, order, None, _REPEAT_SLOWDOWN * server.sandbox.limits.seconds
            )
        except Killed:
            raise
        except (Rejected, InvalidSolution):
            return False
        # All that a spec builds is its score.
        if again.scores != first.scores or (server.problem.verified and again.messages != first.messages):
            return False
    return True


@functools.cache
def _seed_repeats(server: Server, run: Execution) -> bool:
    """If it does not, the problem's own solver varies, as one with a time limit may, and no program is to blame."""
    order = range(len(server.problem.instances))
    try:
        first = _unless_killed(server, run, order, None, _REPEAT_SLOWDOWN * server.sandbox.limits.seconds)
    except (Rejected, InvalidSolution):
        return True
    return _repeats(server, run, order, first)


def _unless_killed(
    server: Server, run: Execution, order: Sequence[int], floors: Sequence[float] | None, seconds: float
) -> _Result:
    """A child that somebody else kills gets further chances."""
    for _ in range(_CHANCES - 1):
        with contextlib.suppress(Killed):
            return _solve_and_evaluate(server, run, order, floors, seconds)
    return _solve_and_evaluate(server, run, order, floors, seconds)


def _solve_and_evaluate(
    server: Server, run: Execution, order: Sequence[int], floors: Sequence[float] | None, seconds: float
) -> _Result:
    problem = server.problem
    scores, messages, efforts = [0.0] * len(order), [b""] * len(order), [(0.0, 0)] * len(order)
    last = time.monotonic()
    with server.sandbox.child(functools.partial(_solve_all, run, order, problem), seconds) as child:
        for at in order:
            scores[at] = problem.evaluate(child.receive(), problem.instances[at])
            if floors and at != order[-1] and problem.sign * scores[at] < problem.sign * floors[at]:
                label, side = problem.instances[at].label, "above" if problem.skeleton.minimise else "below"
                raise Rejected(Status.BEHIND, f"it scored {scores[at]:g} on {label}, {side} {floors[at]:g}")
            now = time.monotonic()
            messages[at], efforts[at] = child.last_message, (now - last, len(child.last_message))
            last = now
    return _Result(scores, messages, efforts, child.printed, child.own_seconds)


def _feedback(problem: Problem, result: _Result) -> list[Feedback]:
    """An entry for each of the first instances that there is anything to say of. The last has time and print."""
    entries = []
    for instance, message in list(zip(problem.instances, result.messages, strict=True))[:MOST_FEEDBACK]:
        # The score is verified, and stands whatever becomes of the comment on it.
        with contextlib.suppress(Exception):
            if text := problem.feedback(wire.decode(message)["value"], instance):
                entries.append(Feedback(instance.label, text))
    if result.printed or result.own_seconds >= 1:
        last = entries.pop() if entries else Feedback("")
        entries.append(replace(last, printed=result.printed, seconds=int(result.own_seconds)))
    return entries


def _solve_all(run: Execution, order: Sequence[int], problem: Problem, send: Send) -> None:
    """Runs in the child."""
    run.arrange(problem.rules)
    for at in order:
        run.begin_instance(problem.rules)
        # Loaded anew each time, so that no instance's score depends on the others.
        send(problem.solve(problem.load(run.source), problem.instances[at]))
