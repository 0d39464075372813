"""The folder through which things are handed to a run, since only the run's own process may write the store."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict

from funsearch import wire
from funsearch.errors import FunSearchError
from funsearch.store.carried import Carried
from funsearch.store.database import StoreError

_FOLDER, _ENDING = "inbox", ".addition"
_SHOWN = "last-prompt.json"


class AddedProgram(NamedTuple):
    source: str
    parents: list[int]
    """The samples that it was written from."""
    reply: str | None
    """The reply that it was taken from, if any."""
    carried: Carried | None = None


@dataclass(frozen=True)
class Addition:
    programs: list[AddedProgram] = field(default_factory=list)
    solutions: list[tuple[int, bytes]] = field(default_factory=list)
    """Each with its instance's place, and encoded."""
    hint: str = ""

    def __bool__(self) -> bool:
        return bool(self.programs or self.solutions or self.hint)


class Receipt(TypedDict):
    """What a run made of an addition."""

    was_readable: bool
    samples: list[int]
    solutions: list[tuple[float | None, str | None]]
    """Each one's score, or why it has none."""


def receipt_for(name: str) -> str:
    """The fact that holds an addition's `Receipt`, once it has been taken."""
    return f"added {name}"


@contextmanager
def offered(directory: Path, addition: Addition) -> Iterator[str]:
    """Gives the addition's name. An error takes it back, or the corrected command would add it twice."""
    name = f"{time.time_ns()}-{secrets.token_hex(4)}"
    if addition:
        _put(directory / _FOLDER, name, addition)
    try:
        yield name
    except FunSearchError:
        remove(directory, name)
        raise


def waiting(directory: Path) -> Iterator[tuple[str, Addition | None]]:
    """Oldest first. A file that is no addition gives None."""
    for path in sorted((directory / _FOLDER).glob(f"*{_ENDING}")):
        try:
            fields = wire.decode(path.read_bytes())
            programs = [AddedProgram(*each) for each in fields["programs"]]
            yield path.stem, Addition(programs, fields["solutions"], fields["hint"])
        except FileNotFoundError:
            pass  # It has just been taken back.
        except (OSError, ValueError, TypeError, LookupError):
            yield path.stem, None


def remove(directory: Path, name: str) -> None:
    with suppress(OSError):  # It may be another user's. Its receipt keeps it from being taken again.
        (directory / _FOLDER / (name + _ENDING)).unlink()


def discard(directory: Path) -> None:
    """Or the next run in this place would take what was meant for this one."""
    shutil.rmtree(directory / _FOLDER, ignore_errors=True)


def note_shown(directory: Path, samples: list[int]) -> None:
    """The parents in a prompt that was printed. The run's best may be others by the time a reply comes."""
    with suppress(OSError):  # Whoever cannot write here cannot add a reply either.
        (directory / _FOLDER).mkdir(exist_ok=True)
        (directory / _FOLDER / _SHOWN).write_text(json.dumps(samples))


def last_shown(directory: Path) -> list[int]:
    try:
        return [int(each) for each in json.loads((directory / _FOLDER / _SHOWN).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _put(folder: Path, name: str, addition: Addition) -> None:
    """It appears whole or not at all."""
    try:
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(wire.encode(asdict(addition)))
        (folder / name).rename(folder / (name + _ENDING))
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from None
