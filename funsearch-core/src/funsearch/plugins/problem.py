"""A loaded problem with its instances. Nothing else calls a problem's hooks."""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import pluggy

from funsearch import kit
from funsearch.errors import FunSearchError, PluginError, UsageError
from funsearch.hookspecs import ProblemHooks
from funsearch.plugins import discovery
from funsearch.program.loading import load_function
from funsearch.program.rules import Rules, rules_for
from funsearch.records import Skeleton, Task

_REQUIRED = ("funsearch_skeleton", "funsearch_solve", "funsearch_evaluate")


@dataclass(frozen=True)
class Instance:
    label: str
    """Text that gives this instance again when passed to `-i`."""
    value: Any
    """What `funsearch_instance` returned."""


class Problem:
    """A plugin's hooks, with their defaults filled in and their failures blamed on the plugin by name."""

    def __init__(self, task: Task) -> None:
        self.name = task.problem
        entry = discovery.find_problem(task.problem)
        self.version = " ".join(discovery.distribution_of(entry))
        """Changes whenever scores might. Scores of different versions are never mixed."""
        self.verified = True
        """Whether scores come from a trusted `evaluate`."""
        self.readable = task.readable
        """What the sandbox may read, beside Python and its packages."""
        self._hooks = self._register(discovery.load(entry))
        self.skeleton: Skeleton = self._call("skeleton")
        if not isinstance(self.skeleton, Skeleton):
            raise PluginError(f"funsearch_skeleton of the plugin {self.name!r} must return a Skeleton")
        seed = self.skeleton.seed
        self.seed = textwrap.dedent(seed if isinstance(seed, str) else inspect.getsource(seed))
        self.rules: Rules = rules_for(self.seed, self.skeleton)
        self._files = dict(task.files)
        self.instances = tuple(map(self._instance, task.instances or self.skeleton.instances))
        self.task = replace(task, instances=tuple(each.label for each in self.instances), files=self._files)
        """The task with its defaults and files filled in, from which a worker loads the same problem."""

    def load(self, source: str) -> Callable[..., Any]:
        """Run a program's text and return its function. Only for the seed, or inside the sandbox."""
        return load_function(source, self.rules.function, self.skeleton.helpers)

    def solve(self, candidate: Callable[..., Any], instance: Instance) -> Any:
        return self._hooks.funsearch_solve(candidate=candidate, instance=instance.value)

    def evaluate(self, solution: Any, instance: Instance) -> float:
        score = self._call("evaluate", solution=solution, instance=instance.value)
        if not isinstance(score, Real) or not math.isfinite(score):
            raise PluginError(
                f"funsearch_evaluate of the plugin {self.name!r} returned {score!r}, not a finite number"
            )
        return float(score)

    @property
    def warms_itself(self) -> bool:
        return bool(self._hooks.funsearch_warm_up.get_hookimpls())

    def warm_up(self, instance: Instance) -> None:
        self._call("warm_up", instance=instance.value)

    def read_solution(self, text: str, instance: Instance) -> Any:
        solution = self._call("read_solution", text=text, instance=instance.value)
        return kit.read_solution(text) if solution is None else solution

    def write_solution(self, solution: Any, instance: Instance, form: str | None = None) -> str:
        text: str | None = self._call("write_solution", solution=solution, instance=instance.value, form=form)
        if text is None and form is not None:
            raise UsageError(f"the solutions of {self.name} have no form named {form!r}")
        return kit.write_solution(solution) if text is None else text

    def references(self) -> dict[str, float]:
        """Published scores that every instance has, averaged like a program's."""
        tables = [self._call("references", instance=each.value) or {} for each in self.instances]
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        return {name: math.fsum(table[name] for table in tables) / len(tables) for name in shared}

    def figures(self, solution: Any, instance: Instance) -> Mapping[str, float | str]:
        return self._call("figures", solution=solution, instance=instance.value) or {}

    def fresh_task(self) -> Task | None:
        """The same problem on instances that a search on this one never sees."""
        texts = [self._call("fresh_instance", instance=each.value) for each in self.instances]
        return replace(self.task, instances=tuple(filter(None, texts))) if any(texts) else None

    def picture(self, solution: Any, instance: Instance) -> str | None:
        picture: str | None = self._call("picture", solution=solution, instance=instance.value)
        return picture

    def _register(self, plugin: object) -> pluggy.HookRelay:
        manager = pluggy.PluginManager("funsearch")
        manager.add_hookspecs(ProblemHooks)
        try:
            manager.register(plugin, self.name)
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"the plugin {self.name!r} is broken: {error}") from None
        if missing := [name for name in _REQUIRED if not getattr(manager.hook, name).get_hookimpls()]:
            raise PluginError(f"the plugin {self.name!r} lacks {', '.join(missing)}, marked with @hookimpl")
        return manager.hook

    def _instance(self, text: str) -> Instance:
        parameters = kit.Parameters(text, self._call("named_instances"), self._files)
        try:
            value = self._call("instance", parameters=parameters)
            return Instance(parameters.label(), value)
        except UsageError as error:
            raise UsageError(f"{self.name}: {error}") from None

    def _call(self, hook: str, **arguments: Any) -> Any:
        try:
            return getattr(self._hooks, f"funsearch_{hook}")(**arguments)
        except FunSearchError:
            raise
        except Exception as error:  # The plugin's code can raise anything.
            raise PluginError(
                f"funsearch_{hook} of the plugin {self.name!r} raised {type(error).__name__}: {error}"
            ) from error
