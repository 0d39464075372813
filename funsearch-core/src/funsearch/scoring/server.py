"""The fork server: a warm process that holds a problem, and never runs a candidate's code itself.

It reads a task from its standard input, then one job at a time, and answers each on its standard output.
"""

import contextlib
import os
import pkgutil
import signal
import sys
import time
import warnings
from typing import BinaryIO, NoReturn

import numpy as np

from funsearch import wire
from funsearch.errors import FunSearchError, Rejected
from funsearch.plugins.problem import Problem
from funsearch.records import Limits, Task
from funsearch.scoring import forking
from funsearch.scoring.confinement import CannotConfine, die_with_parent
from funsearch.scoring.jobs import Bench
from funsearch.scoring.sandbox import Sandbox


def main() -> None:
    die_with_parent()
    # Keep the pipes to ourselves, so that what a plugin prints or reads cannot disturb them.
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    setup = wire.read(requests)
    if setup["background"]:
        os.nice(19)
    try:
        bench = _prepare(Task(**setup["task"]), Limits(**setup["limits"]), requests)
    except FunSearchError as error:
        wire.write(answers, {"error": str(error)})
        return
    wire.write(answers, {"version": bench.problem.version})
    while True:
        job = wire.read(requests)
        wire.write(answers, pkgutil.resolve_name(job["handler"])(bench, **job["arguments"]))
        bench.sandbox.reap()


def _prepare(task: Task, limits: Limits, requests: BinaryIO) -> Bench:
    # A program's warnings would cost time and say nothing; the scores are the same.
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    problem = Problem(task)
    problem.settle()
    _warm_up(problem, limits.seconds)
    if caching := sys.modules.get("numba.core.caching"):
        # The cache is pickled, so children may not write it. They must still be able to compile.
        caching.Cache.save_overload = lambda *_: None
    for name in [name for name in os.environ if not name.endswith("_THREADS")]:
        del os.environ[name]
    sandbox = Sandbox(limits, problem.readable, hang_up=requests.fileno())
    forking.prepare()
    try:
        with sandbox.child(lambda send: send(True)) as child:
            child.receive(time.monotonic() + 60)
    except Rejected as error:
        raise CannotConfine(f"a trial child failed ({error})", "Allow Landlock and seccomp here") from None
    return Bench(problem, sandbox)


def _warm_up(problem: Problem, seconds: float) -> None:
    """Load the kernels here, so that no child has to."""

    def give_up(*_: object) -> NoReturn:
        raise TimeoutError

    for instance in problem.instances:
        if problem.warms_itself:
            problem.warm_up(instance)
            continue
        # The seed is the plugin's own code. If it fails, scoring it will say how.
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds + 10)
        with contextlib.suppress(Exception, SystemExit):
            solution = problem.solve(problem.load(problem.seed), instance)
            problem.evaluate(wire.decode(wire.encode(solution)), instance)
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        main()
    os._exit(0)
