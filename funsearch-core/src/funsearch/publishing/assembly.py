"""Putting the folder together: solutions, programs, the check, the settings and the README."""

import re
from pathlib import Path

import jinja2

from funsearch.errors import FunSearchError, UsageError
from funsearch.kit.symmetry.skeleton import without_manual
from funsearch.problems.problem import Problem
from funsearch.program.loading import standalone
from funsearch.publishing.checks import add_check, write_files
from funsearch.publishing.layout import Layout, as_json
from funsearch.publishing.result import Result
from funsearch.publishing.settings_file import model_options, settings_file
from funsearch.records import Credit
from funsearch.settings import public_name

_CREDITS = {
    Credit.START: "the user: it is the starting solution, and nothing improved on it",
    Credit.SEED: "the problem's seed program and CPU time, with no model",
    Credit.USER: "a program that the user gave",
    Credit.MODEL: "work that rests on a model's program",
}


def publish(problem: Problem, result: Result, folder: Path) -> list[Path]:
    """Nothing is written until the check has been tried, and never into a folder that holds anything."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} exists and is not an empty folder; name a new one")
        layout = _laid_out(problem, result)
        write_files(layout.files, folder)
    except OSError as error:
        raise FunSearchError(f"cannot write to {folder}: {error.strerror}") from None
    return [folder / name for name in sorted(layout.files)]


def _laid_out(problem: Problem, result: Result) -> Layout:
    layout = Layout(problem)
    finders = {each.id for each in result.finders if each}
    programs = {
        number: layout.add(
            "program.py" if {number} == finders else f"program-{number}.py",
            layout.without_paths(standalone(sample.code or "")),
        )
        for number, sample in sorted(result.programs.items())
    }
    start_solutions = {
        number: layout.add(f"start-solution-{number}.json", as_json(solution))
        for number, solution in result.start_solutions.items()
    }
    starts = [
        ("--start", layout.add(f"start-program-{number}.py", layout.without_paths(standalone(code))))
        for number, code in enumerate(result.start_programs, start=1)
    ] + [("--start-solution", name) for name in start_solutions.values()]
    layout.add("settings.toml", settings_file(result.settings | {"instructions": result.instructions}))
    validation = result.summary.validation
    files = {**result.validation_files, **problem.task.files}
    validate = layout.add_instances(result.settings.get("validate", ()), files)
    options = [*starts, *(("--validate", label) for label in validate), *model_options(result.settings)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("funsearch.publishing", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(code=_code, block=_block, exact=_exact, model=public_name)
    pairs = list(zip(result.solutions, problem.instances, strict=True))
    structures = [
        layout.add(layout.name_for("structure", at, ".txt"), text.strip() + "\n")
        for at, (solution, instance) in enumerate(pairs)
        if (text := problem.structure(solution, instance, result.notes.get(instance.label)))
    ]
    readme = environment.get_template("README.md.txt").render(
        check=add_check(problem, result, layout),
        problem=problem,
        task=without_manual(problem.skeleton.task),
        structures=structures,
        result=result,
        code=_code,
        summary=result.summary,
        layout=layout,
        programs=programs,
        start_solutions=start_solutions,
        options=[word for pair in options for word in pair],
        held_out=layout.add_instances(validation.instances if validation else (), files),
        helpers=sorted(
            {name for each in result.programs.values() for name in problem.helpers_used_by(each.code or "")}
        ),
        figures=[problem.figures(solution, instance) for solution, instance in pairs],
        credits=_CREDITS,
    )
    layout.add("README.md", readme + "\n")
    return layout


def _exact(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _code(value: object) -> str:
    """Text from a user or a model, on one line, so that Markdown shows it as it is."""
    return "`" + re.sub(r"[`|\x00-\x1f\x7f-\x9f]", " ", _exact(value)) + "`"


def _block(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.strip().splitlines())
