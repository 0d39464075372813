"""Small rewrites that turn everyday expressions into those that numba compiles."""

import ast
import builtins
import functools
import itertools
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, TypeGuard, TypeVar, cast

import numpy as np

from funsearch.tuning.compiling.calls import METHODS, REPLACEMENTS, selections
from funsearch.tuning.compiling.snippets import definition, expression, statements
from funsearch.tuning.text import called, number_of

_Target = TypeVar("_Target", ast.Name, ast.Subscript)
_DTYPES = {"float": "_np.float64", "int": "_np.int64", "bool": "_np.bool_"}
_TAKE_ARRAYS = ("concatenate", "stack")
_TAKE_NO_ARRAY = {"zeros", "ones", "full", "empty", "arange", "linspace", "eye", "astype"}
# How a comprehension's function starts, takes each item, and ends.
_COLLECT = ("_result = []", "_result.append(ITEM)", "return _result")
_FOLDS = {
    "any": ("pass", "if ITEM: return True", "return False"),
    "all": ("pass", "if not ITEM: return False", "return True"),
    "len": ("_result = 0", "_result += 1", "return _result"),
}
if sys.version_info < (3, 12):  # Later versions add floats with compensation, as `sequences.total` does.
    _FOLDS["sum"] = ("_result = 0", "_result += ITEM", "return _result")


class Rewriter(ast.NodeTransformer):
    """Leaves no comprehension or lambda: each becomes a nested function, for `flattening` to lift out.

    `names` are the globals of the program, which tell what a name such as `np.sum` means.
    """

    def __init__(self, tree: ast.AST, names: dict[str, Any]) -> None:
        self._names = names
        self._own = {node.id for node in ast.walk(tree) if _is_stored(node, ast.Name)}
        self._own |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        self._own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        self._sets_items = any(
            _is_stored(node, ast.Subscript) and getattr(node.value, "id", "") != "_out"
            for node in ast.walk(tree)
        )
        self._made: list[ast.stmt] = []
        self._numbers = itertools.count()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._made = self._made, []
        self.generic_visit(node)
        node.body += self._made
        self._made = outer
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        match node:
            case ast.BinOp(op=ast.Pow(), right=ast.UnaryOp(op=ast.USub())):
                return self._written("_n.power(A * 1.0, B)", A=node.left, B=node.right)
            case ast.BinOp(op=ast.Pow()):
                return self._written("_n.power(A, B)", A=node.left, B=node.right)
            case ast.BinOp(op=ast.MatMult()):
                return self._written("_np.dot(A, B)", A=node.left, B=node.right)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Set() | ast.List() as options]):
                node.comparators = [ast.Tuple(options.elts, ast.Load())]
        return self.generic_visit(node)

    def visit_Set(self, node: ast.Set) -> Any:
        return self._written("set(A)", A=ast.List(node.elts, ast.Load()))

    def visit_Dict(self, node: ast.Dict) -> Any:
        if not node.keys:
            return expression("_t.table([0][:0], [0.0][:0], False)")
        # A tuple of keys cannot grow, but is searched much faster than a list.
        keys = (ast.List if self._sets_items else ast.Tuple)(cast(Any, node.keys), ast.Load())
        values = ast.List(node.values, ast.Load())
        return self._written("_t.table(A, B, False)", A=keys, B=values)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._loop(node, _COLLECT)

    visit_GeneratorExp = visit_ListComp

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        return self._written("set(A)", A=ast.ListComp(node.elt, node.generators))

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        pair = ast.Tuple([node.key, node.value], ast.Load())
        return self._written("dict(A)", A=ast.ListComp(pair, node.generators))

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        return ast.Name(self._define(definition(self._new_name(), node)), ast.Load())

    def visit_Call(self, node: ast.Call) -> Any:
        function = self._meaning(node.func)
        match node.args:
            case [ast.ListComp() | ast.GeneratorExp() as loop] if not node.keywords:
                if called(node) in _FOLDS and function is getattr(builtins, called(node)):
                    return self._loop(loop, _FOLDS[called(node)])
                if function in (list, tuple):
                    return self.visit(loop)
            case [ast.Starred(value=rows)] if function is zip:
                return self._written("_s.transposed(list(A))", A=rows)
            case [step, items, first] if function is functools.reduce:
                fold = ("_result = " + ast.unparse(first), "_result = ITEM", "return _result")
                steps = expression("[F(_result, _x) for _x in A]", F=step, A=items)
                return self._loop(cast(ast.ListComp, steps), fold)
            case [ast.Constant(value=str(text))] if function is float:
                return expression(f"float({float(text) if text[-1].isdigit() else text.lower()!r})")
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("bin"), [bits]), "count"), [ast.Constant("1")]):
                return self._written("_n.ones_in(A)", A=bits)
        parts = _parts(node)
        if replacement := self._replacement(node, function, parts):
            return self._written(replacement, **parts)
        self.generic_visit(node)
        return _for_numpy(node) if self._is_numpy(node.func) or called(node) == "astype" else node

    def _replacement(self, node: ast.Call, function: object, parts: Mapping[str, ast.AST]) -> str | None:
        form = " ".join([str(len(node.args)), *sorted(str(keyword.arg) for keyword in node.keywords)])
        if function is None:
            return METHODS.get(called(node), {}).get(form) if "SELF" in parts else None
        length = number_of(parts.get("REPEAT" if function is itertools.product else "B", node))
        if isinstance(length, int) and (chosen := selections(function, length)):
            return chosen
        return REPLACEMENTS.get(function, {}).get(form)

    def _meaning(self, node: ast.expr) -> Any:
        """The object that a global name, or a name in a module, stands for. Else None."""
        match node:
            case ast.Name(id=name) if name not in self._own:
                return self._names.get(name, getattr(builtins, name, None))
            case ast.Attribute(value=value, attr=name) if isinstance(
                self._meaning(value), ModuleType | np.ufunc
            ):
                return getattr(self._meaning(value), name, None)
        return None

    def _is_numpy(self, node: ast.expr) -> bool:
        function = self._meaning(node)
        return function is not None and getattr(function, "__module__", "numpy") == "numpy"

    def _written(self, source: str, /, **parts: ast.AST) -> Any:
        return self.visit(expression(source, **parts))

    def _loop(self, node: ast.ListComp | ast.GeneratorExp, fold: tuple[str, str, str]) -> ast.expr:
        first, each, last = fold
        body = statements(each, ITEM=node.elt)
        # As in Python, the first iterable is worked out where the loop's own names do not yet apply.
        sources = [ast.Name("_source", ast.Load()), *(generator.iter for generator in node.generators[1:])]
        for generator, source in reversed(list(zip(node.generators, sources, strict=True))):
            for condition in reversed(generator.ifs):
                body = [ast.If(condition, body, [])]
            body = [ast.For(generator.target, source, body, [], lineno=0)]
        function = cast(ast.FunctionDef, statements(f"def {self._new_name()}(_source): pass")[0])
        function.body = [*statements(first), *body, *statements(last)]
        return expression(f"{self._define(function)}(A)", A=self.visit(node.generators[0].iter))

    def _define(self, function: ast.FunctionDef) -> str:
        rewritten = self.visit(function)
        self._made.append(rewritten)
        return function.name

    def _new_name(self) -> str:
        return f"_made{next(self._numbers)}"


def _is_stored(node: ast.AST, kind: type[_Target]) -> TypeGuard[_Target]:
    return isinstance(node, kind) and isinstance(node.ctx, ast.Store)


def _parts(call: ast.Call) -> dict[str, ast.AST]:
    parts: dict[str, ast.AST] = dict(zip("ABC", call.args, strict=False))
    if isinstance(call.func, ast.Attribute):
        parts["SELF"] = call.func.value
    return parts | {str(keyword.arg).upper(): keyword.value for keyword in call.keywords}


def _for_numpy(call: ast.Call) -> ast.Call:
    """numba's NumPy takes neither Python's types as dtypes, nor lists as arrays."""

    def dtype(node: ast.expr) -> ast.expr:
        return expression(_DTYPES[node.id]) if isinstance(node, ast.Name) and node.id in _DTYPES else node

    call.args = list(map(dtype, call.args))
    for keyword in call.keywords:
        keyword.value = dtype(keyword.value)
    match call.args:
        case [ast.List(elts=parts) | ast.Tuple(elts=parts), *_] if called(call).endswith(_TAKE_ARRAYS):
            call.args[0] = ast.Tuple([expression("_n.as_array(A)", A=part) for part in parts], ast.Load())
        case [ast.BinOp() | ast.UnaryOp() | ast.Compare(), *_]:
            pass
        case [first, *_] if called(call) not in _TAKE_NO_ARRAY:
            call.args[0] = expression("_n.as_array(A)", A=first)
    return call
