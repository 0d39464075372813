"""The conformance check that every problem plugin should pass. Call `check_problem` from a test."""

import copy
import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from funsearch import wire
from funsearch.api.problem_and_pool import open_problem
from funsearch.attempts.job import AttemptReport, Found, attempt_job
from funsearch.attempts.single import cold_attempts
from funsearch.errors import FunSearchError, InvalidSolution, Rejected
from funsearch.evolution.prompts import Parent, Prompts
from funsearch.problems.problem import Instance, Problem
from funsearch.program.rules import check
from funsearch.program.source import Source
from funsearch.records import Limits, Outcome
from funsearch.scoring.jobs import Job, Pool, Server, WorkerLost
from funsearch.scoring.local_pool import LocalPool
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.settings import ScoringSettings, Settings

__all__ = ["check_problem"]

_LIMITS = Limits(seconds=120)
_SHORT_ATTEMPT = 0.5
_MAX_PROMPT = 60_000
_NEVER_SOLUTIONS = (None, "no solution", {"no": "solution"}, [[None, "no"], [{}]], np.full((2, 2, 2), np.nan))
_NEVER_NUMBERS: tuple[object, ...] = (math.nan, "seven", None, [[], {}])
_EMPTY: tuple[object, ...] = ([], {}, [[]], 0, np.empty(0), np.empty((0, 0), np.int64))
_ODD_NUMBERS = (-1, 0.5, 10**6, 2**31, 2**62, -(2**62), 2**70, math.inf)


def check_problem(problem: str | Path, instance: str | None = None) -> float:
    """Check an installed problem or a `.py` file in the real sandbox, and return the seed's score.

    Raises `AssertionError` naming the faults. Without `instance`, the problem's own are used.
    A seed that is a search gets half a second, or the problem's own time if it needs more.
    """
    try:
        loaded = open_problem(problem, () if instance is None else instance)
        _check_prompts(loaded)
        with closing(LocalPool(loaded, _LIMITS, 1)) as pool:
            first = (_check_search if loaded.is_search else _check_that_seed_repeats)(loaded, pool)
            solutions = wire.decode(first.solutions or b"")
            for at, solution in enumerate(solutions if loaded.verified else ()):
                _check_solution_file(loaded, loaded.instances[at], solution, first.scores[at])
                _check_optional_hooks(loaded, loaded.instances[at], solution)
                faults = list(_faults_on_damage(pool, at, solution, loaded.sign))
                _require(not faults, "damaged solutions must raise InvalidSolution:\n" + "\n".join(faults))
    except FunSearchError as error:
        raise AssertionError(str(error)) from error
    assert first.score is not None
    return first.score


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def _check_prompts(problem: Problem) -> None:
    _require(problem.skeleton.task.strip(), "the skeleton's task is empty, so the model is told nothing")
    try:
        check(problem.seed, problem.rules)
    except Rejected as error:
        raise AssertionError(f"the seed breaks the rules for programs: {error}") from None
    prompts = Prompts(problem, Settings.of({}))
    for chat in (True, False):
        text = prompts.build([Parent(0, problem.seed, 0.0)], chat=chat).text
        _require(f"def {problem.rules.function}_v0" in text, "the prompt does not show the seed")
        _require(len(text) <= _MAX_PROMPT, f"the first prompt has {len(text):,} characters, too many")
    try:
        _ = Source(text.rpartition("\ndef ")[0]).tree  # The last function is the model's to finish.
    except Rejected as error:
        raise AssertionError(f"the prompt for raw completion is not Python: {error}") from None


def _check_that_seed_repeats(problem: Problem, pool: Pool) -> Outcome:
    first = _score_seed(problem, pool)
    # In another worker, so that what differs between processes shows too.
    with closing(LocalPool(problem, _LIMITS, 1)) as other:
        second = _score_seed(problem, other)
    _require(first.behaviour == second.behaviour, "the seed built different solutions in two runs")
    _require(first.scores == second.scores, f"the seed scored {first.scores}, then {second.scores}")
    return first


def _check_search(problem: Problem, pool: Pool) -> Outcome:
    """The seed must build from nothing, and cope with a start."""
    usual = problem.skeleton.seconds or 0.0
    for seconds in dict.fromkeys([min(usual, _SHORT_ATTEMPT), usual]):
        cold = cold_attempts(pool, problem.seed, problem.task, ScoringSettings.of({"seconds": seconds}), 0)()
        if cold.score is not None and cold.error is None:
            break
    _require(cold.error is None, _seed_failure(problem, cold))
    for at, solution in enumerate(wire.decode(cold.solutions or b"")):
        score, estimate = cold.scores[at], problem.estimate(copy.deepcopy(solution), problem.instances[at])
        is_close = math.isclose(score, estimate, rel_tol=1e-6, abs_tol=1e-12)
        _require(is_close, f"the seed's solution scores {score}, but funsearch_estimate gives {estimate}")
        job = attempt_job(problem.seed, at, seconds, 1, _LIMITS, start=Found(score, wire.encode(solution)))
        warm = AttemptReport.of(pool.submit(job).result())
        is_sound = warm.error is None
        _require(is_sound, f"the seed failed when given attempt.best: {warm.error}\n{warm.traceback or ''}")
    return cold


def _score_seed(problem: Problem, pool: Pool) -> Outcome:
    outcome = outcome_of(pool.submit(scoring_job(problem.seed, _LIMITS, keep_from=None)))
    _require(outcome.score is not None, _seed_failure(problem, outcome))
    return outcome


def _seed_failure(problem: Problem, outcome: Outcome) -> str:
    return (
        f"the seed failed: {outcome.error}\n{outcome.traceback or ''}{problem.advice_on_seed(outcome.error)}"
    )


def _check_solution_file(problem: Problem, instance: Instance, solution: Any, score: float) -> None:
    text = problem.write_solution(copy.deepcopy(solution), instance)
    try:
        again = problem.evaluate(problem.read_solution(text, instance), instance)
    except InvalidSolution as error:
        raise AssertionError(f"the seed's solution is invalid once written and read back: {error}") from None
    _require(again == score, f"the seed's solution scores {score}, but {again} once written and read back")


def _check_optional_hooks(problem: Problem, instance: Instance, solution: Any) -> None:
    _require(all(map(math.isfinite, problem.references().values())), "a reference is not a finite number")
    for name, figure in problem.figures(copy.deepcopy(solution), instance).items():
        _require(isinstance(figure, int | float | str), f"the figure {name!r} is not a plain number or text")
    problem.screens(instance)
    problem.feedback(copy.deepcopy(solution), instance)
    for notes in (None, *_NEVER_SOLUTIONS):  # A program can attach any.
        structure = problem.structure(copy.deepcopy(solution), instance, notes)
        _require(isinstance(structure, str | None), "funsearch_structure must return text or None")
    caption = problem.caption(copy.deepcopy(solution), instance)
    _require(isinstance(caption, str | None), "funsearch_caption must return text or None")
    if (picture := problem.picture(copy.deepcopy(solution), instance)) is not None:
        try:
            root = ElementTree.fromstring(picture)
        except (ElementTree.ParseError, TypeError) as error:
            raise AssertionError(f"the picture is not an SVG document: {error}") from None
        _require(root.tag.endswith("svg"), f"the picture is not an SVG document: it starts with <{root.tag}>")
    if fresh := problem.fresh(instance):
        _require(instance.label != fresh.label, f"the fresh instance is {instance.label} itself")


def _faults_on_damage(pool: Pool, at: int, solution: Any, sign: int) -> Iterator[str]:
    """Damage that may leave a valid solution, such as dropping an element, only must not crash `evaluate`."""

    def judge(damaged: Any) -> float | str | None:
        # In the worker, since a kernel that indexes out of bounds can kill its process.
        job = Job(f"{__name__}:_evaluate", {"at": at, "solution": damaged}, _LIMITS.seconds)
        try:
            result: float | str | None = pool.submit(job).result()
        except WorkerLost:
            raise AssertionError(f"funsearch_evaluate crashed or hung on {damaged!r:.200}") from None
        return result

    for description, damaged, may_be_valid in _damaged(solution):
        result = judge(damaged)
        if isinstance(result, str):
            yield f"- {description}: {result}"
        elif result is not None and not may_be_valid:
            yield f"- {description}: it scored {result:g}"
    if _is_sequence(solution) and len(wire.encode(solution)) < 2**18:
        few, many = (judge(_repeated(solution, times)) for times in (10, 20))
        if isinstance(few, float) and isinstance(many, float) and sign * many > sign * few:
            yield f"- the solution repeated 10 times scored {few:g}, and 20 times {many:g}"


def _evaluate(server: Server, at: int, solution: Any) -> float | str | None:
    """The score, None for an invalid solution, or the text of the plugin's fault."""
    try:
        return server.problem.evaluate(solution, server.problem.instances[at])
    except InvalidSolution:
        return None
    except FunSearchError as error:
        return str(error)


def _damaged(solution: Any) -> Iterator[tuple[str, Any, bool]]:
    """What was done, the result, and whether that could be a valid solution of some problem."""
    for junk in _NEVER_SOLUTIONS:
        could_be = isinstance(junk, str) and isinstance(solution, str)
        yield f"{' '.join(repr(junk).split()):.40} as the solution", junk, could_be
    for empty in _EMPTY:
        yield f"{empty!r} as the solution", empty, True
    for value in (*_NEVER_NUMBERS, *_ODD_NUMBERS):
        if (changed := _with_first_number(solution, value)) is not None:
            yield f"its first number replaced by {value!r}", changed, value in _ODD_NUMBERS
    if _is_sequence(solution):
        yield "its last element dropped", solution[:-1], True
        yield "every element twice", _repeated(solution, 2), True
        yield "wrapped in a list", [solution], True
    if isinstance(solution, dict):
        for key in list(solution)[:8]:
            yield f"{key!r} dropped", {name: solution[name] for name in solution if name != key}, True


def _is_sequence(solution: Any) -> bool:
    return isinstance(solution, list) or (isinstance(solution, np.ndarray) and solution.ndim > 0)


def _repeated(solution: Any, times: int) -> Any:
    return solution * times if isinstance(solution, list) else np.concatenate([solution] * times)


def _with_first_number(solution: Any, value: object) -> Any:
    """A copy with `value` for its first number, or None if it holds none. An array stays one if it can."""
    if isinstance(solution, np.ndarray):
        if not solution.size or not isinstance(value, int | float) or value == 2**70:
            return _with_first_number(solution.tolist(), value)
        array = solution.astype(np.result_type(solution, np.asarray(value)))
        array.flat[0] = value
        return array
    if isinstance(solution, list | dict):
        for key in solution if isinstance(solution, dict) else range(len(solution)):
            is_number = isinstance(solution[key], int | float)
            part = value if is_number else _with_first_number(solution[key], value)
            if is_number or part is not None:
                changed = solution.copy()
                changed[key] = part
                return changed
    return None
