"""The instances that are kept from a search, so that overfitting cannot pass for progress."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from funsearch.errors import UsageError
from funsearch.problems.load import load_problem
from funsearch.problems.problem import Instance, Problem
from funsearch.records import Task

NO_VALIDATION = ("none",)
MOST_DRAWS = 3
"""The first so many fresh sets are final ones, the next so many validate, and only later ones are tuned on.

These roles are the same in every command, since one's result is often the next one's start.
"""


@dataclass(frozen=True)
class HeldOut:
    """No instance is in both tasks, or in one of them and among the problem's own."""

    validation: Task | None
    """A result has to hold here, and is chosen here."""
    final: Task | None
    """Nothing is chosen here, so this score is not flattered by luck."""
    identities: frozenset[str]
    """Of the instances that the tuner must not draw: these, and those that another command would hold out."""


def held_out(
    problem: Problem,
    validate: Sequence[str] = (),
    *,
    draws: int = 1,
    files: Mapping[str, bytes] | None = None,
) -> HeldOut:
    """Validation is on the user's instances, or else on fresh ones. The final figure is always on fresh ones.

    Only a problem whose instances are samples has fresh ones. A task gets `draws` for each of its own.
    `files` are copies of the user's files from an earlier time.
    """
    is_wanted = tuple(validate) != NO_VALIDATION
    task, named = _with_named(problem, validate if is_wanted else (), files or {})
    fresh = itertools.islice(fresh_sets(problem, {each.identity for each in named}), 2 * MOST_DRAWS)
    reserved = [[replace(each, value=None) for each in instances] for instances in fresh]

    def task_of(sets: Sequence[Sequence[Instance]]) -> Task | None:
        labels = tuple(each.label for instances in sets[:draws] for each in instances)
        return replace(task, instances=labels) if labels else None

    # A problem that runs out of samples shares what it has, and validation comes first.
    is_drawn = is_wanted and not named
    finals = len(reserved) // 2 if is_drawn or len(reserved) > 1 else 1
    validation = reserved[finals:] if is_drawn else [named]
    identities = frozenset(each.identity for instances in (named, *reserved) for each in instances)
    return HeldOut(task_of(validation), task_of(reserved[:finals]), identities)


def is_validated(problem: Problem, validate: Sequence[str]) -> bool:
    """Whether `held_out` gives a task for validation."""
    return tuple(validate) != NO_VALIDATION and bool(validate or any(fresh_sets(problem, ())))


def fresh_sets(problem: Problem, taken: Iterable[str]) -> Iterator[list[Instance]]:
    """Again and again, a new instance like each of the problem's own. `taken` are identities to pass over."""
    seen, latest = {*taken, *(each.identity for each in problem.instances)}, list(problem.instances)

    def after(instance: Instance) -> Instance | None:
        # More steps than this could only go round in a circle.
        for _ in range(len(seen) + 1):
            if (fresh := problem.fresh(instance)) is None:
                break
            if fresh.identity not in seen:
                seen.add(fresh.identity)
                return fresh
            instance = fresh
        return None

    while latest := [fresh for fresh in map(after, latest) if fresh]:
        yield latest


def _with_named(
    problem: Problem, validate: Sequence[str], files: Mapping[str, bytes]
) -> tuple[Task, Sequence[Instance]]:
    """A task that holds the files of the user's instances too, and those instances."""
    if not validate:
        return problem.task, ()
    try:
        # Loaded together, so that an instance which sets programs another task is refused.
        instances, copies = (*problem.task.instances, *validate), {**files, **problem.task.files}
        both = load_problem(replace(problem.task, instances=instances, files=copies))
    except UsageError as error:
        raise UsageError(f"--validate: {error}") from None
    training = {each.identity: each.label for each in problem.instances}
    named = {each.identity: each for each in both.instances[len(problem.instances) :]}
    cases = {case: each.label for each in problem.instances for case in problem.cases(each)}
    for identity, instance in named.items():
        if identity in training:
            alias = "" if training[identity] == instance.label else f", as {training[identity]}"
            raise UsageError(
                f"--validate {instance.label} is also an instance to search on{alias}, "
                "so it could not show overfitting; name another"
            )
        if shared := sorted(cases[case] for case in both.cases(instance) if case in cases):
            raise UsageError(
                f"--validate {instance.label} has data in common with {shared[0]}, which is searched on, "
                "so it could not show overfitting; name another, such as one with another seed"
            )
    return both.task, list(named.values())
