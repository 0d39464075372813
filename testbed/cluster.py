"""Real Dask schedulers and workers, on loopback or in network namespaces made for the purpose."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

DASK = [sys.executable, "-m", "dask"]
# Dask serves HTTP on every interface unless it is given an address, even with no dashboard.
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Process(subprocess.Popen):
    """A process whose output goes to files."""

    def __init__(self, command, stem, environment):
        self._out, self._err = Path(f"{stem}.out"), Path(f"{stem}.err")
        with self._out.open("w") as out, self._err.open("w") as err:
            super().__init__(list(map(str, command)), stdout=out, stderr=err, env=environment)

    def output(self):
        return self._out.read_text()

    def log(self):
        return self._err.read_text()

    def wait_to_say(self, text):
        wait_for(lambda: self.poll() is not None or text in self.log())
        assert text in self.log(), self.log()

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)


class Cluster(contextlib.ExitStack):
    """Starts processes, and kills them on leaving. `inside` is a command's prefix, as `Network` gives it."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder = Path(folder)
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DASK_")}
        # The profiler and the ticker only burn CPU here.
        quiet = {
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
        }
        self.environment = inherited | quiet | environment

    def start(self, *command, inside=(), **environment):
        stem = self.folder / f"process-{secrets.token_hex(4)}"
        process = Process([*inside, *command], stem, self.environment | environment)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start_scheduler(self, host="127.0.0.1", **options):
        file = self.folder / f"scheduler-{secrets.token_hex(4)}.json"
        place = ["--host", host, "--port", 0, "--scheduler-file", file]
        self.scheduler = self.start(*DASK, "scheduler", *place, *NO_DASHBOARD, **options)
        self.scheduler.wait_to_say("Scheduler at")
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_worker(self, name, host="127.0.0.1", threads=1, **options):
        arguments = ["--name", name, "--host", host, "--nthreads", threads, "--no-nanny", *NO_DASHBOARD]
        return self.start(*DASK, "worker", self.address, *arguments, TMPDIR=str(self.scratch), **options)


class Network(contextlib.ExitStack):
    """A hub and hosts that each reach only the hub. None has a route to this machine's own network."""

    HUB = "10.77.0.1"

    def __init__(self):
        super().__init__()
        self._prefix = f"funsearch-{secrets.token_hex(4)}"
        self._hosts = 0

    def add_hub(self):
        """The prefix that runs a command on the hub, or None if we may not make namespaces."""
        if not shutil.which("ip"):
            return None
        try:
            inside = self._add("hub")
        except subprocess.CalledProcessError:
            return None
        self._ip("hub", f"address add {self.HUB}/32 dev lo")
        return inside

    def add_host(self, name):
        """The prefix that runs a command on a new host, and its address."""
        self._hosts += 1
        inside, subnet = self._add(name), f"10.77.{self._hosts}"
        self._ip("hub", f"link add {name} type veth peer name uplink netns {self._prefix}-{name}")
        for where, device, number in (("hub", name, 1), (name, "uplink", 2)):
            self._ip(where, f"address add {subnet}.{number}/24 dev {device}")
            self._ip(where, f"link set {device} up")
        self._ip(name, f"route add {self.HUB}/32 via {subnet}.1")
        return inside, f"{subnet}.2"

    def cut_off(self, name):
        self._ip(name, "link set uplink down")

    def _add(self, name):
        namespace = f"{self._prefix}-{name}"
        subprocess.run(["ip", "netns", "add", namespace], check=True, capture_output=True)
        self.callback(subprocess.run, ["ip", "netns", "delete", namespace], check=True)
        self._ip(name, "link set lo up")
        return ["ip", "netns", "exec", namespace]

    def _ip(self, name, command):
        subprocess.run(["ip", "-n", f"{self._prefix}-{name}", *command.split()], check=True)
