"""Where a problem file's code and data go in a published folder.

The problem must find its data as it did in the run, but the names must not spell out the author's folders.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from funsearch.files import COPIES_PREFIX, as_text
from funsearch.problems.problem_files import CODE, DATA, LINKED, STARTED_IN, copies
from funsearch.records import Task

TOP = "problem"
_LEAVES_ITS_FOLDER = re.compile(r"(?<!\.)\.\.(?!\.)|__file__|pardir|\.parent")


class Places:
    def __init__(self, task: Task) -> None:
        self._home = home = Path(task.problem).parent
        self._start = next(iter(copies(task, STARTED_IN)), home)
        code = {path: as_text(content, path) for path, content in copies(task, CODE).items()}
        self._text = "\n".join([*code.values(), *task.instances])
        self._readable = [Path(each) for each in task.readable]
        self._in_place = [each for each in self._readable if self._is_reached_from_home(each)]
        self._top = Path(os.path.commonpath([home, *self._in_place]))

        self.main = self._name(Path(task.problem))
        self.files: dict[str, bytes] = {}
        for path, content in copies(task, CODE).items():
            text = self.without_paths(code[path])
            self.files[self._name(path)] = content if text == code[path] else text.encode()
        for path, content in copies(task, DATA).items():
            for place in self._places_of(path):
                self.files.setdefault(self._name(place), content)
        self.left_out = {
            self._name(each): path for path in copies(task, LINKED) for each in self._places_of(path)
        }
        """Where data belongs that was too large to copy, and where it lies."""

    def without_paths(self, source: str) -> str:
        """Strings that name the data absolutely name its copy instead, from the problem's folder."""
        source = re.sub(rf"(?<=['\"])/[^'\"\n]*?(?<=/){COPIES_PREFIX}[^/'\"]+", "", source)
        moves = {self._start: self._home} if self._readable else {}
        moves |= {each: each for each in (self._home, *self._home.parents) if each.is_relative_to(self._top)}
        moves |= {each: next(self._places_of(each)) for each in self._readable}
        for path in sorted(moves, key=lambda each: -len(each.parts)):
            if path.name:
                relative = os.path.relpath(moves[path], self._home).replace("\\", r"\\")
                source = re.sub(rf"(?<=['\"]){re.escape(str(path))}(?=['\"/])", relative, source)
        return source

    def _is_reached_from_home(self, path: Path) -> bool:
        shared = Path(os.path.commonpath([self._home, path]))
        if shared in (self._home, path):
            return True
        return bool(_LEAVES_ITS_FOLDER.search(self._text)) and path.relative_to(shared).parts[0] in self._text

    def _places_of(self, path: Path) -> Iterator[Path]:
        """As paths of this machine. A relative path may also have started where the command was typed."""
        if stays := any(map(path.is_relative_to, self._in_place)):
            yield path
        if path.is_relative_to(self._start):
            relative = path.relative_to(self._start)
            if not stays or not relative.parts or relative.parts[0] in self._text:
                yield self._home / relative
        elif not stays:
            number, root = next(each for each in enumerate(self._readable, 1) if path.is_relative_to(each[1]))
            yield self._home / f"readable-{number}" / path.relative_to(root.parent)

    def _name(self, place: Path) -> str:
        return str(TOP / place.relative_to(self._top))
