"""Finding the conditions that never held on the instances, or always did, by watching the program run.

The program could falsify what is seen here, but only to its own cost: the text that results is scored anew.
"""

import ast
import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np

from funsearch.errors import Rejected
from funsearch.problems.problem import Problem
from funsearch.program.nodes import called, is_docstring, last_name, number_of
from funsearch.program.source import Edit, Source
from funsearch.sandbox.children import Send
from funsearch.scoring.jobs import Server

_HELD, _FAILED = 1, 2
_BOTH = _HELD | _FAILED
_COUNTS = {"sum", "len", "count", "count_nonzero", "mean", "astype"}
_HIDDEN = "_funsearch_"
_seen: list[int] = []
"""In the watched child: what each condition has done."""


def settled(server: Server, source: Source, original: Source, seconds: float) -> list[Edit]:
    """Edits that write its one value in place of each condition that had only one."""
    parameters = parameters_of(server.problem)
    guards = {ast.dump(node) for node in _conditions(original) if _is_guard(node) or is_on(node, parameters)}
    conditions = [node for node in _conditions(source) if guards.isdisjoint(map(ast.dump, _parts(node)))]
    conditions += [each for node in source.nodes for each in _members(node) if not is_on(node, parameters)]
    if not conditions:
        return []
    work = functools.partial(_run, server.problem, source, conditions)
    seen = None
    with contextlib.suppress(Rejected), server.sandbox.child(work, seconds) as child:
        seen = child.receive()
    if not isinstance(seen, list) or len(seen) != len(conditions):
        return []
    values = {
        node: each == _HELD
        for node, each in zip(conditions, seen, strict=True)
        if type(each) is int and each in (_HELD, _FAILED)
    }
    return list(_edits(source, source.tree, values))


def is_for_some_instances(problem: Problem, source: Source, node: ast.AST) -> bool:
    """Whether this code is in a branch that the instance alone decides on."""
    parameters = parameters_of(problem)
    while parent := source.parents.get(node):
        if isinstance(parent, ast.If | ast.IfExp) and any(
            is_on(each, parameters) for each in _parts(parent.test)
        ):
            return True
        node = parent
    return False


def watch(index: int, value: Any, is_test: bool) -> Any:
    """What a watched program calls. Only a test has a truth value whatever its type."""
    if _seen[index] != _BOTH:
        if is_test:
            value = bool(value)
        if isinstance(value, bool | np.bool_):
            _seen[index] |= _HELD if value else _FAILED
        elif isinstance(value, np.ndarray) and value.dtype == bool:
            count = np.count_nonzero(value)
            _seen[index] |= _HELD * int(count > 0) | _FAILED * int(count < value.size)
        else:  # A count that is always zero is as dead as a condition.
            is_zero = isinstance(value, int | float | np.number | np.ndarray) and not np.any(value)
            _seen[index] |= _FAILED if is_zero else _BOTH
    return value


def watch_loop(index: int, items: Iterable[Any]) -> Iterator[Any]:
    """A loop that is never entered counts as a condition that never held."""
    _seen[index] |= _FAILED
    for item in items:
        _seen[index] = _BOTH
        yield item


def watch_members(first: int, value: Any, members: tuple[float, ...]) -> Any:
    """Each number after an `in` counts as a condition. Of equal ones, only the first ever holds."""
    for index in range(first, first + len(members)):
        _seen[index] |= _FAILED
    if value in members:
        _seen[first + members.index(value)] = _BOTH
    return value


def _members(node: ast.AST) -> list[ast.expr]:
    """The numbers of a test such as `x in (1, 9)`."""
    match node:
        case ast.Compare(
            _, [ast.In() | ast.NotIn()], [ast.Tuple(members) | ast.List(members) | ast.Set(members)]
        ):
            return members if all(number_of(each) is not None for each in members) else []
    return []


def _conditions(source: Source) -> list[ast.expr]:
    """The expressions that may be truth values, in places where `pruning` can do without a known one."""
    assignments = (
        each for each in source.nodes if isinstance(each, ast.Assign) and _may_be_boolean(each.value)
    )
    flags = {target.id for each in assignments for target in each.targets if isinstance(target, ast.Name)}

    def may_be_boolean(node: ast.expr) -> bool:
        return node.id in flags if isinstance(node, ast.Name) else _may_be_boolean(node)

    return [
        node
        for node in source.nodes
        if isinstance(node, ast.expr)
        and not isinstance(node, ast.Constant)
        and (
            _is_test(source, node)
            or _is_looped_over(source, node)
            or (may_be_boolean(node) and _replacements(source, node))
        )
        and not any(isinstance(each, ast.NamedExpr) for each in ast.walk(node))
    ]


def _is_test(source: Source, node: ast.expr) -> bool:
    match parent := source.parents[node]:
        case ast.If() | ast.IfExp():
            return node is parent.test
        case ast.comprehension():
            return node in parent.ifs
        case ast.BoolOp():
            return _is_test(source, parent)
    return False


def _is_looped_over(source: Source, node: ast.expr) -> bool:
    return isinstance(loop := source.parents[node], ast.For) and node is loop.iter and not loop.orelse


def _may_be_boolean(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.BoolOp() | ast.Name() | ast.UnaryOp(op=ast.Not() | ast.Invert()):
            return True
    return _is_logical(node) or called(node) in ("any", "all", "isin", *_COUNTS)


def _is_logical(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)


def _replacements(source: Source, node: ast.expr) -> dict[bool, bytes]:
    """What may be written here for a condition that always has one value."""
    parent, truths, numbers = (
        source.parents[node],
        {False: b"False", True: b"True"},
        {False: b"0", True: b"1"},
    )
    match parent:
        case _ if _is_test(source, node):
            return truths
        case _ if _is_looped_over(source, node):
            return {False: b"()"}
        case ast.BoolOp(op=operator) | ast.BinOp(op=ast.BitAnd() | ast.BitOr() as operator):
            neutral = isinstance(operator, ast.And | ast.BitAnd)
            return {neutral: truths[neutral]}
        case ast.Call(args=[first, _, _]) if called(parent) == "where" and node is first:
            return truths
        case ast.Subscript(ctx=ast.Store()) if node is parent.slice:
            return {False: b"False"}
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult()):
            return numbers
        case ast.AugAssign(op=ast.Add() | ast.Sub()) if node is parent.value:
            return numbers
        case ast.Call(func=ast.Name("int" | "float"), args=[only]) if node is only:
            return numbers
        case ast.GeneratorExp() | ast.ListComp() if called(source.parents[parent]) == "sum":
            return numbers
        case ast.BinOp(op=ast.Div() | ast.Pow(), left=left) if node is left:
            return {False: b"0"}
        case ast.Assign() | ast.Return() | ast.Tuple(ctx=ast.Load()) if called(node) in _COUNTS:
            return {False: b"0"}
    return {}


def _is_guard(node: ast.expr) -> bool:
    """A test for zero or for a size. As the model wrote it, it may save the program on other instances."""
    if called(node) in _COUNTS:
        return False
    parts = list(ast.walk(node))
    names = {getattr(each, "id", None) or getattr(each, "attr", None) for each in parts}
    if not names.isdisjoint({"len", "size", "shape"}):
        return not any(isinstance(each, ast.BinOp) for each in parts)
    numbers = {number_of(each) for each in parts} - {None}
    if isinstance(node, ast.Compare):
        return bool(numbers) and all(abs(each or 0) < 1e-6 for each in numbers)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not) and not numbers


def parameters_of(problem: Problem) -> set[str]:
    """The names that a program will have for them. A spec's input may have none, and is mostly `n`."""
    return {"n", *re.findall(r"(\w+)=", " ".join(each.label for each in problem.instances))}


def is_on(node: ast.AST, parameters: set[str]) -> bool:
    """Whether the instance alone decides it, as it does `n % 2 == 1`. Then it is there for other instances."""
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - {"range"}
    return bool(names) and names <= parameters


def _parts(node: ast.expr) -> Iterator[ast.expr]:
    """The condition, and those that it joins with `and` and `or`."""
    yield node
    for each in node.values if isinstance(node, ast.BoolOp) else ():
        yield from _parts(each)


def _edits(source: Source, node: ast.AST, values: dict[ast.expr, bool]) -> Iterator[Edit]:
    """Only the outermost of nested conditions."""
    if (
        isinstance(node, ast.expr)
        and node in values
        and (new := _replacements(source, node).get(values[node]))
    ):
        yield source.span(node), new
        return
    live = [source.bytes_of(each) for each in _members(node) if each not in values]
    if isinstance(node, ast.Compare) and 0 < len(live) < len(_members(node)):
        yield _with_members(source, node, live)
        yield from _edits(source, node.left, values)
        return
    for child in ast.iter_child_nodes(node):
        yield from _edits(source, child, values)


def _with_members(source: Source, node: ast.Compare, members: list[bytes]) -> Edit:
    start, end = source.span(node.comparators[0])
    if len(members) > 1:
        return (start + 1, end - 1), b", ".join(members)
    is_in, after_left = isinstance(node.ops[0], ast.In), source.span(node.left)[1]
    operator = source.encoded.rfind(b"in" if is_in else b"not", after_left, start)
    return (operator, source.span(node)[1]), (b"== " if is_in else b"!= ") + members[0]


def _run(problem: Problem, source: Source, conditions: list[ast.expr], send: Send) -> None:
    """Runs in the child."""
    _seen[:] = [0] * len(conditions)
    text = _watched(source, conditions)
    for instance in problem.instances:
        for part in next(iter(problem.screens(instance)), [instance]):
            problem.solve(problem.load(text), part)
    send(_seen)


def _watched(source: Source, conditions: list[ast.expr]) -> str:
    """It changes the source's tree, which is the child's own copy."""
    # A bare name that is no flag, as in `x / total if total else 0`, is a guard.
    arguments = {
        node: (index, _is_test(source, node) and not isinstance(node, ast.Name))
        for index, node in enumerate(conditions)
    }

    class Watching(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.Compare) and (members := _members(node)) and members[0] in arguments:
                first = ast.Constant(arguments[members[0]][0])
                watcher = ast.Name(_HIDDEN + watch_members.__name__)
                value = cast("ast.expr", self.visit(node.left))
                node.left = ast.Call(watcher, [first, value, ast.Tuple(members)], [])
            else:
                self.generic_visit(node)
            if isinstance(node, ast.FunctionDef):  # Compiled code could not call the watcher.
                node.decorator_list = [
                    each
                    for each in node.decorator_list
                    if (called(each) or last_name(each)) not in ("jit", "njit")
                ]
            if not isinstance(node, ast.expr) or node not in arguments:
                return node
            index, is_test = arguments[node]
            if _is_looped_over(source, node):
                return ast.Call(ast.Name(_HIDDEN + watch_loop.__name__), [ast.Constant(index), node], [])
            return ast.Call(
                ast.Name(_HIDDEN + watch.__name__), [ast.Constant(index), node, ast.Constant(is_test)], []
            )

    body = source.tree.body
    at = sum(getattr(each, "module", None) == "__future__" for each in body) + is_docstring(body[0])
    watchers = [
        ast.alias(each.__name__, _HIDDEN + each.__name__) for each in (watch, watch_loop, watch_members)
    ]
    body.insert(at, ast.ImportFrom(__name__, watchers, 0))
    return ast.unparse(Watching().visit(source.tree))
