"""Which way a model is asked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from funsearch.evolution.prompts.begun import BegunContinuation, returns_numbers
from funsearch.evolution.prompts.continuation import Continuation, ContinuationInChat
from funsearch.evolution.prompts.from_template import CHAT_TEMPLATE, SEARCH_TEMPLATE, FromTemplate
from funsearch.evolution.prompts.lessons import Lessons
from funsearch.evolution.prompts.prompt import Parent, Prompt, Question, UnfinishedFile, WayOfAsking
from funsearch.problems.problem import Problem
from funsearch.settings import Settings

_NOTHING = Lessons()


def _way_for_chat_models(problem: Problem, settings: Settings) -> WayOfAsking:
    if settings.template:
        return FromTemplate(problem, settings, settings.template, Question)
    if settings.preset == "paper":
        return ContinuationInChat(problem, settings)
    return FromTemplate(problem, settings, SEARCH_TEMPLATE if problem.is_search else CHAT_TEMPLATE, Question)


def _way_for_raw_models(problem: Problem, settings: Settings) -> WayOfAsking:
    if settings.template:
        return FromTemplate(problem, settings, settings.template, UnfinishedFile)
    if settings.preset == "paper" or problem.is_search or not returns_numbers(problem.rules.header):
        return Continuation(problem, settings)
    return BegunContinuation(problem, settings)


class Prompts:
    """The prompts of one run. A bad template is refused at once."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._for_chat = _way_for_chat_models(problem, settings)
        self._for_raw = _way_for_raw_models(problem, settings)

    def build(
        self, parents: Sequence[Parent], *, chat: bool, lessons: Lessons = _NOTHING, turn: int = 0
    ) -> Prompt:
        way = self._for_chat if chat else self._for_raw
        return way.prompt(parents, lessons, turn)

    def uses_lessons(self, *, chat: bool) -> bool:
        return isinstance(self._for_chat if chat else self._for_raw, FromTemplate)

    def ever_smaller(
        self, parents: Sequence[Parent], seed: Parent, *, chat: bool, lessons: Lessons, turn: int
    ) -> Iterator[Prompt]:
        """The full prompt, then those to fall back on if it is too long for the model."""
        yield self.build(parents, chat=chat, lessons=lessons, turn=turn)
        yield self.build(parents, chat=chat, lessons=replace(lessons, ideas=()), turn=turn)
        for parent in (*reversed(parents), seed):
            yield self.build([parent], chat=chat, turn=turn)
            yield self.build([replace(parent, scores=(), feedback=(), history=None)], chat=chat, turn=turn)
