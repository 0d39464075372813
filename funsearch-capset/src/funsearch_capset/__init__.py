"""Large cap sets: subsets of Z_3^n with no three points on a line."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import Skeleton, hookimpl, kit
from funsearch_capset import picture, standalone

MAX_DIMENSION = 14
MAX_CHECKED_DIMENSION = 63
TASK = """\
Find a large cap set: a subset of Z_3^n in which no three distinct vectors sum to zero modulo 3.
`priority` is called once on each vector `el`, a tuple of n integers from 0 to 2. The vectors are then
taken by falling priority, skipping any that would break the rule. The score is the size of the set."""

_PAPER = {8: 512, 9: 1082}
# As of January 2027. The README has the sources.
_BEST_KNOWN = {1: 2, 2: 4, 3: 9, 4: 20, 5: 45, 6: 112, 7: 236, 8: 512, 9: 1104, 10: 2432, 11: 5744}


def priority(el: tuple[int, ...], n: int) -> float:
    """Returns the priority with which we want to add `el` to the cap set."""
    return 0.0


@hookimpl
def funsearch_skeleton() -> Skeleton:
    return Skeleton(task=TASK, seed=priority)


@hookimpl
def funsearch_instance(parameters: kit.Parameters) -> int:
    return read_instance(parameters, MAX_DIMENSION)


def read_instance(parameters: kit.Parameters, max_dimension: int) -> int:
    high = MAX_CHECKED_DIMENSION if parameters.verifying else max_dimension
    return parameters.integer("n", default=8, low=1, high=high)


@hookimpl
def funsearch_describe() -> str:
    return "Ties are taken in lexicographic order."


@hookimpl
def funsearch_warm_up(instance: int) -> None:
    from funsearch_capset import solver

    solver.third_point_table((instance + 1) // 2)
    funsearch_evaluate(funsearch_solve(priority, 2), 2)


@hookimpl
def funsearch_solve(candidate: Callable[..., float], instance: int) -> NDArray[np.int16]:
    from funsearch_capset import solver

    space = kit.Grid(3, instance)
    table = solver.third_point_table((instance + 1) // 2)
    return space.vectors(solver.greedy(kit.rank(candidate, space, instance), len(space), table))


@hookimpl
def funsearch_evaluate(solution: Any, instance: int) -> float:
    from funsearch_capset import check

    return check.cap_size(solution, instance)


@hookimpl
def funsearch_standalone_check(instance: int) -> partial[int]:
    return partial(standalone.cap_size, n=instance)


@hookimpl
def funsearch_references(instance: int) -> dict[str, float]:
    tables = {"FunSearch paper": _PAPER, "best known": _BEST_KNOWN}
    return {name: table[instance] for name, table in tables.items() if instance in table}


@hookimpl
def funsearch_picture(solution: Any, instance: int) -> str:
    return picture.draw(cap_vectors(solution, instance))


@hookimpl
def funsearch_caption(solution: Any, instance: int) -> str:
    return picture.caption(cap_vectors(solution, instance))


def cap_vectors(solution: Any, n: int) -> NDArray[np.int64]:
    return kit.distinct_vectors(solution, length=n, below=3)
