"""Any provider that litellm knows, or an OpenAI-compatible server at --api-base."""

import logging
import os
import warnings
from datetime import date
from types import ModuleType
from typing import Any

from funsearch import Backend, ModelError, ModelSettings, Price, hookimpl
from funsearch.backends.client import Client, Route
from funsearch.backends.keys import addresses_in, choose_key
from funsearch.backends.ollama import Ollama
from funsearch.backends.pricing import Pricing
from funsearch.backends.thinking import Thinking
from funsearch.errors import ReroutingOption
from funsearch.records import ANSWER_TOKENS, THINKING_TOKENS
from funsearch.settings import REROUTING_OPTIONS, SUGGESTED_MODEL

log = logging.getLogger("funsearch")
_MOST_TOKENS = 100_000
_DAYS_OF_NOTICE = 30


@hookimpl(trylast=True)
def funsearch_backend(model: str, settings: ModelSettings) -> Backend:
    litellm = _import_litellm()
    chat = settings.chat is not False
    route = _route(litellm, model, settings)
    ollama = Ollama(route.name, settings) if route.provider.startswith("ollama") else None
    entry = {} if ollama else _entry(litellm, route)
    _warn_if_deprecated(model, entry)
    if ollama or (not entry and addresses_in(settings)):
        _register_placeholder(litellm, route)
    pricing = Pricing(entry, settings.options)
    known = pricing if pricing.is_known else None
    thinking = Thinking(litellm, route.name, route.provider, settings, is_listed=bool(entry))
    thinks = chat and (bool(entry.get("supports_reasoning")) or thinking.is_asked_for)
    listed_most = min(entry.get("max_output_tokens") or _MOST_TOKENS, _MOST_TOKENS)
    may_think = thinks or (chat and not entry.get("max_output_tokens"))
    wanted = max(THINKING_TOKENS, thinking.budget + ANSWER_TOKENS) if may_think else ANSWER_TOKENS
    max_tokens = min(wanted, listed_most)
    return Backend(
        Client(litellm, route, settings, known, thinking, ollama).complete,
        chat=chat,
        price=known.price(0, thinking=False) if known else Price(0, 0) if ollama else None,
        price_for=known.ceiling if known else None,
        concurrency=ollama.concurrency if ollama else Backend.concurrency,
        max_tokens=max_tokens,
        # A raw completion that does not end has lost its way, and more room would not help.
        most_tokens=listed_most if chat else max_tokens,
        thinks=thinks,
    )


def _route(litellm: ModuleType, model: str, settings: ModelSettings) -> Route:
    if rerouting := REROUTING_OPTIONS & settings.options.keys():
        raise ReroutingOption(
            f"the option {min(rerouting)} would get round the budget and the choice of key; "
            "leave it out, and name each model with --model, as PROVIDER/MODEL. "
            "On a resume, that also drops the stored option"
        )
    prefix, slash, rest = model.partition("/")
    if prefix in ("ollama", "ollama_chat") and slash:
        # These are Ollama's two ways of asking, and only one of them suits each kind of prompt.
        model = f"{'ollama' if settings.chat is False else 'ollama_chat'}/{rest}"
    elif addresses_in(settings) and not (slash and prefix in litellm.provider_list):
        model = f"openai/{model}"
    try:
        name, provider, *_ = litellm.get_llm_provider(model)
    except litellm.BadRequestError:
        raise ModelError(
            f"no provider is known for the model {model!r}; write it as PROVIDER/MODEL, such as "
            f"{SUGGESTED_MODEL} or ollama/qwen3, or give --api-base"
        ) from None
    return Route(model, provider, name, choose_key(litellm, model, settings))


def _entry(litellm: ModuleType, route: Route) -> dict[str, Any]:
    """What litellm's list says of the model."""
    names = (f"{route.provider}/{route.name}", route.model, route.name)
    entries = (litellm.model_cost.get(name) for name in names)
    return next((dict(entry) for entry in entries if entry and not entry.get("is_placeholder")), {})


def _register_placeholder(litellm: ModuleType, route: Route) -> None:
    """Or litellm searches for a price in each call, and asks the Ollama at the default address for one."""
    prices = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    entry = {**prices, "litellm_provider": route.provider, "mode": "chat", "is_placeholder": True}
    litellm.model_cost.setdefault(route.model, entry)
    litellm.register_model({route.model: litellm.model_cost[route.model]})


def _warn_if_deprecated(model: str, entry: dict[str, Any]) -> None:
    try:
        days_left = (date.fromisoformat(entry.get("deprecation_date") or "") - date.today()).days
    except ValueError:
        return
    if days_left <= _DAYS_OF_NOTICE:
        log.warning(
            "%s is deprecated from %s, by litellm's list, and may stop answering. Name a newer model%s.",
            model,
            entry["deprecation_date"],
            "" if SUGGESTED_MODEL.endswith(model) else f", such as {SUGGESTED_MODEL}",
        )


def _import_litellm() -> ModuleType:
    # Or it would fetch price lists and tokenizers, and load a `.env` file.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")  # Of litellm's own types.
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm
