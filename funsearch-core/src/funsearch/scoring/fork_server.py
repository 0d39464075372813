"""The fork server: a warm process that holds a problem, and never runs a candidate's code itself.

It reads a task from its standard input, then one job at a time, and answers each on its standard output.
"""

import contextlib
import os
import pkgutil
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from funsearch import wire
from funsearch.errors import FunSearchError, PluginError
from funsearch.problems.load import load_problem
from funsearch.problems.problem import Problem
from funsearch.records import Limits, Task
from funsearch.sandbox import forking, orphans, own_time
from funsearch.sandbox.children import Caller, one_line
from funsearch.sandbox.choice import proven_sandbox
from funsearch.scoring import score  # noqa: F401  (Or each child would import it.)
from funsearch.scoring.jobs import ANSWER_FOLLOWS, STILL_WAITING, Server
from funsearch.signals import STOP_SIGNALS


def main() -> None:
    coordinator = os.getppid()
    orphans.die_with(coordinator)
    # A batch system signals every process of a job. The coordinator stops us, and no program is blamed.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    orphans.guard_group(coordinator)
    # Keep the pipes to ourselves, so that what a plugin prints or reads cannot disturb them.
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    setup = wire.read(requests)

    def report(value: Any) -> Any:
        _answer(answers, {"report": value})
        return wire.read(requests)

    caller = Caller(requests.fileno(), partial(os.write, answers.fileno(), STILL_WAITING))
    try:
        server = _prepare(Task(**setup["task"]), Limits(**setup["limits"]), caller, report)
    except FunSearchError as error:
        _answer(answers, {"error": str(error), "blames_plugin": isinstance(error, PluginError)})
        return
    _answer(answers, {"version": server.problem.version})
    while True:
        _answer(answers, _handle(server, wire.read(requests)))


def _answer(answers: BinaryIO, message: dict[str, Any]) -> None:
    answers.write(ANSWER_FOLLOWS)
    wire.write(answers, message)


def _handle(server: Server, job: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": pkgutil.resolve_name(job["handler"])(server, **job["arguments"])}
    except Exception as error:  # Whoever gave the job reports it.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}, line {place.lineno}"
        return {"raised": f"{type(error).__name__}: {one_line(str(error))} ({where})"}


def _prepare(task: Task, limits: Limits, caller: Caller, report: Callable[[Any], Any]) -> Server:
    # A program's warnings would cost time and say nothing; the scores are the same.
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    problem = load_problem(task, in_worker=True)
    problem.settle()
    _warm_up(problem, limits.seconds)
    if caching := sys.modules.get("numba.core.caching"):
        # The cache is pickled, so children may not write it. They must still be able to compile.
        caching.Cache.save_overload = lambda *_: None
    sandbox = proven_sandbox(limits, problem.readable, caller, threads=problem.is_search)
    for name in [name for name in os.environ if not name.endswith("_THREADS")]:
        del os.environ[name]
    forking.prepare()
    return Server(problem, sandbox, report)


def _warm_up(problem: Problem, seconds: float) -> None:
    """Load the kernels here, so that no child has to."""
    for instance in problem.instances:
        if problem.warms_itself:
            problem.warm_up(instance)
        if problem.warms_itself or problem.is_search:
            continue
        # The seed is the plugin's own code. If it fails, scoring it will say how.
        with contextlib.suppress(Exception, SystemExit), own_time.limited_to(seconds + 10):
            solution = problem.solve(problem.load(problem.seed), instance)
            problem.evaluate(wire.decode(wire.encode(solution)), instance)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        main()
    os._exit(0)
