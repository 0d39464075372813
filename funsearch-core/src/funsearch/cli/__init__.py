"""The `funsearch` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import contextlib
import os
import signal
import sys
from typing import Any

import click

from funsearch.api.wording import plain
from funsearch.cli import (
    add_command,
    check_commands,
    cluster_keys_command,
    doctor_command,
    list_commands,
    new_problem_command,
    read_commands,
    report_commands,
    search_commands,
    tune_command,
)
from funsearch.cli.progress import show_notes
from funsearch.errors import FunSearchError, UsageError
from funsearch.signals import interrupt_exit_code, on_stop_signal, outlive_closed_stderr, raise_interrupt

# Their exit code says how the work went, so it must not be 0 if nobody heard the result.
_WORKING_COMMANDS = {"run", "resume", "add", "tune", "evaluate", "verify", "doctor"}


class _Group(click.Group):
    """Turns our errors into one sentence and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        outlive_closed_stderr()
        try:
            with on_stop_signal(raise_interrupt):
                return super().invoke(ctx)
        except FunSearchError as error:
            click.echo(f"Error: {plain(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            # All is stored and closed by now. An orderly exit would wait for a local model to finish.
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            sys.stderr.flush()
            os._exit(interrupt_exit_code())
        except BrokenPipeError:
            # A reader such as `head` has seen enough. Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(128 + signal.SIGPIPE if ctx.invoked_subcommand in _WORKING_COMMANDS else 0)


@click.group("funsearch", cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="funsearch-core", prog_name="funsearch")
def main() -> None:
    """Search for constructions and heuristics with a language model. Scores are verified, except a spec's."""
    show_notes()


for _module in (
    list_commands,
    doctor_command,
    search_commands,
    add_command,
    read_commands,
    report_commands,
    check_commands,
    tune_command,
    cluster_keys_command,
    new_problem_command,
):
    for _command in _module.COMMANDS:
        main.add_command(_command)
