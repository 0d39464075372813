"""FunSearch: a language model rewrites a program, and a trusted evaluator scores what it builds."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from funsearch.errors import (
    FunSearchError,
    InvalidSolution,
    ModelError,
    ModelUnavailable,
    PromptTooLong,
    UsageError,
)
from funsearch.hookspecs import hookimpl
from funsearch.records import Backend, Outcome, Price, Request, Response, Sample, Skeleton, Summary

if TYPE_CHECKING:
    from funsearch.api.checking import evaluate, verify
    from funsearch.api.reading import Run, open_run
    from funsearch.api.reporting import write_report
    from funsearch.api.searching import resume, search
    from funsearch.api.steering import add, next_prompt
    from funsearch.api.tuning import tune
    from funsearch.attempt import Attempt
    from funsearch.settings import ModelSettings

__all__ = [
    "Attempt",
    "Backend",
    "FunSearchError",
    "InvalidSolution",
    "ModelError",
    "ModelSettings",
    "ModelUnavailable",
    "Outcome",
    "Price",
    "PromptTooLong",
    "Request",
    "Response",
    "Run",
    "Sample",
    "Skeleton",
    "Summary",
    "UsageError",
    "add",
    "evaluate",
    "evolve",
    "hookimpl",
    "next_prompt",
    "open_run",
    "resume",
    "run",
    "search",
    "tune",
    "verify",
    "write_report",
]

# Loaded on first use, so that plugins and `--help` don't pay for the whole framework.
_LAZY = {
    "add": "api.steering",
    "next_prompt": "api.steering",
    "Attempt": "attempt",
    "evaluate": "api.checking",
    "verify": "api.checking",
    "Run": "api.reading",
    "open_run": "api.reading",
    "resume": "api.searching",
    "search": "api.searching",
    "write_report": "api.reporting",
    "tune": "api.tuning",
    "ModelSettings": "settings",
}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def run(function: _Function) -> _Function:
    """Mark the function of a DeepMind-style spec that returns the score."""
    return function


def evolve(function: _Function) -> _Function:
    """Mark the function of a DeepMind-style spec that the model rewrites."""
    return function


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'funsearch' has no attribute {name!r}")
        return getattr(import_module(f"funsearch.{_LAZY[name]}"), name)
