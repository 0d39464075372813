"""A run's best program is chosen on instances that the search never sees."""

import csv
import io
import json
import random
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

import funsearch
from funsearch import FunSearchError, UsageError
from funsearch.cli import main as commands
from testbed import json_lines
from testbed.mock_model import fenced

PROBLEM = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Be large.", "def f(n):\\n    return 1\\n", instances=["n=1"])

@hookimpl
def funsearch_solve(candidate, instance):
    return [candidate(instance)]

@hookimpl
def funsearch_evaluate(solution, instance):
    return 1 * solution[0]
"""
SAMPLES = """
@hookimpl
def funsearch_fresh_instance(instance):
    return f"n={instance + 1}"
"""
OVERFITTED, FAILING, SOUND = "50 if n == 1 else 2", "{1: 99}[n]", "10 + n"


def returning(*values, prompts=None):
    replies = iter(values)

    def model(prompt):
        if prompts is not None:
            prompts.append(prompt)
        return fenced(f"def f(n):\n    return {next(replies)}\n")

    return model


def search(folder, values, text=PROBLEM, prompts=None, **settings):
    (folder / "problem.py").write_text(text)
    settings = {"samples": len(values), "tune": False, "workers": 1, "seed": 0, **settings}
    model = returning(*values, prompts=prompts)
    return funsearch.search(folder / "problem.py", model=model, out=folder / "run", **settings)


def output(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    prompts = []
    values = [OVERFITTED, FAILING, SOUND]
    return search(
        tmp_path_factory.mktemp("validated"), values, prompts=prompts, validate="n=7771..7772"
    ), prompts


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original[0].directory, tmp_path / "copy")


def test_every_output_gives_the_program_that_is_best_in_validation(original, tmp_path):
    run, prompts = original
    summary, folder = run.summary(), run.directory
    assert (summary.best_id, summary.best_score, summary.best_program_score) == (4, 11, 11)
    assert [(each.instance, each.role, each.seed, each.best) for each in summary.scores] == [
        ("n=1", "training", 1, 11),
        ("n=7771", "validation", 1, 7781),
        ("n=7772", "validation", 1, 7782),
    ]
    assert [each.id for each in run.top(9)] == [4, 2, 1]
    assert run.solutions() == {"n=1": [11]}
    assert output("best", folder, "--solution").strip(" []\n") == "11"
    assert json.loads(output("best", folder, "--json"))["validation"] == {"n=7771": 7781, "n=7772": 7782}
    assert "program 4: score 11 (verified); ranked in validation [n=7771: 7781;" in output("best", folder)
    assert "program 3 has the top training score, 99, and fails in validation" in output("status", folder)
    page = funsearch.write_report([folder], tmp_path / "page.html").read_text()
    assert "chosen on the validation instances" in page and "n=7772" in page
    assert not any("777" in prompt or "778" in prompt for prompt in [*prompts, funsearch.next_prompt(folder)])
    assert "{1: 99}" in funsearch.next_prompt(folder)


def test_a_saved_best_program_brings_no_validation_score_into_a_prompt(original, tmp_path):
    (saved := tmp_path / "best.py").write_text(output("best", original[0].directory))
    prompts = []
    search(tmp_path, [0], prompts=prompts, start=saved)
    assert "7781" in saved.read_text()
    assert "10 + n" in prompts[0] and "7781" not in prompts[0]


def test_export_labels_each_score(original):
    folder = original[0].directory
    failing = json_lines(output("export", folder))[2]
    assert (failing["by_instance"], failing["validation"]) == ({"n=1": 99}, {"n=7771": None, "n=7772": None})
    sound = list(csv.DictReader(io.StringIO(output("export", folder, "--format", "csv"))))[3]
    assert (sound["score on n=1"], sound["validation score on n=7772"]) == ("11.0", "7782.0")


def test_new_bests_are_counted_apart_from_gains_over_a_parent(tmp_path):
    summary = search(tmp_path, [5, 3, 4, 9, 0], parents=0).summary()
    assert (summary.new_bests, summary.models[0].new_bests, summary.models[0].improvements) == (2, 2, 4)
    assert summary.validation is None


def test_a_resume_makes_up_for_lost_validations_and_may_name_other_instances(copy):
    with closing(sqlite3.connect(copy / "run.sqlite")) as db, db:
        db.execute("DELETE FROM validations WHERE sample > 1")
    assert "is not validated yet" in output("status", copy)
    assert "Program 3 has the top training" in CliRunner().invoke(commands, ["best", str(copy)]).stderr
    assert funsearch.resume(copy, model=returning()).best().id == 4
    assert funsearch.resume(copy, model=returning(), validate="n=-9").best().id == 2
    assert funsearch.resume(copy, model=returning(), validate="none").best().id == 3


def test_what_waits_for_validation_gets_a_moment_after_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.setattr("funsearch.evolution.loop._GRACE_SECONDS", 60)  # The machine may be busy.

    def interrupt(summary):
        if summary.validation.top_id == 2 and not sent:
            sent.append(True)
            signal.raise_signal(signal.SIGINT)

    sent, slow = (
        [],
        PROBLEM.replace("    return [", "    __import__('time').sleep(0.4 * instance - 0.4)\n    return ["),
    )
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path, [SOUND, *[0] * 999], slow, validate="n=3", progress=interrupt)
    assert funsearch.open_run(tmp_path / "run").best().id == 2


def test_an_added_program_is_validated(copy, tmp_path):
    (tmp_path / "mine.py").write_text("def f(n):\n    return 2 * n\n")
    (added,) = funsearch.add(copy, tmp_path / "mine.py", workers=1)
    assert funsearch.open_run(copy).best().id == added.id


def test_the_target_is_a_training_score_and_validation_follows_a_changed_problem(tmp_path):
    run = search(tmp_path, [SOUND, OVERFITTED, *[0] * 99], validate="n=2", target=50)
    assert (run.summary().stopped_by, run.best().id) == ("target", 2)
    # Only the validation scores change.
    (tmp_path / "problem.py").write_text(
        PROBLEM.replace("1 * solution[0]", "solution[0] % (99 if instance == 1 else 11)")
    )
    summary = funsearch.resume(run.directory, model=returning(), samples=0).summary()
    assert (summary.best_id, summary.validation.score) == (3, 2)


def test_samples_are_validated_by_default_and_keep_a_third_set(tmp_path):
    summary = search(tmp_path, [OVERFITTED, SOUND], PROBLEM + SAMPLES).summary()
    rows = [(each.role, each.instance, each.seed, each.best) for each in summary.scores]
    assert rows == [("training", "n=1", 1, 11), ("validation", "n=5", 1, 15), ("final", "n=2", 1, 12)]
    assert summary.fresh == {"id": 3, "instances": ["n=2"], "score": 12, "error": None, "figures": {}}
    funsearch.add(tmp_path / "run", "def f(n):\n    return 20 * n\n", workers=1)
    assert funsearch.open_run(tmp_path / "run").summary().fresh["score"] == 40


def test_a_tuned_program_has_to_hold(tmp_path):
    text = PROBLEM.replace("1 * solution[0]", "abs(solution[0] - 10 * instance)").replace(
        '"])', '"], minimise=True)'
    )
    text = text.replace("return 1\\n", "return 1.5\\n")
    (tmp_path / "problem.py").write_text(text)

    def until_tuned(summary):
        if summary.validation and summary.validation.tried > 1:
            raise StopIteration

    options = {"model": "none", "validate": "n=0", "time": 100, "workers": 1, "out": tmp_path / "run"}
    with pytest.raises(StopIteration):
        funsearch.search(tmp_path / "problem.py", progress=until_tuned, **options)
    summary = funsearch.open_run(tmp_path / "run").summary()
    assert summary.tuned and summary.validation.top_training_score < summary.seed_score
    assert summary.best_id == 1


def test_few_programs_of_a_large_run_are_validated(tmp_path):
    values = random.Random(0).sample(range(2, 10_000), 120)
    summary = search(tmp_path, values, validate="n=2").summary()
    assert summary.best_score == max(values)
    assert summary.validation.tried < 70


def test_instances_that_cannot_serve_are_refused_before_a_model_is_asked(tmp_path):
    with pytest.raises(FunSearchError, match=r"seed program failed on --validate n=0 .*ZeroDivisionError"):
        search(tmp_path, [2], PROBLEM.replace("return 1\\n", "return 1 / n\\n"), validate="n=0")
    assert not (tmp_path / "run").exists()
    with pytest.raises(UsageError, match="not for a search problem"):
        funsearch.search("circles", "n=4", validate="n=5", out=tmp_path / "run")


def test_a_run_keeps_its_validation_files(tmp_path):
    (folder := tmp_path / "held").mkdir()
    (folder / "a.txt").write_text("7")
    text = (
        PROBLEM + '@hookimpl\ndef funsearch_instance(parameters):\n    return int(parameters.file("file"))\n'
    )
    (tmp_path / "own.txt").write_text("1")
    run = search(
        tmp_path, [OVERFITTED], text, instances=f"file={tmp_path}/own.txt", validate=f"file={folder}"
    )
    shutil.rmtree(folder)
    resumed = funsearch.resume(run.directory, model=returning(SOUND), samples=2)
    assert resumed.best().validation == {f"file={folder}/a.txt": 17}


def test_validation_on_dask(tmp_path):
    distributed = pytest.importorskip("distributed")
    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **addresses
    ) as cluster:
        run = search(tmp_path, [OVERFITTED, SOUND], PROBLEM + SAMPLES, scheduler=cluster.scheduler_address)
    assert (run.best().id, run.summary().fresh["score"]) == (3, 12)
