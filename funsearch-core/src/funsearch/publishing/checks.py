"""Choosing the best check that a problem allows, and trying it before it is published."""

import ast
import copy
import inspect
import logging
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from funsearch.errors import FunSearchError, UsageError
from funsearch.problems.folder import link_into
from funsearch.problems.hook_problem import HookProblem
from funsearch.problems.problem import Problem
from funsearch.problems.specs.spec import Spec
from funsearch.program.source import SourceFile
from funsearch.publishing import check_file
from funsearch.publishing.layout import Layout
from funsearch.publishing.result import Result

log = logging.getLogger("funsearch")
_SECONDS_UNCOMPILED = 120
# Python refuses to import a module that is None.
_WITHOUT = (
    "import os, runpy, sys; sys.modules.update(dict.fromkeys(sys.argv[1:])); sys.argv = ['check.py']; "
    "runpy.run_path(os.path.abspath('check.py'), run_name='__main__')"
)


@dataclass(frozen=True)
class PublishedCheck:
    kind: Literal["own", "evaluate", "funsearch", "spec"]
    needs: list[str]
    """The libraries that it imports, beyond Python's own."""
    output: str = ""
    """What it printed when it was tried. That of a spec runs a model's program, so it is not tried."""
    obstacle: str = ""
    """Why it cannot do without FunSearch."""
    claim: str = ""
    """What a second check says that it confirms."""


def add_check(problem: Problem, result: Result, layout: Layout) -> PublishedCheck:
    """Put `check.py`, and the files that it reads, into the layout."""
    if isinstance(problem, Spec):
        layout.add("check.py", check_file.from_spec(problem, layout))
        return PublishedCheck("spec", _libraries(layout))
    assert isinstance(problem, HookProblem)
    solutions = result.solutions
    pairs = zip(copy.deepcopy(solutions), problem.instances, strict=True)
    scores = [problem.evaluate(solution, instance) for solution, instance in pairs]
    mean = problem.task.mean(scores)
    if not math.isclose(mean, result.summary.best_score or 0.0, rel_tol=1e-12):
        raise FunSearchError(
            f"{problem.name} now gives the best solution {mean}, not the run's {result.summary.best_score}; "
            "resume the run, so that it is scored again"
        )
    hidden = ["funsearch", check_file.package_of(problem.evaluator.function)]

    def tried(write: Callable[[], str], without: list[str], seconds: float | None = None) -> str:
        text = write()
        if without and _names_a_local_path(text):
            raise UsageError("it names a file or folder of the author's machine")
        layout.add("check.py", text)
        return _output(layout, scores, without, seconds)

    own = [check for check in map(problem.standalone_check, problem.instances) if check]
    before = dict(layout.files)
    if len(own) == len(solutions):
        try:
            output = tried(lambda: check_file.from_plugins_check(problem, own, layout, solutions), hidden)
            return PublishedCheck("own", _libraries(layout), output, claim=inspect.getdoc(own[0].func) or "")
        except UsageError as error:  # It cannot be copied. One that runs and disagrees stops everything.
            log.warning("The problem's own check is left out: %s.", error)
            layout.files = dict(before)
    try:
        output = tried(
            lambda: check_file.from_evaluate(problem, layout, solutions), hidden, _SECONDS_UNCOMPILED
        )
        return PublishedCheck("evaluate", _libraries(layout), output)
    except FunSearchError as error:
        layout.files, obstacle = before, str(error)
    output = tried(lambda: check_file.through_funsearch(problem, layout, solutions), [])
    log.warning(
        "check.py needs FunSearch and the problem, since the evaluator could not be copied out: %s. "
        "For a check that stands alone, remove that cause, or add the hook funsearch_standalone_check.",
        obstacle,
    )
    return PublishedCheck("funsearch", ["FunSearch", "the problem's own libraries"], output, obstacle)


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(content)


def _names_a_local_path(text: str) -> bool:
    """Such a check would pass its trial here, and fail for the referee."""
    strings = (node.value for node in SourceFile(text, "check.py").nodes if isinstance(node, ast.Constant))
    return any(isinstance(each, str) and re.match("/.+/", each) and os.path.exists(each) for each in strings)


def _output(layout: Layout, scores: list[float], without: list[str], seconds: float | None) -> str:
    """Raises unless the check gives these scores. It holds only the problem's code, which is trusted."""
    with tempfile.TemporaryDirectory(prefix="funsearch-check-") as folder:
        write_files(layout.files, Path(folder))
        for name, original in layout.left_out.items():
            link_into(Path(folder).resolve(), Path(folder, name), original)
        command = [sys.executable, *(["-I"] if without else []), "-c", _WITHOUT, *without]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise FunSearchError(f"without its compiled parts, the check takes over {seconds} s") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].replace(folder, ".")
        cause = re.sub(r"(?<![\w.])/[^\s'\"]*/", "", cause)  # The README may quote it.
        raise FunSearchError(f"check.py fails on the run's best solution: {cause}")
    found = [float(line.rpartition(" ")[2]) for line in done.stdout.splitlines() if ": valid, score " in line]
    if found != scores:
        raise FunSearchError(f"check.py gives {found}, but the problem's own evaluator gives {scores}")
    return done.stdout


def _libraries(layout: Layout) -> list[str]:
    texts = (layout.files.get(name, b"").decode() for name in ("check.py", "spec_before.py", "spec_after.py"))
    modules = {module.partition(".")[0] for text in texts for module in SourceFile(text, "check.py").modules}
    beside = {part.removesuffix(".py") for name in layout.files for part in name.split("/")[1:]}
    return sorted(modules - sys.stdlib_module_names - beside - {""})
