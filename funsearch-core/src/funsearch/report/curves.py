"""The charts of the best score, for whole runs and for islands."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from funsearch.records import ModelSummary, Summary, sign_for
from funsearch.report.charts import Chart, Line, Points, coarse, draw, spaced, steps
from funsearch.report.history import RequestHistory, SampleHistory, rising
from funsearch.store.analysis import Reset
from funsearch.store.rises import Record

MAX_ISLANDS = 20
_MAX_LEVELS = 3
_SIZE_ALONE = (680, 240)


@dataclass(frozen=True)
class Curves:
    """One run's best score against each measure of effort."""

    summary: Summary
    samples: Points
    seconds: Points
    cost: Points
    tokens: Points
    without_model: Points = ()
    """Against time, in a search problem: the best that owes nothing to a model."""
    colour: int = 0


@dataclass(frozen=True)
class Panel:
    title: str
    svg: Markup
    note: str = ""


@dataclass(frozen=True)
class Progress:
    panels: list[Panel]
    levels: dict[float, str]
    """The published scores that are drawn, with their names."""
    note: str


def curves_of(
    summary: Summary, records: Sequence[Record], without_model: Sequence[Record], requests: RequestHistory
) -> Curves:
    sign = sign_for(summary.minimise)

    def against(*efforts: float) -> Points:
        points = [(effort, record.score) for effort, record in zip(efforts, records, strict=False)]
        return steps(rising(points, sign), coarse(efforts[-1]))

    times = [record.at for record in records]
    cost, tokens = requests.spent_by([*times, math.inf]).T.tolist()
    return Curves(
        summary,
        samples=against(*(record.number for record in records), summary.samples),
        seconds=against(*times, summary.seconds),
        cost=() if summary.cost is None else against(*cost),
        tokens=against(*tokens) if all(map(_has_counted_tokens, summary.models)) else (),
        without_model=steps([(each.at, each.score) for each in without_model], coarse(summary.seconds)),
    )


def progress_of(runs: Sequence[Curves]) -> Progress | None:
    """Charts of runs on the same instances."""
    summaries = [run.summary for run in runs]
    baseline = runs[0].without_model if len(runs) == 1 else ()
    scores = [score for run in runs for _, score in (*run.seconds, *baseline)]
    has_begun = any(each.samples or each.tuned or each.search for each in summaries)
    if not scores or (len(set(scores)) == 1 and not has_begun):
        return None
    levels = _levels(summaries[0].references, sign_for(summaries[0].minimise))
    has_samples = any(each.samples for each in summaries)
    span = (min([*scores, *levels]), max([*scores, *levels]))

    def panel(title: str, measure: str, unit: float = 1) -> Panel:
        curves = [(baseline, "series-1")] if baseline and measure == "seconds" else []
        curves += [(getattr(run, measure), f"series-{run.colour}") for run in runs]
        lines = [Line(tuple((x / unit, y) for x, y in points), kind) for points, kind in curves]
        end = _end(runs, measure) / unit
        flat = [Line(((0, y), (end or 1, y)), f"level level-{at}") for at, y in enumerate(levels)]
        chart = Chart((*flat, *lines), end, span, whole=measure in ("samples", "tokens"))
        return Panel(title, draw(chart if has_samples else replace(chart, size=_SIZE_ALONE)))

    longest = _end(runs, "seconds")
    name, unit = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 180 else ("seconds", 1)
    panels = [panel(f"Time ({name})", "seconds", unit)]
    if not has_samples:
        return Progress(panels, levels, "")
    panels.insert(0, panel("Samples", "samples"))
    unknown = any(run.summary.cost is None for run in runs)
    if _end(runs, "cost"):
        panels.append(panel("Cost (USD)", "cost"))
        return Progress(
            panels, levels, "Runs of unknown cost are not in the chart of cost." if unknown else ""
        )
    note = f"No chart of cost: it is {'unknown' if unknown else 'zero'}."
    if _end(runs, "tokens"):
        panels.append(panel("Tokens", "tokens"))
        if any(run.seconds and not run.tokens for run in runs):
            note += " Runs whose tokens are unknown are not in the chart of tokens."
    return Progress(panels, levels, note)


def island_panels(
    summary: Summary, count: int, first: int, history: SampleHistory, resets: Sequence[Reset]
) -> list[Panel]:
    """The best score on each island. Of many, those that are best now. The run began with the `first` ones."""
    by_island: defaultdict[int, list[Reset]] = defaultdict(list)
    for reset in resets:
        by_island[reset.island].append(reset)
    lines = {
        island: _island_points(island, history, by_island[island], is_late=island >= first)
        for island in range(count)
    }
    ranking = sorted(
        (island for island in lines if lines[island]), key=lambda at: -history.sign * lines[at][-1][1]
    )
    shown = sorted(ranking[:MAX_ISLANDS])
    scores = [score for island in shown for _, score in lines[island]]
    end = coarse(summary.samples)

    def panel(island: int) -> Panel:
        marks = spaced((reset.number for reset in by_island[island]), end)
        chart = Chart(
            (Line(steps(lines[island], end)),), end, (min(scores), max(scores)), marks, size=(200, 120)
        )
        return Panel(f"Island {island}", draw(chart), f"{lines[island][-1][1]:.7g}")

    tells_more = summary.samples and count > 1 and len(set(scores)) > 1
    return [panel(island) for island in shown] if tells_more else []


def _island_points(
    island: int, history: SampleHistory, resets: Sequence[Reset], *, is_late: bool = False
) -> list[tuple[float, float]]:
    """A program with no island joins every one, and each reset starts an island again from its founder."""
    shared = [gain for (home, _), gains in history.gains.items() if home is None for gain in gains]
    starts = [Reset(0, island, None), *resets]
    ends = [*(reset.number for reset in resets), math.inf]
    points = []
    for epoch, (reset, end) in enumerate(zip(starts, ends, strict=True)):
        if is_late and not epoch:  # Its first reset is what opened it.
            continue
        # A program that was asked for before a reset, and scored after it, joins the new island.
        gains = [
            (max(number, reset.number), score) for number, score in history.gains.get((island, epoch), ())
        ]
        gains += [(number, score) for number, score in shared if reset.number <= number < end]
        if reset.founder_score is not None:
            gains.append((reset.number, reset.founder_score))
        points += rising(gains, history.sign)
    return points


def _has_counted_tokens(model: ModelSummary) -> bool:
    return bool(model.input_tokens or model.output_tokens or not model.samples)


def _end(runs: Sequence[Curves], measure: str) -> float:
    return float(max((x for run in runs for x, _ in getattr(run, measure)), default=0))


def _levels(references: Mapping[str, float], sign: int) -> dict[float, str]:
    names: defaultdict[float, list[str]] = defaultdict(list)
    for name, score in references.items():
        names[score].append(name)
    return {score: ", ".join(names[score]) for score in sorted(names, reverse=sign > 0)[:_MAX_LEVELS]}
