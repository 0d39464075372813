"""`best --standalone`: the folder, and its check in a Python that cannot import FunSearch."""

import json
import logging
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import funsearch
from funsearch.api.problem_and_pool import open_problem
from funsearch.api.start_programs import named_programs
from funsearch.attempt import Attempt
from funsearch.cli import main
from funsearch.plugins import PROBLEMS, installed
from funsearch.program.loading import only_defines
from funsearch.publishing import check_file
from funsearch.publishing.checks import add_check, write_files
from funsearch.publishing.layout import Layout, as_json
from funsearch.publishing.settings_file import model_options, settings_file
from testbed import cli, published

INSTANCES = {
    "admissible": ["n=6,w=4"],
    "admissible-symmetric": ["n=12,w=7", "n=9,w=6"],
    "autocorrelation": ["inequality=1"],
    "binpacking": ["sizes=uniform,items=30,sequences=2"],
    "binpacking-histogram": ["sizes=weibull,items=30,sequences=1"],
    "capset": ["n=3", "n=4"],
    "capset-search": ["n=3"],
    "circles": ["n=5"],
    "cornerfree": ["p=3,n=1", "p=2,n=2"],
    "cyclegraphs": ["num_nodes=7,n=2", "num_nodes=3,n=2"],
    "cyclegraphs-search": ["num_nodes=5,n=2"],
    "heilbronn": ["n=6"],
    "isosceles": ["n=6"],
}
# The verdicts of many files from one process.
EACH_FILE = """
import importlib.util, json, runpy, sys
assert importlib.util.find_spec("funsearch") is None
verdicts = []
for _, _, check in runpy.run_path("check.py")["CHECKS"]:
    for file in sys.argv[1:]:
        try:
            verdicts.append(float(check(file)))
        except Exception:
            verdicts.append(None)
print(json.dumps(verdicts))
"""
SIDON = """
from pathlib import Path
from typing import NamedTuple

import numpy as np

from funsearch import InvalidSolution, Skeleton, hookimpl, kit

class Range(NamedTuple):
    limit: int

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="Sidon", seed="def priority(x):\\n    return bonus(x)\\n", helpers={"bonus": abs})

@hookimpl
def funsearch_instance(parameters):
    return Range(int(parameters.file("file")))

@hookimpl
def funsearch_solve(candidate, instance):
    return np.array([0, 1, 3, 7])

@hookimpl
def funsearch_evaluate(solution: object, instance: Range) -> float:
    from kernels import repeats

    if repeats(kit.distinct_integers(solution, below=instance.limit)):
        raise InvalidSolution("a difference occurs twice")
    return solution.size * WEIGHT

WEIGHT = 0.5
"""
COUNT = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="Count", seed="def search(instance, attempt):\\n    return [1]\\n", seconds=0.1)

@hookimpl
def funsearch_evaluate(solution):
    return int(solution[0])
"""
KERNELS = """
from funsearch import kit

@kit.kernel
def repeats(numbers):
    seen = 0
    for a in numbers:
        for b in numbers:
            if a > b and seen >> (a - b) & 1:
                return True
            seen |= 1 << max(a - b, 0)
    return False
"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Runs a Python that has NumPy and nothing else."""
    site = tmp_path_factory.mktemp("site")
    for package in Path(np.__file__).parents[1].glob("numpy*"):
        (site / package.name).symlink_to(package)

    def run(folder, *arguments):
        command = [sys.executable, "-S", "-B", *arguments]
        environment = {"PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


def damaged(value, rng):
    """With one entry changed, dropped, repeated or added, somewhere."""
    if isinstance(value, dict):
        key = rng.choice(list(value))
        return value | {key: damaged(value[key], rng)}
    if not isinstance(value, list):
        near = [value + 1, value - 1, 0, 1, 2] if type(value) is int else [value * 1.01, value * 0.99, -value]
        return rng.choice([*near * 4, value + 0.5, float("nan"), float("inf"), str(value), True, None])
    at = rng.randrange(len(value))
    changed = damaged(value[at], rng)
    middle = rng.choice([[changed]] * 5 + [[], [value[at]] * 2, [value[at], changed]])
    return [*value[:at], *middle, *value[at + 1 :]]


def a_solution(problem, instance):
    if problem.name.endswith("-search"):  # Their kernels take long to load.
        return a_solution(open_problem(problem.name.removesuffix("-search"), instance.label), instance)
    if problem.name == "isosceles":
        return [[0, 0], [0, 1], [2, 4], [5, 5]]
    seed = problem.load(problem.seed)
    return (
        next(problem.search(seed, instance, Attempt(1, score=lambda _: 0.0)))
        if problem.is_search
        else problem.solve(seed, instance)
    )


def compare(bare, folder, problem, solutions):
    """The check and the plugin's `evaluate` must agree, to the last bit. Returns the scores."""
    layout = Layout(problem)
    checks = [problem.standalone_check(each) for each in problem.instances]
    layout.add("check.py", check_file.from_plugins_check(problem, checks, layout, solutions[:1]))
    files = [layout.add(f"{number}.json", as_json(each)) for number, each in enumerate(solutions)]
    write_files(layout.files, folder)
    assert layout.files["check.py"].count(b"\n") < 140 and b"funsearch" not in layout.files["check.py"]
    expected = []
    for file in files:
        try:
            expected.append(problem.evaluate(json.loads(layout.files[file]), problem.instances[0]))
        except funsearch.InvalidSolution:
            expected.append(None)
    done = bare(folder, "-c", EACH_FILE, *files)
    assert json.loads(done.stdout or "0") == expected, done.stderr
    return expected


def test_every_problem_of_ours_is_covered():
    assert {entry.name for entry in installed(PROBLEMS)} <= INSTANCES.keys()


@pytest.mark.parametrize(
    ("name", "label"),
    [(name, label) for name, labels in INSTANCES.items() for label in labels]
    + [("autocorrelation", "inequality=2")],
)
def test_the_check_agrees_with_evaluate(bare, tmp_path, name, label):
    problem, rng = open_problem(name, label), random.Random(1)
    built = a_solution(problem, problem.instances[0])
    solution = json.loads(as_json(built))
    scores = compare(bare, tmp_path, problem, [solution, *(damaged(solution, rng) for _ in range(200))])
    assert scores[0] is not None and None in scores
    assert float(bare(tmp_path, "check.py").stdout.split()[-1]) == scores[0]
    printed = problem.write_solution(built, problem.instances[0])
    (tmp_path / "printed.txt").write_text(printed, newline="\r\n")
    done = bare(tmp_path, "check.py", "printed.txt")
    if name == "cornerfree":  # It is printed without its weights.
        assert done.returncode == 2 and "must be JSON, in the form of solution.json" in done.stderr
    else:
        assert float(done.stdout.split()[-1]) == scores[0]
    refusal = bare(tmp_path, "-O", "check.py", f"{scores.index(None)}.json")
    assert refusal.returncode == 1 and "is refused" in refusal.stderr and not refusal.stdout


@pytest.mark.parametrize(
    ("name", "label", "solution", "score"),
    [
        ("circles", "n=2", [[0.25, 0.25, 0.25], [0.75, 0.25, 0.25]], 0.5),
        ("circles", "n=2", [[0.25, 0.25, 0.25], [0.75 - 2**-53, 0.25, 0.25]], None),
        ("circles", "n=1", [[0.5 + 2**-53, 0.5, 0.5]], None),
        ("heilbronn", "n=4", [[0, 0], [1e300, 0], [0, 1e-300], [1e300, 1e-300]], 0.5),
        ("heilbronn", "n=3", [[0, 0], [1, 1], [2, 2]], None),
        ("autocorrelation", "inequality=1", [0.0, 1e300, 5e-324], 6.0),
        ("autocorrelation", "inequality=2", [0.0, 0.0], None),
    ],
)
def test_the_check_rounds_nothing(bare, tmp_path, name, label, solution, score):
    assert compare(bare, tmp_path, open_problem(name, label), [solution]) == [score]


def test_the_published_circles_overlap(bare, tmp_path):
    discs = np.loadtxt(published("geometry/circles_n26.txt"))
    assert compare(bare, tmp_path, open_problem("circles"), [discs, discs * [1, 1, 1 - 1e-12]])[0] is None


def commands_in(folder):
    lines = re.findall(r"^    (funsearch .*)", (folder / "README.md").read_text(), re.MULTILINE)
    return [shlex.split(line)[1:] for line in lines]


def test_a_priority_run_on_several_instances(bare, tmp_path):
    reply = "def priority(el, n):\n    return float(np.count_nonzero(el) == 2)\n"
    run = funsearch.search(
        "capset", ["n=3", "n=4"], model=lambda _: reply, samples=1, tune=False, seed=77, out=tmp_path / "run"
    )
    folder = tmp_path / "new" / "paper"
    done = cli("best", run.directory, "--standalone", folder)
    assert done.stdout.split() == sorted(map(str, folder.iterdir())), done.stderr
    assert float(bare("/", str(folder / "check.py")).stdout.split()[-1]) == run.best().score
    readme = (folder / "README.md").read_text()
    assert all(each in readme for each in ("`n=4`", "| 77 |", "funsearch-core", "| Cost |", "| Model |"))
    assert str(tmp_path) not in readme + (folder / "settings.toml").read_text()
    assert json.loads(cli(*commands_in(folder)[0], "--json", cwd=folder).stdout)["score"] == run.best().score
    assert funsearch.verify("capset", folder / "solution-2.json", {"n": 4}).valid

    (folder / "check.py").write_text("mine")
    for taken in (folder, folder / "check.py"):
        with pytest.raises(funsearch.UsageError, match="name a new one"):
            run.publish(taken)
    assert (folder / "check.py").read_text() == "mine"


def test_a_search_publishes_the_chain_of_its_record(bare, tmp_path, capsys):
    (tmp_path / "start.txt").write_text("0.25 0.25 0.1\n0.75 0.75 0.1\n")
    options = {
        "seconds": 0.2,
        "workers": 1,
        "out": tmp_path / "run",
        "start_solution": tmp_path / "start.txt",
    }
    run = funsearch.search("circles", "n=2", model="none", time=20, target=0.4, **options)
    folder = tmp_path / "paper"
    run.publish(folder)
    (chain,), record = run.chains().values(), run.summary().best_score
    assert float(bare(folder, "check.py").stdout.split()[-1]) == record
    assert funsearch.verify("circles", folder / "solution.json", "n=2").score == record
    readme = (folder / "README.md").read_text()
    assert all(f"| {step.score!r} |" in readme for step in chain) and f"| {chain[-1].seed} |" in readme
    assert "seed program and CPU time, with no model" in readme and "no overlap is allowed" in readme
    for command in commands_in(folder):
        done = cli(*command, cwd=folder)
        assert done.returncode == 0, done.stderr

    main(["best", str(run.directory), "--json"], standalone_mode=False)
    shown = json.loads(capsys.readouterr().out)
    assert shown["record_score"] == record and "mean" in shown["score_is"]


def test_a_record_that_grew_from_a_start_names_its_finder(tmp_path):
    (tmp_path / "count.py").write_text(COUNT)
    (tmp_path / "start.txt").write_text("[5]")
    step = "def search(instance, attempt):\n    return [0] if attempt.best is None else [min(attempt.best[0] + 1, 7)]\n"
    options = {"start": step, "start_solution": tmp_path / "start.txt", "workers": 1, "out": tmp_path / "run"}
    funsearch.search(tmp_path / "count.py", model="none", time=100, target=7, **options).publish(
        tmp_path / "paper"
    )
    assert (tmp_path / "paper/program.py").read_text() == step
    readme = (tmp_path / "paper/README.md").read_text()
    assert re.search(r"\| 5 \| none: the user gave .*\n\| 6 .*the row above.*\n\| 7 .*\| user \|", readme)
    assert "building on a solution that the user gave, which scores 5." in readme
    assert "No model was asked in this run." in readme and "with no model" not in readme
    assert json.loads(next((tmp_path / "paper").glob("start-solution-*")).read_text()) == [5]


@pytest.fixture
def sidon(tmp_path):
    (tmp_path / "limit.txt").write_text("20")

    def run(text, kernels="def repeats(numbers):\n    return False\n"):
        (tmp_path / "kernels.py").write_text(kernels)
        (tmp_path / "sidon.py").write_text(text)
        instance = {"file": tmp_path / "limit.txt"}
        found = funsearch.search(
            tmp_path / "sidon.py", instance, model="none", samples=0, workers=1, out=tmp_path / "run"
        )
        found.publish(tmp_path / "paper")
        return found, tmp_path / "paper"

    return run


def test_a_check_is_made_from_a_third_partys_hooks(bare, sidon, tmp_path):
    run, folder = sidon(SIDON, KERNELS)
    assert "only defines its functions, which need the problem's bonus" in cli("best", run.directory).stderr
    assert str(tmp_path) not in (folder / "README.md").read_text() + (folder / "check.py").read_text()
    (tmp_path / "limit.txt").unlink()
    assert json.loads(cli(*commands_in(folder)[0], "--json", cwd=folder).stdout)["score"] == 2
    shutil.rmtree(folder / "problem")
    assert bare(folder, "check.py").stdout.endswith("valid, score 2\n")
    for numbers, cause in (("[0, 1, 2]", "occurs twice"), ("[0, 20]", "out of range"), ("[0.5]", "whole")):
        (folder / "solution.json").write_text(numbers)
        done = bare(folder, "check.py")
        assert done.returncode == 1 and cause in done.stderr


def test_a_check_that_cannot_do_without_funsearch_says_so(bare, sidon, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("funsearch"), "handlers", [caplog.handler])
    _, folder = sidon(SIDON.replace("* WEIGHT", "* weight()") + "weight = lambda: 0.5\n")
    assert re.search("with FunSearch.*could not be copied out", (folder / "README.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, folder / "check.py"], capture_output=True, text=True)
    assert done.stdout.endswith("valid, score 2\n"), done.stderr
    assert re.search("check.py needs FunSearch.*a lambda", caplog.text)
    done = bare(folder, "check.py")
    assert done.returncode == 2 and "'funsearch'" in done.stderr and "refused" not in done.stderr


def test_a_plugins_check_that_disagrees_is_not_published(sidon, tmp_path):
    wrong = "import functools\ndef size(solution):\n    return len(solution)\n@hookimpl\n"
    with pytest.raises(funsearch.FunSearchError, match=r"gives \[4.0\], but .* gives \[2.0\]"):
        sidon(SIDON + wrong + "def funsearch_standalone_check():\n    return functools.partial(size)\n")
    assert not (tmp_path / "paper").exists()


def test_a_spec_is_published_as_unverified(bare, tmp_path):
    (tmp_path / "weights.txt").write_text("3")
    (tmp_path / "spec.py").write_text(
        "import numpy as np\nimport funsearch\nWEIGHT = int(open('weights.txt').read())\n"
        "@funsearch.run\ndef evaluate(n):\n    return sum(priority(x) for x in range(n)) + np.random.rand()\n"
        "@funsearch.evolve\ndef priority(x):\n    return 0\n"
    )
    better = "def priority(x):\n    return WEIGHT * math.sqrt(x)\n"
    options = {"samples": 1, "tune": False, "workers": 1, "readable": [str(tmp_path / "weights.txt")]}
    run = funsearch.search(
        tmp_path / "spec.py", [4, 5], model=lambda _: better, out=tmp_path / "run", **options
    )
    run.publish(tmp_path / "paper")
    done = bare("/", str(tmp_path / "paper/check.py"))
    assert run.best().origin == "model" and float(done.stdout.split()[-1]) == run.best().score, done.stderr
    assert "the score is not verified" in (tmp_path / "paper/README.md").read_text()


def test_a_run_of_the_first_release(bare, tmp_path):
    run = funsearch.open_run(
        shutil.copytree(Path(__file__).parent / "stored_runs/format-1", tmp_path / "run")
    )
    run.publish(tmp_path / "paper")
    assert float(bare(tmp_path / "paper", "check.py").stdout.split()[-1]) == run.summary().best_score


WEIGHED = """
from pathlib import Path

import numpy as np

from funsearch import Skeleton, hookimpl

{top}

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="Weigh", seed="def priority(x):\\n    return 1.0\\n")

@hookimpl
def funsearch_solve(candidate):
    return [1]

@hookimpl
def funsearch_evaluate(solution):
    return {score}
"""


@pytest.fixture
def weighed(tmp_path, monkeypatch):
    """Writes a problem in alice/project/problems, to be opened from alice/project."""
    for name in ("alice/project/data", "alice/project/problems", "shared"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "weight.txt").write_text("3")
    monkeypatch.chdir(tmp_path / "alice/project")

    def write(score, top=""):
        Path("problems/weigh.py").write_text(
            WEIGHED.format(top=top, score=score).replace("TMP", str(tmp_path))
        )
        return "problems/weigh.py"

    return write


def checked(problem, solution, folder):
    """Publishes the check alone, with no run."""
    layout = Layout(problem)
    score = problem.evaluate(solution, problem.instances[0])
    check = add_check(
        problem, SimpleNamespace(solutions=[solution], summary=SimpleNamespace(best_score=score)), layout
    )
    write_files(layout.files, folder)
    return check, layout


@pytest.mark.parametrize(
    ("top", "path", "readable"),
    [
        ("", "'data/weight.txt'", "data/weight.txt"),
        ("", "'problems/weight.txt'", "."),
        ("", "Path(__file__).parent / '../data/weight.txt'", "data"),
        ("UP = Path(__file__).parent.parent", "UP / 'data/weight.txt'", "data"),
        ("FILE = Path(__file__).with_name('weight.txt')", "FILE", "problems/weight.txt"),
        ("", "'TMP/shared/weight.txt'", "../../shared"),
    ],
)
def test_data_is_found_without_the_authors_folders(bare, weighed, tmp_path, monkeypatch, top, path, readable):
    problem = open_problem(weighed(f"int(open({path}).read())", top), readable=[readable])
    check, layout = checked(problem, [1], tmp_path / "paper")
    assert check.kind == "evaluate"
    assert not re.search(f"alice|{tmp_path.name}|funsearch-problem", repr(layout.files))
    monkeypatch.chdir(tmp_path / "paper")
    for name in ("alice", "shared"):
        shutil.rmtree(tmp_path / name)
    assert bare("/", str(tmp_path / "paper/check.py")).stdout.endswith("valid, score 3\n")
    again = open_problem(layout.problem, readable=layout.readable)
    assert again.evaluate([1], again.instances[0]) == 3


def test_data_too_large_to_copy_has_a_place(bare, weighed, tmp_path, monkeypatch):
    monkeypatch.setattr("funsearch.problems.problem_files.MAX_DATA_BYTES", 0)
    problem = open_problem(weighed("int(open('data/weight.txt').read())"), readable=["data"])
    _, layout = checked(problem, [1], tmp_path / "paper")
    (place,) = layout.left_out
    shutil.move("data", tmp_path / "paper" / place)
    assert bare(tmp_path / "paper", "check.py").stdout.endswith("valid, score 3\n")


def test_any_solution_comes_back_from_json_as_it_was(bare, weighed, tmp_path):
    solution = {
        "small": np.array([200, 100], np.uint8),
        "mixed": [1, np.array([0.1], np.float32), b"ab"],
        "roots": np.array([[1j, 2]]),
        "none": np.zeros((0, 2)),
    }
    parts = "(small + small)[0] + mixed[1].item() + len(mixed[2].hex()) + roots.imag[0, 0] + none.shape[1]"
    top = f"def total(small, mixed, roots, none):\n    return float({parts})"
    folder = tmp_path / "paper"
    assert checked(open_problem(weighed("total(**solution)", top)), solution, folder)[0].kind == "evaluate"
    good = (folder / "solution.json").read_text()
    for old, new in (("200", "200.5"), ("200", "456"), ("[0.0, 1.0]", "[0.0, Infinity]")):
        (folder / "solution.json").write_text(good.replace(old, new))
        assert "is refused" in bare(folder, "check.py").stderr


def test_a_second_check_that_cannot_be_copied_gives_way(weighed, tmp_path):
    top = "import functools\n@hookimpl\ndef funsearch_standalone_check():\n    return functools.partial(lambda _: 3)"
    assert checked(open_problem(weighed("3", top)), [1], tmp_path / "paper")[0].kind == "evaluate"


@pytest.mark.parametrize(
    "model",
    [
        {"name": "command:sh /home/alice/ask.sh"},
        {"name": "command:'/home/alice b/ask' --key alice"},
        {"name": "/home/alice/small.gguf"},
        {"name": "function:ask"},
        {"name": "hosted_vllm//home/alice/tuned"},
        {"name": "openai/tuned", "api_base": "http://localhost:8000/alice"},
    ],
)
def test_the_authors_own_model_is_never_started_by_the_settings(model):
    stored = {"models": [model, {"name": "openai/public", "temperature": 0.5}], "instructions": '\x7f\n"é😀'}
    text = settings_file(stored)
    assert "alice" not in text and tomllib.loads(text) == stored | {"models": stored["models"][1:]}
    assert model_options(stored) == [("--model", "YOUR_MODEL"), ("--model", "openai/public")]


def test_the_readme_has_the_users_hints_and_validation(tmp_path):
    for number in (1, 2):
        (tmp_path / f"{number}.txt").write_text(f"1\nu\n10 3 2\n5\n6\n{number}\n")
    options = {"validate": [f"file={tmp_path}/2.txt"], "samples": 0, "workers": 1, "out": tmp_path / "run"}
    run = funsearch.search("binpacking", f"file={tmp_path}/1.txt", model="none", **options)
    funsearch.add(run.directory, instructions="Leave no slivers.")
    run.publish(tmp_path / "paper")
    readme, command = (tmp_path / "paper/README.md").read_text(), commands_in(tmp_path / "paper")[-1]
    assert "Leave no slivers." in readme and str(tmp_path) not in readme
    copy = command[command.index("--validate") + 1].removeprefix("file=")
    assert (tmp_path / "paper" / copy).read_text() == (tmp_path / "2.txt").read_text()


def test_fresh_instances_name_the_copy_of_their_file(tmp_path):
    (tmp_path / "items.txt").write_text("1\nu\n10 3 2\n5\n6\n1\n")
    problem = open_problem("binpacking", f"file={tmp_path}/items.txt")
    layout = Layout(problem)
    (label,) = layout.add_instances([problem.fresh(problem.instances[0]).label], problem.task.files)
    assert label.startswith(layout.instances[0] + ",") and len(layout.files) == 1


def test_a_file_with_statements_does_more_than_define():
    function = "def priority(x):\n    return abs(x)\n"
    assert only_defines(f'"""Mine."""\nimport math\nTABLE = [1, 2]\n{function}')
    assert not only_defines(f"{function}print(priority(1))\n")


IN_A_CLASS = """
import numpy as np

from funsearch import InvalidSolution, Skeleton, hookimpl, kit

KINDS = (np.bool_, bool)

class Base:
    def limit(self):
        return self.__most

    def __init__(self):
        self.__most, self.solver_only = 9, lambda: 0

class Few(Base):
    SOLVER_ONLY = kit.rank

    @hookimpl
    def funsearch_skeleton(self):
        return Skeleton(task="Few", seed="def priority(x):\\n    return 0.0\\n")

    @hookimpl
    def funsearch_solve(self, candidate):
        return kit.rank(candidate, range(3))

    @hookimpl
    def funsearch_evaluate(self, solution):
        numbers = kit.distinct_integers(solution, below=self.limit())
        if len(numbers) > 3:
            CALL
        return len(numbers) + (KINDS[0] is not bool)

    def refuse_many(self):
        raise InvalidSolution("too many")

_plugin = Few()
funsearch_evaluate = _plugin.funsearch_evaluate
funsearch_skeleton = _plugin.funsearch_skeleton
funsearch_solve = _plugin.funsearch_solve
"""


@pytest.mark.parametrize("call", ["self.refuse_many()", "getattr(self, 'refuse_' + 'many')()"])
def test_of_a_class_only_what_the_check_uses_is_copied(bare, tmp_path, call):
    text = IN_A_CLASS.replace("CALL", call)
    if "getattr" in call:  # Any member but a hook may then be meant.
        text = text.replace("lambda: 0", "0").replace("= kit.rank", "= 0")
    (tmp_path / "few.py").write_text(text)
    folder = tmp_path / "paper"
    check, layout = checked(open_problem(tmp_path / "few.py"), [0, 8], folder)
    assert (check.kind, check.needs) == ("evaluate", ["numpy"]), check.obstacle
    assert b"funsearch_solve" not in layout.files["check.py"]
    assert bare(folder, "check.py").stdout.endswith("valid, score 3\n")
    (folder / "many.txt").write_text("0\n1\n2\n3\n")
    assert "too many" in bare(folder, "check.py", "many.txt").stderr
    (folder / "words.txt").write_text("my solution\n")
    for arguments, cause in (
        (["-I", "check.py"], "needs numpy"),
        (["check.py", "words.txt"], "must be JSON"),
        (["check.py", "lost.json"], "No such file"),
    ):
        done = bare(folder, *arguments)
        assert done.returncode == 2 and cause in done.stderr and "refused" not in done.stderr


def test_a_carried_program_keeps_its_author(tmp_path):
    (tmp_path / "count.py").write_text(COUNT)

    def ask(prompt):
        return "def search(instance, attempt):\n    return [5]\n"

    def run(name, **options):
        options = {"model": "none", "time": 100, "target": 5, "workers": 1} | options
        return funsearch.search(tmp_path / "count.py", out=tmp_path / name, **options)

    first = run("first", model=ask, target=None, samples=1)
    second = run("second", target=1)
    funsearch.add(second, first, workers=1)
    third = run("third", start=second)
    for each in (second, third):
        each.publish(tmp_path / "paper" / each.directory.name)
        readme = (tmp_path / "paper" / each.directory.name / "README.md").read_text()
        assert "carried over from the run `first`, where the model `function:ask` wrote it." in readme
        assert not re.search(f"with no model|given by the user|{tmp_path}", readme)
    page = funsearch.write_report([third], tmp_path / "page.html").read_text()
    assert "carried over from the run first, where the model function:ask wrote it" in page
    assert re.search(
        "Origin +program 2 was carried over from the run first, where the model function:ask", str(third)
    )
    assert "Origin" not in str(first)


def test_a_users_edit_of_a_models_program_is_not_said_to_owe_it_nothing(tmp_path):
    (tmp_path / "count.py").write_text(COUNT)
    reply = "def five():\n    return 5\n\ndef search(instance, attempt):\n    return [five()]\n"
    run = funsearch.search(
        tmp_path / "count.py", model=lambda _: reply, samples=1, workers=1, out=tmp_path / "run"
    )
    (added,) = funsearch.add(run, "def search(instance, attempt):\n    return [five() + 1]\n", workers=1)
    assert added.score == 6
    run.publish(tmp_path / "paper")
    readme = (tmp_path / "paper" / "README.md").read_text()
    assert "due to a program that the user gave" in readme and "owes nothing" not in readme
    assert "with no model" not in funsearch.write_report([run], tmp_path / "page.html").read_text()


def test_a_carried_sample_names_no_path():
    fields = dict.fromkeys(funsearch.Sample.__dataclass_fields__)
    sample = funsearch.Sample(**fields | {"origin": "model", "model": "command:/home/alice/ask --key k"})
    assert named_programs(sample, "")[0].carried.told().endswith("the model command:ask wrote it")
    tuned = funsearch.Sample(**fields | {"origin": "tuner"})
    assert "the tuner" in named_programs(tuned, "")[0].carried.told()


def test_the_structure_is_published_and_the_helpers_manual_is_not(tmp_path):
    hook = "@hookimpl\ndef funsearch_structure(solution):\n    return f'orbits of {solution}'\n"
    manual = (
        "from funsearch import kit\nTASK = kit.subset_skeleton('Count.', lambda n, m: 0).task + ' Go on.'\n"
    )
    (tmp_path / "count.py").write_text(manual + COUNT.replace('"Count"', "TASK") + hook)
    options = {"model": "none", "time": 100, "target": 1, "workers": 1, "out": tmp_path / "run"}
    funsearch.search(tmp_path / "count.py", **options).publish(tmp_path / "paper")
    readme = (tmp_path / "paper/README.md").read_text()
    assert "    Count. Go on.\n" in readme and "`structure.txt`" in readme
    assert (tmp_path / "paper/structure.txt").read_text() == "orbits of [1]\n"
