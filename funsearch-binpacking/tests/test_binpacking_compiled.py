"""The tuner compiles both calling loops together with a candidate."""

import numba
import pytest

import funsearch.tuning.compiling.candidate  # noqa: F401 (it teaches numba `kit.numbers`)
from funsearch import kit
from funsearch_binpacking import histogram, instances, paper


class Compiled(kit.Compiled):
    """Runs only inside a compiled loop."""

    def __init__(self, function):
        self.function = numba.njit(function)

    def __call__(self, *arguments):
        raise AssertionError

    priorities = __call__

    def run_loop(self, loop, arguments):
        return numba.njit(boundscheck=True)(loop)(self.function, *arguments)


def priority(item, array):
    return (array - item) % 7 * 0.5


@pytest.mark.parametrize("problem", [paper, histogram])
def test_a_compiled_loop_packs_as_the_plain_one(problem):
    instance = instances.generate("weibull", items=200, count=1, seed=0)
    (compiled,) = problem.funsearch_solve(Compiled(priority), instance)
    assert compiled.tolist() == problem.funsearch_solve(priority, instance)[0].tolist()
