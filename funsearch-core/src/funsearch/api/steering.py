"""Steering a run, live or stopped: adding to it, and reading what it would ask next."""

import re
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from funsearch.api.configuration import configure
from funsearch.api.connecting import Models, asks_in_chat
from funsearch.api.given_programs import GivenProgram, GivenPrograms, each_of, name_of, path_of, text_of
from funsearch.api.reading import open_run
from funsearch.api.searching import stored_problem, take_additions
from funsearch.api.start_solutions import read_start_solutions
from funsearch.errors import Rejected, Status, UsageError
from funsearch.evolution.experience import Experience
from funsearch.evolution.islands import MOST_CANDIDATES
from funsearch.evolution.orders import prompts_for
from funsearch.evolution.prompts import Lessons
from funsearch.problems.problem import Problem
from funsearch.replies.diffs import has_diffs
from funsearch.replies.edits import has_edits
from funsearch.replies.extraction import extract
from funsearch.replies.program_files import programs_in_file
from funsearch.settings import MAX_INSTRUCTIONS_LENGTH
from funsearch.store import inbox
from funsearch.store.database import RunIsBusy
from funsearch.store.reader import Reader

_CODE = re.compile(r"^\s*(?:def \w+\s*\(|class \w+\s*[(:]|```py)", re.MULTILINE)
_LOOK_EVERY = 0.1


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


def add(
    directory: str | Path,
    files: GivenPrograms = (),
    *,
    instructions: str = "",
    client: Any = None,
    **settings: Any,
) -> list[Added]:
    """Put programs, solutions or a hint for the model into a run, and wait for their scores.

    A live run scores them itself. For a stopped one that happens here, with `settings` such as `workers`.
    """
    directory, paths = open_run(directory).directory, each_of(files)
    if not paths and not instructions.strip():
        raise UsageError("there is nothing to add; name a file, or give --instructions")
    with closing(Reader(directory)) as store:
        if len(instructions) + sum(map(len, store.fact("hints") or ())) > MAX_INSTRUCTIONS_LENGTH:
            raise UsageError(
                f"a run's added instructions may have {MAX_INSTRUCTIONS_LENGTH:,} characters in all"
            )
        chosen, _ = configure(store.fact("settings"), None, None, settings)
        problem = stored_problem(store, chosen)
        addition = inbox.Addition([], [], [], instructions.strip())
        shown = _shown_next(store, problem.rules.function, chosen.parents)
        results = [each for path in paths for each in _read_into(addition, path, problem, store, shown)]
    name = inbox.put(directory, addition)
    while (samples := _scored_samples(directory, name)) is None:
        with suppress(RunIsBusy):
            take_additions(directory, client, settings)
            continue
        time.sleep(_LOOK_EVERY)
    with closing(Reader(directory)) as store:
        remaining = iter(samples)
        return [
            _result(store, each.file, next(remaining)) if each.status == Status.PENDING else each
            for each in results
        ]


def next_prompt(
    directory: str | Path, *, model: Models | None = None, config: str | Path | None = None, **settings: Any
) -> str:
    """The prompt that asks for a better version of the run's best programs. The run is left as it is."""
    with closing(Reader(open_run(directory).directory)) as store:
        chosen, _ = configure(store.fact("settings"), config, model, settings)
        problem = stored_problem(store, chosen)
        with store.snapshot():
            experience = Experience(store, problem.rules.function)
            parents = [
                experience.parent(sample)
                for sample in _shown_next(store, problem.rules.function, chosen.parents)
            ]
            lessons, turn = experience.lessons() if chosen.parents else Lessons(), store.last_id()
            prompts = prompts_for(problem, chosen, store)
    if not parents:
        raise UsageError(f"no program has a score yet; go on with `funsearch resume {directory}`")
    return prompts.build(
        parents, chat=asks_in_chat(chosen, is_search=problem.is_search), lessons=lessons, turn=turn
    ).text


def _shown_next(store: Reader, function: str, count: int) -> list[int]:
    """Worst first. Unlike a draw from the islands, this is known again when the reply comes."""
    experience, families = Experience(store, function), dict[int, int]()
    for sample in store.top(MOST_CANDIDATES):
        families.setdefault(experience.as_written(sample.id), sample.id)
    best = list(families.values())[: max(count, 1)][::-1]
    return [store.fact("seed_id")] if best and not count else best


def _read_into(
    addition: inbox.Addition, given: GivenProgram, problem: Problem, store: Reader, shown: list[int]
) -> Iterable[Added]:
    name, path = name_of(given), path_of(given)
    text = text_of(given) if path is None else _text_if_program(path, problem)
    if text is None:
        solutions = read_start_solutions(problem, [name])
        addition.solutions.extend((each.instance, each.content) for each in solutions)
        return [Added(name, "solution", Status.OK.value, each.score) for each in solutions]
    may_be_reply = bool(shown) and isinstance(given, str | Path)
    is_reply = may_be_reply and (
        has_edits(text) or has_diffs(text) or "```" in text or bool(problem.rules.versions.search(text))
    )
    try:
        if is_reply:
            programs = [extract(text, problem.rules, [store.code(sample) for sample in shown])]
        else:
            programs = programs_in_file(text, problem.rules)
    except Rejected as error:
        return [Added(name, "program", error.status.value, error=error.message)]
    addition.programs.extend(program.source for program in programs)
    addition.parents.extend([shown if is_reply else []] * len(programs))
    addition.replies.extend([text if is_reply else None] * len(programs))
    return [Added(name, "program", Status.PENDING.value)] * len(programs)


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


def _scored_samples(directory: Path, name: str) -> list[int] | None:
    with closing(Reader(directory)) as store, store.snapshot():
        samples: list[int] | None = store.fact(inbox.receipt_for(name))
        return (
            None if any(store.outcome(each).status == Status.PENDING for each in samples or ()) else samples
        )


def _result(store: Reader, file: str, sample: int) -> Added:
    outcome = store.outcome(sample)
    return Added(file, "program", outcome.status.value, outcome.score, outcome.error, sample)
