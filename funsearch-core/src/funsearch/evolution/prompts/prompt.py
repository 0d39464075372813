"""What every way of asking gives: a prompt that knows how to read its reply."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from funsearch.evolution.prompts.descent import Descent
from funsearch.evolution.prompts.lessons import Lessons
from funsearch.program.rules import Rules
from funsearch.records import Feedback
from funsearch.replies.extraction import Program, extract, extract_continuation


@dataclass(frozen=True)
class Parent:
    id: int
    code: str
    score: float | None
    scores: Sequence[float] = ()
    """One for each instance."""
    feedback: Sequence[Feedback] = ()
    untuned_score: float | None = None
    """If the tuner made this program, the score of the one that it was made from."""
    attempts: int = 0
    """How many attempts the score of a search rests on."""
    history: Descent | None = None


@dataclass(frozen=True)
class Prompt(ABC):
    text: str
    parents: tuple[Parent, ...]
    rules: Rules
    stop: ClassVar[tuple[str, ...]] = ()
    """Where the model should stop writing."""

    @abstractmethod
    def read(self, reply: str, *, cut_off: bool = False) -> Program:
        """The program in the reply, or `Rejected`. `cut_off` says that the reply ran into its token limit."""


class Question(Prompt):
    """The reply is an answer: prose, with code in it."""

    def read(self, reply: str, *, cut_off: bool = False) -> Program:
        return extract(reply, self.rules, [each.code for each in self.parents], cut_off=cut_off)


class UnfinishedFile(Prompt):
    """The reply goes on from the prompt's last `def` line, and may run on past the function."""

    def read(self, reply: str, *, cut_off: bool = False) -> Program:
        return extract_continuation(reply, self.rules, [each.code for each in self.parents], cut_off=cut_off)


class WayOfAsking(Protocol):
    def prompt(self, parents: Sequence[Parent], lessons: Lessons, turn: int) -> Prompt:
        """`parents` come worst first. `turn` picks the kind of request, if there are several."""


def versioned(code: str, function: str, version: int) -> str:
    """The code as prompts show it, with `priority` called `priority_v0`, say."""
    return re.sub(rf"(?<![\w.]){function}(?=\s*\((?!self[,)]))", f"{function}_v{version}", code.strip())
