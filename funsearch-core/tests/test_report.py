"""What a report says, read from its HTML. `test_report_in_browser.py` uses the page."""

import gzip
import html
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funsearch
from funsearch.api.reporting import write_report
from funsearch.problems.problem_files import CODE
from funsearch.problems.trust import is_users_own
from funsearch.records import Task
from funsearch.report import charts, markup
from funsearch.report.ancestry import diff
from funsearch.report.curves import _island_points, curves_of
from funsearch.report.history import RequestHistory, SampleHistory
from funsearch.report.page import page_of, views_of
from funsearch.store import analysis, rises, versions
from funsearch.store.reader import Version
from funsearch.store.writer import Charge, Lineage
from testbed import ROOT, cli
from testbed.pages import download, report, words
from testbed.scripted_runs import ScriptedRun
from testbed.synthetic import make_run

PROBLEM = """
from pathlib import Path
from funsearch import Skeleton, hookimpl

if Path({flag!r}).exists():
    Path({flag!r}).write_text("loaded")

@hookimpl
def funsearch_skeleton():
    return Skeleton(task="Count.", seed="def f():\\n    return 1\\n")

@hookimpl
def funsearch_solve(candidate):
    return [candidate()]

@hookimpl
def funsearch_evaluate(solution):
    return solution[0]

@hookimpl
def funsearch_picture(solution):
    return {picture}
"""


def run_of_file(tmp_path, picture="'<svg viewBox=\"0 0 1 1\"/>'"):
    file = tmp_path / "problem.py"
    file.write_text(PROBLEM.format(flag=str(tmp_path / "flag"), picture=picture))
    funsearch.search(file, model=lambda _: "", samples=0, workers=1, out=tmp_path / "run")
    (tmp_path / "flag").write_text("")
    return file


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first", "second"):
        with ScriptedRun(tmp_path / "runs" / name) as run:
            run.sample(5)
    text = (ROOT.parent / "docs" / "reports.md").read_text()
    commands = re.findall(r"^funsearch (report [^#\n]*)", text, re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        result = cli(*command.split())
        assert result.returncode == 0, result.stderr
        assert "What did we find?" in Path(result.stdout.strip()).read_text()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})


def test_ancestry_credits_models_and_tuner(tmp_path):
    with ScriptedRun(tmp_path / "run", references={"best known": 30}) as run:
        first = run.sample(10, model="small")
        other = run.sample(6, model="small")
        worse = run.sample(9, model="large", parents=(other, first))
        run.add(Lineage("tuner", (worse,), 0), 20)
        run.sample(7)
    page = report(run.directory)
    assert "Best score, verified 20 Seed 4 best known 30" in words(page)
    assert "3 steps from a score of 4 to 20" in words(page)
    assert "tuner 1 +11 large 1 -1 small 1 +6" in words(page)
    assert "The last gain came 1 sample ago" in words(page)
    assert re.findall(r'id="step-(\d+)"', page) == ["5", "4", "2", "1"]
    assert str(tmp_path) not in page


def test_lower_is_better_everywhere_in_a_problem_that_minimises(tmp_path):
    references = {"a": 1, "b": 2, "c": 3, "worst": 50}
    with ScriptedRun(tmp_path / "run", seed_score=10, minimise=True, references=references) as run:
        worse = run.sample(12)
        run.sample(7, parents=(worse,), model="good")
        run.sample(9, island=1)
        samples = SampleHistory(-1)
        samples.update(run.store)
        curves = curves_of(run.store.summary(), rises.records(run.store), [], RequestHistory())
    assert curves.samples == ((0, 10), (2, 7), (3, 7))
    assert _island_points(0, samples, []) == [(0, 10), (2, 7)]
    assert samples.best_ids() == [3, 4, 1, 2]
    page = report(run.directory)
    assert "verified 7 Seed 10" in words(page) and "Lower is better" in words(page)
    assert set(re.findall(r'class="(good|bad)">([-+]\d+)', page)) == {
        ("good", "-3"),
        ("good", "-5"),
        ("bad", "+2"),
    }
    assert "a: 1 b: 2 c: 3 " in words(page) and "worst: 50" not in words(page)


@pytest.mark.parametrize("minimise", [False, True])
def test_runs_that_differ_only_by_seed_are_grouped(tmp_path, minimise):
    runs = {"a": (1, 2, 5), "other": (1, 3, 7), "b": (2, 2, 9), "c": (3, 2, 6), "started": (4, 2, 8)}
    for name, (seed, islands, score) in runs.items():
        settings = {"seed": seed, "islands": islands}
        with ScriptedRun(
            tmp_path / name,
            seed_score=20 * minimise,
            settings=settings,
            minimise=minimise,
            stopped_by="samples",
        ) as run:
            if name == "started":
                run.add(Lineage("seed"), 20 * minimise)
            run.sample(score)
    table = words(report(*(tmp_path / name for name in runs))).partition("Each run")[0]
    assert "3 runs that differ only by seed median 6 range 5 to 9" in table
    assert re.findall(r"(\w) seed \d", table) == list("acb" if minimise else "bca")
    ranking = ["median 6", "other m 7", "started m 8"]
    assert sorted(ranking, key=table.index) == (ranking if minimise else ranking[::-1])


def test_curves_and_islands_follow_the_store(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        slow = run.sample(None, cost=1)
        best = run.sample(8, cost=2)
        run.settle(slow, 6)
        run.sample(5, island=1, cost=4)
        run.reset(1, best)
        run.sample(9, island=1, cost=8)
        samples, requests = SampleHistory(1), RequestHistory()
        samples.update(run.store)
        requests.update(run.store)
        curves = curves_of(run.store.summary(), rises.records(run.store), [], requests)
        resets = analysis.resets(run.store)
    assert curves.samples == ((0, 4), (2, 8), (4, 9), (4, 9))
    assert curves.cost == ((0, 4), (3, 8), (15, 9), (15, 9))
    assert _island_points(0, samples, []) == [(0, 4), (1, 6), (2, 8)]
    assert _island_points(1, samples, resets) == [(0, 4), (3, 5), (3, 8), (4, 9)]


def test_an_island_is_drawn_only_from_its_opening(tmp_path):
    with ScriptedRun(tmp_path / "run", first_islands=1) as run:
        run.reset(1, run.sample(8))
        run.sample(9, island=1)
        samples = SampleHistory(1)
        samples.update(run.store)
        assert _island_points(1, samples, analysis.resets(run.store), is_late=True) == [(1, 8), (2, 9)]
        late = report(run.directory)
        run.store.set_facts(first_islands=2)
        run.store.commit()
    assert late.partition("Island 1")[2][:2000] != report(run.directory).partition("Island 1")[2][:2000]


def test_a_program_that_is_added_after_a_reset_joins_every_islands_chart(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        run.reset(1, run.sample(5))
        run.sample(6)
        run.add(Lineage("user"), 9)
    assert "Island 0 · 9 Island 1 · 9" in words(report(run.directory))


def test_a_page_that_follows_a_run_equals_a_new_one(tmp_path, monkeypatch):
    def new_page():
        return page_of(views_of([run.directory], live=True), live=True)

    with ScriptedRun(tmp_path / "run", settings={"islands": 1}) as run:
        following = views_of([run.directory], live=True)
        slow, failing = run.sample(None), run.sample(None)
        request = run.store.add_request(Lineage("model", (1,), 0, "m"), "", 1, run.now, 1, 1)
        run.sample(6)
        before = page_of(following, live=True)
        run.settle(slow, 7)
        run.settle(failing, None, status="timeout", error="too slow")
        run.store.end_request(request, Charge(), 1, "overloaded")
        run.sample(6)
        after = page_of(following, live=True)
        assert before != after == new_page()
        monkeypatch.setattr("funsearch.report.view._BATCH", 2)
        assert new_page() == after
        # As a resume does after the problem has changed.
        versions.requeue(run.store.db, versions.programs_run(run.store.db))
        versions.add_version(run.store.db, Version("2", None), run.store.task())
        run.best = None
        run.settle(1, 2)
        assert page_of(following, live=True) == new_page()


def test_rejections_duplicates_and_costs(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        for error in ("KeyError: 1", "IndexError: 2", "IndexError: 2"):
            run.sample(None, status="exception", error=error)
        run.sample(4, status="duplicate", model="free", cost=None)
        run.sample(4)
    text = words(report(run.directory))
    assert re.search(r"exception 3 60% Raised an exception IndexError: 2 .2, as in #3 KeyError: 1 .1", text)
    assert "duplicate 1 20%" in text
    assert "1 of them built the very solutions of an earlier program" in text
    assert "m 4 25% 0 0 0 400 40 $2.00 free 1 100% 0 0 0 100 10 unknown" in text
    assert "cost unknown" in text and "No chart of cost: it is unknown" in text


@pytest.mark.parametrize(
    ("wait", "seconds", "workers", "verdict"),
    [
        (1, 0.1, 1, "The model is the bottleneck"),
        (1, 0.9, 1, "The evaluator is the bottleneck"),
        (1, 0.9, 8, "The model is the bottleneck"),
        (0.5, 0.5, 1, "about equal time"),
        (0.01, 0.01, 1, "Neither the model nor the evaluator"),
    ],
)
def test_bottleneck(tmp_path, wait, seconds, workers, verdict):
    with ScriptedRun(tmp_path / "run", workers=workers) as run:
        for _ in range(10):
            run.sample(4, wait=wait, seconds=seconds)
            run.now += 1 - wait
    assert verdict in words(report(run.directory))


def test_the_same_error_in_other_places_is_counted_together(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        for line in (3, 14):
            run.sample(None, status="syntax_error", error=f"line {line}: no block after 'if' on line {line}")
            first = run.sample(None, status="exception", error=f"TypeError: <f at 0x7f{line}> (line {line})")
        run.sample(None, status="duplicate", duplicate_of=first, error="TypeError: <f at 0x7f14> (line 14)")
    text = words(report(run.directory))
    assert re.search("exception 3 60% Raised an exception TypeError: <f> .3, as in #3 syntax_error", text)
    assert re.search("no block after 'if' .2, as in #2", text) and "duplicate" not in text


def test_a_syntax_error_is_counted_together_whatever_line_it_quotes(tmp_path):
    replies = (f"def priority(el, n):\n    return {k} +* el\n" for k in range(4))
    funsearch.search(
        "capset", "n=2", model=lambda _: next(replies), samples=4, workers=1, out=tmp_path / "run"
    )
    assert re.search("Not valid Python invalid syntax .4, as in", words(report(tmp_path / "run")))


def test_a_download_that_is_gzipped_can_be_verified(tmp_path, monkeypatch):
    monkeypatch.setattr("funsearch.report.solutions._LARGEST_PLAIN_FILE", 10)
    with ScriptedRun(tmp_path / "run") as run:
        name, content = download(report(run.directory))
    (file := tmp_path / name).write_bytes(content)
    assert name.endswith(".gz") and funsearch.verify("capset", file, "n=2").score == 4
    for broken in (content[:-9], content[:10] + b"\xff" * 30, content[:-8] + bytes(8)):
        file.write_bytes(broken)
        with pytest.raises(funsearch.UsageError, match="damaged or cut short"):
            funsearch.verify("capset", file, "n=2")
    file.write_bytes(gzip.compress(b" " * 2**20) * 10_000)
    with pytest.raises(funsearch.UsageError, match="unpacked, it is larger than the limit"):
        funsearch.verify("capset", file, "n=2")


@pytest.mark.parametrize("problem", ["binpacking", "binpacking-histogram"])
def test_a_negated_score_is_explained(tmp_path, problem):
    with ScriptedRun(tmp_path / "run", problem=problem, instances=("uniform-120",), seed_score=None) as run:
        assert "A score is minus the number of bins used" in words(report(run.directory))


def test_runs_with_little_to_show(tmp_path):
    with ScriptedRun(tmp_path / "unscored", seed_score=None) as run:
        assert "No program has a score yet" in words(report(run.directory))
    with ScriptedRun(tmp_path / "run") as run:
        assert "No samples yet" in words(report(run.directory))
        request = run.store.add_request(Lineage("model", (1,), 0, "m"), "", 1, 0, 0, 0)
        run.store.end_request(request, Charge(), 1, "the key is wrong")
        run.store.commit()
        assert "m failed: the key is wrong" in words(report(run.directory))
        run.sample(None, status="no_code", error="only prose")
        assert re.search("No sample has a score.*only prose", words(report(run.directory)))


def test_a_run_of_the_first_format_has_a_page(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored_runs" / "format-1", tmp_path / "run")
    summary, text = funsearch.open_run(tmp_path / "run").summary(), words(report(tmp_path / "run"))
    assert (summary.state, summary.last_active) == ("stopped", None)
    assert f"verified {summary.best_score:g}" in text and "stopped by" in text


def test_a_specs_scores_are_not_called_verified(tmp_path):
    with ScriptedRun(tmp_path / "run", verified=False) as run:
        run.sample(5)
    page = report(run.directory)
    assert "Best score, reported by the spec 5" in words(page)
    assert "verified" not in words(page) and "download=" not in page


def test_without_the_plugin_the_solution_is_json(tmp_path):
    with ScriptedRun(tmp_path / "run", problem="uninstalled") as run:
        run.solution = list(range(300_000))
        run.sample(5)
    page = report(run.directory)
    assert "there is no problem named 'uninstalled'" in words(page)
    name, content = download(page)
    assert name.endswith(".json.gz") and json.loads(gzip.decompress(content)) == run.solution


@pytest.mark.parametrize(
    ("picture", "note"), [("1 / 0", "ZeroDivisionError"), ("5", "SVG"), ("'<p>'", "SVG")]
)
def test_a_failing_picture_costs_only_the_picture(tmp_path, picture, note):
    run_of_file(tmp_path, picture)
    page = report(tmp_path / "run")
    assert re.search(f"No picture: .*{note}", words(page))
    assert "<img" not in page and json.loads(download(page)[1]) == [1]


def test_stored_code_runs_only_if_the_same_file_is_on_disk(tmp_path):
    file, flag = run_of_file(tmp_path), tmp_path / "flag"
    original = file.read_text()
    for change in (lambda: file.write_text(original + "# edited\n"), file.unlink):
        change()
        page = report(tmp_path / "run")
        assert "would run code that is stored in the run" in words(page) and "<img" not in page
        assert flag.read_text() == ""
    file.write_text(original)
    assert "<img" in report(tmp_path / "run")
    assert flag.read_text() == "loaded"


def test_files_that_came_with_a_run_are_not_the_users_own(tmp_path, monkeypatch):
    def task(path):
        return Task(str(path), files={f"{CODE}{path}": b"pass"})

    monkeypatch.chdir(tmp_path)
    run, own = tmp_path / "run", tmp_path / "p.py"
    run.mkdir()
    own.write_text("pass")
    shutil.copy(own, run)
    assert is_users_own(task(own), run)
    assert not is_users_own(task(run / "p.py"), run)
    assert not is_users_own(task("/proc/self/cwd/p.py"), run)
    assert not is_users_own(Task(str(own)), run)
    with_helper = {**task(own).files, f"{CODE}{tmp_path}/helper.py": b"pass"}
    assert not is_users_own(replace(task(own), files=with_helper), run)


def test_a_store_is_never_overwritten(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        store = run.directory / "run.sqlite"
    before = store.read_bytes()
    (tmp_path / "soft.html").symlink_to(store)
    os.link(store, tmp_path / "hard.html")
    for out in (store, f"{store}-wal", tmp_path / "soft.html", tmp_path / "hard.html"):
        with pytest.raises(funsearch.UsageError, match="store"):
            write_report(run.directory, out)
    (run.directory / "report.html").symlink_to(tmp_path / "notes.txt")
    assert write_report(run.directory).is_file() and not (tmp_path / "notes.txt").exists()
    assert store.read_bytes() == before
    with pytest.raises(funsearch.FunSearchError, match="cannot write"):
        write_report(run.directory, tmp_path)
    with pytest.raises(funsearch.UsageError, match="no run in"):
        write_report([run.directory, tmp_path])


def test_only_like_runs_share_a_chart(tmp_path):
    folders = [tmp_path / name / "run" for name in "abc"]
    for folder, facts in zip(folders, ({}, {"version": "2"}, {"problem": "other"}), strict=True):
        with ScriptedRun(folder, **facts) as run:
            run.sample(4)
    page = report(*folders)
    groups = [
        words(group) for group in re.findall(r'<section class="comparison">.*?</section>', page, re.DOTALL)
    ]
    assert [set(re.findall(r"\w/run", group)) for group in groups] == [{"a/run", "b/run"}, {"c/run"}]
    assert ["different versions" in group for group in groups] == [True, False]
    ids = re.findall(r' id="(.*?)"', page)
    assert len(ids) == len(set(ids))


def test_a_large_run_says_what_is_left_out(tmp_path):
    run = funsearch.open_run(make_run(tmp_path / "run", 3000))
    page, summary = report(run.directory), run.summary()
    rows = re.findall(r'<tbody id="program-(\d+)"', page)
    total = summary.samples + summary.tuned + 1
    assert summary.samples == 3000 and {str(summary.best_id), str(total)} <= set(rows)
    assert f"The other {total - len(rows):,} are left out" in words(page)
    with closing(sqlite3.connect(run.directory / "run.sqlite")) as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def test_long_texts_cannot_swell_the_page(tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        for _ in range(100):
            run.sample(4, prompt="<" * 30_000, reply="start" + "&" * 30_000 + "end")
    page = report(run.directory)
    assert len(page) < 8e6 and "are left out" in words(page)
    assert re.search(r"start(&amp;)+\n\[10,008 characters left out\]\n(&amp;)+end", page)


def text_of(marked):
    return html.unescape(re.sub(r"</?span[^>]*>", "", marked))


LINES = st.lists(
    st.sampled_from(["x = 1", '"""', "<b>&amp;", "", "  # </pre>", "'", "f'{x}"]), min_size=1, max_size=4
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(LINES, LINES)
def test_a_short_diff_holds_both_programs(before, after):
    before, after = ["a", *before[:2], "end"], ["b", *after[:2], "end"]
    lines = diff("\n".join(before) + "\n", "\n".join(after) + "\n")
    assert [text_of(line) for kind, line in lines if kind != "added"] == before
    assert [text_of(line) for kind, line in lines if kind != "removed"] == after


@pytest.mark.parametrize(
    "scores", [(0, 0), (-1e308, 1e308), (1e-300, 2e-300), (1e15, 1e15 + 1), (-2060, -2059.8)]
)
def test_any_scores_can_be_charted(scores):
    line = charts.Line(((0, scores[0]), (1, scores[1])))
    assert 'class="line series-0"' in charts.draw(charts.Chart((line,), 1, scores))


def test_small_costs_are_not_rounded_to_nothing():
    assert [markup.money(cost) for cost in (None, 0, 0.000042, 1234.5)] == [
        "unknown",
        "$0.00",
        "$0.000042",
        "$1,234.50",
    ]
