"""Problems and programs that were defined in the cells of a real kernel."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from jupyter_client import KernelManager

import funsearch
from testbed import ROOT, cli


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def cell(folder):
    """Runs a cell, and gives what it displays, or the error that it raises."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            patch.setenv(name, str(folder / name))
        manager = KernelManager(ip="127.0.0.1")
        manager.start_kernel(cwd=folder)
        client = manager.client()
        client.start_channels()

        def run(code):
            shown = []
            client.execute_interactive(
                code, timeout=110, output_hook=lambda each: shown.append(each["content"])
            )
            errors = [f"{each['ename']}: {each['evalue']}" for each in shown if "ename" in each]
            return "".join(errors or [each["data"]["text/plain"] for each in shown if "data" in each])

        try:
            client.wait_for_ready(timeout=60)
            run("import funsearch\nimport numpy as np")
            yield run
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def test_the_manuals_example(cell, folder):
    page = (ROOT.parent / "docs/python.md").read_text()
    problem, search, steering = map(
        cell, re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    )
    assert problem == steering == ""
    assert re.match(r"Problem +Sidon.py limit=60\nBest score +\d+ \(verified", search), search
    best = funsearch.open_run(folder / "sidon").summary().best_score
    checked = subprocess.check_output([sys.executable, folder / "paper/check.py"], text=True)
    assert checked == f"limit=60: valid, score {best:g}\n"
    assert b"funsearch." not in (folder / "paper/check.py").read_bytes()

    shutil.rmtree(folder / "XDG_CACHE_HOME/funsearch")
    done = cli("resume", folder / "sidon", "--model", "none", "--samples", 0, "--workers", 1, "--json")
    assert json.loads(done.stdout or "{}").get("best_score") == best, done.stderr


def test_hooks_take_along_what_they_use_also_to_dask(cell, folder):
    (folder / "beside.py").write_text("OFFSET = 1000\ndef shifted(x):\n    return x + OFFSET\n")
    cell("import beside, collections, dataclasses, enum, functools\nfrom fractions import Fraction as F")
    cell("@dataclasses.dataclass\nclass Weight:\n    value: float\nclass Kind(enum.Enum):\n    A = 100")
    cell("class Table:\n    def __init__(self, rows):\n        self.rows = rows\n")
    cell("@functools.cache\ndef factorial(n):\n    return n * factorial(n - 1) if n else 1")
    cell("DATA = {'w': Weight(0.5), 'k': Kind.A, 't': Table(np.array([[np.inf, 20]])), 'f': F(1, 4)}")
    cell("%time SCALE = 1")
    cell("""
SCALE = 2
def priority(x):
    return x
@funsearch.hookimpl
def funsearch_skeleton():
    return funsearch.Skeleton(task="t", seed=priority, instances=["n=1"])
@funsearch.hookimpl
def funsearch_solve(candidate, instance):
    return candidate(instance)
@funsearch.hookimpl
def funsearch_evaluate(solution, instance):
    extra = DATA["w"].value + DATA["k"].value + DATA["t"].rows.min() + DATA["f"] + factorial(3)
    return beside.shifted(solution * SCALE) + extra
""")
    scores = cell("""
from distributed import Client, LocalCluster
options = dict(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
with LocalCluster(**options) as cluster, Client(cluster) as client:
    run = funsearch.search(globals(), [{"n": 1}, {"n": 2}], model="none", samples=0, client=client, out="dask")
run.best().scores
""")
    assert scores == "(1128.75, 1130.75)"


def test_a_spec_and_programs_in_every_form(cell):
    cell("""
@funsearch.run
def total(n, step):
    return sum(weight(x) for x in range(0, n, step))
@funsearch.evolve
def weight(x):
    return 0
def double(x):
    return 2 * x
def scaled_by(factor):
    def weight(x):
        return factor * np.sqrt(double(x) ** 2)
    return weight
programs = [scaled_by(1), scaled_by(3), "def weight(x): return 1"]
for k in (5, 7):
    def mine(x, k=k):
        return k
    programs.append(mine)
""")
    results = "funsearch.evaluate([total, weight], programs, {'n': 5, 'step': 2}, workers=1)"
    assert cell(f"[each.error or each.score for each in {results}]") == "[12.0, 36.0, 3.0, 15.0, 21.0]"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("evaluate('capset', 7)", "source text, a function or a Sample, not a int"),
        ("tune('capset', lambda el, n: 0)", "write the function with `def`"),
        ("evaluate('capset', 'def priority(el, n): return 0', {'m': 3})", "unknown parameter 'm'"),
        ("verify('capset', object(), {'n': 3})", "a solution must be a file's path, or lists"),
        ("verify('capset', 'cap.txt', readable='absent')", "absent is named as readable"),
        (
            "evaluate('capset', 'p.py', readable=[__import__('pathlib').Path('absent')])",
            "absent is named as readable",
        ),
        ("search(7)", "this int is no problem"),
        ("search([funsearch_figures])", "generator cannot be written out"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_name(cell, call, message):
    cell("stream = (x for x in ())\ndef funsearch_figures():\n    return next(stream)")
    shown = cell(f"funsearch.{call}")
    assert shown.startswith("UsageError") and message in shown


def test_a_named_tuple_goes_along_and_a_run_stands_for_its_folder(cell):
    cell("from collections import namedtuple\nRule = namedtuple('Rule', 'entry count', defaults=[2])")
    cell("RULE = Rule(0)\ndef priority(el, n):\n    return float(el.count(RULE.entry) == Rule(1).count)")
    cell(
        "run = funsearch.search('capset', {'n': 4}, model='none', start=priority, samples=0, workers=1, out='tuple')"
    )
    assert cell("funsearch.open_run(run).best().score") == "18.0"
