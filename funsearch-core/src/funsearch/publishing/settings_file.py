"""A run's settings and models, as others may see and use them."""

import json
from typing import Any

from funsearch.settings import COMMAND_PREFIX, FUNCTION_PREFIX, Settings, names_a_gguf_file, public_name

# These describe the author's machines and accounts rather than the search, or may name the author's files.
_PRIVATE = {"readable", "scheduler", "workers", "models", "api_base", "api_key_env", "options", "validate"}
_STAND_IN = "YOUR_MODEL"


def settings_file(stored: dict[str, Any]) -> str:
    usual = Settings.of({}).model_dump(mode="json", by_alias=True)
    lines = _lines(stored, usual)
    for model in stored["models"]:
        table = ["[[models]]", *_lines(model | {"name": public_name(model["name"])}, {})]
        lines += ["", *(table if _is_public(model) else (f"# {line}" for line in table))]
    return "".join(line + "\n" for line in lines)


def model_options(stored: dict[str, Any]) -> list[tuple[str, str]]:
    """None if the settings file has every model."""
    if all(map(_is_public, stored["models"])):
        return []
    names = (each["name"] if _is_public(each) else _STAND_IN for each in stored["models"])
    return [("--model", name) for name in dict.fromkeys(names)]


def _is_public(model: dict[str, Any]) -> bool:
    """Whether its name alone means the same to others. `command:sh` without its script would run the prompt."""
    name = model["name"]
    is_own = (
        name.startswith((COMMAND_PREFIX, FUNCTION_PREFIX)) or names_a_gguf_file(name) or model.get("api_base")
    )
    return not is_own and public_name(name) == name


def _lines(table: dict[str, Any], usual: dict[str, Any]) -> list[str]:
    kept = {key: value for key, value in table.items() if key not in _PRIVATE and value != usual.get(key)}
    # For numbers, strings and lists of them, JSON is TOML, but for the one control character that it keeps.
    return [
        f"{key} = {json.dumps(value, ensure_ascii=False)}".replace("\x7f", r"\u007f")
        for key, value in kept.items()
    ]
