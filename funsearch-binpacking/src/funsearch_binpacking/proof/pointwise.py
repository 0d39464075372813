"""A proved program, run with its maxima and minima watched."""

import ast
import itertools
import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch_binpacking.proof.expressions import Scope, names_bound
from funsearch_binpacking.proof.statements import Prover
from funsearch_binpacking.proof.values import Kind, Unproved, Value, require

_GIVEN = {"np": np, "math": math, "itertools": itertools}
_WATCH = "<watch>"  # No program can spell this name.


class Depends(IntEnum):
    """What must stay the same for the scores of one call to hold for any choice among its rooms."""

    ON_ITEM = 0
    """Only the item. The largest room is always on offer, since some bin is still empty."""
    ON_SMALLEST = 1
    """The smallest room too."""
    ON_ALL = 2
    """Which rooms are on offer, though not their order or how often each occurs."""


def prove(source: str, name: str) -> "Pointwise":
    """Raises `Unproved` unless the function of this name scores each bin by its own room."""
    try:
        tree = ast.parse(source)
        given = {alias: Value(Kind.LIBRARY, module.__name__) for alias, module in _GIVEN.items()}
        prover = Prover(Scope(names_bound(*tree.body) | given))
        prover.run(tree.body)
        function = prover.scope.find(name)
        result = prover.call(function, [Value(Kind.SCALAR), Value(Kind.VECTOR)], {})
    except RecursionError:
        raise Unproved("too deep an expression") from None
    # `name` is what the candidate calls itself, so no other function may be called the same.
    definitions = sum(isinstance(each, ast.FunctionDef) and each.name == name for each in tree.body)
    require(definitions == 1 and function.content.node in tree.body, "a function defined twice")
    require(function.content.node.name == name, "a function under another's name")
    from_list = result.kind in (Kind.LIST, Kind.SCORES)
    require(result.is_whole_vector() or from_list, "a result that is not a score for each bin")
    for call, reduction in prover.arrays.reductions.items():
        _insert_watch(call, reduction)
    return Pointwise(tree, name, from_list)


def _insert_watch(call: ast.Call, reduction: str) -> None:
    """Turn `max(x)` into `max(watch(x, "max"))`, and `x.max()` into `watch(x, "max").max()`."""

    def watched(array: ast.expr) -> ast.expr:
        wrapper = ast.Call(ast.Name(_WATCH, ast.Load()), [array, ast.Constant(reduction)], [])
        return ast.fix_missing_locations(ast.copy_location(wrapper, array))

    if call.args:
        call.args[0] = watched(call.args[0])
    else:
        assert isinstance(call.func, ast.Attribute)
        call.func.value = watched(call.func.value)


class Pointwise:
    """A copy of the program, so the candidate itself is untouched if the general path is needed after all."""

    def __init__(self, tree: ast.Module, name: str, from_list: bool) -> None:
        namespace: dict[str, Any] = {**_GIVEN, _WATCH: self._watch}
        exec(compile(tree, "<table>", "exec", dont_inherit=True), namespace)
        self._function = namespace[name]
        self._from_list = from_list
        self._length = 0
        self._depends = Depends.ON_ITEM

    def __call__(self, item: int, rooms: NDArray[np.int64]) -> tuple[NDArray[Any], Depends]:
        """The scores of these rooms, which rise and end with the capacity."""
        self._length, self._depends = len(rooms), Depends.ON_ITEM
        try:
            scores = np.asarray(self._function(item, rooms))
        except Exception as error:  # Only the general path can tell whether the room at fault ever occurs.
            raise Unproved(f"the program raised {type(error).__name__}") from None
        require(scores.shape == (self._length,) and scores.dtype.kind in "fib", "not a number for each bin")
        if self._from_list:
            # Integers in a list are rounded only if a float is among them.
            sizes = np.abs(scores.astype(np.float64))
            require(not ((sizes >= 2.0**53) & (sizes <= 2.0**64)).any(), "scores that a float may round")
        return scores, self._depends

    def _watch(self, operand: Any, reduction: str) -> Any:
        """An extreme that is reached at a room which is sure to be on offer is the same for every offer."""
        values = np.asarray(operand, bool if reduction in ("any", "all") else None)
        if type(operand) is list and len(set(map(type, operand))) > 1:
            raise Unproved("the type of an extreme depends on the order")
        if values.ndim == 0 or values.size == 0:
            return operand
        extreme = values.item(values.argmax() if reduction in ("max", "any") else values.argmin())
        if values.dtype.kind not in "ib":
            require(values.dtype.kind == "f" and extreme == extreme, "an extreme of NaN or of objects")
            require(extreme or len(set(np.signbit(values[values == 0]))) == 1, "zeros of both signs")
        if len(values) != self._length or extreme not in (values.item(0), values.item(-1)):
            self._depends = Depends.ON_ALL
        elif extreme != values.item(-1):
            self._depends = max(self._depends, Depends.ON_SMALLEST)
        return operand
