"""Marking the comments, docstrings and names whose code tuning has changed, since they may no longer be true."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from funsearch.program.nodes import first_line, number_of
from funsearch.program.source import Source

MARK = "Before tuning: "
_LONGEST_FORMER = 100
_OPENING = re.compile(rb"""[rRuU]?(?:\"\"\"|'''|["'])\s*|#+[ \t]*""")
_FOR_TOOLS = re.compile(r"#\s*(?:!|-\*-|(?:noqa|type:|pylint:|pragma|fmt:))")


@dataclass(frozen=True)
class _Remark:
    text: str
    subject: tuple[str, ...]
    """The lines of code that it speaks of."""


def marked(text: str, original: str) -> str:
    """`text`, with `MARK` at the start of each remark that had other code in `original`."""
    source = Source(text)
    if not source.parses:
        return text
    unchanged = {remark for remark, _ in _remarks(Source(original))}
    edits = []
    for remark, start in _remarks(source):
        opening = _OPENING.match(source.encoded, start)
        if opening and remark not in unchanged and MARK not in remark.text:
            edits.append(((opening.end(), opening.end()), MARK.encode()))
    return source.edited(edits)


def with_former_values(text: str, original: Source) -> str:
    """`text`, with the old statement beside each named constant that differs. Only its numbers may be new."""
    source, edits = Source(text), []
    if not source.parses:
        return text
    for old, new in zip(_assignments(original), _assignments(source), strict=True):
        written, end = ast.unparse(old), source.span(new)[1]
        if written == ast.unparse(new) or not _is_constant(old) or len(written) > _LONGEST_FORMER:
            continue
        rest = source.encoded[end : source.line_starts[new.end_lineno or new.lineno]].strip()
        # After a second tuning, the value as it was first written is still the one that explains the name.
        is_noted = rest.startswith(f"# {MARK}{written.partition('=')[0]}=".encode())
        if rest[:1] in b"#" and not is_noted:
            edits.append(((end, end), f"  # {MARK}{written}".encode()))
    return source.edited(edits)


def _assignments(source: Source) -> list[ast.Assign | ast.AnnAssign]:
    return [node for node in source.nodes if isinstance(node, ast.Assign | ast.AnnAssign)]


def _is_constant(node: ast.Assign | ast.AnnAssign) -> bool:
    """Whether it gives a name to what is written in numbers alone."""
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return (
        node.value is not None
        and all(isinstance(each, ast.Name | ast.Tuple) for each in targets)
        and not any(isinstance(each, ast.Name) for each in ast.walk(node.value))
    )


def _remarks(source: Source) -> Iterator[tuple[_Remark, int]]:
    """Each with its place. A docstring speaks of its whole body, a comment of its statement or its paragraph."""
    tokens = tokenize.generate_tokens(io.StringIO(source.text, newline=None).readline)
    comments = {each.start[0]: each for each in tokens if each.type == tokenize.COMMENT}
    code = {
        row: (line[: comments[row].start[1]] if row in comments else line).strip()
        for row, line in enumerate(source.lines, start=1)
    }

    def lines(first: int, last: int | None) -> tuple[str, ...]:
        return tuple(filter(None, (code[row] for row in range(first, (last or first) + 1))))

    for node in source.nodes:
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and (
            text := ast.get_docstring(node)
        ):
            parts = _with_helpers(source, node)
            subject = tuple(line for each in parts for line in lines(each.lineno, each.end_lineno))
            yield _Remark(text, subject), source.span(node.body[0])[0]
    statements = sorted((node for node in source.nodes if isinstance(node, ast.stmt)), key=first_line)
    headings = {row for row in comments if not code[row]}
    for row, comment in comments.items():
        if _FOR_TOOLS.match(comment.string) or (row in headings and row - 1 in headings):
            continue
        around = [each for each in statements if each.lineno <= row <= (each.end_lineno or row)]
        if around and (row not in headings or not hasattr(around[-1], "body")):
            first, last = around[-1].lineno, around[-1].end_lineno
        else:
            first = last = next((later for later in code if later > row and code[later]), row)
            while code.get(last + 1):
                last += 1
            begun = (each.end_lineno or last for each in statements if first <= first_line(each) <= last)
            last = max([last, *begun])
        start = source.line_starts[row - 1] + len(source.lines[row - 1][: comment.start[1]].encode())
        yield (
            _Remark(comment.string, lines(first, last) + _named_numbers(source, first, last or first)),
            start,
        )


def _named_numbers(source: Source, first: int, last: int) -> tuple[str, ...]:
    """The numbers that these lines read by name, such as a weight from the top of the program."""
    names = {
        name for name, reads in source.reads.items() if any(first <= each.lineno <= last for each in reads)
    }
    return tuple(
        ast.unparse(each)
        for each in source.nodes
        if isinstance(each, ast.Assign)
        and number_of(each.value) is not None
        and any(getattr(target, "id", None) in names for target in each.targets)
    )


def _with_helpers(source: Source, node: ast.Module | ast.FunctionDef | ast.ClassDef) -> list[ast.stmt]:
    """Its statements, and the top-level ones that it relies on."""
    if isinstance(node, ast.Module):
        return node.body
    parts: list[ast.stmt] = [node]
    for part in parts:
        names = {each.id for each in ast.walk(part) if isinstance(each, ast.Name)}
        parts += [
            each
            for each in source.tree.body
            if each not in parts and source.definition_of(each).defines & names
        ]
    return parts
