import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from funsearch import kit
from testbed import baseline

_SHORT = st.sampled_from([0.0, -0.0, 1.0, -1.0, 0.5, np.nan, -np.nan, np.inf, -np.inf])


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(_SHORT, min_size=1) | st.lists(_SHORT | st.floats() | st.floats(1, 1 + 1e-9), min_size=1))
def test_order_is_that_of_repeated_argmax(values):
    assert kit.descending(np.array(values)).tolist() == baseline.greedy(values, lambda *_: [])


@pytest.mark.parametrize(
    "value",
    [True, 2**70 + 1, np.float32(0.1), np.uint64(2**64 - 1), np.array(2.5), Fraction(1, 3), Decimal("0.1")],
)
def test_any_real_number_is_a_priority(value):
    assert kit.priorities(lambda _: value, range(2)).tolist() == [float(value)] * 2


@pytest.mark.parametrize("value", [None, "1", b"1", [1], (1, 2), np.ones(1), 1j, np.complex64(1), 10**400])
def test_anything_else_rejects_the_program(value):
    with pytest.raises(kit.Rejected) as rejection:
        kit.priorities(lambda at: value if at == 9_999 else 0.0, range(10_000))
    assert rejection.value.status == kit.Status.BAD_PRIORITY


def test_stop_iteration_does_not_end_the_elements():
    with pytest.raises(kit.Rejected, match="StopIteration"):
        kit.rank(lambda _, source: next(source), kit.Grid(2, 3), iter([1, 2]))


def test_elements_are_tuples_of_python_integers():
    grid = kit.Grid(3, 2)
    rows = kit.Rows(grid.vectors(np.arange(len(grid))))
    assert repr(list(rows)) == repr(list(grid)) == repr(list(itertools.product(range(3), repeat=2)))
