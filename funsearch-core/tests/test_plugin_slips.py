"""A plugin's slip gets a message that names the plugin and the fix, and leaves no dead run."""

import re
import sys

import pytest

import funsearch
from funsearch import FunSearchError
from funsearch.api.configuration import configure_resume
from funsearch.api.searching import first_prompt
from funsearch.errors import PluginError
from funsearch.testing import check_problem
from testbed import TRIVIAL_PROBLEM

BACKEND = """
from funsearch import *

def fail(error):
    raise error

def complete(request):
    return {answer}

@hookimpl
def funsearch_backend(model):
    return {backend}

@hookimpl
def funsearch_chats(model):
    return {chats}
"""
PROBLEM = """
import numpy as np
from funsearch import Skeleton, hookimpl

WEIGHT = 2

def priority(x):
    return {seed}

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="t", seed=priority)

@hookimpl
def funsearch_solve(candidate):
    return {solve}

@hookimpl
def funsearch_evaluate(solution):
    return {score}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(backend="Backend(complete)", answer="Response(['no code'])", chats=None):
        (tmp_path / "slips.py").write_text(BACKEND.format(backend=backend, answer=answer, chats=chats))
        (folder := tmp_path / "slips-1.dist-info").mkdir()
        (folder / "METADATA").write_text("Name: slips\nVersion: 1\n")
        (folder / "entry_points.txt").write_text("[funsearch.backends]\nslips = slips\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield write
    sys.modules.pop("slips", None)


def search(folder, problem=TRIVIAL_PROBLEM, model="mine", **settings):
    return funsearch.search(
        problem, model=model, samples=1, workers=1, tune=False, out=folder / "run", **settings
    )


def problem(folder, seed="x", solve="candidate(1)", score="solution"):
    (folder / "mine.py").write_text(PROBLEM.format(seed=seed, solve=solve, score=score))
    return folder / "mine.py"


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        ("complete", "must return a Backend, not a function"),
        ("Backend(None)", "Backend.complete = None: expected a function"),
        ("Backend(complete, price=(1, 2))", "Backend.price = (1, 2): expected a Price(input, output)"),
        ("Backend(complete, price=Price(1, float('nan')))", "Backend.price"),
        ("Backend(complete, price_for=lambda tokens: 3)", "Backend.price_for"),
        ("Backend(complete, concurrency=0)", "Backend.concurrency = 0"),
        ("Backend(complete, max_tokens='many')", "Backend.max_tokens"),
        ("Backend(complete, chat='no')", "Backend.chat"),
        ("Backend(complete, close=None)", "Backend.close"),
    ],
)
def test_a_wrong_backend(install, tmp_path, backend, cause):
    install(backend)
    with pytest.raises(PluginError, match=f"backend of mine .*{re.escape(cause)}"):
        search(tmp_path)
    assert not (tmp_path / "run/run.sqlite").exists()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Response('text')", "Response.texts"),
        ("Response(['x'], input_tokens='12')", "Response.input_tokens = '12'"),
        ("Response(['x'], cost=-1)", "Response.cost = -1"),
        ("Response(['x'], cut_off=True)", "Response.cut_off"),
        ("fail(ModelUnavailable('busy', retry_after='3'))", "ModelUnavailable.retry_after = '3'"),
        ("fail(PromptTooLong)", "raised PromptTooLong)"),
        ("fail(ModelError)", "raised ModelError"),
    ],
)
def test_a_wrong_answer(install, tmp_path, answer, cause):
    install(answer=answer)
    with pytest.raises(FunSearchError, match=f"backend of mine .*{re.escape(cause)}"):
        search(tmp_path)
    assert funsearch.open_run(tmp_path / "run").summary().state == "stopped"


@pytest.mark.parametrize("chat", [True, False])
def test_prompt_and_run_cannot_disagree(install, tmp_path, chat):
    install(f"Backend(complete, chat={chat})", chats=not chat)
    with pytest.raises(PluginError, match=f"Backend.chat = {chat}, but its funsearch_chats gave {not chat}"):
        search(tmp_path)
    assert first_prompt(TRIVIAL_PROBLEM, model="mine").startswith("You are") is not chat


def test_a_plugin_keeps_options_that_litellm_would_refuse(install, tmp_path):

    install()
    stored = {"islands": 10, "models": [{"name": "mine", "options": {"model": "large"}}]}
    assert configure_resume(stored, None, "mine", {})[0].models[0].options == {"model": "large"}


@pytest.mark.parametrize("score", ["True", "np.all(solution)"])
def test_a_boolean_is_no_score(tmp_path, score):
    with pytest.raises(FunSearchError, match=r"returned True, not a score.*raise InvalidSolution"):
        search(tmp_path, problem(tmp_path, score=score), "none")


def test_a_seed_that_uses_a_global_of_its_module(tmp_path):
    advice = re.escape("Skeleton(helpers={'WEIGHT': WEIGHT})")
    with pytest.raises(FunSearchError, match=advice):
        search(tmp_path, problem(tmp_path, seed="WEIGHT * x"), "none")
    with pytest.raises(AssertionError, match=advice):
        check_problem(tmp_path / "mine.py")
    with pytest.raises(FunSearchError, match="NameError") as caught:
        search(tmp_path, problem(tmp_path, solve="candidat(1)"), "none")
    assert "helpers" not in str(caught.value)
