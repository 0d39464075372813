"""Following a program's statements along every path."""

import ast
import functools
from dataclasses import dataclass, field

from funsearch_binpacking.proof.expressions import Expressions, Scope, names_bound
from funsearch_binpacking.proof.values import (
    UNUSABLE,
    Kind,
    Unproved,
    Value,
    either,
    entry,
    outline,
    renewed,
    require,
)

_MAX_DEPTH = 8
_MODULES = ("numpy", "math", "itertools", "typing")
Variables = dict[str, Value]


@dataclass(frozen=True, eq=False)
class _Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: Variables


@dataclass
class _Loop:
    over_bins: bool
    ends: list[Variables] = field(default_factory=list)
    """The variables wherever a round of the loop may end."""


@dataclass
class _Call:
    returned: list[Value] = field(default_factory=list)
    loops: list[_Loop] = field(default_factory=list)


class Prover(Expressions):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._calls = [_Call()]

    def run(self, block: list[ast.stmt]) -> bool:
        """Whether the end of the block can be reached."""
        return all(map(self._statement, block))

    def _statement(self, node: ast.stmt) -> bool:
        self.step()
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.List(elts=[])):
                self.scope.variables[name] = Value(Kind.EMPTY)
            case ast.Assign():
                value = self.value(node.value).stored()
                for target in node.targets:
                    self.assign(target, value)
            case ast.AnnAssign(value=ast.expr() as assigned):
                _require_inert(node.annotation)
                self.assign(node.target, self.value(assigned))
            case ast.AugAssign():
                self._update(node)
            case ast.Return(value=ast.expr() as returned):
                require(not any(loop.over_bins for loop in self._calls[-1].loops), "a return at some bin")
                self.arrays.result = returned if len(self._calls) == 2 else None
                self._calls[-1].returned.append(self.value(returned))
                return False
            case ast.Raise():
                return False
            case ast.Assert():
                self.scalar(node.test)
            case ast.If():
                return self._branch(node)
            case ast.For(orelse=[]):
                self._loop(node)
            case ast.Continue() | ast.Break():
                loop = self._calls[-1].loops[-1]
                require(isinstance(node, ast.Continue) or not loop.over_bins, "a break at some bin")
                loop.ends.append(dict(self.scope.variables))
                return False
            case ast.With(
                items=[ast.withitem(context_expr=ast.Call(args=[]) as context, optional_vars=None)]
            ):
                function, *settings = map(
                    self.value, [context.func, *(each.value for each in context.keywords)]
                )
                require(function.content == "numpy.errstate", "a context other than np.errstate")
                require(
                    all(each.content == "ignore" for each in settings), "floating-point errors that count"
                )
                return self.run(node.body)
            case ast.FunctionDef(decorator_list=[]):
                self.scope.variables[node.name] = self.define(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Expr(
                value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append"), args=[new])
            ):
                self._append(name, new)
            case ast.Expr():
                self.value(node.value)
            case _:
                require(isinstance(node, ast.Pass), f"the statement {type(node).__name__}")
        return True

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name():
                self.scope.variables[target.id] = value.stored()
            case ast.Tuple() | ast.List():
                known = value.kind is Kind.TUPLE and len(value.content) == len(target.elts)
                for at, each in enumerate(target.elts):
                    self.assign(each, value.content[at] if known else entry(value))
            case ast.Subscript(slice=ast.Slice(lower=None, upper=None, step=None)):
                self.arrays.write(self.value(target.value), value)
            case ast.Subscript():
                self._store(self.value(target.value), self.value(target.slice), value)
            case _:
                raise Unproved(f"an assignment to {type(target).__name__}")

    def _store(self, owner: Value, index: Value, value: Value) -> None:
        if index.kind is Kind.INDEX:
            self.arrays.write_entry(owner, value)
        else:
            require(not owner.boolean, "a write to a mask that may be its own subscript")
            self.arrays.write(self.arrays.pick(owner, index), value)

    def _update(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Subscript):
            owner, index = self.value(node.target.value), self.value(node.target.slice)
            self._store(
                owner, index, self.operate(node.op, self.subscript(owner, index), self.value(node.value))
            )
            return
        old = self.value(node.target)
        new = self.operate(node.op, old, self.value(node.value))
        if old.kind is Kind.VECTOR:
            self.arrays.write(old, new)
            new = renewed(old)
        require(new.kind is not Kind.LIST, "a list that grows in place")
        self.assign(node.target, new)

    def _append(self, name: str, new: ast.expr) -> None:
        self.scalar(new)
        loops = self._calls[-1].loops
        require(loops and loops[-1].over_bins, "an append outside a loop over the bins")
        require(
            self.scope.variables.get(name, UNUSABLE).kind is Kind.EMPTY, "other than one append for each bin"
        )
        self.scope.variables[name] = Value(Kind.APPENDED)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            known = (prefix[:-1] or alias.name) in (*_MODULES, "__future__") and alias.name != "*"
            require(known, f"importing {prefix}{alias.name}")
            self.scope.variables[alias.asname or alias.name] = Value(Kind.LIBRARY, prefix + alias.name)

    def _branch(self, node: ast.If) -> bool:
        truth = None if self._only_skips_empty_writes(node) else self.test(node.test).content
        if truth is not None:
            return self.run(node.body if truth else node.orelse)
        before, ends = self.scope.variables, []
        for block in (node.body, node.orelse):
            self.scope.variables = dict(before)
            if self.run(block):
                ends.append(self.scope.variables)
        self.scope.variables = _merged(ends or [before])
        return bool(ends)

    def _only_skips_empty_writes(self, node: ast.If) -> bool:
        """`if mask.any(): scores[mask] = ...` acts as its body alone, so its test links no bins."""
        match node.test:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=mask), attr="any"), args=[], keywords=[]):
                pass
            case ast.Call(func=ast.Attribute(attr="any") as function, args=[ast.Name(id=mask)], keywords=[]):
                if self.value(function).content != "numpy.any":
                    return False
            case _:
                return False
        return not node.orelse and all(self._writes_only_under(mask, each) for each in node.body)

    def _writes_only_under(self, mask: str, node: ast.stmt) -> bool:
        match node:
            case (
                ast.Assign(targets=[ast.Subscript(slice=index)])
                | ast.AugAssign(target=ast.Subscript(slice=index))
            ):
                before = self.arrays.writes
                self._statement(node)
                masked = isinstance(index, ast.Name) and index.id == mask and self.value(index).boolean
                return masked and self.arrays.writes == before + 1
        return False

    def _loop(self, node: ast.For) -> None:
        each, over_bins = self.iterate(node.iter)
        assigned = names_bound(node.target, *node.body)
        if over_bins:
            self._loop_over_bins(node, each, assigned)
            return
        # A round that starts from what any round may leave, and leaves nothing new, stands for them all.
        # It takes two of those, so that a write late in the body is seen by what comes before it.
        settled = 0
        while settled < 2:
            before = self.scope.variables
            self.scope.variables = before | {name: renewed(before[name]) for name in assigned}
            after = self.scope.variables = _merged([before, *self._round(node, renewed(each), over_bins)])
            same = all(outline(before[name]) == outline(after[name]) for name in after)
            settled = settled + 1 if same else 0

    def _loop_over_bins(self, node: ast.For, each: Value, assigned: Variables) -> None:
        """No variable may carry a value from one bin to the next, or out of the loop."""
        self.scope.variables |= assigned
        with self.bin_loop():
            ends = self._round(node, each, over_bins=True)
        require(ends, "a loop that always raises")
        for name, value in (_merged(ends) | assigned).items():
            self.scope.variables[name] = Value(Kind.LIST) if value.kind is Kind.APPENDED else value

    def _round(self, node: ast.For, each: Value, over_bins: bool) -> list[Variables]:
        loops = self._calls[-1].loops
        loops.append(_Loop(over_bins))
        self.assign(node.target, each)
        reached = self.run(node.body)
        return loops.pop().ends + ([self.scope.variables] if reached else [])

    def define(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        signature = node.args
        require(not signature.vararg and not signature.kwarg, "starred parameters")
        positional = signature.posonlyargs + signature.args
        for parameter in positional + signature.kwonlyargs:
            _require_inert(parameter.annotation)
        _require_inert(getattr(node, "returns", None))
        pairs = [
            *zip(positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.value(default).stored() for parameter, default in pairs if default}
        return Value(Kind.FUNCTION, _Function(node, self.scope, defaults))

    def call(self, function: Value, arguments: list[Value], keywords: Variables) -> Value:
        require(function.kind is Kind.FUNCTION, "a call of something unknown")
        require(len(self._calls) <= _MAX_DEPTH and "**" not in keywords, "recursion or starred arguments")
        node = function.content.node
        body: list[ast.stmt] = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
        names = [each.arg for each in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
        given = function.content.defaults | dict(zip(names, arguments, strict=False)) | keywords
        require(given.keys() == set(names), "a call with the wrong arguments")
        variables = names_bound(*body) | {name: value.stored() for name, value in given.items()}
        self._calls.append(_Call())
        with self.inside(Scope(variables, function.content.scope)):
            if self.run(body):
                self._calls[-1].returned.append(Value(Kind.SCALAR))
        returned = self._calls.pop().returned
        require(returned, "a function that always raises")
        result = functools.reduce(either, returned)
        require(not _holds_function(result), "a closure that outlives its call")
        return result


def _merged(paths: list[Variables]) -> Variables:
    return {name: functools.reduce(either, (path[name] for path in paths)) for name in paths[0]}


def _holds_function(value: Value) -> bool:
    return value.kind is Kind.FUNCTION or (
        value.kind is Kind.TUPLE and any(map(_holds_function, value.content))
    )


def _require_inert(annotation: ast.expr | None) -> None:
    """Annotations are run like any expression."""
    active = (ast.Call, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.comprehension)
    require(
        not annotation or not any(isinstance(each, active) for each in ast.walk(annotation)), "an annotation"
    )
