"""Turning a program's text into its function, and into a file that runs anywhere."""

import ast
import itertools
import linecache
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from funsearch.errors import Rejected, Status
from funsearch.kit.candidates import SOURCE_NAME
from funsearch.program.source import Source, SourceFile

FILENAME = "<program>"
IMPORTS = {"itertools": "import itertools", "math": "import math", "np": "import numpy as np"}
"""The names that every program sees, and the statements that would give them."""


def namespace_for(source: str, helpers: Mapping[str, object]) -> dict[str, Any]:
    """Fresh globals for a program."""
    given = {"np": np, "math": math, "itertools": itertools, **helpers}
    return {**given, "__name__": "builtins", SOURCE_NAME: source}


@dataclass(frozen=True)
class LoadedProgram:
    """A program's entry point, with all its other top-level names."""

    function: Callable[..., Any]
    namespace: dict[str, Any]

    @property
    def names(self) -> SimpleNamespace:
        return SimpleNamespace(**self.namespace)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


def load_program(source: str, name: str, helpers: Mapping[str, object]) -> LoadedProgram:
    namespace = namespace_for(source, helpers)
    return LoadedProgram(function_in(compile_program(source), namespace, name), namespace)


def load_function(source: str, name: str, helpers: Mapping[str, object]) -> Callable[..., Any]:
    return load_program(source, name, helpers).function


def compile_program(source: str, flags: int = 0) -> CodeType:
    # So that tracebacks show the program's lines.
    linecache.cache[FILENAME] = (len(source), None, Source(source).lines, FILENAME)
    code: CodeType = compile(source, FILENAME, "exec", flags, dont_inherit=True)
    return code


def function_in(code: CodeType, namespace: dict[str, Any], name: str) -> Callable[..., Any]:
    exec(code, namespace)
    function: Callable[..., Any] | None = namespace.get(name)
    if not callable(function):
        raise Rejected(Status.NO_CODE, f"the program defines no function {name!r}")
    return function


def only_defines(text: str) -> bool:
    """Whether running the program's file does no more than import, and define functions, classes and constants."""
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    others = (node for node in SourceFile(text, FILENAME).tree.body if not isinstance(node, kinds))
    return not any(isinstance(each, ast.Call) for node in others for each in ast.walk(node))


def standalone(text: str) -> str:
    """The program with the imports that it took for granted."""
    source = SourceFile(text, FILENAME)
    lines = source.lines
    missing = [
        statement + "\n"
        for name, statement in IMPORTS.items()
        if re.search(rf"(?<![\w.]){name}\b", text) and statement + "\n" not in lines
    ]
    if not missing:
        return text
    body = source.tree.body
    futures = [node for node in body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    at = futures[-1].end_lineno if futures else 0
    gap = [] if isinstance(body[0], ast.Import | ast.ImportFrom) else ["\n\n"]
    return "".join([*lines[:at], *missing, *gap, *lines[at:]])
