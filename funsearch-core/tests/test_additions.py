"""How additions reach a run: what a file is taken for, and what becomes of it when things go wrong."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import funsearch
from funsearch.store import inbox
from funsearch.store.writer import Lineage, Writer
from testbed import TRIVIAL_PROBLEM
from testbed.cluster import wait_for

ALONE = {"model": "none", "samples": 0, "tune": False, "workers": 1}
WITH_HELPER = "W = {}\n\ndef bonus():\n    return 1\n\ndef priority(el, n):\n    return W + bonus()\n"


def returning(value):
    return f"def priority(el, n):\n    return {value}\n"


def scores(run, programs, **settings):
    return [each.score for each in funsearch.add(run.directory, programs, workers=1, **settings)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("additions") / "run"
    return funsearch.search(TRIVIAL_PROBLEM, start=WITH_HELPER.format(10), timeout=5, out=out, **ALONE)


@pytest.fixture
def run(original, tmp_path):
    return funsearch.open_run(shutil.copytree(original.directory, tmp_path / "run"))


def test_a_reply_builds_on_the_prompt_that_was_printed(run):
    assert "W = 10" in funsearch.next_prompt(run.directory)
    assert scores(run, WITH_HELPER.format(20)) == [21]
    edit = "<<<<<<< SEARCH\nW = {}\n=======\nW = {}\n>>>>>>> REPLACE\n"
    replies = {
        "def priority_v2(el, n):\n    return W + 2\n": 12,
        "def bonus():\n    return 3\n": 13,
        returning("W + 4"): 14,
        edit.format(10, 14): 15,
        edit.format(20, 30): 31,
        returning(5) + "\ndef priority_v1(el, n):\n    return 6\n": 5,
        "def misnamed(a):\n    return 7\n": None,
    }
    assert scores(run, replies) == list(replies.values())


def test_prompt_runs_no_stored_copy_of_a_problem(tmp_path):
    problem = Path(shutil.copy(TRIVIAL_PROBLEM, tmp_path))
    run = funsearch.search(problem, out=tmp_path / "run", **ALONE)
    problem.write_text(problem.read_text().replace("as you can", "as you dare"))
    assert "as you dare" in funsearch.next_prompt(run.directory)
    problem.unlink()
    with pytest.raises(funsearch.FunSearchError, match="stored copy"):
        funsearch.next_prompt(run.directory)


def test_an_addition_that_fails_is_taken_back(run):
    with pytest.raises(funsearch.UsageError, match="Dask Client"):
        funsearch.add(run.directory, returning(7), instructions="Once.", client="no client")
    assert not list(inbox.waiting(run.directory))


def test_a_hint_counts_once_and_can_be_taken_back(run):
    for _ in range(2):
        scores(run, (), instructions="Try quadrics.")
    assert funsearch.next_prompt(run.directory).count("Try quadrics.") == 1
    funsearch.resume(run.directory, instructions="", samples=0)
    assert "quadrics" not in funsearch.next_prompt(run.directory)


def test_a_hint_that_no_model_could_read_is_refused(run):
    with pytest.raises(funsearch.UsageError, match="instructions"):
        funsearch.add(run.directory, instructions="caf\udce9")
    funsearch.resume(run.directory, template="$task\n\n$programs", samples=0)
    with pytest.raises(funsearch.UsageError, match=r"no \$instructions"):
        funsearch.add(run.directory, instructions="Try quadrics.")


def test_add_leaves_a_killed_runs_backlog_for_the_resume(run):
    with closing(Writer(run.directory)) as store:
        store.add_sample(Lineage("model", (1,), 0, "m"), 1, 0.0, code=returning(99), fingerprint=1)
        store.set_facts(stopped_by=None)
        store.commit()
    assert scores(run, returning(7)) == [7]
    assert (run.summary().outcomes, run.summary().state) == ({"pending": 1}, "dead")
    # It is a new best only if it goes ahead of the model's.
    assert funsearch.resume(run.directory, start=returning(50), samples=0).summary().added_bests == 1


def test_a_program_is_added_again_under_a_higher_limit(run):
    slow = "import time\ntime.sleep(0.4)\n" + returning(7)
    assert scores(run, slow, timeout=0.1) == [None]
    assert scores(run, slow, timeout=60) == [7]


def test_additions_outlast_a_run_that_ends_without_taking_them(run):
    with ThreadPoolExecutor() as threads:
        with closing(Writer(run.directory)):
            adding = [threads.submit(scores, run, returning(value)) for value in (7, 8, 9)]
            wait_for(lambda: len(list(inbox.waiting(run.directory))) == 3)
            max((run.directory / "inbox").iterdir()).write_bytes(b"spoilt")
        (spoilt,) = [each for each in adding if each.exception()]
    assert "could not read" in str(spoilt.exception())
    added = [each.result()[0] for each in adding if each is not spoilt]
    assert sorted(each.score for each in run.samples() if each.origin == "user") == added


def test_resume_takes_start_programs_as_the_users(run, caplog):
    funsearch.resume(run.directory, start=[returning("1 / 0"), returning(50)], samples=0)
    assert (run.best().score, run.best().origin) == (50, "user")
    assert "Start 1" in caplog.text and "ZeroDivisionError" in caplog.text


def test_add_takes_the_best_of_another_run(run, original, tmp_path):
    assert scores(run, original.directory) == [11, 0]
    with pytest.raises(funsearch.UsageError, match="there is no run in"):
        scores(run, tmp_path)


def test_a_run_that_is_winding_down_still_takes_additions(run):
    def add_once_the_limit_is_reached(summary):
        if summary.outcomes.get("pending"):
            with inbox.offered(run.directory, inbox.Addition(hint="In time.")):
                pass

    slow = "import time\nW = time.sleep(1) or 7\n" + returning("W")
    funsearch.resume(run.directory, model=lambda _: slow, samples=1, progress=add_once_the_limit_is_reached)
    assert "In time." in funsearch.next_prompt(run.directory)
