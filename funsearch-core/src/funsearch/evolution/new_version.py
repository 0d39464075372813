"""Going on with a run whose problem, or whose software, has changed.

The new version is tried before the store is touched: on the seed, on every stored solution, and on a
selection of the programs. All programs run again only if one of those results has changed.
"""

import itertools
import logging
import platform
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from importlib import metadata
from random import Random
from typing import Any

from funsearch.attempts.single import first_solution
from funsearch.errors import FunSearchError, Rejected, Status
from funsearch.evolution.context import Context
from funsearch.files import as_text
from funsearch.problems import problem_files
from funsearch.problems.problem import Problem
from funsearch.program.rules import check
from funsearch.program.source import SourceFile
from funsearch.records import Outcome, Sample, Task
from funsearch.scoring.recheck import recheck_job
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.store import rises, versions
from funsearch.store.reader import Version

log = logging.getLogger("funsearch")

# The selection has the fewest programs however slow they are, and more while they take little time.
_FEWEST_TRIED, _MOST_TRIED = 12, 200
_SECONDS_FOR_TRYING, _SHARE_FOR_TRYING = 10.0, 0.01
_SURELY_TRIED_BEST = 5
# A wide margin, since the best programs are also those that were luckiest.
_REPEATS, _TIMES_THE_SCATTER = 2, 5
_MUCH_SLOWER = 4
_MOST_NAMED = 3
# These say more of the limits and the machine than of the problem.
_INCONCLUSIVE = {Status.TIMEOUT, Status.MEMORY, Status.BEHIND}
_FAILURES = set(Status) - {Status.OK, Status.PENDING, Status.DUPLICATE} - _INCONCLUSIVE


def version_of(problem: Problem) -> Version:
    packages = ", ".join(f"{name} {metadata.version(name)}" for name in ("funsearch-core", "numpy"))
    return Version(problem.version, f"{packages}, Python {'.'.join(platform.python_version_tuple()[:2])}")


def adopt_new_version(context: Context) -> None:
    """Bring the store to the loaded problem's version, or raise if that is broken. The caller commits."""
    problem, store = context.problem, context.store
    old, new = store.version(), version_of(problem)
    if old == new:
        return
    # A search does not repeat, so running it again would show nothing.
    is_cosmetic = old.software == new.software and _means_the_same(store.task(), problem.task)
    log.info(
        "%s, so the problem is tried before the run goes on.", _what_changed(context, old.name != new.name)
    )

    _require_working_seed(context)
    # All that a spec stores is the score that it once reported, which nothing can check.
    scores_before = versions.checked_solutions(store.db) if problem.verified else {}
    checks = _recheck(context, scores_before)
    tried = {} if is_cosmetic or problem.is_search else _run_again(context, _selection(context))
    changed = {sample: outcome for sample, outcome in tried.items() if _differs(sample, outcome)}

    evaluate_differs = any(checks[solution].score != score for solution, score in scores_before.items())
    if evaluate_differs or _is_beyond_chance(context, changed):
        log.warning("Its results differ, so every program is scored again. All solutions are kept.")
        versions.requeue(store.db, versions.programs_run(store.db))
        _adopt(context, checks, keeps_scores=False)
        _store_results(context, tried)
        return
    log.info(
        "The scores stand: stored solutions rechecked, %d; programs run again, %d.", len(checks), len(tried)
    )
    # A program that failed may work now, and the problem's own fault may have been mended.
    one_works_now = any(sample.score is None for sample in changed)
    versions.requeue(
        store.db, versions.failed_with(store.db, _FAILURES if one_works_now else {Status.PLUGIN_FAULT})
    )
    _adopt(context, checks, keeps_scores=True)


def _what_changed(context: Context, is_problem: bool) -> str:
    changes = problem_files.changed_files(context.store.task(), context.problem.task)
    if len(changes) > _MOST_NAMED:
        changes[_MOST_NAMED:] = [f"{len(changes) - _MOST_NAMED} more files differ"]
    text = " and ".join(changes) or f"{context.problem.name if is_problem else 'the software'} has changed"
    return "The " + text.removeprefix("the ") if text.startswith("the ") else text


def _means_the_same(old: Task, new: Task) -> bool:
    """Whether a problem's files differ only in comments and layout. A plugin's old text is not at hand."""

    def meaning(task: Task) -> dict[str, object]:
        return {
            name: SourceFile(as_text(content, name), name).meaning
            if name.startswith(problem_files.CODE)
            else content
            for name, content in task.files.items()
        }

    return problem_files.is_file(new.problem) and meaning(old) == meaning(new)


def _require_working_seed(context: Context) -> None:
    problem, settings = context.problem, context.settings
    if problem.is_search != context.store.is_search or problem.sign != context.store.sign:
        raise FunSearchError(
            f"{problem.name} has changed in whether it is a search problem, or whether it minimises. "
            "The run is as it was; undo the change, or start a new run"
        )
    if problem.is_search:
        outcome = first_solution(context.pool, problem.seed, settings)
    else:
        outcome = outcome_of(context.pool.submit(scoring_job(problem.seed, settings.limits)))
    if outcome.score is None:
        raise _broken(context, "its seed program", outcome)


def _recheck(context: Context, scores_before: Mapping[int, float | None]) -> dict[int, Outcome]:
    checks = {}
    for solution, score in scores_before.items():  # One by one, since each can be large.
        instance = versions.instance_of(context.store.db, solution)
        job = recheck_job(context.store.solutions(solution), context.settings.limits, instance)
        checks[solution] = outcome = outcome_of(context.pool.submit(job))
        if outcome.status == Status.PLUGIN_FAULT and score is not None and instance is None:
            # Solutions may have another form now. Then `evaluate` copes with what the same program builds.
            source = versions.code_that_built(context.store.db, solution)
            anew = outcome_of(context.pool.submit(scoring_job(source, context.settings.limits)))
            if anew.status == Status.PLUGIN_FAULT:
                raise _broken(context, "a stored solution", outcome)
    return checks


def _selection(context: Context) -> Iterator[Sample]:
    """The best programs and the odd ones, then in turn a record, another good one and one at random."""
    store = context.store
    best = [sample.id for sample in store.top(_MOST_TRIED)]
    records = [record.program for record in reversed(rises.records(store)) if record.program]
    everything = versions.programs_run(store.db)
    drawn = Random(context.settings.seed).sample(everything, min(len(everything), _MOST_TRIED))
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(records, best, drawn)))
    ids = dict.fromkeys(
        [*best[:_SURELY_TRIED_BEST], *versions.extreme_programs(store.db, store.sign), *in_turn]
    )

    samples = (each for each in map(store.sample, ids) if each and each.status not in _INCONCLUSIVE)
    seconds_left = max(_SECONDS_FOR_TRYING, _SHARE_FOR_TRYING * (store.fact("seconds") or 0))
    for count, sample in enumerate(itertools.islice(samples, _MOST_TRIED)):
        seconds_left -= sample.seconds
        if count >= _FEWEST_TRIED and seconds_left < 0:
            return
        yield sample


def _run_again(context: Context, samples: Iterable[Sample]) -> dict[Sample, Outcome]:
    outcomes: dict[Sample, Outcome] = {}
    running: dict[Sample, Future[Any]] = {}
    for sample in samples:
        source = sample.code or ""
        try:
            check(source, context.problem.rules)
        except Rejected as error:
            outcomes[sample] = Outcome(error.status, error=error.message)
        else:
            running[sample] = context.pool.submit(
                scoring_job(source, context.settings.limits, keep_from=None)
            )
    for sample, future in running.items():
        outcomes[sample] = outcome = outcome_of(future)
        if outcome.status == Status.PLUGIN_FAULT and sample.score is not None:
            raise _broken(context, f"program {sample.id}", outcome)
    return outcomes


def _differs(before: Sample, now: Outcome) -> bool:
    if now.status == Status.TIMEOUT and now.seconds > _MUCH_SLOWER * before.seconds:
        return before.score is not None
    return now.status not in _INCONCLUSIVE and now.scores != before.scores


def _is_beyond_chance(context: Context, changed: Mapping[Sample, Outcome]) -> bool:
    """Whether scores have moved far more than they do between runs, as those of time-limited programs will."""
    had_scores = [sample for sample in changed if sample.score is not None]
    if any(changed[sample].score is None for sample in had_scores):
        return True
    runs = [changed, *(_run_again(context, had_scores) for _ in range(_REPEATS))]
    moved = scatter = 0.0
    for sample in had_scores:
        repeats = [run[sample].scores for run in runs if run[sample].scores]
        for before, *now in zip(sample.scores, *repeats, strict=False):
            moved += abs(now[0] - before)
            scatter += max(now) - min(now)
    return moved > _TIMES_THE_SCATTER * scatter


def _adopt(context: Context, checks: Mapping[int, Outcome], *, keeps_scores: bool) -> None:
    store = context.store
    versions.add_version(
        store.db, version_of(context.problem), context.problem.task, keeps_records=keeps_scores
    )
    for solution, outcome in checks.items():
        versions.add_check(store.db, solution, outcome)
    if not keeps_scores:
        store.set_facts(fresh=None, order=None)


def _store_results(context: Context, results: Mapping[Sample, Outcome]) -> None:
    """So that the run has a best program at every moment, however long the rest take."""
    store, best = context.store, None
    for sample, outcome in sorted(results.items(), key=lambda item: item[0].id):
        store.settle(sample.id, outcome, sample.parents, sample.island)
        if (
            outcome.score is not None
            and outcome.solutions
            and (best is None or store.sign * (outcome.score - best) > 0)
        ):
            best = outcome.score
            store.add_record(sample.id, best, outcome.solutions)


def _broken(context: Context, where: str, outcome: Outcome) -> FunSearchError:
    fix = "raise that limit" if outcome.status in _INCONCLUSIVE else "mend it or undo the change"
    return FunSearchError(
        f"{context.problem.name} now fails on {where} ({outcome.status}: {outcome.error}). "
        f"The run is as it was; {fix}, and resume again.\n{outcome.traceback or ''}".strip()
        + context.problem.advice_on_seed(outcome.error)
    )
