"""Values that name several instances at once: a range of numbers, or a folder or glob of files."""

import glob
import itertools
import math
import os
import re
from collections.abc import Iterable, Sequence

from funsearch.errors import FunSearchError, UsageError
from funsearch.files import MAX_FILE_BYTES

MAX_LISTED = 1000
_RANGE = re.compile(r"\s*([+-]?\d{1,19})\s*\.\.\s*([+-]?\d{1,19})\s*")
_GLOB = re.compile(r"[*?[]")


class SeveralInstances(FunSearchError):
    """Raised as a parameter is read, since only then is it known to be a number or a file."""

    def __init__(self, text: str, texts: Sequence[str]) -> None:
        super().__init__(f"{text} names several instances, and only one will do here")
        self.texts = texts


def numbers_in(value: str) -> range | None:
    """Those of `3..5`, both ends included. None for any other value."""
    if not (ends := _RANGE.fullmatch(value)):
        return None
    first, last = map(int, ends.groups())
    if first > last:
        raise UsageError(f"the range {value} is empty; write {last}..{first}")
    require_few(value, last - first + 1)
    return range(first, last + 1)


def combinations_of(values: Iterable[str]) -> int:
    """How many instances the ranges among these values make."""
    return math.prod(len(numbers_in(value) or [value]) for value in values)


def files_in(value: str, folder: str = "") -> list[str] | None:
    """Those of a folder or glob, as seen from `folder`, without hidden ones. None for the name of one file."""
    name = os.path.expanduser(value)
    if value and os.path.isdir(os.path.join(folder, name)):
        pattern = os.path.join(glob.escape(name), "*")
    elif _GLOB.search(name) and not os.path.exists(os.path.join(folder, name)):
        pattern = name
    else:
        return None
    matches = glob.iglob(pattern, root_dir=folder or None, recursive=True)
    files = (each for each in matches if os.path.isfile(os.path.join(folder, each)))
    names = list(itertools.islice(files, MAX_LISTED + 1))
    if not names:
        hint = f"; for those in its subfolders, write {os.path.join(value, '**')}" if pattern != name else ""
        raise UsageError(f"there is no file in {value}{hint}")
    require_few(value, len(names))
    if sum(os.path.getsize(os.path.join(folder, each)) for each in names) > MAX_FILE_BYTES:
        raise UsageError(f"the files in {value} are together over the limit of {MAX_FILE_BYTES / 2**20:g} MB")
    # Padded, so that 2.txt comes before 10.txt.
    return sorted(names, key=lambda each: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), each), each))


def require_few(text: str, count: int) -> None:
    if count > MAX_LISTED:
        raise UsageError(f"{text[:100]} names more instances than the limit of {MAX_LISTED:,}")
