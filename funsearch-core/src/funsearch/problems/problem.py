"""What every layer may ask of a problem. `HookProblem` and `Spec` answer, and `load_problem` picks one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from funsearch import kit
from funsearch.attempt import Attempt
from funsearch.errors import UsageError
from funsearch.kit.solution_files import read_asking
from funsearch.program import chance
from funsearch.program.guards import Audit
from funsearch.program.loading import standalone
from funsearch.program.rules import Rules
from funsearch.program.source import SourceFile
from funsearch.records import Skeleton, Task, sign_for


@dataclass(frozen=True)
class Instance:
    label: str
    """Text that gives this instance again when passed to `-i`."""
    value: Any
    """What the problem made of that text."""
    identity: str
    """The same for an instance under any of its names, and for a file wherever it lies."""


class Problem(ABC):
    name: str
    version: str
    """Changes whenever scores might. Scores of different versions are never mixed."""
    verified: bool
    """Whether scores come from a trusted `evaluate`."""
    warms_itself: bool
    """Whether a worker calls `warm_up`, rather than solving with the seed."""
    readable: tuple[str, ...]
    """What the sandbox may read, beside Python and its packages."""
    skeleton: Skeleton
    seed: str
    rules: Rules
    instances: tuple[Instance, ...]
    task: Task
    """The task with its defaults and files filled in, from which a worker loads the same problem."""
    takes_program: bool = False
    """Whether the solver uses more of a program than its entry point."""
    has_stand_ins: bool = False
    """Whether it offers `fresh` instances or `screens`."""

    @property
    def is_search(self) -> bool:
        return self.skeleton.seconds is not None

    @property
    def sign(self) -> int:
        """A score times this is higher if it is better."""
        return sign_for(self.skeleton.minimise)

    def helpers_used_by(self, code: str) -> list[str]:
        """The names that a program takes from the problem, and so lacks when it is run by itself."""
        return sorted(SourceFile(standalone(code), "the program").undefined & self.rules.helpers)

    def advice_on_seed(self, error: str | None) -> str:
        """A line to add to the message that the seed failed with this error."""
        return ""

    def settle(self) -> None:
        """Give this process, a worker, over to the problem: its folder, its seeds and its guards."""
        chance.take_over()
        with chance.seeded("settle"):
            self._move_in()
        self._audit.install()

    @abstractmethod
    def load(self, source: str) -> Callable[..., Any]:
        """Run a program's text and return its function. Only for the seed, or inside the sandbox."""

    def solve(self, candidate: Callable[..., Any], instance: Instance) -> Any:
        try:
            return self._solve(candidate, instance)
        finally:
            self._audit.check()

    def search(self, candidate: Callable[..., Any], instance: Instance, attempt: Attempt) -> Iterator[Any]:
        """The solutions that a search gives, one by one."""
        raise NotImplementedError(f"{self.name} is no search problem")

    def estimate(self, solution: Any, instance: Instance) -> float:
        """Like `evaluate`, for a search's own use in the sandbox. It leaves the random generators alone."""
        raise NotImplementedError(f"{self.name} is no search problem")

    @abstractmethod
    def evaluate(self, solution: Any, instance: Instance) -> float:
        """The solution's score, or `InvalidSolution`."""

    @abstractmethod
    def warm_up(self, instance: Instance) -> None:
        """Do once in a worker what each of its children would have to."""

    def read_solution(self, content: str | np.ndarray, instance: Instance) -> Any:
        """The solution in a file's text or array."""
        return read_asking(content, list) if isinstance(content, str) else content

    def write_solution(self, solution: Any, instance: Instance, form: str | None = None) -> str:
        if form is not None:
            raise UsageError(f"the solutions of {self.name} have no form named {form!r}")
        return kit.write_solution(solution)

    def describe(self, instance: Instance) -> str:
        return ""

    def references(self) -> dict[str, float]:
        """Published scores that every instance has, averaged like a program's."""
        tables = [self.references_of(each) for each in self.instances]
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        return {name: self.task.mean([table[name] for table in tables]) for name in shared}

    def references_of(self, instance: Instance) -> Mapping[str, float]:
        return {}

    def figures(self, solution: Any, instance: Instance) -> Mapping[str, float | str]:
        return {}

    def feedback(self, solution: Any, instance: Instance, notes: Any = None) -> str:
        return ""

    def structure(self, solution: Any, instance: Instance, notes: Any = None) -> str | None:
        return None

    def screens(self, instance: Instance) -> list[list[Instance]]:
        """Cheaper stand-ins, cheapest first. Each is a list of parts, whose mean score stands for the whole's."""
        return []

    def fresh(self, instance: Instance) -> Instance | None:
        """Another sample of the same kind, if the problem's instances are samples."""
        return None

    def cases(self, instance: Instance) -> set[Hashable]:
        """Its data, in the pieces that another instance might have too."""
        return set()

    def picture(self, solution: Any, instance: Instance) -> str | None:
        return None

    def caption(self, solution: Any, instance: Instance) -> str | None:
        return None

    @abstractmethod
    def _move_in(self) -> None:
        """Make the problem's folder the worker's own, and import what it needs."""

    @abstractmethod
    def _solve(self, candidate: Callable[..., Any], instance: Instance) -> Any: ...

    @cached_property
    def _audit(self) -> Audit:
        return Audit(self.rules.seal)
