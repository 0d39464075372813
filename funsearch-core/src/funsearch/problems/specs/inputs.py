"""Turning what is typed after `-i` into the arguments of a spec's scoring function."""

import ast
import hashlib
import inspect
import itertools
import json
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

from funsearch.errors import UsageError
from funsearch.files import as_text, read_bytes
from funsearch.kit.instance_lists import combinations_of, files_in, numbers_in, require_few
from funsearch.kit.parameters import MAX_INSTANCE_LENGTH
from funsearch.problems.problem import Instance

MAX_INPUTS = 10_000
Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_JSON_FILE = re.compile(r"(?:file=)?(?P<path>[^=]+\.json)(?:#(?P<index>\d{1,9}))?", re.IGNORECASE)
_WORD = re.compile(r"[^\s,=()\[\]{}'\"][^,=()\[\]{}'\"]*")
_KEY = re.compile(r"(?:^|,)\s*([A-Za-z_]\w*)\s*=")

_NUMBER_RANGE = re.compile(r"(?:^|(?<=[=,(]))\s*([+-]?\d+\s*\.\.\s*[+-]?\d+)\s*(?=$|[,)])")


class Inputs:
    def __init__(self, run: ast.FunctionDef, files: dict[str, bytes]) -> None:
        """JSON files are read from `files`, and added to it if they are not there."""
        self._name, self._signature = run.name, _signature(run.args)
        self._files = files
        self._parsed: dict[str, list[Any]] = {}

    def instances(self, texts: Iterable[str], spec: str) -> tuple[Instance, ...]:
        """Their values are pickled, so that each run gets arguments of its own."""
        try:
            given = [each for text in texts for one in self._listed(text) for each in self._read(one)]
        except UsageError as error:
            raise UsageError(f"{spec}: {error}") from None
        pickled = ((label, pickle.dumps(arguments)) for label, arguments in given)
        return tuple(Instance(label, value, hashlib.sha256(value).hexdigest()) for label, value in pickled)

    def _listed(self, text: str) -> Iterable[str]:
        """A text for each JSON file of a glob, or for each number of its ranges."""
        file = _JSON_FILE.fullmatch(text.strip())
        if file and file["index"] is None and file["path"] not in self._files:
            paths = files_in(file["path"]) or [text]
            if odd := [path for path in paths if not _JSON_FILE.fullmatch(path)]:
                raise UsageError(
                    f"{odd[0]} would not be read as a JSON file; rename it, with no = in its path"
                )
            return paths
        parts = _around_ranges(text)
        if len(parts) == 1:
            return parts
        require_few(text, combinations_of(parts))
        choices = [[str(each) for each in numbers_in(part) or [part]] for part in parts]
        return map("".join, itertools.product(*choices))

    def _read(self, text: str) -> Iterator[tuple[str, Arguments]]:
        """Each input's label and arguments. Only a JSON file gives more than one."""
        text = text.strip()
        if len(text) > MAX_INSTANCE_LENGTH:
            raise UsageError(f"an input may be at most {MAX_INSTANCE_LENGTH:,} characters; use a JSON file")
        if not text:
            if not self._fits((), {}):
                raise UsageError(f"{self._call} needs an input: add -i, as in -i 8 or -i inputs.json")
            yield text, ((), {})
        elif file := _JSON_FILE.fullmatch(text):
            values = self._in_file(file["path"])
            for index in range(len(values)) if file["index"] is None else [int(file["index"])]:
                if index >= len(values):
                    raise UsageError(f"{text}: the file has {len(values)} inputs, counted from 0")
                label = f"{file['path']}#{index}"
                yield label, self._arguments(values[index], label)
        else:
            yield text, self._arguments(_value(text), text, by_name=bool(_KEY.match(text)))

    @property
    def _call(self) -> str:
        return f"{self._name}({', '.join(self._signature.parameters)})"

    def _in_file(self, path: str) -> list[Any]:
        if path not in self._parsed:
            if path not in self._files:
                self._files[path] = read_bytes(path)
            try:
                value = json.loads(as_text(self._files[path], path))
            except (ValueError, RecursionError) as error:
                raise UsageError(f"{path} is not valid JSON: {error}") from None
            values = value if isinstance(value, list) else [value]
            if not 0 < len(values) <= MAX_INPUTS:
                raise UsageError(f"{path} lists {len(values):,} inputs: expected 1 to {MAX_INPUTS:,}")
            self._parsed[path] = values
        return self._parsed[path]

    def _arguments(self, value: Any, label: str, *, by_name: bool = False) -> Arguments:
        """The value as one argument, as DeepMind's code passes it, or else spread over several."""
        ways: list[Arguments] = [((value,), {})]
        if isinstance(value, dict):
            names_several = len(self._signature.parameters) > 1 and value.keys() <= self._names
            ways.insert(0 if by_name or names_several else 1, ((), value))
            if by_name and not self._names.isdisjoint(value):
                ways.pop()  # A mistyped name must not turn the whole input into a dict.
        elif isinstance(value, tuple | list):
            first = next(iter(self._signature.parameters.values()), None)
            is_number = first is not None and first.annotation in ("int", "float")
            ways.insert(0 if is_number else 1, (tuple(value), {}))
        for way in ways:
            if self._fits(*way):
                return way
        raise UsageError(f"the input {label[:100]} does not fit {self._call}")

    @property
    def _names(self) -> set[str]:
        return set(self._signature.parameters)

    def _fits(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        try:
            self._signature.bind(*arguments, **keywords)
        except TypeError:
            return False
        return True


def as_one_input(text: str) -> str:
    """The text with quotes round whatever would be taken for a range."""
    return "".join(f'"{part}"' if at % 2 else part for at, part in enumerate(_around_ranges(text)))


def _around_ranges(text: str) -> list[str]:
    """The text in parts, of which every second is a range. A file's name has none, nor has text with quotes."""
    is_literal = _JSON_FILE.fullmatch(text.strip()) or "'" in text or '"' in text
    return [text] if is_literal else _NUMBER_RANGE.split(text)


def _value(text: str) -> Any:
    """A Python or JSON literal, `key=value` pairs as a dict, or a bare word as a string."""
    text = text.strip()
    if _KEY.match(text):
        _, *parts = _KEY.split(text.rstrip(","))
        if len(set(parts[::2])) < len(parts[::2]):
            raise UsageError(f"{text[:100]} gives a name twice; for several inputs, repeat -i")
        return {key: _value(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    if _WORD.fullmatch(text):
        return text
    raise UsageError(f"cannot read the input {text[:100]!r}: expected 8, (12, 7), n=12,w=7 or a .json file")


def _signature(given: ast.arguments) -> inspect.Signature:
    """With annotations as text, and None for every default."""
    kinds = inspect.Parameter
    positional = [*given.posonlyargs, *given.args]
    optional = {*positional[len(positional) - len(given.defaults) :]}
    optional |= {each for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default}
    groups = (
        (kinds.POSITIONAL_ONLY, given.posonlyargs),
        (kinds.POSITIONAL_OR_KEYWORD, given.args),
        (kinds.VAR_POSITIONAL, [given.vararg] if given.vararg else []),
        (kinds.KEYWORD_ONLY, given.kwonlyargs),
        (kinds.VAR_KEYWORD, [given.kwarg] if given.kwarg else []),
    )
    return inspect.Signature(
        [
            inspect.Parameter(
                each.arg,
                kind,
                default=None if each in optional else kinds.empty,
                annotation=ast.unparse(each.annotation) if each.annotation else kinds.empty,
            )
            for kind, group in groups
            for each in group
        ]
    )
