"""Finding the terms that shift every result alike, which is what a condition that always held can leave behind."""

import ast
from collections.abc import Iterator

from funsearch.problems.problem import Problem
from funsearch.program.nodes import called, number_of
from funsearch.program.source import Edit, Source
from funsearch.tuning.conditions import parameters_of


def constant_terms(problem: Problem, source: Source) -> Iterator[Edit]:
    """Edits that each make a count zero which is added to every result alike, as `sum(1 for i in range(n))` is."""
    parameters = parameters_of(problem)
    for node in source.nodes:
        match node:
            case ast.Call(args=[ast.GeneratorExp(term, loops) | ast.ListComp(term, loops)]) if (
                called(node) == "sum"
                and number_of(term)
                and all(not loop.ifs and _is_fixed(loop.iter, parameters) for loop in loops)
                and _is_always_added(source, node, parameters)
            ):
                yield source.span(node), b"0"


def _is_fixed(node: ast.expr, parameters: set[str]) -> bool:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} <= {"range", *parameters}


def _is_always_added(source: Source, node: ast.AST, parameters: set[str], *, is_term: bool = False) -> bool:
    match parent := source.parents[node]:
        case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.AugAssign(op=ast.Add() | ast.Sub()):
            return _is_always_added(source, parent, parameters, is_term=True)
        case ast.BinOp(left, ast.Mult(), right) if _is_fixed(right if node is left else left, parameters):
            return _is_always_added(source, parent, parameters, is_term=is_term)
        case ast.Return() | ast.Assign():
            return _is_always_added(source, parent, parameters, is_term=is_term)
    return is_term and isinstance(parent, ast.FunctionDef)
