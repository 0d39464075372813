"""Simplifying the code around a condition that has been replaced by `True` or `False`."""

import ast
from collections.abc import Iterator

from funsearch.program.nodes import called
from funsearch.program.source import Edit, Source


def truth_of(node: ast.AST) -> bool | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, bool) else None


def top_of_comments(source: Source, row: int) -> int:
    """The first line of the comments that stand just above this line and level with it, or else the line itself."""
    line = source.lines[row - 1]
    opening = line[: len(line) - len(line.lstrip())] + "#"
    while row > 1 and source.lines[row - 2].startswith(opening):
        row -= 1
    return row


def foldings(source: Source, node: ast.AST) -> Iterator[Edit]:
    """Edits that leave the program's meaning as it is. Those that give no valid Python are to be passed over."""
    match node:
        case ast.If(test) if (holds := truth_of(test)) is not None and (holds or node.orelse):
            yield _only_branch(source, node, node.body if holds else node.orelse)
        case ast.IfExp(test, yes, no) if (holds := truth_of(test)) is not None:
            yield _only(source, node, [yes if holds else no])
        case ast.Call(args=[test, yes, no]) if (
            called(node) == "where" and (holds := truth_of(test)) is not None
        ):
            yield _only(source, node, [yes if holds else no])
        case ast.If(ast.BoolOp() as test) | ast.IfExp(ast.BoolOp() as test) if _is_decided(test):
            yield source.span(test), b"True" if isinstance(test.op, ast.Or) else b"False"
        case ast.BoolOp(operator, values):
            kept = [each for each in values if truth_of(each) is not isinstance(operator, ast.And)]
            if len(kept) < len(values):
                yield _only(
                    source, node, kept or values[:1], b" and " if isinstance(operator, ast.And) else b" or "
                )
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as operator, right):
            for idle, other in ((left, right), (right, left)):
                if truth_of(idle) is isinstance(operator, ast.BitAnd):
                    yield _only(source, node, [other])
        case ast.BinOp(left, ast.Mult(), ast.Constant(int(1))):
            yield _only(source, node, [left])
        case ast.comprehension(ifs=tests):
            for start, end in (source.span(each) for each in tests if truth_of(each)):
                yield (len(source.encoded[: source.encoded.rfind(b"if", 0, start)].rstrip(b" ")), end), b""


def _is_decided(test: ast.BoolOp) -> bool:
    """Whether one of its parts settles it, whatever the others are."""
    return any(truth_of(each) is isinstance(test.op, ast.Or) for each in test.values)


def _only(source: Source, node: ast.expr, kept: list[ast.expr], joint: bytes = b"") -> Edit:
    """These parts in place of the node, in brackets only if they need them."""

    def meaning(text: bytes) -> str | None:
        edited = Source(source.edited([(source.span(node), text)]))
        return ast.dump(edited.tree) if edited.parses else None

    parts = [source.bytes_of(each) for each in kept]
    bare, safe = joint.join(parts), joint.join(b"(" + part + b")" for part in parts)
    return source.span(node), bare if meaning(bare) == meaning(safe) else safe


def _only_branch(source: Source, node: ast.If, branch: list[ast.stmt]) -> Edit:
    span, first = source.span(node), branch[0]
    is_elif = source.bytes_of(node).startswith(b"elif")
    indent = source.encoded[source.line_starts[node.lineno - 1] : span[0]]
    if branch is node.orelse:  # The comments above speak of the branch that goes.
        span = (source.line_starts[top_of_comments(source, node.lineno) - 1] + len(indent), span[1])
    if source.bytes_of(first).startswith(b"elif"):
        return span, (b"el" if is_elif else b"") + source.bytes_of(first).removeprefix(b"el")
    deeper = source.encoded[source.line_starts[first.lineno - 1] : source.span(first)[0]]
    top = source.line_starts[top_of_comments(source, first.lineno) - 1]
    start = source.span(first)[0] if deeper.strip() else top
    # To the ends of the lines, so that each branch takes its last comment with it.
    text = source.encoded[start : _line_end(source, branch[-1])].lstrip()
    span = (span[0], _line_end(source, node))
    if is_elif:
        return span, b"else:" + (b" " if deeper.strip() else b"\n" + deeper) + text
    return span, text.replace(b"\n" + deeper, b"\n" + indent)


def _line_end(source: Source, node: ast.stmt) -> int:
    return len(source.encoded[: source.line_starts[node.end_lineno or node.lineno]].rstrip(b"\r\n"))
