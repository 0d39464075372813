"""Several programs in one file, as `best --top` prints them and `--start` reads them."""

import ast
import re
from collections.abc import Mapping

from funsearch.program.source import SourceFile

_TITLE = re.compile(r"^# Rank \d+, program \d+: score .*\n", re.MULTILINE)
_FUTURE_IMPORT = re.compile(r"^from __future__ import .*\n", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def title(rank: int, program_id: int, score: str) -> str:
    return " ".join(f"# Rank {rank}, program {program_id}: score {score}".split())


def listing(programs: Mapping[str, str]) -> str:
    """One file of the programs, each under its `title`. Running it leaves the last one defined."""
    text = "\n\n".join(f"{heading}\n{_printable(source)}" for heading, source in programs.items())
    # These imports are allowed only at the top of a file.
    futures = dict.fromkeys(_FUTURE_IMPORT.findall(text))
    return "".join(futures) + _FUTURE_IMPORT.sub("", text)


def _printable(source: str) -> str:
    """The same program, with nothing that could drive a terminal or pass for a title."""
    if _CONTROL.search(source):
        source = ast.unparse(SourceFile(source, "the program").tree)
    return _TITLE.sub(r"#\g<0>", source.removesuffix("\n") + "\n")


def sources_in(text: str, function: str) -> list[str]:
    """The programs of a listing, in its order. Any other text is one program.

    No title is kept, since it may give validation scores, which must reach no prompt.
    """
    top, *sections = _TITLE.split(text)
    defines_function = re.compile(rf"^(?:def )?{re.escape(function)}\b", re.MULTILINE)
    sources, pending = list[str](), ""
    for section in sections:
        # A program that was itself started from a listing has an old title among its comments.
        pending += section
        if defines_function.search(section):
            sources.append(pending)
            pending = ""
    if len(sources) < 2:
        return [_TITLE.sub("\n", text)]  # An error still names the file's own line.
    sources[-1] += pending
    return [top + source.rstrip() + "\n" for source in sources]
