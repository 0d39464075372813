"""Fitting the search to its budget.

A sample can only build on what was known when it was asked for. With few samples, many requests at once or many
islands would leave nearly all of them working on the seed.
"""

import math

from funsearch.evolution.context import Context
from funsearch.evolution.model_choice import Model

# A budget is spent in at least this many rounds, each of which sees the results of those before.
_ROUNDS = 12
# It buys at least so many different prompts. A local model reads a prompt once for all its samples, so it gets few.
_PROMPTS, _LOCAL_PROMPTS = 100, 6
_BUDGET_FOR_AN_ISLAND, _SAMPLES_FOR_A_NEW_ISLAND = 100, 40
# A model that continues source code cannot be asked for a different approach, so only islands give it variety.
_RAW_SAMPLES_FOR_AN_ISLAND = 15
# What a sample is taken to use until one has been billed.
_PROMPT_TOKENS, _ANSWER_TOKENS, _THINKING_TOKENS = 1500, 1000, 8000
# In seconds. The first programs may hang, and must not hold up the run.
_WAIT_FOR_FIRST_SCORE = 5.0


class Pacing:
    """What the user has set, and the paper's preset, are left as they are."""

    def __init__(self, context: Context, models: list[Model], samples: int) -> None:
        self._settings, self._store, self._models = context.settings, context.store, models
        self._is_fixed = self._settings.preset == "paper" or not models
        self._samples_before, self._charged_before = samples, self._store.charged()
        self._given = {each.name: each for each in self._settings.models}
        self._budget = self._expected_samples()
        self._awaits_first_score = self._settings.parents > 0 and all(each.backend.chat for each in models)
        self._now, self._patient_until = context.events.now, math.inf

    def reckon(self) -> None:
        """Call when a bill has come in."""
        if self._settings.max_cost is not None or self._settings.max_total_tokens is not None:
            self._budget = self._expected_samples()

    def has_room(self, samples: int, in_flight: int, backlog: int) -> bool:
        """Whether more may be asked for, beside those that are on their way or wait for their score."""
        if self._is_fixed:
            return True
        # A whole round sent just before the first score would all be drawn from the seed.
        if self._awaits_first_score and 0 < samples <= backlog:
            self._patient_until = min(self._patient_until, self._now() + _WAIT_FOR_FIRST_SCORE)
            if self._now() < self._patient_until:
                return False
        is_given = any(each.concurrency for each in self._given.values())
        return is_given or in_flight + backlog < max(self._budget / _ROUNDS, 1)

    def samples_per_prompt(self, model: Model) -> int:
        usual, given = model.backend.samples_per_prompt, self._given.get(model.name)
        if self._is_fixed or (given and given.samples_per_prompt):
            return usual
        prompts = _LOCAL_PROMPTS if model.backend.cores else _PROMPTS
        return int(min(max(self._budget / prompts, 1), usual))

    def islands(self, samples: int) -> int:
        """How many should be in use by now."""
        settings = self._settings
        if settings.preset == "paper":
            return settings.islands
        of_budget, drawn = _BUDGET_FOR_AN_ISLAND, _SAMPLES_FOR_A_NEW_ISLAND
        if self._models and not any(model.backend.chat for model in self._models):
            of_budget = drawn = _RAW_SAMPLES_FOR_AN_ISLAND
        # A limit on time does not say how many samples will come, so there the run grows as they do.
        by_budget = self._budget // of_budget if math.isfinite(self._budget) else 1
        first = settings.first_islands or by_budget
        return int(min(max(first, 1 + samples // drawn), settings.islands))

    def _expected_samples(self) -> float:
        """What the limits buy in this stretch of the run."""
        settings, (cost_before, tokens_before) = self._settings, self._charged_before
        counts = [math.inf if settings.samples is None else settings.samples - self._samples_before]
        cost, tokens = self._use_of_a_sample()
        if settings.max_cost is not None and cost:
            counts.append((settings.max_cost - cost_before) / cost)
        if settings.max_total_tokens is not None and tokens:
            counts.append((settings.max_total_tokens - tokens_before) / tokens)
        return min(counts)

    def _use_of_a_sample(self) -> tuple[float, float]:
        """In USD and in tokens."""
        billed = [each for each in self._store.models() if each.samples and each.name in self._given]
        if samples := sum(each.samples for each in billed):
            tokens = sum(each.input_tokens + each.output_tokens for each in billed)
            return sum(each.cost or 0 for each in billed) / samples, tokens / samples
        backends = [model.backend for model in self._models]
        answer = _THINKING_TOKENS if any(backend.thinks for backend in backends) else _ANSWER_TOKENS
        costs = [backend.price.of(_PROMPT_TOKENS, answer) for backend in backends if backend.price]
        return max(costs, default=0.0), _PROMPT_TOKENS + answer
