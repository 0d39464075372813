"""A tuned program says what it does: it has no dead branches, and no unmarked comments on what changed."""

import contextlib
import copy
import itertools
import re
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funsearch
from funsearch.api.problem_and_pool import open_problem
from funsearch.program.loading import load_function
from funsearch.program.source import Source
from funsearch.tuning.comments import marked, with_former_values
from funsearch.tuning.conditions import settled
from funsearch.tuning.pruning import pruned


def program(body):
    return "def f(a, b):\n" + textwrap.indent(body, "    ") + "\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Odd ones.\nif False:  # rare\n    a += 1\n\nreturn a", "\nreturn a"),
        ("# Gone.\nif False:\n    a = 1\nelif b:\n    a = 2\nreturn a", "if b:\n    a = 2\nreturn a"),
        ("if False:\n    a = 1  # x\nelse:\n    # y\n    a = 2  # z\nreturn a", "# y\na = 2  # z\nreturn a"),
        (
            "if b:\n    a = 1\nelif True:\n    a = 2\nelse:\n    a = 3  # x",
            "if b:\n    a = 1\nelse:\n    a = 2",
        ),
        ("if True: return a\nreturn b", "return a"),
        ("return 2 * (a + b if True else 3)", "return 2 * (a + b)"),
        ("return 2 * np.where(False, 3, a - b)", "return 2 * (a - b)"),
        ("return 1 if (a or b) and True and b else 2", "return 1 if (a or b) and (b) else 2"),
        ("a[(b > 3) & (True)] += 1\na[False] *= 2\nreturn a", "a[b > 3] += 1\nreturn a"),
        (
            "return a + 3 * sum(x for x in b if False) + sum(x for x in b if True)",
            "return a + sum(x for x in b)",
        ),
        ("return 1 if a > 6 and False else 2", "return 2"),
        ("return a + sum(x for x in b if False or False)", "return a"),
        ("c, d = 0, 0.0\nreturn a + c / 3 - 2 * abs(d) ** 2", "return a"),
        ("# None.\nc = len([x for x in b if False])\nreturn a - c", "return a"),
        ("c = 0 * b\nc[1] = 2\nreturn a + c", "c = 0 * b\nc[1] = 2\nreturn a + c"),
        ("bonus = np.where(False, b, 0.0)\nreturn a + 2 * bonus - 0.5 * 1", "return a - 0.5"),
    ],
)
def test_known_conditions_are_folded(before, after):
    assert pruned(program(before), program(before)) == program(after)


TESTS = st.recursive(
    st.sampled_from(["True", "False", "a > 0", "b != 1"]),
    lambda inner: st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or", "&", "|"]), inner),
    max_leaves=3,
)
STATEMENTS = st.recursive(
    st.sampled_from(["a += 2  # up", "# down\nb -= a", "return a * 7"])
    | st.builds("a = 3 * (a - 1 if {} else b + 1)".format, TESTS),
    lambda inner: st.one_of(
        st.builds("{}\n{}".format, inner, inner),
        st.builds(
            lambda branches, last: (
                "el".join(f"if {test}:\n{textwrap.indent(body, '  ')}\n" for test, body in branches)
                + (f"else:\n{textwrap.indent(last, '    ')}" if last else "")
            ),
            st.lists(st.tuples(TESTS, inner), min_size=1, max_size=3),
            st.none() | inner,
        ),
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(STATEMENTS)
def test_folding_keeps_the_meaning_and_leaves_no_known_test(body):
    text = program(f"{body}\nreturn a + 100 * b")
    short = marked(pruned(text, text), text)
    assert "if True:" not in short and "if False:" not in short
    before, after = (load_function(each, "f", {}) for each in (text, short))
    assert all(before(*each) == after(*each) for each in itertools.product(range(-1, 3), repeat=2))


COMMENTED = '''\
WEIGHT = 2  # Pairs count double.

def helper(é):
    """Adds one."""
    return é + 1

def f(a, b):
    r"""
    Weighs pairs.
    """
    # The base, which is
    # a third.
    base = helper(a)
    base /= 3

    # Then the pairs.
    label = "# no comment"
    return (base + WEIGHT * b  # the sum
            + 4)  # noqa
'''


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("= 2", "= 5", ["Pairs count", "Weighs", "Then the", "the sum"]),
        ("+ 1", "+ 2", ["Adds one", "Weighs"]),
        ("/= 3", "/= 4", ["Weighs", "The base"]),
        ("+ 4", "+ 9", ["Weighs", "Then the", "the sum"]),
        ("+ 4", "+ 4", []),
    ],
)
def test_only_remarks_on_what_changed_are_marked_and_only_once(old, new, stale):
    expected = changed = COMMENTED.replace(old, new)
    for start in stale:
        expected = expected.replace(start, f"Before tuning: {start}")
    assert marked(changed, COMMENTED) == expected == marked(expected, COMMENTED)


@pytest.mark.parametrize(
    ("line", "noted"),
    [
        ("CAPACITY = 100", "CAPACITY = 84  # Before tuning: CAPACITY = 100"),
        ("é: int = 100  # Full.", "é: int = 84  # Before tuning: é: int = 100  # Full."),
        ("c = [1, -100 / 3]", "c = [1, -84 / 3]  # Before tuning: c = [1, -100 / 3]"),
        ("c = 100 * a", "c = 84 * a"),
        ("c = 100; d = 1", "c = 84; d = 1"),
    ],
)
def test_a_named_constant_keeps_its_first_value_beside_it(line, noted):
    before = program(f"same = 7\n{line}\nreturn a")
    after = marked(with_former_values(before.replace("100", "84"), Source(before)), before)
    assert after == program(f"same = 7\n{noted}\nreturn a")
    again = after.replace("84", "90")
    assert marked(with_former_values(again, Source(after)), after) == again


PROBLEM = """
import numpy as np
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Come near 7.", "def f(x, row):\\n    return x\\n", minimise=True)

@hookimpl
def funsearch_solve(candidate):
    return [float(np.sum(candidate(x, np.arange(4.0)))) for x in (1, 2, 3)]

@hookimpl
def funsearch_evaluate(solution):
    return max(abs(sum(solution) - 70), 30)
"""
START = '''\
def f(x, row):
    """Rewards big ones."""
    if len(row) < True:
        return x
    # Never, though it would take a proof.
    if x * x == x + x + x + x:
        x = -x

    odd = row > row.sum() + x
    row[odd] *= x
    # It widens the result, so it has to stay.
    wide = np.where(row > row + x, row, x)
    return 0.5 * wide[-True] + x * (x % x > x) - x * (x, x).count(-x) + row.max()
'''
TUNED = '''\
def f(x, row):
    """Before tuning: Rewards big ones."""
    if len(row) < True:
        return x

    # Before tuning: It widens the result, so it has to stay.
    wide = np.where(row > row + x, row, x)
    return WEIGHT * wide[-True] + row.max()
'''


def test_tuning_drops_what_never_held_unless_it_guards_or_costs_score(tmp_path):
    (tmp_path / "near.py").write_text(PROBLEM)
    (file := tmp_path / "start.py").write_text(START)
    result = funsearch.tune(tmp_path / "near.py", file, time=2, workers=1, seed=0)
    weight = result.source.split("return ")[-1].split()[0]
    assert result.source.endswith(TUNED.replace("WEIGHT", weight))
    file.write_text(result.source)
    assert funsearch.evaluate(tmp_path / "near.py", file)[0].score == result.best_score < result.start_score


# One constant to tune. `True` stands for 1, so that the conditions stay as they are.
COUNTING = """\
def f(x, row):
    n = len(row)
    if n == True:
        x = -x
    hits = []
    for each in row[row < -x]:
        x += each
    for each in row:
        if each == -x:
            hits.append(each)
    # How many are far.
    far = sum(True for each in row if each == -x)
    mask = row == -x
    low, high = np.sum(row < -x), mask.sum()
    return 0.5 * x + far / x + len(hits) + np.mean(mask) + low - np.count_nonzero(row == -x) + high
"""
WITH_A_NAN = """\
def f(x, row):
    if x * x == -x:
        return x
    return 0.5 * x + np.isnan(x + float(x < -x) * np.inf)
"""


def tuned_lines(folder, start, problem=PROBLEM):
    (folder / "near.py").write_text(problem)
    result = funsearch.tune(folder / "near.py", start, time=1, workers=1, seed=0)
    assert funsearch.evaluate(folder / "near.py", result.source)[0].score == result.best_score == 30
    return result.source[result.source.index("def f") :].splitlines()[1:]


def test_dead_counts_and_loops_go_and_a_branch_for_other_instances_stays(tmp_path):
    *kept, last = tuned_lines(tmp_path, COUNTING)
    assert kept == ["    n = len(row)", "    if n == True:", "        x = -x"]
    assert re.fullmatch(r" +return [\d.]+ \* x", last)


def test_a_zero_term_that_matters_does_not_keep_a_dead_branch(tmp_path):
    needs_the_term = PROBLEM.replace(", 30)", ", 30) + 1000 * (abs(solution[1] - 2 * solution[0]) < 0.5)")
    (line,) = tuned_lines(tmp_path, WITH_A_NAN, needs_the_term)
    assert "np.inf" in line


HALF_DEAD = """\
def f(x, row):
    weight = 0.5
    n = len(row)
    return weight * x + sum(row[i] == row[i] for i in range(n))
"""


def test_a_count_that_is_always_the_same_goes_and_a_weight_is_marked(tmp_path):
    # As with priorities, only differences matter.
    problem = PROBLEM.replace("sum(solution)", "9 * (solution[2] - solution[0])")
    weight, last = tuned_lines(tmp_path, HALF_DEAD, problem)
    assert weight.endswith("  # Before tuning: weight = 0.5") and last == "    return weight * x"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x in (1, 9)", "x == 1"),
        ("(x) not in [-9, 2, 2]", "(x) != 2"),
        ("x + (x > 5) in {1, 7, 3}", "x + (0) in {1, 3}"),
        ("x in (1, 2)", "x in (1, 2)"),
        ("n in (3, 9)", "n in (3, 9)"),
    ],
)
def test_numbers_that_never_match_go(tmp_path, before, after):
    (tmp_path / "near.py").write_text(PROBLEM)
    text = "def f(x, row):\n    n = x\n    return 2.0 if {} else 1.0\n"
    source = Source(text.format(before))
    server = SimpleNamespace(problem=open_problem(tmp_path / "near.py"), sandbox=InProcess())
    assert source.edited(settled(server, source, Source(source.text), 5)) == text.format(after)


class InProcess:
    """In place of the sandbox, which the tests above go through."""

    @contextlib.contextmanager
    def child(self, work, _seconds):
        sent = []
        work.func(work.args[0], *copy.deepcopy(work.args[1:]), sent.append)
        yield SimpleNamespace(receive=sent.pop)
