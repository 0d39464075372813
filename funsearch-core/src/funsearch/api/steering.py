"""Steering a run, live or stopped: adding to it, and reading what it would ask next."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

from funsearch.api.added_files import Added, Shown, read_into
from funsearch.api.configuration import configure
from funsearch.api.connecting import Models, asks_in_chat
from funsearch.api.given_programs import GivenPrograms
from funsearch.api.given_solutions import GivenSolution, each_given
from funsearch.api.reading import open_run
from funsearch.api.searching import take_additions, task_as_it_is_now
from funsearch.errors import FunSearchError, Status, UsageError
from funsearch.evolution.experience import Experience
from funsearch.evolution.islands import MOST_CANDIDATES
from funsearch.evolution.orders import prompts_for
from funsearch.evolution.prompts import Lessons
from funsearch.problems.load import load_problem
from funsearch.problems.trust import require_users_own
from funsearch.settings import MAX_INSTRUCTIONS_LENGTH, Settings, resume_command
from funsearch.store import inbox
from funsearch.store.database import RunIsBusy
from funsearch.store.reader import Reader

log = logging.getLogger("funsearch")
_LOOK_EVERY = 0.1


def add(
    directory: str | Path,
    files: GivenPrograms | GivenSolution = (),
    *,
    instructions: str = "",
    client: Any = None,
    **settings: Any,
) -> list[Added]:
    """Put programs, solutions or a hint for the model into a run, and wait for their scores.

    A live run scores them itself. For a stopped one that happens here, with `settings` such as `workers`.
    """
    directory, given = open_run(directory).directory, each_given(files)
    addition = inbox.Addition(hint=Settings.of({"instructions": instructions}).instructions.strip())
    if not given and not addition.hint:
        raise UsageError("there is nothing to add; name a file, or give --instructions")
    with closing(Reader(directory)) as store:
        chosen, _ = configure(store.fact("settings"), None, None, settings)
        _require_room_for(addition.hint, store, chosen)
        problem = load_problem(task_as_it_is_now(store, chosen))
        prompts = _prompts_answered(store, problem.rules.function, chosen.parents) if given else []
    results = [each for one in given for each in read_into(addition, one, problem, prompts)]
    if not addition:
        return results
    with inbox.offered(directory, addition) as name:
        receipt = _wait_for(name, directory, client, settings)
    with closing(Reader(directory)) as store, store.snapshot():
        return list(_completed(results, receipt, store))


def next_prompt(
    directory: str | Path, *, model: Models | None = None, config: str | Path | None = None, **settings: Any
) -> str:
    """The prompt that asks for a better version of the run's best programs. Its store is left as it is."""
    with closing(Reader(open_run(directory).directory)) as store:
        stored = store.fact("settings")
        chosen, _ = configure(stored, config, model, settings)
        task = task_as_it_is_now(store, chosen)
        require_users_own(task, store.directory)
        problem = load_problem(task)
        with store.snapshot():
            experience = Experience(store, problem.rules.function)
            parents = [
                experience.parent(sample)
                for sample in _shown_next(store, problem.rules.function, chosen.parents)
            ]
            lessons, turn = experience.lessons() if chosen.parents else Lessons(), store.last_id()
            prompts = prompts_for(problem, chosen, store)
    if not parents:
        raise UsageError(f"no program has a score yet; go on with `{resume_command(directory, stored)}`")
    inbox.note_shown(store.directory, [parent.id for parent in parents])
    return prompts.build(
        parents, chat=asks_in_chat(chosen, is_search=problem.is_search), lessons=lessons, turn=turn
    ).text


def _prompts_answered(store: Reader, function: str, count: int) -> list[Shown]:
    """The one printed last, and the one that would be printed now. That ranks all the run's programs."""
    with store.snapshot():
        shown = [inbox.last_shown(store.directory), _shown_next(store, function, count)]
        codes = [{sample: store.code(sample) for sample in samples} for samples in shown]
    return [each for each in codes if each and all(each.values())]


def _shown_next(store: Reader, function: str, count: int) -> list[int]:
    """Worst first. A person writes few replies, so these are the best, and no draw from an island."""
    experience, families = Experience(store, function), dict[int, int]()
    for sample in store.top(MOST_CANDIDATES):
        families.setdefault(experience.as_written(sample.id), sample.id)
    best = list(families.values())[: max(count, 1)][::-1]
    return [store.fact("seed_id")] if best and not count else best


def _require_room_for(hint: str, store: Reader, settings: Settings) -> None:
    if not hint:
        return
    if len(hint) + sum(map(len, store.fact("hints") or ())) > MAX_INSTRUCTIONS_LENGTH:
        raise UsageError(f"a run's added instructions may have {MAX_INSTRUCTIONS_LENGTH:,} characters in all")
    if settings.template and "instructions" not in Template(settings.template).get_identifiers():
        raise UsageError("this run's template has no $instructions, so no model would see the hint")


def _wait_for(name: str, directory: Path, client: Any, settings: Mapping[str, Any]) -> inbox.Receipt:
    """Until the addition is scored: by whoever writes the run, or here, as soon as nobody does."""
    was_scored_here = False
    while (receipt := _receipt_if_scored(directory, name)) is None:
        if was_scored_here:
            raise FunSearchError(f"the addition has vanished from {directory}; add it again")
        try:
            take_additions(directory, client, settings)
            was_scored_here = True
        except RunIsBusy:
            time.sleep(_LOOK_EVERY)
    if not receipt["was_readable"]:
        raise FunSearchError(
            "the run could not read the addition; add fewer files at once, and as the user who started the run"
        )
    if not was_scored_here and (ignored := sorted(settings.keys() - {"workers"})):
        log.warning(
            "The run is live and keeps its own settings, so this had no effect: %s.", ", ".join(ignored)
        )
    return receipt


def _receipt_if_scored(directory: Path, name: str) -> inbox.Receipt | None:
    with closing(Reader(directory)) as store, store.snapshot():
        receipt: inbox.Receipt | None = store.fact(inbox.receipt_for(name))
        if receipt and any(store.outcome(each).status == Status.PENDING for each in receipt["samples"]):
            return None
        return receipt


def _completed(results: list[Added], receipt: inbox.Receipt, store: Reader) -> Iterator[Added]:
    samples, solutions = iter(receipt["samples"]), iter(receipt["solutions"])
    for each in results:
        if each.status != Status.PENDING:
            yield each
        elif each.kind == "solution":
            score, error = next(solutions)
            yield replace(
                each, status=(Status.INVALID if error else Status.OK).value, score=score, error=error
            )
        else:
            outcome = store.outcome(sample := next(samples))
            yield replace(
                each, status=outcome.status.value, score=outcome.score, error=outcome.error, id=sample
            )
