"""Making scores of different scales count equally."""

import copy
import logging
from contextlib import closing
from dataclasses import replace
from typing import Any

from funsearch.api.problem_and_pool import open_pool
from funsearch.attempts.single import cold_attempts
from funsearch.errors import FunSearchError
from funsearch.problems.problem import Instance, Problem
from funsearch.scoring.local_pool import usable_cores
from funsearch.scoring.score import outcome_of, scoring_job
from funsearch.settings import ScoringSettings

log = logging.getLogger("funsearch")


def with_scales(problem: Problem, settings: ScoringSettings, client: Any = None) -> Problem:
    """If the settings normalise, the problem with a scale for each instance. Those that it has are kept."""
    task = problem.task
    if not settings.normalise or task.scales.keys() >= set(task.instances):
        return problem
    workers = min(settings.workers or usable_cores(), len(task.instances)) if problem.is_search else 1
    with closing(open_pool(problem, settings.model_copy(update={"workers": workers}), client)) as pool:
        if problem.is_search:
            seed = cold_attempts(pool, problem.seed, task, settings, seed=0)()
        else:
            seed = outcome_of(pool.submit(scoring_job(problem.seed, settings.limits)))
    if seed.score is None:
        raise FunSearchError(
            f"--normalise needs the seed program's scores, and it failed ({seed.status}): {seed.error}"
            + problem.advice_on_seed(seed.error)
        )
    pairs = zip(problem.instances, seed.scores, strict=True)
    scales = {instance.label: abs(score) or _other_scale(problem, instance) for instance, score in pairs}
    scaled = copy.copy(problem)
    scaled.task = replace(task, scales={**scales, **task.scales})
    return scaled


def _other_scale(problem: Problem, instance: Instance) -> float:
    if largest := max(map(abs, problem.references_of(instance).values()), default=0.0):
        return float(largest)
    log.warning(
        "The seed scores 0 on %s, and the problem gives no reference there, so its scores count as they are.",
        instance.label,
    )
    return 1.0
