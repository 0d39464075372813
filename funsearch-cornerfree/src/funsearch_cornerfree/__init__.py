"""Large combinatorial degenerations, which bound the growth of corner-free sets in Z_p^n x Z_p^n."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from funsearch import InvalidSolution, Skeleton, UsageError, hookimpl, kit
from funsearch_cornerfree import standalone
from funsearch_cornerfree.picture import caption, draw

MAX_POINTS = 729
MAX_CHECKED_POINTS = 2**62
MAX_SET_SIZE = 200_000
MAX_WEIGHT = 2**60
TASK = """\
A point is a pair (x, y) of vectors in Z_p^n, given as a tuple `el` of n integers with el[i] = p * x[i] + y[i].
A corner is three points a = (x, y), b = (x + d, y) and c = (x, y + d), for a non-zero vector d. Find a large
set of points whose corners can all be degenerated: there must be weights u and v on the points such that
u[b] - u[a] + v[c] - v[a] >= 1 for every corner inside the set. `priority` is called once on each point. The
points are then taken by falling priority, skipping any that would leave no such weights. The score is the
size of the set."""

# No larger sets are known, as of January 2027.
_PAPER = {(2, 4): 137, (3, 2): 53, (3, 3): 370}


class Instance(NamedTuple):
    p: int
    n: int


def priority(el: tuple[int, ...], p: int, n: int) -> float:
    """Returns the priority with which we want to add `el` to the set."""
    return 0.0


@hookimpl
def funsearch_skeleton() -> Skeleton:
    return Skeleton(task=TASK, seed=priority)


@hookimpl
def funsearch_instance(parameters: kit.Parameters) -> Instance:
    p = parameters.integer("p", default=3, low=2, high=1000 if parameters.verifying else 27)
    n = parameters.integer("n", default=2, low=1, high=31 if parameters.verifying else 10)
    limit = MAX_CHECKED_POINTS if parameters.verifying else MAX_POINTS
    if p ** (2 * n) > limit:
        raise UsageError(f"p={p},n={n} has {p ** (2 * n):,} points, and the limit is {limit:,}")
    return Instance(p, n)


@hookimpl
def funsearch_describe() -> str:
    return "Ties are taken in lexicographic order."


@hookimpl
def funsearch_warm_up(instance: Instance) -> None:
    from funsearch_cornerfree import solver

    solver.corners_through(*instance)
    funsearch_evaluate(funsearch_solve(priority, Instance(3, 1)), Instance(3, 1))


@hookimpl
def funsearch_solve(candidate: Callable[..., float], instance: Instance) -> dict[str, NDArray[Any]]:
    from funsearch_cornerfree import solver

    space = kit.Grid(instance.p**2, instance.n)
    taken = solver.greedy(kit.rank(candidate, space, *instance), *instance)
    # Weights found afresh depend on the set alone, so programs that build the same set look alike.
    return solver.certified(space.vectors(taken), instance.p)


@hookimpl
def funsearch_evaluate(solution: Any, instance: Instance) -> float:
    from funsearch_cornerfree import check

    points = _points(solution, instance)
    u, v = kit.integers(solution["u"]), kit.integers(solution["v"])
    if not len(u) == len(v) == len(points):
        raise InvalidSolution(f"{len(points)} points need as many weights u and v, not {len(u)} and {len(v)}")
    # Within this limit, a sum of four weights is exact in 64 bits.
    if any(((weights < -MAX_WEIGHT) | (weights > MAX_WEIGHT)).any() for weights in (u, v)):
        raise InvalidSolution("weights must lie between -2^60 and 2^60")
    a, b, c = check.find_bad_corner(points, u, v, instance.p)
    if a >= 0:
        raise InvalidSolution(
            f"the corner a={points[a].tolist()}, b={points[b].tolist()}, c={points[c].tolist()} has "
            f"u[b] - u[a] + v[c] - v[a] = {u[b] - u[a] + v[c] - v[a]}, which is below 1"
        )
    return len(points)


@hookimpl
def funsearch_read_solution(text: str, instance: Instance) -> Any:
    from funsearch_cornerfree import solver

    content = kit.read_solution(text, kit.Shape(instance.n, instance.p**2))
    if isinstance(content, dict) and "points" in content:
        return content
    return solver.certified(_vectors(content, instance), instance.p)


@hookimpl
def funsearch_write_solution(solution: Any, instance: Instance, form: str | None) -> str:
    if form not in (None, "vectors", "certificate"):
        raise UsageError(f"the solutions of cornerfree have the forms vectors and certificate, not {form!r}")
    return kit.write_solution(solution if form == "certificate" else _points(solution, instance))


@hookimpl
def funsearch_standalone_check(instance: Instance) -> partial[int]:
    return partial(standalone.degeneration_size, **instance._asdict())


@hookimpl
def funsearch_references(instance: Instance) -> dict[str, float]:
    return {"FunSearch paper": _PAPER[instance], "best known": _PAPER[instance]} if instance in _PAPER else {}


@hookimpl
def funsearch_figures(solution: Any, instance: Instance) -> dict[str, float]:
    return {"corner-free capacity bound": len(_points(solution, instance)) ** (1 / instance.n)}


@hookimpl
def funsearch_picture(solution: Any, instance: Instance) -> str:
    return draw(_points(solution, instance), instance.p)


@hookimpl
def funsearch_caption(solution: Any, instance: Instance) -> str:
    return caption(_points(solution, instance), instance.p)


def _points(solution: Any, instance: Instance) -> NDArray[np.int64]:
    if not isinstance(solution, dict) or solution.keys() != {"points", "u", "v"}:
        raise InvalidSolution('expected an object with just the keys "points", "u" and "v"')
    return _vectors(solution["points"], instance)


def _vectors(points: Any, instance: Instance) -> NDArray[np.int64]:
    return kit.distinct_vectors(points, length=instance.n, below=instance.p**2, most=MAX_SET_SIZE)
