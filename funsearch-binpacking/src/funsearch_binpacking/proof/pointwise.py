"""Proving a program, and running it on offers of rooms."""

import ast
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch_binpacking.proof.expressions import Scope, names_bound
from funsearch_binpacking.proof.extremes import ManyOffers, OneOffer
from funsearch_binpacking.proof.statements import Prover
from funsearch_binpacking.proof.values import Kind, Unproved, Value, require

_GIVEN = {"np": np, "math": math, "itertools": itertools}
_EXTREME = "<extreme>"  # No program can spell a name in angle brackets.
# These change the meaning of a function even where they are never reached.
_PERVASIVE = {ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom}


def prove(source: str, name: str) -> "Pointwise":
    """Raises `Unproved` unless the function of this name scores each bin by its own room."""
    try:
        return _prove(source, name)
    except RecursionError:
        raise Unproved("too deep an expression") from None


def _prove(source: str, name: str) -> "Pointwise":
    tree = ast.parse(source)
    if any(word in source for word in ("global", "nonlocal", "yield")):
        require(_PERVASIVE.isdisjoint(map(type, ast.walk(tree))), "state outside the call")
    given = {alias: Value(Kind.LIBRARY, module.__name__) for alias, module in _GIVEN.items()}
    prover = Prover(Scope(names_bound(*tree.body) | given))
    prover.run(tree.body)
    function = prover.scope.find(name)
    result = prover.call(function, [Value(Kind.SCALAR), Value(Kind.VECTOR)], {})
    # `name` is what the candidate calls itself, so no other function may be called the same.
    definitions = [each for each in tree.body if isinstance(each, ast.FunctionDef) and each.name == name]
    require(definitions == [function.content.node], "several functions of one name")
    from_list = result.kind in (Kind.LIST, Kind.SCORES)
    require(result.is_whole_vector() or from_list, "a result that is not a score for each bin")
    for call, meaning in prover.arrays.redirects.items():
        _redirect(call, meaning)
    return Pointwise(tree, name, from_list)


def _array(entries: Any) -> NDArray[Any]:
    """`np.array` of a list. The last room is always on offer, so its dtype must be that of the whole."""
    array = np.array(entries)
    require(type(entries) is list and np.array(entries[-1:]).dtype == array.dtype, "a list of mixed types")
    return array


# Zeros are one of the things that `np.empty` may hold.
_STAND_INS = {"array": _array, "zeros": np.zeros, "zeros_like": np.zeros_like}


def _redirect(call: ast.Call, meaning: str) -> None:
    """Call a stand-in, or turn `np.max(x)`, `max(x)` and `x.max()` into `extreme(x, "max")`."""
    if meaning not in _STAND_INS:
        array = call.func.value if isinstance(call.func, ast.Attribute) and not call.args else call.args[0]
        call.args = [array, ast.copy_location(ast.Constant(meaning), call)]
    name = f"<{meaning}>" if meaning in _STAND_INS else _EXTREME
    call.func = ast.copy_location(ast.Name(name, ast.Load()), call)


class Pointwise:
    """A copy of the program, so the candidate itself is untouched if the general path is needed after all."""

    def __init__(self, tree: ast.Module, name: str, from_list: bool) -> None:
        self._globals: dict[str, Any] = _GIVEN | {f"<{key}>": each for key, each in _STAND_INS.items()}
        exec(compile(tree, "<table>", "exec", dont_inherit=True), self._globals)
        self._function = self._globals[name]
        self._from_list = from_list

    def scores(self, item: int, rooms: NDArray[np.int64], offers: OneOffer | ManyOffers) -> NDArray[Any]:
        """The rooms of each offer rise, and end with the capacity. The program may overwrite them."""
        self._globals[_EXTREME] = offers.extreme
        try:
            scores = np.asarray(self._function(item, rooms))
        except Exception as error:  # Only the general path can tell whether the room at fault ever occurs.
            raise Unproved(f"the program raised {error!r}") from None
        require(scores.shape == (offers.length,) and scores.dtype.kind in "fib", "not a number for each bin")
        if self._from_list:
            # Integers in a list are rounded only if a float is among them.
            sizes = np.abs(scores.astype(np.float64))
            require(not ((sizes >= 2.0**53) & (sizes <= 2.0**64)).any(), "scores that a float may round")
        return scores
