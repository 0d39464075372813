"""The coordinator's end of one fork server."""

import contextlib
import math
import os
import select
import signal
import site
import subprocess
import sys
from dataclasses import asdict
from typing import Any

from funsearch import wire
from funsearch.errors import FunSearchError, PluginError
from funsearch.records import Limits, Task
from funsearch.sandbox.orphans import kill_group
from funsearch.sandbox.own_time import TICK, Stopwatch
from funsearch.sandbox.proof import clean_up_after
from funsearch.scoring.jobs import ANSWER_FOLLOWS, STILL_WAITING, Job, OnReport, WorkerLost

_ATTEMPTS = 3
# Time on top of a job's own limits, for the plugin's `evaluate`, which the sandbox does not time.
_GRACE_SECONDS = 120
# Where Python and its libraries are. No other variable reaches the server, so no key does.
_PASSED_ON = ("PYTHONPATH", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "TMPDIR")
# A confined child cannot start threads, and a library that waits for one would hang.
_THREAD_COUNTS = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _Stalled(OSError):
    """Somebody stopped the server, and has not continued it."""


class Worker:
    """Runs one job at a time, starting its server when needed. The server dies with the thread that started it."""

    def __init__(self, task: Task, limits: Limits, version: str) -> None:
        self._setup = {"task": asdict(task), "limits": asdict(limits)}
        self._version = version
        self._server: subprocess.Popen[bytes] | None = None
        self._closed = self._is_starting = False

    def start(self) -> None:
        """Start the server if it is not running. Raises `FunSearchError` if it cannot serve this task."""
        for _ in range(_ATTEMPTS):
            if self._closed:
                raise FunSearchError("the worker has been closed")
            if self._server and self._server.poll() is None:
                return
            self._stop()
            self._is_starting = True
            self._server = _spawn()
            try:
                answer = self._ask(self._setup, math.inf)
            except (EOFError, OSError):
                cause = self._cause_of_death()
                self._stop()
                continue
            if answer.get("version") == self._version:
                self._is_starting = False
                return
            self._stop()
            raise (PluginError if answer.get("blames_plugin") else FunSearchError)(
                answer.get("error") or f"the worker has {answer['version']}, but the run uses {self._version}"
            )
        raise FunSearchError(
            f"a worker died while loading the problem: {cause}. Any messages of its own are above"
        )

    def run(self, job: Job, on_report: OnReport | None = None) -> Any:
        """A server that is killed is not the program's fault, so the job runs again in a new one."""
        request = {"handler": job.handler, "arguments": job.arguments}
        patience = 2 * job.seconds + _GRACE_SECONDS
        for _ in range(_ATTEMPTS):
            self.start()
            try:
                answer = self._ask(request, patience)
                while "report" in answer:
                    answer = self._ask(on_report(answer["report"]) if on_report else None, patience)
            except TimeoutError:
                self._stop()
                raise WorkerLost(f"funsearch_evaluate of {self._version} did not return in time") from None
            except _Stalled:
                cause = "it was stopped, and never continued"
            except (EOFError, OSError):
                cause = self._cause_of_death()
            else:
                if "result" in answer:
                    return answer["result"]
                cause = answer["raised"]
            self._stop()
        raise WorkerLost(f"the worker died {_ATTEMPTS} times on this program, with {self._version}: {cause}")

    def close(self) -> None:
        """May be called from any thread."""
        self._closed = True
        if server := self._server:
            _kill(server)
            server.wait()
            if self._is_starting:
                clean_up_after(server.pid)

    def _ask(self, message: object, seconds: float) -> Any:
        """Raises `TimeoutError` once the server has been silent for `seconds` of its own time."""
        assert self._server and self._server.stdin and self._server.stdout
        wire.write(self._server.stdin, message)
        poll = select.poll()
        poll.register(self._server.stdout, select.POLLIN)
        silence = Stopwatch(self._server.pid)
        while silence.seconds <= seconds:
            if poll.poll(TICK * 1000):
                # Unbuffered, or the answer could wait in the buffer, where `poll` does not look.
                sign = os.read(self._server.stdout.fileno(), 1)
                if sign == ANSWER_FOLLOWS:
                    return wire.read(self._server.stdout)
                if sign != STILL_WAITING:
                    raise EOFError
                silence = Stopwatch(self._server.pid)
            silence.tick()
            if silence.stalled:
                raise _Stalled
        raise TimeoutError

    def _cause_of_death(self) -> str:
        """If the server is already exiting, the kill does not change its status."""
        assert self._server
        _kill(self._server)
        code = self._server.wait()
        return f"it exited with code {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"

    def _stop(self) -> None:
        if server := self._server:
            self._server = None
            _kill(server)
            with contextlib.suppress(BrokenPipeError), server:
                pass  # Leaving the block closes the pipes and collects the process.


def _kill(server: subprocess.Popen[bytes]) -> None:
    """With all that it started. Once the server has been collected, its number may be another's."""
    if server.returncode is None:
        kill_group(server.pid)


def _spawn() -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= dict.fromkeys(_THREAD_COUNTS, "1")
    # A fixed hash seed, since the order of a set of strings could change a score.
    environment |= {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONUSERBASE": site.getuserbase()}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "funsearch.scoring.fork_server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        # Ctrl-C is for the coordinator, and the group can be killed as one.
        process_group=0,
    )
