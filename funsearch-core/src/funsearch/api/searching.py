"""Starting and resuming a search."""

import itertools
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from funsearch.api.configuration import (
    configure,
    configure_resume,
    for_a_search_problem,
    to_store,
    with_default_limit,
)
from funsearch.api.connecting import ModelFunction, Models, asks_in_chat, connect
from funsearch.api.given_programs import GivenPrograms
from funsearch.api.given_solutions import GivenSolution
from funsearch.api.held_out_sets import held_out_of_run, open_validation, score_on_final_set, with_labels
from funsearch.api.problem_and_pool import (
    GivenProblem,
    Instances,
    open_pool,
    open_problem,
    readable_paths,
    with_time_for,
)
from funsearch.api.reading import Run
from funsearch.api.scales import with_scales
from funsearch.api.start_programs import read_start_programs
from funsearch.api.start_solutions import read_start_solutions
from funsearch.errors import FunSearchError, ModelError, PluginError, Rejected
from funsearch.events import Events
from funsearch.evolution.context import Context
from funsearch.evolution.loop import Progress, Search
from funsearch.evolution.new_version import adopt_new_version, version_of
from funsearch.evolution.population import SeedFailed
from funsearch.evolution.prompts import Parent, Prompts
from funsearch.evolution.retries import retry_failures
from funsearch.problems.held_out import HeldOut
from funsearch.problems.load import load_problem
from funsearch.problems.problem import Problem
from funsearch.problems.problem_files import is_file, refreshed
from funsearch.program.rules import check
from funsearch.records import Summary, Task
from funsearch.replies.extraction import Program
from funsearch.replies.program_files import from_file
from funsearch.settings import Settings, resume_command
from funsearch.signals import on_stop_signal, raise_interrupt
from funsearch.store import carried, inbox
from funsearch.store.database import StoreError, explained
from funsearch.store.reader import Reader
from funsearch.store.writer import Writer

log = logging.getLogger("funsearch")


def search(
    problem: GivenProblem,
    instances: Instances = (),
    *,
    model: Models | None = None,
    start: GivenPrograms = (),
    start_solution: GivenSolution = (),
    out: str | Path | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    client: Any = None,
    **settings: Any,
) -> Run:
    """Search until a limit is reached, and return the stored run.

    `model` is a name, a function from a prompt to a reply, a `ModelSettings`, or a list of these.
    `start` gives further first programs, as `evaluate` takes them, or folders of other runs.
    `start_solution` gives solutions that a search problem begins from, in files or in memory.
    `progress` is called with a `Summary` a few times a second.
    `client` is a Dask `Client`. `settings` are those of the TOML file, such as `samples`.
    """
    chosen, functions = configure({}, config, model, settings)
    loaded = open_problem(problem, instances, chosen.readable)
    if loaded.is_search:
        chosen = for_a_search_problem(chosen, config, model)
    chosen, held = _fitted(chosen, loaded)
    starts, origins = read_start_programs(loaded, start)
    solutions = inbox.Addition(solutions=read_start_solutions(loaded, start_solution))
    loaded = with_scales(loaded, chosen, client)
    directory = Path(out).expanduser() if out is not None else _new_directory(loaded.name)
    sources = {name: program.source for name, program in starts.items()}
    facts = {
        "starts": sources,
        carried.FACT: origins,
        "search": loaded.is_search,
        "minimise": loaded.skeleton.minimise,
        "settings": to_store(chosen),
        **_facts_of(loaded),
    }
    store = Writer.create(directory, version_of(loaded), loaded.task, facts)
    try:
        with inbox.offered(directory, solutions):
            _search(loaded, held, chosen, functions, store, starts, _announcing(progress), client)
    except FunSearchError as error:
        never_began = store.fact("stopped_by") is None and not store.request_count()
        has_finds = any(record.program for record in store.records())
        is_empty = not store.request_count() and store.summary().best_score is None
        never_loaded = isinstance(error, PluginError) and is_empty
        if never_began or never_loaded or (isinstance(error, SeedFailed) and not has_finds):
            store.discard()
        raise
    finally:
        store.close()
    return Run(directory)


def resume(
    directory: str | Path,
    *,
    model: Models | None = None,
    start: GivenPrograms = (),
    start_solution: GivenSolution = (),
    config: str | Path | None = None,
    progress: Progress | None = None,
    client: Any = None,
    **settings: Any,
) -> Run:
    """Go on with a stored run, with its own settings and models unless others are given."""
    directory = Path(directory).expanduser()
    with closing(Writer(directory)) as store, explained(directory):
        stored = store.fact("settings")
        # A limit of 0 only ever meant to score the first programs.
        lasting = {key: value for key, value in stored.items() if (key, value) != ("samples", 0)}
        chosen, functions = configure_resume(lasting, config, model, settings)
        loaded, chosen, held = _reopened(store, chosen)
        given, origins = read_start_programs(loaded, start)
        starts = _unstored_starts(store, loaded) | given
        store.set_facts(**carried.merged(store, origins))
        solutions = inbox.Addition(solutions=read_start_solutions(loaded, start_solution))
        store.set_facts(settings=to_store(chosen))
        if settings.get("instructions") == "":
            store.set_facts(hints=[])
        with inbox.offered(directory, solutions):
            _search(loaded, held, chosen, functions, store, starts, progress, client)
    return Run(directory)


def take_additions(directory: Path, client: Any, settings: Mapping[str, Any]) -> None:
    """Score what was added to a stopped run, and ask no model. Raises `RunIsBusy` if the run is live."""
    with closing(Writer(directory)) as store, explained(directory):
        chosen, _ = configure(store.fact("settings"), None, None, settings)
        problem, chosen, held = _reopened(store, chosen, only_added=True)
        # Under a new version, no score may be left to compare the addition's with.
        has_changed = store.version() != version_of(problem)
        with _working(problem, held, chosen, store, client) as context:
            adopt_new_version(context)
            starts = _unstored_starts(store, problem)
            Search(context, []).score_additions(_seed_of(problem), starts, and_the_rest=has_changed)


def task_as_it_is_now(store: Reader, settings: Settings) -> Task:
    """With the problem's files from the disk, and any further paths that the settings make readable."""
    before = tuple(store.fact("settings")["readable"])
    more = readable_paths(path for path in settings.readable if path not in before)
    return refreshed(replace(store.task(), readable=tuple(dict.fromkeys(before + more))))


def first_prompt(
    problem: GivenProblem,
    instances: Instances = (),
    *,
    model: Models | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> str:
    """The prompt that a search would begin with. No model is called, and only `normalise` runs the seed."""
    chosen, _ = configure({}, config, model, settings)
    loaded = open_problem(problem, instances, chosen.readable)
    chosen = with_time_for(loaded, chosen)
    loaded = with_scales(loaded, chosen)
    chat = asks_in_chat(chosen, is_search=loaded.is_search)
    return Prompts(loaded, chosen).build([Parent(0, loaded.seed, None)], chat=chat).text


def _search(
    problem: Problem,
    held: HeldOut,
    settings: Settings,
    functions: Mapping[str, ModelFunction],
    store: Writer,
    starts: Mapping[str, Program],
    progress: Progress | None,
    client: Any,
) -> None:
    seed = _seed_of(problem)
    summary = store.summary()
    if settings.max_cost is not None and summary.cost is None and not summary.unsettled_cost:
        log.warning("What this run has cost so far is unknown, so --max-cost counts only priced requests.")
    settings = with_default_limit(settings, summary.samples)
    # The workers start while the backends load.
    with _working(problem, held, settings, store, client) as context, ExitStack() as stack:
        models = connect(settings, functions)
        for model in models:
            stack.callback(model.backend.close)
        # The run's clock leaves out the time that a model takes to load.
        context = replace(context, events=Events(summary.seconds))
        adopt_new_version(context)
        try:
            Search(context, models, progress).run(seed, starts)
        except ModelError as error:
            command = resume_command(store.directory, to_store(settings))
            raise ModelError(f"{error}, then run `{command}`") from error.__cause__


def _reopened(
    store: Writer, settings: Settings, *, only_added: bool = False
) -> tuple[Problem, Settings, HeldOut]:
    """What it writes is committed with the first step of the search, so one that cannot start changes nothing."""
    problem = load_problem(task_as_it_is_now(store, settings))
    if len(problem.instances) != len(store.labels()):
        raise FunSearchError(
            f"{problem.name} now reads this run's {'; '.join(store.labels())} as "
            f"{'; '.join(problem.task.instances)}, and a run cannot change its instances; "
            "undo that change, or start a new run, with this one's folder as --start"
        )
    settings, held = _fitted(settings, problem, store)
    store.set_facts(**_facts_of(problem))
    retry_failures(store, Settings.of(store.fact("settings")), settings, only_added=only_added)
    return problem, settings, held


@contextmanager
def _working(
    problem: Problem, held: HeldOut, settings: Settings, store: Writer, client: Any
) -> Iterator[Context]:
    """The workers for one stretch of a run. After it, the best program is scored on the final set."""
    with explained(store.directory, way_on=f"run `{resume_command(store.directory, to_store(settings))}`"):
        with (
            on_stop_signal(raise_interrupt),
            closing(open_pool(problem, settings, client)) as pool,
            open_validation(store, held, problem, settings, client) as validation,
        ):
            events = Events(store.fact("seconds") or 0.0)
            yield Context(problem, settings, store, pool, events, validation, held.identities)
        score_on_final_set(store, held, problem, settings, client)


def _seed_of(problem: Problem) -> Program:
    try:
        return Program(problem.seed, check(problem.seed, problem.rules))
    except Rejected as error:
        raise SeedFailed(f"the seed program failed ({error.status}): {error}") from None


def _unstored_starts(store: Writer, problem: Problem) -> dict[str, Program]:
    """A run that was stopped before its first step has yet to store its first programs as samples."""
    sources = store.fact("starts") if store.fact("seed_id") is None else {}
    return {name: from_file(source, problem.rules) for name, source in sources.items()}


def _announcing(progress: Progress | None) -> Progress:
    """Say where the run is once it has a result, since one that fails to start is not kept."""
    has_begun = False

    def announce(summary: Summary) -> None:
        nonlocal has_begun
        if not has_begun and summary.best_score is not None:
            has_begun = True
            log.info("The run is stored in %s.", summary.directory)
        if progress:
            progress(summary)

    return announce


def _fitted(settings: Settings, problem: Problem, store: Writer | None = None) -> tuple[Settings, HeldOut]:
    """The settings with full paths and labels, and the held-out sets. A bad template is refused at once."""
    settings = with_time_for(problem, settings).model_copy(update={"readable": problem.task.readable})
    Prompts(problem, settings)
    held = held_out_of_run(problem, settings, store)
    return with_labels(settings, held), held


def _facts_of(problem: Problem) -> dict[str, object]:
    return {
        "name": problem.name,
        "sealed": problem.rules.sealed,
        "verified": problem.verified,
        "references": problem.references(),
        "score_means": problem.skeleton.score_means,
    }


def _new_directory(problem: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", Path(problem).stem if is_file(problem) else problem) + time.strftime(
        "-%Y%m%d-%H%M%S"
    )
    for count in itertools.count(1):
        path = Path("runs", name if count == 1 else f"{name}-{count}")
        try:
            path.mkdir(parents=True)  # Of several runs that start in one second, only one succeeds.
        except OSError as error:
            if not os.path.lexists(path):
                raise StoreError(
                    f"cannot write to {path}: {error.strerror}; choose a folder with --out"
                ) from None
        else:
            break
    return path
