"""The files of a published folder, and their names."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from funsearch.kit.solution_files import as_lists
from funsearch.problems.problem import Problem
from funsearch.problems.problem_files import is_file
from funsearch.publishing.places import TOP, Places


class Layout:
    """Collects the files. The problem's own come first, so that commands can name them and no path of ours."""

    def __init__(self, problem: Problem) -> None:
        task = problem.task
        self._places = places = Places(task) if is_file(task.problem) else None
        self.files = dict(places.files) if places else {}
        self.problem = places.main if places else task.problem
        self.left_out = places.left_out if places else {}
        self.readable = [TOP, *self.left_out] if places and task.readable else []
        self._inputs: dict[str, str] = {}
        self.instances = self.add_instances(task.instances, task.files)

    def add_instances(self, labels: Iterable[str], files: Mapping[str, bytes]) -> list[str]:
        """Add the files that these instances name, and return the labels that name the copies."""
        labels = list(labels)
        for given, content in files.items():
            place = re.compile(rf"(?:^|(?<==)){re.escape(given)}(?=$|[,;#])")
            if not given.startswith("<") and any(map(place.search, labels)):
                plain = re.sub(r"[^\w.-]", "_", os.path.basename(given))
                name = self._inputs.setdefault(given, f"inputs/{len(self._inputs) + 1}-{plain}")
                self.files[name] = content
                labels = [place.sub(name, label) for label in labels]
        return labels

    def without_paths(self, source: str) -> str:
        return self._places.without_paths(source) if self._places else source

    @property
    def home(self) -> str:
        """The folder of the problem's own file."""
        return str(PurePosixPath(self.problem).parent)

    def add(self, name: str, text: str) -> str:
        self.files[name] = text.encode(errors="backslashreplace")
        return name

    def name_for(self, stem: str, instance: int, suffix: str) -> str:
        return f"{stem}-{instance + 1}{suffix}" if len(self.instances) > 1 else stem + suffix

    def command(self, verb: str, *arguments: object, instance: int | None = None) -> str:
        """A `funsearch` command to type in the folder, for one instance or for all."""
        labels = self.instances if instance is None else [self.instances[instance]]
        words = ["funsearch", verb, self.problem, *map(str, arguments)]
        words += [word for label in labels if label for word in ("-i", label)]
        return shlex.join(words + [word for path in self.readable for word in ("--readable", path)])


def as_json(value: Any) -> str:
    """A row or a height a line, in decimals that read back as the very same floats."""

    def line(item: Any) -> str:
        return json.dumps(item, default=as_lists)

    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, dict):
        return "{\n" + ",\n".join(f"{line(key)}: {line(each)}" for key, each in value.items()) + "\n}\n"
    return "[\n" + ",\n".join(map(line, value)) + "\n]\n" if isinstance(value, list) else line(value) + "\n"
