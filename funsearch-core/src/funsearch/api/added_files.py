"""Reading what is given to `add`: programs, replies to a prompt, solutions and other runs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from funsearch.api.given_programs import GivenProgram, name_of, path_of, text_of
from funsearch.api.given_solutions import is_in_memory, name_of_solution
from funsearch.api.start_programs import named_programs
from funsearch.api.start_solutions import read_start_solutions
from funsearch.errors import Rejected, Status, UsageError
from funsearch.problems.problem import Problem
from funsearch.program.rules import Rules
from funsearch.program.source import Source
from funsearch.replies.diffs import has_diffs
from funsearch.replies.edits import has_edits
from funsearch.replies.extraction import extract
from funsearch.replies.program_files import programs_in_file
from funsearch.store.inbox import AddedProgram, Addition

_CODE = re.compile(r"^[ \t]*(?:def \w+\s*\(|class \w+\s*[(:]|```py)", re.MULTILINE)
Shown = dict[int, str]
"""The code of a prompt's parents, by sample and worst first."""


@dataclass(frozen=True)
class Added:
    """What became of one program or solution."""

    file: str
    kind: str
    """`program` or `solution`."""
    status: str
    score: float | None = None
    error: str | None = None
    id: int | None = None
    """The program's sample."""
    instance: str | None = None
    """The solution's."""


def read_into(
    addition: Addition, given: GivenProgram, problem: Problem, prompts: Sequence[Shown]
) -> Iterator[Added]:
    """Whatever joins the addition is pending. A reply answers the first of the `prompts` that it fits."""
    if is_in_memory(given):
        yield from _read_solutions(addition, given, problem)
        return
    for name, each, source in named_programs(given, name_of(given)):
        path = path_of(each)
        text = text_of(each) if path is None else _text_if_program(path, problem)
        if text is None:
            yield from _read_solutions(addition, name, problem)
            continue
        try:
            programs = _programs_in(text, problem, prompts if isinstance(each, str | Path) else ())
        except Rejected as error:
            yield Added(name, "program", error.status.value, error=error.message)
        else:
            addition.programs.extend(program._replace(carried=source) for program in programs)
            yield from [Added(name, "program", Status.PENDING.value)] * len(programs)


def _read_solutions(addition: Addition, given: Any, problem: Problem) -> Iterator[Added]:
    for at, content in read_start_solutions(problem, given):
        addition.solutions.append((at, content))
        label = problem.instances[at].label
        yield Added(name_of_solution(given), "solution", Status.PENDING.value, instance=label)


def _programs_in(text: str, problem: Problem, prompts: Sequence[Shown]) -> list[AddedProgram]:
    if not (prompts and _is_reply(text, problem.rules, prompts)):
        return [AddedProgram(program.source, [], None) for program in programs_in_file(text, problem.rules)]
    refusals = []
    for shown in prompts:
        try:
            return [
                AddedProgram(extract(text, problem.rules, list(shown.values())).source, list(shown), text)
            ]
        except Rejected as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _is_reply(text: str, rules: Rules, prompts: Sequence[Shown]) -> bool:
    """A program that is whole with the seed's help is none, and must score here as in `evaluate`."""
    source = Source(text)
    try:
        lacking = source.globals - source.defines - rules.given - rules.seed.defines
    except Rejected:
        return has_edits(text) or has_diffs(text) or "```" in text or bool(rules.versions.search(text))
    parents = (Source(code) for shown in prompts for code in shown.values())
    return rules.function not in source.defines or any(lacking & parent.defines for parent in parents)


def _text_if_program(path: str | Path, problem: Problem) -> str | None:
    if Path(path).suffix.lower() == ".py":
        return text_of(Path(path))
    try:
        text = text_of(Path(path))
    except UsageError:
        if not problem.is_search:
            raise
        return None  # A solution may be larger, or an array. Its reader says what is wrong.
    if _CODE.search(text) or has_edits(text) or has_diffs(text):
        return text
    if not problem.is_search:
        raise UsageError(
            f"{path} holds no program. Only a search problem can go on from a solution, "
            f"and the programs of {problem.name} always build from nothing"
        )
    return None
