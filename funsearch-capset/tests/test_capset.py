import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import funsearch
import funsearch_capset as capset
from funsearch.testing import check_problem
from testbed import baseline, published
from testbed import set_problems as shared


def test_conforms():
    check_problem("capset", "n=4")


def test_known_scores():
    shared.assert_known_scores("capset")


@shared.quick
@given(st.integers(1, 5), shared.recipes)
def test_agrees_with_baseline(n, recipe):
    shared.assert_agrees(capset, n, baseline.capset, [n], recipe)


@shared.quick
@given(st.integers(1, 4), st.data())
def test_check_agrees_with_definition(n, data):
    rows = data.draw(st.lists(st.tuples(*[st.integers(0, 2)] * n), unique=True, max_size=9))
    if all((np.sum(three, axis=0) % 3).any() for three in itertools.combinations(rows, 3)):
        assert capset.funsearch_evaluate(rows, n) == len(rows)
    else:
        with pytest.raises(funsearch.InvalidSolution, match="lie on a line"):
            capset.funsearch_evaluate(rows, n)


def test_published_set(tmp_path):
    file = published("capset/n8_size512.txt")
    verdict = funsearch.verify("capset", file, "n=8")
    assert verdict.score == verdict.references["FunSearch paper"] == 512
    rows = funsearch.kit.read_solution(file.read_text())
    third = -(rows[0] + rows[1]) % 3
    assert str(third.tolist()) in shared.verify_rows("capset", "n=8", [*rows, third], tmp_path).error


def test_refuses_large_instance():
    with pytest.raises(funsearch.UsageError, match="from 1 to 14"):
        funsearch.evaluate("capset", [], "n=15")


@pytest.mark.parametrize("n", [1, 2, 3, 8, 14])
def test_picture(n):
    shared.assert_small_svg(capset.funsearch_picture(np.indices((2,) * n).reshape(n, -1).T, n))


def test_readme(tmp_path):
    shared.assert_readme_runs(Path(__file__).parents[1] / "README.md", tmp_path)
