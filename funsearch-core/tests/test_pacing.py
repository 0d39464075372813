"""The search fits its budget."""

import itertools
import re
import sqlite3
import threading
import time
from contextlib import closing

import pytest

import funsearch
from funsearch import Backend, Price, Response
from funsearch.evolution.model_choice import Model
from testbed.mock_model import fenced

PROBLEM = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Be large.", "def f():\\n    return 0\\n")

@hookimpl
def funsearch_solve(candidate):
    return candidate()

@hookimpl
def funsearch_evaluate(solution):
    return solution
"""


@pytest.fixture
def search(tmp_path, monkeypatch):
    """Runs a hosted model's usual backend, whose every reply is a new best."""
    (tmp_path / "large.py").write_text(PROBLEM)
    numbers, lock = itertools.count(1), threading.Lock()

    def complete(request):
        time.sleep(0.01)
        with lock:
            texts = [fenced(f"def f():\n    return {next(numbers)}\n") for _ in range(request.n)]
        return Response(texts, 300, 1000 * request.n)

    def connect(settings, _functions):
        given = settings.models[0].model_dump(
            include={"concurrency", "samples_per_prompt"}, exclude_none=True
        )
        backend = Backend(complete, price=Price(2, 25), max_tokens=1000, **given)
        return [Model("m", backend, settings.models[0].requests_per_minute)]

    monkeypatch.setattr("funsearch.api.searching.connect", connect)
    return lambda **settings: funsearch.search(
        tmp_path / "large.py", model="m", tune=False, workers=2, seed=0, out=tmp_path / "run", **settings
    )


def asked(run):
    with closing(sqlite3.connect(run.directory / "run.sqlite")) as db:
        return [count for (count,) in db.execute("SELECT asked FROM requests")]


@pytest.mark.parametrize(
    "limit", [{"samples": 24}, {"samples": 100}, {"max_cost": 1}, {"max_total_tokens": 50_000}]
)
def test_a_small_budget_builds_on_its_own_finds(search, limit):
    run = search(**limit)
    scores = {sample.id: sample.score for sample in run.samples()}
    samples = [sample for sample in run.samples() if sample.origin == "model"]
    assert len(samples) >= 24
    assert sum(max(sample.parents) > 1 for sample in samples) >= 2 / 3 * len(samples)
    # The best that had been scored when it was asked for is at most a few rounds behind.
    near_best = sum(max(map(scores.get, each.parents)) >= each.score - len(samples) / 4 for each in samples)
    assert near_best >= len(samples) / 2


@pytest.mark.parametrize("limit", [{"time": 60, "target": 40}, {"samples": 24, "concurrency": 8}])
def test_only_the_first_request_is_drawn_from_the_seed(search, limit):
    run = search(**limit)
    assert sum(sample.parents == (1,) for sample in run.samples()) == asked(run)[0]


def test_a_prompt_that_waits_for_its_turn_is_kept_up_to_date(search):
    run = search(samples=3, concurrency=8, requests_per_minute=40)
    assert 3 in list(run.samples())[-1].parents


def test_islands_grow_with_the_run_and_stay_on_resume(search):
    run = search(samples=100)
    islands = [sample.island for sample in run.samples()][1:]
    assert (set(islands[:40]), set(islands)) == ({0}, {0, 1, 2})
    funsearch.resume(run.directory, samples=119)
    later = list(run.samples())[101:]
    assert all(min(sample.parents) > 1 or len(sample.parents) > 1 for sample in later)
    assert 1 < len({sample.island for sample in later}) <= 3


def test_a_large_budget_has_all_its_islands_and_full_requests(search):
    run = search(samples=100_000, target=300)
    assert len({sample.island for sample in run.samples()} - {None}) == 10
    assert set(asked(run)) == {4}


@pytest.mark.parametrize(
    "given", [{"islands": 6, "samples_per_prompt": 4, "concurrency": 8}, {"preset": "paper"}]
)
def test_given_settings_are_obeyed(search, given):
    run = search(samples=24, **given)
    assert asked(run) == [4] * 6
    assert len({sample.island for sample in run.samples()} - {None}) > 2
    assert re.search(r"return 0\b", run.prompt(25))


@pytest.mark.parametrize(("budget", "islands"), [(24, 2), (45, 3), (150, 10)])
def test_a_local_model_that_continues_code_has_more_islands(tmp_path, monkeypatch, budget, islands):
    (tmp_path / "large.py").write_text(PROBLEM)
    numbers = itertools.count(1)

    def complete(request):
        return Response([f"\n    return {next(numbers)}\n" for _ in range(request.n)])

    backend = Backend(complete, chat=False, cores=1, concurrency=1)
    monkeypatch.setattr("funsearch.api.searching.connect", lambda *_: [Model("m", backend, None)])
    options = {"model": "m", "samples": budget, "tune": False, "workers": 1, "seed": 0}
    run = funsearch.search(tmp_path / "large.py", out=tmp_path / "run", **options)
    samples = list(run.samples())[1:]
    assert islands - 1 <= len({sample.island for sample in samples}) <= islands
    assert sum(max(sample.parents) > 1 for sample in samples) >= 2 / 3 * budget
