import math
from collections import Counter
from random import Random

import pytest

from funsearch.evolution.islands import Island, Islands, Member
from funsearch.settings import Settings

DRAWS = 20_000


def member(id, score, length=100, behaviour=None):
    return Member(id, score, (score,), length, id if behaviour is None else behaviour)


def island_of(members, **settings):
    island = Island(Settings(**settings), members[0])
    for each in members[1:]:
        island.add(each)
    return island


def shares(island):
    rng = Random(0)
    counts = Counter(island.parents(rng)[0].id for _ in range(DRAWS))
    return [counts[id] / DRAWS for id in range(max(counts) + 1)]


def test_the_paper_picks_clusters_by_a_cooling_softmax():
    scores = [0.0, 0.05, 0.1]
    island = island_of(
        [member(id, s) for id, s in enumerate(scores)], preset="paper", parents=1, cluster_period=6
    )
    weights = [math.exp(score / (0.1 * (1 - 3 / 6))) for score in scores]
    assert shares(island) == pytest.approx([weight / sum(weights) for weight in weights], abs=0.01)


def test_shorter_programs_are_favoured_as_in_the_paper():
    island = island_of([member(0, 1, length=100), member(1, 1, length=400)], preset="paper", parents=1)
    assert shares(island)[0] == pytest.approx(1 / (1 + math.exp(-300 / 400)), abs=0.01)


def test_the_default_does_not_depend_on_the_scale_of_scores():
    found = [
        shares(island_of([member(id, scale * id - shift) for id in range(3)], parents=1))
        for scale, shift in [(1e-6, 0), (1, 2000), (1e9, 0)]
    ]
    assert found[0] == found[1] == found[2] == pytest.approx([1 / 9, 2 / 9, 6 / 9], abs=0.01)


def test_parents_differ_and_come_worst_first():
    rng = Random(1)
    for size in range(1, 9):
        island = island_of([member(id, rng.random()) for id in range(size)], parents=3)
        for _ in range(100):
            scores = [each.score for each in island.parents(rng)]
            assert scores == sorted(set(scores))
            assert len(scores) == min(size, 3)


def test_programs_with_the_same_solution_count_once():
    crowd = [member(id, 1, length=100 + id, behaviour=7) for id in range(1, 200)]
    found = shares(island_of([member(0, 1), *crowd], parents=1))
    assert found == pytest.approx([0.5, 0.5], abs=0.02)


def test_a_reset_reseeds_the_weaker_half_and_can_be_restored():
    settings, seed = Settings(reset_every=100), member(1, 0)
    rows = [(1, None, 0, *seed[1:])] + [(10 + at, at, 0, *member(10 + at, at + 1)[1:]) for at in range(10)]
    islands = Islands(settings, seed, [], rows)
    assert islands.reset_if_due(99, Random(0)) == []
    founders = islands.reset_if_due(100, Random(0))
    assert sorted(island for island, _ in founders) == [0, 1, 2, 3, 4]
    assert all(founder.id >= 15 for _, founder in founders)
    assert [island.programs for island in islands.islands] == [1] * 5 + [2] * 5
    restored = Islands(settings, seed, [(100, island, founder.id) for island, founder in founders], rows)
    assert [(i.best, i.programs) for i in restored.islands] == [(i.best, i.programs) for i in islands.islands]
    assert restored.reset_if_due(199, Random(0)) == []
