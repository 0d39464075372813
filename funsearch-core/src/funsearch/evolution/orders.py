"""What to ask next: which model, with which parents and prompt."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from funsearch.evolution.context import Context
from funsearch.evolution.experience import Experience
from funsearch.evolution.islands import Islands
from funsearch.evolution.model_choice import Model, choose
from funsearch.evolution.pacing import Pacing
from funsearch.evolution.prompts import Lessons, Prompt, Prompts
from funsearch.evolution.scoring_queue import ScoringQueue
from funsearch.problems.problem import Problem
from funsearch.settings import Settings
from funsearch.store.reader import Reader


@dataclass(frozen=True)
class Order:
    """A prompt, and how many completions of it are still wanted."""

    model: Model
    island: int
    prompt: Prompt
    count: int
    is_smallest: bool


class Orders:
    def __init__(
        self,
        context: Context,
        models: Sequence[Model],
        queue: ScoringQueue,
        islands: Islands,
        pacing: Pacing,
        rng: Random,
    ) -> None:
        self._store, self._events = context.store, context.events
        self._queue, self._islands, self._rng = queue, islands, rng
        self._context, self._pacing = context, pacing
        self._prompts = prompts_for(context.problem, context.settings, self._store)
        self._experience = Experience(self._store, context.problem.rules.function)
        self._seed = self._experience.parent(islands.seed.id)
        self.models = models
        """Those that are still asked."""
        self.waiting: deque[Order] = deque()
        self._newest: Order | None = None
        self._known = self._knowledge()

    def take_new_hints(self) -> None:
        self._prompts = prompts_for(self._context.problem, self._context.settings, self._store)
        self.waiting.clear()

    def drop(self, model: Model) -> None:
        self.models = [each for each in self.models if each is not model]

    def cancel_for(self, model: Model) -> None:
        self.waiting = deque(each for each in self.waiting if each.model is not model)

    def first(self) -> Order | None:
        """The order at the head of the queue. It keeps its place while its model is busy, so shares hold."""
        while self.waiting and self.waiting[0].model not in self.models:
            self.waiting.popleft()
        if len(self.models) > 1 and self.waiting and self._is_resting(self.waiting[0].model):
            self.waiting.popleft()
        if not self.waiting:
            models = [model for model in self.models if not self._is_resting(model)]
            if not any(model.in_flight < model.allowed for model in models):
                return None
            model = models[0] if len(models) == 1 else choose(models, self._store.models(), self._rng)
            self._put_first(model)
        elif self._is_outdated(self.waiting[0]):
            self._put_first(self.waiting.popleft().model)
        return self.waiting[0]

    def _put_first(self, model: Model) -> None:
        self._newest, self._known = self._new(model), self._knowledge()
        self.waiting.appendleft(self._newest)

    def _is_outdated(self, order: Order) -> bool:
        """Whether results have come while it waited, unsent, for the budget or a rate limit."""
        return order is self._newest and self._known != self._knowledge() and self._follows_run(order.model)

    def _knowledge(self) -> tuple[int, float | None]:
        return self._queue.samples - self._queue.backlog, self._queue.best_score

    def _uses_lessons(self, model: Model) -> bool:
        """With no parents, every sample is drawn alike, whatever came before."""
        return self._context.settings.parents > 0 and self._prompts.uses_lessons(chat=model.backend.chat)

    def _follows_run(self, model: Model) -> bool:
        return self._uses_lessons(model) and self._context.settings.preset != "paper"

    def _is_resting(self, model: Model) -> bool:
        """Whether it is yet to prove that it works, so that others should not wait for it."""
        unproven = model.failures > 0 or not model.answered
        return unproven and (model.in_flight > 0 or model.free_at() > self._events.now())

    def _new(self, model: Model) -> Order:
        # The tuner's steps crowd the top of an island, and two of them show a model only one idea.
        family = self._experience.as_written if self._follows_run(model) else None
        island, members = self._islands.pick(self._rng, family)
        prompts = self._prompts.ever_smaller(
            [self._experience.parent(member.id) for member in members or [self._islands.seed]],
            self._seed,
            chat=model.backend.chat,
            lessons=self._experience.lessons() if self._uses_lessons(model) else Lessons(),
            turn=self._rng.randrange(12),
        )
        count = self._pacing.samples_per_prompt(model)
        for prompt in prompts:
            if len(prompt.text) <= model.longest_prompt:
                return Order(model, island, prompt, count, is_smallest=False)
        return Order(model, island, prompt, count, is_smallest=True)


def prompts_for(problem: Problem, settings: Settings, store: Reader) -> Prompts:
    """Hints that were added to the run follow its instructions."""
    instructions = "\n".join([settings.instructions, *(store.fact("hints") or ())]).strip()
    return Prompts(problem, settings.model_copy(update={"instructions": instructions}))
