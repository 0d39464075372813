"""The set problems beside the baseline: time, what we add to a program's own calls, memory and `verify`."""

import collections
import itertools
import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

import funsearch
from benchmarks import print_table, verdict
from funsearch import kit
from funsearch_admissible import solver, words
from testbed import CANDIDATES, FUNSEARCH, ROOT, cli

BASELINE_SECONDS = 10
Row = tuple[object, ...]

SMALL = [
    ("capset", "n=8", "capset/01.py"),
    ("cyclegraphs", "num_nodes=7,n=5", "cyclegraphs/09.py"),
    ("admissible", "n=12,w=7", "admissible/01.py"),
    ("admissible-symmetric", "n=15,w=10", "admissible/01.py"),
]
LARGE = [
    ("capset", "n=12", "capset/01.py"),
    ("cyclegraphs", "num_nodes=9,n=7", "cyclegraphs/09.py"),
    ("admissible", "n=15,w=10", "admissible/01.py"),
    ("admissible-symmetric", "n=24,w=17", "admissible/01.py"),
    ("admissible-symmetric", "n=27,w=19", "admissible/01.py"),
]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def bare_seconds(problem: str, instance: str, program: Path) -> float:
    """The program's calls alone, with their results thrown away."""
    values = [int(pair.split("=")[1]) for pair in instance.split(",")]
    elements: kit.Grid | kit.Rows
    if problem.startswith("admissible"):
        alphabet = words.DIGITS if problem == "admissible" else words.BLOCKS
        elements = solver.prepare(alphabet, words.Instance(*values))[1]
    else:
        elements = kit.Grid(3 if problem == "capset" else values[0], values[-1])
    calls = map(runpy.run_path(str(program))["priority"], elements, *map(itertools.repeat, values))
    return timed(collections.deque, calls, 0)[1]


def baseline(problem: str, instance: str, program: Path, score: float | None, seconds: float) -> str:
    command = [sys.executable, str(ROOT / "baseline.py"), problem, str(program), instance]
    try:
        output = subprocess.run(command, capture_output=True, check=True, timeout=BASELINE_SECONDS).stdout
    except subprocess.TimeoutExpired:
        return f"stopped at {BASELINE_SECONDS} s"
    theirs, their_seconds = map(float, output.split()[:2])
    agreement = "" if theirs == score else f", **but it scores {theirs:g}**"
    return f"{their_seconds:.3f} s ({their_seconds / seconds:.1f}x){agreement}"


def comparisons(cases: list[tuple[str, str, str]], repeats: int, target: float | None) -> Iterator[Row]:
    for problem, instance, name in cases:
        program = CANDIDATES / name
        results = funsearch.evaluate(problem, [program] * repeats, instance, workers=1, timeout=300)
        score, seconds = results[0].score, min(result.seconds for result in results)
        bare = min(bare_seconds(problem, instance, program) for _ in range(repeats))
        added = f"{seconds / bare - 1:.0%}"
        if target:
            added += f" {verdict(score is not None and seconds <= (1 + target) * bare)}"
        theirs = baseline(problem, instance, program, score, seconds)
        yield problem, instance, score, f"{bare:.4f} s", f"{seconds:.4f} s", added, theirs


def watched(*arguments: object) -> tuple[dict[str, Any], float, int]:
    """A command's result, its wall time, and the peak memory of its worker with the worker's child."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen([*FUNSEARCH, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        waiter, parent = threading.Thread(target=process.wait), psutil.Process(process.pid)
        waiter.start()
        while waiter.is_alive():
            try:
                peak = max(peak, sum(each.memory_info().rss for each in parent.children(recursive=True)))
            except psutil.NoSuchProcess:
                continue
            waiter.join(0.02)
        seconds = time.perf_counter() - started
        return json.loads(process.communicate()[0]), seconds, peak


def three_second_programs(folder: Path) -> Iterator[Row]:
    """Each program sums a range whose length is set so that the bare calls take about 3 s."""
    for problem, instance, parameters in [
        ("admissible-symmetric", "n=24,w=17", "n, w"),
        ("cyclegraphs", "num_nodes=9,n=7", "num_nodes, n"),
    ]:
        program, work = folder / "slow.py", 40
        for _ in range(3):
            body = f"sum(range({work})) + (5 * el[0] + 3 * el[2] + el[4] - el[-1]) % 7 / 3"
            program.write_text(f"def priority(el, {parameters}):\n    return {body}\n")
            bare = bare_seconds(problem, instance, program)
            work = round(work * 3 / bare)
        result, seconds, peak = watched("evaluate", problem, program, "-i", instance)
        fast = result["status"] == "ok" and seconds - bare < 2
        yield (
            *(
                problem,
                instance,
                f"{bare:.2f} s",
                f"{result['seconds']:.2f} s",
                f"{seconds:.2f} s {verdict(fast)}",
            ),
            f"{peak / 1e6:.0f} MB {verdict(peak < 1e9)}",
        )


def verifications(folder: Path) -> Iterator[Row]:
    data = os.environ.get("FUNSEARCH_TEST_DATA", "")
    published = Path(data, "admissible/pre_admissible_set_for_n24_w17_size237984.txt")
    if not published.exists():
        yield "not measured: FUNSEARCH_TEST_DATA does not hold the published set", "", ""
        return
    expanded = folder / "vectors.txt"
    expanded.write_text(kit.write_solution(words.expand(kit.read_solution(published.read_text()))))
    for form, file in ("words", published), ("expanded vectors", expanded):
        funsearch.verify("admissible-symmetric", file, "n=24,w=17")  # Fills numba's cache.
        _, inside = timed(funsearch.verify, "admissible-symmetric", file, "n=24,w=17")
        done, seconds = timed(cli, "verify", "admissible-symmetric", file, "-i", "n=24,w=17", "--json")
        met = json.loads(done.stdout)["score"] == 237984 and seconds < 2
        yield form, f"{inside:.3f} s", f"{seconds:.2f} s {verdict(met)}"


def corners(folder: Path) -> Iterator[Row]:
    program = folder / "seed.py"
    program.write_text("def priority(el, p, n):\n    return 0.0\n")
    for instance in "p=3,n=2", "p=2,n=4", "p=3,n=3":
        (result,) = funsearch.evaluate("cornerfree", program, instance, timeout=300)
        yield instance, result.score, f"{result.seconds:.3f} s"


def main() -> None:
    header = ["Problem", "Instance", "Score", "Bare calls", "Fork to verified score", "We add", "Baseline"]
    print_table("Set problems: default instances", header, comparisons(SMALL, 5, None))
    print_table(
        "Set problems: large instances (target: add at most 25%)", header, comparisons(LARGE, 2, 0.25)
    )
    with tempfile.TemporaryDirectory() as name:
        print_table(
            "`funsearch evaluate` on a 3 s program (targets: under 5 s, so 2 s over the bare calls, and 1 GB)",
            [
                "Problem",
                "Instance",
                "Bare calls",
                "Fork to verified score",
                "Whole command",
                "Worker's memory",
            ],
            three_second_programs(Path(name)),
        )
        title = "`verify` of the 237984 set (target: under 2 s)"
        print_table(title, ["Form", "API", "Whole command"], verifications(Path(name)))
        title = "Corners, with a constant priority (the baseline has no such problem)"
        print_table(title, ["Instance", "Score", "Fork to verified score"], corners(Path(name)))


if __name__ == "__main__":
    main()
