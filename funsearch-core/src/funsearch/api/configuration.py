"""Putting a run's settings together: what was stored, then the file, then the arguments."""

import logging
import secrets
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from funsearch.api.connecting import ModelFunction, Models, is_refused_as_rerouted, model_tables
from funsearch.errors import UsageError
from funsearch.settings import (
    LOCAL_MODEL,
    NO_MODEL,
    REROUTING_OPTIONS,
    SUGGESTED_MODEL,
    ModelSettings,
    Settings,
    names_a_gguf_file,
    naming_again,
    read_config,
)
from funsearch.store.reader import Reader

log = logging.getLogger("funsearch")
DEFAULT_SAMPLES = 200
DEFAULT_LOCAL_SECONDS = 100
_MODEL_KEYS = ModelSettings.model_fields.keys() - {"name"}
# A target may never be reached, so it does not bound what a run spends.
_BOUNDS = ("samples", "time", "max_cost", "max_total_tokens", "patience")


def configure(
    stored: Mapping[str, Any],
    config: str | Path | None,
    model: Models | None,
    given: Mapping[str, Any],
) -> tuple[Settings, dict[str, ModelFunction]]:
    """The settings, and the models that are plain functions. A model's key at the top applies to all models."""
    from_file = {} if config is None else read_config(config)
    model = from_file.pop("model", None) if model is None or model == () else model
    from_file.pop("model", None)
    shared = {key: value for key, value in from_file.items() if key in _MODEL_KEYS}
    from_file = {key: value for key, value in from_file.items() if key not in _MODEL_KEYS}
    # Checked apart, so that a mistake in the file is blamed on the file.
    Settings.of(from_file, f"{config}: ")
    ModelSettings.of({"name": "any", **shared}, f"{config}: ")
    defaults: dict[str, Any] = {}
    if "models" in from_file:
        from_file["models"] = [{**shared, **table} for table in from_file["models"]]
        defaults, shared = shared, {}
    values = {**stored, **from_file, **{key: value for key, value in given.items() if key not in _MODEL_KEYS}}
    shared |= {key: value for key, value in given.items() if key in _MODEL_KEYS}
    if "api_base" in shared and "models" not in from_file:
        values["models"] = [_moved(table, shared["api_base"]) for table in values.get("models", ())]
    functions: dict[str, ModelFunction] = {}
    values["models"] = model_tables(model, values.get("models", ()), defaults, shared, functions)
    for table in values["models"]:
        if names_a_gguf_file(str(table.get("name"))) and Path(table["name"]).is_file():
            # So that a resume finds it from anywhere. A link stays, since its name leads to the other parts.
            table["name"] = str(Path(table["name"]).absolute())
    if "islands" in values and not stored:
        values.setdefault("first_islands", values["islands"])
    if values.get("seed") is None:
        values["seed"] = secrets.randbelow(2**32)
    settings = Settings.of(values)
    if stored and settings.islands != stored["islands"]:
        raise UsageError(f"this run has {stored['islands']} islands, and a resume cannot change that")
    if stored and settings.normalise != stored.get("normalise", False):
        raise UsageError("a run cannot change `normalise`; start a new one, with its folder as --start")
    return settings, functions


def _moved(stored: Mapping[str, Any], address: str) -> dict[str, Any]:
    """A stored model's settings for `address`. Its key was named for the old server, and stays behind."""
    is_same = str(address).rstrip("/") == stored.get("api_base", "").rstrip("/")
    return {key: value for key, value in stored.items() if is_same or key != "api_key_env"}


def configure_resume(
    stored: Mapping[str, Any], config: str | Path | None, model: Models | None, given: Mapping[str, Any]
) -> tuple[Settings, dict[str, ModelFunction]]:
    """`configure`, where it matters whether the user has named the models again."""
    settings, functions = configure(stored, config, model, given)
    if not _names_a_model(config, model):
        # A run's folder may have come from anybody.
        if options := naming_again([each.name for each in settings.models]):
            raise UsageError(f"a stored run never starts a command by itself; if you trust it, add {options}")
        return settings, functions
    refused = {each.name for each in settings.models if is_refused_as_rerouted(each)}
    tables = [_unrouted(table) if table["name"] in refused else table for table in stored["models"]]
    return configure({**stored, "models": tables}, config, model, given)


def _unrouted(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored model's settings without the options that 0.1.0 took and litellm's backend now refuses."""
    options = stored.get("options", {})
    if dropped := sorted(REROUTING_OPTIONS & options.keys()):
        log.warning("Leaving out the stored option %s of %s.", ", ".join(dropped), stored["name"])
    # With no address, the requests may now go to another provider than the key was named for.
    keeps_key = not dropped or "api_base" in stored
    table = {key: value for key, value in stored.items() if keeps_key or key != "api_key_env"}
    return table | {"options": {key: options[key] for key in options if key not in dropped}}


def for_a_search_problem(settings: Settings, config: str | Path | None, model: Models | None) -> Settings:
    """The settings with no model in place of the built-in one, unless that was named."""
    first = settings.models[0]
    if first.name != LOCAL_MODEL or _names_a_model(config, model):
        return settings
    log.info(
        "The built-in model cannot write searches, so this run uses none, and only gives CPU time to the "
        "seed program and any that you give. To let a model improve them, add for example --model %s.",
        SUGGESTED_MODEL,
    )
    return settings.model_copy(update={"models": (first.model_copy(update={"name": NO_MODEL}),)})


def _names_a_model(config: str | Path | None, model: Models | None) -> bool:
    return model not in (None, ()) or bool(config and read_config(config).keys() & {"model", "models"})


def to_store(settings: Settings) -> dict[str, Any]:
    """Running without the sandbox has to be asked for each time."""
    return settings.model_dump(mode="json", by_alias=True, exclude={"unconfined"}, exclude_none=True)


def stored_settings(directory: str | Path) -> dict[str, Any]:
    with closing(Reader(Path(directory))) as store:
        return dict(store.fact("settings"))


def with_default_limit(settings: Settings, samples_so_far: int) -> Settings:
    if settings.asks_a_model:
        is_bounded = any(getattr(settings, name) is not None for name in _BOUNDS)
    else:
        is_bounded = settings.time is not None or settings.samples == 0
    if is_bounded:
        return settings
    if not settings.asks_a_model:
        log.info("No time limit was given, so the search stops after %d s (--time).", DEFAULT_LOCAL_SECONDS)
        return settings.model_copy(update={"time": DEFAULT_LOCAL_SECONDS})
    # Any other model, a large GGUF file above all, may take that long over one reply.
    if all(model.name == LOCAL_MODEL for model in settings.models):
        log.info("No limit was given, so the search stops after %d s (--time).", DEFAULT_LOCAL_SECONDS)
        return settings.model_copy(update={"time": DEFAULT_LOCAL_SECONDS})
    samples = (samples_so_far // DEFAULT_SAMPLES + 1) * DEFAULT_SAMPLES
    log.info("No limit was given, so the search stops at %d samples (--samples).", samples)
    return settings.model_copy(update={"samples": samples})
