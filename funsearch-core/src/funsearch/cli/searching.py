"""`run`, `resume` and `prompt`."""

import gc
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from funsearch.cli import options
from funsearch.cli.printing import echo_json, plain
from funsearch.cli.progress import display
from funsearch.cli.summaries import echo_summary, figures_if_known
from funsearch.records import Summary

if TYPE_CHECKING:
    from funsearch import Run

_limits = options.together(
    click.option("--samples", type=int, metavar="N", help="Stop at N model completions, resumes included."),
    click.option("--time", metavar="90s", help="Stop after this long."),
    click.option("--max-cost", type=float, metavar="USD", help="Never spend more, resumes included."),
    click.option(
        "--max-total-tokens", type=int, metavar="N", help="Never use more tokens, resumes included."
    ),
    click.option("--target", type=float, metavar="SCORE", help="Stop once a program scores this much."),
    click.option("--patience", type=int, metavar="N", help="Stop after N samples without a new best."),
)
_models = options.together(
    click.option("--model", multiple=True, metavar="NAME", help="May be repeated.  [default: local]"),
    options.api_base,
    click.option("--concurrency", type=int, metavar="N", help="Requests to a model at once."),
    click.option("--requests-per-minute", type=float, metavar="N", help="The most requests to a model."),
    click.option("--max-tokens", type=int, metavar="N", help="The most tokens in one completion."),
    click.option("--input-price", type=float, metavar="USD", help="For a million prompt tokens."),
    click.option("--output-price", type=float, metavar="USD", help="For a million completion tokens."),
)
_method = options.together(
    click.option("--chat/--raw", default=None, help="Instructions and a reply, or continued source code."),
    click.option("--preset", type=click.Choice(["default", "paper"]), help="`paper` is the paper's method."),
    click.option("--tune/--no-tune", default=None, help="Tune the constants of promising programs."),
    click.option("--instructions", metavar="TEXT", help="Added to the task in every prompt."),
    options.config,
)


@click.command()
@options.problem
@options.instances
@_models
@click.option("--start", multiple=True, type=click.Path(), help="A further seed program. May be repeated.")
@_limits
@options.scoring
@click.option("--seed", type=int, metavar="N", help="Seeds the search's own choices.")
@_method
@click.option(
    "--out", type=click.Path(), metavar="DIR", help="Where to store the run.  [default: under runs/]"
)
@options.as_json
def run(problem: str, instances: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Search for a better program. PROBLEM is an installed name or a .py file."""
    from funsearch import search

    _follow(
        lambda progress: search(problem, instances, progress=progress, **options.given(settings)), as_json
    )


@click.command()
@options.directory
@_models
@_limits
@options.scoring
@_method
@options.as_json
def resume(directory: str, as_json: bool, **settings: Any) -> None:
    """Go on with a run, with its stored settings unless told otherwise."""
    import funsearch

    _follow(
        lambda progress: funsearch.resume(directory, progress=progress, **options.given(settings)), as_json
    )


@click.command()
@options.problem
@options.instances
@click.option("--model", metavar="NAME", help="The model that it is for.  [default: local]")
@_method
def prompt(problem: str, instances: tuple[str, ...], **settings: Any) -> None:
    """Print a search's first prompt, without calling a model."""
    from funsearch.api.searching import first_prompt

    click.echo(plain(first_prompt(problem, instances, **options.given(settings))))


def _follow(search: Callable[[Any], "Run"], as_json: bool) -> None:
    latest: list[Summary] = []
    try:
        with display() as show:

            def progress(summary: Summary) -> None:
                if not latest:
                    gc.freeze()  # All that is loaded by now stays, so the collector need not walk it again.
                latest[:] = [summary]
                show(summary)

            finished = search(progress)
    except KeyboardInterrupt:
        if latest:
            click.echo(
                f"\nStopped. Go on with: funsearch resume {shlex.quote(latest[0].directory)}", err=True
            )
        raise
    summary = finished.summary()
    if as_json:
        echo_json(summary)
        return
    if summary.best_id is not None:
        click.echo(plain(finished.program(finished.best())))
    echo_summary(summary, figures_if_known(finished))
    resume_it = f"funsearch resume {shlex.quote(summary.directory)}"
    more = {"time": "--time 10m", "samples": f"--samples {2 * summary.samples or 100}"}
    limit = str(summary.stopped_by)
    click.echo(
        f"\nGo on with:\n  {resume_it} " + more.get(limit, f"--{limit.replace('_', '-')} (a higher value)")
    )
    if [model.name for model in summary.models] == ["local"]:
        click.echo(
            "The local model is tiny. For a stronger one, set its provider's key (here OPENAI_API_KEY) and run:\n"
            f"  {resume_it} --model openai/gpt-5-mini --samples {summary.samples + 200} --max-cost 2"
        )


COMMANDS = (run, resume, prompt)
