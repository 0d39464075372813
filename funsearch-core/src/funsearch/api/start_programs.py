"""Programs that the user gives a search to begin with."""

import logging
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from funsearch.api.given_programs import GivenProgram, GivenPrograms, each_of, name_of, path_of, text_of
from funsearch.api.reading import is_run, open_run
from funsearch.errors import Rejected
from funsearch.problems.problem import Problem
from funsearch.records import Sample
from funsearch.replies.extraction import Program
from funsearch.replies.program_files import programs_in_file
from funsearch.settings import public_name
from funsearch.store import carried, standings
from funsearch.store.carried import Carried
from funsearch.store.reader import Reader

log = logging.getLogger("funsearch")
CARRIED_OVER = 10
"""So many of another run's best programs."""


class NamedProgram(NamedTuple):
    name: str
    program: GivenProgram
    carried: Carried | None = None


def read_start_programs(
    problem: Problem, given: GivenPrograms
) -> tuple[dict[str, Program], dict[str, Carried]]:
    """By name, and where those from other runs came from. One that does not fit is reported and left out."""
    starts, sources = {}, {}
    for number, each in enumerate(each_of(given), start=1):
        # Unlike files, two functions or texts may have one name.
        for name, one, source in named_programs(
            each, str(path_of(each) or f"Start {number}, {name_of(each)},")
        ):
            try:
                programs = programs_in_file(text_of(one), problem.rules)
            except Rejected as error:
                log.warning("%s failed (%s): %s. The run goes on without it.", name, error.status, error)
                continue
            for rank, program in enumerate(programs, start=1):
                starts[f"{name} (rank {rank})" if len(programs) > 1 else name] = program
                if source:
                    sources[str(program.fingerprint)] = source
    return starts, sources


def named_programs(given: GivenProgram, name: str) -> list[NamedProgram]:
    """The best programs of a run, or else the one that is given."""
    if isinstance(given, Sample) and given.origin in ("model", "tuner"):
        model = given.model and public_name(given.model)
        return [NamedProgram(name, given, Carried(None, model and "model", model, given.origin == "tuner"))]
    path = path_of(given)
    if path is None or not (is_run(path) or Path(path).expanduser().is_dir()):
        return [NamedProgram(name, given)]
    run = open_run(path)
    best = run.top(CARRIED_OVER) or [run.best()]
    with closing(Reader(run.directory)) as store, store.snapshot():
        return [NamedProgram(f"Program {each.id} of {path}", each, _source_of(each, store)) for each in best]


def _source_of(sample: Sample, store: Reader) -> Carried:
    """It may have been carried more than once."""
    written = standings.untuned(store, sample) or sample
    is_tuned = written is not sample
    if earlier := carried.of_sample(store, written):
        return earlier._replace(is_tuned=is_tuned or earlier.is_tuned)
    author = "model" if written.model else "seed" if written.id == store.fact("seed_id") else "user"
    model = written.model and public_name(written.model)
    return Carried(store.directory.resolve().name, author, model, is_tuned)
