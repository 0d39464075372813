"""Large admissible sets: vectors in {0, 1, 2}^n of weight w, which give lower bounds for cap sets."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch import Skeleton, UsageError, hookimpl, kit
from funsearch_admissible import bounds, standalone
from funsearch_admissible.picture import caption, draw
from funsearch_admissible.words import DIGITS, Instance

MAX_DIMENSION = 21
MAX_CHECKED_DIMENSION = 31
MAX_SUPPORTS = 10_000
MAX_VECTORS = 10_000_000
RULE = """\
Find a large admissible set: vectors in {0, 1, 2}^n, each with exactly w non-zero entries, such that no two
have their non-zero entries in the same places, and any three have a coordinate in which their values are
{0, 0, 1}, {0, 0, 2} or {0, 1, 2}, in any order."""
TASK = f"""{RULE}
`priority` is called once on each vector `el` with w non-zero entries, a tuple of n integers. The vectors are
then taken by falling priority, skipping any that would break the rule. The score is the size of the set."""


def priority(el: tuple[int, ...], n: int, w: int) -> float:
    """Returns the priority with which we want to add `el` to the admissible set."""
    return 0.0


@hookimpl
def funsearch_skeleton() -> Skeleton:
    return Skeleton(task=TASK, seed=priority)


@hookimpl
def funsearch_instance(parameters: kit.Parameters) -> Instance:
    n = parameters.integer(
        "n", default=12, low=1, high=MAX_CHECKED_DIMENSION if parameters.verifying else MAX_DIMENSION
    )
    w = parameters.integer("w", default=7, low=0, high=n)
    supports = math.comb(n, w)
    if not parameters.verifying and (supports > MAX_SUPPORTS or supports * 2**w > MAX_VECTORS):
        raise UsageError(
            f"n={n},w={w} has {supports * 2**w:,} vectors on {supports:,} supports, and the limits are "
            f"{MAX_VECTORS:,} and {MAX_SUPPORTS:,}; admissible-symmetric takes larger instances"
        )
    return Instance(n, w)


@hookimpl
def funsearch_describe() -> str:
    return "Ties are taken in lexicographic order."


@hookimpl
def funsearch_warm_up(instance: Instance) -> None:
    from funsearch_admissible import solver

    solver.prepare(DIGITS, instance)
    funsearch_evaluate(funsearch_solve(priority, Instance(3, 2)), Instance(3, 2))


@hookimpl
def funsearch_solve(candidate: Callable[..., float], instance: Instance) -> NDArray[np.uint8]:
    from funsearch_admissible import solver

    return solver.solve(candidate, DIGITS, instance)


@hookimpl
def funsearch_evaluate(solution: Any, instance: Instance) -> float:
    from funsearch_admissible import check

    return check.check_vectors(solution, instance)


@hookimpl
def funsearch_standalone_check(instance: Instance) -> partial[int]:
    return partial(standalone.admissible_size, **instance._asdict())


@hookimpl
def funsearch_references(instance: Instance) -> dict[str, float]:
    return bounds.references(instance)


@hookimpl
def funsearch_figures(solution: Any, instance: Instance) -> dict[str, float]:
    return bounds.figures(len(kit.distinct_vectors(solution, length=instance.n, below=3)), instance)


@hookimpl
def funsearch_picture(solution: Any, instance: Instance) -> str:
    return draw(kit.distinct_vectors(solution, length=instance.n, below=3))


@hookimpl
def funsearch_caption(solution: Any, instance: Instance) -> str:
    return caption(kit.distinct_vectors(solution, length=instance.n, below=3), "vectors")
