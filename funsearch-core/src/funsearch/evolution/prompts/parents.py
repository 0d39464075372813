"""Showing a parent: its score and its code, and how it did."""

import ast
import re
from collections.abc import Iterator, Sequence

from funsearch.evolution.prompts.descent import told
from funsearch.evolution.prompts.prompt import Parent, versioned
from funsearch.evolution.prompts.quoting import Quoter
from funsearch.program.nodes import first_line
from funsearch.program.source import Source
from funsearch.records import MOST_FEEDBACK, Feedback

# A program writes part of this text, so every part has a bound.
_MOST_SCORES, _MOST_STEPS, _MOST_LINES = 20, 8, 10
_ERROR_LENGTH, _TEXT_LENGTH, _PRINTED_LENGTH = 200, 600, 400


def shown(parent: Parent, function: str, version: int) -> str:
    score = "" if parent.score is None else f" scores {parent.score:.8g}"
    if parent.untuned_score is not None:
        score += f" with tuned constants, and scored {parent.untuned_score:.8g} as it was written"
    if parent.attempts > 1:
        score += f", as the mean of what {parent.attempts} attempts have earned"
    return f"`{function}_v{version}`{score}:\n{fenced(versioned(parent.code, function, version))}"


def without_shared(code: str, other: str, function: str) -> str:
    """The code with a comment for each helper function or class that `other` has too."""
    source, kept = Source(code), []
    shared = set(map(ast.dump, Source(other).tree.body))
    lines, position = source.lines, 0
    for node in source.tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name != function:
            start, end = first_line(node) - 1, node.end_lineno or 0
            if ast.dump(node) in shared:
                kept += [*lines[position:start], f"# `{node.name}` is as in the last program.\n"]
                position = end
    return "".join([*kept, *lines[position:]])


def fenced(code: str) -> str:
    """In a fence that nothing in the code can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", code)), default=0))
    return f"{fence}python\n{code}\n{fence}"


def results(parent: Parent, labels: Sequence[str], quote: Quoter, *, is_search: bool) -> list[str]:
    """The lines that go below its code."""
    lines = told(parent.history, quote, is_tuned=parent.untuned_score is not None) if parent.history else []
    if len(parent.scores) == len(labels) > 1:
        scores = [
            f"{score:.8g} on {quote.instance(label)}"
            for label, score in zip(labels, parent.scores, strict=True)
        ]
        lines.append(f"Scores: {'; '.join(scores[:_MOST_SCORES])}{'; ...' * (len(scores) > _MOST_SCORES)}.")
    lines += [f"It uses {entry.seconds} s of its time." for entry in parent.feedback if entry.seconds]
    previous: list[str] = []
    for entry in parent.feedback[:MOST_FEEDBACK]:
        place = f" on {quote.instance(entry.instance)}" if len(labels) > 1 else ""
        if is_search:
            lines.append(_attempt(entry, place, quote))
        quotations = list(_quotations(entry, "" if is_search else place, quote))
        # A search that ignores its start says the same in every attempt.
        lines += [] if quotations == previous else quotations
        previous = quotations
    return lines


def _attempt(entry: Feedback, place: str, quote: Quoter) -> str:
    start = "A cold attempt" if entry.start_score is None else f"A warm attempt from {entry.start_score:.10g}"
    nothing = "gave no solution." if entry.start_score is None or entry.error else "gained nothing."
    parts = [f"{start}{place} " + (nothing if entry.score is None else f"gave {entry.score:.10g}.")]
    steps = entry.rise if len(entry.rise) <= _MOST_STEPS else [entry.rise[0], *entry.rise[1 - _MOST_STEPS :]]
    if steps:
        parts.append(
            f"Its best: {', '.join(f'{score:.10g} at {seconds:.3g} s' for seconds, score in steps)}."
        )
    if entry.error:
        parts.append(f"Error: {quote(entry.error, _ERROR_LENGTH)}")
    return " ".join(parts)


def _quotations(entry: Feedback, place: str, quote: Quoter) -> Iterator[str]:
    if lines := _lines(entry.text[:_TEXT_LENGTH], quote):
        yield f"About its solution{place}:"
        yield from (f"> {line}" for line in lines[:_MOST_LINES])
    # Paths go first, since one that has lost its start no longer looks like one.
    if lines := _lines(quote.without_paths(entry.printed[-4 * _PRINTED_LENGTH :])[-_PRINTED_LENGTH:], quote):
        yield "The end of what it printed:"
        yield from (f"> {line}" for line in lines[-_MOST_LINES:])


def _lines(text: str, quote: Quoter) -> list[str]:
    return list(filter(None, (quote(line, _TEXT_LENGTH) for line in text.splitlines())))
