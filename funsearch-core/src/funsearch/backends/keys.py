"""Which key a request carries. A provider's key goes only to that provider, unless the user names it."""

import os
import re
from dataclasses import dataclass
from types import ModuleType
from urllib.parse import urlsplit

from funsearch import ModelError, ModelSettings, UsageError

# Given no key, litellm takes one from the environment, wherever the request goes.
_NO_KEY = "none"
_AZURE = r"[\w-]+\.(openai\.azure|cognitiveservices\.azure|services\.ai\.azure|api\.cognitive\.microsoft)\.(com|us)"
_AWS_REGION = r"[a-z]+(-[a-z]+)+-\d(\.vpce)?\.amazonaws\.com"
# The hosts that `litellm.get_llm_provider` does not tell.
_HOSTS = {
    "openai": r"(\w+\.)?api\.openai\.com",
    "anthropic": r"api\.anthropic\.com",
    "gemini": r"generativelanguage\.googleapis\.com",
    "vertex_ai": r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
    "openrouter": r"(\w+\.)?openrouter\.ai",
    "azure": _AZURE,
    "azure_ai": rf"{_AZURE}|[\w.-]+\.(models|inference)\.ai\.azure\.com",
    "bedrock": rf"(vpce-[\w-]+\.)?bedrock-runtime(-fips)?\.{_AWS_REGION}",
    "sagemaker": rf"runtime\.sagemaker\.{_AWS_REGION}",
    "cohere": r"api\.cohere\.(com|ai)",
    "dashscope": r"dashscope(-\w+)?\.aliyuncs\.com",
    "databricks": r"[\w.-]+\.(databricks\.com|azuredatabricks\.net)",
    "minimax": r"api\.minimaxi?\.(io|com)",
    "ollama": r"ollama\.com",
    "together_ai": r"api\.together\.(ai|xyz)",
    "watsonx": r"[\w-]+\.ml\.cloud\.ibm\.com",
}
# These send a stored login, whatever key they are given.
_SIGNED_IN = ("vertex_ai", "sagemaker", "github_copilot", "chatgpt", "gigachat", "oci", "sap")
# Without an address, litellm sends their requests, and their keys, to OpenAI.
_NEED_AN_ADDRESS = ("hosted_vllm", "litellm_proxy", "lm_studio", "xinference", "ai21")
_SECOND_VARIABLES = {"volcengine": "ARK_API_KEY", "cometapi": "COMETAPI_KEY"}
_AWS_LOGIN = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_LOGINS = {
    "bedrock": f"{_AWS_LOGIN}, or AWS_BEARER_TOKEN_BEDROCK",
    "sagemaker": _AWS_LOGIN,
    "vertex_ai": "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS",
}
# Those that `litellm.validate_environment` does not tell.
_OTHER_VARIABLES = {
    "ollama": "OLLAMA_API_KEY",
    "databricks": "DATABRICKS_API_KEY",
    "watsonx": "WATSONX_APIKEY",
}
_ADDRESS_OPTION = re.compile(r"api_base|url|endpoint", re.IGNORECASE)


@dataclass(frozen=True)
class Key:
    value: str | None
    """None leaves it to litellm to find the provider's own."""
    advice: str
    """What to do if the server refuses it."""


def addresses_in(settings: ModelSettings) -> list[str]:
    """Every address that the user gave. litellm also takes them as options, under several names."""
    given = [value for name, value in settings.options.items() if _ADDRESS_OPTION.search(name)]
    return [address for address in [*given, settings.api_base] if address and isinstance(address, str)]


def choose_key(litellm: ModuleType, model: str, settings: ModelSettings) -> Key:
    _, provider, own_key, own_address = litellm.get_llm_provider(model)
    family = re.sub(r"^text-completion-|_(chat|text|beta|nova)$", "", provider)
    addresses = addresses_in(settings)
    if family in _NEED_AN_ADDRESS and not addresses and not own_address:
        raise UsageError(f"{settings.name} needs the address of its server; add --api-base URL")
    if variable := settings.api_key_env:
        if not os.environ.get(variable, "").strip():
            raise ModelError(f"the key for {settings.name} is missing; set {variable} in the environment")
        return Key(os.environ[variable].strip(), f"set {variable} to a valid key")
    usual = f"{family.upper().replace('-', '_')}_API_KEY"
    if foreign := [address for address in addresses if not _is_own(address, family, own_address)]:
        if family in _SIGNED_IN:
            raise UsageError(
                f"{settings.name} would send your {family} login to {foreign[0]}, which is not {family}'s; "
                "for an OpenAI-compatible server, write the model as openai/NAME, and give --api-base with it"
            )
        return Key(
            _NO_KEY,
            "no key was sent, since a provider's key goes only to that provider; "
            f"name the variable that holds the key for {foreign[0]} with --api-key-env VARIABLE",
        )
    is_read_by_us = family != "openai" and _falls_back_on_openai(litellm, family)
    advice = _advice(litellm, model, family, usual if is_read_by_us else None)
    if is_read_by_us:
        spare = os.environ.get(_SECOND_VARIABLES.get(family, usual)) or os.environ.get(usual)
        return Key(own_key or spare or _NO_KEY, advice)
    return Key(None, advice)


def _advice(litellm: ModuleType, model: str, family: str, read_by_us: str | None) -> str:
    """It names only variables that are known to count: no rule gives a provider's from its name."""
    if family in _LOGINS:
        return _LOGINS[family]
    if family in _SIGNED_IN:
        return f"sign in as litellm's page on {family} says"
    stem = family.upper().partition("_")[0]
    missing = litellm.validate_environment(model)["missing_keys"]
    in_use = [name for name in sorted(os.environ) if name.startswith(stem)]
    names = [name for name in missing or in_use if name.endswith(("_KEY", "_TOKEN"))]
    if variables := " or ".join(names) or _OTHER_VARIABLES.get(family, read_by_us):
        return f"set {variables} to a valid key, or name another variable with --api-key-env"
    return "name the variable that holds a valid key with --api-key-env VARIABLE"


def _is_own(address: str, family: str, own_address: str | None) -> bool:
    """Whether it is the provider's host, or the one that the provider's own variables put in its place."""
    parts = urlsplit(address)
    if parts.scheme == "https" and family in _HOSTS and re.fullmatch(_HOSTS[family], parts.hostname or ""):
        return True
    declared = [os.environ.get(family.upper() + ending) for ending in ("_API_BASE", "_BASE_URL")]
    return any(urlsplit(own)[:2] == parts[:2] for own in [own_address, *declared] if own and parts.netloc)


def _falls_back_on_openai(litellm: ModuleType, family: str) -> bool:
    """litellm serves these with OpenAI's client, which takes OPENAI_API_KEY if they have no key."""
    return family in litellm.openai_compatible_providers and family not in _SIGNED_IN
