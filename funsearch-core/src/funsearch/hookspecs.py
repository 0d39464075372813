"""The hooks that plugins implement. An implementation may leave out arguments that it does not need."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

from funsearch.records import Backend, Skeleton

if TYPE_CHECKING:
    from functools import partial

    from funsearch.attempt import Attempt
    from funsearch.kit import Parameters
    from funsearch.settings import ModelSettings

hookimpl = pluggy.HookimplMarker("funsearch")
_first = pluggy.HookspecMarker("funsearch")(firstresult=True)


class ProblemHooks:
    """One entry point in the group `funsearch.problems` is one problem.

    The first three hooks are required, except that a search problem can do without `funsearch_solve`.
    """

    @_first
    def funsearch_skeleton(self, parameters: "Parameters") -> Skeleton | None:
        """What the model is shown: the task, how the function is used, and the seed.

        `parameters` are those of the first instance that the user named, or empty. A run has one skeleton,
        so instances that give different ones are refused together.
        """

    @_first
    def funsearch_solve(
        self, candidate: Callable[..., Any], instance: Any, attempt: "Attempt | None", program: Any
    ) -> Any:
        """Build a solution, of JSON values and numeric arrays, with the candidate. Runs in the sandbox.

        Return a set sorted, so that programs that build the same set are known to be alike.
        `program.NAME` is any top-level name that the seed defines. In a search problem, return a solution or
        yield several; the default is `candidate(instance, attempt)`.
        """

    @_first
    def funsearch_evaluate(self, solution: Any, instance: Any) -> float | None:
        """Return the score, or raise `InvalidSolution`. The solution may be any data."""

    @_first
    def funsearch_estimate(self, solution: Any, instance: Any) -> float | None:
        """A quicker `funsearch_evaluate` for `attempt.score`, which may differ from it by rounding.

        It also picks out the solutions of a search that are worth the exact check. It never decides a score.
        """

    @_first
    def funsearch_instance(self, parameters: "Parameters") -> Any:
        """Check an instance's parameters and limits, and return what the other hooks get as `instance`.

        Every process calls it, so leave large tables to `funsearch_warm_up`. Limits that only the solver
        needs should not apply if `parameters.verifying`. Without this hook, `instance` is the value of the
        one parameter in `Skeleton.instances`, a dict of several, or None.
        """

    @_first
    def funsearch_warm_up(self, instance: Any) -> None:
        """Build tables and load kernels once in each worker, before it forks.

        Without this hook, the worker solves and evaluates the seed for that purpose, if that is no search.
        """

    @_first
    def funsearch_describe(self, instance: Any) -> str | None:
        """A sentence or two for the model on what the instance is, where its label does not say."""

    @_first
    def funsearch_named_instances(self) -> Mapping[str, str] | None:
        """Short names for instances, such as `{"small": "n=4"}`."""

    @_first
    def funsearch_read_solution(self, text: str, instance: Any) -> Any:
        """Read a solution file, or raise `InvalidSolution` naming the line. Default: `kit.read_solution`.

        `verify` reports that as a file that cannot be read. Only `kit.InvalidRows` makes the solution invalid.
        """

    @_first
    def funsearch_write_solution(self, solution: Any, instance: Any, form: str | None) -> str | None:
        """Write a solution file, in the form that the user named, if any. Default: `kit.write_solution`."""

    @_first
    def funsearch_references(self, instance: Any) -> Mapping[str, float] | None:
        """Scores to show beside ours, such as `{"FunSearch paper": 512, "best known": 512}`."""

    @_first
    def funsearch_figures(self, solution: Any, instance: Any) -> Mapping[str, float | str] | None:
        """What else to say of a valid solution, such as its excess or the bound that it proves."""

    @_first
    def funsearch_feedback(self, solution: Any, instance: Any, notes: Any) -> str | None:
        """A few lines for the model on a valid solution. Default: the figures."""

    @_first
    def funsearch_structure(self, solution: Any, instance: Any, notes: Any) -> str | None:
        """Lines for a reader on how a valid solution is built, such as its symmetry.

        `notes` is that attribute of the solution which a search yielded, or None. It is any data: check it.
        """

    @_first
    def funsearch_fresh_instance(self, instance: Any) -> str | None:
        """Another sample of the same kind, which is asked for its own in turn.

        The tuner tries variants on such samples, and others are held out, so that overfitting shows.
        """

    @_first
    def funsearch_cases(self, instance: Any) -> Iterable[Hashable] | None:
        """The cases that an instance is a collection of, such as its sequences, each as a value to compare.

        An instance that shares one with those that are searched on is refused for validation.
        """

    @_first
    def funsearch_screens(self, instance: Any) -> Sequence[Sequence[Any]] | None:
        """Cheaper stand-ins for an instance, cheapest first, on which the tuner tries a slow program's variants.

        A screen is a list of parts that `solve` and `evaluate` take as their instance, and whose mean score
        stands for the instance's. A variant that falls behind runs no further parts. The tuner takes the
        first screen that gives the program about its true score, or else the last. No screen decides a score.
        """

    @_first
    def funsearch_picture(self, solution: Any, instance: Any) -> str | None:
        """Draw a valid solution as an SVG document, to be shown on a white background."""

    @_first
    def funsearch_caption(self, solution: Any, instance: Any) -> str | None:
        """Plain text that says what the picture shows, and what it leaves out."""

    @_first
    def funsearch_standalone_check(self, instance: Any) -> "partial[float] | None":
        """A short check for a referee, as `functools.partial(function, n=...)`. Default: `funsearch_evaluate`.

        The function takes the solution as JSON data, and returns the score or raises. It is copied into
        `check.py` with all that it uses. The keywords must be JSON data too.
        """


class BackendHooks:
    """One entry point in the group `funsearch.backends` is one backend."""

    @_first
    def funsearch_backend(self, model: str, settings: "ModelSettings") -> Backend | None:
        """Return a backend if `model` is one of yours, else None. The first wins; litellm answers last."""

    @_first
    def funsearch_chats(self, model: str, settings: "ModelSettings") -> bool | None:
        """What `Backend.chat` would be, if `model` is yours, without connecting. For `funsearch prompt`."""
