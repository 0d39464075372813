"""What a report says of a search problem, whose record is a solution and not a program."""

import json
import re
from contextlib import closing
from random import Random

import pytest

import funsearch
from funsearch.errors import Status
from funsearch.report.chain import chain_of
from funsearch.report.page import page_of, views_of
from funsearch.store import finds, rises
from funsearch.store.reader import Reader
from testbed import cli
from testbed.pages import download, report, words
from testbed.scripted_runs import ScriptedSearch

PROBLEM = """
from funsearch import Skeleton, hookimpl

SEED = '''
class Noted(list):
    notes = "<halved>"

def search(n, attempt):
    return Noted([8 if attempt.best is None else max(attempt.best[0] / 2, 2.635983085)])
'''

@hookimpl
def funsearch_skeleton():
    return Skeleton("Go low.", SEED, ["n=1"], seconds=1, minimise=True, score_means="the <number>")

@hookimpl
def funsearch_evaluate(solution):
    return float(solution[0])

@hookimpl
def funsearch_structure(notes):
    return f"It was {notes}."

@hookimpl
def funsearch_picture():
    return '<svg viewBox="0 0 1 1"/>'

@hookimpl
def funsearch_caption(solution):
    return f"A <blank> for {solution[0]}."
"""


def test_a_real_run_with_no_model(tmp_path):
    (problem := tmp_path / "low.py").write_text(PROBLEM)
    (start := tmp_path / "start.json").write_text("[6]")
    run = funsearch.search(problem, start_solution=start, target=2.7, workers=1, out=tmp_path / "run")
    page = report(run.directory)
    text = words(page)
    assert (
        "Best score, verified 2.635983085 Starting solution 6 A score is the <number>. Lower is better."
        in text
    )
    assert re.search("A score is +the <number>", cli("status", run.directory).stdout)
    assert "Found by the seed program and CPU time, with no model" in text
    assert "gained -3.36402 over the starting solution" in text
    assert "2 attempts of 1 program led from the starting solution to 2.635983085" in text
    assert "A <blank> for 2.635983085." in text and "It was <halved>." in text
    assert re.findall('aria-label="Best score against (.*?)"', page) == ["Time (seconds)"]
    assert "No samples yet" not in text and "The run uses no model" in text
    assert json.loads(download(page)[1]) == [2.635983085]


def test_the_model_is_credited_with_what_it_adds_to_cpu_time(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        alone = run.find(12, start=run.find(10))
        program = run.sample(11, model="large")
        assert "Work on the model's programs has added nothing" in words(report(run.directory))
        helped = run.find(20, program=program, start=alone, credit="model")
        run.find(21, start=helped, credit="model")
        run.find(13, start=alone)
        assert [each.score for each in rises.records(run.store)] == [10, 12, 20, 21]
        assert [each.score for each in rises.records_without_model(run.store)] == [10, 12, 13]
    text = words(report(run.directory))
    assert "verified 21 Without a model 13" in text
    assert (
        "3 s of attempts reached 13. Work on the model's programs has added +8, in 2 s of attempts." in text
    )
    assert "4 attempts of 2 programs led from nothing to 21" in text
    assert "seed 2 +3 large 1 +8" in text
    assert "Best program #2, by large at sample 1. Its attempts have earned 11 on average" in text


def test_a_starting_solution_that_stays_unbeaten_is_no_gain(tmp_path):
    with ScriptedSearch(tmp_path / "run", seed_score=None) as run:
        run.find(50, program=None)
        page = report(run.directory)
        assert "Nothing has beaten the starting solution" in words(page)
        assert json.loads(download(page)[1]) == [50]
        run.settle(1, 4)
        run.find(4)
    assert "No gain in 1 s" in words(report(run.directory))


def test_attempts_that_fail_after_a_program_has_its_score_are_shown(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        for line, was_stopped in enumerate((False, False, True)):
            attempt = finds.add_attempt(run.store.db, 1, 0, 0, None, 1, 0)
            ending = {
                "status": Status.EXCEPTION,
                "error": f"KeyError: 5 (line {line})",
                "was_stopped": was_stopped,
            }
            finds.end_attempt(run.store.db, attempt, score=None, seconds=1, counts=True, **ending)
        run.store.commit()
    assert re.search(
        "the attempts .* exception 2 100% .* KeyError: 5 .2, as in #1", words(report(run.directory))
    )


def test_polishing_the_last_digits_is_not_called_improving(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        run.find(2 + 1e-13, start=run.find(2, start=run.find(1)))
    assert "The last gain came after 2 s of 3 s" in words(report(run.directory))


def test_the_best_score_begins_when_every_instance_has_a_solution(tmp_path):
    with ScriptedSearch(tmp_path / "run", instances=("n=1", "n=2"), minimise=True) as run:
        first = run.find(10, program=None)
        run.find(8, start=first)
        assert "n=1: Found by the seed" in words(report(run.directory))
        run.find(4, instance=1)
        run.find(9)
        run.find(2, instance=1)
        assert [each.score for each in rises.records(run.store)] == [6, 5]
    text = words(report(run.directory))
    assert (
        "n=1, score 8" in text and "n=2, score 2" in text and "gained -2 over the starting solution" in text
    )


@pytest.mark.parametrize("length", [1, 2, 12, 13, 1500])
def test_a_chain_of_any_length_is_shown_in_few_rows_that_add_up(tmp_path, length):
    rng = Random(length)
    with ScriptedSearch(tmp_path / "run") as run:
        programs = [1, run.sample(5, model="a"), run.sample(6, model="b")]
        solution, score, gains = run.find(0), 0, [rng.choice([1, 2]) for _ in range(length - 1)]
        for at, gain in enumerate(gains):
            score += 5000 if at == length // 2 else gain
            solution = run.find(score, program=rng.choice(programs), start=solution, credit="model")
    with closing(Reader(run.directory)) as reader:
        chain = chain_of(reader, *reader.records())
    assert len(chain.stretches) <= 20 and sum(each.attempts for each in chain.stretches) == length
    assert sum(each.gain or 0 for each in chain.stretches) == score
    assert sum(each.gain for each in chain.contributions.values()) == score
    assert length < 12 or (1, 5000) in [(each.attempts, each.gain) for each in chain.stretches]
    text = words(report(run.directory))
    assert f"{length:,} attempt" in text
    assert length < 100 or re.search(r"\d attempts of 3 programs \d", text)


def test_a_page_follows_scores_that_change(tmp_path):
    with ScriptedSearch(tmp_path / "run") as run:
        following = views_of([run.directory], live=True)
        lucky, first = run.sample(9), run.find(9)
        assert "Best program #2" in words(page_of(following, live=True).decode())
        run.store.rescore(lucky, 3, (3.0,))
        run.find(10, start=first)
        page = page_of(following, live=True)
        assert "Best program #1" in words(page.decode())
        assert page == page_of(views_of([run.directory], live=True), live=True)
