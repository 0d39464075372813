import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from random import Random

import psutil
import pytest

import funsearch
from testbed import FUNSEARCH, baseline, cli
from testbed.mock_model import MockModel, capset_program, fenced

ROUNDS = int(os.environ.get("FUNSEARCH_KILL_ROUNDS", "25"))


def start(*arguments):
    return psutil.Popen(
        [*FUNSEARCH, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def descendants(pid, depth):
    """Faster than psutil, which a child that lives for milliseconds would escape."""
    found = []
    with contextlib.suppress(OSError):
        found = [
            int(each)
            for file in Path(f"/proc/{pid}/task").glob("*/children")
            for each in file.read_text().split()
        ]
    return found if depth == 1 else [each for child in found for each in descendants(child, depth - 1)]


def all_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_for(lambda: all(map(is_gone, processes)), 10)


def stored(out):
    with contextlib.closing(sqlite3.connect(out / "run.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = db.execute(
            "SELECT id, reply, score FROM samples JOIN texts ON sample = id WHERE origin = 'model'"
        )
        return {id: (reply, score) for id, reply, score in rows}


@pytest.mark.timeout(0)
def test_kill_9_at_random_moments_loses_nothing(tmp_path):
    rng, known, seen = Random(ROUNDS), {}, []
    with MockModel(delay=0.05) as server:
        limits = ["--samples", 10**6, "--workers", 2, "--concurrency", 2, "--no-tune"]
        run = start("run", "capset", "-i", "n=6", *server.options, *limits, "--out", tmp_path)
        for _ in range(ROUNDS):
            asked = len(server.requests)
            wait_for(lambda asked=asked: len(server.requests) > asked)
            time.sleep(rng.random() * 0.2)
            seen += run.children(recursive=True)
            victim = rng.choice(["coordinator", "server", "child"])
            if victim == "coordinator":
                run.kill()
                run.communicate()
                all_gone(seen)
                now = stored(tmp_path)
                assert all(
                    now[id][0] == reply and score in (None, now[id][1])
                    for id, (reply, score) in known.items()
                )
                known, run = now, start("resume", tmp_path)
                continue
            with contextlib.suppress(ProcessLookupError):
                found = wait_for(partial(descendants, run.pid, 1 if victim == "server" else 2))
                os.kill(rng.choice(found), signal.SIGKILL)
        run.kill()
        run.communicate()
        total = len(stored(tmp_path)) + 7
        assert cli("resume", tmp_path, "--samples", total).returncode == 0
    all_gone(seen)
    result = funsearch.open_run(tmp_path)
    assert result.summary().outcomes == {"ok": total}
    replies = [reply for reply, _ in stored(tmp_path).values()]
    assert len(set(replies)) == total and set(replies) <= set(server.sent)
    for sample in rng.sample(list(result.samples()), 50):
        namespace = {}
        exec(sample.code, namespace)
        assert sample.score == baseline.capset(namespace["priority"], 6)


def test_the_cost_cap_holds_across_kills(tmp_path):
    with MockModel(delay=0.05) as server:
        prices = ["--input-price", 2, "--output-price", 10, "--max-cost", 0.2, "--no-tune"]
        arguments = ["run", "capset", "-i", "n=4", *server.options, *prices, "--out", tmp_path]
        for requests in (4, 8, 12):
            run = start(*arguments)
            wait_for(lambda requests=requests: len(server.usage) >= requests)
            run.kill()
            run.communicate()
            arguments = ["resume", tmp_path]
        assert "--max-cost" in cli(*arguments).stdout
    assert (
        0.16
        <= sum(2 * each["prompt_tokens"] + 10 * each["completion_tokens"] for each in server.usage) / 1e6
        <= 0.2
    )


@pytest.mark.parametrize(
    ("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129), (signal.SIGKILL, -9)]
)
def test_stopping_while_programs_and_requests_hang(tmp_path, how, code):
    def reply(k):
        return fenced(f"def priority(el, n):\n    while True: n = {k}\n    return 0\n")

    with MockModel(reply, intercept=lambda number, _: time.sleep(60) if number else None) as server:
        options = ("--samples", 1000, "--workers", 2, "--timeout", "10m", "--out", tmp_path)
        run = start("run", "capset", *server.options, *options)
        family = wait_for(
            lambda: len(server.requests) > 1 and len(found := run.children(True)) >= 4 and found
        )
        second = cli("resume", tmp_path)
        assert second.returncode == 1 and "another process" in second.stderr
        run.send_signal(how)
        assert run.wait(20) == code
    all_gone(family)
    assert "Traceback" not in run.stderr.read()
    summary = funsearch.open_run(tmp_path).summary()
    assert summary.outcomes == {"pending": 4}
    assert summary.stopped_by == (None if how == signal.SIGKILL else "interrupt")


def test_a_run_under_nohup_outlives_a_hang_up_and_a_closed_pipe(tmp_path):
    with MockModel(delay=0.05) as server:
        options = ["--samples", "40", "--concurrency", "1", "--no-tune", "--out", tmp_path]
        command = ["nohup", *FUNSEARCH, "run", "capset", "-i", "n=5", *server.options, *options]
        run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        run.stdout.close()
        wait_for(lambda: server.requests)
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == 141
    summary = funsearch.open_run(tmp_path).summary()
    assert (summary.samples, summary.stopped_by) == (40, "samples")


@pytest.mark.timeout(900)
def test_stopping_while_the_local_model_writes(tmp_path):
    def is_asking(out):
        with contextlib.suppress(funsearch.FunSearchError):
            return funsearch.open_run(out).summary().models

    run = start("run", "capset", "-i", "n=3", "--workers", 1, "--out", tmp_path / "a")
    wait_for(lambda: is_asking(tmp_path / "a"), 800)
    run.send_signal(signal.SIGINT)
    assert run.wait(20) == 130
    # Here the time runs out while the first request is still going.
    script = "import funsearch; funsearch.search('capset', 'n=3', time=1, instructions='Be brief. ' * 100, out='b')"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_a_full_disk_stops_the_run_with_what_was_stored_intact(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    with MockModel() as server:
        options = ["--samples", 600, "--no-tune", "--out", tmp_path]
        done = cli("run", "capset", "-i", "n=4", *server.options, *options, preexec_fn=limit_files)
        assert done.returncode == 1 and "is full" in done.stderr.splitlines()[-1]
        assert "Traceback" not in done.stderr and f"run `funsearch resume {tmp_path}`" in done.stderr
        before = stored(tmp_path)
        assert 0 < len(before) < 600
        assert funsearch.resume(tmp_path).summary().outcomes == {"ok": 600}
    assert all(stored(tmp_path)[id][0] == reply for id, (reply, _) in before.items())


@pytest.fixture
def old_run(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored_runs/format-1", tmp_path / "run")
    return tmp_path / "run"


def test_a_run_of_format_1_opens_and_resumes(old_run):
    run = funsearch.open_run(old_run)
    before = [(each.id, each.parents, each.status, each.score, each.code) for each in run.samples()]
    assert run.summary().outcomes == {"ok": 45, "duplicate": 1, "no_code": 1, "exception": 1}
    assert run.reply(2) == fenced(capset_program(0)) and "cap set" in run.prompt(2)
    assert len(run.solutions()["n=5"]) == run.best().score
    funsearch.resume(old_run, model=lambda _: capset_program(1000), samples=50, tune=False)
    assert [(each.id, each.parents, each.status, each.score, each.code) for each in run.samples()][
        :-2
    ] == before


@pytest.mark.parametrize("keep", [0, 50, 4096, -4096, -10])
def test_a_store_that_is_cut_short_is_refused_and_left_alone(old_run, keep):
    path = old_run / "run.sqlite"
    path.write_bytes(content := path.read_bytes()[:keep])
    for action in (funsearch.open_run, funsearch.resume):
        with pytest.raises(funsearch.FunSearchError, match="cut short"):
            action(old_run)
    assert path.read_bytes() == content


def test_a_newer_store_is_refused(old_run):
    with contextlib.closing(sqlite3.connect(old_run / "run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    for command in ("status", "resume", "export"):
        done = cli(command, old_run)
        assert done.returncode == 1 and "format 99" in done.stderr and done.stderr.count("\n") == 1


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder inside a file.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_"))}
    environment |= {"HOME": str(tmp_path / "file/home"), "HF_HUB_OFFLINE": "1"}
    with MockModel() as server:
        assert (
            cli("run", "capset", *server.options, "--samples", 4, cwd=tmp_path, env=environment).returncode
            == 0
        )
    done = cli("run", "capset", cwd=tmp_path, env=environment)
    assert done.returncode == 1 and "HF_HOME" in done.stderr.splitlines()[-1]
