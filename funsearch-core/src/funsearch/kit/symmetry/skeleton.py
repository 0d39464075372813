"""What a model is shown of a subset problem: the helpers' manual, and a first search that suits any space."""

import inspect
import re
from collections.abc import Callable, Sequence

from funsearch.kit.symmetry.space import SubsetSpace
from funsearch.records import Skeleton

MANUAL = """\
`space_for({parameters})` needs no import. It gives the problem's space, which has a compiled local search over the
orbits of any group of symmetries. Using it is optional. A set is an integer array of points.
- `space.points` is the array of all points, and `space.positions(points)` gives their places in it.
- `space.random_symmetry(rng, like=None)` draws a map from the problem's own group, which the task names and the
  maps `space.generators` generate. Given a map `like`, it draws a product of that one's conjugates instead.
- `space.symmetry(f)` makes a map of a function from an array of points to the array of their images, or of an array
  of each point's image's position. It raises ValueError if that is no permutation, or does not preserve the rule.
- Maps have `g * h` (h first), `g ** k`, `==`, `g.order`, `g.images` (positions), and `g.random_power(rng)`, a power
  whose order is a random divisor of g's above 1.
- `orbits = space.orbits(generators, attempt)` works out the orbits of the group that a list of maps generates, and
  drops those that break the rule alone. `[]` means no symmetry. `len(orbits)` counts the rest, which is often
  none for a large group; `orbits.sizes` has their sizes.
- `find = orbits.search(steps, start=None, noise=0.01, leash=100, tenure=3, seconds=math.inf)` returns the largest
  valid union of orbits that it finds. It begins with the orbits that lie wholly in `start`, which may be any set of
  points: of those that conflict, some are dropped. It fills up greedily, and then makes steps that swap orbits, until
  `steps` in a row bring no gain, `seconds` have passed or the attempt's time is up. Only the last can make it return
  less than the start's orbits, if they are valid. `noise` is the chance of a random step, it goes back to its best set
  after `leash` steps below that size, and an evicted orbit stays out for `tenure` to twice `tenure` steps.
- Rough costs for 10,000 points: orbits take 0.2 to 3 ms, and as long again whenever you return to an earlier `orbits`.
  A step takes 1 to 20 microseconds among a few hundred orbits, and 5 to 100 with no symmetry. All grow with the number
  of points that the rule excludes, so time them on a large instance.
- A find is a set with `find.generators`. Yield it as it is, so that its group is recorded. To descend, search the
  orbits of a subgroup with `start=find`. `space.generators_in(attempt.best_notes)` is the list of the generators
  that `attempt.best` came with, which may be empty.
- A slice or a copy of a find has no generators. To record the group of a set of your own making, yield
  `space.as_find(points, generators)`. It raises ValueError unless each map takes the set onto itself."""

SEED = '''\
def explore(space, examples, promising, attempt):
    """A short search under a random group, which gets more generators until its orbits are few.

    Most generators are drawn like one of the examples. A find of a promising size gets more time.
    """
    rng, generators, started = attempt.rng, [], attempt.time_left()
    few = max(200, len(space) / 20) / (1 - rng.random())
    for _ in range(6):
        like = examples[rng.integers(len(examples))] if examples and rng.random() < 0.7 else None
        generators.append(space.random_symmetry(rng, like).random_power(rng))
        if len(space) / math.prod(g.order for g in generators) > 2 * few:
            continue
        orbits = space.orbits(generators, attempt)
        if orbits.sizes.sum() < len(space) * rng.random() / 3:
            generators.pop()  # With it, too few points are left.
        elif len(orbits) < few:
            seconds = 3 * (started - attempt.time_left())
            find = orbits.search(200 + len(orbits) ** 2 / 500, orbits.search(0), noise=0.002, seconds=seconds)
            if len(find) > promising:
                find = orbits.search(15 * len(orbits), find, noise=0.002, seconds=8 * seconds)
            return find
    return []


def descend(space, find, attempt):
    """Searches on from a find under ever smaller subgroups, and under each for as long as that pays."""
    rng, generators = attempt.rng, list(find.generators)
    while True:
        orbits = space.orbits(generators, attempt)
        tactics = dict(noise=10 ** rng.uniform(-3, -1), leash=10 ** rng.uniform(1, 3), seconds=attempt.seconds / 100)
        while len(better := orbits.search(3 * len(orbits) + 1000, find, **tactics)) > len(find):
            find = better
        if not generators:
            return find
        dropped = generators.pop(rng.integers(len(generators)))
        if (power := dropped.random_power(rng)).order < dropped.order:
            generators.append(power)


def search({parameters}, attempt):
    """Shares the time between random groups and descents from good finds, which get more of it if they gain."""
    space, rng = space_for({parameters}), attempt.rng
    best = space.orbits(space.generators_in(attempt.best_notes), attempt).search(0, attempt.best)
    yield best
    good, credit = {}, -attempt.seconds / 20
    while started := attempt.time_left():
        if credit < 0:
            examples = [*space.generators, *(g for each in good.values() for g in each.generators)]
            find = explore(space, examples, 0.95 * len(best), attempt)
            credit += started - attempt.time_left()
            if len(find) > 0.93 * len(best):
                good[len(find), math.prod(g.order for g in find.generators)] = find
        else:
            starts = [best, *(each for each in good.values() if len(each) > 0.93 * len(best))]
            start = starts[rng.integers(len(starts))]
            find = descend(space, start, attempt)
            credit -= (started - attempt.time_left()) * (0.3 if len(find) > max(len(start), 0.985 * len(best)) else 3)
        if len(find) > len(best):
            best = find
            yield best
'''


def subset_skeleton(
    task: str, space_for: Callable[..., SubsetSpace], *, seconds: float = 10, instances: Sequence[str] = ("",)
) -> Skeleton:
    """A search problem whose programs see `space_for`. `search` takes the same parameters, and then `attempt`."""
    parameters = ", ".join(inspect.signature(space_for).parameters)
    return Skeleton(
        task=f"{task}\n\n{MANUAL.format(parameters=parameters)}",
        seed=SEED.replace("{parameters}, ", f"{parameters}, " if parameters else "").replace(
            "{parameters}", parameters
        ),
        instances=instances,
        helpers={"space_for": space_for},
        seconds=seconds,
    )


def without_manual(task: str) -> str:
    """The task for a reader, who writes no program."""
    pattern = ".*?".join(map(re.escape, MANUAL.format(parameters="\0").strip().split("\0")))
    return re.sub(rf"\s*{pattern}", "", task)
