"""Many points of a square grid with no three on a line."""

from itertools import combinations, product
from math import gcd

from funsearch import InvalidSolution, Skeleton, hookimpl, kit

TASK = """Choose as many points of the n by n grid as possible, with no three on one straight line, of any slope.
Points are taken by falling priority, skipping any that lies on a line through two points already taken.
Ties are taken in lexicographic order."""


def priority(point: tuple[int, int], n: int) -> float:
    """How much we want this point (x, y), where 0 <= x, y < n."""
    return 0.0


@hookimpl
def funsearch_skeleton():
    return Skeleton(task=TASK, seed=priority)


@hookimpl
def funsearch_instance(parameters):
    return parameters.integer("n", default=100, low=2, high=200)


@hookimpl
def funsearch_references(instance):
    return {"upper bound": 2 * instance}


@hookimpl
def funsearch_solve(candidate, instance):
    points = list(product(range(instance), repeat=2))
    chosen, blocked = [], set()
    for index in kit.rank(candidate, points, instance).tolist():
        if points[index] in blocked:
            continue
        x, y = points[index]
        for u, v in chosen:
            steps = gcd(u - x, v - y)
            dx, dy = (u - x) // steps, (v - y) // steps
            reach = instance // max(abs(dx), abs(dy))
            blocked.update((x + k * dx, y + k * dy) for k in range(-reach, reach + 1))
        chosen.append((x, y))
    return [x * instance + y for x, y in chosen]


@hookimpl
def funsearch_evaluate(solution, instance):
    points = [divmod(cell, instance) for cell in kit.distinct_integers(solution, below=instance**2).tolist()]
    for (x, y), (u, v), (s, t) in combinations(points, 3):
        if (u - x) * (t - y) == (v - y) * (s - x):
            raise InvalidSolution(f"{x, y}, {u, v} and {s, t} are on a line")
    return len(points)
