"""What to ask of a chat model, given its parents and how the run is going."""

import ast
from collections.abc import Sequence
from functools import lru_cache

from funsearch.evolution.prompts.lessons import Lessons
from funsearch.evolution.prompts.prompt import Parent
from funsearch.evolution.prompts.quoting import Quoter
from funsearch.problems.problem import Problem
from funsearch.program.source import Source

STALL = 5
"""Progress has stalled when so many scored programs have come after the best one."""
_MOST_EXHAUSTED, _EXHAUSTED_LENGTH = 4, 200

_FIRST = "Write the strongest version that you can. `{best}` is only a starting point, and need not be kept."
_CHANGE = "Make one change to `{best}` that should {improve} its score: keep its idea, and mend what limits it most."
_NEW_IDEA = "Write a version built on a new idea, unlike any above."
_COMBINE = "Combine what works in the versions above into a better one."
_NOT_ONLY_NUMBERS = " Its constants are tuned already, so change more than those."
_STALLED = (
    "Progress has stalled: the latest programs did no better than {score:.8g}. Take a different approach."
)


def request(problem: Problem, parents: Sequence[Parent], lessons: Lessons, turn: int, quote: Quoter) -> str:
    function, best = problem.rules.function, parents[-1]
    # A long run is nearly always stalled, and must go on refining too, so a long stall gets half the turns.
    if lessons.tries_since_best >= STALL and (lessons.tries_since_best < 2 * STALL or turn % 4 < 2):
        return _change_of_course(lessons, quote)
    if not _is_real(best, problem):
        choices = [_FIRST]
    else:
        choices = [_CHANGE + _NOT_ONLY_NUMBERS * (best.untuned_score is not None), _NEW_IDEA]
        if any(_is_real(each, problem) and not _are_one(each, best) for each in parents[:-1]):
            choices.append(_COMBINE)
    improve = "lower" if problem.skeleton.minimise else "raise"
    return choices[turn % len(choices)].format(best=f"{function}_v{len(parents) - 1}", improve=improve)


def _is_real(parent: Parent, problem: Problem) -> bool:
    """Whether it has an idea to build on: it is not the seed, tuned or not, and not a constant."""
    written = parent.history.code if parent.history else parent.code
    return written.strip() != problem.seed.strip() and not _is_constant(parent.code, problem.rules.function)


def _are_one(first: Parent, second: Parent) -> bool:
    """Whether they are the same program, but for what the tuner changed."""
    return bool(first.history and second.history and first.history.name == second.history.name)


def _change_of_course(lessons: Lessons, quote: Quoter) -> str:
    """The ideas that lead are those that have been built on, and those on a plateau have been had again and again."""
    level = {each.score for each in lessons.plateaus}
    exhausted = [idea for place, idea in enumerate(lessons.ideas) if place < 2 or idea.score in level]
    texts = (quote(idea.text, _EXHAUSTED_LENGTH).rstrip(".") for idea in exhausted[:_MOST_EXHAUSTED])
    names = "; ".join(f'"{text}"' for text in texts)
    return _STALLED.format(score=lessons.best_score) + (f" These are exhausted: {names}." if names else "")


@lru_cache(maxsize=1024)
def _is_constant(code: str, name: str) -> bool:
    """Whether the function reads none of its arguments, or returns only one literal."""
    for function in [node for node in Source(code).functions if node.name == name][-1:]:
        nodes = list(ast.walk(function))
        arguments = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        results = [node.value for node in nodes if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)]
        return (bool(arguments) and not arguments & read) or [type(each) for each in results] == [
            ast.Constant
        ]
    return False
