"""The pattern of an admissible set: a row of cells for each vector."""

import numpy as np
from numpy.typing import NDArray

_MOST_CELLS = 12_000
_PAINT = ('stroke="#888" stroke-opacity=".18"', 'stroke="#2f7ed8"', 'stroke="#e8890c"')


def draw(vectors: NDArray[np.integer], noun: str) -> str:
    """The vectors in strips side by side. Of a large set, evenly spaced ones."""
    total, n = vectors.shape
    step = max(-(-total * n // _MOST_CELLS), 1)
    vectors = vectors[::step]
    strips = max(round((2 * len(vectors) / (n + 2)) ** 0.5), 1)
    rows = max(-(-len(vectors) // strips), 1)
    width = max(strips * (n + 2) - 2, 20)
    strokes: list[list[str]] = [[], [], []]
    for at, vector in enumerate(vectors.tolist()):
        strip, y = divmod(at, rows)
        for column, value in enumerate(vector):
            strokes[value].append(f"M{strip * (n + 2) + column} {y}h.9")
    paths = "".join(f'<path {paint} d="{"".join(d)}"/>' for paint, d in zip(_PAINT, strokes, strict=True))
    shown = f"{len(vectors):,} of {total:,}" if step > 1 else f"{total:,}"
    font = width / 50
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 -.5 {width} {rows + 2 * font:.1f}">'
        f'<g stroke-width=".9">{paths}</g>'
        f'<text y="{rows + font:.1f}" font-size="{font}" font-family="sans-serif" fill="#888">'
        f"{shown} {noun}, one a row: 0 grey, 1 blue, 2 orange</text></svg>"
    )
