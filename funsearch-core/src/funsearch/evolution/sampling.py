"""Asking the models: sending requests within the budget, and recovering from those that fail."""

import logging
import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random

from funsearch.errors import (
    FunSearchError,
    ModelError,
    ModelUnavailable,
    PluginError,
    PromptTooLong,
)
from funsearch.evolution.backend_checks import require_sound
from funsearch.evolution.budget import Budget, Grant, charge_for
from funsearch.evolution.context import Context
from funsearch.evolution.intake import Intake
from funsearch.evolution.islands import Islands
from funsearch.evolution.model_choice import Model
from funsearch.evolution.orders import Order, Orders
from funsearch.evolution.pacing import Pacing
from funsearch.evolution.redaction import Redactor
from funsearch.evolution.scoring_queue import ScoringQueue
from funsearch.records import Request, Response
from funsearch.store.writer import Charge, Lineage

log = logging.getLogger("funsearch")
_SHORTEST_OUTAGE, _LONGEST_OUTAGE = 60, 1800


class Sampler:
    def __init__(
        self,
        context: Context,
        models: Sequence[Model],
        queue: ScoringQueue,
        islands: Islands,
        pacing: Pacing,
        rng: Random,
    ) -> None:
        self._settings, self._store = settings, store = context.settings, context.store
        self._events, self._queue, self._rng = context.events, queue, rng
        self._orders = Orders(context, models, queue, islands, pacing, rng)
        self._pacing = pacing
        self._redact = Redactor([each.api_key_env for each in settings.models])
        self._unsent: list[threading.Thread] = []
        self._jitter = Random()
        self.budget = Budget(settings.max_cost, settings.max_total_tokens, store.charged())
        self._intake = Intake(queue, self.budget, self._redact)
        self.in_flight = 0
        """Completions that have been asked for."""
        self.reply_seconds = 0.0
        """How long the latest reply took."""
        self.failure: FunSearchError | None = None
        """Set once the run cannot go on."""
        for model in models:
            for result in store.models():
                if result.name == model.name and result.samples:
                    model.recall(result)

    def prepare(self, workers: int) -> None:
        """Store as many requests as may go out now. `send` follows, once they are committed."""
        if not self._orders.models:
            return
        now = self._events.now()
        self._check_for_outage(now)
        while not self.failure and self._has_room(workers) and (order := self._orders.first()):
            model = order.model
            if model.in_flight >= model.allowed or model.free_at() > now:
                return
            count = 1 if model.waste.is_all else int(min(order.count, self._samples_left()))
            grant = self.budget.reserve(order.prompt.text, count, model.token_limit)
            if grant is None:
                if self.budget.exhausted and len(self._orders.models) > 1:  # A cheaper model may still fit.
                    self._orders.drop(model)
                    self.budget.exhausted = None
                    continue
                if self.budget.exhausted:
                    self._explain_cap(model, self.budget.exhausted)
                return
            self._orders.waiting.popleft()
            if grant.n < order.count:
                self._orders.waiting.appendleft(replace(order, count=order.count - grant.n))
            self._store_request(order, grant, now)

    def take_new_hints(self) -> None:
        self._orders.take_new_hints()

    def send(self) -> None:
        while self._unsent:
            self._unsent.pop(0).start()

    def wakes_in(self) -> float:
        """Seconds until a backoff or rate limit ends."""
        waits = [model.free_at() - self._events.now() for model in self._orders.models]
        return min((wait for wait in waits if wait > 0), default=math.inf)

    def _explain_cap(self, model: Model, cap: str) -> None:
        """Say so if the cap has bought nothing."""
        if model.waste.is_all:
            self.failure = ModelError(model.waste.explain(model.name, cap))
        elif not self._store.request_count():
            log.warning("--%s is too low for one request to %s.", cap.replace("_", "-"), model.name)

    def _samples_left(self) -> float:
        limit = self._settings.samples
        return math.inf if limit is None else limit - self._queue.samples - self.in_flight

    def _has_room(self, workers: int) -> bool:
        queue = self._queue
        if self._samples_left() <= 0 or not self._pacing.has_room(
            queue.samples, self.in_flight, queue.backlog
        ):
            return False
        if not workers:
            # One request at most. A cluster that grows on demand needs a program to start a worker for.
            return not self.in_flight and not self._queue.backlog
        backends = [model.backend for model in self._orders.models]
        if workers == 1 and all(backend.concurrency == 1 for backend in backends):
            # One thing at a time, so that the run does not depend on timing and can be repeated.
            return not self.in_flight and not self._queue.backlog
        burst = sum(backend.concurrency * backend.samples_per_prompt for backend in backends)
        return self._queue.backlog < burst + 2 * workers

    def _store_request(self, order: Order, grant: Grant, now: float) -> None:
        lineage = Lineage(
            "model", tuple(each.id for each in order.prompt.parents), order.island, order.model.name
        )
        number = self._store.add_request(lineage, order.prompt.text, grant.n, now, grant.cost, grant.tokens)
        seed = self._rng.randrange(2**31)
        request = Request(order.prompt.text, grant.n, grant.max_tokens, seed, order.prompt.stop)
        done = partial(
            self._ended, replace(order, count=grant.n), replace(lineage, request=number), grant, now
        )
        order.model.sent(now)
        self.in_flight += grant.n

        def ask() -> None:
            result = complete(order.model, request)
            self._events.post(lambda: done(result))

        # A daemon, so that a request that hangs does not hold up Ctrl-C.
        self._unsent.append(threading.Thread(target=ask, daemon=True))

    def _ended(
        self, order: Order, lineage: Lineage, grant: Grant, sent_at: float, result: Response | FunSearchError
    ) -> None:
        assert lineage.request is not None
        model, now, error = order.model, self._events.now(), None
        model.in_flight -= 1
        self.in_flight -= grant.n
        if isinstance(result, Response):
            charge = charge_for(result, grant)
            if result.texts:
                self.reply_seconds = now - sent_at
                self._take(order, lineage, grant, result, charge)
            else:
                result = ModelUnavailable("it answered with no completions")
        elif isinstance(result, ModelUnavailable) and result.billed:
            charge = Charge(reserved_cost=grant.cost, reserved_tokens=grant.tokens)
        else:
            charge = Charge()
        if not isinstance(result, Response):
            error = self._redact(str(result))
            result.args = (error,)
            self._recover(order, grant, result, sent_at)
        self.budget.settle(grant, charge)
        self._store.end_request(lineage.request, charge, now - sent_at, error)
        self._pacing.reckon()

    def _take(self, order: Order, lineage: Lineage, grant: Grant, response: Response, charge: Charge) -> None:
        has_more_room = self._intake.take(order, lineage, grant, response, charge)
        order.model.succeeded()
        if len(response.texts) < order.count:
            self._orders.waiting.append(replace(order, count=order.count - len(response.texts)))
        if order.model.waste.is_too_much and not has_more_room:
            self._give_up_on(order.model)

    def _give_up_on(self, model: Model) -> None:
        if model not in self._orders.models:
            return
        if len(self._orders.models) == 1:
            self.failure = self.failure or ModelError(model.waste.explain(model.name))
        else:
            log.warning("%s. Going on without it.", model.waste.explain(model.name))
            self._orders.drop(model)

    def _recover(self, order: Order, grant: Grant, error: FunSearchError, sent_at: float) -> None:
        model = order.model
        if isinstance(error, ModelUnavailable):
            if model.failing_since is None:
                log.warning("%s is unavailable (%s); retrying.", model.name, error)
            model.failed(error, sent_at, self._events.now(), self._jitter.random())
        elif isinstance(error, PromptTooLong) and model.token_limit.note_refusal(grant.max_tokens):
            self._orders.waiting.appendleft(order)
        elif isinstance(error, PromptTooLong) and not order.is_smallest:
            model.longest_prompt = min(model.longest_prompt, 0.9 * len(order.prompt.text))
            self._orders.cancel_for(model)
        elif isinstance(error, PromptTooLong):
            self.failure = ModelError(
                f"even the shortest prompt is too long for {model.name} ({error}); "
                "lower max_tokens, or use a model with a longer context"
            )
        else:
            self.failure = self.failure or error

    def _check_for_outage(self, now: float) -> None:
        """A run that has worked for hours is worth a longer wait than one that has just begun."""
        starts = [model.failing_since for model in self._orders.models if model.failing_since is not None]
        if len(starts) < len(self._orders.models) or self.in_flight:
            return
        patience = self._settings.outage or min(max(max(starts), _SHORTEST_OUTAGE), _LONGEST_OUTAGE)
        # Only a retry that fails shows that the outage lasts, unless the server itself names a far longer wait.
        failing_for = min(model.last_failure for model in self._orders.models) - max(starts)
        wait = min(model.free_at() for model in self._orders.models) - now
        if failing_for > patience or wait > max(patience, _LONGEST_OUTAGE):
            model = self._orders.models[0]
            self.failure = ModelError(
                f"{model.name} stays unavailable ({model.last_error}); wait until it is back"
            )


def complete(model: Model, request: Request) -> Response | FunSearchError:
    """Call a backend, and check what it gives."""
    try:
        try:
            response = model.backend.complete(request)
        except ModelUnavailable as error:
            require_sound(error, ModelUnavailable, model.name)
            raise
        require_sound(response, Response, model.name)
    except FunSearchError as error:
        if not str(error).strip():
            error.args = (f"the backend of {model.name} raised {type(error).__name__}",)
        return error
    except BaseException as error:  # A backend can raise anything, and the loop must hear of it.
        failure = PluginError(f"the backend of {model.name} raised {type(error).__name__}: {error}")
        failure.__cause__ = error
        return failure
    return response
