"""`status`, `best` and `export`."""

import csv
import dataclasses
import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from funsearch.api.summaries import figures_if_known, summary_text
from funsearch.api.wording import number, plain, scored
from funsearch.cli import options
from funsearch.cli.printing import echo_json
from funsearch.errors import FunSearchError
from funsearch.records import Sample, Summary
from funsearch.replies.listing import listing, title

if TYPE_CHECKING:
    from funsearch import Run

_FORMULA_STARTS = ("=", "+", "-", "@")


@click.command()
@options.directory
@options.as_json
def status(directory: str, as_json: bool) -> None:
    """Show where a run stands. It may still be going."""
    from funsearch import open_run

    summary = open_run(directory).summary()
    if as_json:
        echo_json(summary)
    else:
        click.echo(summary_text(summary, {}))


@click.command()
@options.directory
@click.option("--solution", is_flag=True, help="Print what the best program built, as `verify` reads it.")
@click.option("-i", "--instance", help="With --solution: which instance, if the run has several.")
@click.option("--form", help="With --solution: another form that the problem offers, such as `words`.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="The N best with different solutions.")
@click.option(
    "--standalone",
    "folder",
    metavar="FOLDER",
    help="Write the solution, its program, a README and a check.py that needs no FunSearch into a new folder.",
)
@options.as_json
def best(
    directory: str,
    solution: bool,
    instance: str | None,
    form: str | None,
    top: int | None,
    folder: str | None,
    as_json: bool,
) -> None:
    """Print a run's best program, as a file for `evaluate` and `--start`.

    The file defines the function, which may need the problem's helpers, and does not score it. A search program's
    score is a mean over its attempts, while --solution and --standalone give the run's record.
    """
    from funsearch import open_run

    if (top and solution) or ((instance or form) and not solution):
        raise click.UsageError("-i and --form go with --solution, and --top does not")
    if folder is not None and (solution or top):
        raise click.UsageError(
            "--standalone writes every instance's solution, and takes no --solution or --top"
        )
    run = open_run(directory)
    if folder is not None:
        files = [str(path) for path in run.publish(folder)]
        click.echo(json.dumps({"folder": folder, "files": files}) if as_json else plain("\n".join(files)))
        return
    if solution:
        if as_json:
            echo_json(run.solutions())
        else:
            click.echo(run.solution_text(instance, form), nl=False)
        return
    first = run.best()
    samples = run.top(top) if top else [first]
    summary = run.summary()
    held = summary.validation
    if held and held.top_id != first.id and held.top_score is None and not held.top_error:
        waiting = f"Program {held.top_id} has the top training score, and is not validated yet."
        click.echo(f"{waiting} It may be the best once the run has tried it, as a resume does.", err=True)
    if as_json:
        entries = [vars(sample) | _beside_record(summary) for sample in samples]
        echo_json(entries if top else entries[0])
        return
    figures = figures_if_known(run) if first.score == summary.best_score and not summary.search else {}
    # Worst first, so that the function that a run of the file leaves defined is the best.
    programs = {}
    for rank, sample in reversed(list(enumerate(samples, start=1))):
        score = scored(
            sample.score,
            summary.verified,
            *([summary.references, figures] if rank == 1 else []),
            normalised=summary.normalised,
        )
        if summary.search:
            record = f"the run's best solution: {number(summary.best_score)}"
            score = f"{number(sample.score)} (the mean of its verified attempts; {record})"
        score += plain(_by_instance_text(sample, summary))
        programs[title(rank, sample.id, score)] = run.program(sample)
    click.echo(listing(programs), nl=False)
    click.echo(plain(_what_the_file_does(run, samples, summary)), err=True)


def _beside_record(summary: Summary) -> dict[str, object]:
    if not summary.search:
        return {}
    return {
        "score_is": "the mean of the program's verified attempts",
        "record_score": summary.best_score,
        "records": summary.search.records,
    }


def _what_the_file_does(run: "Run", programs: list[Sample], summary: Summary) -> str:
    from funsearch.program.loading import only_defines

    if all(only_defines(each.code or "") for each in programs):
        text = "Running this file only defines its functions"
    else:
        text = (
            "Running this file does not score it, but runs its top-level statements and defines its functions"
        )
    with suppress(FunSearchError):  # A program is worth printing even if its plugin is gone.
        if helpers := sorted({name for each in programs for name in run.helpers(each)}):
            text += f", which need the problem's {', '.join(helpers)}"
    text += (
        ". `funsearch evaluate` scores it, and `best --standalone FOLDER` writes a result that runs alone."
    )
    if summary.search:
        finders = sorted({each.program for each in summary.search.records if each.program})
        given = f"the {summary.search.given_as} solution"
        found = f"found by program {', '.join(map(str, finders))}" if finders else given
        text += (
            f" Its score is a mean over attempts. The record, {number(summary.best_score)}, is {found}, "
            "and --solution prints it."
        )
    return text


def _by_instance_text(sample: Sample, summary: Summary) -> str:
    def listed(scores: Mapping[str, float | None]) -> str:
        return "; ".join(f"{label}: {number(score)}" for label, score in scores.items())

    text = (
        f"; by instance [{listed(sample.by_instance)}]"
        if len(sample.scores) > 1 or summary.normalised
        else ""
    )
    if summary.validation and summary.validation.score is not None and sample.validation:
        return f"{text}; ranked in validation [{listed(sample.validation)}]"
    return f"{text}; has not passed validation" if summary.validation else text


@click.command()
@options.directory
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
@click.option("--json", "as_json", is_flag=True, hidden=True)
def export(directory: str, form: str, as_json: bool) -> None:
    """Print every seed, model completion, tuner result and added program."""
    from funsearch import open_run

    run = open_run(directory)
    samples = run.samples()
    if form == "jsonl":
        sys.stdout.writelines(json.dumps(vars(sample)) + "\n" for sample in samples)
        return
    # Quoted throughout, so that a spreadsheet that splits on semicolons finds no formula either.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    summary = run.summary()
    names = [
        field.name for field in dataclasses.fields(Sample) if field.name not in ("by_instance", "validation")
    ]
    own, held_out = summary.instances, summary.validation.instances if summary.validation else ()
    labelled = [*(f"score on {each}" for each in own), *(f"validation score on {each}" for each in held_out)]
    writer.writerow(map(_cell, (*names, *labelled)))
    for sample in samples:
        scores = (*map(sample.by_instance.get, own), *map((sample.validation or {}).get, held_out))
        writer.writerow((*(_cell(getattr(sample, name)) for name in names), *scores))


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, tuple):
        return json.dumps(value)
    if isinstance(value, str):
        return ("'" if value.lstrip().startswith(_FORMULA_STARTS) or value[:1] == "\t" else "") + plain(value)
    return value


COMMANDS = (status, best, export)
