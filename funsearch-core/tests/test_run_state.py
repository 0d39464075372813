"""Whether a run is running, stopped or dead, and why, in `status` and on the page."""

import fcntl
import json
import re
import subprocess
import threading
import time
import urllib.request
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

import funsearch
from funsearch.api.reporting import dashboard
from funsearch.store.reader import Reader
from funsearch.store.writer import Writer
from testbed import FUNSEARCH, cli
from testbed.mock_model import MockModel, error, fenced
from testbed.pages import report, words
from testbed.scripted_runs import ScriptedRun


def live_page(folder):
    with dashboard(folder) as url, urllib.request.urlopen(url) as response:
        return words(response.read().decode())


def is_active(folder):
    with suppress(funsearch.UsageError):
        return funsearch.open_run(folder).summary().last_active


def test_a_killed_run_is_told_from_a_running_one(tmp_path):
    folder, began = tmp_path / "my run", datetime.now(UTC).replace(microsecond=0)
    command = [*FUNSEARCH, "run", "circles", "--workers", "1", "--time", "10m", "--out", folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_active(folder):
                assert process.poll() is None
                time.sleep(0.05)
            assert funsearch.open_run(folder).summary().state == "running"
            assert "· running · last active" in live_page(folder)
        finally:
            process.kill()
    status = json.loads(cli("status", folder, "--json").stdout)
    assert (status["state"], status["stopped_by"]) == ("dead", None)
    assert began <= datetime.fromisoformat(status["last_active"]) <= datetime.now(UTC)
    advice = f"funsearch resume '{folder}'"
    assert re.search(
        f"State +dead: .*{re.escape(advice)}.*\nLast active .* ago", cli("status", folder).stdout
    )
    assert re.search(f"not running .*{re.escape(advice)}", live_page(folder))
    assert str(tmp_path) not in report(folder)


def test_a_run_that_ends_during_a_look_is_not_called_dead(tmp_path):
    with ScriptedRun(tmp_path) as run, closing(Reader(tmp_path)) as reader:
        assert run.store.summary().state == "running"
        with reader.snapshot():
            assert reader.fact("stopped_by") is None
            run.store.set_facts(stopped_by="time")
            run.store.commit()
            run.store.close()
            assert reader.summary().state == "running"
        assert reader.summary().state == "stopped"


def test_a_readers_look_at_the_lock_never_fails_a_writer(tmp_path):
    with ScriptedRun(tmp_path), pytest.raises(funsearch.FunSearchError, match="another process is writing"):
        Writer(tmp_path)
    # As a reader holds it that loses its core in the middle of a look.
    with (tmp_path / "run.sqlite.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert funsearch.open_run(tmp_path).summary().state == "dead"
        threading.Timer(0.3, lock.close).start()
        Writer(tmp_path).close()


def test_a_hosted_models_failures_costs_and_refusal_are_on_the_page(tmp_path):
    def reply(k):
        return fenced("def priority(el, n):\n" + "    n += 1\n" * (k % 2) + "    return el[99]\n")

    def overloaded_at_first(number, _):
        return error(503, "overloaded", **{"Retry-After": "0"}) if number == 0 else None

    folder = tmp_path / "run"
    with MockModel(reply, intercept=overloaded_at_first) as server:
        model = funsearch.ModelSettings(
            name="openai/mock", api_base=server.url, input_price=100, output_price=400
        )
        run = funsearch.search("capset", "n=3", model=model, samples=120, workers=1, tune=False, out=folder)
        billed = (
            sum(100 * each["prompt_tokens"] + 400 * each["completion_tokens"] for each in server.usage) / 1e6
        )
        text = words(report(folder))
        assert run.summary().outcomes == {"exception": 120}
        assert re.search(
            r"exception 120 100% Raised an exception IndexError: [a-z ]+ .120, as in #2 Models", text
        )
        assert float(re.search(r"cost \$([\d.]+)", text)[1]) == pytest.approx(billed, abs=0.006)
        assert re.search("openai/mock failed: .*overloaded", text)
        assert "Bottleneck" in text

        server.intercept = lambda *_: error(401, "Incorrect API key provided")
        with pytest.raises(funsearch.ModelError):
            funsearch.resume(folder, samples=124)
        text = words(report(folder))
        assert re.search(
            "stopped by an error .*Incorrect API key.* funsearch resume DIR", text.partition("What did")[0]
        )
        assert "Bottleneck" not in text
        assert re.search("Stopped by +an error: .*Incorrect API key", cli("status", folder).stdout)

        server.intercept = None
        summary = funsearch.resume(folder, samples=124).summary()
    assert (summary.state, summary.stopped_by, summary.error) == ("stopped", "samples", None)


def test_a_folder_that_is_taken_is_to_be_resumed_with_its_command(tmp_path):
    folder = tmp_path / "my run"
    with ScriptedRun(folder) as run:
        run.store.set_facts(settings={"models": [{"name": "command:ask it"}]})
        run.store.commit()
    advice = f"`funsearch resume '{folder}' --model 'command:ask it'`"
    with pytest.raises(funsearch.UsageError, match=re.escape(advice)):
        funsearch.search("capset", "n=2", model="none", out=folder)


def test_a_report_holds_neither_the_path_nor_the_arguments_of_a_command(tmp_path):
    """It answers once, and then with prose, until the run gives up on it."""
    script = tmp_path / "hidden folder" / "ask"
    script.parent.mkdir()
    program = "def priority(el, n): return el[0] % 2"
    script.write_text(f'#!/bin/sh\nmkdir "$0.asked" && echo "{program}" || echo "I would rather not."\n')
    script.chmod(0o755)
    options = {"model": f"command:'{script}' --key s3cret", "samples": 500, "tune": False, "workers": 1}
    with pytest.raises(funsearch.FunSearchError, match="s3cret"):
        funsearch.search("capset", "n=3", out=tmp_path / "run", **options)
    for runs in ([tmp_path / "run"], [tmp_path / "run"] * 2):
        page = funsearch.write_report(runs, tmp_path / "page.html").read_text()
        assert "command:ask" in page and "s3cret" not in page and "hidden folder" not in page
