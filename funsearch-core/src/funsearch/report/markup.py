"""Turning values into HTML. Templates escape everything, and only what is marked here goes in as it is."""

import base64
import hashlib
import math
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from funsearch.errors import FunSearchError
from funsearch.program.loading import standalone
from funsearch.settings import public_name

MAX_TEXT_LENGTH = 20_000
_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


class SizeLimit:
    """The bytes that one part of a page may still take."""

    def __init__(self, size: float) -> None:
        self._left = size
        self._refusals = 0

    @property
    def is_spent(self) -> bool:
        """One refusal may be a single long text's fault."""
        return self._refusals >= 5

    def take(self, text: str) -> bool:
        size = len(encoded(text))
        if fits := size <= self._left:
            self._left -= size
        self._refusals += not fits
        return fits


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def encoded(html: str) -> bytes:
    """A file's name can hold lone surrogates, which UTF-8 cannot."""
    return html.encode(errors="replace")


def highlighted(code: str) -> Markup:
    # Pygments marks every space, which would double the size.
    return Markup(pygments.highlight(code, _LEXER, _FORMATTER).replace('<span class="w"> </span>', " "))


def with_imports(code: str) -> str:
    try:
        return standalone(code)
    except (SyntaxError, FunSearchError):  # It may have been written for a newer Python.
        return code


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def script() -> Markup:
    return Markup("\n".join(_asset(name) for name in ("table.js", "live.js", "page.js")))


@cache
def style() -> Markup:
    def colours(name: str) -> str:
        rules = HtmlFormatter(style=name).get_token_style_defs(".code")  # type: ignore[no-untyped-call]
        return "\n".join(rules)

    light = f"@media print, (prefers-color-scheme: light) {{\n{colours('xcode')}\n}}"
    dark = f"@media screen and (prefers-color-scheme: dark) {{\n{colours('github-dark')}\n}}"
    return Markup("\n".join([light, dark, _asset("page.css")]))


def security_policy(*, live: bool) -> str:
    """Only our own script and style apply, and a report loads nothing at all."""

    def digest(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; script-src {digest(script())}; style-src {digest(style())}; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if live else "")
    )


def number(value: float | str | None) -> str:
    return "\N{EN DASH}" if value is None else value if isinstance(value, str) else f"{value:.10g}"


def change(value: float) -> str:
    """A difference of two scores, short of the digits that are only rounding."""
    return f"{value:+.10g}" if float(value).is_integer() else f"{value:+.6g}"


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    # Two significant digits at least, so that a small cost does not look like none.
    return f"${cost:,.{max(2, 1 - math.floor(math.log10(cost))) if cost > 0 else 2}f}"


def timespan(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 2), ("s", 1, 1)):
        if seconds >= least * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{min(seconds * 1000, 999):.3g} ms" if seconds else "0 s"


def moment(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time):%Y-%m-%d %H:%M:%S %Z}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'s' if noun and count != 1 else ''}".strip()


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def clipped(text: str) -> str:
    """Both ends are kept, since a long reply's program comes last."""
    half, excess = MAX_TEXT_LENGTH // 2, len(text) - MAX_TEXT_LENGTH
    return f"{text[:half]}\n[{counted(excess, 'character')} left out]\n{text[-half:]}" if excess > 0 else text


def _asset(name: str) -> str:
    return (files("funsearch.report") / "assets" / name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("funsearch.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (
        highlighted,
        with_imports,
        number,
        change,
        money,
        timespan,
        moment,
        percent,
        counted,
        times,
        clipped,
        public_name,
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment
