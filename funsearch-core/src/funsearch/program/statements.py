"""Cutting text that is partly code into the top-level statements that parse."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from funsearch.errors import Rejected, Status
from funsearch.program.scan import Scan, parse

_MAX_PARSES = 300
CODE_STARTS = re.compile(r"(?:def|class|import|from|for|while|if|try)\b|@|[\w.\[\], ]{1,80}(?::[^=]{1,80})?=")
_CONTINUES = re.compile(r"[\s)\]}#]|$|(?:else|elif|except|finally)\b")
RETURN = re.compile(r"^[ \t]*return\b", re.MULTILINE)


@dataclass(eq=False)
class Statement:
    """A top-level statement, with its text and the comments above it."""

    node: ast.stmt
    text: str

    @cached_property
    def scan(self) -> Scan:
        return Scan(self.node)


def statements_in(block: str, required: str | None = None) -> list[Statement]:
    """The top-level statements that parse. Raises `Rejected` if the function `required` does not."""
    try:
        return _parse(block)
    except Rejected:
        pass
    chunks = list(_chunks(block))
    found: list[Statement] = []
    failure = None
    at = parses = 0
    while at < len(chunks) and parses < _MAX_PARSES:
        chunk, at = chunks[at], at + 1
        if not CODE_STARTS.match(chunk):
            continue
        # A string or bracket may run on over lines that are not indented.
        for end in range(at, min(at + 30, len(chunks)) + 1):
            parses += 1
            try:
                found += _parse(chunk + "".join(chunks[at:end]))
            except Rejected as error:
                if end == at and required and re.search(rf"^def {required}\b", chunk, re.MULTILINE):
                    failure = chunk, error
                if not _is_unfinished(error):
                    break
            else:
                failure = None if failure and failure[0] is chunk else failure
                at = end
                break
    return found + _salvage(*failure) if failure else found


def _chunks(block: str) -> Iterator[str]:
    """The block cut before each line that can start a top-level statement."""
    chunk: list[str] = []
    for line in block.split("\n"):
        if chunk and not _CONTINUES.match(line) and not chunk[-1].startswith("@"):
            yield "".join(chunk)
            chunk = []
        chunk.append(line + "\n")
    yield "".join(chunk)


def _is_unfinished(error: Rejected) -> bool:
    return "never closed" in error.message or "unterminated triple" in error.message


def _salvage(chunk: str, error: Rejected) -> list[Statement]:
    """A function is whole if what does not parse comes after its closing `return`."""
    lines = chunk.rstrip().split("\n")
    ends = [end for end, line in enumerate(lines, start=1) if RETURN.match(line)]
    for end in ends[:8] if error.status == Status.SYNTAX_ERROR else []:
        try:
            statements = _parse("\n".join(lines[:end]))
        except Rejected:
            continue
        function = statements[-1].node
        if isinstance(function, ast.FunctionDef) and isinstance(function.body[-1], ast.Return):
            return statements
    if _is_unfinished(error) or (error.message.startswith(f"line {len(lines)}:") and not ends):
        raise Rejected(Status.CUT_OFF, f"the reply ends in the middle of the function ({error})")
    raise error


def _parse(text: str) -> list[Statement]:
    lines = text.replace("\r", "\n").split("\n")
    statements = []
    # Columns count bytes.
    encoded = [line.encode(errors="replace") for line in lines] if ";" in text else []
    previous_end = 0
    for node in parse("\n".join(lines)).body:
        start = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))]) - 1
        end = node.end_lineno or node.lineno
        while start > previous_end and lines[start - 1].startswith("#"):
            start -= 1
        own_lines = lines[start:end]
        if encoded and not hasattr(node, "body"):
            after = encoded[end - 1][node.end_col_offset : (node.end_col_offset or 0) + 80]
            if node.col_offset or after.lstrip().startswith(b";"):
                parts = [*encoded[node.lineno - 1 : end - 1], encoded[end - 1][: node.end_col_offset]]
                own_lines = [b"\n".join(parts)[node.col_offset :].decode()]
        statements.append(Statement(node, "\n".join(own_lines)))
        previous_end = end
    return statements


def joined(statements: list[Statement]) -> str:
    text = statements[0].text
    for before, after in pairwise(statements):
        spacious = any(isinstance(each.node, ast.FunctionDef | ast.ClassDef) for each in (before, after))
        alike = isinstance(before.node, ast.Assign) == isinstance(after.node, ast.Assign)
        text += "\n" * (3 if spacious else 1 if alike else 2) + after.text
    return text + "\n"
