"""`add`."""

import sys
from typing import Any

import click

from funsearch.api.summaries import score_text
from funsearch.api.wording import number, plain
from funsearch.cli import options
from funsearch.cli.printing import echo_json


@click.command()
@options.directory
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path())
@click.option(
    "--instructions", default="", metavar="TEXT", help="A hint for the model, kept in all later prompts."
)
@options.scoring
@options.as_json
def add(directory: str, files: tuple[str, ...], instructions: str, as_json: bool, **settings: Any) -> None:
    """Put programs, replies, solutions or a hint into a run, live or stopped. Exits 1 if any fails."""
    import funsearch

    results = funsearch.add(directory, files, instructions=instructions, **options.given(settings))
    for each in results:
        if as_json:
            echo_json(each)
            continue
        which = f" {each.id}" if each.id else f" for {each.instance}" if each.instance else ""
        name = f"{each.file} ({each.kind}{which})"
        known = ", as the run had it already" if each.status == "duplicate" else ""
        result = f"{each.status}: {each.error}" if each.score is None else number(each.score) + known
        click.echo(plain(f"{name}: {result}"))
    if not as_json:
        hinted = "The hint is in every prompt from now on. " if instructions.strip() else ""
        click.echo(f"{hinted}The run's best score: {score_text(funsearch.open_run(directory).summary())}")
    sys.exit(int(any(each.score is None for each in results)))


COMMANDS = (add,)
