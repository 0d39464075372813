"""Changing parts of a program's text, so that its layout and comments stay as they are."""

import ast
import itertools
from collections.abc import Iterable

Span = tuple[int, int]
Edit = tuple[Span, bytes]


class Text:
    """A program's syntax tree, with each node's parent and its place among the UTF-8 bytes."""

    def __init__(self, source: str) -> None:
        self.bytes = source.encode()
        self.tree = ast.parse(source)
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.line_starts = [0, *itertools.accumulate(map(len, self.bytes.splitlines(keepends=True)))]

    def span(self, node: ast.expr | ast.stmt) -> Span:
        assert node.end_lineno is not None and node.end_col_offset is not None
        starts = self.line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def of(self, node: ast.expr | ast.stmt) -> bytes:
        return self.bytes[slice(*self.span(node))]

    def edited(self, edits: Iterable[Edit]) -> str:
        """The source with these spans, which must not overlap, replaced."""
        parts, position = [], 0
        for (start, end), new in sorted(edits):
            parts += [self.bytes[position:start], new]
            position = end
        return b"".join([*parts, self.bytes[position:]]).decode()


def called(node: ast.AST | None) -> str:
    """The last name of the function that a call calls: `where` for `np.where(...)`. Else empty."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def number_of(node: ast.AST) -> int | float | None:
    """The value of a literal number, with its sign."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            size = number_of(operand)
            return None if size is None else -size
    return None
