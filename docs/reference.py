"""Writes the reference parts of commands.md and settings.md from the code. Run `nox -s docs` after a change."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from funsearch.cli import main
from funsearch.settings import ModelSettings, Settings

MARK = "<!-- The rest is written by docs/reference.py. -->\n"


def settings() -> Iterator[str]:
    sections = (
        ("The run", "", Settings),
        (
            "Each model",
            "Any of these but `name` may also stand at the top of the file, for all models.\n\n",
            ModelSettings,
        ),
    )
    for title, lead, table in sections:
        yield f"\n## {title}\n\n{lead}| Key | Default | Meaning, and the default if it varies |\n| --- | --- | --- |"
        for name, field in table.model_fields.items():
            is_blank = field.is_required() or field.default is None or field.default in ((), {}, "")
            yield f"| `{field.alias or name}` | {'' if is_blank else f'`{field.default}`'} | {field.description} |"


def commands() -> Iterator[str]:
    for name, command in main.commands.items():
        context = click.Context(command)
        usage = " ".join(command.collect_usage_pieces(context))
        about = click.formatting.wrap_text(
            inspect.cleandoc(command.help or ""), 110, preserve_paragraphs=True
        )
        yield f"\n## {name}\n\n`funsearch {name} {usage}`\n\n{about}"
        options = [each.get_help_record(context) for each in command.params if isinstance(each, click.Option)]
        if any(options):
            yield "\n| Option | Meaning |\n| --- | --- |"
        for spelling, meaning in filter(None, options):
            yield f"| `{spelling.replace('|', ' or ')}` | {' '.join(meaning.split())} |"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    paths = {Path(__file__).with_name(f"{lines.__name__}.md"): lines for lines in (commands, settings)}
    return {
        path: path.read_text().partition(MARK)[0] + MARK + "\n".join(lines()) + "\n"
        for path, lines in paths.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
