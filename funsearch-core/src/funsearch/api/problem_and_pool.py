"""Opening a problem and the pool that scores its programs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from funsearch.api.given_programs import is_source
from funsearch.cluster import require_extra
from funsearch.errors import UsageError
from funsearch.problems.live_problem import file_for
from funsearch.problems.load import load_problem
from funsearch.problems.problem import Problem
from funsearch.records import Task
from funsearch.scoring.jobs import Pool
from funsearch.scoring.local_pool import LocalPool
from funsearch.settings import ScoringSettings, instance_texts, path_texts

GivenInstance = str | int | Mapping[str, Any]
Instances = GivenInstance | Iterable[GivenInstance]
GivenProblem = str | Path | object
"""A name, a path or source text; or a list of marked functions, or a class, module or dict that holds hooks."""
_Settings = TypeVar("_Settings", bound=ScoringSettings)


def open_problem(
    problem: GivenProblem, instances: Instances = (), readable: Iterable[str] = (), *, verifying: bool = False
) -> Problem:
    is_named = isinstance(problem, os.PathLike) or (isinstance(problem, str) and not is_source(problem))
    name = str(problem) if is_named else file_for(problem)
    task = Task(name, instance_texts(instances), readable=readable_paths(readable))
    loaded = load_problem(task, verifying=verifying)
    # Ranges and globs may overlap, and no instance should count twice for that.
    labels = tuple(dict.fromkeys(loaded.task.instances))
    if labels == loaded.task.instances:
        return loaded
    return load_problem(replace(loaded.task, instances=labels), verifying=verifying)


def readable_paths(names: Iterable[str]) -> tuple[str, ...]:
    paths = tuple(os.path.abspath(os.path.expanduser(name)) for name in path_texts(names))
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise UsageError(f"{missing[0]} is named as readable, but does not exist")
    return paths


def with_time_for(problem: Problem, settings: _Settings) -> _Settings:
    """The settings with the time of an attempt filled in, if the problem is a search."""
    usual, seconds, timeout = problem.skeleton.seconds, settings.seconds, settings.timeout
    if usual is None:
        if seconds is not None:
            raise UsageError(
                f"--seconds is for search problems; limit a program for {problem.name} with --timeout"
            )
        return settings
    if "timeout" not in settings.model_fields_set:
        timeout = max(timeout, usual)
    seconds = seconds or usual
    if seconds > timeout:
        raise UsageError(
            f"an attempt of {seconds:g} s is beyond the timeout of {timeout:g} s; lower --seconds, or raise --timeout"
        )
    return settings.model_copy(update={"seconds": seconds, "timeout": timeout})


def open_pool(problem: Problem, settings: ScoringSettings, client: Any = None) -> Pool:
    """Workers on this machine, or those of a Dask scheduler or `Client`."""
    if client is None and not settings.scheduler:
        return LocalPool(problem, settings.limits, settings.workers)
    require_extra()
    from distributed import Client

    from funsearch.cluster.dask_pool import ClusterPool

    if client is None:
        return ClusterPool(problem, settings.limits, str(settings.scheduler))
    if not isinstance(client, Client) or client.scheduler is None:
        raise UsageError("`client` must be an open Dask Client; give an address as `scheduler`")
    # The pool has a client of its own, so this one is left as it is.
    return ClusterPool(problem, settings.limits, client.scheduler.address, client.security)
