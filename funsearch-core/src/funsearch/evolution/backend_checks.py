"""Checking what a backend hands over, so that a plugin's slip is named and never reaches a budget or the store."""

import math
import reprlib
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

from funsearch.errors import ModelUnavailable, PluginError
from funsearch.records import Backend, Price, Response

_Rule = tuple[str, Callable[[Any], bool]]


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def _is_price(value: Any) -> bool:
    return isinstance(value, Price) and _is_amount(value.input) and _is_amount(value.output)


def _optional(rule: _Rule) -> _Rule:
    return f"{rule[0]}, or None", lambda value: value is None or rule[1](value)


_FUNCTION: _Rule = "a function", callable
_FLAG: _Rule = "True or False", lambda value: value in (True, False)
_AMOUNT: _Rule = "a number from 0", _is_amount
_COUNT: _Rule = "a whole number from 1", lambda value: _is_amount(value) and value >= 1 and value % 1 == 0
_PRICE: _Rule = "a Price(input, output) of two numbers from 0", _is_price
_FIELDS: Mapping[type, Mapping[str, _Rule]] = {
    Backend: {
        "complete": _FUNCTION,
        "chat": _FLAG,
        "price": _optional(_PRICE),
        "concurrency": _COUNT,
        "max_tokens": _COUNT,
        "samples_per_prompt": _COUNT,
        "cores": _AMOUNT,
        "most_tokens": _optional(_COUNT),
        "thinks": _FLAG,
        "price_for": _optional(
            ("a function that gives a Price", lambda value: callable(value) and _is_price(value(0)))
        ),
        "close": _FUNCTION,
    },
    Response: {
        "texts": (
            "a list of strings",
            lambda value: isinstance(value, list | tuple) and all(isinstance(each, str) for each in value),
        ),
        "input_tokens": _optional(_AMOUNT),
        "output_tokens": _optional(_AMOUNT),
        "cost": _optional(_AMOUNT),
        "cut_off": (
            "a list of positions",
            lambda value: isinstance(value, Collection) and all(map(_is_amount, value)),
        ),
    },
    ModelUnavailable: {"retry_after": _optional(("a number", lambda value: isinstance(value, Real)))},
}


def require_sound(given: object, kind: type, model: str) -> None:
    """Raise `PluginError` unless `given` is a `kind` whose fields are as the manual says."""
    if not isinstance(given, kind):
        raise PluginError(
            f"the backend of {model} must return a {kind.__name__}, not a {type(given).__name__}"
        )
    for name, (expected, is_met) in _FIELDS[kind].items():
        if not is_met(value := getattr(given, name)):
            raise PluginError(
                f"the backend of {model} gave {kind.__name__}.{name} = {reprlib.repr(value)}: expected {expected}"
            )
