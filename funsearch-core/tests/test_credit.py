"""`status`, the page and a comparison credit a search only with its own gains, and agree on them."""

import re
from random import Random

import pytest

import funsearch
from funsearch.api.summaries import summary_text
from funsearch.api.wording import table
from funsearch.store import versions
from funsearch.store.reader import Version
from funsearch.store.writer import Charge, Lineage
from testbed import CANDIDATES
from testbed.pages import report, words
from testbed.scripted_runs import ScriptedRun, ScriptedSearch


def status(run):
    return " ".join(summary_text(funsearch.open_run(run.directory).summary(), {}).split())


def compared(*directories):
    return words(report(*directories)).partition("Each run")[0]


def test_a_run_starts_from_the_best_that_it_was_given(tmp_path):
    with ScriptedRun(tmp_path / "run", seed_score=64) as run:
        run.add(Lineage("seed"), 71)
        start = run.add(Lineage("seed"), 74)
        run.sample(76, parents=(start,))
        run.sample(70)
        text = words(report(run.directory))
        assert "verified 76 Started from 74" in text and "Seed 64" not in text
        assert "started from 74, and the search has improved the best score once, by +2." in text
        assert "Beat their parents New bests" in text and "m 2 100% 0 1 0 200" in text
        assert "76 (verified; started from: 74) New bests 1 (1 from a model), which gained 2 " in status(run)
        added = run.add(Lineage("user"), 90)
        assert "The best program is one that the user added" in words(report(run.directory))
        run.add(Lineage("tuner", (added,)), 91)
    text = words(report(run.directory))
    assert "improved the best score 2 times, by +3 in all" in text
    assert "What the user added improved it once, last to 90" in text
    assert "1 step from a score of 90 to 91" in text and "brought 1 new best." in text
    assert "2 (1 from a model, 1 from the tuner), which gained 3; apart from these, 1 that you" in status(run)


def test_a_program_that_is_added_before_any_gain_is_not_the_start(tmp_path):
    with ScriptedRun(tmp_path / "run", seed_score=64) as run:
        run.sample(60)
        run.add(Lineage("user"), 80)
    with ScriptedRun(tmp_path / "other") as other:
        assert "m 80 64 later given 80 given" in compared(run.directory, other.directory)
    text = words(report(run.directory))
    assert "verified 80 Seed 64" in text and "No gain in 1 sample. What the user added improved it" in text
    assert "80 (verified; seed: 64) New bests 0; apart from these, 1 that you added" in status(run)


def test_the_start_stays_when_programs_are_scored_again_in_another_order(tmp_path):
    with ScriptedRun(tmp_path / "run", seed_score=64) as run:
        start, written = run.add(Lineage("seed"), 74), run.sample(76)
        versions.requeue(run.store.db, versions.programs_run(run.store.db))
        versions.add_version(run.store.db, Version("2", None), run.store.task())
        run.best = None
        for program, score in ((1, 64), (written, 77), (start, 75)):
            run.settle(program, score)
    assert "77 (verified; started from: 75) New bests 1 (1 from a model), which gained 2 " in status(run)


@pytest.mark.parametrize("seed", range(6))
def test_own_gains_are_those_of_a_naive_count(tmp_path, seed):
    rng, sign = Random(seed), (1, -1)[seed % 2]
    with ScriptedRun(tmp_path / "run", seed_score=0, minimise=sign < 0) as run:
        starts = [rng.randrange(-3, 4) for _ in range(3)]
        for score in starts:
            run.add(Lineage("seed"), sign * score)
        best = start = max(0, *starts)
        rises = {"model": [], "tuner": [], "user": []}
        for step in range(25):
            origin, score = rng.choice(list(rises)), rng.randrange(step + 5)
            if origin == "model":
                run.sample(sign * score)
            else:
                run.add(Lineage(origin, (1,)), sign * score)
            if score > best:
                rises[origin].append(score - best)
                best = score
        summary = run.store.summary()
    assert (summary.start_score, summary.gain) == (sign * start, sign * sum(rises["model"] + rises["tuner"]))
    counts = [summary.models[0].new_bests, summary.tuned_new_bests, summary.added_bests]
    assert counts == list(map(len, rises.values())) and summary.new_bests == sum(counts[:2])


def test_an_instance_gains_over_its_best_start_however_its_record_was_found(tmp_path):
    with ScriptedSearch(tmp_path / "run", instances=("n=1", "n=2", "n=3")) as run:
        run.find(10, program=None)
        run.find(13)
        worse = run.find(10, program=None, instance=1)
        run.find(15, program=None, instance=1)
        run.find(16, start=worse, instance=1)
        run.find(7, instance=2)
        run.sample(1)
    assert "Without a model, the given solution and 3 s of attempts reached 12." in words(
        report(run.directory)
    )
    assert "Without a model 12, given your solution, in 0:00:03" in status(run)
    assert re.findall(r"gained (\S+) over", words(report(run.directory))) == ["+3", "+1"]
    assert re.findall(r"Gained (\S+) over", status(run)) == ["3", "1"]


def test_neither_an_unbeaten_start_nor_a_polish_is_anybodys_work(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        start = run.find(50, program=None)
        run.find(4)
        program = run.sample(5)
        better = run.find(60, program=program, start=start, credit="model")
        run.find(60 + 1e-11, program=program, start=better, credit="model")
    assert "Without a model 50, the start, unbeaten in 0:00:01" in status(run)
    assert "Records 1 (1 from a model)" in status(run)
    text = words(report(run.directory))
    assert "Beat their parents Records" in text and "m 1 100% 0 1 0 100" in text


@pytest.mark.parametrize("origin", ["user", "seed"])
def test_what_a_users_search_program_finds_is_the_users(tmp_path, origin):
    with ScriptedSearch(tmp_path / "run") as run:
        run.find(11, start=run.find(10))
        mine = run.find(20, program=run.add(Lineage(origin), 20), credit="user")
        run.find(22, start=mine, credit="user")
        run.find(30, program=None)
        run.sample(1)
        page, text = words(report(run.directory)), status(run)
        assert "the search has improved the best score 2 times, by +3 in all" in page
        assert "The user's programs and solutions improved it 2 times, last to 30" in page
        assert "Records 2 set by the search after the first solution; apart from these, 2 by your" in text
        assert "it is the added solution" in text and "Added solution 30" in page
        assert "starting solution" not in (page + text).lower()
        run.find(31, start=mine, credit="user")
    assert "Without a model 31, given your solution and your programs, in" in status(run)
    assert "of attempts, with the user's programs, reached 31" in words(report(run.directory))


def test_what_a_seed_found_is_not_the_users_once_the_problem_has_another(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        run.find(11, start=run.find(10))
        run.store.set_facts(seed_id=run.add(Lineage("seed"), 5))
        summary = run.store.summary()
    assert (summary.new_bests, summary.added_bests) == (1, 0)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_tie_to_ten_digits_takes_neither_time_nor_credit(tmp_path, sign, is_warm):
    with ScriptedSearch(tmp_path / "run", minimise=sign < 0) as run, ScriptedSearch(tmp_path / "other"):
        first = run.find(2 * sign, start=run.find(sign))
        run.find(
            2 * sign + sign * 1e-11, program=run.sample(1), start=first if is_warm else None, credit="model"
        )
    page = words(report(run.directory))
    assert "with no model: an attempt of program #1, after 2 s" in page
    assert "The last gain came after 2 s" in page and "2 attempts of 1 program led from nothing" in page
    assert "a later one of program #2" in page
    assert re.search(r"Found by the seed .*; program 2 improved only its last digits", status(run))
    assert re.search(rf"m {2 * sign} . 2 s 3 s ", words(report(run.directory, tmp_path / "other")))


def test_a_sample_that_waits_for_its_score_is_not_invalid(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        for score in (3, None, None):
            run.sample(score)
        run.sample(None, status="timeout")
    assert "m 4 50% " in words(report(run.directory)) and "m 4 100% 50% " in status(run)


def test_a_comparison_keeps_apart_what_cannot_be_compared(tmp_path):
    settings = {"models": [{"name": "m"}]}
    for name, models in {"plain": "m", "killed": "m", "switched": "xm"}.items():
        ending = None if name == "killed" else "samples"
        with ScriptedRun(tmp_path / name, settings=settings, stopped_by=ending) as run:
            for model in models:
                run.sample(5, model=model)
    with ScriptedRun(tmp_path / "uncounted", stopped_by="samples") as run:
        run.sample(6)
        run.store.end_request(1, Charge(cost=None), 1, None)
        run.store.db.commit()
    text = compared(*(tmp_path / name for name in ("plain", "killed", "switched")))
    assert re.search("2 runs that differ only by seed .* plain m 5 .* killed died m 5 .* switched x, m", text)
    with ScriptedRun(tmp_path / "unpriced") as run:
        run.sample(5, cost=None)
    assert "tokens are unknown are not in the chart" in compared(run.directory, tmp_path / "uncounted")


def test_a_comparison_follows_validation_and_units(tmp_path):
    # On n=4 the first scores 20 and the second 16, and on n=3 they score 8 and 9.
    programs = [(CANDIDATES / "capset" / name).read_text() for name in ("03.py", "01.py")]
    options = {"workers": 1, "tune": False}
    replies = iter(programs)
    funsearch.search(
        "capset",
        "n=4",
        model=lambda _: next(replies),
        samples=2,
        validate="n=3",
        out=tmp_path / "a",
        **options,
    )
    funsearch.search("capset", "n=4", model="none", samples=0, normalise=True, out=tmp_path / "b", **options)
    validated, normalised = compared(tmp_path / "a", tmp_path / "b").split("capset n=4")[1:]
    assert " 16 9 in validation 16 2 2 100% " in validated
    assert "in multiples of the seed's" in normalised and "multiples" not in validated


def test_no_cell_of_a_table_can_pass_for_a_row():
    assert table([("Error", "no\nBest score  99\u2028State  running")]).splitlines() == [
        "Error  no Best score  99 State  running"
    ]
