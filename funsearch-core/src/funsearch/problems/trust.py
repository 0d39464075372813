"""Whether a stored run's problem may be loaded just to look at the run. People open runs that others sent."""

import os
from pathlib import Path

from funsearch.errors import FunSearchError
from funsearch.problems.problem_files import CODE, DATA, copies, is_file
from funsearch.records import Task


def is_users_own(task: Task, run: Path) -> bool:
    """True for an installed problem, and for a file whose stored code and data are all on this disk too."""
    if not is_file(task.problem):
        return True
    return CODE + task.problem in task.files and not first_foreign_file(task, run)


def require_users_own(task: Task, run: Path) -> None:
    if not is_users_own(task, run):
        needed = first_foreign_file(task, run) or f"the code of {task.problem}"
        raise FunSearchError(
            f"this needs {needed}, which has changed or is not on this machine; "
            "put it back, since a stored copy is only run by `resume` and `add`"
        )


def first_foreign_file(task: Task, run: Path) -> str | None:
    """In words, a stored file that is not on this disk as it was."""
    for prefix, kind in ((CODE, "the code"), (DATA, "the data file")):
        for path, content in copies(task, prefix).items():
            if not _is_on_disk(path, content, run.resolve()):
                return f"{kind} {path}"
    return None


def _is_on_disk(path: Path, content: bytes, run: Path) -> bool:
    try:
        # A file in the run's folder came with the run, and /proc/self/cwd finds one wherever it was unpacked.
        if path.resolve().is_relative_to(run) or _leads_through_proc(path):
            return False
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    except (OSError, ValueError, RuntimeError):
        return False


def _leads_through_proc(path: Path) -> bool:
    return any(Path(os.path.realpath(parent)).is_relative_to("/proc") for parent in path.parents)
