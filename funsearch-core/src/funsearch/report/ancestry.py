"""The best program's line of descent, through the better parent of each step."""

import difflib
import itertools
from dataclasses import dataclass

from markupsafe import Markup

from funsearch.records import Sample
from funsearch.report.markup import SizeLimit, highlighted, render
from funsearch.store import standings
from funsearch.store.reader import Reader

MAX_STEPS = 40
_OPEN_STEPS = 3


@dataclass(frozen=True)
class Step:
    sample: Sample
    parent: Sample | None

    @property
    def gain(self) -> float | None:
        if self.parent is None or self.parent.score is None or self.sample.score is None:
            return None
        return self.sample.score - self.parent.score


@dataclass
class Contribution:
    steps: int = 0
    gain: float = 0.0

    def add(self, gain: float) -> None:
        self.steps += 1
        self.gain += gain


@dataclass(frozen=True)
class Ancestry:
    length: int
    root: Sample
    shown: dict[int, Markup]
    """The steps that fit, by sample, newest first."""
    contributions: dict[str, Contribution]
    """By author. The gains add up to the best score less the root's."""


def author_of(sample: Sample, seed_id: int | None) -> str:
    """A model's name, `tuner`, `seed` for the problem's own program, or `user`."""
    is_start = sample.origin == "seed" and sample.id != seed_id
    return sample.model or ("user" if is_start else sample.origin)


def ancestry_of(reader: Reader, best: Sample, prefix: str, size_limit: SizeLimit) -> Ancestry:
    line = standings.line_of_descent(reader, best)
    steps = [Step(*pair) for pair in itertools.zip_longest(line, line[1:])]
    seed_id = reader.fact("seed_id")
    contributions: dict[str, Contribution] = {}
    for step in steps[:-1]:
        contributions.setdefault(author_of(step.sample, seed_id), Contribution()).add(step.gain or 0)
    # Of a long line: both ends, then the steps that changed the score most.
    middle = sorted(steps[_OPEN_STEPS:-1], key=lambda step: -abs(step.gain or 0))
    chosen = {step.sample.id: step for step in [*steps[:_OPEN_STEPS], steps[-1], *middle][:MAX_STEPS]}
    shown = {}
    for place, (sample, step) in enumerate(chosen.items()):
        lines = diff(step.parent.code if step.parent else None, step.sample.code or "")
        html = render(
            "step.html",
            step=step,
            author=author_of(step.sample, seed_id),
            lines=lines,
            sign=reader.sign,
            prefix=prefix,
            is_open=place < _OPEN_STEPS,
        )
        if size_limit.take(html):
            shown[sample] = html
        elif size_limit.is_spent:
            break
    return Ancestry(len(steps), line[-1], dict(sorted(shown.items(), reverse=True)), contributions)


def diff(before: str | None, after: str) -> list[tuple[str, Markup]]:
    """Highlighted lines, each `same`, `removed`, `added`, or a `gap` for unchanged ones."""
    new = highlighted(after).split("\n")[:-1]
    if before is None:
        return [("same", line) for line in new]
    old = highlighted(before).split("\n")[:-1]
    lines: list[tuple[str, Markup]] = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(3):
        if lines:
            lines.append(("gap", Markup()))
        for change, old_start, old_end, new_start, new_end in group:
            lines += [("same" if change == "equal" else "removed", line) for line in old[old_start:old_end]]
            if change != "equal":
                lines += [("added", line) for line in new[new_start:new_end]]
    return lines
