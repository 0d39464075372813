"""Asking by filling in a template: ours for chat models, or the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from string import Template

from funsearch.errors import UsageError
from funsearch.evolution.prompts import facts
from funsearch.evolution.prompts.briefing import briefing
from funsearch.evolution.prompts.descent import SEED
from funsearch.evolution.prompts.lessons import Lessons, failed, tried
from funsearch.evolution.prompts.parents import fenced, results, shown, without_shared
from funsearch.evolution.prompts.prompt import Parent, Prompt, Question
from funsearch.evolution.prompts.quoting import Quoter
from funsearch.evolution.prompts.requests import request
from funsearch.problems.problem import Problem
from funsearch.settings import Settings

LONG_PROGRAM = 2_000
"""From this many characters on, writing a program out costs far more than editing it."""

# Whatever stays the same comes first, so that providers' prompt caches hit.
CHAT_TEMPLATE = """\
You are improving one Python function, in a search over many versions of it.

$task

$instances

$instructions

$code

$briefing

$limits `np`, `math` and `itertools` are imported. Don't call earlier versions. $hints

$idea $form

$programs

$tried

$failures

$request $naming"""

SEARCH_TEMPLATE = """\
You are improving a Python program that searches for a solution to this problem.

$task

$instances

$instructions

$code

$briefing

$limits

`np`, `math` and `itertools` are imported. Don't call earlier versions.

$idea $form

$programs

$tried

$failures

$request $naming"""

_WHOLE_FUNCTION = (
    "Reply with the whole new function, and any helpers that it needs, in one Python code block."
)
_DEFINITIONS = (
    "Reply with one Python code block that has each new or changed function, class and table in full. "
    "Whatever you leave out is taken from the last program below."
)
_EDITS = """\
Reply with edits to the last program below, as many as you need, each in this form:

<<<<<<< SEARCH
whole lines, copied from that program, which occur in it just once
=======
the lines that take their place
>>>>>>> REPLACE

For a rewrite, give instead one Python code block that has each new or changed function, class and table in full. \
Whatever you leave out is kept if it is still used, and then uses your new definitions."""
_IDEA = (
    "Begin your reply with one line, `Idea: ...`, that gives your approach in at most 25 words to someone who "
    "won't see the code."
)
_FIELDS = (
    *("task", "instances", "instructions", "code", "briefing", "limits", "idea", "form", "hints"),
    *("programs", "tried", "failures", "request", "naming", "name"),
)


class FromTemplate:
    def __init__(self, problem: Problem, settings: Settings, template: str, kind: type[Prompt]) -> None:
        """`kind` says how replies are read."""
        self._problem, self._settings, self._kind = problem, settings, kind
        self._function = problem.rules.function
        self._labels = [each.label for each in problem.instances]
        self._quote = Quoter(problem)
        self._template = Template(template)
        if not self._template.is_valid():
            raise UsageError("the template has a stray $; write $$ for a dollar sign")
        if unknown := set(self._template.get_identifiers()) - set(_FIELDS):
            raise UsageError(f"the template uses ${min(unknown)}, but the fields are ${', $'.join(_FIELDS)}")
        self._about_problem = self._fields_of_problem()
        self._about_run = lru_cache(maxsize=2)(self._fields_of_run)

    def prompt(self, parents: Sequence[Parent], lessons: Lessons, turn: int) -> Prompt:
        fields = self._about_problem | self._about_run(lessons) | self._fields_of_turn(parents, lessons, turn)
        # A paragraph that is only an empty field leaves no gap.
        empty = {f"${name}" for name, value in fields.items() if not value}
        paragraphs = [each for each in self._template.template.split("\n\n") if each not in empty]
        text = Template("\n\n".join(paragraphs)).substitute(fields)
        return self._kind(text, tuple(parents), self._problem.rules)

    def _fields_of_problem(self) -> dict[str, str]:
        problem = self._problem
        code = problem.skeleton.code.strip()
        return {
            "task": problem.skeleton.task.strip(),
            "instances": facts.instances(problem, self._settings, self._quote),
            "instructions": self._settings.instructions.strip(),
            "code": f"This code surrounds it:\n{fenced(code)}" if code else "",
            "briefing": briefing(problem, self._settings),
            "limits": facts.limits(problem, self._settings),
            "hints": facts.hints(problem, self._settings),
            "idea": _IDEA,
        }

    def _fields_of_run(self, lessons: Lessons) -> dict[str, str]:
        return {"tried": tried(lessons, self._quote), "failures": failed(lessons, self._quote)}

    def _fields_of_turn(self, parents: Sequence[Parent], lessons: Lessons, turn: int) -> dict[str, str]:
        best, name = (f"{self._function}_v{version}" for version in (len(parents) - 1, len(parents)))
        programs = list(parents)
        if len(parents) == 1 and parents[0].history and parents[0].history.name == SEED:
            programs = [replace(parents[0], history=None)]  # There is nothing to tell it from.
        if len(parents[-1].code) >= LONG_PROGRAM:
            form = _EDITS
            if self._kind is Question:  # Relatives share most of their text.
                programs[:-1] = [
                    replace(each, code=without_shared(each.code, parents[-1].code, self._function))
                    for each in parents[:-1]
                ]
            naming = f"Edits apply to the program with `{best}`. If you write that function anew, name it `{name}`."
        elif self._problem.is_search or self._problem.rules.required:
            form, naming = _DEFINITIONS, f"If you change `{best}` itself, name it `{name}`."
        else:
            form, naming = _WHOLE_FUNCTION, f"Name it `{name}`."
        return {
            "form": form,
            "programs": "\n\n".join(
                self._program(parent, version) for version, parent in enumerate(programs)
            ),
            "request": request(self._problem, parents, lessons, turn, self._quote),
            "naming": naming,
            "name": name,
        }

    def _program(self, parent: Parent, version: int) -> str:
        lines = [shown(parent, self._function, version)]
        # A model that only continues text would imitate the results.
        if self._kind is Question:
            lines += results(parent, self._labels, self._quote, is_search=self._problem.is_search)
        return "\n".join(lines)
