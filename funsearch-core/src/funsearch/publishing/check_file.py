"""Writing `check.py`: from a plugin's check for referees, from its `funsearch_evaluate`, or from a spec."""

import ast
import inspect
import json
import math
import os
import pickle
import random
import sys
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funsearch import kit
from funsearch.errors import FunSearchError, UsageError
from funsearch.hookspecs import hookimpl
from funsearch.problems.hook_problem import HookProblem
from funsearch.problems.problem import Instance, Problem
from funsearch.problems.specs.spec import Spec
from funsearch.program import chance
from funsearch.program.gathering import Gathering
from funsearch.program.unused_members import UnusedMembers
from funsearch.publishing.layout import Layout, as_json

_LONGEST_INLINE = 100
_OWN_NAMES = {"HERE", "CHECKS", "read_json", "give_up", "check_all"}
_CHECKS_SOLUTIONS = '''\
"""Checks a solution and prints its score. If it is invalid, this says why and exits with status 1.
Status 2 means that there is no verdict, as when a file cannot be read or a library is missing.

    python check.py             the solution beside this file
    python check.py FILE...     others of the same form, one for each instance
"""

'''
_RUNS_PROGRAM = '''\
"""Runs program.py, with no sandbox, and prints the score that the spec reports for it."""

'''
_ENDING = """

HERE = Path(__file__).absolute().parent
{place}CHECKS = [  # The instance, the file, and what gives its score.
{rows}]


def read_json(file):
    content = Path(HERE, file).read_bytes()
    try:
{reading}    except ValueError:
        give_up(f"cannot read {{file}}: it must be JSON, in the form of {{CHECKS[0][1]}}{other_form}")


def check_all(files):
    if len(files) != len(CHECKS):
        give_up(f"expected one file for each of the {{len(CHECKS)}} instances")
{prelude}    scores = []
    for (instance, _, check), file in zip(CHECKS, files):
        try:
            scores.append(float(check(file)))
            if not math.isfinite(scores[-1]):
                raise ValueError(f"the score is {{scores[-1]}}")
        except (ImportError, OSError, MemoryError) as error:
            give_up(f"{{type(error).__name__}}: {{error}}")
        except Exception as error:
            sys.exit(f"{{file}} is refused for {{instance}}: {{type(error).__name__}}: {{error}}")
        print(f"{{instance}}: {verdict} {{scores[-1]!r}}".removesuffix(".0"))
    if len(scores) > 1:
        print(f"mean score {{math.fsum(scores) / len(scores)!r}}".removesuffix(".0"))


if __name__ == "__main__":
    check_all([Path(name).absolute() for name in sys.argv[1:]] or [file for _, file, _ in CHECKS])
"""
_IMPORTING = """\
try:
{imports}except ImportError as error:
    give_up(f"this check needs {{error.name}}, which is not installed")
"""
_GIVING_UP = """

def give_up(reason):
    print(f"No verdict: {reason}", file=sys.stderr)
    sys.exit(2)
"""
_SPEC_SCORE = '''

def reported_score(file, *arguments, **keywords):
    """The spec runs afresh for each input, and the program sees its names."""
    random.seed({seed})
    np.random.seed({seed})
    spec = {{"__name__": "builtins", "__file__": str(HERE / {file!r})}}
    exec(Path(HERE, "spec_before.py").read_bytes(), spec)
    program = dict(spec)
    exec(Path(HERE, file).read_bytes(), program)
    function = program[{evolved!r}]
    for decorator in {decorators!r}:
        function = eval(decorator, spec)(function)
    spec[{evolved!r}] = function
    exec(Path(HERE, "spec_after.py").read_bytes(), spec)
    return spec[{run!r}](*arguments, **keywords)
'''


def from_plugins_check(
    problem: Problem, checks: list[partial[float]], layout: Layout, solutions: list[Any]
) -> str:
    gathering = _gathering(checks[0].func)
    calls = []
    for at, check in enumerate(checks):
        arguments = _arguments(gathering, check.keywords, layout, at)
        calls.append(f"{gathering.expression(check.func)}({', '.join(['read_json(file)', *arguments])})")
    return _checking(problem, gathering, calls, layout, solutions)


def from_evaluate(problem: HookProblem, layout: Layout, solutions: list[Any]) -> str:
    """The plugin's own code, with what it uses of the kit, and with kernels left uncompiled."""
    function = problem.evaluator.function
    unused = UnusedMembers(getattr(function, "__self__", None))
    while True:
        gathering = _gathering(function, unused)
        calls = _evaluating_calls(problem, gathering, layout, solutions)
        if not unused.take_back_those_in("\n".join([gathering.text, *calls])):
            return _checking(problem, gathering, calls, layout, solutions)


def _evaluating_calls(
    problem: HookProblem, gathering: Gathering, layout: Layout, solutions: list[Any]
) -> list[str]:
    evaluator, calls = problem.evaluator, []
    for at, (instance, solution) in enumerate(zip(problem.instances, solutions, strict=True)):
        given = {"instance": instance.value} if "instance" in evaluator.argnames else {}
        arguments = [f"solution={_with_arrays(gathering, solution, 'read_json(file)')}"]
        arguments += _arguments(gathering, given, layout, at)
        calls.append(f"{gathering.expression(evaluator.function)}({', '.join(arguments)})")
    return calls


def _checking(
    problem: Problem, gathering: Gathering, calls: list[str], layout: Layout, solutions: list[Any]
) -> str:
    pairs = zip(solutions, problem.instances, strict=True)
    reads_rows = all(_reads_back(problem, each, instance) for each, instance in pairs)
    files = _solution_files(layout, solutions)
    return _CHECKS_SOLUTIONS + _whole(gathering, calls, files, layout, reads_rows=reads_rows)


def _reads_back(problem: Problem, solution: Any, instance: Instance) -> bool:
    """A problem's own form of file may leave something out, or mean other numbers."""
    try:
        text = problem.write_solution(solution, instance)
        return bool(json_or_rows(text.encode()) == json.loads(as_json(solution)))
    except (FunSearchError, ValueError):  # Some solutions have no form but our JSON.
        return False


def json_or_rows(content: bytes) -> Any:
    """JSON, or a row or a number a line, with commas or spaces between the numbers of a row."""
    try:
        return json.loads(content)
    except ValueError:
        lines = filter(bytes.strip, content.removeprefix(b"\xef\xbb\xbf").splitlines())
        rows = [json.loads(b"[%b]" % (line if b"," in line else b",".join(line.split()))) for line in lines]
        if not rows:
            raise
        return [row[0] if len(row) == 1 else row for row in rows]


def through_funsearch(problem: HookProblem, layout: Layout, solutions: list[Any]) -> str:
    """The last resort, which needs FunSearch and the plugin."""
    files = [
        layout.add(layout.name_for("solution", at, ".txt"), problem.write_solution(solution, instance))
        for at, (instance, solution) in enumerate(zip(problem.instances, solutions, strict=True))
    ]
    gathering = Gathering(lambda module: module == __name__)
    calls = [
        f"{gathering.expression(verified_score)}({layout.problem!r}, file, {label!r}, {layout.readable!r})"
        for label in layout.instances
    ]
    return _CHECKS_SOLUTIONS + _whole(gathering, calls, files, layout, folder=".")


def verified_score(problem: str, file: str, instance: str, readable: list[str]) -> Any:
    funsearch = __import__("funsearch")
    try:
        verdict = funsearch.verify(problem, file, instance, readable=readable)
    except funsearch.FunSearchError as error:  # The file or the problem cannot be read, which is no verdict.
        raise OSError(error) from None
    if not verdict.valid:
        raise ValueError(verdict.error)
    return verdict.score


def from_spec(spec: Spec, layout: Layout) -> str:
    text = spec.text
    for name, part in zip(("spec_before.py", "spec_after.py"), text.split(), strict=True):
        layout.add(name, layout.without_paths(ast.unparse(ast.Module(part, []))) + "\n")
    gathering = Gathering(lambda _: False)
    gathering.bind("random", random)
    gathering.bind("np", np)
    calls = []
    for at, instance in enumerate(spec.instances):
        arguments, keywords = pickle.loads(instance.value)  # Our own bytes.
        positional = _arguments(gathering, {"inputs": list(arguments)}, layout, at)[0].removeprefix("inputs=")
        named = [f"**{gathering.expression(keywords)}"] if keywords else []
        calls.append(f"reported_score({', '.join(['file', f'*{positional}', *named])})")
    scoring = _SPEC_SCORE.format(
        seed=chance.seed_of("solve"),
        file=layout.problem,
        evolved=text.evolved.name,
        decorators=[ast.unparse(each) for each in reversed(text.evolved.decorator_list)],
        run=text.run.name,
    )
    files = ["program.py"] * len(calls)
    return _RUNS_PROGRAM + _whole(gathering, calls, files, layout, scoring, folder=layout.home)


def package_of(function: Callable[..., Any]) -> str:
    return str(inspect.unwrap(function).__module__).partition(".")[0]


def _gathering(function: Callable[..., Any], unused: UnusedMembers | None = None) -> Gathering:
    own = {package_of(function), "funsearch"}
    numba = sys.modules.get("numba")
    left_out = [hookimpl, kit.kernel, *([numba.njit, numba.jit] if numba else [])]
    return Gathering(lambda module: module.partition(".")[0] in own, left_out, unused)


def _solution_files(layout: Layout, solutions: list[Any]) -> list[str]:
    return [
        layout.add(layout.name_for("solution", at, ".json"), as_json(each))
        for at, each in enumerate(solutions)
    ]


def _arguments(gathering: Gathering, keywords: dict[str, Any], layout: Layout, at: int) -> list[str]:
    """Long data goes into a file of its own, so that the check stays short."""
    filed = {key: value for key, value in keywords.items() if _is_json(value)}
    filed = {key: value for key, value in filed.items() if len(as_json(value)) > _LONGEST_INLINE}
    file = layout.add(layout.name_for("instance", at, ".json"), as_json(filed)) if filed else ""
    return [
        f"{key}={_with_arrays(gathering, value, f'read_json({file!r})[{key!r}]')}"
        if key in filed
        else f"{key}={gathering.expression(value)}"
        for key, value in keywords.items()
    ]


def _is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_json(each) for key, each in value.items())
    if isinstance(value, np.ndarray):
        return value.dtype in (np.int64, np.float64, np.bool_)
    return all(map(_is_json, value)) if type(value) is list else type(value) in (int, float, str, bool)


def _with_arrays(gathering: Gathering, value: Any, data: str) -> str:
    """Source that turns `data`, the value as JSON gives it, into one with arrays in the same places."""
    if isinstance(value, np.ndarray):
        gathering.bind("np", np)
        if value.size and value.dtype in (np.int64, np.float64, np.bool_):
            return f"np.array({data})"
        rows = "" if value.size else f", {value.shape}"
        return f"{gathering.expression(typed_array)}({data}, {value.dtype.name!r}{rows})"
    if isinstance(value, bytes):
        return f"bytes({data})"
    if isinstance(value, list) and value:
        item, *others = {_with_arrays(gathering, each, "each") for each in value}
        if others:
            parts = (_with_arrays(gathering, each, f"{data}[{at}]") for at, each in enumerate(value))
            return f"[{', '.join(parts)}, *{data}[{len(value)}:]]"
        return data if item == "each" else f"[{item} for each in {data}]"
    if isinstance(value, dict):
        items = {key: _with_arrays(gathering, each, f"{data}[{key!r}]") for key, each in value.items()}
        changed = [f"{key!r}: {item}" for key, item in items.items() if item != f"{data}[{key!r}]"]
        return f"{{**{data}, {', '.join(changed)}}}" if changed else data
    return data


def typed_array(data: Any, dtype: str, empty_shape: Any = (0,)) -> Any:
    """The numbers must be of this type as they stand. A complex one is written as a pair."""
    given = np.array(data, object) if np.size(data) else np.zeros(empty_shape)
    if dtype.startswith("complex") and given.size:
        given = given.astype(float).view(complex)[..., 0]
    if not np.array_equal(given.astype(dtype), given):
        raise ValueError(f"expected numbers of the type {dtype}")
    return given.astype(dtype)


def _whole(
    gathering: Gathering,
    calls: list[str],
    files: list[str],
    layout: Layout,
    more: str = "",
    folder: str = "",
    *,
    reads_rows: bool = False,
) -> str:
    """`folder` is where the check has to work, if its code names files by relative paths."""
    if taken := _OWN_NAMES.intersection(gathering.names):
        raise UsageError(f"it uses the name {min(taken)}, which the check needs")
    for name, value in {"json": json, "math": math, "sys": sys, "Path": Path}.items():
        gathering.bind(name, value)
    prelude = ""
    if folder := folder or (layout.home if layout.readable else ""):
        gathering.bind("os", os)
        prelude = f"    os.chdir(HERE / {folder!r})\n    sys.path.append(os.getcwd())\n"
    rows = "".join(
        f"    ({label or 'the problem'!r}, {file!r}, lambda file: {call}),\n"
        for label, file, call in zip(layout.instances, files, calls, strict=True)
    )
    verdict = "reported score" if more else "valid, score"
    place = ""
    if prelude and "__file__" in gathering.text:
        place = f"__file__ = str(HERE / {layout.problem!r})  # Where the code above came from.\n"
    reading, other_form = "        return json.loads(content)\n", ""
    if reads_rows:
        reading = f"        return {gathering.expression(json_or_rows)}(content)\n"
        other_form = ", or have a row a line and nothing else"
    ending = _ENDING.format(
        place=place, rows=rows, prelude=prelude, verdict=verdict, reading=reading, other_form=other_form
    )
    return layout.without_paths(_with_imports_guarded(gathering.text) + more + ending)


def _with_imports_guarded(text: str) -> str:
    """A missing library must not end the check as an invalid solution does."""
    imports, _, rest = text.partition("\n\n")
    lines = [line + "\n" for line in imports.splitlines()]
    libraries = [line for line in lines if line.split()[1].partition(".")[0] not in sys.stdlib_module_names]
    guarded = (
        "\n\n" + _IMPORTING.format(imports=textwrap.indent("".join(libraries), "    ")) if libraries else ""
    )
    own = "".join(line for line in lines if line not in libraries)
    return f"{own}{_GIVING_UP}{guarded}\n{rest}"
