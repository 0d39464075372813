"""Scoring program files and verifying solutions."""

import copy
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funsearch import wire
from funsearch.api.given_programs import GivenProgram, GivenPrograms, each_of, name_of, text_of
from funsearch.api.given_solutions import GivenSolution, as_solution, by_instance, is_path, name_of_solution
from funsearch.api.problem_and_pool import (
    GivenInstance,
    GivenProblem,
    Instances,
    open_pool,
    open_problem,
    with_time_for,
)
from funsearch.api.scales import with_scales
from funsearch.attempts.single import cold_attempts
from funsearch.errors import InvalidSolution, Rejected, Status, UsageError
from funsearch.kit import InvalidRows, TooLarge
from funsearch.kit.saved_arrays import read_text_or_array
from funsearch.kit.solution_files import with_lines, without_possible_header
from funsearch.kit.validation import NotAList
from funsearch.problems.problem import Instance, Problem
from funsearch.records import Outcome
from funsearch.replies.program_files import from_file
from funsearch.scoring.local_pool import usable_cores
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.settings import ScoringSettings

Figures = Mapping[str, float | str]


@dataclass(frozen=True)
class Evaluation:
    """One file's result."""

    file: str
    status: str
    score: float | None
    seconds: float
    """Wall time from the fork to the verified score."""
    error: str | None
    scores: tuple[float, ...]
    verified: bool
    """False if the score is reported by a spec from inside the sandbox."""
    references: Mapping[str, float]
    figures: Figures
    seed: int | None = None
    """That of the attempt, for a search."""
    by_instance: Mapping[str, float] = field(default_factory=dict)
    """`scores`, with their labels."""
    normalised: bool = False
    """Whether `score` and `references` are in multiples of the seed's scores."""
    unreadable: bool = False
    """Whether the file could not be read at all. Its status is then `no_code`."""


@dataclass(frozen=True)
class Verdict:
    valid: bool
    score: float | None
    error: str | None
    instance: str
    references: Mapping[str, float] = field(default_factory=dict)
    figures: Figures = field(default_factory=dict)


def evaluate(
    problem: GivenProblem,
    files: GivenPrograms,
    instances: Instances = (),
    *,
    seed: int | None = None,
    client: Any = None,
    **settings: Any,
) -> list[Evaluation]:
    """Score programs in the sandbox. Each is a file, source text, a function or a `Sample`.

    `settings` are those of scoring, such as `workers` and `timeout`.
    A search gets one cold attempt on each instance, with `seed` or else a random one.
    """
    return list(evaluations(problem, files, instances, seed=seed, client=client, **settings))


def evaluations(
    problem: GivenProblem,
    files: GivenPrograms,
    instances: Instances = (),
    *,
    seed: int | None = None,
    client: Any = None,
    **settings: Any,
) -> Iterator[Evaluation]:
    """`evaluate`, giving each result in order as soon as it is known."""
    programs = each_of(files)
    chosen = ScoringSettings.of(settings)
    loaded = open_problem(problem, instances, chosen.readable)
    chosen, seed = with_time_for(loaded, chosen), _seed_for(loaded, seed)
    loaded = with_scales(loaded, chosen, client)
    jobs = len(programs) * (len(loaded.instances) if loaded.is_search else 1)
    workers = min(chosen.workers or usable_cores(), max(jobs, 1))
    with closing(open_pool(loaded, chosen.model_copy(update={"workers": workers}), client)) as pool:

        def start(program: GivenProgram) -> Callable[[], Outcome] | Outcome | UsageError:
            try:
                source = from_file(text_of(program), loaded.rules).source
            except Rejected as error:
                return Outcome(error.status, error=error.message)
            except UsageError as error:
                return error
            if seed is not None:
                return cold_attempts(pool, source, loaded.task, chosen, seed)
            return partial(outcome_of, pool.submit(scoring_job(source, chosen.limits, keep_from=None)))

        waiting = [start(program) for program in programs][::-1]
        references = loaded.references()
        for program in programs:
            entry = waiting.pop()
            unreadable = isinstance(entry, UsageError)
            if isinstance(entry, UsageError):
                entry = Outcome(Status.NO_CODE, error=str(entry))
            outcome = entry if isinstance(entry, Outcome) else entry()
            yield Evaluation(
                file=name_of(program),
                status=outcome.status.value,
                score=outcome.score,
                seconds=outcome.seconds,
                error=outcome.error,
                scores=outcome.scores,
                verified=loaded.verified,
                references=references,
                figures=figures_of(loaded, outcome.solutions),
                seed=seed,
                by_instance=dict(zip(loaded.task.instances, outcome.scores, strict=False)),
                normalised=chosen.normalise,
                unreadable=unreadable,
            )


def _seed_for(problem: Problem, seed: int | None) -> int | None:
    if seed is None:
        return secrets.randbelow(2**31) if problem.is_search else None
    if not problem.is_search:
        raise UsageError(
            f"--seed is for search problems; a program for {problem.name} always builds the same"
        )
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise UsageError(f"seed = {seed!r}: expected a whole number from 0 to 2**63 - 1")
    return seed


def verify(
    problem: GivenProblem,
    file: GivenSolution,
    instance: GivenInstance | None = None,
    *,
    readable: Iterable[str] = (),
) -> Verdict:
    """Check a solution, in a file or in memory, with the problem's own `evaluate`. No program runs.

    A file that cannot be read, or is too large to check, gets no verdict: it raises `UsageError`.
    """
    if instance is None and (labels := list(by_instance(file))):
        if len(labels) > 1:
            raise UsageError(f"these are solutions for several instances; choose one: {'; '.join(labels)}")
        instance = labels[0] or None
    loaded = open_problem(problem, () if instance is None else [instance], readable, verifying=True)
    if not loaded.verified:
        raise UsageError(f"{loaded.name} is a spec, which reports scores and has no solutions to verify")
    if instance is not None and len(loaded.instances) > 1:
        raise UsageError(f"{instance} names several instances, and a solution is for one")
    chosen = loaded.instances[0]
    if solutions := by_instance(file, [chosen.label]):
        if chosen.label not in solutions:
            raise UsageError(f"there is no solution for {chosen.label}, only for {'; '.join(solutions)}")
        file = solutions[chosen.label]
    return read_and_judge(loaded, chosen, file)[1]


def read_and_judge(loaded: Problem, chosen: Instance, given: Any) -> tuple[Any, Verdict]:
    """The solution that was given, and whether it is valid."""
    file = name_of_solution(given)
    content = read_text_or_array(given) if is_path(given) else given if isinstance(given, str) else None
    solution = None
    try:
        if content is None:
            solution = as_solution(loaded, chosen, given)
        else:
            solution = _read_solution(loaded, chosen, content, file)
        score = loaded.evaluate(copy.deepcopy(solution), chosen)
    except NotAList as error:
        raise UsageError(f"cannot read {file}: {error}") from None
    except TooLarge as error:
        raise UsageError(f"cannot check {file}: {error}") from None
    except InvalidSolution as error:
        if not isinstance(content, str):
            return solution, Verdict(False, None, str(error), chosen.label)
        count = len(solution) if isinstance(solution, np.ndarray) and solution.ndim else None
        message = with_lines(error, content, count)
        if _is_valid_below_header(loaded, chosen, content):
            raise UsageError(
                f"cannot read {file}: its first row is ambiguous. If it is a header that numbers the columns, "
                f"as pandas writes, delete it, and the rest is valid. If it is a vector, {message}"
            ) from None
        return solution, Verdict(False, None, message, chosen.label)
    figures = loaded.figures(solution, chosen)
    return solution, Verdict(True, score, None, chosen.label, loaded.references(), figures)


def _read_solution(problem: Problem, instance: Instance, content: str | np.ndarray, file: str | Path) -> Any:
    try:
        return problem.read_solution(content, instance)
    except (InvalidRows, TooLarge):
        raise  # These are about vectors that were read.
    except InvalidSolution as error:
        raise UsageError(f"cannot read {file}: {error}") from None


def _is_valid_below_header(problem: Problem, instance: Instance, text: str) -> bool:
    if (rest := without_possible_header(text)) is None:
        return False
    try:
        problem.evaluate(problem.read_solution(rest, instance), instance)
    except InvalidSolution:
        return False
    return True


def figures_of(problem: Problem, solutions: bytes | None) -> dict[str, float | str]:
    """The problem's extra figures for a program's solutions, named by instance if there are several."""
    if solutions is None:
        return {}
    return {
        f"{name} ({instance.label})" if len(problem.instances) > 1 else name: value
        for instance, solution in zip(problem.instances, wire.decode(solutions), strict=True)
        for name, value in problem.figures(solution, instance).items()
    }
