"""Runs side by side: which can be compared, and which are repeats of one set-up with other seeds."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from funsearch.records import sign_for
from funsearch.report.charts import COLOURS
from funsearch.report.curves import Progress, progress_of
from funsearch.report.view import Shown


@dataclass(frozen=True)
class Repeats:
    """Runs that differ only by their seed. They share a colour."""

    runs: list[Shown]
    """The best first."""
    colour: int
    scores: list[float]
    """The best score of each run that has one."""

    @property
    def name(self) -> str:
        first, more = self.runs[0].name, len(self.runs) - 1
        return f"{first} and {more} more" if more else first

    @property
    def median(self) -> float | None:
        return statistics.median(self.scores) if self.scores else None


@dataclass(frozen=True)
class Comparison:
    """Runs on the same problem and instances and in the same units, since only their scores can be compared."""

    runs: list[Shown]
    repeats: list[Repeats]
    """The best median first."""
    progress: Progress | None


def comparisons_of(runs: Sequence[Shown]) -> list[Comparison]:
    return [_comparison(group) for group in _grouped(runs, _what_is_scored)]


def _what_is_scored(run: Shown) -> Hashable:
    summary = run.summary
    return summary.problem, summary.minimise, summary.normalised, *sorted(summary.instances)


def _comparison(runs: list[Shown]) -> Comparison:
    sign = sign_for(runs[0].summary.minimise)

    def best_first(score: float | None) -> tuple[bool, float]:
        return score is None, -sign * (score or 0)

    repeats = [
        Repeats(
            sorted(group, key=lambda run: best_first(run.summary.best_score)),
            place % COLOURS,
            [score for run in group if (score := run.summary.best_score) is not None],
        )
        for place, group in enumerate(_grouped(runs, lambda run: (run.version, run.set_up)))
    ]
    curves = [
        replace(run.curves, colour=each.colour, without_model=()) for each in repeats for run in each.runs
    ]
    repeats.sort(key=lambda each: best_first(each.median))
    return Comparison(runs, repeats, progress_of(curves))


def _grouped(runs: Iterable[Shown], key: Callable[[Shown], Hashable]) -> list[list[Shown]]:
    groups: dict[Hashable, list[Shown]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return list(groups.values())
