"""The page as people use it, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

import funsearch
from funsearch.api.reporting import dashboard, write_report
from funsearch.problems.hook_problem import HookProblem
from testbed import screenshot
from testbed.mock_model import capset_program, fenced
from testbed.scripted_runs import ScriptedRun
from testbed.synthetic import make_run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
expect.set_options(timeout=60_000)
MARKUP = (
    "</pre></template></script>\"'><img class=injected src=x onerror=window.ran=1>"
    "<script>window.ran=1</script>{{7*7}}"
)


@pytest.fixture(scope="module")
def browser():
    with screenshot.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must log no error, such as a breach of its security policy."""
    context = browser.new_context(viewport={"width": 1100, "height": 700})
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "ERR_CONNECTION" in message.text or errors.append(message.text))
    yield page
    context.close()
    assert errors == []


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    replies = (fenced(capset_program(k)) if k % 5 else "No idea." for k in range(60))
    out = tmp_path_factory.mktemp("real") / "run"
    run = funsearch.search(
        "capset", "n=5", model=lambda _: next(replies), samples=60, out=out, workers=1, tune=False
    )
    write_report(run)
    return run


def column(page, place):
    return page.locator(f".programs tbody:visible .entry td:nth-child({place})").all_inner_texts()


def test_the_best_program_and_its_solution_can_be_taken_away_offline(page, real_run, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto((real_run.directory / "report.html").as_uri())
    page.locator("#found .copy").click()
    expect(page.locator("#found .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == real_run.program(real_run.best())
    with page.expect_download() as download:
        page.get_by_text("Download the solution").click()
    assert funsearch.verify("capset", download.value.path(), "n=5").score == real_run.best().score
    assert page.locator(".solutions img").evaluate("image => image.naturalWidth") > 0
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_the_table_sorts_searches_and_opens(page, real_run):
    samples = list(real_run.samples())
    page.goto((real_run.directory / "report.html").as_uri())
    page.get_by_text("Show more").click()
    scores = sorted(sample.score for sample in samples if sample.score is not None)
    assert list(map(float, column(page, 2)[: len(scores)])) == scores[::-1]
    page.get_by_role("button", name="Score").click()
    assert list(map(float, column(page, 2)[: len(scores)])) == scores
    page.get_by_role("searchbox").fill("NO_CODE")
    assert column(page, 1) == [f"#{sample.id}" for sample in samples if sample.status == "no_code"]
    best = real_run.best()
    page.get_by_role("searchbox").fill(best.code.splitlines()[-2])
    assert f"#{best.id}" in column(page, 1) and len(column(page, 1)) < 10
    page.get_by_role("searchbox").fill("nothing has this")
    page.locator("#found .program-link").click()
    expect(page.locator(".detail")).to_be_in_viewport()
    texts = [real_run.program(best), real_run.prompt(best.id), real_run.reply(best.id)]
    assert page.locator(".detail pre").all_text_contents() == texts


def test_an_id_typed_into_the_address_opens_its_program(page, real_run):
    page.goto((real_run.directory / "report.html").as_uri())
    page.goto(f"{page.url}#program-7")
    expect(page.locator("#program-7 .detail")).to_be_in_viewport()


def test_light_dark_and_narrow(page, real_run):
    page.goto((real_run.directory / "report.html").as_uri())
    page.locator(".entry").first.click()
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(
            [
                page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{name}")
                for selector, name in (
                    ("body", "backgroundColor"),
                    (".code .k", "color"),
                    (".line path", "stroke"),
                )
            ]
        )
    assert all(light != dark for light, dark in zip(*colours, strict=True))
    expect(page.locator(".solutions img")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_whatever_others_wrote_stays_text(page, tmp_path, monkeypatch):
    picture = '<svg viewBox="0 0 1 1" onload="top.ran=1"><script>top.ran=1</script></svg>'
    monkeypatch.setattr(HookProblem, "picture", lambda *_: picture)
    monkeypatch.setattr(HookProblem, "figures", lambda *_: {MARKUP: MARKUP})
    fresh = {"id": 2, "score": 1, "error": MARKUP, "figures": {MARKUP: MARKUP}}
    facts = {"name": MARKUP, "references": {MARKUP: 9}, "stopped_by": MARKUP, "fresh": fresh}
    code = f"def priority(el, n):\n    return 0  # {MARKUP}\n"
    with ScriptedRun(tmp_path / "<img class=injected>", **facts) as run, ScriptedRun(tmp_path / "b") as other:
        run.sample(5, code=code, model=MARKUP, prompt=MARKUP, reply="\n" + MARKUP)
        run.sample(None, status="exception", error=MARKUP)
    page.set_viewport_size({"width": 360, "height": 700})
    with dashboard(run.directory) as live:
        comparison = write_report([run.directory, other.directory], tmp_path / "both.html").as_uri()
        for url in (f"{comparison}#run0-program-2", f"{live}#program-2"):
            page.goto(url)
            expect(page.locator(".detail")).to_be_visible()
            assert page.locator(".detail pre").all_text_contents() == [code, MARKUP, "\n" + MARKUP]
            assert page.locator(".solutions img").first.evaluate("image => image.naturalWidth") > 0
            assert page.locator(".injected").count() == 0 and page.locator("script").count() == 1
            assert page.evaluate("window.ran") is None
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_token_stays_in_the_address(page, real_run):
    requests = []
    page.on("request", lambda request: requests.append(request))
    with dashboard(real_run.directory) as url:
        page.goto(url)
        page.locator("#found .program-link").click()
        expect(page.locator(".detail")).to_be_visible()
        assert page.reload().status == 200
        sent = [each.all_headers() for each in requests if each.url.startswith("http")]
        assert len(sent) > 2 and not any(headers.get("referer") for headers in sent)
        assert page.context.cookies() == []
        stranger = page.context.new_page()
        assert stranger.goto(url.partition("?")[0]).status == 403
        expect(stranger.get_by_text("The token is missing or wrong")).to_be_visible()


def test_the_dashboard_searches_the_whole_store(page, tmp_path):
    run = funsearch.open_run(make_run(tmp_path / "run", 2500))
    failed = [f"#{sample.id}" for sample in run.samples() if sample.status == "exception"]
    search, count = page.get_by_role("searchbox"), page.locator("output")
    with dashboard(run.directory) as url:
        page.goto(url)
        left_out = next(each for each in run.samples() if not page.locator(f"#program-{each.id}").count())
        search.fill("exception")
        expect(count).to_have_text(f"25 of {len(failed)} shown")
        assert column(page, 1) == failed[:25]
        page.get_by_text("Show more").click()
        expect(count).to_have_text(f"125 of {len(failed)} shown")
        assert column(page, 1) == failed[:125]

        search.fill(f"#{left_out.id}")
        expect(count).to_have_text("1 of 1 shown")
        page.locator(f"#program-{left_out.id} .entry").click()
        page.locator(".detail .program-link").first.click()
        expect(page.locator(f"#program-{left_out.parents[-1]} .detail")).to_be_visible()
        expect(search).to_have_value(f"#{left_out.id}")
        assert len(column(page, 1)) == 2


def test_an_open_row_stays_in_place_when_new_ones_push_it_down(page, tmp_path):
    with ScriptedRun(tmp_path / "run", minimise=True, seed_score=1) as run:
        for score in range(100, 130):
            run.sample(score)
        with dashboard(run.directory) as url:
            page.goto(url)
            assert column(page, 2)[:3] == ["1", "100", "101"]
            page.locator("#program-12 .entry").click()
            expect(page.locator(".detail")).to_be_visible()
            page.locator("#program-12").evaluate("row => row.scrollIntoView()")
            place = page.locator(".detail").bounding_box()["y"]
            for score in range(2, 42):
                run.sample(score)
            expect(page.locator("output")).to_contain_text("of 71")
            assert page.locator(".detail").bounding_box()["y"] == pytest.approx(place, abs=1)


def test_the_dashboard_follows_a_run_and_keeps_the_readers_place(page, tmp_path):
    with ScriptedRun(tmp_path / "run") as run:
        for _ in range(20):
            run.sample(4, model="kept", prompt="line\n" * 200)
        waiting = run.sample(None, model="kept")
        run.sample(6, model="other")
        with dashboard(run.directory) as url:
            page.goto(url)
            page.locator("#step-1 summary").press("Enter")
            page.get_by_role("button", name="Id").click()
            page.get_by_role("searchbox").fill("kept")
            page.locator(f"#program-{waiting} .entry").click()
            page.locator("#program-5 .entry").click()
            page.locator("#program-5 summary").click()
            prompt = page.locator("#program-5 pre.text")
            prompt.evaluate("pre => { pre.scrollTop = 300; pre.parentNode.scrollIntoView(); }")
            place = prompt.bounding_box()["y"]

            run.settle(waiting, None, status="timeout", error="too slow")
            best = run.sample(7, model="kept", parents=(run.sample(5, model="other"),))
            expect(page.locator(".lead dd")).to_have_text("7")
            expect(page.locator(f"#program-{waiting} .detail")).to_contain_text("too slow")
            assert prompt.bounding_box()["y"] == pytest.approx(place, abs=1)
            assert prompt.evaluate("pre => pre.scrollTop") == 300
            assert page.evaluate("document.activeElement.textContent") == "Prompt"
            assert column(page, 1) == [f"#{sample}" for sample in (best, *range(waiting, 1, -1))]
            expect(page.get_by_role("searchbox")).to_have_value("kept")
            assert page.locator("#step-1").get_attribute("open") is None

            # Apart from the table, the updated page reads like a newly loaded one.
            sections = page.locator("section:not(#programs)")
            updated = sections.all_text_contents()
            page.reload()
            assert sections.all_text_contents() == updated
        expect(page.get_by_text("the dashboard has stopped")).to_be_visible()
