"""The calls that numba cannot compile as they are, each with what to write in its place.

A replacement is Python source. In it, `A`, `B` and `C` stand for the call's arguments, a keyword in
capitals for that keyword's value, and `_s`, `_t` and `_n` for the modules `sequences`, `tables` and `numerics`.
"""

import collections
import itertools
import math
import operator
import statistics
from typing import Any

import numpy as np

# By function, and then by the form of the call: the number of plain arguments, and the keywords in order.
REPLACEMENTS: dict[Any, dict[str, str]] = {
    tuple: {"1": "list(A)", "0": "[]"},
    list: {"0": "[]"},
    set: {"1": "_s.distinct(list(A))", "0": "[]"},
    frozenset: {"1": "set(A)"},
    sum: {"1": "_s.total(A)", "2": "B + sum(A)", "1 start": "START + sum(A)"},
    any: {"1": "any(_x for _x in A)"},
    all: {"1": "all(_x for _x in A)"},
    reversed: {"1": "list(A)[::-1]"},
    enumerate: {"1 start": "enumerate(A, START)"},
    zip: {"2 strict": "zip(A, B)"},
    map: {"2": "[A(_x) for _x in B]", "3": "[A(_x, _y) for _x, _y in zip(B, C)]"},
    filter: {"2": "[_x for _x in B if A(_x)]"},
    pow: {"2": "A ** B", "3": "_n.power_modulo(A, B, C)"},
    sorted: {
        "1": "sorted(A, reverse=False)",
        "1 reverse": "_s.in_order(list(A), REVERSE)",
        "1 key": "sorted(A, key=KEY, reverse=False)",
        "1 key reverse": "_s.ordered(list(A), [KEY(_x) for _x in A], REVERSE)",
    },
    next: {"1": "list(A)[0]", "2": "(list(A) + [B])[0]"},
    int: {"2": "_n.parsed(A, B)"},
    dict: {"0": "{}", "1": "_t.from_pairs(list(A))"},
    collections.Counter: {"1": "_t.counted(A)", "0": "_t.table([0][:0], [0][:0], True)"},
    collections.defaultdict: {"1": "_t.table([0][:0], [A(0)][:0], True)"},
    itertools.groupby: {"1": "_s.groups(list(A))"},
    itertools.accumulate: {"1": "_s.running_totals(list(A))"},
    itertools.pairwise: {"1": "list(zip(A, list(A)[1:]))"},
    itertools.chain: {"2": "list(A) + list(B)"},
    itertools.product: {
        "2": "[(_x, _y) for _x in A for _y in B]",
        "3": "[(_x, _y, _z) for _x in A for _y in B for _z in C]",
    },
    math.log: {"2": "_math.log(A) / _math.log(B)"},
    math.pow: {"2": "float(A) ** B"},
    math.prod: {"1": "_n.product(A)"},
    math.fsum: {"1": "float(sum(A))"},
    math.comb: {"2": "_n.choose(A, B)"},
    math.factorial: {"1": "_n.product(range(1, A + 1))"},
    math.isqrt: {"1": "int(_math.sqrt(A))"},
    math.dist: {"2": "_math.sqrt(sum((_x - _y) ** 2 for _x, _y in zip(A, B)))"},
    statistics.mean: {"1": "_np.mean(list(A))"},
    statistics.fmean: {"1": "_np.mean(list(A))"},
    statistics.pvariance: {"1": "_np.var(list(A))"},
    statistics.pstdev: {"1": "_np.std(list(A))"},
    statistics.median: {"1": "_np.median(list(A))"},
    np.array: {
        "1": "_n.as_array(A).copy()",
        "2": "_n.as_array(A).astype(B)",
        "1 dtype": "_n.as_array(A).astype(DTYPE)",
    },
    np.asarray: {"1": "_n.as_array(A)", "1 dtype": "_n.as_array(A).astype(DTYPE)"},
    np.fromiter: {"2": "_np.array(list(A), B)", "1 dtype": "_np.array(list(A), DTYPE)"},
    np.sum: {"1": "_n.array_sum(_n.as_array(A))"},
    np.mean: {"1": "_n.mean(_n.as_array(A))"},
    np.var: {"1": "_n.variance(_n.as_array(A))"},
    np.std: {"1": "_math.sqrt(_np.var(A))"},
    np.count_nonzero: {"1": "(_n.as_array(A) != 0).sum()"},
    np.dot: {"2": "_n.dot(_n.as_array(A), _n.as_array(B))"},
    np.inner: {"2": "_np.dot(A, B)"},
    np.matmul: {"2": "_np.dot(A, B)"},
    np.linalg.norm: {
        "1": "_n.norm(_n.as_array(A))",
        "2": "_np.sum(_np.abs(A) ** B) ** (1 / B)",
        "1 ord": "_np.linalg.norm(A, ORD)",
    },
    np.average: {"1 weights": "_np.sum(_n.as_array(A) * WEIGHTS) / _np.sum(WEIGHTS)"},
    np.array_equal: {"2": "list(A) == list(B)"},
    np.isin: {"2": "_np.array([_x in B for _x in A])"},
    np.tile: {"2": "_np.array(list(A) * B)"},
    np.power: {"2": "_n.as_array(A) ** _n.as_array(B)"},
    np.where: {"3": "_n.where(A, _n.as_array(B), _n.as_array(C))"},
    np.clip: {"3": "_np.minimum(_np.maximum(A, B), C)"},
    np.roll: {"2": "_n.rolled(_n.as_array(A), B)"},
    np.append: {"2": "_n.joined(_n.as_array(A), _n.as_array(B))"},
    np.sort: {"1": "_n.as_array(sorted(A))"},
    np.argsort: {"1": "_n.as_array(_s.ordered(list(range(len(A))), list(A), False))"},
    np.unique: {
        "1": "_n.as_array(set(A))",
        "1 return_counts": "(_np.unique(A), _n.as_array(_t.counted(sorted(A)).values()))",
    },
    np.diff: {
        "1": "_n.differences(_n.as_array(A))",
        "1 append": "_np.diff(_np.append(A, APPEND))",
        "1 prepend": "_np.diff(_np.append(PREPEND, A))",
    },
}
for _function, _largest in ((max, True), (min, False)):
    REPLACEMENTS[_function] = {
        "1 default": f"_s.best_or(list(A), list(A), {_largest}, DEFAULT)",
        "1 key": f"_s.best(list(A), [KEY(_x) for _x in A], {_largest})",
        "1 default key": f"_s.best_or(list(A), [KEY(_x) for _x in A], {_largest}, DEFAULT)",
    }

METHODS: dict[str, dict[str, str]] = {
    "sum": {"0": "_np.sum(SELF)"},
    "mean": {"0": "_np.mean(SELF)"},
    "var": {"0": "_np.var(SELF)"},
    "std": {"0": "_np.std(SELF)"},
    "dot": {"1": "_np.dot(SELF, A)"},
    "clip": {"2": "_np.clip(SELF, A, B)"},
    "bit_count": {"0": "_n.ones_in(SELF)"},
    "total": {"0": "sum(SELF.values())"},
    "issubset": {"1": "all(_x in A for _x in SELF)"},
    "isdisjoint": {"1": "not any(_x in A for _x in SELF)"},
}

# Along an axis of a matrix, these work on each row or column in turn.
for _name in (
    "max",
    "min",
    "mean",
    "std",
    "var",
    "any",
    "all",
    "prod",
    "ptp",
    "count_nonzero",
    "linalg.norm",
):
    _along = f"_np.array([_np.{_name}(_x) for _x in _n.lines(A, AXIS)])"
    REPLACEMENTS.setdefault(operator.attrgetter(_name)(np), {})["1 axis"] = _along
    METHODS.setdefault(_name, {})["0 axis"] = f"_np.{_name}(SELF, axis=AXIS)"
for _name, _form, _rest in (("roll", "2", ", B"), ("diff", "1", ""), ("sort", "1", ""), ("cumsum", "1", "")):
    _along = f"_n.lines(_np.array([_np.{_name}(_x{_rest}) for _x in _n.lines(A, AXIS)]), AXIS)"
    REPLACEMENTS.setdefault(getattr(np, _name), {})[f"{_form} axis"] = _along
for _ufunc, _sign in ((np.add, "+"), (np.subtract, "-"), (np.multiply, "*")):
    REPLACEMENTS[_ufunc.outer] = {"2": f"_n.as_array(A)[:, None] {_sign} _n.as_array(B)"}


def selections(function: object, length: int) -> str | None:
    """The replacement for one of itertools' ways to choose `length` items from `A`."""
    starts = {itertools.combinations: "_i{} + 1", itertools.combinations_with_replacement: "_i{}"}
    if function not in (*starts, itertools.permutations, itertools.product):
        return None
    loops = ""
    for at in range(length):
        start = starts[function].format(at - 1) if at and function in starts else "0"
        loops += f" for _i{at} in range({start}, len(_all))"
        if function is itertools.permutations:
            loops += "".join(f" if _i{at} != _i{earlier}" for earlier in range(at))
    chosen = "".join(f"_all[_i{at}], " for at in range(length))
    return f"[({chosen}) for _all in (list(A),){loops}]"
