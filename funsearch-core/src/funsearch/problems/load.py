"""Loading the problem that a task names: an installed plugin, a file of hooks, or a spec."""

import re
import sys
from contextlib import redirect_stdout

from funsearch import plugins
from funsearch.problems import problem_files
from funsearch.problems.folder import Folder, Home
from funsearch.problems.hook_problem import HookProblem, blaming
from funsearch.problems.problem import Problem
from funsearch.problems.specs.spec import Spec
from funsearch.program import chance
from funsearch.records import Task

_NAMES_HOOKS = re.compile(
    r"^(?:def|from|@)[^#\n]*\b(?:hookimpl|funsearch_(?:skeleton|solve))\b", re.MULTILINE
)


def load_problem(task: Task, *, verifying: bool = False, in_worker: bool = False) -> Problem:
    """With `verifying`, instances may be too large to solve, so only solutions can be checked.

    A worker loads a problem's file among its copies, so no score rests on data that the run does not keep.
    """
    if not problem_files.is_file(task.problem):
        entry = plugins.find_problem(task.problem)
        with chance.seeded("import"):
            plugin = plugins.load(entry)
        return HookProblem(task, plugin, problem_files.plugin_version(entry), Home(), verifying=verifying)

    task = problem_files.captured(task)
    version, folder = problem_files.file_version(task), Folder(task)
    if in_worker:
        folder.make_current()
    if not _NAMES_HOOKS.search(folder.text):
        return Spec(task, version, folder)
    module = folder.new_module()
    # What it prints must not get among a command's results.
    with blaming("loading", folder.main.name, folder), chance.seeded("import"), redirect_stdout(sys.stderr):
        exec(compile(folder.text, folder.main, "exec", dont_inherit=True), vars(module))
    return HookProblem(task, module, version, folder, verifying=verifying)
