"""What a run has stored means the same when it goes on, also if 0.1.0 stored it."""

import contextlib
import json
import pickle
import shutil
import sqlite3
from pathlib import Path

import pytest

import funsearch
from funsearch import FunSearchError, UsageError
from funsearch.api.configuration import configure_resume
from funsearch.api.problem_and_pool import open_problem
from funsearch.problems.load import load_problem
from funsearch.store.reader import Reader
from funsearch.store.writer import Writer
from testbed import cli
from testbed.mock_model import MockModel
from testbed.only_mocks import only_mocks  # noqa: F401
from testbed.pages import report, words

STORED = Path(__file__).parent / "stored_runs"
SPEC = """import funsearch
@funsearch.run
def evaluate(x, k=1):
    return len(repr(x)) * k * priority()
@funsearch.evolve
def priority():
    return 1
"""


def set_facts(folder, **facts):
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.executemany(
            "UPDATE facts SET value = ? WHERE name = ?", [(json.dumps(v), k) for k, v in facts.items()]
        )


def fact(folder, name):
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as db:
        return json.loads(db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()[0])


@pytest.fixture
def old_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.py").write_text(SPEC)
    return shutil.copytree(STORED / "format-1", tmp_path / "run")


@pytest.mark.parametrize("is_converted", [False, True])
def test_format_1_knew_no_ranges(old_run, is_converted):
    meanings = {
        "3..5": (("3..5",), {}),
        "5..3": (("5..3",), {}),
        "3 .. 6": (("3 .. 6",), {}),
        "x=-1..1,k=2": ((), {"x": "-1..1", "k": 2}),
        "x='a',k=1..2": ((), {"x": "a", "k": "1..2"}),
        '"7..9"': (("7..9",), {}),
        "8": ((8,), {}),
    }
    task = {"problem": str(Path("spec.py").absolute()), "instances": list(meanings), "readable": []}
    set_facts(old_run, task=task, verified=False)
    with contextlib.closing((Writer if is_converted else Reader)(old_run)) as store:
        problem = load_problem(store.task())
        assert problem.task.instances == store.labels()
    assert [pickle.loads(each.value) for each in problem.instances] == list(meanings.values())


def test_listed_instances_are_never_listed_again(old_run):
    Path("in").mkdir()
    Path("in/[a].json").write_text('["3..5", "*.json"]')
    Path("bins").mkdir()
    Path("bins/*.txt").write_text("1\nu\n10 2 1\n4\n6\n")
    given = {"spec.py": ["1..2", '"3..5"', "x=1 .. 2,k=3..4", "in/*.json"], "binpacking": ["file=bins"]}
    first = [open_problem(name, instances) for name, instances in given.items()]
    assert [len(each.instances) for each in first] == [9, 1]
    for name in ("in/a.json", "bins/more.txt"):
        Path(name).write_text("1")
    Path("bins/*.txt").unlink()
    for problem in first:
        again = load_problem(problem.task)
        assert [(e.label, e.identity) for e in again.instances] == [
            (e.label, e.identity) for e in problem.instances
        ]


def test_a_listed_file_is_never_taken_for_parameters(old_run):
    Path("x=8.json").write_text("8")
    with pytest.raises(UsageError, match=r"x=8\.json would not be read as a JSON file"):
        open_problem("spec.py", "*.json")


def test_a_plugin_cannot_make_a_stored_instance_several(old_run):
    task = fact(old_run, "task")
    set_facts(old_run, task=task | {"problem": "capset", "instances": ["n=3..4"]})
    with pytest.raises(FunSearchError, match=r"now reads this run's n=3\.\.4 as n=3; n=4"):
        funsearch.resume(old_run, model="none", samples=0)
    assert fact(old_run, "task")["instances"] == ["n=3..4"]  # Still in format 1.


@pytest.mark.usefixtures("only_mocks")
def test_naming_a_model_again_drops_an_option_that_is_now_refused(old_run):
    run = funsearch.search("spec.py", 8, model="none", samples=0, workers=1, tune=False, out="new").directory
    with MockModel() as server:
        options = {"custom_llm_provider": "openai", "fallbacks": ["other"], "top_p": 0.5}
        model = {"name": "openai/coder", "api_base": server.url, "options": options}
        set_facts(run, settings=fact(run, "settings") | {"models": [model]})
        with pytest.raises(UsageError, match="name each model with --model"):
            funsearch.resume(run, samples=1)
        assert funsearch.resume(run, model="openai/coder", samples=1).summary().samples == 1
    assert fact(run, "settings")["models"][0]["options"] == {"top_p": 0.5}


def test_a_rerouted_models_key_stays_behind():
    model = {"name": "openai/m", "api_key_env": "LAB_KEY", "options": {"custom_llm_provider": "groq"}}
    stored = {"islands": 10, "models": [model]}
    assert configure_resume(stored, None, "openai/m", {})[0].models[0].api_key_env is None


@pytest.mark.parametrize(
    ("model", "advice"),
    [("command:ask -q", "--model 'command:ask -q'"), ("function:ask", ", model=...)")],
)
def test_a_dead_run_advises_a_resume_that_is_taken(old_run, model, advice):
    set_facts(old_run, stopped_by=None, settings=fact(old_run, "settings") | {"models": [{"name": model}]})
    assert advice in str(funsearch.open_run(old_run))
    assert advice.replace("-q", "...") in words(report(old_run))


def test_evaluate_scores_the_other_files_and_exits_2(old_run):
    Path("good.py").write_text("def priority():\n    return 2\n")
    Path("empty.py").write_text("")
    done = cli("evaluate", "spec.py", "nope.py", "good.py", "empty.py", "-i", "8", "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["score"], each["unreadable"]) for each in lines] == [
        (None, True),
        (2, False),
        (None, False),
    ]
    assert done.returncode == 2
