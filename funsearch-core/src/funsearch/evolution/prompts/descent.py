"""Where a parent came from: its lasting name, its idea, and the lines in which it differs from its own parent."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from funsearch.evolution.prompts.quoting import Quoter

SEED = "the seed"
_IDEA_LENGTH, _MOST_LINES, _LINE_LENGTH = 200, 10, 140
# Comparing takes quadratic time, so longer programs are not compared.
_MOST_COMPARED = 1000


class Forebear(NamedTuple):
    """A program that was in the prompt for another."""

    name: str
    score: float
    code: str


class Descent(NamedTuple):
    """That of a program as it was written, which the tuner's versions of it share."""

    name: str
    code: str
    idea: str = ""
    forebears: Sequence[Forebear] = ()
    """Worst first."""


def told(history: Descent, quote: Quoter, *, is_tuned: bool) -> list[str]:
    idea = f" Its idea: {quote(history.idea, _IDEA_LENGTH)}" if history.idea else ""
    lines = [f"This is {history.name}.{idea}"]
    if not history.forebears:
        return lines
    closest = min(reversed(history.forebears), key=lambda each: _distance(each.code, history.code))
    source = f"{closest.name}, which scores {closest.score:.8g}"
    removed, added = _changes(closest.code, history.code)
    # With little left of the old program, the new lines are just the program again.
    if 2 * len(removed) >= len(_statements(closest.code)):
        return [*lines, f"It was written anew, after {source}."]
    if not removed and not added:
        return lines
    lines.append(f"It was made from {source}, by these changes{' (before tuning)' * is_tuned}:")
    for sign, changed in (("-", removed), ("+", added)):
        lines += [f"> {sign} {quote(line, _LINE_LENGTH)}" for line in changed[:_MOST_LINES]]
        lines += [f"> {sign} ... and {len(changed) - _MOST_LINES} more"] * (len(changed) > _MOST_LINES)
    return lines


def _distance(old: str, new: str) -> int:
    return sum(map(len, _changes(old, new)))


@lru_cache(maxsize=256)
def _changes(old: str, new: str) -> tuple[list[str], list[str]]:
    """The lines that went, and those that came."""
    before, after = _statements(old), _statements(new)
    if max(len(before), len(after)) > _MOST_COMPARED:
        return before, after
    edits = [each for each in SequenceMatcher(None, before, after).get_opcodes() if each[0] != "equal"]
    removed = [line for _, start, end, _, _ in edits for line in before[start:end]]
    return removed, [line for _, _, _, start, end in edits for line in after[start:end]]


def _statements(code: str) -> list[str]:
    """Its lines, without those that only comment."""
    lines = (line.rstrip() for line in code.split("\n"))
    return [line for line in lines if line and not line.lstrip().startswith(("#", '"""'))]
