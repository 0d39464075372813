"""`add`, `prompt DIR` and `--start DIR`: a person as the model."""

import json
import os
import re
import subprocess
import sys

import pytest

import funsearch
from testbed import CANDIDATES, FUNSEARCH, ROOT, cli, json_lines, known_scores
from testbed.mock_model import capset_program, fenced

SCORES = known_scores("capset")["n=6"]
GOOD = max(SCORES, key=SCORES.get)


@pytest.fixture
def stopped(tmp_path):
    return funsearch.search("capset", "n=6", model="none", samples=0, workers=1, out=tmp_path / "run")


def test_a_stopped_run_scores_what_is_added(stopped, tmp_path):
    (tmp_path / "fails.py").write_text("def priority(el, n):\n    return el[99]\n")
    (tmp_path / "typo.py").write_text("def priority(el, n:\n    return 1\n")
    files = [tmp_path / "typo.py", GOOD, tmp_path / "fails.py", GOOD]
    done = cli("add", stopped.directory, *files, "--instructions", "Try quadrics.", "--json", "--workers", 1)
    results = json_lines(done.stdout)
    assert [each["status"] for each in results][1:] == ["ok", "exception", "duplicate"]
    assert (results[0]["score"], results[1]["score"], done.returncode) == (None, SCORES[GOOD], 1)
    summary = stopped.summary()
    assert (summary.best_score, summary.samples, summary.stopped_by) == (SCORES[GOOD], 0, "samples")
    assert stopped.best().origin == "user"
    assert not list((stopped.directory / "inbox").iterdir())

    prompts = []
    funsearch.resume(
        stopped.directory, model=lambda prompt: prompts.append(prompt) or "", samples=1, tune=False
    )
    assert "Try quadrics." in prompts[0] and f"{SCORES[GOOD]:g}" in prompts[0]


def test_a_reply_to_the_next_prompt_is_read_as_a_models_would_be(stopped, tmp_path):
    program = "WEIGHT = 0\n\ndef priority(el, n):\n    return (n - el.count(0)) % 3 == WEIGHT\n"
    (tmp_path / "first.py").write_text(program)
    (first,) = funsearch.add(stopped.directory, tmp_path / "first.py", workers=1)
    before = (stopped.directory / "run.sqlite").read_bytes()
    assert "WEIGHT = 0" in cli("prompt", stopped.directory).stdout
    assert (stopped.directory / "run.sqlite").read_bytes() == before

    (tmp_path / "reply.md").write_text("Another class:\n" + fenced(program.replace("= 0\n", "= 1\n")))
    (second,) = funsearch.add(stopped.directory, tmp_path / "reply.md", workers=1)
    sample = list(stopped.samples())[-1]
    assert (sample.id, sample.status) == (second.id, "ok") and first.id in sample.parents


def test_the_example_in_the_manual(tmp_path):
    reply, script = re.findall(
        r"^```\w+\n(.*?)^```", (ROOT.parent / "docs/steering.md").read_text(), re.S | re.M
    )
    (tmp_path / "reply.py").write_text(reply)
    script = script.replace("--time 10s", "--time 2s")  # The tuner need not get far here.
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    run = funsearch.open_run(tmp_path / "mine")
    assert [(each.origin, each.score) for each in run.samples()][:2] == [("seed", 64), ("user", 75)]
    assert run.summary().stopped_by == "time"


def test_a_live_run_takes_programs_and_hints(tmp_path):
    out = tmp_path / "run"
    command = [
        "run",
        "capset",
        "-i",
        "n=6",
        "--model",
        "none",
        "--no-tune",
        "--time",
        "200s",
        "--workers",
        "1",
    ]
    command += ["--target", str(SCORES[GOOD]), "--out", out, "--json"]
    with subprocess.Popen([*FUNSEARCH, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as live:
        try:
            next(line for line in live.stderr if b"funsearch add" in line)
            funsearch.add(out, instructions="Mind the $code.")
            assert "Mind the $code." in funsearch.next_prompt(out) and live.poll() is None
            assert funsearch.add(out, GOOD)[0].score == SCORES[GOOD]
            assert json.loads(live.communicate(timeout=100)[0])["stopped_by"] == "target"
        finally:
            live.kill()


def test_a_hint_reaches_a_running_model(tmp_path):
    out, prompts = tmp_path / "run", []

    def model(prompt):
        prompts.append(prompt)
        if len(prompts) == 1:
            funsearch.add(out, instructions="Count the zeros.")
        return capset_program(len(prompts))

    funsearch.search("capset", "n=4", model=model, samples=2, tune=False, workers=1, out=out)
    assert ["Count the zeros." in prompt for prompt in prompts] == [False, True]


def test_a_solution_joins_a_search_and_is_credited_to_the_user(tmp_path):
    run = funsearch.search("circles", "n=2", seconds=0.01, samples=0, workers=1, out=tmp_path / "run")
    (tmp_path / "two.txt").write_text("0.25 0.25 0.25\n0.75 0.75 0.25\n")
    (tmp_path / "bad.txt").write_text("0.25 0.25 0.25\n0.3 0.3 0.25\n")
    with pytest.raises(funsearch.UsageError, match="overlap"):
        funsearch.add(run.directory, [tmp_path / "two.txt", tmp_path / "bad.txt"])
    assert run.summary().search.start_score is None
    (added,) = funsearch.add(run.directory, tmp_path / "two.txt", workers=1)
    assert (added.kind, added.score, run.summary().search.start_score) == ("solution", 0.5, 0.5)


@pytest.mark.parametrize(("arguments", "words"), [((), "nothing to add"), (("set.txt",), "holds no program")])
def test_what_cannot_be_added(stopped, tmp_path, arguments, words):
    (tmp_path / "set.txt").write_text("0 0 0 0 0 0\n")
    done = cli("add", stopped.directory, *arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr


def test_start_carries_a_runs_best_programs_over(stopped, tmp_path, caplog):
    (tmp_path / "six.py").write_text("def priority(el, n):\n    return el[5] - el[0] * el[1]\n")
    funsearch.add(stopped.directory, [CANDIDATES / "capset/01.py", tmp_path / "six.py"], workers=1)
    options = {"model": "none", "samples": 0, "workers": 1, "out": tmp_path / "five"}
    smaller = funsearch.search("capset", "n=5", start=stopped.directory, **options)
    assert sorted(sample.status for sample in smaller.samples()) == ["exception", "ok", "ok"]
    assert "Program 3 of" in caplog.text and "IndexError" in caplog.text
