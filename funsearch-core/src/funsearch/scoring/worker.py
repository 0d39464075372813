"""The coordinator's end of one fork server."""

import contextlib
import os
import select
import site
import subprocess
import sys
from dataclasses import asdict
from typing import Any

from funsearch import wire
from funsearch.errors import FunSearchError
from funsearch.records import Limits, Task
from funsearch.scoring.jobs import Job, WorkerLost

_ATTEMPTS = 3
# Time on top of a job's own limits, for the plugin's `evaluate`, which the sandbox does not time.
_GRACE_SECONDS = 120
# Where Python and its libraries are. No other variable reaches the server, so no key does.
_PASSED_ON = ("PYTHONPATH", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "TMPDIR")
# A confined child cannot start threads, and a library that waits for one would hang.
_THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Worker:
    """Runs one job at a time, starting its server when needed. The server dies with the thread that started it."""

    def __init__(self, task: Task, limits: Limits, version: str, *, background: bool = False) -> None:
        self._setup = {"task": asdict(task), "limits": asdict(limits), "background": background}
        self._version = version
        self._server: subprocess.Popen[bytes] | None = None
        self._closed = False

    def start(self) -> None:
        """Start the server if it is not running. Raises `FunSearchError` if it cannot serve this task."""
        for _ in range(_ATTEMPTS):
            if self._closed:
                raise FunSearchError("the worker has been closed")
            if self._server and self._server.poll() is None:
                return
            self._stop()
            self._server = _spawn()
            try:
                answer = self._ask(self._setup, None)
            except (EOFError, OSError):
                self._stop()
                continue
            if answer.get("version") == self._version:
                return
            self._stop()
            raise FunSearchError(
                answer.get("error") or f"the worker has {answer['version']}, but the run uses {self._version}"
            )
        raise FunSearchError("a worker died while loading the problem; its own messages are above")

    def run(self, job: Job) -> Any:
        """A server that is killed is not the program's fault, so the job runs again in a new one."""
        for _ in range(_ATTEMPTS):
            self.start()
            try:
                return self._ask({"handler": job.handler, "arguments": job.arguments}, job.seconds)
            except TimeoutError:
                self._stop()
                raise WorkerLost(f"funsearch_evaluate of {self._version} did not return in time") from None
            except (EOFError, OSError):
                self._stop()
        raise WorkerLost(
            f"the worker died {_ATTEMPTS} times on this program, in the hooks of {self._version}"
        )

    def close(self) -> None:
        """May be called from any thread."""
        self._closed = True
        if server := self._server:
            server.kill()
            server.wait()

    def _ask(self, message: object, seconds: float | None) -> Any:
        assert self._server and self._server.stdin and self._server.stdout
        wire.write(self._server.stdin, message)
        poll = select.poll()
        poll.register(self._server.stdout, select.POLLIN)
        if not poll.poll(None if seconds is None else min(2 * seconds + _GRACE_SECONDS, 1e6) * 1000):
            raise TimeoutError
        return wire.read(self._server.stdout)

    def _stop(self) -> None:
        if server := self._server:
            self._server = None
            server.kill()
            with contextlib.suppress(BrokenPipeError), server:
                pass  # Leaving the block closes the pipes and collects the process.


def _spawn() -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= dict.fromkeys(_THREAD_COUNTS, "1")
    # A fixed hash seed, since the order of a set of strings could change a score.
    environment |= {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONUSERBASE": site.getuserbase()}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "funsearch.scoring.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        # Ctrl-C is for the coordinator. A new session would be scheduled apart, and `nice` would do nothing.
        process_group=0,
    )
