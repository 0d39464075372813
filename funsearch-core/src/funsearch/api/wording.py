"""Scores and tables as plain text, for a terminal or a notebook."""

import re
from collections.abc import Mapping, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Text from a model or a file, without the control characters that could drive a terminal."""
    return _CONTROL.sub("?", text)


def number(value: float | str | None) -> str:
    return "none" if value is None else value if isinstance(value, str) else f"{value:z.10g}"


def scored(
    score: float | None, verified: bool, *extras: Mapping[str, float | str], normalised: bool = False
) -> str:
    """A score, how far it can be trusted, and the figures to compare it with."""
    trust = "verified" if verified else "reported by the spec"
    trust += ", in multiples of the seed's scores" if normalised else ""
    notes = [f"{name}: {number(value)}" for table in extras for name, value in table.items()]
    return plain(f"{number(score)} ({'; '.join([trust, *notes])})")


def table(rows: Sequence[Sequence[str]]) -> str:
    """A row keeps to one line, so that no cell can pass for a row of its own."""
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(plain(line.rstrip()) for line in lines)
