"""The parameters of one instance, as typed after `-i`."""

import hashlib
import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from funsearch.errors import UsageError
from funsearch.files import as_text, read_bytes
from funsearch.kit.instance_lists import SeveralInstances, combinations_of, files_in, numbers_in, require_few

MAX_INSTANCE_LENGTH = 10_000
# Only a comma before `key=` separates, so that a path may hold commas.
_SEPARATOR = re.compile(r"[,;](?=\s*[A-Za-z_][\w-]*\s*=)")
_LIKE_A_PATH = re.compile(r"[/*]")
_Number = TypeVar("_Number", int, float)


class Parameters:
    """Reads `key=value,key=value`, or a name followed by any number of such pairs, which replace its own.

    A parameter without a default is required. One that no method asks for is an error.
    A range for a number, or a folder or glob for a file, makes the problem be asked again for each value.
    """

    def __init__(
        self,
        text: str,
        named: Mapping[str, str] | None = None,
        files: dict[str, bytes] | None = None,
        folder: str = "",
        *,
        verifying: bool = False,
    ) -> None:
        """A file is taken from `files`, or else read from `folder` and added to them."""
        if len(text) > MAX_INSTANCE_LENGTH:
            raise UsageError(f"an instance may be at most {MAX_INSTANCE_LENGTH:,} characters long")
        self.text = text.strip()
        self.verifying = verifying
        """True if a solution is only to be checked, so that the limits of the solver need not apply."""
        self._named = named or {}
        self._files = {} if files is None else files
        self._used: dict[str, object] = {}
        self._contents: dict[str, bytes] = {}
        self._folder = folder

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._given

    def __iter__(self) -> Iterator[str]:
        """The keys that are given, in lower case."""
        return iter(self._given)

    def integer(self, key: str, default: int | None = None, *, low: int, high: int) -> int:
        return self._bounded(key, default, int, "a whole number", low, high)

    def number(
        self, key: str, default: float | None = None, *, low: float = -math.inf, high: float = math.inf
    ) -> float:
        return self._bounded(key, default, float, "a number", low, high)

    def choice(self, key: str, options: Sequence[str], default: str | None = None) -> str:
        value = self._value(key, default)
        for option in options:
            if option.lower() == value.lower():
                self._used[key] = option
                return option
        raise UsageError(f"{key}={value}: expected one of {', '.join(options)}")

    def word(self, key: str, default: str | None = None) -> str:
        value = self._used[key] = self._value(key, default)
        return value

    def file(self, key: str) -> str:
        """The text of the file that `key` names. A run keeps its own copy, and never reads the file again."""
        path = self._used[key] = self._value(key, None)
        if path not in self._files:
            if paths := files_in(path, self._folder):
                raise self._several(key, paths)
            self._files[path] = read_bytes(os.path.join(self._folder, os.path.expanduser(path)))
        self._contents[key] = self._files[path]
        return as_text(self._files[path], path)

    def given(self, key: str) -> str:
        """The value of `key` as typed, such as a file's name for a message."""
        return self._value(key, None)

    def label(self) -> str:
        """The instance written out in full. Call it once all parameters have been asked for."""
        if unknown := self._given.keys() - {key.lower() for key in self._used}:
            known = ", ".join(self._used) or "none"
            raise UsageError(f"unknown parameter {min(unknown)!r}; the parameters here are: {known}")
        if self.text and "=" not in _SEPARATOR.split(self.text)[0]:
            return self.text
        return ",".join(f"{key}={value}" for key, value in self._used.items())

    def identity(self) -> str:
        """Like `label`, but the same under any name, and with a file's content in place of its path."""
        return hashlib.sha256(repr(sorted((self._used | self._contents).items())).encode()).hexdigest()

    @cached_property
    def _given(self) -> dict[str, str]:
        if not self.text:
            return {}
        first, *rest = parts = _SEPARATOR.split(self.text.rstrip(","))
        if "=" in first:
            return _pairs(parts)
        for name, text in self._named.items():
            if name.lower() == first.strip().lower():
                return _pairs(_SEPARATOR.split(text)) | _pairs(rest)
        names = f", or one of {', '.join(self._named)}" if self._named else ""
        hint = (
            f"; for files, write file={first}" if _LIKE_A_PATH.search(first) or os.path.exists(first) else ""
        )
        raise UsageError(f"{first!r} is not an instance: expected key=value,key=value{names}{hint}")

    def _value(self, key: str, default: object) -> str:
        if key not in self and default is None:
            raise UsageError(f"the parameter {key!r} is missing: add {key}=... to the instance")
        return self._given.get(key.lower(), str(default))

    def _several(self, key: str, values: Collection[object]) -> SeveralInstances:
        others = (value for name, value in self._given.items() if name != key.lower())
        require_few(self.text, len(values) * combinations_of(others))
        parts = _SEPARATOR.split(self.text.rstrip(","))
        keys = [
            name.strip().lower() if equals else None for name, equals, _ in (p.partition("=") for p in parts)
        ]
        at = keys.index(key.lower()) if key.lower() in keys else len(parts)
        texts = [",".join([*parts[:at], f"{key}={value}", *parts[at + 1 :]]) for value in values]
        return SeveralInstances(self.text, texts)

    def _bounded(
        self,
        key: str,
        default: _Number | None,
        convert: Callable[[str], _Number],
        kind: str,
        low: _Number,
        high: _Number,
    ) -> _Number:
        text = self._value(key, default)
        if numbers := numbers_in(text):
            raise self._several(key, numbers)
        wrong = UsageError(f"{key}={text[:50]}: expected {kind} from {low} to {high}")
        try:
            value = convert(text)
        except ValueError:
            if len(re.findall(r"\d+", text)) > 1 and not re.fullmatch(r"[+-]?\d*\.\d+", text):
                raise UsageError(
                    f"{wrong}; for several, write a range such as {key}=4..6, or repeat -i"
                ) from None
            raise wrong from None
        if not low <= value <= high:
            raise wrong
        self._used[key] = value
        return value


def _pairs(parts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for part in parts:
        key, _, value = part.partition("=")
        key = key.strip().lower()
        if key in pairs:
            raise UsageError(f"the parameter {key!r} is given twice; for several instances, repeat -i")
        pairs[key] = value.strip()
    return pairs
