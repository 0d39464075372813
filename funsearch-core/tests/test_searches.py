"""Search programs in the real sandbox: one attempt, and whole runs."""

import json
import re
import signal
import sqlite3
import subprocess
import textwrap
import time
from contextlib import closing

import pytest

import funsearch
from funsearch import wire
from funsearch.api.problem_and_pool import open_pool, open_problem
from funsearch.attempts.job import AttemptReport, Found, attempt_job
from funsearch.settings import ScoringSettings
from funsearch.testing import check_problem
from testbed import FUNSEARCH, cli
from testbed.cluster import Cluster
from testbed.mock_model import fenced
from testbed.pages import report as page_of

# A solution is a list that holds one number, which is its score.
PROBLEM = '''
from funsearch import InvalidSolution, Skeleton, hookimpl

SEED = """
def search(n, attempt):
    {seed}
"""

@hookimpl
def funsearch_skeleton():
    return Skeleton("Find a number.", SEED, instances=["n=1000000000"], seconds={seconds}, minimise={minimise})

@hookimpl
def funsearch_evaluate(solution, instance):
    if not hasattr(solution, "__len__") or len(solution) != 1 or not 0 <= solution[0] <= instance:
        raise InvalidSolution("expected one number from 0 to n")
    return float(solution[0])

@hookimpl
def funsearch_feedback(solution):
    return f"It holds {{solution[0]}}."

@hookimpl
def funsearch_structure(solution, notes):
    return f"Noted: {{notes}}"
'''


def problem_file(folder, seed="return [10]", *, seconds=1, minimise=False):
    path = folder / "numbers.py"
    path.write_text(PROBLEM.format(seed=seed.replace("\n", "\n    "), seconds=seconds, minimise=minimise))
    return path


def program(body, head=""):
    return f"{textwrap.dedent(head)}\ndef search(n, attempt):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    """Runs a program once, always on the same worker."""
    settings = ScoringSettings(workers=1)
    with closing(open_pool(open_problem(problem_file(tmp_path_factory.mktemp("problem"))), settings)) as pool:

        def run(body, head="", *, seconds=5, seed=0, start=None, on_report=None):
            job = attempt_job(program(body, head), 0, seconds, seed, settings.limits, start=start)
            return AttemptReport.of(pool.submit(job, on_report).result())

        yield run


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("return [7]", None),
        ("yield [3]; yield [7]; yield [5]", None),
        ("yield [3]; return [7]", None),
        ("yield [7]; yield [-1]; yield 'nonsense'; yield None; yield object()", "did not count"),
        ("yield [n + 1]; yield [7]", "did not count"),
        ("best = [7]; yield best; best[0] = -1", None),
        ("yield [7]; 1 / 0", "ZeroDivisionError"),
        ("yield [7]; import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("yield [7]; import os; os._exit(3)", "exited"),
        ("yield [7]; bytearray(2**40)", "memory"),
        ("yield [7]\nwhile True: pass", "ran past its 0.1 s"),
        ("yield [7]; import time; time.sleep(1000)", "ran past"),
        ("while True: yield [7]", None),
        ("while attempt.time_left(): yield [3]\nyield [7]", None),
        ("return {7}", None),
    ],
)
def test_the_best_valid_solution_counts(attempt, body, error):
    report = attempt(body, seconds=0.1)
    assert (report.status, report.found.score) == ("ok", 7)
    assert report.error is None if error is None else error in report.error


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("return None", "no_solution", "gave no solution"),
        ("yield from ()", "no_solution", "gave no solution"),
        ("return [-1]", "invalid", "from 0 to n"),
        ("return [object()]", "invalid", "plain data"),
        ("return [{}]", "plugin_fault", "funsearch_evaluate"),
        ("return attempt.best[0]", "exception", "TypeError"),
        ("import multiprocessing; multiprocessing.Pool(2)", "forbidden", "plain loop"),
        ("import concurrent.futures as c; c.ProcessPoolExecutor().submit(abs, 1)", "forbidden", "plain loop"),
        ("open('best.txt', 'w')", "forbidden", "files"),
    ],
)
def test_a_search_without_a_solution_is_told_why(attempt, body, status, words):
    report = attempt(body)
    assert (report.status, report.found) == (status, None)
    assert words in report.error


def test_a_program_cannot_claim_a_score(attempt):
    body = """
        import sys
        send = sys._getframe(1)
        while "send" not in send.f_locals:
            send = send.f_back
        from funsearch import wire
        send.f_locals["send"]({"solution": wire.encode([-5]), "notes": None, "at": 0.0, "is_best": True, "score": 99})
        yield [2]
    """
    assert attempt(body).found.score == 2


def test_a_flood_of_improvements_is_a_few_reports(attempt):
    reports = []
    report = attempt("for k in range(30_001): yield [k]", seconds=30, on_report=reports.append)
    assert report.found.score == 30_000
    assert len(reports) < 20 + 20 * report.seconds
    assert len(report.rise) <= 6


def test_what_an_attempt_offers(attempt):
    body = """
        assert 0 < attempt.time_left() <= attempt.seconds == 0.05 and attempt.seed == 5
        assert attempt.rng.random() == np.random.default_rng(5).random()
        assert (attempt.score([4]), attempt.score([-4]), attempt.best_notes) == (4, -math.inf, {"a": 1})
        while attempt.time_left():
            pass
        assert attempt.time_left() == 0
        print("x" * 5000, "the end")
        return [attempt.best[0] + 1]
    """

    report = attempt(body, seconds=0.05, seed=5, start=Found(8, wire.encode([8]), wire.encode({"a": 1})))
    assert (report.error, report.found.score, report.feedback) == (None, 9, "It holds 9.")
    assert report.printed.endswith("x the end")
    assert len(report.printed) <= 400


@pytest.mark.parametrize(
    ("head", "draw"),
    [
        ("", "np.random.random()"),
        ("import random", "random.random()"),
        ("rng = np.random.default_rng()", "rng.random()"),
        ("", "np.random.default_rng().random()"),
    ],
)
def test_a_programs_own_generators_follow_the_seed(attempt, head, draw):
    first, again, other = (attempt(f"return [{draw}]", head, seed=seed).found.score for seed in (1, 1, 2))
    assert first == again != other


def test_threads_share_one_cores_time(attempt):
    body = """
        def spin(_):
            while attempt.time_left():
                hashlib.sha256(bytes(2**20))
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(spin, range(3)))
        return [time.process_time()]
    """
    head = "import hashlib, time\nfrom concurrent.futures import ThreadPoolExecutor"
    assert 0.3 <= attempt(body, head, seconds=0.3).found.score < 0.5


def test_numba_compiles_once_and_off_the_clock(attempt):
    head = """
        import numba
        OFFSET = np.random.default_rng(7).integers(5)

        @numba.njit(cache=True, parallel=True, fastmath=True)
        def total(k):
            result = 0
            for i in numba.prange(k):
                result += i
            return result + OFFSET

        @numba.guvectorize(["void(float64[:], float64[:])"], "(n)->(n)", cache=True)
        def unused(x, y):
            pass

        @numba.vectorize(cache=True)
        def same(x):
            return x
    """
    body = """
        numba.set_num_threads(8)
        drawn = attempt.seed
        varying = numba.njit(lambda: drawn)
        value = total(10) - OFFSET + varying() + same(np.zeros(1))[0]
        print(sum(total.stats.cache_hits.values()), attempt.time_left() > 0)
        return [value]
    """
    reports = [attempt(body, head, seconds=0.2, seed=seed) for seed in (100, 200)]
    assert [(each.error, each.found.score, each.printed) for each in reports] == [
        (None, 145, "0 True"),
        (None, 245, "1 True"),
    ]


def test_functions_that_share_a_line_or_a_body_do_not_share_their_code(attempt):
    head = """
        from numba import njit
        one, two = njit(lambda: 1), njit(lambda: 2)
        def inverse(x):
            return 1 / x
        lax, strict = njit(error_model="numpy")(inverse), njit(inverse)
    """
    body = "yield [10 * one() + two() + (lax(0.0) > 0)]\nstrict(0.0)"
    for report in (attempt(body, head), attempt(body, head)):
        assert report.found.score == 13
        assert "ZeroDivisionError" in report.error


def test_recursion_and_a_clock_in_compiled_code_work_in_every_attempt(attempt):
    head = """
        import time, numba

        @numba.njit
        def factorial(k):
            return 1 if k < 2 else k * factorial(k - 1)

        @numba.njit
        def recursive():
            return factorial(4)

        @numba.njit
        def has_a_clock():
            with numba.objmode(now="float64"):
                now = time.time()
            return now > 0
    """
    for _ in range(2):
        report = attempt("return [recursive() + has_a_clock()]", head)
        assert (report.error, report.found and report.found.score) == (None, 25)


def query(run, statement):
    with closing(sqlite3.connect(run / "run.sqlite")) as db:
        return db.execute(statement).fetchall()


def replying(*bodies):
    replies = iter(bodies)
    return lambda prompt: fenced(program(next(replies)))


@pytest.mark.parametrize("sign", [1, -1])
def test_programs_are_ranked_on_their_own_merit(tmp_path, sign):
    start = tmp_path / "start.txt"
    start.write_text(str(1000 + sign * 500))
    problem = problem_file(tmp_path, "return [1000]", minimise=sign < 0)
    bodies = {
        "echo": "return attempt.best",
        "modest echo": f"return [{1000 - sign}] if attempt.best is None else attempt.best",
        "builder": f"return [{1000 + sign * 100}]",
        "improver": f"return None if attempt.best is None else [{1000 + sign * 600}]",
    }
    model = replying(*bodies.values())
    run = funsearch.search(
        problem, model=model, start_solution=start, samples=4, workers=1, out=tmp_path / "run"
    )
    samples = dict(zip(["seed", *bodies], run.samples(), strict=True))
    assert (samples["echo"].status, samples["echo"].score) == ("no_gain", None)
    assert samples["modest echo"].score == 1000 - sign
    assert samples["builder"].score == 1000 + sign * 100
    assert sign * samples["improver"].score > sign * 1000
    summary = run.summary()
    assert summary.best_id in (samples["builder"].id, samples["improver"].id)
    assert (summary.best_score, summary.minimise) == (1000 + sign * 600, sign < 0)
    assert summary.search.start_score == summary.search.score_without_model == 1000 + sign * 500
    (chain,) = run.chains().values()
    assert [(link.credit, link.program) for link in chain] == [
        ("start", None),
        ("model", samples["improver"].id),
    ]
    status = cli("status", run.directory).stdout
    assert "100 over the starting solution" in status
    assert ("lower is better" in status) == (sign < 0)


def test_a_warm_attempt_that_gives_nothing_has_only_gained_nothing(tmp_path):
    bodies = ["yield from ()", "return attempt.best and 1 / 0", "if attempt.best is None: yield [11 - 2]"]
    run = funsearch.search(
        problem_file(tmp_path), model=replying(*bodies), samples=3, workers=1, out=tmp_path / "run"
    )
    _, polisher, broken, builder = run.samples()
    assert [each.status for each in (polisher, broken, builder)] == ["no_gain", "exception", "ok"]
    assert "must return" not in polisher.error and "ZeroDivisionError" in broken.error
    prompt = funsearch.next_prompt(run.directory)
    assert "A warm attempt from 10 gained nothing." in prompt and "Error: " not in prompt.split("Recent")[0]
    assert re.search(
        r'<tr class="">\s*<td>no_gain</td>', page_of(run.directory).partition("of the attempts")[2]
    )


def test_a_prompt_tells_the_seeds_result_from_the_users(tmp_path):
    out = tmp_path / "run"
    funsearch.search(problem_file(tmp_path), samples=0, workers=1, out=out)
    (tmp_path / "mine.py").write_text(program("return [28]"))
    funsearch.add(out, [tmp_path / "mine.py"], workers=1)
    prompt = funsearch.next_prompt(out)
    assert re.search(
        r"only the seed program, reached 10\. With programs that the user gave, it reached 28\.", prompt
    )


def test_a_rounding_error_takes_no_record(tmp_path):
    model = replying("return attempt.best and [math.nextafter(attempt.best[0], n)]")
    run = funsearch.search(problem_file(tmp_path), model=model, samples=1, workers=1, out=tmp_path / "run")
    (record,) = run.summary().search.records
    assert (record.score, record.credit, list(run.samples())[-1].status) == (10, "seed", "no_gain")


def test_gains_owe_nothing_to_a_polish_of_the_last_digits(tmp_path):
    seed = "return [20 if attempt.best and attempt.best[0] > 10 else 10]"
    model, out = replying("return attempt.best and [10 + 1e-11]"), tmp_path / "run"
    funsearch.search(problem_file(tmp_path, seed), model=model, samples=1, workers=1, out=out)
    run = funsearch.resume(out, model="none", target=20, workers=1)
    (chain,) = run.chains().values()
    assert [link.credit for link in chain] == ["seed", "model", "seed"]
    assert run.summary().search.score_without_model == 20


def test_the_baseline_counts_what_the_seed_finds_after_a_model(tmp_path):
    out, better = tmp_path / "run", tmp_path / "better.py"
    model = replying("return [50]")
    funsearch.search(problem_file(tmp_path), model=model, samples=1, workers=1, out=out)
    better.write_text(program("return [5 * 10]"))
    funsearch.add(out, [better], workers=1)
    search = funsearch.open_run(out).summary().search
    assert (search.records[0].credit, search.score_without_model) == ("model", 50)


def test_a_polisher_waits_for_the_seeds_solution(tmp_path):
    problem = problem_file(tmp_path, "while attempt.time_left(): pass\nreturn [10]")
    (tmp_path / "polish.py").write_text(program("return [attempt.best[0] + 1]"))
    run = funsearch.search(problem, start=tmp_path / "polish.py", samples=0, workers=2, out=tmp_path / "run")
    assert [sample.status for sample in run.samples()] == ["ok", "ok"]
    assert run.summary().best_score >= 11


def test_an_infinite_score_hides_no_later_solution(tmp_path):
    problem = problem_file(tmp_path)
    problem.write_text(problem.read_text().replace("float(solution[0])", "solution[0] or float('inf')"))
    (tmp_path / "program.py").write_text(program("yield [0]; yield [7]"))
    (result,) = funsearch.evaluate(problem, tmp_path / "program.py")
    assert result.score == 7
    assert "not a finite number" in result.error


def test_a_search_problem_runs_without_a_model_by_default(tmp_path):
    seed = "yield [1]\nif attempt.best is not None:\n    yield [attempt.best[0] + 1]"
    done = cli("run", problem_file(tmp_path, seed), "--target", 12, "--out", tmp_path / "run", "--workers", 1)
    assert "uses none" in done.stderr
    assert "the seed program and CPU time, with no model" in done.stdout
    assert "Noted: None" in done.stdout
    run = funsearch.open_run(tmp_path / "run")
    assert run.summary().stopped_by == "target"
    (chain,) = run.chains().values()
    assert [link.score for link in chain][:12] == list(range(1, 13))
    assert cli("best", run.directory, "--solution").stdout.strip() == f"[{chain[-1].score:g}]"


def test_a_search_that_leaves_nothing_to_chance_is_not_repeated_for_ever(tmp_path):
    summary = funsearch.search(problem_file(tmp_path), workers=1, out=tmp_path / "run").summary()
    assert (summary.stopped_by, summary.best_score) == ("nothing_left", 10)
    assert summary.search.attempts < 50


def test_a_record_survives_kill_9_and_a_changed_problem(tmp_path):
    seed = "class Noted(list):\n    notes = 'plain'\n"
    seed += "yield Noted([int(attempt.rng.integers(10**6))])\nimport time; time.sleep(99)"
    problem, out = problem_file(tmp_path, seed, seconds=25), tmp_path / "run"
    with subprocess.Popen(
        [*FUNSEARCH, "run", problem, "--out", out, "--workers", "1"], stderr=subprocess.PIPE, text=True
    ) as run:
        shown = next(filter(None, (re.search(r"best (\d+)", line) for line in run.stderr)))
        run.send_signal(signal.SIGKILL)
    stored = funsearch.open_run(out)
    (record,) = stored.summary().search.records
    assert record.score == int(shown[1])
    assert list(stored.structures().values()) == ["Noted: plain"]
    assert "def search" in cli("best", out).stdout
    (tmp_path / "seed.py").write_text(program(seed))
    (again,) = funsearch.evaluate(problem, tmp_path / "seed.py", seed=record.seed, seconds=0.01)
    assert again.score == record.score

    problem_file(tmp_path, "return [0]", seconds=25)
    problem.write_text(problem.read_text().replace("float(solution[0])", "2.0 * solution[0]"))
    summary = funsearch.resume(out, samples=0, seconds=0.01, workers=1).summary()
    assert summary.search.records[0].score >= 2 * record.score
    assert query(out, f"SELECT count(*) FROM checks WHERE solution = {record.id}") == [(2,)]


def test_a_limit_ends_an_attempt_at_once_and_keeps_its_find(tmp_path):
    problem = problem_file(tmp_path, "yield [5]\nimport time; time.sleep(999)", seconds=200)
    began = time.monotonic()
    summary = funsearch.search(problem, target=5, workers=1, out=tmp_path / "run").summary()
    assert (summary.stopped_by, summary.best_score, summary.best_program_score) == ("target", 5, 5)
    assert time.monotonic() - began < 100


def test_a_program_that_reaches_the_target_at_once_is_the_best(tmp_path):
    model = replying("yield [50]\nimport time; time.sleep(999)")
    problem = problem_file(tmp_path, seconds=200)
    run = funsearch.search(problem, model=model, samples=1, target=50, workers=1, out=tmp_path / "run")
    assert (run.best().origin, run.best().score) == ("model", 50)


def test_each_instance_has_its_own_record(tmp_path):
    problem = problem_file(tmp_path, "return [n]")
    run = funsearch.search(problem, ["n=4", "n=10"], samples=0, workers=1, out=tmp_path / "run")
    assert run.solutions() == {"n=4": [4], "n=10": [10]}
    assert (run.summary().best_score, run.best().scores) == (7, (4, 10))


def test_a_start_for_one_of_two_instances_is_credited(tmp_path):
    (tmp_path / "start.txt").write_text("7")
    options = ["-i", "n=4", "-i", "n=10", "--start-solution", tmp_path / "start.txt", "--samples", 0]
    done = cli("run", problem_file(tmp_path, "return [n]"), *options, "--out", tmp_path / "run")
    assert re.findall("Gained +(.*)", done.stdout) == ["3 over the starting solution for n=10"]


def test_the_model_is_told_how_its_parents_did(tmp_path):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return fenced(program("return [11]"))

    problem = problem_file(tmp_path, "print('warming up')\nreturn [10]")
    funsearch.search(problem, model=model, samples=1, workers=1, out=tmp_path / "run")
    assert all(words in prompts[0] for words in ("It holds 10.", "warming up", "Multiprocessing"))


def test_evaluate_takes_seconds_and_a_seed(tmp_path):
    (tmp_path / "program.py").write_text(program("return [attempt.seconds + attempt.seed]"))
    done = cli(
        "evaluate", problem_file(tmp_path), tmp_path / "program.py", "--seconds", 2, "--seed", 40, "--json"
    )
    result = json.loads(done.stdout)
    assert (result["score"], result["seed"]) == (42, 40)


@pytest.mark.parametrize(
    ("seed", "options", "words"),
    [
        ("return [1]", {"seconds": 60}, "beyond the timeout"),
        ("return [1]", {"seconds": 5, "timeout": 2}, "beyond the timeout"),
        ("return [1]", {"seconds": 0}, "seconds"),
        ("return [1]", {"start_solution": "start.txt"}, "starting solution start.txt is invalid"),
        ("return [1]", {"start_solution": "missing.txt"}, "missing.txt"),
        ("return [1]", {"model": ["none", "local"]}, "another model"),
        ("yield from ()", {}, "gave no solution"),
    ],
)
def test_bad_input_is_named_and_leaves_no_run(tmp_path, monkeypatch, seed, options, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "start.txt").write_text("-3")
    with pytest.raises(funsearch.FunSearchError, match=words):
        funsearch.search(problem_file(tmp_path, seed), out="run", workers=1, **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("option", [{"seconds": 3}, {"start_solution": "any.txt"}])
def test_options_of_searches_are_refused_elsewhere(tmp_path, option):
    with pytest.raises(funsearch.UsageError, match="for search problems"):
        funsearch.search("capset", "n=3", out=tmp_path / "run", **option)


def test_without_a_model_a_priority_problem_is_only_tuned(tmp_path):
    start = tmp_path / "start.py"
    start.write_text("def priority(el, n):\n    return -abs(el.count(0) - 5.5) + 0.1 * el.count(1)\n")
    untuned = funsearch.evaluate("capset", start, "n=6")[0].score
    target = max(untuned, 64) + 1
    run = funsearch.search(
        "capset", "n=6", model="none", start=start, target=target, workers=1, out=tmp_path / "a"
    )
    assert (run.summary().stopped_by, run.summary().samples, run.best().origin) == ("target", 0, "tuner")
    seed_alone = funsearch.search("capset", "n=3", model="none", tune=False, workers=1, out=tmp_path / "b")
    assert seed_alone.summary().stopped_by == "nothing_left"


@pytest.mark.parametrize(
    ("seed", "extra", "fault"),
    [
        ("return None", "", "gave no solution"),
        ("return [1 / (attempt.best is None)]", "", "when given attempt.best"),
        ("return [1]", "@hookimpl\ndef funsearch_estimate():\n    return 2\n", "funsearch_estimate gives 2"),
    ],
)
def test_the_conformance_check_finds_a_searchs_faults(tmp_path, seed, extra, fault):
    problem = problem_file(tmp_path, seed)
    problem.write_text(problem.read_text() + extra)
    with pytest.raises(AssertionError, match=fault):
        check_problem(problem)


def test_searches_run_on_dask(tmp_path):
    pytest.importorskip("distributed")
    seed = "yield [1 if attempt.best is None else attempt.best[0] + 1]"
    with Cluster(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.start_worker("only", threads=1)
        options = {"scheduler": cluster.address, "out": tmp_path / "run"}
        run = funsearch.search(problem_file(tmp_path, seed, seconds=200), target=5, **options)
        sleeper = replying("yield [99]\nimport time; time.sleep(999)")
        summary = funsearch.resume(run.directory, model=sleeper, samples=1, target=99).summary()
    assert (summary.best_score, summary.search.records[0].credit) == (99, "model")
    assert 5 <= summary.search.score_without_model < 99


def test_a_long_helper_that_parents_share_is_shown_once(tmp_path):
    helper = "@staticmethod\ndef table():\n    return [\n" + "        123456789,\n" * 150 + "    ]\n"
    replies, prompts = [program(f"return [table()[0] - {k}]", helper) for k in (2, 1, 0)], []

    def model(prompt):
        prompts.append(prompt)
        return fenced(replies[len(prompts) - 1])

    run = funsearch.search(problem_file(tmp_path), model=model, samples=2, workers=1, out=tmp_path / "run")
    prompt = funsearch.next_prompt(run.directory)
    assert (prompt.count("123456789,"), prompt.count("@staticmethod")) == (150, 1)
    assert "# `table` is as in the last program." in prompt and "table()[0] - 2" in prompt
    assert re.search(r"mean of what \d+ attempts", prompt)
