"""Lists and arrays as solutions, in `verify`, `start_solution` and `add`."""

from fractions import Fraction

import numpy as np
import pytest

import funsearch
from funsearch import wire
from funsearch.api.problem_and_pool import open_problem
from funsearch.api.start_solutions import read_start_solutions

CAP = [[0, 0], [0, 1], [1, 0], [1, 1]]
DISCS = [[0.25, 0.25, 0.125], [0.75, 0.75, 0.25]]


@pytest.mark.parametrize(
    "given",
    [
        CAP,
        np.array(CAP),
        np.array(CAP, object),
        set(map(tuple, CAP)),
        list(np.array(CAP)),
        {"n=2": CAP},
        "00\n01\n10\n11",
    ],
)
def test_verify_takes_any_form(given):
    assert funsearch.verify("capset", given, {"n": 2}).score == 4


def test_verify_checks_it_like_a_file():
    assert not funsearch.verify("capset", [*CAP, [2, 2]], "n=2").valid
    assert not funsearch.verify("circles", [[0.5 + 2**-53, 0.5, 0.5]], "n=1").valid
    assert funsearch.verify("capset", {"n=2": CAP}).score == 4
    assert funsearch.verify("cornerfree", [[0], [1]], "p=2,n=1").score == 2
    for given, cause in (([[Fraction(1, 2)]], "Fraction"), ({"n=3": CAP}, "only for n=3")):
        with pytest.raises(funsearch.UsageError, match=cause):
            funsearch.verify("capset", given, "n=2")


@pytest.mark.parametrize(
    ("given", "count"),
    [
        (DISCS, 1),
        (np.array(DISCS), 1),
        ([DISCS], 1),
        ([np.array(DISCS)] * 2, 2),
        ({"n=2": DISCS}, 1),
        ([], 0),
    ],
)
def test_one_solution_is_told_from_several(given, count):
    found = read_start_solutions(open_problem("circles", "n=2"), given)
    assert [wire.decode(content).tolist() for _, content in found] == [DISCS] * count


def test_the_rows_of_an_invalid_set_are_not_several_solutions():
    with pytest.raises(funsearch.UsageError, match="invalid for n=2"):
        read_start_solutions(open_problem("capset-search", "n=2"), [*CAP, [2, 2]])


def test_a_run_begins_from_a_list_and_takes_an_array(tmp_path):
    options = {"model": "none", "seconds": 0.1, "time": 100, "target": 0.1, "workers": 1}
    run = funsearch.search("circles", "n=2", start_solution=DISCS, out=tmp_path / "run", **options)
    assert run.summary().start_score == 0.375
    (added,) = funsearch.add(run, np.array([[0.25, 0.25, 0.25], [0.75, 0.75, 0.25]]), workers=1)
    assert (added.kind, added.score) == ("solution", 0.5)
    assert funsearch.verify("circles", run.solutions()).score == run.summary().best_score
    with pytest.raises(funsearch.UsageError, match="invalid for n=2"):
        funsearch.add(run, [[0.5, 0.5, 0.5]] * 2)
    with pytest.raises(funsearch.UsageError, match="not a"):
        funsearch.add(run, 3)
