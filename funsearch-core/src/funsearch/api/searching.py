"""Starting and resuming a search."""

import itertools
import logging
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from funsearch.api.checking import MAX_PROGRAM_FILE_BYTES, figures_of
from funsearch.api.configuration import configure, to_store, with_default_limit
from funsearch.api.models import ModelFunction, Models, connect, is_free
from funsearch.api.reading import Run
from funsearch.api.workers import Instances, open_pool, open_problem, readable_paths
from funsearch.errors import FunSearchError, ModelError, Rejected
from funsearch.evolution.context import Context
from funsearch.evolution.events import Events
from funsearch.evolution.loop import Progress, Search, SeedFailed
from funsearch.evolution.prompts import Parent, Prompts
from funsearch.files import read_text
from funsearch.plugins import refreshed
from funsearch.plugins.problem import Problem
from funsearch.program.replies import Program, from_file
from funsearch.program.rules import check
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.settings import Settings
from funsearch.store.schema import explained
from funsearch.store.writer import Writer

log = logging.getLogger("funsearch")
Files = str | Path | Iterable[str | Path]


def search(
    problem: str | Path,
    instances: Instances = (),
    *,
    model: Models | None = None,
    start: Files = (),
    out: str | Path | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    client: Any = None,
    **settings: Any,
) -> Run:
    """Search until a limit is reached, and return the stored run.

    `model` is a name, a function from a prompt to a reply, a `ModelSettings`, or a list of these.
    `start` names files of further seed programs. `progress` is called with a `Summary` a few times
    a second. `client` is a Dask `Client`. `settings` are those of the TOML file, such as `samples`.
    """
    chosen, functions = configure({}, config, model, settings)
    loaded = open_problem(problem, instances, chosen.readable)
    chosen = chosen.model_copy(update={"readable": loaded.task.readable})
    Prompts(loaded, chosen)  # Refuses a bad template before anything is stored.
    starts = _read_starts(loaded, start)
    directory = Path(out).expanduser() if out is not None else _new_directory(loaded.name)
    sources = {name: program.source for name, program in starts.items()}
    store = Writer.create(
        directory, loaded.task, {"settings": to_store(chosen), "starts": sources, **_facts_of(loaded)}
    )
    try:
        log.info("The run is stored in %s.", directory)
        _search(loaded, chosen, functions, store, starts, progress, client)
    except FunSearchError as error:
        if isinstance(error, SeedFailed) or (store.fact("stopped_by") is None and not store.request_count()):
            store.discard()
        raise
    finally:
        store.close()
    return Run(directory)


def resume(
    directory: str | Path,
    *,
    model: Models | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
    client: Any = None,
    **settings: Any,
) -> Run:
    """Go on with a stored run, with its own settings and models unless others are given."""
    directory = Path(directory).expanduser()
    with closing(Writer(directory)) as store, explained(directory):
        chosen, functions = configure(store.fact("settings"), config, model, settings)
        task = store.task()
        more = readable_paths(path for path in chosen.readable if path not in task.readable)
        loaded = Problem(refreshed(replace(task, readable=tuple(dict.fromkeys(task.readable + more)))))
        chosen = chosen.model_copy(update={"readable": loaded.task.readable})
        Prompts(loaded, chosen)
        if loaded.version != store.fact("version"):
            log.warning(
                "%s has changed (from %s to %s), so every program is scored again.",
                *(loaded.name, store.fact("version"), loaded.version),
            )
            store.forget_scores()
        store.set_task(loaded.task)
        # Committed with the first step of the search, so a resume that cannot start changes nothing.
        store.set_facts(settings=to_store(chosen), **_facts_of(loaded))
        # A run that was stopped before its first step has yet to store its seeds as samples.
        sources = store.fact("starts") if store.fact("seed_id") is None else {}
        starts = {name: from_file(source, loaded.rules) for name, source in sources.items()}
        _search(loaded, chosen, functions, store, starts, progress, client)
    return Run(directory)


def first_prompt(
    problem: str | Path,
    instances: Instances = (),
    *,
    model: Models | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> str:
    """The prompt that a search would begin with. No model is called and no program runs."""
    chosen, _ = configure({}, config, model, settings)
    loaded = open_problem(problem, instances, chosen.readable)
    first = chosen.models[0]
    chat = not is_free(first.name) if first.chat is None else first.chat
    return Prompts(loaded, chosen).build([Parent(0, loaded.seed, None)], chat=chat).text


def _search(
    problem: Problem,
    settings: Settings,
    functions: Mapping[str, ModelFunction],
    store: Writer,
    starts: Mapping[str, Program],
    progress: Progress | None,
    client: Any,
) -> None:
    try:
        seed = Program(problem.seed, check(problem.seed, problem.rules))
    except Rejected as error:
        raise SeedFailed(f"the seed program failed ({error.status}): {error}") from None
    with explained(store.directory), ExitStack() as stack:
        summary = store.summary()
        if settings.max_cost is not None and summary.cost is None and not summary.unsettled_cost:
            log.warning(
                "What this run has cost so far is unknown, so --max-cost counts only priced requests."
            )
        settings = with_default_limit(settings, summary.samples)
        # The workers start while the backends load.
        pool = stack.enter_context(closing(open_pool(problem, settings, client)))
        models = connect(settings, functions)
        run = Search(Context(problem, settings, store, pool, Events(summary.seconds)), models, progress)
        try:
            run.run(seed, starts)
        except ModelError as error:
            raise ModelError(f"{error}, then run `funsearch resume {store.directory}`") from error.__cause__
    _score_on_fresh_instances(problem, settings, store, client)


def _score_on_fresh_instances(problem: Problem, settings: Settings, store: Writer, client: Any) -> None:
    task, best = problem.fresh_task(), store.best()
    if task is None or best is None or best.code is None or store.summary().fresh:
        return
    fresh = Problem(task)
    with closing(open_pool(fresh, settings.model_copy(update={"workers": 1}), client)) as pool:
        outcome = outcome_of(pool.submit(scoring_job(best.code, settings.limits, keep_from=None)))
    result = {"score": outcome.score, "error": outcome.error, "figures": figures_of(fresh, outcome.solutions)}
    with explained(store.directory):
        store.set_facts(fresh={"id": best.id, "instances": fresh.task.instances, **result})
        store.commit()


def _facts_of(problem: Problem) -> dict[str, object]:
    return {
        "name": problem.name,
        "version": problem.version,
        "verified": problem.verified,
        "references": problem.references(),
    }


def _read_starts(problem: Problem, files: Files) -> dict[str, Program]:
    starts = {}
    for file in [files] if isinstance(files, str | Path) else files:
        try:
            starts[str(file)] = from_file(read_text(file, MAX_PROGRAM_FILE_BYTES), problem.rules)
        except Rejected as error:
            raise SeedFailed(f"{file} failed ({error.status}): {error}") from None
    return starts


def _new_directory(problem: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", problem.removesuffix(".py")) + time.strftime("-%Y%m%d-%H%M%S")
    candidates = (Path("runs", name if count == 1 else f"{name}-{count}") for count in itertools.count(1))
    return next(path for path in candidates if not path.exists())
