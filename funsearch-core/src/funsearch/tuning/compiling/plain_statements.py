"""Rewrites of the statements that numba does not take. `rewriting` then does the expressions."""

import ast
from typing import Any

from funsearch.tuning.compiling.snippets import definition, expression, statements

# Compiled code cannot be interrupted, so a loop that a variant makes endless must end itself.
_MAX_TURNS = 1_000_000


class PlainStatements(ast.NodeTransformer):
    """Imports are carried out at once, into `names`."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names
        self._yields = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.decorator_list, node.returns = [], None
        for argument in node.args.args:
            argument.annotation = None
        outer, self._yields = self._yields, False
        self.generic_visit(node)
        if self._yields:
            node.body = [*statements("_yielded = []"), *node.body, *statements("return _yielded")]
        self._yields = outer
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        exec(ast.unparse(node), self._names)
        return ast.Pass()

    visit_ImportFrom = visit_Import

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return self.visit(ast.Assign([node.target], node.value, lineno=0)) if node.value else ast.Pass()

    def visit_Assign(self, node: ast.Assign) -> Any:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
                return definition(name, function)
            case ast.Assign(targets=[ast.Tuple(elts=targets)]) if ast.Starred in map(type, targets):
                return _unpacked(targets, node.value)
            case ast.Assign(
                [ast.Tuple(targets)], ast.Subscript(ast.Name(name), ast.Slice(step=None) as part)
            ):
                return _unpacked_slice(targets, name, part)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        match node.target:
            # In place, numba neither compares the two lengths nor minds an overlap.
            case ast.Subscript(slice=ast.Slice()):
                part = ast.unparse(node.target)
                return statements(f"{part} = A", A=ast.BinOp(expression(part), node.op, node.value))
        return node

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Constant() | ast.Call(func=ast.Name(id="print")):
                return ast.Pass()
            case ast.Yield(value=ast.expr() as item):
                self._yields = True
                return statements("_yielded.append(X)", X=item)
            case ast.Call(func=ast.Attribute(value=items, attr="add"), args=[item]):
                return statements("if X not in S: S.append(X)", S=items, X=item)
            case ast.Call(func=ast.Attribute(value=items, attr="sort"), keywords=keywords):
                in_order = ast.Call(ast.Name("sorted", ast.Load()), [items], keywords)
                return statements("S[:] = NEW", S=items, NEW=in_order)
        return node

    def visit_If(self, node: ast.If) -> Any:
        self.generic_visit(node)
        match node.test:
            # numba loses track of a name that `:=` sets in a condition.
            case ast.Compare(left=ast.NamedExpr(target=ast.Name(id=name), value=value)):
                node.test.left = expression(name)
                return [*statements(f"{name} = A", A=value), node]
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        node.type, node.name = expression("Exception"), None
        return self.generic_visit(node)

    def visit_While(self, node: ast.While) -> Any:
        self.generic_visit(node)
        turns = f"_turns{node.lineno}"
        node.body[:0] = statements(f"{turns} += 1\nif {turns} > {_MAX_TURNS}: raise TimeoutError")
        return [*statements(f"{turns} = 0"), node]


def _unpacked_slice(targets: list[ast.expr], name: str, part: ast.Slice) -> list[ast.stmt]:
    """`a, b = items[i : i + 2]`, without making the slice."""
    ends = {"A": part.lower or ast.Constant(None), "B": part.upper or ast.Constant(None)}
    items = "".join(f"{name}[_from + {at}], " for at in range(len(targets)))
    return statements(
        f"_from, _to, _step = slice(A, B).indices(len({name}))\n"
        f"if _to - _from != {len(targets)}: raise ValueError\n"
        f"{ast.unparse(ast.Tuple(targets, ast.Store()))} = {items}",
        **ends,
    )


def _unpacked(targets: list[ast.expr], value: ast.expr) -> list[ast.stmt]:
    """`first, *rest = value`, by index."""
    star, lines = list(map(type, targets)).index(ast.Starred), ["_items = list(A)"]
    for at, target in enumerate(targets):
        from_end = at - len(targets)
        index = at if at < star else from_end if at > star else f"{at}:{from_end + 1 or ''}"
        lines.append(f"{ast.unparse(target).lstrip('*')} = _items[{index}]")
    return statements("\n".join(lines), A=value)
