"""Large independent sets in strong powers of a cycle, which bound its Shannon capacity."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funsearch import Skeleton, UsageError, hookimpl, kit
from funsearch_cyclegraphs import picture, standalone

MAX_NODES = 1000
MAX_POWER = 14
MAX_CHECKED_POWER = 64
MAX_VERTICES = 12_000_000
TASK = """\
Find a large independent set in the n-th strong power of the cycle with `num_nodes` nodes. A vertex is a tuple
of n integers from 0 to num_nodes - 1. Two vertices are adjacent if in every coordinate they are equal or
differ by 1 modulo num_nodes. `priority` is called once on each vertex `el`. The vertices are then taken by
falling priority, skipping any that is adjacent to one already taken. The score is the size of the set."""

_PAPER = {(7, 5): 367, (9, 3): 81, (9, 4): 324, (9, 5): 1458, (9, 6): 6561, (9, 7): 26244, (11, 4): 754}
# As of January 2027. The README has the sources.
_BEST_KNOWN = _PAPER | {
    (7, 4): 108,
    (7, 6): 1120,
    (11, 4): 766,
    (11, 5): 4009,
    (13, 4): 1535,
    (15, 3): 383,
    (15, 5): 19946,
}


class Instance(NamedTuple):
    num_nodes: int
    n: int


def priority(el: tuple[int, ...], num_nodes: int, n: int) -> float:
    """Returns the priority with which we want to add `el` to the independent set."""
    return 0.0


@hookimpl
def funsearch_skeleton() -> Skeleton:
    return Skeleton(task=TASK, seed=priority)


@hookimpl
def funsearch_instance(parameters: kit.Parameters) -> Instance:
    return read_instance(parameters, MAX_VERTICES)


def read_instance(parameters: kit.Parameters, most_vertices: int) -> Instance:
    num_nodes = parameters.integer("num_nodes", default=7, low=3, high=MAX_NODES)
    n = parameters.integer(
        "n", default=5, low=1, high=MAX_CHECKED_POWER if parameters.verifying else MAX_POWER
    )
    if not parameters.verifying and num_nodes**n > most_vertices:
        raise UsageError(
            f"num_nodes={num_nodes},n={n} has {num_nodes**n:,} vertices, and the limit is {most_vertices:,}"
        )
    return Instance(num_nodes, n)


@hookimpl
def funsearch_describe() -> str:
    return "Ties are taken in lexicographic order."


@hookimpl
def funsearch_warm_up() -> None:
    funsearch_evaluate(funsearch_solve(priority, Instance(5, 2)), Instance(5, 2))


@hookimpl
def funsearch_solve(candidate: Callable[..., float], instance: Instance) -> NDArray[np.int16]:
    from funsearch_cyclegraphs import solver

    space = kit.Grid(*instance)
    return space.vectors(np.sort(solver.greedy(kit.rank(candidate, space, *instance), *instance)))


@hookimpl
def funsearch_evaluate(solution: Any, instance: Instance) -> float:
    from funsearch_cyclegraphs import check

    return check.independent_size(solution, *instance)


@hookimpl
def funsearch_standalone_check(instance: Instance) -> partial[int]:
    return partial(standalone.independent_size, **instance._asdict())


@hookimpl
def funsearch_references(instance: Instance) -> dict[str, float]:
    tables = {"FunSearch paper": _PAPER, "best known": _BEST_KNOWN}
    return {name: sizes[instance] for name, sizes in tables.items() if instance in sizes}


@hookimpl
def funsearch_figures(solution: Any, instance: Instance) -> dict[str, float]:
    return {"Shannon capacity bound": len(set_vertices(solution, instance)) ** (1 / instance.n)}


@hookimpl
def funsearch_picture(solution: Any, instance: Instance) -> str:
    return picture.draw(set_vertices(solution, instance), instance.num_nodes)


@hookimpl
def funsearch_caption(instance: Instance) -> str:
    return picture.caption(*instance)


def set_vertices(solution: Any, instance: Instance) -> NDArray[np.int64]:
    return kit.distinct_vectors(solution, length=instance.n, below=instance.num_nodes)
