"""Programs that the user gives a search to begin with."""

import logging
from collections.abc import Iterator
from pathlib import Path

from funsearch.api.given_programs import GivenProgram, GivenPrograms, each_of, name_of, path_of, text_of
from funsearch.api.reading import is_run, open_run
from funsearch.errors import Rejected
from funsearch.problems.problem import Problem
from funsearch.replies.extraction import Program
from funsearch.replies.program_files import programs_in_file

log = logging.getLogger("funsearch")
CARRIED_OVER = 10
"""So many of another run's best programs."""


def read_start_programs(problem: Problem, given: GivenPrograms) -> dict[str, Program]:
    """By name. One that is no program for this problem is reported and left out."""
    starts = {}
    for name, text in _texts(given):
        try:
            programs = programs_in_file(text, problem.rules)
        except Rejected as error:
            log.warning("%s failed (%s): %s. The run goes on without it.", name, error.status, error)
            continue
        for rank, program in enumerate(programs, start=1):
            starts[f"{name} (rank {rank})" if len(programs) > 1 else name] = program
    return starts


def carried_over(given: GivenProgram) -> dict[str, GivenProgram]:
    """By name, the best programs of the run that is given. Nothing for a single program."""
    path = path_of(given)
    if path is None or not (is_run(path) or Path(path).expanduser().is_dir()):
        return {}
    run = open_run(path)
    return {f"Program {each.id} of {path}": each for each in run.top(CARRIED_OVER) or [run.best()]}


def _texts(given: GivenPrograms) -> Iterator[tuple[str, str]]:
    for number, each in enumerate(each_of(given), start=1):
        # Unlike files, two functions or texts may have one name.
        programs = carried_over(each) or {str(path_of(each) or f"Start {number}, {name_of(each)},"): each}
        yield from ((name, text_of(program)) for name, program in programs.items())
