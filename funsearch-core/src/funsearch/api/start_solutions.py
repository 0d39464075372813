"""Solutions that the user gives a search to begin from."""

import logging
from contextlib import suppress
from typing import Any

import numpy as np

from funsearch import wire
from funsearch.api.checking import read_and_judge
from funsearch.api.given_solutions import (
    GivenSolution,
    by_instance,
    each_given,
    is_in_memory,
    name_of_solution,
)
from funsearch.attempt import Attempt
from funsearch.errors import FunSearchError, InvalidSolution, UsageError
from funsearch.problems.problem import Instance, Problem

log = logging.getLogger("funsearch")
# Published coordinates are rounded. A solver may mend that much, and the solution is still the user's.
_ROUNDING = 1e-6


def read_start_solutions(problem: Problem, given: GivenSolution) -> list[tuple[int, bytes]]:
    """Encoded, each with its instance's place. One serves all instances for which it is valid: at least one."""
    found = []
    for each in each_given(given):
        if not problem.is_search:
            raise UsageError(
                f"--start-solution is for search problems, and the programs of {problem.name} always build "
                "from nothing; give a program with --start"
            )
        for solution in by_instance(each, problem.task.instances).values() or [each]:
            found += _one_or_several(problem, solution)
    return found


def _one_or_several(problem: Problem, given: Any) -> list[tuple[int, bytes]]:
    """A list that is no solution may be a list of solutions."""
    try:
        return _for_instances(problem, given)
    except FunSearchError:
        if not isinstance(given, list | tuple) or not all(map(is_in_memory, given)):
            raise
        if all(isinstance(each, np.ndarray) and each.ndim > 1 for each in given):
            return [found for each in given for found in _for_instances(problem, each)]
        with suppress(FunSearchError, ValueError):
            for each in given:  # As a list, one row of an invalid set would pass for a set of one.
                _for_instances(problem, np.array(each) if isinstance(each, list | tuple) else each)
            return [found for each in given for found in _for_instances(problem, each)]
        raise


def _for_instances(problem: Problem, given: Any) -> list[tuple[int, bytes]]:
    valid, refusals = [], []
    for at, instance in enumerate(problem.instances):
        try:
            valid.append((at, wire.encode(_valid_solution(problem, instance, given))))
        except UsageError as error:
            refusals.append(error)
    if not valid:
        raise refusals[0]
    return valid


def _valid_solution(problem: Problem, instance: Instance, given: Any) -> Any:
    (solution, verdict), name = read_and_judge(problem, instance, given), name_of_solution(given)
    if verdict.score is not None:
        return solution
    if (mended := _mended(problem, instance, solution)) is not None:
        log.info("%s is invalid by a rounding error, which the solver has mended (%s).", name, verdict.error)
        return mended
    raise UsageError(f"the starting solution {name} is invalid for {instance.label}: {verdict.error}")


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
