"""`run`, `resume` and `prompt`."""

import gc
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from funsearch.api.summaries import figures_if_known, structures_if_known, summary_text
from funsearch.api.wording import plain
from funsearch.cli import options
from funsearch.cli.printing import echo_json
from funsearch.cli.progress import display
from funsearch.records import Summary, sign_for

if TYPE_CHECKING:
    from funsearch import Run

_limits = options.together(
    click.option("--samples", type=int, metavar="N", help="Stop at N model completions, resumes included."),
    click.option("--time", metavar="90s", help="Stop after this long."),
    click.option("--max-cost", type=float, metavar="USD", help="Never spend more, resumes included."),
    click.option(
        "--max-total-tokens", type=int, metavar="N", help="Never use more tokens, resumes included."
    ),
    click.option("--target", type=float, metavar="SCORE", help="Stop once a solution is at least this good."),
    click.option("--patience", type=int, metavar="N", help="Stop after N samples without a new best."),
)
_models = options.together(
    click.option(
        "--model",
        multiple=True,
        metavar="NAME",
        help="May be repeated. `none` uses CPU time alone.  [default: local, or none for a search problem]",
    ),
    options.api_base,
    options.api_key_env,
    options.reasoning_effort,
    click.option("--concurrency", type=int, metavar="N", help="Requests to a model at once."),
    click.option("--requests-per-minute", type=float, metavar="N", help="The most requests to a model."),
    click.option(
        "--max-tokens", type=int, metavar="N", help="The most tokens in one completion, thinking included."
    ),
    click.option("--input-price", type=float, metavar="USD", help="For a million prompt tokens."),
    click.option("--output-price", type=float, metavar="USD", help="For a million completion tokens."),
)
_searching = options.together(
    click.option(
        "--start",
        multiple=True,
        type=click.Path(),
        metavar="FILE|DIR",
        help="A further program to begin with, or another run's best ones. May be repeated.",
    ),
    options.seconds,
    click.option(
        "--start-solution",
        multiple=True,
        type=click.Path(),
        metavar="FILE",
        help="For a search problem: a solution to begin from. May be repeated.",
    ),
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
@options.normalise
@options.validate
@_models
@_searching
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
@options.validate
@_models
@_searching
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
@options.validate
@options.normalise
@click.option("--model", metavar="NAME", help="The model that it is for.  [default: local, or the run's]")
@_method
def prompt(problem: str, instances: tuple[str, ...], **settings: Any) -> None:
    """Print a problem's first prompt, or for a run's folder its next one, without calling a model."""
    from funsearch.api.reading import is_run
    from funsearch.api.searching import first_prompt
    from funsearch.api.steering import next_prompt
    from funsearch.plugins import PROBLEMS, installed

    if not is_run(problem) or problem in (entry.name for entry in installed(PROBLEMS)):
        click.echo(plain(first_prompt(problem, instances, **options.given(settings))))
    elif instances or settings["validate"] or settings["normalise"]:
        raise click.UsageError("a run has its own instances, so leave out -i, --validate and --normalise")
    else:
        click.echo(plain(next_prompt(problem, **options.given(settings))))


def _follow(search: Callable[[Any], "Run"], as_json: bool) -> None:
    latest: list[Summary] = []
    try:
        with display() as show:

            def progress(summary: Summary) -> None:
                if not latest:
                    gc.freeze()  # All that is loaded by now stays, so the collector need not walk it again.
                latest[:] = [summary]
                with suppress(OSError):  # A search is worth more than its progress display.
                    show(summary)

            finished = search(progress)
    except (KeyboardInterrupt, OSError) as error:
        # After a hang-up the terminal is gone, and even putting the live panel away can fail.
        interrupt = error.__context__ if isinstance(error, OSError) else error
        if not isinstance(interrupt, KeyboardInterrupt):
            raise
        if latest:
            with suppress(OSError):
                click.echo(f"\nStopped. Go on with: {_resume_command(latest[0])}", err=True)
        raise interrupt from None
    summary = finished.summary()
    if as_json:
        echo_json(summary)
        return
    if summary.best_id is not None:
        click.echo(plain(finished.program(finished.best())))
    for text in structures_if_known(finished):
        click.echo(plain(text) + "\n")
    click.echo(summary_text(summary, figures_if_known(finished)))
    _advise(summary)


def _advise(summary: Summary) -> None:
    from funsearch.api.configuration import stored_settings
    from funsearch.settings import LOCAL_MODEL, NO_MODEL, SUGGESTED_MODEL

    settings = stored_settings(summary.directory)
    click.echo(f"\nGo on with:\n  {_resume_command(summary)} {_higher_limit(summary, settings)}")
    openings = {
        LOCAL_MODEL: "The local model is tiny. For a stronger one",
        NO_MODEL: "To let a model improve the program",
    }
    if opening := openings.get(" ".join(model["name"] for model in settings["models"])):
        click.echo(
            f"{opening}, set its provider's key (here OPENAI_API_KEY) and run:\n"
            f"  {_resume_command(summary)} --model {SUGGESTED_MODEL} --samples {summary.samples + 200} --max-cost 2"
        )


def _resume_command(summary: Summary) -> str:
    from funsearch.api.configuration import stored_settings
    from funsearch.settings import resume_command

    return plain(resume_command(summary.directory, stored_settings(summary.directory)))


def _higher_limit(summary: Summary, settings: Mapping[str, Any]) -> str:
    """The option that lifts the limit which ended the run."""
    match summary.stopped_by:
        case "samples":
            return f"--samples {2 * summary.samples or 100}"
        case "max_cost":
            spent = (summary.cost or 0) + summary.unsettled_cost
            # A cap that paid for no request may be too low by far.
            return f"--max-cost {max(2 * settings['max_cost'], 2 * spent or 1):g}"
        case "max_total_tokens":
            used = sum(model.input_tokens + model.output_tokens for model in summary.models)
            return f"--max-total-tokens {max(2 * settings['max_total_tokens'], 2 * used, 100_000)}"
        case "patience":
            return f"--patience {2 * max(settings['patience'], summary.samples)}"
        case "target":
            best = (summary.validation.top_training_score if summary.validation else summary.best_score) or 0
            step = 1 if float(best).is_integer() else 0.001 * abs(best)
            return f"--target {best + sign_for(summary.minimise) * step:.10g}"
        case _:
            return "--time 10m"


COMMANDS = (run, resume, prompt)
