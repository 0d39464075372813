"""Reading the files that users name."""

import json
import os
import re
from pathlib import Path

from funsearch.errors import UsageError

MAX_FILE_BYTES = 128 * 2**20
COPIES_PREFIX = "funsearch-problem-"
"""Of the temporary folders in which a problem's files lie, under their whole paths."""


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(
            f"expected a file's path, not a {type(path).__name__}; save it to a file, and name that"
        )
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:
        raise UsageError(f"cannot read {path}: it is larger than the limit of {limit / 2**20:g} MB")
    return content


def as_text(content: bytes, name: str | Path) -> str:
    """UTF-8 or UTF-16 text, without a byte order mark and with plain line ends."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"cannot read {name}, line {line}: this is not UTF-8 or UTF-16 text; save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    return as_text(read_bytes(path, limit), path)


def out_of_reach(error: BaseException) -> str | None:
    """What to say if a problem or a program could not open a file. It may well exist, but not where they run."""
    if not isinstance(error, FileNotFoundError | PermissionError):
        return None
    # NumPy names the file only in its message.
    name = str(error.filename or "") or str(error).removesuffix(" not found.")
    if name.startswith("[Errno"):
        return None
    name = re.sub(rf"^.*/{COPIES_PREFIX}[^/]+", "", name)[-200:]
    return (
        f"{type(error).__name__}: {name} is out of reach, since problems and programs write nothing and read "
        "only what --readable names. If it is a data file, name it with --readable"
    )
