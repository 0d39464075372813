"""Mistakes with a problem's files get a message that says what to do."""

import logging

import pytest

import funsearch

HOOKS = """
from pathlib import Path
import numpy as np
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="t", seed="def priority(x):\\n    return x\\n")

@hookimpl
def funsearch_solve(candidate):
    return candidate({solve})

@hookimpl
def funsearch_evaluate(solution):
    return solution * {evaluate}
"""
SPEC = "import funsearch\n{}\n@funsearch.run\ndef run():\n    return f()\n@funsearch.evolve\ndef f():\n    return 1\n"
READ = "float(np.loadtxt('weight.txt'))"


@pytest.fixture
def search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weight.txt").write_text("3")

    def run(text, **settings):
        (tmp_path / "mine.py").write_text(text)
        return funsearch.search("mine.py", model="none", samples=0, workers=1, out="run", **settings)

    return run


@pytest.mark.parametrize(
    "text",
    [
        HOOKS.format(solve=READ, evaluate=1),
        HOOKS.format(solve=1, evaluate="int(open('weight.txt').read())"),
        HOOKS.format(solve=1, evaluate=1) + "(Path(__file__).parent / 'weight.txt').read_text()",
        HOOKS.format(solve=1, evaluate=1) + READ,
        SPEC.format("open('weight.txt')"),
    ],
    ids=["solve", "evaluate", "import", "relative at import", "spec"],
)
def test_a_forgotten_readable(search, text, tmp_path):
    with pytest.raises(funsearch.FunSearchError, match=r"weight\.txt is out of reach.*--readable") as caught:
        search(text)
    assert not any(word in str(caught.value) for word in ("No such", "Traceback", "funsearch-problem-"))
    assert not (tmp_path / "run/run.sqlite").exists()  # So the mended command may have the same --out.


def test_a_changed_data_file_is_named(search, tmp_path, caplog):
    run = search(HOOKS.format(solve=1, evaluate=READ), readable=["weight.txt"])
    (tmp_path / "weight.txt").write_text("4")
    with pytest.raises(funsearch.FunSearchError, match=r"the data file \S+weight.txt, which has changed"):
        run.figures()
    with caplog.at_level(logging.INFO, "funsearch"):
        assert funsearch.resume("run").best().score == 4
    assert "The data file weight.txt has changed" in caplog.text and "mine.py has changed" not in caplog.text


@pytest.mark.parametrize("line", ["from funsearch.utils import x", "from funsearch import utils"])
def test_a_module_of_a_fork(search, line):
    with pytest.raises(
        funsearch.FunSearchError, match=r"has no funsearch\.utils.*copy its file beside the spec"
    ):
        search(SPEC.format(line))
