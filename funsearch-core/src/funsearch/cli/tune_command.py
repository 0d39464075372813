"""`tune`."""

import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from funsearch.api.wording import number, plain, scored
from funsearch.cli import options
from funsearch.cli.printing import echo_json, echo_table
from funsearch.errors import FunSearchError, UsageError
from funsearch.signals import interrupt_exit_code

if TYPE_CHECKING:
    from funsearch.api.tuning import Tuning

_NOTES = {
    "no constants": "The program has no constants to tune.",
    "no variants left": "No variant is left to try.",
    "interrupt": "Interrupted. This is the best so far.",
    "error": "The tuner broke off. This is the best so far.",
}
_LOG_EVERY = 10.0


@click.command()
@options.problem
@click.argument("file", type=click.Path())
@options.instances
@options.normalise
@options.validate
@click.option("--time", metavar="60s", help="How long to search.")
@click.option("--seed", type=int, metavar="N", help="Seeds the search's choices.")
@click.option("--out", type=click.Path(), metavar="FILE", help="Write the program here, not to stdout.")
@options.scoring
@options.as_json
def tune(
    problem: str, file: str, instances: tuple[str, ...], out: str | None, as_json: bool, **settings: Any
) -> None:
    """Search a program's constants for a better score. The result is never worse than the start."""
    from funsearch.api import tuning

    target = None if out is None else _writable(out)
    try:
        result = tuning.tune(problem, file, instances, progress=_Progress(), **options.given(settings))
    except tuning.TuningFailed as error:
        _clear_progress()
        if error.result.best_score != error.result.start_score:
            _deliver(error.result, target, as_json=as_json)
        raise
    _clear_progress()
    _deliver(result, target, as_json=as_json)
    sys.exit(interrupt_exit_code() if result.stopped_by == "interrupt" else 0)


def _clear_progress() -> None:
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", err=True, nl=False)


def _deliver(result: "Tuning", target: Path | None, *, as_json: bool) -> None:
    if note := _NOTES.get(result.stopped_by or ""):
        click.echo(note, err=True)
    elif not result.variants:
        click.echo("The time ran out before the first variant was scored. Raise --time.", err=True)
    if note := _validation_note(result):
        click.echo(note, err=True)
    if target:
        _write(target, result.source)
    if as_json:
        echo_json(result)
    else:
        if not target:
            click.echo(plain(result.source) if sys.stdout.isatty() else result.source, nl=False)
        best = scored(
            result.best_score,
            result.verified,
            result.references,
            result.figures,
            normalised=result.normalised,
        )
        click.echo(f"From {number(result.start_score)} to {best}; {_effort(result)}", err=not target)
        echo_table(list(_table(result)), err=not target)


def _validation_note(result: "Tuning") -> str | None:
    if any(row.role == "validation" and row.tuned is None for row in result.scores):
        return "This result has not been validated."
    if result.passed_over is None:
        return None
    outcome = "the start" if result.best_score == result.start_score else "another variant"
    return f"A variant scored {number(result.passed_over)}, but {outcome} did better in validation, and is the result."


def _table(result: "Tuning") -> Iterator[list[str]]:
    """A row for each instance, with the problem's first figure, and the mean of each set that has several."""
    yield ["Set", "Instance", "Seed", "Untuned", "Tuned", ""]
    for role, rows in itertools.groupby(result.scores, lambda row: row.role):
        table = []
        for row in rows:
            table.append([row.seed, row.untuned, row.tuned])
            figure = next((f"{name}: {number(value)}" for name, value in row.figures.items()), "")
            yield [role, row.instance, *map(number, table[-1]), figure]
        if len(table) > 1 and not result.normalised:  # There a raw mean decides nothing.
            means = ("none" if None in each else f"{fmean(each):.7g}" for each in zip(*table, strict=True))
            yield [role, "mean", *means, ""]


class _Progress:
    """One line that is rewritten on a terminal. In a log, a line for each gain and now and then another."""

    def __init__(self) -> None:
        self._logged: Tuning | None = None

    def __call__(self, state: "Tuning") -> None:
        line = f"Best {number(state.best_score)}, from {number(state.start_score)}; {_effort(state)}"
        last = self._logged
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        elif not last or state.best_score != last.best_score or state.seconds > last.seconds + _LOG_EVERY:
            click.echo(line, err=True)
            self._logged = state


def _effort(state: "Tuning") -> str:
    return f"{state.variants:,} variants in {state.seconds:.0f} s{', compiled' if state.compiled else ''}"


def _writable(out: str) -> Path:
    """Checked before the search, so that a mistyped path does not lose its result."""
    path = Path(out).expanduser()
    if os.path.isdir(path):
        raise UsageError(f"--out {out} is a folder; name a file")
    if not os.path.isdir(path.parent):
        raise UsageError(f"cannot write {out}: the folder {path.parent} does not exist")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise UsageError(f"cannot write {out}: Permission denied")
    return path


def _write(path: Path, source: str) -> None:
    try:
        path.write_text(source, encoding="utf-8")
    except OSError as error:
        click.echo(plain(source), err=True)
        raise FunSearchError(f"cannot write {path}: {error.strerror}. The program is above.") from None


COMMANDS = (tune,)
