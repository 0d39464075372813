"""`evaluate` and `verify`."""

import sys
from typing import Any

import click

from funsearch.api.wording import number, plain, scored
from funsearch.cli import options
from funsearch.cli.printing import echo_json, echo_table


@click.command()
@options.problem
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@options.instances
@options.normalise
@options.seconds
@click.option(
    "--seed", type=int, metavar="N", help="For a search problem: the attempt's seed.  [default: random]"
)
@options.scoring
@options.as_json
def evaluate(
    problem: str, files: tuple[str, ...], instances: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Score program files in the sandbox. Exits 1 if any fails, and 2 if any cannot be read."""
    from funsearch.api.checking import evaluations

    exit_code = 0
    for result in evaluations(problem, files, instances, **options.given(settings)):
        exit_code = max(exit_code, 2 if result.unreadable else int(result.score is None))
        if as_json:
            echo_json(result)
        elif result.score is None:
            click.echo(plain(f"{result.file}: {result.status}: {result.error}"))
        else:
            score = scored(
                result.score, result.verified, result.references, result.figures, normalised=result.normalised
            )
            seed = "" if result.seed is None else f", with seed {result.seed}"
            ending = f" ({result.error})" if result.error else ""
            click.echo(plain(f"{result.file}: {score} in {result.seconds:.3f} s{seed}{ending}"))
            if len(result.by_instance) > 1 or result.normalised:
                echo_table([(f"  {label}", number(each)) for label, each in result.by_instance.items()])
    sys.exit(exit_code)


@click.command()
@options.problem
@click.argument("file", type=click.Path())
@click.option("-i", "--instance", help="key=value,key=value or a name.")
@click.option(
    "--readable", multiple=True, type=click.Path(), help="A data file or folder that the problem reads."
)
@options.as_json
def verify(problem: str, file: str, instance: str | None, readable: tuple[str, ...], as_json: bool) -> None:
    """Check a solution file. Exits 1 if it is invalid, and 2 if it cannot be read."""
    from funsearch.api import checking

    verdict = checking.verify(problem, file, instance, readable=readable)
    if as_json:
        echo_json(verdict)
    elif verdict.valid:
        click.echo(
            f"Valid for {verdict.instance}: {scored(verdict.score, True, verdict.references, verdict.figures)}"
        )
    else:
        hint = "" if instance else " (the default; choose another with -i)"
        click.echo(plain(f"Invalid for {verdict.instance}{hint}: {verdict.error}"))
    sys.exit(int(not verdict.valid))


COMMANDS = (evaluate, verify)
