"""Solutions that the user gives a search to begin from."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from funsearch import wire
from funsearch.api.checking import read_and_judge
from funsearch.attempt import Attempt
from funsearch.errors import InvalidSolution, UsageError
from funsearch.problems.problem import Instance, Problem

log = logging.getLogger("funsearch")
# Published coordinates are rounded. A solver may mend that much, and the solution is still the user's.
_ROUNDING = 1e-6


def read_start_solutions(problem: Problem, files: Iterable[str | Path]) -> list[tuple[int, bytes]]:
    """Encoded, each with its instance's place. A file serves all instances for which it is valid: at least one."""
    given = []
    for file in files:
        if not problem.is_search:
            raise UsageError(
                f"--start-solution is for search problems, and the programs of {problem.name} always build "
                "from nothing; give a program with --start"
            )
        valid, refusals = [], []
        for at, instance in enumerate(problem.instances):
            try:
                valid.append((at, wire.encode(_valid_solution(problem, instance, file))))
            except UsageError as error:
                refusals.append(error)
        if not valid:
            raise refusals[0]
        given += valid
    return given


def _valid_solution(problem: Problem, instance: Instance, file: str | Path) -> Any:
    solution, verdict = read_and_judge(problem, instance, file)
    if verdict.score is not None:
        return solution
    if (mended := _mended(problem, instance, solution)) is not None:
        log.info("%s is invalid by a rounding error, which the solver has mended (%s).", file, verdict.error)
        return mended
    raise UsageError(f"the starting solution {file} is invalid for {instance.label}: {verdict.error}")


def _mended(problem: Problem, instance: Instance, solution: Any) -> Any:
    """What the problem's solver makes of a search that gives this solution, if that is nearly the same."""
    if not isinstance(solution, np.ndarray) or solution.dtype.kind != "f" or problem.takes_program:
        return None
    try:
        mended = next(problem.search(lambda *_, **__: solution.copy(), instance, Attempt(1.0)))
        if np.shape(mended) == solution.shape and np.allclose(mended, solution, rtol=0, atol=_ROUNDING):
            problem.evaluate(wire.decode(wire.encode(mended)), instance)
            return mended
    except (InvalidSolution, StopIteration, TypeError, ValueError):
        pass  # The solver has no use for a finished solution.
    return None
