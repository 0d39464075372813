"""What a new search program's first attempts say of it: a score or the reason for none, and words for the model."""

from collections.abc import Sequence
from typing import NamedTuple

from funsearch.attempts.job import AttemptReport
from funsearch.attempts.planning import Plan
from funsearch.errors import Status
from funsearch.problems.problem import Problem
from funsearch.records import Feedback, Outcome


class AttemptResult(NamedTuple):
    plan: Plan
    report: AttemptReport


def first_outcome(problem: Problem, results: Sequence[AttemptResult], scores: tuple[float, ...]) -> Outcome:
    """`scores` are what the program has earned on each instance, or nothing."""
    results = sorted(results, key=lambda result: (result.plan.instance, result.plan.start is not None))
    seconds = sum(result.report.seconds for result in results)
    feedback = tuple(_feedback(problem, *result) for result in results)
    if scores:
        # No two searches are known to build the same, so each has a behaviour of its own.
        return Outcome(
            Status.OK,
            problem.task.mean(scores),
            scores,
            seconds=seconds,
            behaviour=results[0].plan.program,
            feedback=feedback,
        )
    cold = next(result for result in results if result.plan.start is None and result.report.found is None)
    status, error = cold.report.status or Status.CRASH, cold.report.error
    traceback = cold.report.traceback
    warm = next(
        (report for plan, report in results if plan.start and plan.instance == cold.plan.instance), None
    )
    if warm and warm.status in (Status.OK, Status.NO_GAIN):
        if status == Status.NO_SOLUTION:
            status, error = Status.NO_GAIN, "it builds nothing"
        error = f"it did not improve on attempt.best, and when that is None: {error}"
    elif warm and warm.status and status == Status.NO_SOLUTION:  # It only polishes, so its fault lies there.
        status, error, traceback = warm.status, warm.error, warm.traceback
    return Outcome(status, error=error, traceback=traceback, seconds=seconds, feedback=feedback)


def _feedback(problem: Problem, plan: Plan, report: AttemptReport) -> Feedback:
    return Feedback(
        instance=problem.instances[plan.instance].label,
        text=report.feedback,
        printed=report.printed,
        score=report.found.score if report.found else None,
        start_score=plan.start.score if plan.start else None,
        rise=report.rise,
        error=report.error,
    )
