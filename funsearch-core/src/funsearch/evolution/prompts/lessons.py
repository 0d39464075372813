"""What a run has learnt, and how a prompt says it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from funsearch.evolution.prompts.quoting import Quoter

_IDEA_LENGTH, _ERROR_LENGTH, _LINE_LENGTH, _MOST_RECORDS = 200, 200, 160, 20


class Idea(NamedTuple):
    text: str
    score: float
    tuned_score: float | None = None
    name: str = ""
    """That of its program."""
    after: str = ""
    """The name of the best program in its prompt."""

    @property
    def best_score(self) -> float:
        return self.score if self.tuned_score is None else self.tuned_score


class Plateau(NamedTuple):
    score: float
    programs: int


class FailedProgram(NamedTuple):
    error: str
    line: str = ""
    """The line of the program at which it failed."""
    idea: str = ""


class InstanceRecord(NamedTuple):
    """The scores of a search problem's best solutions on one instance."""

    instance: str
    best: float
    given: float | None
    by_seed: float | None
    """The best that owes nothing to any other program, if it beats `given`."""
    by_user: float | None
    """The best that rests on a user's program and no model's, if it beats both."""


@dataclass(frozen=True, eq=False)
class Lessons:
    """Each part has few entries. Their texts are as a model or a program wrote them."""

    best_score: float | None = None
    ideas: Sequence[Idea] = ()
    """Best first."""
    plateaus: Sequence[Plateau] = ()
    tries_since_best: int = 0
    """Among the latest samples, the scored programs that came after the best one."""
    failures: Sequence[FailedProgram] = ()
    records: Sequence[InstanceRecord] = ()


def tried(lessons: Lessons, quote: Quoter) -> str:
    lines = []
    if lessons.ideas:
        lines.append(
            "The best and the latest ideas so far, with their scores and the numbers of their programs:"
        )
        lines += [
            f"- {_scored(idea)}: {quote(idea.text, _IDEA_LENGTH)}{_named(idea)}" for idea in lessons.ideas
        ]
    if lessons.plateaus:
        counts = "; ".join(f"{each.programs:,} programs scored {each.score:.8g}" for each in lessons.plateaus)
        lines.append(f"Plateaus: {counts}.")
    if lessons.best_score is not None and (lines or lessons.tries_since_best):
        lines.append(f"The best program so far scores {lessons.best_score:.8g}.")
    lines += [_record(each, quote) for each in lessons.records[:_MOST_RECORDS]]
    return "\n".join(lines)


def failed(lessons: Lessons, quote: Quoter) -> str:
    lines = []
    for error, line, idea in lessons.failures:
        lines.append(f"- {quote(error, _ERROR_LENGTH)}")
        lines += [f"  At the line: {quote(line, _LINE_LENGTH)}"] if line else []
        lines += [f"  Its idea: {quote(idea, _IDEA_LENGTH)}"] if idea else []
    return "\n".join(["Recent programs failed like this:", *lines]) if lines else ""


def _scored(idea: Idea) -> str:
    if idea.tuned_score is None:
        return f"{idea.score:.8g}"
    return f"{idea.tuned_score:.8g} tuned, {idea.score:.8g} as written"


def _named(idea: Idea) -> str:
    return f" ({', after '.join(filter(None, (idea.name, idea.after)))})" if idea.name else ""


def _record(record: InstanceRecord, quote: Quoter) -> str:
    parts = [f"This run's record on {quote.instance(record.instance)} is {record.best:.10g}."]
    if record.given is not None:
        parts.append(f"It was given a solution of {record.given:.10g}.")
    if record.by_seed is not None:
        means = "CPU time alone" if record.given is None else "That and CPU time"
        parts.append(f"{means}, with only the seed program, reached {record.by_seed:.10g}.")
    if record.by_user is not None:
        parts.append(f"With programs that the user gave, it reached {record.by_user:.10g}.")
    return " ".join(parts)
