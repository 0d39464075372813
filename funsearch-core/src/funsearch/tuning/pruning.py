"""Removing the terms that tuning has switched off, dead branches, and what only they used.

These edits are almost always harmless, but not where a term is NaN or has side effects. So the result is
scored before it is used.
"""

import ast
import itertools
import re
from collections.abc import Iterator

from funsearch.program.nodes import called, number_of
from funsearch.program.source import Edit, Source
from funsearch.tuning.branches import foldings, top_of_comments, truth_of

_MAX_EDITS = 200
_COMMENT_OR_STRING = re.compile(rb"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(#[^\r\n]*)""")
_UP_TO_SIGN = re.compile(rb"(?:#.*|[^+\-#])*")
_FLIPPED = {b"+": b"-", b"-": b"+"}


def pruned(
    text: str, original: str, exported: frozenset[str] = frozenset(), *, keeps_terms: bool = False
) -> str:
    """`text` without its idle code. It keeps the `exported` names, and those that `original` never used."""
    source, used_before = Source(text), Source(original).reads.keys() - exported
    if not source.parses:
        return text  # Longer numbers have taken it past a program's length.
    for _ in range(_MAX_EDITS):
        simplifications = itertools.chain(
            _of_statements(source, used_before - source.reads.keys()),
            () if keeps_terms else _of_terms(source),
        )
        edited = (Source(source.edited(edits)) for edits in simplifications)
        simpler = next((each for each in edited if each.parses), None)
        if simpler is None:
            break
        source = simpler
    return source.text


def _of_statements(source: Source, unused: set[str]) -> Iterator[list[Edit]]:
    for node in source.nodes:
        yield from ([edit] for edit in foldings(source, node))
        match node:
            case ast.stmt() if _is_idle(node, unused) or _is_unreachable(source, node):
                yield from _without_statement(source, node)
            case ast.If(orelse=[ast.Pass() as idle]) | ast.For(orelse=[ast.Pass() as idle]):
                yield [
                    (
                        (source.line_starts[node.body[-1].end_lineno or 0], source.line_starts[idle.lineno]),
                        b"",
                    )
                ]


def _of_terms(source: Source) -> Iterator[list[Edit]]:
    for node in source.nodes:
        match node:
            case ast.Assign() if terms := _zero_terms(source, node):
                yield [(source.span(each), b"0") for each in terms]
            case ast.AugAssign(op=ast.Add() | ast.Sub()) if _is_zero(node.value):
                yield from _without_statement(source, node)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                yield from _without_term(source, node)
                yield from _with_one_sign(source, node.left, node.right)
            case ast.AugAssign(op=ast.Add() | ast.Sub()):
                yield from _with_one_sign(source, node.target, node.value)


def _zero_terms(source: Source, node: ast.Assign) -> list[ast.Name]:
    """The terms that read a name which this statement alone sets, and sets to zero."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            pairs = list(zip(targets, values, strict=True))
        case _:
            pairs = [(target, node.value) for target in node.targets]
    names = [target.id for target, value in pairs if isinstance(target, ast.Name) and _is_zero(value)]
    # An array of zeros may be filled in later.
    is_filled = {
        name
        for name in names
        for each in source.reads.get(name, ())
        if isinstance(source.parents[each], ast.Subscript | ast.Attribute)
    }
    reads = (
        source.reads.get(name, []) for name in names if source.bindings[name] == 1 and name not in is_filled
    )
    return [each for places in reads for each in places if _is_term(source, each)]


def _is_zero(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(op=ast.Mult()):
            return _is_zero(node.left) or _is_zero(node.right)
        case ast.BinOp(op=ast.Div(), left=part) | ast.UnaryOp(op=ast.USub(), operand=part):
            return _is_zero(part)
        case ast.BinOp(part, ast.Pow(), exponent):
            return _is_zero(part) and (number_of(exponent) or 0) > 0
        case ast.IfExp(body=yes, orelse=no):
            return _is_zero(yes) and _is_zero(no)
        case ast.Call(args=[_, yes, no]) if called(node) == "where":
            return _is_zero(yes) and _is_zero(no)
        case ast.Call(args=[ast.GeneratorExp(term, loops) | ast.ListComp(term, loops)]):
            is_empty = any(truth_of(test) is False for loop in loops for test in loop.ifs)
            return (called(node) == "sum" and _is_zero(term)) or (called(node) in ("sum", "len") and is_empty)
        case ast.Call(ast.Name("int" | "float" | "abs"), [only]):
            return _is_zero(only)
    return number_of(node) == 0


def _is_term(source: Source, node: ast.expr) -> bool:
    """Whether it is added or subtracted, alone or as a factor."""
    match parent := source.parents[node]:
        case ast.BinOp(op=ast.Mult()):
            return _is_term(source, parent)
        case ast.BinOp(first, ast.Div() | ast.Pow()) | ast.Call(ast.Name("abs"), [first]):
            return node is first and _is_term(source, parent)
        case ast.BinOp(op=operator) | ast.AugAssign(op=operator):
            return isinstance(operator, ast.Add | ast.Sub)
    return False


def _is_idle(node: ast.stmt, unused: set[str]) -> bool:
    match node:
        case ast.AugAssign(op=ast.Mult() | ast.Div()) if number_of(node.value) == 1:
            return True
        case ast.Assign(targets=[ast.Name(name)]) | ast.AugAssign(ast.Name(name)) | ast.FunctionDef(name):
            return name in unused and not getattr(node, "decorator_list", None)
        case ast.Assign([ast.Tuple(targets)]):
            return all(isinstance(each, ast.Name) and each.id in unused for each in targets)
        case ast.For(iter=ast.Tuple([]), orelse=[]):
            return True
        case ast.Assign([ast.Subscript(slice=mask)]) | ast.AugAssign(ast.Subscript(slice=mask)):
            return truth_of(mask) is False
        case ast.If(test, orelse=[]) if truth_of(test) is False:
            return True
        case ast.If() | ast.For():
            return all(isinstance(each, ast.Pass) for each in node.body + node.orelse)
    return isinstance(node, ast.Pass)


def _is_unreachable(source: Source, node: ast.stmt) -> bool:
    block = _block_of(source, node)
    return any(isinstance(each, ast.Return | ast.Continue | ast.Break) for each in block[: block.index(node)])


def _block_of(source: Source, node: ast.stmt) -> list[ast.stmt]:
    fields = ast.iter_fields(source.parents[node])
    return next(block for _, block in fields if isinstance(block, list) and node in block)


def _without_statement(source: Source, node: ast.stmt) -> Iterator[list[Edit]]:
    """Its comments go with it, and so do those just above it."""
    (start, end), first, last = source.span(node), node.lineno, node.end_lineno or node.lineno
    rest = source.encoded[end : source.line_starts[last]].rstrip()
    has_own_lines = (
        not source.encoded[source.line_starts[first - 1] : start].strip() and rest.lstrip()[:1] in b"#"
    )
    block = _block_of(source, node)
    if has_own_lines and (len(block) > 1 or source.bytes_of(node).startswith(b"elif")):
        yield [((source.line_starts[top_of_comments(source, first) - 1], source.line_starts[last]), b"")]
    elif not isinstance(node, ast.Pass):
        yield [((start, end + len(rest) * has_own_lines), b"pass")]


def _without_term(source: Source, node: ast.BinOp) -> Iterator[list[Edit]]:
    (start, end), sign = source.span(node), _sign_after(source, node.left)
    before, after = source.encoded[start:sign], source.encoded[sign + 1 : end]
    if _is_zero(node.right):
        kept, removed = before if _comments(before) else before.rstrip(b" \t\n\\"), after
    elif _is_zero(node.left):
        kept, removed = after.lstrip(b" \t\n\\"), before
        if isinstance(node.op, ast.Sub):
            # A minus binds more tightly than these do.
            loose = any(isinstance(each, ast.Mod | ast.FloorDiv) for each in ast.walk(node.right))
            kept = b"-(" + kept + b")" if loose else kept[1:] if _leading_minus(node.right) else b"-" + kept
    else:
        return
    bracketed = source.encoded[start - 1 : start] + source.encoded[end : end + 1] == b"()"
    if (
        bracketed
        and kept.isalnum()
        and not isinstance(source.parents[node], ast.Call)
        and not _comments(removed)
    ):
        yield [((start - 1, end + 1), kept)]
    indent = b"\n" + b" " * node.col_offset
    yield [((start, end), b"".join(comment + indent for comment in _comments(removed)) + kept)]


def _with_one_sign(source: Source, left: ast.expr, right: ast.expr) -> Iterator[list[Edit]]:
    """`a - -2 * b` becomes `a + 2 * b`."""
    if minus := _leading_minus(right):
        sign, at = _sign_after(source, left), source.span(minus)[0]
        yield [((sign, sign + 1), _FLIPPED[source.encoded[sign : sign + 1]]), ((at, at + 1), b"")]


def _leading_minus(node: ast.expr) -> ast.expr | None:
    """The negative number that a product starts with."""
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        node = node.left
    return node if (number_of(node) or 0) < 0 else None


def _sign_after(source: Source, node: ast.expr) -> int:
    found = _UP_TO_SIGN.match(source.encoded, source.span(node)[1])
    assert found
    return found.end()


def _comments(code: bytes) -> list[bytes]:
    return [comment for _, comment in _COMMENT_OR_STRING.findall(code) if comment]
