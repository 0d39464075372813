"""Which program is a run's best, and how it stands on each instance. Call these within `Reader.snapshot`.

The search itself must not learn of validation, so it asks `Reader.best` and `Reader.top`, and never this module.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from funsearch.records import InstanceScore, Provenance, Sample, Validation
from funsearch.store import validations

if TYPE_CHECKING:
    from funsearch.store.reader import Reader

HeldOutRole = Literal["validation", "final"]
_ROLES: tuple[HeldOutRole, ...] = ("validation", "final")


def held_out_set(reader: "Reader", role: HeldOutRole = "validation") -> dict[str, Any] | None:
    """Its `key`, `instances` and `scales`."""
    described: dict[str, Any] | None = (reader.fact("held_out") or {}).get(role)
    return described


def choice(reader: "Reader") -> validations.Choice | None:
    """None if the run does not validate, or no program has passed yet."""
    described = held_out_set(reader)
    return validations.choice(reader.db, described["key"]) if described else None


def chosen(reader: "Reader") -> Sample | None:
    """The best in validation, or else on the training instances."""
    best = reader.sample(made.sample) if (made := choice(reader)) else reader.best()
    return best and replace(best, validation=scores_by_sample(reader, best.id).get(best.id))


def ranking(reader: "Reader", count: int) -> list[Sample]:
    """The best programs that build different solutions. If the run validates, only those that have passed."""
    described, made = held_out_set(reader), choice(reader)
    if not (described and made):
        return reader.top(count)
    passed = [
        (sample != made.sample, -reader.sign * result.score, -reader.sign * own.score, sample, own, result)
        for sample, result in validations.results(reader.db, described["key"]).items()
        if result.score is not None and (own := reader.outcome(sample)).score is not None
    ]
    firsts: dict[object, int] = {}
    for *_, sample, own, result in sorted(passed):
        firsts.setdefault((own.behaviour, result.behaviour), sample)
    scores, samples = scores_by_sample(reader), map(reader.sample, list(firsts.values())[:count])
    return [replace(each, validation=scores[each.id]) for each in samples if each]


def scores_by_sample(reader: "Reader", only: int | None = None) -> dict[int, dict[str, float | None]]:
    """For each program that was validated, its score on each instance. All are None if it failed."""
    if not (described := held_out_set(reader)):
        return {}
    labels = described["instances"]
    return {
        sample: dict(zip(labels, result.scores or [None] * len(labels), strict=True))
        for sample, result in validations.results(reader.db, described["key"], only).items()
    }


def untuned(reader: "Reader", sample: Sample | None) -> Sample | None:
    """The program that the tuner began from. None unless the sample is the tuner's."""
    start = sample
    while start and start.origin == "tuner":
        start = reader.sample(start.parents[0])
    return None if start is sample else start


def line_of_descent(reader: "Reader", sample: Sample) -> list[Sample]:
    """The sample and its ancestors, through the better parent of each."""
    line = [sample]
    # Parents are stored worst first. They are always older, so that the walk ends in any store.
    while (older := [each for each in line[-1].parents if each < line[-1].id]) and (
        parent := reader.sample(older[-1])
    ):
        line.append(parent)
    return line


def validation(reader: "Reader", best: Sample | None) -> Validation | None:
    if not (described := held_out_set(reader)):
        return None
    key, record, start = described["key"], reader.best(), untuned(reader, best)
    top = _result(reader, key, record)
    tried, failed = validations.counts(reader.db, key)
    return Validation(
        instances=tuple(described["instances"]),
        score=_result(reader, key, best).score,
        seed_score=_result(reader, key, reader.sample(reader.fact("seed_id"))).score,
        untuned_score=_result(reader, key, start).score,
        tried=tried,
        failed=failed,
        top_id=record.id if record else None,
        top_training_score=record.score if record else None,
        top_score=top.score,
        top_error=top.error,
    )


def instance_scores(
    reader: "Reader", best: Sample | None, records: Sequence[Provenance]
) -> Iterator[InstanceScore]:
    """In a search, the best score on an instance is that of its record."""
    programs = (best, reader.sample(reader.fact("seed_id")), untuned(reader, best))
    columns = [each.by_instance if each else {} for each in programs]
    if reader.is_search:
        columns[0] = {record.instance: record.score for record in records}
    for label in reader.labels():
        yield InstanceScore(label, "training", *(column.get(label) for column in columns))
    for role in _ROLES:
        if described := held_out_set(reader, role):
            results = [_result(reader, described["key"], each) for each in programs]
            for at, label in enumerate(described["instances"]):
                yield InstanceScore(
                    label, role, *(each.scores[at] if each.scores else None for each in results)
                )


def _result(reader: "Reader", key: str, sample: Sample | None) -> validations.HeldOutResult:
    found = validations.results(reader.db, key, sample.id).get(sample.id) if sample else None
    return found or validations.HeldOutResult(None, (), None, None)
