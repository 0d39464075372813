"""A problem written as hooks, with their defaults filled in and their failures blamed on the plugin."""

import functools
import inspect
import math
import os
import textwrap
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pluggy

from funsearch import kit
from funsearch.attempt import Attempt
from funsearch.errors import FunSearchError, InvalidSolution, PluginError, UsageError
from funsearch.files import out_of_reach
from funsearch.hookspecs import ProblemHooks
from funsearch.kit.instance_lists import SeveralInstances, require_few
from funsearch.kit.solution_files import read_asking
from funsearch.kit.validation import WrongShape
from funsearch.problems.folder import Home
from funsearch.problems.plain_instances import plain_instance
from funsearch.problems.problem import Instance, Problem
from funsearch.program import chance
from funsearch.program.loading import LoadedProgram, load_program, standalone
from funsearch.program.rules import rules_for
from funsearch.program.source import SourceFile
from funsearch.records import Skeleton, Task

MAX_FEEDBACK_LENGTH = 600
_Built = TypeVar("_Built")


class HookProblem(Problem):
    verified = True

    def __init__(self, task: Task, plugin: object, version: str, home: Home, *, verifying: bool) -> None:
        self.name, self.version, self._home = os.path.basename(task.problem), version, home
        self.readable = (*task.readable, *home.readable)
        self._hooks = self._register(plugin)
        self._require("skeleton", "evaluate")
        self.warms_itself = self._has("warm_up")
        self.has_stand_ins = self._has("fresh_instance") or self._has("screens")
        files = dict(task.files)
        first = task.instances[0] if task.instances else ""
        self.skeleton = next(_for_each(first, lambda text: self._skeleton_for(text, files, verifying)))
        if not self.is_search:
            self._require("solve")
        self.takes_program = self._takes("solve", "program")
        self.seed = self._seed_source()
        self.rules = rules_for(self.seed, self.skeleton, takes_program=self.takes_program)

        texts = task.instances or self.skeleton.instances
        if isinstance(texts, str) or not texts:
            raise PluginError(f"Skeleton.instances of the plugin {self.name!r} must be a list of instances")
        build = functools.partial(self._instance, files=files, verifying=verifying)
        try:
            self.instances = tuple(each for text in texts for each in _for_each(text, build))
        except UsageError as error:
            raise UsageError(f"{self.name}: {error}") from None
        if self._takes("skeleton", "parameters"):
            self._require_one_skeleton(files, verifying)
        self.task = replace(task, instances=tuple(each.label for each in self.instances), files=files)

    def load(self, source: str) -> Callable[..., Any]:
        # Only a program that may draw random numbers could do so as it loads.
        with self._home.entered(), chance.seeded("program") if self.rules.allows_random else nullcontext():
            program = load_program(source, self.rules.function, self.skeleton.helpers)
        return program if self.takes_program else program.function

    def search(self, candidate: Callable[..., Any], instance: Instance, attempt: Attempt) -> Iterator[Any]:
        with self._home.entered():
            if self._has("solve"):
                result = self._call_solver(candidate, instance, attempt)
            else:
                result = candidate(instance.value, attempt)
            yield from kit.solutions_of(result)
        self._audit.check()

    def estimate(self, solution: Any, instance: Instance) -> float:
        return float(self._estimator(solution=solution, instance=instance.value))

    def evaluate(self, solution: Any, instance: Instance) -> float:
        with chance.seeded("evaluate"):
            score = self._call("evaluate", solution=solution, instance=instance.value)
        if isinstance(score, bool | np.bool_):
            raise PluginError(
                f"funsearch_evaluate of the plugin {self.name!r} returned {score}, not a score; return a number, "
                "such as the solution's size, and raise InvalidSolution for one that breaks the rule"
            )
        if not isinstance(score, Real) or not math.isfinite(score):
            raise PluginError(
                f"funsearch_evaluate of the plugin {self.name!r} returned {score!r}, not a finite number"
            )
        return float(score)

    def advice_on_seed(self, error: str | None) -> str:
        unknown = SourceFile(standalone(self.seed), "the seed").undefined - self.rules.helpers
        if names := [name for name in unknown if f"name {name!r} is not defined" in (error or "")]:
            return (
                "\nPrograms don't see the globals of the problem's module. Define or import it in the seed, "
                f"or pass it as Skeleton(helpers={{{names[0]!r}: {names[0]}}})."
            )
        return ""

    def warm_up(self, instance: Instance) -> None:
        with chance.seeded("warm_up"):
            self._call("warm_up", instance=instance.value)

    def read_solution(self, content: str | np.ndarray, instance: Instance) -> Any:
        """A plugin's own reader gets an array as text."""
        if self._has("read_solution"):
            text = content if isinstance(content, str) else kit.write_solution(content)
            if (solution := self._call("read_solution", text=text, instance=instance.value)) is not None:
                return solution
        if not isinstance(content, str):
            return content
        shapes = functools.cache(lambda: self._shapes(instance))
        return read_asking(content, shapes)

    def write_solution(self, solution: Any, instance: Instance, form: str | None = None) -> str:
        text: str | None = self._call("write_solution", solution=solution, instance=instance.value, form=form)
        return super().write_solution(solution, instance, form) if text is None else text

    def describe(self, instance: Instance) -> str:
        return str(self._call("describe", instance=instance.value) or "")

    def references_of(self, instance: Instance) -> Mapping[str, float]:
        return self._call("references", instance=instance.value) or {}

    def figures(self, solution: Any, instance: Instance) -> Mapping[str, float | str]:
        return self._call("figures", solution=solution, instance=instance.value) or {}

    def feedback(self, solution: Any, instance: Instance, notes: Any = None) -> str:
        text = self._call("feedback", solution=solution, instance=instance.value, notes=notes)
        if text is None:
            text = "; ".join(f"{name}: {value}" for name, value in self.figures(solution, instance).items())
        return str(text).strip()[:MAX_FEEDBACK_LENGTH]

    def structure(self, solution: Any, instance: Instance, notes: Any = None) -> str | None:
        text: str | None = self._call("structure", solution=solution, instance=instance.value, notes=notes)
        return text

    def screens(self, instance: Instance) -> list[list[Instance]]:
        screens = self._call("screens", instance=instance.value) or ()
        if not all(isinstance(parts, list | tuple) and parts for parts in screens):
            raise PluginError(f"funsearch_screens of the plugin {self.name!r} must return lists of parts")
        return [
            [
                Instance(instance.label, part, f"{instance.identity} {screen} {at}")
                for at, part in enumerate(parts)
            ]
            for screen, parts in enumerate(screens)
        ]

    def fresh(self, instance: Instance) -> Instance | None:
        text = self._call("fresh_instance", instance=instance.value)
        return self._instance(text, dict(self.task.files), verifying=False) if text else None

    def cases(self, instance: Instance) -> set[Hashable]:
        return set(self._call("cases", instance=instance.value) or ())

    def picture(self, solution: Any, instance: Instance) -> str | None:
        picture: str | None = self._call("picture", solution=solution, instance=instance.value)
        return picture

    def caption(self, solution: Any, instance: Instance) -> str | None:
        caption: str | None = self._call("caption", solution=solution, instance=instance.value)
        return caption

    def standalone_check(self, instance: Instance) -> functools.partial[float] | None:
        check = self._call("standalone_check", instance=instance.value)
        if check is not None and (not isinstance(check, functools.partial) or check.args):
            raise PluginError(
                f"funsearch_standalone_check of the plugin {self.name!r} must return a functools.partial "
                "with only keywords"
            )
        return check

    @property
    def evaluator(self) -> pluggy.HookImpl:
        """The plugin's own `funsearch_evaluate`."""
        return self._hooks.funsearch_evaluate.get_hookimpls()[-1]

    def _move_in(self) -> None:
        self._home.settle()

    def _solve(self, candidate: Callable[..., Any], instance: Instance) -> Any:
        with self._home.entered(), chance.seeded("solve"):
            return self._call_solver(candidate, instance, None)

    def _call_solver(self, candidate: Callable[..., Any], instance: Instance, attempt: Attempt | None) -> Any:
        program = None
        if isinstance(candidate, LoadedProgram):
            program, candidate = candidate.names, candidate.function
        return self._hooks.funsearch_solve(
            candidate=candidate, instance=instance.value, attempt=attempt, program=program
        )

    @functools.cached_property
    def _estimator(self) -> pluggy.HookCaller:
        return self._hooks.funsearch_estimate if self._has("estimate") else self._hooks.funsearch_evaluate

    def _skeleton_for(self, text: str, files: dict[str, bytes], verifying: bool) -> Skeleton:
        try:
            return self._checked(self._call("skeleton", parameters=self._parameters(text, files, verifying)))
        except UsageError as error:
            raise UsageError(f"{self.name}: {error}") from None

    def _require_one_skeleton(self, files: dict[str, bytes], verifying: bool) -> None:
        def comparable(skeleton: Skeleton) -> Skeleton:
            # Functions and arrays may be made anew in each call.
            seed = getattr(skeleton.seed, "__code__", skeleton.seed)
            return replace(skeleton, seed=seed, helpers=dict.fromkeys(skeleton.helpers), instances=())

        for each in self.instances:
            if comparable(self._skeleton_for(each.label, files, verifying)) != comparable(self.skeleton):
                raise UsageError(
                    f"{self.name}: {each.label} sets programs another task than {self.instances[0].label} "
                    "does, so give each a run of its own"
                )

    def _checked(self, skeleton: object) -> Skeleton:
        if not isinstance(skeleton, Skeleton):
            raise PluginError(f"funsearch_skeleton of the plugin {self.name!r} must return a Skeleton")
        seconds = skeleton.seconds
        if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
            raise PluginError(f"Skeleton.seconds of the plugin {self.name!r} must be a positive number")
        return skeleton

    def _has(self, hook: str) -> bool:
        return bool(getattr(self._hooks, f"funsearch_{hook}").get_hookimpls())

    def _takes(self, hook: str, argument: str) -> bool:
        implementations = getattr(self._hooks, f"funsearch_{hook}").get_hookimpls()
        return any(argument in each.argnames for each in implementations)

    def _require(self, *hooks: str) -> None:
        if missing := [f"funsearch_{hook}" for hook in hooks if not self._has(hook)]:
            raise PluginError(f"the plugin {self.name!r} lacks {', '.join(missing)}, marked with @hookimpl")

    def _shapes(self, instance: Instance) -> list[kit.Shape]:
        """What the kit's check in `evaluate` expects, learnt from its refusal of an absurdly long vector."""
        try:
            self.evaluate(np.zeros((1, 9973), np.int64), instance)
        except WrongShape as refusal:
            return [refusal.shape] if refusal.shape else []
        except (InvalidSolution, PluginError):
            pass  # The plugin checks the form in its own way.
        return []

    def _seed_source(self) -> str:
        seed = self.skeleton.seed
        try:
            return textwrap.dedent(seed if isinstance(seed, str) else inspect.getsource(seed))
        except (OSError, TypeError):
            raise PluginError(
                f"the seed of {self.name!r} must be source text or a function in a file"
            ) from None

    def _register(self, plugin: object) -> pluggy.HookRelay:
        manager = pluggy.PluginManager("funsearch")
        manager.add_hookspecs(ProblemHooks)
        try:
            manager.register(plugin, self.name)
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"the plugin {self.name!r} is broken: {error}") from None
        return manager.hook

    def _parameters(self, text: str, files: dict[str, bytes], verifying: bool) -> kit.Parameters:
        names = self._call("named_instances")
        return kit.Parameters(text, names, files, self._home.started_in, verifying=verifying)

    def _instance(self, text: str, files: dict[str, bytes], verifying: bool) -> Instance:
        parameters = self._parameters(text, files, verifying)
        with chance.seeded("instance"):
            if self._has("instance"):
                value = self._call("instance", parameters=parameters)
            else:
                value = plain_instance(parameters, self.skeleton.instances[0])
        return Instance(parameters.label(), value, parameters.identity())

    def _call(self, hook: str, **arguments: Any) -> Any:
        with blaming(f"funsearch_{hook} of", self.name, self._home):
            return getattr(self._hooks, f"funsearch_{hook}")(**arguments)


def _for_each(text: str, build: Callable[[str], _Built]) -> Iterator[_Built]:
    """Build from each of the instances that the text names."""
    try:
        built: Iterable[_Built] = [build(text)]
    except SeveralInstances as several:
        built = (each for part in several.texts for each in _for_each(part, build))
    for count, each in enumerate(built, start=1):
        require_few(text, count)
        yield each


@contextmanager
def blaming(step: str, plugin: str, home: Home) -> Iterator[None]:
    """Run a plugin's code in its home, and name the plugin if it fails."""
    try:
        with home.entered():
            yield
    except FunSearchError:
        raise
    except (Exception, SystemExit) as error:  # The plugin's code can raise anything.
        # An installed plugin's files are not copied, so there a missing one is simply missing.
        cause = (home.readable and out_of_reach(error)) or f"{type(error).__name__}: {error}"
        raise PluginError(f"{step} the plugin {plugin!r} raised {cause}{home.explain(error)}") from error
