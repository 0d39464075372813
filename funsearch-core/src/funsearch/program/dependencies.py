"""Finding the statements that a function needs, and leaving demonstrations and tests behind."""

import ast

from funsearch.program.rules import Rules
from funsearch.program.statements import Statement, statements_in

_LONGEST_CHAIN = 50
# What models use without importing it.
_USUAL_IMPORTS = "\n".join(
    [
        f"import {name}"
        for name in ("bisect", "collections", "functools", "heapq", "numpy", "statistics", "typing")
    ]
    + [
        f"from typing import {name}"
        for name in ("Any", "Dict", "List", "Optional", "Sequence", "Set", "Tuple", "Union")
    ]
    + [
        "from collections import Counter",
        "from collections import defaultdict",
        "from functools import lru_cache",
    ]
)


def with_dependencies(
    function: Statement, own: list[Statement], elsewhere: list[str], rules: Rules
) -> list[Statement]:
    """The function and what it needs, in an order that runs. `elsewhere` is searched for what `own` lacks."""
    own = _without_placeholders(own, function)
    needed = set(function.scan.globals)
    kept, borrowed = _needed(own, needed, function, rules), list[Statement]()
    for block in [*elsewhere, _USUAL_IMPORTS]:
        missing = needed.difference(rules.given, *(each.scan.defines for each in borrowed + kept))
        if not missing:
            break
        if any(name in block for name in missing):
            borrowed = (
                _needed(_without_placeholders(statements_in(block), None), missing, function, rules)
                + borrowed
            )
            needed |= missing
            # The reply may have changed a constant that only a borrowed helper uses.
            kept = _needed(own, needed, function, rules)
    # The reply's own definitions go last, so that they replace any of the same name.
    return borrowed + kept


def _without_placeholders(statements: list[Statement], function: Statement | None) -> list[Statement]:
    """Leave out helpers that are only `...`, and constants that an example below the function sets anew."""
    kept, defined, is_below = [], set[str](), False
    for each in statements:
        match each.node:
            case ast.FunctionDef(body=[ast.Expr(ast.Constant()) | ast.Pass()]) if each is not function:
                continue
            case ast.Assign(targets=[ast.Name(name)], value=value) if is_below and name in defined:
                if not any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(value)):
                    continue
        kept.append(each)
        is_below |= each is function
        defined |= set() if is_below else each.scan.defines
    return kept


def _needed(
    statements: list[Statement], names: set[str], function: Statement, rules: Rules
) -> list[Statement]:
    """The statements that define or fill in `names`, which grows by what those use."""
    own_names = function.scan.defines
    helpers = {each.node.name: each for each in statements if isinstance(each.node, ast.FunctionDef)}

    def provides(statement: Statement) -> bool:
        node, scan = statement.node, statement.scan
        if isinstance(node, ast.FunctionDef):
            return node.name in names and not rules.is_version(node.name) and node.name not in own_names
        if isinstance(node, ast.ImportFrom) and (node.module == "__future__" or "*" in scan.defines):
            return True
        if isinstance(node, ast.Assign):
            # State kept on the function itself, as in `priority.cache = {}`.
            owners = {getattr(target.value, "id", None) for target in scan.assigned_attributes}
            if owners & own_names:
                return True
        if isinstance(node, ast.ClassDef) or (isinstance(node, ast.Try) and scan.imports):
            return not names.isdisjoint(scan.defines) and own_names.isdisjoint(scan.globals)
        match node:
            case ast.Expr(ast.Call(ast.Name(name))) if name in helpers and name not in own_names:
                # A call such as `build_table()`, unless it is a test of the function.
                touched = helpers[name].scan.globals
                if own_names.isdisjoint(touched) and touched & (names - rules.given - helpers.keys()):
                    return True
        if not {"print", "__name__", *own_names}.isdisjoint(scan.globals) or isinstance(node, ast.Assert):
            return False
        return not names.isdisjoint(scan.defines | _changed_in_place(node, names - rules.given))

    kept = {function} & set(statements)
    for _ in range(_LONGEST_CHAIN):
        added = [each for each in statements if each not in kept and provides(each)]
        if not added:
            break
        kept.update(added)
        names.update(*(each.scan.globals for each in added))
    return [each for each in statements if each in kept]


def _changed_in_place(statement: ast.stmt, names: set[str]) -> set[str]:
    """Those of `names` that a statement such as `TABLE[0] = 1` or `TABLE.append(1)` may change."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return set()
    changed = set()
    for node in ast.walk(statement):
        stores = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
        if stores or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
            changed |= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return changed & names
