"""From what the user says about models to connected backends."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pluggy

from funsearch import plugins
from funsearch.errors import FunSearchError, ModelError, PluginError, ReroutingOption, UsageError
from funsearch.evolution.backend_checks import require_sound
from funsearch.evolution.model_choice import Model
from funsearch.evolution.redaction import Redactor
from funsearch.hookspecs import BackendHooks
from funsearch.records import Backend, Price, Request, Response
from funsearch.scoring.local_pool import usable_cores
from funsearch.settings import (
    COMMAND_PREFIX,
    FUNCTION_PREFIX,
    LOCAL_MODEL,
    NO_MODEL,
    REROUTING_OPTIONS,
    ModelSettings,
    Settings,
    names_a_gguf_file,
)

log = logging.getLogger("funsearch")

ModelFunction = Callable[[str], str]
ModelChoice = str | ModelFunction | ModelSettings | Mapping[str, Any]
Models = ModelChoice | Iterable[ModelChoice]


def model_tables(
    choice: Models | None,
    known: Sequence[Mapping[str, Any]],
    defaults: Mapping[str, Any],
    shared: Mapping[str, Any],
    functions: dict[str, ModelFunction],
) -> list[dict[str, Any]]:
    """The settings of the chosen models, or of the `known` ones if none is chosen.

    A chosen name keeps the settings known for it, over `defaults`, and `shared` applies to all.
    `functions` gains the models that are plain functions.
    """
    if choice is None or choice == ():
        if not known and "api_base" in shared:
            raise UsageError("--api-base needs the name of a model on that server; add --model NAME")
        chosen: Iterable[ModelChoice] = known or [{"name": LOCAL_MODEL}]
    else:
        is_one = isinstance(choice, str | ModelSettings | Mapping) or not isinstance(choice, Iterable)
        chosen = [choice] if is_one else choice  # type: ignore[assignment, list-item]
    tables: list[dict[str, Any]] = []
    for each in chosen:
        if isinstance(each, ModelSettings):
            table = each.model_dump(exclude_unset=True)
        elif callable(each):
            table = {"name": FUNCTION_PREFIX + getattr(each, "__name__", type(each).__name__)}
            while any(other["name"] == table["name"] for other in tables):
                table["name"] += "'"
            functions[table["name"]] = each
        else:
            table = dict(each) if isinstance(each, Mapping) else {"name": each}
        name = str(table.get("name"))
        table = {**defaults, **_inherited(name, known), **table, **shared}
        tables.append(table | {"api_base": None} if name == LOCAL_MODEL else table)
    if len(tables) > 1 and shared.keys() & {"input_price", "output_price"}:
        raise UsageError(
            "one price cannot serve several models; give each its own in a [[models]] table of --config"
        )
    hosted = [table for table in tables if not is_free(str(table.get("name")))]
    if "api_key_env" in shared and len({_destination(table) for table in hosted}) > 1:
        raise UsageError(
            "one key cannot serve several providers; give each its api_key_env in a [[models]] table of --config"
        )
    return tables


def _destination(table: Mapping[str, Any]) -> str:
    """Who gets a model's requests. A name without a provider could be anybody's."""
    return str(table.get("api_base") or str(table.get("name")).partition("/")[0])


def _inherited(name: str, known: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    for table in known:
        if table.get("name") == name:
            return table

    def provider(model: str) -> str:
        return model.partition("/")[0] if "/" in model else "openai"

    # A new name goes to the old address only if that would not send it another provider's key.
    if len(known) == 1 and not is_free(name) and provider(name) == provider(known[0].get("name", "")):
        inherited = {key: known[0][key] for key in ("api_base", "api_key_env") if key in known[0]}
        if _destination({"name": name, **inherited}) == _destination(known[0]):
            return inherited
    return {}


def is_free(name: str) -> bool:
    return name in (LOCAL_MODEL, NO_MODEL) or names_a_gguf_file(name)


def asks_in_chat(settings: Settings, *, is_search: bool) -> bool:
    """Whether the first model gets a chat prompt. So does a person, in a run with none."""
    first = settings.models[0]
    if first.chat is not None:
        return first.chat
    if first.name == NO_MODEL or (is_search and first.name == LOCAL_MODEL):
        return True
    with _blaming_backend(first.name):
        return _backend_hooks().funsearch_chats(model=first.name, settings=first) in (None, True)


def connect(settings: Settings, functions: Mapping[str, ModelFunction]) -> list[Model]:
    names = [each.name for each in settings.models]
    if len(set(names)) < len(names):
        raise UsageError(f"the model {max(names, key=names.count)} is named twice")
    if NO_MODEL in names:
        if len(names) > 1:
            raise UsageError(f"--model {NO_MODEL} cannot go with another model")
        return []
    threads = max(usable_cores() // 2, 1) if settings.tunes and not settings.scheduler else usable_cores()
    models = []
    for each in settings.models:
        if (each.input_price is None) != (each.output_price is None):
            raise UsageError(f"give both input_price and output_price for {each.name}")
        if each.name.startswith(COMMAND_PREFIX) and Redactor([each.api_key_env])(each.name) != each.name:
            raise UsageError("a command is stored with the run, so leave its key in an environment variable")
        if each.name in functions:
            backend = _from_function(functions[each.name])
        elif each.name.startswith(FUNCTION_PREFIX):
            raise UsageError(
                f"this run's model was the Python {each.name}; pass it again, or name another model"
            )
        else:
            backend = _from_plugins(each.model_copy(update={"threads": each.threads or threads}))
        backend = _with_settings(backend, each)
        if settings.max_cost is not None and backend.price is None:
            raise UsageError(
                f"the price of {each.name} is not known, so --max-cost cannot hold; give it in USD for a "
                "million tokens with --input-price and --output-price, or in its [[models]] table"
            )
        models.append(Model(each.name, backend, each.requests_per_minute))
    return models


def _from_function(function: ModelFunction) -> Backend:
    # One call at a time, since nothing says that the function is safe in threads.
    return Backend(lambda request: Response([function(request.prompt)]), concurrency=1)


def _backend_hooks() -> pluggy.HookRelay:
    manager = pluggy.PluginManager("funsearch")
    manager.add_hookspecs(BackendHooks)
    # pluggy asks the last registered first, so other plugins come before the built-in ones.
    entries = plugins.installed(plugins.BACKENDS)
    for entry in sorted(entries, key=lambda entry: not plugins.is_built_in(entry)):
        try:
            manager.register(plugins.load(entry), entry.name)
        except (PluginError, pluggy.PluginValidationError, ValueError) as error:
            log.warning("Leaving out the backend %r: %s", entry.name, error)
    return manager.hook


@contextmanager
def _blaming_backend(model: str) -> Iterator[None]:
    try:
        yield
    except FunSearchError:
        raise
    except Exception as error:  # A plugin can raise anything.
        raise PluginError(f"the backend for {model} raised {type(error).__name__}: {error}") from error


def _from_plugins(settings: ModelSettings) -> Backend:
    hooks, model = _backend_hooks(), settings.name
    with _blaming_backend(model):
        backend: Backend | None = hooks.funsearch_backend(model=model, settings=settings)
        if backend is None:
            raise ModelError(f"no installed backend serves {model}; see `funsearch list-backends`")
        require_sound(backend, Backend, model)
        # The built-in backend answers for every GGUF file, also one that a plugin serves.
        if settings.chat is None and not is_free(model):
            chats = hooks.funsearch_chats(model=model, settings=settings)
            if chats not in (None, backend.chat):
                backend.close()
                raise PluginError(
                    f"the backend of {model} gave Backend.chat = {backend.chat}, but its funsearch_chats gave "
                    f"{chats!r}, so `funsearch prompt` would not print what is sent; make them agree"
                )
    return backend


def is_refused_as_rerouted(settings: ModelSettings) -> bool:
    """Only its backend can tell, since a plugin may have options of the same names."""
    if REROUTING_OPTIONS.isdisjoint(settings.options) or settings.name.startswith(FUNCTION_PREFIX):
        return False
    try:
        _from_plugins(settings).close()
    except ReroutingOption:
        return True
    return False


def _with_settings(backend: Backend, settings: ModelSettings) -> Backend:
    names = ("chat", "concurrency", "max_tokens", "samples_per_prompt")
    backend = replace(backend, **settings.model_dump(include=set(names), exclude_none=True))
    if settings.max_tokens is not None:
        backend = replace(backend, most_tokens=None)
    if settings.input_price is None or settings.output_price is None:
        return backend

    def complete(request: Request) -> Response:
        """The user's price counts, whatever the backend believes."""
        return replace(backend.complete(request), cost=None)

    price = Price(settings.input_price, settings.output_price)
    return replace(backend, complete=complete, price=price, price_for=None)
