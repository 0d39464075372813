"""Naming many instances at once, and making them count equally."""

import pytest

import funsearch
from funsearch import UsageError
from funsearch.api.problem_and_pool import open_problem
from funsearch.problems.load import load_problem
from testbed import cli
from testbed.mock_model import fenced

ITEMS = "3\n10\n6\n5\n4\n"
SPEC = """
import funsearch

@funsearch.run
def evaluate(n, w=1):
    return f(n) * w

@funsearch.evolve
def f(n):
    return 1
"""
# The seed scores `scale` on each instance.
SCALED = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Do well.", "def f(scale):\\n    return 1\\n", instances=["scale=1"])

@hookimpl
def funsearch_solve(candidate, instance):
    return candidate(instance)

@hookimpl
def funsearch_evaluate(solution, instance):
    return solution * instance
"""
SEARCH = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Do well.", "def search(scale, attempt):\\n    return 1\\n", ["scale=1"], seconds=1)

@hookimpl
def funsearch_evaluate(solution, instance):
    return solution * instance
"""


def labels(problem, *texts):
    task = open_problem(problem, texts).task
    assert load_problem(task).task.instances == task.instances
    return list(task.instances)


def test_ranges():
    assert labels("capset", "n=3..5", "N = 2 .. 2") == ["n=3", "n=4", "n=5", "n=2"]
    pairs = labels("cyclegraphs", "num_nodes=5..6,n=1..2")
    assert pairs == [f"num_nodes={nodes},n={n}" for nodes in (5, 6) for n in (1, 2)]
    assert labels("binpacking", "uniform-120,seed=1..2") == ["uniform-120,seed=1", "uniform-120,seed=2"]


def test_an_instance_that_is_named_twice_counts_once():
    assert labels("capset", "n=4..5", "n=5..6", "N = 4") == ["n=4", "n=5", "n=6"]


def test_the_inputs_of_a_spec(tmp_path):
    (spec := tmp_path / "spec.py").write_text(SPEC)
    assert labels(spec, "-1..0", "n=3..4,w=2", "'3..4'") == ["-1", "0", "n=3,w=2", "n=4,w=2", "'3..4'"]
    for name in "ab":
        (tmp_path / f"{name}.json").write_text("[1]")
    assert labels(spec, f"{tmp_path}/*.json") == [f"{tmp_path}/{name}.json#0" for name in "ab"]


def test_a_folder_or_glob_of_files(tmp_path):
    (folder := tmp_path / "set [a]").mkdir()
    for name in ("10.txt", "2.txt", "[3].dat", ".hidden"):
        (folder / name).write_text(ITEMS)
    (folder / "empty").mkdir()
    files = [f"file={folder}/{name}" for name in ("2.txt", "10.txt", "[3].dat")]
    assert labels("binpacking", f"file={folder}") == files
    assert labels("binpacking", f"file={tmp_path}/*/*.txt", files[2]) == files
    assert len(labels("binpacking", f"file={folder},shuffle=1..2")) == 6
    for nothing in (folder / "empty", folder / "*.csv"):
        with pytest.raises(UsageError, match="there is no file in"):
            labels("binpacking", f"file={nothing}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed=5..3", "write 3..5"),
        ("seed=0..9999999999999999999", "limit of 1,000"),
        ("seed=0..99,items=1..100", "limit of 1,000"),
        ("seed=3-5", r"write a range such as seed=4\.\.6"),
        ("seed=3,5", "or repeat -i"),
        ("data/*.txt", "write file=data/"),
        ("items=0..2", "items=0: expected a whole number"),
    ],
)
def test_a_bad_range_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        labels("binpacking", text)


def test_a_solution_is_for_one_instance(tmp_path):
    with pytest.raises(UsageError, match="several instances"):
        funsearch.verify("capset", tmp_path / "cap.txt", "n=3..4")


def test_evaluate_labels_raw_scores_of_any_sign(tmp_path):
    (problem := tmp_path / "problem.py").write_text(SCALED)
    (file := tmp_path / "f.py").write_text("def f(scale):\n    return 4\n")
    done = cli("evaluate", problem, file, "-i", "scale=-1..1", "-i", "scale=1000", "--normalise")
    first, *rows = done.stdout.splitlines()
    assert ": 1 (verified, in multiples of the seed's scores)" in first
    assert [row.split() for row in rows] == [[f"scale={n}", str(4 * n)] for n in (-1, 0, 1, 1000)]
    assert "scores 0 on scale=0" in done.stderr


@pytest.mark.parametrize("minimise", [False, True])
def test_the_largest_instance_does_not_decide_alone(tmp_path, minimise):
    sign, problem = -1 if minimise else 1, tmp_path / "problem.py"
    problem.write_text(SCALED.replace('"])', f'"], minimise={minimise})'))
    bodies = iter(["1 if abs(scale) == 1 else 2", "5 if abs(scale) == 1 else 1", "4"])

    def model(_):
        return fenced(f"def f(scale):\n    return {next(bodies)}\n")

    instances, options = [f"scale={sign}", f"scale={sign * 1000}"], {"tune": False, "workers": 1}
    run = funsearch.search(
        problem, instances, model=model, samples=2, normalise=True, out=tmp_path / "run", **options
    )
    assert (run.summary().seed_score, run.best().score, run.best().scores) == (
        sign,
        3 * sign,
        (5 * sign, 1000 * sign),
    )
    with pytest.raises(UsageError, match="cannot change `normalise`"):
        funsearch.resume(run.directory, model=model, normalise=False)
    problem.write_text(problem.read_text() + "# A new version keeps the scales.\n")
    assert funsearch.resume(run.directory, model=model, samples=3).summary().best_score == 4 * sign


def test_the_tuner_weighs_instances_equally(tmp_path):
    # Raising the constant gains 100% on the small instance for each 10% that the large one loses.
    score = "min(solution, 3) if instance == 1 else 1100 - 100 * solution"
    (problem := tmp_path / "problem.py").write_text(SCALED.replace("solution * instance", score))
    (file := tmp_path / "f.py").write_text("def f(scale):\n    return 1.5\n")
    result = funsearch.tune(problem, file, "scale=1..2", normalise=True, time=1, workers=1, seed=0)
    assert result.start_score == pytest.approx(1.225)
    assert result.best_score == pytest.approx(1.9, abs=0.1)


def test_a_search_counts_records_and_weighs_them_equally(tmp_path):
    (problem := tmp_path / "problem.py").write_text(SEARCH)
    reply = fenced("def search(scale, attempt):\n    return 5 if scale == 1 else 1\n")
    options = {"samples": 1, "normalise": True, "workers": 1, "out": tmp_path / "run"}
    summary = funsearch.search(problem, ["scale=1", "scale=1000"], model=lambda _: reply, **options).summary()
    assert (summary.best_score, summary.best_program_score, summary.seed_score) == (3, 3, 1)
    assert [each.best for each in summary.scores] == [5, 1000]
    assert (summary.new_bests, summary.models[0].new_bests) == (1, 1)
