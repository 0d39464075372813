"""The kinds of a program's expressions."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from funsearch_binpacking.proof import library
from funsearch_binpacking.proof.arrays import Arrays
from funsearch_binpacking.proof.values import UNUSABLE, Kind, Unproved, Value, either, entry, require

_MAX_STEPS = 20_000
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Invert)
_ORDERINGS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


@dataclass(eq=False)
class Scope:
    """The variables of the module, a call or a comprehension. Those not yet assigned are UNUSABLE."""

    variables: dict[str, Value]
    outer: "Scope | None" = None

    def find(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        return self.outer.find(name) if self.outer else Value(Kind.LIBRARY, name)


def names_bound(*nodes: ast.AST) -> dict[str, Value]:
    """Every name that these may assign in their own scope, as UNUSABLE."""
    names, waiting = [], list(nodes)
    while waiting:
        match node := waiting.pop():
            case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name):
                names.append(name)
            case ast.alias():
                names.append(node.asname or node.name)
            case ast.Assign():
                waiting += node.targets
            case ast.stmt() | ast.Tuple() | ast.List():
                waiting += ast.iter_child_nodes(node)
    return dict.fromkeys(names, UNUSABLE)


class Expressions(ABC):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.arrays = Arrays()
        self._steps = 0

    @abstractmethod
    def define(self, node: ast.FunctionDef | ast.Lambda) -> Value: ...

    @abstractmethod
    def call(self, function: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    def step(self) -> None:
        self._steps += 1
        require(self._steps < _MAX_STEPS, "too long a proof")

    def value(self, node: ast.expr) -> Value:
        self.step()
        found = self._value(node)
        require(
            found.kind not in (Kind.UNUSABLE, Kind.EMPTY, Kind.APPENDED),
            "a value that may vary with the order",
        )
        if found.kind is Kind.LIBRARY and found.content in library.CONSTANTS:
            return Value(Kind.SCALAR)
        return found

    def scalar(self, node: ast.expr) -> Value:
        found = self.value(node)
        require(found.kind is Kind.SCALAR, "an array where one number is needed")
        return found

    def test(self, node: ast.expr) -> Value:
        """A condition. The number of bins is true, since some bin always fits."""
        found = self.value(node)
        require(found.kind in (Kind.SCALAR, Kind.LENGTH), "a branch on an array")
        return Value(Kind.SCALAR, True) if found.kind is Kind.LENGTH else found

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name():
                return self.scope.find(node.id)
            case ast.Constant(value=str()):
                return Value(Kind.TEXT, node.value)
            case ast.Constant(value=int() | float() | None):
                key = repr(node.value)
                return Value(Kind.SCALAR, boolean=isinstance(node.value, bool), key=key)
            case ast.BinOp():
                return self.operate(node.op, self.value(node.left), self.value(node.right))
            case ast.Call():
                return self._call(node)
            case ast.Attribute():
                return self._attribute(self.value(node.value), node.attr)
            case ast.Compare():
                return self._compare(node)
            case ast.Subscript():
                return self.subscript(self.value(node.value), self.value(node.slice))
            case ast.UnaryOp(op=ast.Not()):
                truth = self.test(node.operand).content
                return Value(Kind.SCALAR, None if truth is None else not truth, boolean=True)
            case ast.UnaryOp():
                return self.operate(node.op, self.value(node.operand))
            case ast.BoolOp():
                return self.arrays.combine(
                    type(node.op).__name__, [self.scalar(each) for each in node.values]
                )
            case ast.IfExp():
                self.test(node.test)
                return either(self.value(node.body), self.value(node.orelse))
            case ast.Tuple() | ast.List():
                return Value(Kind.TUPLE, tuple(self.value(each).stored() for each in node.elts))
            case ast.ListComp():
                return self._comprehension(node)
            case ast.Lambda():
                return self.define(node)
        raise Unproved(f"the expression {type(node).__name__}")

    def operate(self, operator: ast.operator | ast.unaryop, *operands: Value) -> Value:
        require(not isinstance(operator, ast.MatMult), "a matrix product")
        if isinstance(operator, ast.Mult) and [each.kind for each in operands] == [Kind.TUPLE, Kind.LENGTH]:
            require([each.kind for each in operands[0].content] == [Kind.SCALAR], "a list of another length")
            self.arrays.outside_bin_loop()
            return Value(Kind.LIST)
        boolean = isinstance(operator, _BITWISE) and all(each.boolean for each in operands)
        # On one Python bool, `~` gives an integer.
        boolean &= any(each.kind is Kind.VECTOR for each in operands)
        return self.arrays.combine(type(operator).__name__, operands, boolean)

    def subscript(self, owner: Value, index: Value) -> Value:
        if index.kind is Kind.INDEX:
            require(owner.is_whole_vector() or owner.kind is Kind.LIST, "a position used as a number")
            return Value(Kind.SCALAR)
        if index.kind is Kind.SCALAR:
            return Value(Kind.LENGTH) if owner.kind is Kind.SHAPE else entry(owner)
        return self.arrays.pick(owner, index)

    def _attribute(self, owner: Value, name: str) -> Value:
        if owner.kind is Kind.LIBRARY:
            return Value(Kind.LIBRARY, f"{owner.content}.{name}")
        require(owner.is_whole_vector() and name in ("shape", "size"), f"the attribute {name}")
        return Value(Kind.SHAPE if name == "shape" else Kind.LENGTH)

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.value(each) for each in (node.left, *node.comparators)]
        match node.ops, [each.kind for each in operands]:
            case [ast.Eq() | ast.NotEq() | ast.Gt()], [Kind.LENGTH, Kind.SCALAR] if operands[1].key == "0":
                # Some bin always fits.
                return Value(Kind.SCALAR, not isinstance(node.ops[0], ast.Eq), boolean=True)
            case [ast.In() | ast.NotIn()], [Kind.SCALAR, Kind.TUPLE] if (
                entry(operands[1]).kind is Kind.SCALAR
            ):
                return Value(Kind.SCALAR, boolean=True)
        require(all(isinstance(each, _ORDERINGS) for each in node.ops), "a test of identity or membership")
        result = self.arrays.combine(
            " ".join(type(each).__name__ for each in node.ops), operands, boolean=True
        )
        require(len(node.ops) == 1 or result.kind is Kind.SCALAR, "a chain of comparisons of arrays")
        return result

    def _call(self, node: ast.Call) -> Value:
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        function = self.value(node.func) if owner is None or owner.kind is Kind.LIBRARY else None
        name = function.content if function and function.kind is Kind.LIBRARY else None
        match name, node.args, node.keywords:
            case "float", [ast.Constant(value=str(text))], []:
                return Value(Kind.SCALAR, key=(str, text))
            # A generator holds state, so it is allowed only where it is used up at once.
            case "sum" | "min" | "max" | "any" | "all", [ast.GeneratorExp() as generator], []:
                arguments = [self._comprehension(generator)]
                require(arguments[0].kind is Kind.SERIES, "a generator over the bins")
            case _:
                arguments = [self.value(each) for each in node.args]
        keywords = {each.arg or "**": self.value(each.value) for each in node.keywords}
        self.arrays.called(node, name or function is None)
        if function is None:
            assert owner and isinstance(node.func, ast.Attribute)
            return library.method(self.arrays, node, node.func.attr, [owner, *arguments], keywords)
        if name is None:
            return self.call(function, arguments, keywords)
        return library.call(self.arrays, node, name, arguments, keywords)

    def iterate(self, node: ast.expr) -> tuple[Value, bool]:
        """What a loop over this gets each time, and whether it is a loop over the bins."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args and not node.keywords:
            function = self.value(node.func)
            name = function.content if function.kind is Kind.LIBRARY else None
            if name == "zip" or (name == "enumerate" and len(node.args) == 1):
                entries, over_bins = zip(*map(self.iterate, node.args), strict=True)
                require(len(set(over_bins)) == 1, "the bins paired with something else")
                counter = [Value(Kind.INDEX if over_bins[0] else Kind.SCALAR)] if name == "enumerate" else []
                return Value(Kind.TUPLE, (*counter, *entries)), over_bins[0]
            if name == "range" and len(node.args) == 1:
                kind = self.value(node.args[0]).kind
                require(kind in (Kind.LENGTH, Kind.SCALAR), "a range of an array")
                return Value(Kind.INDEX if kind is Kind.LENGTH else Kind.SCALAR), kind is Kind.LENGTH
        collection = self.value(node)
        if collection.is_whole_vector() or collection.kind is Kind.LIST:
            return Value(Kind.SCALAR), True
        return entry(collection), False

    @contextmanager
    def bin_loop(self) -> Iterator[None]:
        self.arrays.outside_bin_loop()
        self.arrays.bin_loop = set()
        yield
        self.arrays.bin_loop = None

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        loop = node.generators[0]
        require(len(node.generators) == 1 and not loop.ifs and not loop.is_async, "a filtered comprehension")
        each, over_bins = self.iterate(loop.iter)
        with self.inside(Scope(names_bound(loop.target), self.scope)):
            if over_bins:
                with self.bin_loop():
                    self.assign(loop.target, each)
                    self.scalar(node.elt)
                return Value(Kind.LIST)
            self.assign(loop.target, each)
            before = self.arrays.writes
            result = self.value(node.elt)
            require(self.arrays.writes == before, "a comprehension that writes to an array")
            require(result.kind is Kind.SCALAR or result.is_whole_vector(), "a list of other than numbers")
            return Value(Kind.SERIES, result)
