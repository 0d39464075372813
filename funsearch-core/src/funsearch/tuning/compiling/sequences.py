"""What numba lacks for tuples, lists and sets, and versions of its own functions that compile sooner.

A tuple whose length is not known when compiling is a list here, and a set is a sorted list.
"""

import operator
import sys
from typing import Any

from numba import types

from funsearch.tuning.compiling.jit import Function, by_type, helper, method, overload

_COMPENSATES = sys.version_info >= (3, 12)


def _list_and_tuple(a: Any, b: Any) -> bool:
    return {isinstance(each, types.List) for each in (a, b)} == {True, False} and all(
        isinstance(each, types.List | types.UniTuple) for each in (a, b)
    )


@overload(operator.add)
@overload(operator.iadd)
def _joined(a: Any, b: Any) -> Function | None:
    return (lambda a, b: list(a) + list(b)) if _list_and_tuple(a, b) else None


@overload(operator.eq)
def _equal(a: Any, b: Any) -> Function | None:
    def equal(a: Any, b: Any) -> bool:
        if len(a) != len(b):
            return False
        for at in range(len(a)):  # noqa: SIM110 (numba has no generator expressions)
            if a[at] != b[at]:
                return False
        return True

    return equal if _list_and_tuple(a, b) else None


@overload(operator.ne)
def _unequal(a: Any, b: Any) -> Function | None:
    return (lambda a, b: not a == b) if _list_and_tuple(a, b) else None  # noqa: SIM201


@overload(operator.mul)
def _repeated(a: Any, b: Any) -> Function | None:
    return (lambda a, b: list(a) * b) if isinstance(a, types.UniTuple) and b in types.integer_domain else None


@overload(operator.getitem)
def _part_of_tuple(items: Any, index: Any) -> Function | None:
    if isinstance(items, types.UniTuple) and isinstance(index, types.SliceType):
        return lambda items, index: list(items)[index]
    return None


@method(types.UniTuple, "count")
def _count(items: Any, value: Any) -> Function:
    def count(items: Any, value: Any) -> int:
        found = 0
        for item in items:
            found += item == value
        return found

    return count


@method(types.Array, "tolist")
def _to_list(array: Any) -> Function:
    return lambda array: list(array)


def _set_operation(operation: Function, name: str, result: Function) -> None:
    @overload(operation)
    def choose(a: Any, b: Any) -> Function | None:
        return result if isinstance(a, types.List) and isinstance(b, types.List) else None

    method(types.List, name)(lambda a, b: result)


_set_operation(operator.and_, "intersection", lambda a, b: [item for item in a if item in b])
_set_operation(operator.sub, "difference", lambda a, b: [item for item in a if item not in b])
_set_operation(operator.or_, "union", lambda a, b: distinct(a + list(b)))


@by_type
def total(items: Any) -> Function:
    def plain(items: Any) -> Any:
        result = 0
        for item in items:
            result += item
        return result

    def compensated(items: Any) -> float:
        result = lost = 0.0
        for item in items:
            rough = result + item
            lost += (result - rough) + item if abs(result) >= abs(item) else (item - rough) + result
            result = rough
        return result + lost if abs(lost) < 1e300 else result

    of_floats = isinstance(items, types.List | types.UniTuple) and isinstance(items.dtype, types.Float)
    return compensated if _COMPENSATES and of_floats else plain


@helper
def best(items: Any, keys: Any, largest: bool) -> Any:
    """`max` or `min`, given the key of each item."""
    found = 0
    for at in range(1, len(keys)):
        if keys[at] > keys[found] if largest else keys[at] < keys[found]:
            found = at
    return items[found]


@helper
def best_or(items: Any, keys: Any, largest: bool, default: Any) -> Any:
    return best(items, keys, largest) if len(items) else default


@helper
def ordered(items: Any, keys: Any, reverse: bool) -> Any:
    """`sorted`, given the key of each item. An insertion sort: the lists are short, and it is stable."""
    for end in range(1, len(items)):
        item, key, at = items[end], keys[end], end
        while at and (key > keys[at - 1] if reverse else key < keys[at - 1]):
            items[at], keys[at] = items[at - 1], keys[at - 1]
            at -= 1
        items[at], keys[at] = item, key
    return items


@helper
def in_order(items: Any, reverse: bool) -> Any:
    return ordered(items, items, reverse)


@helper
def distinct(items: Any) -> Any:
    ordered(items, items, False)
    count = min(1, len(items))
    for at in range(1, len(items)):
        if not items[at] == items[count - 1]:  # noqa: SIM201 (numba has `==` for more types)
            items[count] = items[at]
            count += 1
    return items[:count]


@helper
def groups(items: Any) -> Any:
    """`itertools.groupby`."""
    found, start = [], 0
    for end in range(1, len(items) + 1):
        if end == len(items) or items[end] != items[start]:
            found.append((items[start], items[start:end]))
            start = end
    return found


@helper
def transposed(rows: Any) -> Any:
    """`zip(*rows)`."""
    return [[row[at] for row in rows] for at in range(min([len(row) for row in rows]))]


@helper
def running_totals(items: Any) -> Any:
    for at in range(1, len(items)):
        items[at] += items[at - 1]
    return items
