"""Search under a symmetry, against brute force, and the example of docs/symmetry.md."""

import itertools
import json
import math
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from funsearch import Attempt, kit, wire
from funsearch.errors import PluginError
from funsearch.kit.symmetry import loop_calls, subset_rules
from testbed import ROOT, cli

PAGE = (ROOT.parent / "docs/symmetry.md").read_text()


# `data[a, b, c]` says whether those points are forbidden together, and `data[a, a, c]` whether two are.
def listed_by_point(a, points, data, out):
    count = 0
    for c in range(len(points)):
        out[count] = c
        count += data[(a * len(points) + a) * len(points) + c]
    return count


def listed_by_pair(a, b, points, data, out):
    count = 0
    for c in range(len(points)):
        out[count] = c
        count += data[(a * len(points) + b) * len(points) + c]
    return count


def listed_fits(a, chosen, inside, points, data):
    for b in chosen:
        for c in chosen:
            if data[(b * len(points) + c) * len(points) + a]:
                return False
    return True


def next_numbers(a, points, data, out):
    out[0], out[1] = (a + data[0]) % len(points), (a - data[-1]) % len(points)
    return 2


def past_the_end(a, points, data, out):
    if a == data[0] and len(data) > 1:
        raise ValueError("a slip")
    out[0] = len(points) if a == data[0] else a
    return 1


def near_numbers(a, points, data, out):
    for at in range(2 * data[0] + 1):
        out[at] = (a + at - data[0]) % len(points)
    return 2 * data[0] + 1


KINDS = {
    "pairs": ((2,), {"excluded_by_point": listed_by_point}),
    "triples": ((3,), {"excluded_by_pair": listed_by_pair}),
    "both": ((2, 3), {"excluded_by_point": listed_by_point, "excluded_by_pair": listed_by_pair}),
    "hereditary": ((2, 3), {"fits": listed_fits}),
}


def random_problem(kind, seed, count=11):
    """A space whose forbidden sets are closed under a random permutation, those sets, and the permutation."""
    rng, (sizes, rule) = np.random.default_rng(seed), KINDS[kind]
    images, forbidden = np.arange(count), set()
    for cycle in np.array_split(rng.permutation(count), rng.integers(3, 8)):
        images[cycle] = np.roll(cycle, 1)
    for _ in range(rng.integers(2, 12)):
        some = frozenset(rng.choice(count, rng.choice(sizes), replace=False).tolist())
        while some not in forbidden:
            forbidden.add(some)
            some = frozenset(images[list(some)].tolist())
    table = np.zeros((count,) * 3, int)
    for *others, last in itertools.chain.from_iterable(map(itertools.permutations, forbidden)):
        table[others[0], others[-1], last] = 1
    return kit.SubsetSpace(range(count), [images], data=table, **rule), forbidden, images


def cycle(count=12, maps=(), steps=(1,)):
    return kit.SubsetSpace(range(count), maps, excluded_by_point=next_numbers, data=steps)


@pytest.mark.parametrize(
    ("kind", "has_room"), [*((kind, True) for kind in KINDS), ("pairs", False), ("both", False)]
)
def test_it_finds_the_optimum_and_descends_to_it(kind, has_room, monkeypatch):
    if not has_room:
        monkeypatch.setattr(subset_rules, "_LIST_ENTRIES", 14)
    for seed in range(8):
        space, forbidden, images = random_problem(kind, seed)
        space.warm_up()
        subsets = [set(some) for size in range(12) for some in itertools.combinations(range(11), size)]
        valid = [some for some in subsets if not any(each <= some for each in forbidden)]
        symmetric = [some for some in valid if set(images[list(some)].tolist()) == some]
        attempt = Attempt(math.inf, seed)
        orbits, points = space.orbits([images], attempt), space.orbits([], attempt)
        cycles = {frozenset((orbits.generators[0] ** k).images[at] for k in range(11)) for at in range(11)}
        assert sorted(orbits.sizes) == sorted(len(each) for each in cycles if each in valid)
        find = orbits.search(2000, noise=0.2)
        assert set(find.tolist()) in symmetric and len(find) == len(symmetric[-1])
        assert set(points.search(0, find).tolist()) in valid and len(points.search(0, find)) >= len(find)
        descended = points.search(2000, find, noise=0.2, leash=5)
        assert set(descended.tolist()) in valid and len(descended) == len(valid[-1])
        assert set(orbits.search(0, range(11)).tolist()) in symmetric  # An invalid start is repaired.


@pytest.mark.parametrize("kind", KINDS)
def test_a_map_is_accepted_just_if_it_is_a_symmetry(kind, monkeypatch):
    monkeypatch.setattr("funsearch.kit.symmetry.space._PROBE_SECONDS", 1 if kind != "hereditary" else 0.02)
    for seed in range(8):
        space, forbidden, images = random_problem(kind, seed)
        minimal = {some for some in forbidden if not any(each < some for each in forbidden)}
        space.warm_up()
        space.symmetry(images)
        images[[0, 1]] = images[[1, 0]]
        if {frozenset(images[list(some)].tolist()) for some in minimal} != minimal:
            with pytest.raises(ValueError, match="no symmetry: it takes"):
                space.symmetry(images)


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (lambda x: x + 1, "12 is not one of the points"),
        (lambda x: x / 2, r"0\.5 is not one of the points"),
        (lambda x: 2 * x % 12, "takes both 0 and 6 to 0"),
        (lambda x: x[1:], "gives each point an image"),
        (range(1, 13), "positions are from 0 to 11"),
        ("shift", "expected a function"),
        (lambda x: 5 * x % 12, "no symmetry"),
    ],
)
def test_a_bad_map_is_blamed_on_whoever_gave_it(move, cause):
    with pytest.raises(ValueError, match=cause):
        cycle().orbits([move], Attempt(1))
    with pytest.raises(PluginError, match=f"symmetry 2 of the problem's 2: .*{cause}"):
        cycle(maps=[lambda x: -x % 12, move]).warm_up()


def test_a_fault_that_the_probe_misses_shows_in_the_find(monkeypatch):
    monkeypatch.setattr(subset_rules.Exclusions, "changed_by", lambda *_: [])
    with pytest.raises(ValueError, match="a generator is no symmetry"):
        # The first point of the orbit {0, 3, 4} has no neighbour in it.
        cycle(8).orbits([[3, 1, 2, 4, 0, 5, 6, 7]], Attempt(9)).search(0, start=[0, 3, 4])


def test_bad_rules_are_errors():
    with pytest.raises(PluginError, match="contradicts itself"):
        cycle(steps=(1, 2)).warm_up()
    with pytest.raises(PluginError, match="index is out of bounds"):
        cycle(steps=()).warm_up()
    with pytest.raises(PluginError, match="not the position of a point"):
        kit.SubsetSpace(range(9999), excluded_by_point=past_the_end, data=[77]).orbits([], Attempt(9))
    with pytest.raises(PluginError, match="a slip"):
        kit.SubsetSpace(range(9999), excluded_by_point=past_the_end, data=[77, 0]).orbits([], Attempt(9))
    with pytest.raises(PluginError, match="cannot compile the rule given as excluded_by_pair"):
        kit.SubsetSpace(range(5), excluded_by_pair=next_numbers).warm_up()


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([], "1 to"),
        (kit.Grid(10, 30), "1 to"),
        ([0.5], "integers"),
        ([[1, 2], [1, 2]], "twice"),
        ([2**40], "32"),
    ],
)
def test_bad_points_are_errors(points, cause):
    with pytest.raises(ValueError, match=cause):
        kit.SubsetSpace(points, fits=listed_fits)


@pytest.mark.parametrize("kind", ["both", "hereditary"])
def test_it_stops_when_time_is_up(kind):
    space, *_ = random_problem(kind, 0)
    space.warm_up()
    attempt, started = Attempt(0.1), time.thread_time()
    assert len(space.orbits([], attempt).search(math.inf))
    assert time.thread_time() - started < 0.5
    assert len(space.orbits([], Attempt(math.inf)).search(math.inf, seconds=0.01))
    assert time.thread_time() - started < 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_search_keeps_its_start(kind, monkeypatch):
    monkeypatch.setattr(loop_calls.Loop, "_quota", property(lambda _: 0, lambda *_: None), raising=False)
    space, _, images = random_problem(kind, 1)
    points = space.orbits([], Attempt(math.inf))
    find = points.search(500)
    space.orbits([images], Attempt(math.inf))  # Its tables take the place of the others.
    assert len(points.search(500, find, seconds=0)) >= len(find) > 1


@pytest.mark.parametrize("entries", [1500, 10**6])
def test_points_that_exclude_many(entries, monkeypatch):
    monkeypatch.setattr(subset_rules, "_LIST_ENTRIES", entries)
    space = kit.SubsetSpace(range(1200), excluded_by_point=near_numbers, data=[149])
    orbits = space.orbits([lambda x: -x % 1200], Attempt(math.inf))
    assert sorted(orbits.sizes) == [1, 1] + [2] * len(range(75, 526))
    find = orbits.search(20, noise=0.1)
    assert len(find) >= 4 and np.diff([*find, find[0] + 1200]).min() >= 150


def test_threads_and_spaces_share_the_tables():
    spaces = [cycle(count) for count in (50, 3000)]

    def gaps(space):
        find = space.orbits([], Attempt(math.inf)).search(2000)
        return np.diff([*find, find[0] + len(space)]).min()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(gaps, spaces * 6)) == {2}
    assert spaces[0]._rule._room is spaces[1]._rule._room


def test_symmetries_form_a_group():
    space, rng = cycle(maps=[lambda x: (x + 1) % 12, lambda x: -x % 12]), np.random.default_rng(0)
    drawn = {space.random_symmetry(rng) for _ in range(400)}
    assert len(drawn) == 24
    shift = space.generators[0]
    assert {space.random_symmetry(rng, shift) for _ in range(400)} == {shift**k for k in range(12)}
    for g, h in itertools.pairwise(drawn):
        assert (g * h).images.tolist() == g.images[h.images].tolist()
        assert g**-5 * g**5 == g**0 == g**g.order
        assert len({g**k for k in range(12)}) == g.order
        assert g.random_power(rng).order > 1 or g.order == 1


def test_notes_carry_the_group_and_are_checked():
    space = cycle(12)
    find = space.orbits([lambda x: (x + 4) % 12, lambda x: (2 - x) % 12], Attempt(9)).search(
        50, [0, 2, 4, 6, 8, 10]
    )
    notes = wire.decode(wire.encode(find.notes))
    assert space.generators_in(notes) == list(find.generators)
    assert space.structure(find, notes).splitlines() == [
        "A group of order 6 acts on the set, with 1 orbit: 1 of size 6.",
        "Generators, each checked to map the set onto itself:",
        "  x -> x + 4 mod 12",
        "  x -> -x + 2 mod 12",
        "Orbit representatives:",
        "  size 6: 0",
    ]
    assert find[1:].notes is None and type(find + 1) is np.ndarray and isinstance(find.max(), np.integer)
    assert space.structure([0, 3], notes) is None
    junk = [None, 7, {"generators": 3}, {"generators": [[]]}, {"generators": [{"images": np.zeros(12, int)}]}]
    for each in [*junk, {"generators": [{"matrix": np.eye(2, dtype=int), "shift": "1"}]}]:
        assert space.structure(find, each) is None and space.generators_in(each) == []
        assert "no symmetry" in space.feedback(find, each)


def test_a_shuffle_of_the_set_is_not_shown_as_its_symmetry():
    images = np.arange(12)
    images[[0, 2, 5, 9]] = 2, 5, 9, 0
    notes = {"generators": [{"images": images}]}
    assert cycle().structure([0, 2, 5, 9], notes) is None
    assert "no symmetry" in cycle().feedback([0, 2, 5, 9], notes)


def test_a_set_of_a_programs_own_making_gets_generators():
    space = cycle()
    find = space.as_find({9, 0, 3, 6}, [lambda x: (x + 3) % 12])
    assert find.tolist() == [0, 3, 6, 9] and "x -> x + 3 mod 12" in space.structure(find, find.notes)
    with pytest.raises(ValueError, match="generator 1 takes a point of the set to 6"):
        space.as_find([0, 3], find.generators)


def test_maps_of_negative_points_have_formulas():
    space = kit.SubsetSpace(range(-20, 21), excluded_by_point=next_numbers, data=[1])
    find = space.as_find([-7, 7], [lambda x: -x])
    assert "x -> -x mod 41" in space.structure(find, find.notes)
    space = kit.SubsetSpace([(-2, 0), (0, -2), (2, 0), (0, 2)], excluded_by_point=next_numbers, data=[2])
    find = space.as_find(space.points, [lambda p: p[:, ::-1] * (-1, 1)])
    assert space.generators_in(wire.decode(wire.encode(find.notes))) == list(find.generators)
    assert "(x, y) -> (-y, x) mod 5" in space.structure(find, find.notes)


def test_points_need_not_fill_a_box():
    words = [[int(at in ones) for at in range(70)] for ones in itertools.combinations(range(70), 1)]
    space = kit.SubsetSpace(iter(words), excluded_by_point=next_numbers, data=[1])
    find = space.orbits([lambda x: np.roll(x, 2, axis=1)], Attempt(9)).search(10)
    assert len(find) == 35 and "-> (x69, x70, x1, x2," in space.structure(find, find.notes)
    space = kit.SubsetSpace([-5, 0, 7, 9], excluded_by_point=next_numbers, data=[1])
    find = space.orbits([[2, 3, 0, 1]], Attempt(9)).search(10)
    assert "  (-5 7)(0 9)\n" in space.structure(find, find.notes)


def test_the_kit_loads_no_numba():
    subprocess.run(
        [sys.executable, "-c", "import sys, funsearch.kit; assert 'numba' not in sys.modules"], check=True
    )


def test_the_manual_builds_a_problem(tmp_path):
    (tmp_path / "codes.py").write_text(re.search(r"`codes.py`:\n\n```python\n(.*?)```", PAGE, re.S)[1])
    _, *arguments = shlex.split(re.search(r"```sh\n(.*?)```", PAGE, re.S)[1])
    done = cli(*arguments, "--workers", 1, "--seed", 1, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(cli("status", "run", "--json", cwd=tmp_path).stdout)["best_score"] == 72
    prompt = cli("prompt", "run", cwd=tmp_path).stdout
    assert prompt.count("`space_for(n, d)`") == 1


def test_the_manuals_sidon_sets():
    names = {"kit": kit}
    exec(re.search(r"```python\n(def is_sidon.*?)```", PAGE, re.S)[1], names)
    find = names["space"].orbits([lambda x: 7 * x % 57], Attempt(60)).search(500, noise=0.1).tolist()
    assert len({(a - b) % 57 for a, b in itertools.permutations(find, 2)}) == 56 == len(find) * 7
