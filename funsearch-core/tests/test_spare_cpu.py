"""The scheduler of spare CPU, and what the tuner's jobs stream through it."""

import itertools
import signal
import time
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace

import pytest

import funsearch
from funsearch.api.problem_and_pool import open_pool, open_problem
from funsearch.events import Events
from funsearch.evolution.loop import Search
from funsearch.evolution.sampling import Sampler
from funsearch.scoring.spare_cpu import SpareCpu
from funsearch.settings import ScoringSettings
from funsearch.store import inbox
from funsearch.tuning.supervisor import TuningReport
from funsearch.tuning.tuner import TimeLimit, TunedProgram, Tuner

# A slope that the tuner can climb for ever, with a spike that it would never come upon.
SLOPE = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Be large.", "def f(x):\\n    return x\\n")

@hookimpl
def funsearch_solve(candidate):
    return candidate(1)

@hookimpl
def funsearch_evaluate(solution):
    return 1e12 + solution if 777 <= solution < 777.5 else -abs(solution - 7)
"""


@pytest.fixture
def slope(tmp_path):
    (tmp_path / "slope.py").write_text(SLOPE)
    return tmp_path / "slope.py"


class Clock(Events):
    time = 0.0

    def now(self):
        return self.time


class IdleWork:
    job = None


def jobs_started(workers, backlogs, **options):
    """How many run after each second, if that many programs wait then."""
    pool, clock, counts = SimpleNamespace(size=workers, submit=lambda *_: Future()), Clock(), []
    spare_cpu = SpareCpu(pool, clock, IdleWork, **options)
    for backlog in backlogs:
        clock.time += 1
        spare_cpu.dispatch(backlog)
        counts.append(spare_cpu.running)
    return counts


def test_jobs_get_the_idle_workers_and_one_turn_when_none_is_idle():
    assert jobs_started(8, [5, 5, 0, 0, 0]) == [3, 3, 7, 8, 8]
    assert jobs_started(8, [0], reserved_cores=6) == [2]
    assert jobs_started(1, [0], reserved_cores=1) == [1]
    assert jobs_started(2, [50] * 25) == [0] * 20 + [1] * 5


class SlowToScore(Clock):
    """The events, pool and work of one job that needs so long, once it is told to stop, to score its last find."""

    size, job, advice = 1, None, None

    def __init__(self, seconds, meanwhile=lambda: None):
        super().__init__()
        self.seconds, self.meanwhile, self.future, self.taken = seconds, meanwhile, Future(), []
        self.spare_cpu = SpareCpu(self, self, lambda: self)
        self.spare_cpu.dispatch()
        self.on_report("begun")
        super().handle(0)

    def submit(self, _job, on_report):
        self.on_report = on_report
        return self.future

    def handle(self, wait):
        self.time += wait
        self.meanwhile()
        if self.time >= self.seconds and self.on_report("scoring")["stop"]:
            self.future.set_result("find")
        super().handle(0)

    def take(self, report):
        self.taken.append(report)

    def end(self, failure):
        assert failure is None


@pytest.mark.parametrize(
    ("seconds", "is_kept", "is_told"), [(1, True, False), (20, True, True), (99, False, True)]
)
def test_the_last_finds_are_awaited_for_as_long_as_scoring_may_take(seconds, is_kept, is_told, caplog):
    caplog.set_level("INFO", "funsearch")
    job = SlowToScore(seconds)
    assert job.spare_cpu.collect_finds(timeout=10)
    assert ("find" in job.taken, "last finds" in caplog.text) == (is_kept, is_told)


def test_a_further_ctrl_c_ends_the_wait():
    job = SlowToScore(20, meanwhile=lambda: signal.raise_signal(signal.SIGINT))
    assert not job.spare_cpu.collect_finds(timeout=10)
    assert job.time < 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_of_equal_finds_the_shortest_tidied_one_is_best(order):
    finds = [("x", False), ("tidy", True), ("half tidy", True)]
    tuner = Tuner("", 0.0, ScoringSettings().limits)
    for source, is_tidied in (finds[at] for at in order):
        find = {
            "source": source,
            "values": [],
            "outcome": {"status": "ok", "score": 1.0},
            "is_tidied": is_tidied,
        }
        tuner.take(TuningReport(1, False, False, False, find, None))
    assert tuner.best.source == "tidy"


def test_a_turn_shorter_than_one_scoring_still_tries_variants(slope):
    burn = "    sum(range(2_000_000))\n    return candidate(1)"
    slope.write_text(SLOPE.replace("    return candidate(1)", burn))
    settings, events = ScoringSettings(workers=1), Events()
    tuner = Tuner("def f(x):\n    return 2.5 * x\n", -4.5, settings.limits)
    with closing(open_pool(open_problem(slope), settings)) as pool:
        jobs = [tuner.new_job(TimeLimit(100, cpu_seconds=0.001), 0)]
        spare_cpu = SpareCpu(pool, events, lambda: jobs.pop() if jobs else None)
        spare_cpu.dispatch()
        while spare_cpu.running:
            events.handle(1)
    assert 2 <= tuner.variants < 50


def test_a_job_goes_on_from_the_best_that_another_has_found(slope):
    settings, events = ScoringSettings(workers=1), Events()
    tuner = Tuner("def f(x):\n    return 7.5 * x + 0.001\n", -0.501, settings.limits)
    elsewhere = tuner.best = TunedProgram("", (777.0, 0.001), 1e12 + 777.001, None)
    with closing(open_pool(open_problem(slope), settings)) as pool:
        jobs = [tuner.new_job(TimeLimit(100, patient=True), 0)]
        spare_cpu = SpareCpu(pool, events, lambda: jobs.pop() if jobs else None)
        spare_cpu.dispatch()
        while tuner.best is elsewhere and spare_cpu.running:
            events.handle(1)
    assert tuner.best.score > elsewhere.score


def test_what_a_job_has_found_is_stored_when_the_run_ends(slope, tmp_path, monkeypatch):
    """The turn would last far longer than the run, which ends as soon as a variant has been tried."""
    monkeypatch.setattr(
        "funsearch.evolution.tuning_queue.TimeLimit", lambda *_, **__: TimeLimit(1000, patient=True)
    )
    taken, take = [], Tuner.take

    def noting(tuner, report):
        taken.append(report)
        take(tuner, report)

    def model(_):
        while not any(report.variants for report in taken):
            time.sleep(0.01)
        return "No code."

    monkeypatch.setattr(Tuner, "take", noting)
    (tmp_path / "start.py").write_text("def f(x):\n    return 2.5 * x + 0.25 * x\n")
    run = funsearch.search(slope, model=model, start=tmp_path / "start.py", samples=1, out=tmp_path / "run")
    best = run.best()
    assert best.origin == "tuner" and best.score == max(
        each.find["outcome"]["score"] for each in taken if each.find
    )
    assert funsearch.evaluate(slope, saved(tmp_path, run.program(best)))[0].score == best.score


def saved(folder, text):
    (folder / "best.py").write_text(text)
    return folder / "best.py"


def test_a_run_says_if_the_tuner_had_no_turn(slope, tmp_path, caplog):
    caplog.set_level("INFO", "funsearch")
    funsearch.search(slope, model=lambda _: "def f(x):\n    return 2.5\n", samples=1, out=tmp_path / "run")
    assert "before the tuner had a turn" in caplog.text


def test_the_last_reply_of_a_slow_model_is_tuned(slope, tmp_path, monkeypatch):
    """The reply counts as slow, so the run lasts until its turn with the tuner has reached the target."""
    monkeypatch.setattr(Sampler, "reply_seconds", property(lambda _: 60, lambda *_: None), raising=False)
    reply = "def f(x):\n    return 2.5 * x\n"
    run = funsearch.search(slope, model=lambda _: reply, samples=1, target=-1, out=tmp_path / "run")
    assert run.best().origin == "tuner" and run.best().score >= -1


def test_a_program_added_during_the_last_turn_is_scored_at_once(slope, tmp_path, monkeypatch):
    last_turn = Search._work_on_last_replies

    def with_an_addition(search, seconds):
        program = inbox.AddedProgram("def f(x):\n    return 777\n", [], None)
        with inbox.offered(tmp_path / "run", inbox.Addition([program])):
            last_turn(search, seconds)

    monkeypatch.setattr(Sampler, "reply_seconds", property(lambda _: 60, lambda *_: None), raising=False)
    monkeypatch.setattr(Search, "_work_on_last_replies", with_an_addition)
    reply = "def f(x):\n    return 2.5 * x\n"
    run = funsearch.search(slope, model=lambda _: reply, samples=1, target=1e12, out=tmp_path / "run")
    assert run.best().origin == "user"
