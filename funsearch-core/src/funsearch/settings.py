"""Every setting of a run, with its default and meaning. Options and the TOML file both end up here."""

import math
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import tomli
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_serializer,
)

from funsearch.errors import UsageError
from funsearch.files import read_text
from funsearch.quantities import seconds, size
from funsearch.records import Limits

LOCAL_MODEL = "local"
NO_MODEL = "none"
COMMAND_PREFIX = "command:"
FUNCTION_PREFIX = "function:"
REROUTING_OPTIONS = frozenset(
    ("model", "model_list", "custom_llm_provider", "fallbacks", "context_window_fallback_dict")
)
"""With these, litellm would ask another model than the one whose price and key were worked out."""
MAX_INSTRUCTIONS_LENGTH = 100_000
SUGGESTED_MODEL = "openai/gpt-6-luna"
"""The hosted model that messages and the manual name."""
_SLOWEST_TOKENS_A_SECOND = 10
_OUTPUT_LIMIT = re.compile(r"max_?\w*tokens|n(um)?_predict|best_of|n", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"key|secret|password|credential|authorization|(?<![a-z])token(?!s|_)", re.IGNORECASE
)


Duration = Annotated[float, BeforeValidator(seconds), Field(gt=0, le=1e9)]
Size = Annotated[int, BeforeValidator(size)]


def instance_texts(instances: Any) -> tuple[str, ...]:
    """One instance or several, as typed after `-i`. Each may also be a dict, or a number for a spec."""

    def text(instance: Any) -> str:
        if isinstance(instance, Mapping):
            return ",".join(f"{key}={text_of_value(value)}" for key, value in instance.items())
        return str(instance)

    def text_of_value(value: Any) -> str:
        return str(value.tolist() if hasattr(value, "tolist") else value)  # NumPy abbreviates long arrays.

    is_many = isinstance(instances, Iterable) and not isinstance(instances, str | Mapping)
    return tuple(map(text, instances if is_many else [instances]))


def path_texts(paths: Any) -> tuple[Any, ...]:
    """One path or several, each a string or a `Path`."""
    is_many = isinstance(paths, Iterable) and not isinstance(paths, str)
    return tuple(
        os.fspath(each) if isinstance(each, os.PathLike) else each for each in (paths if is_many else [paths])
    )


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, values: Mapping[str, Any], source: str = "") -> Self:
        """Validate, raising `UsageError` with the key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"] if isinstance(part, str))
            if first["type"] == "extra_forbidden":
                raise UsageError(f"{source}unknown setting {key!r}") from None
            # An address or an option may hold the very key that is being refused.
            shown = "" if key.endswith(("api_base", "options", "_env")) else f" = {first['input']!r:.60}"
            message = first["msg"].removeprefix("Value error, ")
            raise UsageError(f"{source}{key}{shown}: {message[0].lower()}{message[1:]}") from None


class ModelSettings(_Table):
    """One model's settings. Those left None take the backend's defaults."""

    name: str = Field(
        min_length=1,
        description=f"`local`, a GGUF file, `command:...`, or a litellm name such as `{SUGGESTED_MODEL}`.",
    )
    api_base: str | None = Field(None, description="The address of an OpenAI-compatible server.")
    api_key_env: str | None = Field(
        None,
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="The variable that holds the key. The provider's own, for its own address only.",
    )
    chat: bool | None = Field(
        None, description="Chat, or raw completion. Chat, except for `local` and small or base GGUF files."
    )
    concurrency: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="Requests at once. Up to 8, as the budget allows; 2 for a command; 1 for `local` and Ollama.",
    )
    samples_per_prompt: int | None = Field(
        None, ge=1, le=128, description="Completions for each prompt. Up to 4, as the budget allows."
    )
    max_tokens: int | None = Field(
        None, ge=1, description="The most tokens in a completion, thinking included. Adapts to the model."
    )
    temperature: float | None = Field(None, ge=0, description="Sampling temperature. The provider's own.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="How hard the model thinks, from `none` and `minimal` to `max`. The provider's own."
    )
    request_timeout: Duration = Field(
        600, description="How long to wait for an answer. Unless it is given, it grows with `max_tokens`."
    )
    requests_per_minute: float | None = Field(None, gt=0, description="The most requests in any minute.")
    input_price: float | None = Field(None, ge=0, description="USD for a million prompt tokens.")
    output_price: float | None = Field(None, ge=0, description="USD for a million completion tokens.")
    threads: int | None = Field(
        None, ge=1, le=1024, description="Cores for a model on this machine. All, or half while tuning."
    )
    options: dict[str, Any] = Field({}, description="Passed to the backend, such as `top_p`.")

    def timeout_for(self, max_tokens: int) -> float:
        """Seconds to wait for an answer of this length."""
        if "request_timeout" in self.model_fields_set:
            return self.request_timeout
        # In whole steps, since litellm opens new connections for each timeout that it meets.
        return self.request_timeout * math.ceil(max_tokens / _SLOWEST_TOKENS_A_SECOND / self.request_timeout)

    @model_serializer(mode="wrap")
    def _without_default_timeout(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Or a resume would take the default for the user's choice."""
        is_given = "request_timeout" in self.model_fields_set
        return {key: value for key, value in dump(self).items() if is_given or key != "request_timeout"}

    @field_validator("api_base")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        if address is not None:
            parts = urlsplit(address)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("expected an address such as http://localhost:8000/v1")
            if parts.username or parts.password or _SECRET_NAME.search(parts.query):
                raise ValueError(
                    "the address is stored with the run, so put the key in an environment variable"
                )
        return address

    @field_validator("options")
    @classmethod
    def _no_secrets(cls, options: dict[str, Any]) -> dict[str, Any]:
        for key, value in options.items():
            if isinstance(value, dict):
                cls._no_secrets(value)
            elif _OUTPUT_LIMIT.fullmatch(key):
                raise ValueError(f"{key} would get round the budget; use max_tokens or samples_per_prompt")
            elif _SECRET_NAME.search(key):
                raise ValueError(f"options are stored with the run, so give {key} in an environment variable")
        return options


class ScoringSettings(_Table):
    """How programs are run."""

    workers: int | None = Field(
        None, ge=1, le=1024, description="Programs scored at once. One for each core."
    )
    timeout: Duration = Field(
        30,
        description="Time for one program, over all instances, or for the longest attempt of a search. "
        "Pauses and waiting for a core don't count.",
    )
    seconds: Duration | None = Field(
        None, description="CPU time for one attempt of a search, on one instance. The problem's own."
    )
    memory: Size = Field(2 * 2**30, description="Memory for one program.")
    normalise: bool = Field(
        False, description="Make instances count equally: divide each one's score by the size of the seed's."
    )
    readable: Annotated[tuple[str, ...], BeforeValidator(path_texts)] = Field(
        (), description="Files and folders that the sandbox may read."
    )
    scheduler: str | None = Field(None, description="A Dask scheduler whose workers do the scoring.")
    unconfined: bool = Field(False, description="Run programs with no sandbox. Never kept for a resume.")

    @property
    def limits(self) -> Limits:
        return Limits(self.timeout, self.memory, confined=not self.unconfined)


class ValidationSettings(ScoringSettings):
    """How programs are run, and where a result has to hold."""

    # Under an alias, since pydantic's models have a method `validate`.
    validation: Annotated[tuple[str, ...], BeforeValidator(instance_texts)] = Field(
        (),
        alias="validate",
        description="Instances that no prompt or tuner step sees, where the result is chosen. "
        "Fresh ones, if the problem's are samples; `none` for none.",
    )


class Settings(ValidationSettings):
    """The settings of a search."""

    models: tuple[ModelSettings, ...] = Field(
        (), description="The models, as `[[models]]` tables. `local`, or `none` for a search problem."
    )
    samples: int | None = Field(None, ge=0, description="Stop at this many completions, resumes included.")
    time: Duration | None = Field(None, description="Stop after this long. Each resume gets as long again.")
    max_cost: float | None = Field(
        None, ge=0, description="Never spend more USD than this, resumes included."
    )
    max_total_tokens: int | None = Field(None, ge=1, description="Never use more tokens than this.")
    target: float | None = Field(None, description="Stop once a solution is at least this good.")
    patience: int | None = Field(None, ge=1, description="Stop after this many samples without a new best.")
    outage: Duration | None = Field(
        None,
        description="Stop when no model has answered for this long. The run's age, from 1 to 30 minutes.",
    )
    seed: int | None = Field(None, ge=0, lt=2**63, description="Seeds the search's choices. Drawn at random.")
    preset: Literal["default", "paper"] = Field(
        "default", description="`paper` gives the paper's selection, resets and prompt, with no tuning."
    )
    tune: bool | None = Field(None, description="Tune promising programs. On, except with the paper preset.")
    islands: int = Field(
        10, ge=1, le=10_000, description="The number of islands. If you give it, all are used at once."
    )
    first_islands: int | None = Field(
        None, ge=1, description="Islands in use at the start. One for 100 samples of budget."
    )
    parents: int = Field(
        2, ge=0, le=16, description="Programs in a prompt. With 0, always the seed: best-of-N."
    )
    reset_every: int | None = Field(
        None, ge=1, description="Samples between resets. Grows with the run; 10,000 with the paper preset."
    )
    cluster_temperature: float = Field(0.1, gt=0, description="T0 of the paper preset's softmax.")
    cluster_period: int = Field(30_000, ge=1, description="N, the period of the paper preset's temperature.")
    drop_behind: float | None = Field(
        None,
        gt=0,
        description="Skip the dearer instances if a cheap one scores this fraction below the best program's.",
    )
    instructions: str = Field(
        "", max_length=MAX_INSTRUCTIONS_LENGTH, description="Added to the task in every prompt."
    )
    template: str | None = Field(None, max_length=100_000, description="Replaces the prompt's template.")

    @property
    def asks_a_model(self) -> bool:
        return any(model.name != NO_MODEL for model in self.models)

    @property
    def tunes(self) -> bool:
        return self.preset != "paper" if self.tune is None else self.tune


def read_config(path: str | Path) -> dict[str, Any]:
    """A TOML file's settings. Keys may be written with dashes, like the options."""

    def plain_keys(table: dict[str, Any]) -> dict[str, Any]:
        return {key.replace("-", "_").lower(): value for key, value in table.items()}

    try:
        values = plain_keys(tomli.loads(read_text(path, 2**20)))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    if isinstance(values.get("models"), list):
        values["models"] = [plain_keys(each) if isinstance(each, dict) else each for each in values["models"]]
    return values


def names_a_gguf_file(model: str) -> bool:
    """A command's last argument may be one too."""
    return model.lower().endswith(".gguf") and not model.startswith(COMMAND_PREFIX)


def public_name(name: str) -> str:
    """Without the author's paths, or a command's arguments, which may hold a key."""
    if name.startswith(COMMAND_PREFIX):
        return COMMAND_PREFIX + os.path.basename(shlex.split(name.removeprefix(COMMAND_PREFIX))[0])
    if names_a_gguf_file(name) or name.startswith("/"):
        return os.path.basename(name.rstrip("/"))
    provider, is_path, path = name.partition("//")  # Servers such as vLLM name a model by its folder.
    return f"{provider}/{os.path.basename(path.rstrip('/'))}" if is_path else name


def naming_again(models: Sequence[str]) -> str:
    """The options that a resume needs if any of these models is a command."""
    has_command = any(name.startswith(COMMAND_PREFIX) for name in models)
    return " ".join(f"--model {shlex.quote(name)}" for name in models) if has_command else ""


def resume_command(directory: str | Path, stored: Mapping[str, Any]) -> str:
    """What goes on with a run that has these stored settings."""
    models = [each["name"] for each in stored.get("models", ())]
    if any(name.startswith(FUNCTION_PREFIX) for name in models):
        return f"funsearch.resume({str(directory)!r}, model=...)"
    return f"funsearch resume {shlex.quote(str(directory))} {naming_again(models)}".strip()
