"""Opening the instances that are held out of a run or a tuning, and scoring a run's result on the final ones."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from funsearch.api.checking import figures_of
from funsearch.api.problem_and_pool import open_pool
from funsearch.api.scales import with_scales
from funsearch.errors import UsageError
from funsearch.evolution.context import HeldOutSet
from funsearch.evolution.new_version import version_of
from funsearch.problems.held_out import NO_VALIDATION, HeldOut, held_out
from funsearch.problems.load import load_problem
from funsearch.problems.problem import Problem
from funsearch.problems.problem_files import digest_of
from funsearch.records import Task
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.settings import ScoringSettings, Settings
from funsearch.store import standings, validations
from funsearch.store.reader import Reader
from funsearch.store.standings import HeldOutRole
from funsearch.store.writer import Writer


def held_out_of_run(problem: Problem, settings: Settings, store: Reader | None = None) -> HeldOut:
    if not problem.is_search:
        return held_out(problem, settings.validation, files=validations.files(store.db) if store else {})
    if settings.validation not in ((), NO_VALIDATION):
        raise UsageError(
            f"--validate is not for a search problem such as {problem.name}: its result is a verified solution "
            "of the instance itself, which cannot be overfitted. To see whether a search carries over to "
            "another instance, add that with -i, or try the best program there with `funsearch evaluate`"
        )
    return HeldOut(None, None, frozenset())


def with_labels(settings: Settings, held: HeldOut) -> Settings:
    """The named instances written out, so that a resume does not look into a folder again."""
    if held.validation and settings.validation:
        return settings.model_copy(update={"validation": held.validation.instances})
    return settings


@contextmanager
def open_set(task: Task, training: Problem, settings: ScoringSettings, client: Any) -> Iterator[HeldOutSet]:
    """With a worker of its own, so that those of the search and the tuner never load it."""
    own = _settings_for(task, training, settings)
    problem = with_scales(load_problem(task), own, client)
    with closing(open_pool(problem, own, client)) as pool:
        yield HeldOutSet(problem, pool, own.limits, _key(task, training, own))


@contextmanager
def open_validation(
    store: Writer, held: HeldOut, training: Problem, settings: Settings, client: Any
) -> Iterator[HeldOutSet | None]:
    """Results on other instances, or under another version or other limits, stay stored but no longer count."""
    if not (held.final and _stored_set(store, "final", held.final, training, settings)):
        _describe(store, "final", None)
        store.set_facts(fresh=None)
    if held.validation is None:
        _describe(store, "validation", None)
        yield None
        return
    contents = held.validation.files
    validations.add_files(store.db, {name: contents[name] for name in contents.keys() - training.task.files})
    with _open_stored(store, "validation", held.validation, training, settings, client) as opened:
        yield opened


def score_on_final_set(
    store: Writer, held: HeldOut, training: Problem, settings: Settings, client: Any
) -> None:
    """Score the best program, its untuned form and the seed. The choice has been made by now."""
    # A problem with just one fresh sample has used it to validate.
    task = held.final or (None if settings.validation else held.validation)
    if task is None or (best := standings.chosen(store)) is None:
        return
    role: HeldOutRole = "final" if held.final else "validation"
    if _stored_set(store, role, task, training, settings) and store.summary().fresh:
        return
    with _open_stored(store, role, task, training, settings, client) as final:
        known = validations.results(store.db, final.key)
        outcome = outcome_of(final.pool.submit(scoring_job(best.code or "", final.limits, keep_from=None)))
        outcomes = {best.id: outcome}
        for other in (standings.untuned(store, best), store.sample(store.fact("seed_id"))):
            if other and other.id not in {*known, *outcomes}:
                outcomes[other.id] = outcome_of(
                    final.pool.submit(scoring_job(other.code or "", final.limits))
                )
    for sample in outcomes.keys() - known:
        validations.add_result(store.db, final.key, sample, outcomes[sample])
    figures = figures_of(final.problem, outcome.solutions)
    result = {"score": outcome.score, "error": outcome.error, "figures": figures}
    store.set_facts(fresh={"id": best.id, "instances": task.instances, **result})
    store.commit()


@contextmanager
def _open_stored(
    store: Writer, role: HeldOutRole, task: Task, training: Problem, settings: Settings, client: Any
) -> Iterator[HeldOutSet]:
    if stored := _stored_set(store, role, task, training, settings):
        task = replace(task, scales=stored["scales"])
    with open_set(task, training, settings, client) as opened:
        scales = opened.problem.task.scales
        _describe(store, role, {"key": opened.key, "instances": task.instances, "scales": scales})
        yield opened


def _stored_set(
    store: Reader, role: HeldOutRole, task: Task, training: Problem, settings: Settings
) -> dict[str, Any] | None:
    stored, key = (
        standings.held_out_set(store, role),
        _key(task, training, _settings_for(task, training, settings)),
    )
    return stored if stored and stored["key"] == key else None


def _describe(store: Writer, role: HeldOutRole, described: dict[str, Any] | None) -> None:
    store.set_facts(held_out={**(store.fact("held_out") or {}), role: described})


def _settings_for(task: Task, training: Problem, settings: ScoringSettings) -> ScoringSettings:
    timeout = settings.timeout * max(len(task.instances) / len(training.instances), 1)
    return settings.model_copy(update={"workers": 1, "timeout": timeout})


def _key(task: Task, training: Problem, settings: ScoringSettings) -> str:
    """Of all that a result depends on. The files of instances are copies, which never change."""
    conditions = (version_of(training), task.instances, float(settings.timeout), settings.memory)
    return digest_of([(repr(conditions), b"")])
