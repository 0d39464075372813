"""What prompts say of a run so far, and what they ask for."""

import re
from contextlib import closing
from random import Random

import pytest

import funsearch
from funsearch.api.problem_and_pool import open_problem
from funsearch.api.searching import first_prompt
from funsearch.errors import Status
from funsearch.evolution.experience import Experience
from funsearch.evolution.islands import Island, Member
from funsearch.evolution.new_version import version_of
from funsearch.evolution.prompts import SEED, Descent, FailedProgram, Forebear, Idea, Lessons, Parent, Prompts
from funsearch.evolution.prompts.descent import told
from funsearch.evolution.prompts.quoting import Quoter
from funsearch.records import Feedback, Outcome
from funsearch.replies.ideas import stated_idea
from funsearch.settings import Settings
from funsearch.store.writer import Lineage, Writer
from testbed.mock_model import fenced

PROBLEM = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Go far.", "def f(n):\\n    return 0.0\\n", ["n=1"], minimise={minimise})

@hookimpl
def funsearch_solve(candidate, instance):
    return [candidate(instance)]

@hookimpl
def funsearch_evaluate(solution):
    return max(min(solution[0], 448), -448)

@hookimpl
def funsearch_references():
    return {{"Smith's lattice": 500, "older": 400}}
"""
SEARCH = """
from funsearch import Skeleton, hookimpl

@hookimpl
def funsearch_skeleton():
    return Skeleton("Go high.", "def search(n, attempt):\\n    yield 10 * n\\n", ["n=1", "n=2"], seconds=1)

@hookimpl
def funsearch_evaluate(solution):
    return solution

@hookimpl
def funsearch_feedback(solution):
    return f"It holds {solution}."
"""
CODE = "def priority(el, n):\n    return el[0] * 2.0\n"


def problem_file(folder, text):
    (folder / "problem.py").write_text(text)
    return folder / "problem.py"


def prompts_of(tmp_path, problem, replies, *instances, **settings):
    """Those that a run with these replies sends, and then the one that its folder gives."""
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return replies[min(len(prompts), len(replies)) - 1]

    settings = {"samples": len(replies) + 1, "workers": 1, "tune": False, "seed": 0} | settings
    funsearch.search(problem, instances, model=model, out=tmp_path / "run", **settings)
    return [*prompts, funsearch.next_prompt(tmp_path / "run")]


def reply(idea, body, header="f(n)"):
    return f"Idea: {idea}\n\n" + fenced(f"def {header}:\n    {body}\n")


@pytest.mark.parametrize("sign", [1, -1])
def test_ideas_plateaus_and_a_stall_are_told_live_and_from_the_store(tmp_path, sign):
    problem = problem_file(tmp_path, PROBLEM.format(minimise=sign < 0))
    replies = [reply("A modest one.", f"return {sign * 7} * n")]
    replies += [reply(f"Plateau {k}.", f"return {sign * (500 + k)} * n") for k in range(7)]
    prompts = prompts_of(tmp_path, problem, replies)
    assert "Smith" not in prompts[0] and f"match or beat: {500 if sign > 0 else 400}." in prompts[0]
    assert not any("stalled" in each for each in prompts[:7])
    for text in prompts[-2:]:
        assert text.index(f"- {sign * 448}: Plateau 0.") < text.index(f"- {sign * 7}: A modest one.")
        assert f"7 programs scored {sign * 448}." in text
        assert 'different approach. These are exhausted: "Plateau 0"; "Plateau 1"' in text
    assert len({each.partition("`f_v0`")[0] for each in prompts}) == 1


def test_failures_come_with_their_line(tmp_path):
    replies = [reply("Divide.", "m = n - 1\n    return n / m"), reply("Mistype.", "m = n +* 1\n    return m")]
    for text in prompts_of(tmp_path, problem_file(tmp_path, PROBLEM.format(minimise=False)), replies)[-2:]:
        assert "ZeroDivisionError: division by zero\n  At the line: return n / m\n  Its idea: Divide." in text
        assert "in `m = n +* 1`" in text


def test_best_of_n_learns_nothing(tmp_path):
    replies = [reply("Seven.", "return 7 * n"), reply("Fails.", "return n / 0")]
    problem = problem_file(tmp_path, PROBLEM.format(minimise=False))
    assert len(set(prompts_of(tmp_path, problem, replies, parents=0))) == 1


def test_the_idea_of_an_added_reply_is_kept(tmp_path):
    prompts_of(tmp_path, problem_file(tmp_path, PROBLEM.format(minimise=False)), [""])
    (tmp_path / "reply.md").write_text(reply("By hand.", "return 9 * n"))
    funsearch.add(tmp_path / "run", tmp_path / "reply.md", workers=1)
    assert "- 9: By hand." in funsearch.next_prompt(tmp_path / "run")


def test_a_search_is_told_its_records(tmp_path):
    replies = [reply("More.", "print('at', n)\n    yield 11 * n", "search(n, attempt)")]
    for text in prompts_of(tmp_path, problem_file(tmp_path, SEARCH), replies)[-2:]:
        for n in (1, 2):
            assert (
                f"on n={n} is {11 * n}. CPU time alone, with only the seed program, reached {10 * n}." in text
            )
            assert (
                f"Its best: {11 * n} at " in text and f"> It holds {11 * n}." in text and f"> at {n}" in text
            )
        assert "best_notes" not in text
    assert "`attempt.best_notes` holds" in first_prompt("capset-search")


def test_a_model_is_told_that_it_is_judged_elsewhere_but_not_where():
    told = "it must generalise"
    named = first_prompt("capset", "n=4..5", validate="n=6", chat=True)
    assert told in named and "n=6" not in named and named.count("lexicographic") == 1
    assert told in first_prompt("binpacking", "uniform-120", chat=True)
    assert told not in first_prompt("binpacking", "uniform-120", validate="none", chat=True)
    assert told not in first_prompt("capset", chat=True)


def test_a_search_is_never_told_to_generalise(tmp_path):
    """It is not validated, even if its instances are samples."""
    (tmp_path / "sampled.py").write_text(
        "from funsearch import Skeleton, hookimpl\n"
        "@hookimpl\ndef funsearch_skeleton():\n"
        "    return Skeleton('Be large.', 'def search(seed, attempt):\\n    return 1\\n', seconds=1)\n"
        "@hookimpl\ndef funsearch_instance(parameters):\n"
        "    return parameters.integer('seed', default=0, low=0, high=99)\n"
        "@hookimpl\ndef funsearch_fresh_instance(instance):\n    return f'seed={instance + 1}'\n"
        "@hookimpl\ndef funsearch_evaluate(solution):\n    return solution\n"
    )
    assert "generalise" not in first_prompt(tmp_path / "sampled.py")


def test_a_first_prompt_is_normalised_as_a_run_is():
    prompt = first_prompt("capset", "n=4..5", normalise=True, chat=True)
    assert f"match or beat: {(20 / 16 + 45 / 32) / 2}." in prompt


def test_an_instance_is_described_and_no_path_is_shown(tmp_path):
    data = tmp_path / "my data" / "secret.txt"
    data.parent.mkdir()
    data.write_text("1\nfirst\n10 4 2\n3\n7\n4\n6\n")
    header = "priority(item, bins)"
    replies = [reply("Fail.", f"raise OSError('cannot read {data}')", header)]
    prompts = prompts_of(tmp_path, "binpacking", replies, f"file={data}", f"file={data},shuffle=1")
    assert (
        "(shuffle=1): One sequence of 4 items, for bins of capacity 10. Sizes are whole numbers from 3 to 7"
        in prompts[0]
    )
    assert "instance 2 (shuffle=1)" in prompts[0] and "OSError: cannot read <file>" in prompts[-1]
    assert not any(words in text for text in prompts for words in ("secret", tmp_path.name, "my data"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No such file: '/srv/ann lee/a.txt'", "No such file: '<file>'"),
        ("/opt/venv/numpy/core.py:3: RuntimeWarning", "<file>:3: RuntimeWarning"),
        ("read ~/sets/a and ../b and data/c.csv", "read <file> and <file> and <file>"),
        *((text, text) for text in ("x = a/b/c + (a)/n/2 - 1/np.sqrt(n) // 2", "1/2/3 of I/O", "a / b / c")),
    ],
)
def test_paths_go_and_divisions_stay(text, shown):
    assert Quoter(open_problem("capset"))(text, 200) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Idea: Use quadrics.\n```python\n",
        "Sure!\r\n\r\n**Idea:** Use quadrics.\r\n",
        "## Idea\nUse quadrics.",
        "`Idea: Use quadrics.`",
        "<think>Idea: no.</think>\n```python\n# IDEA: Use quadrics.\n```",
    ],
)
def test_a_stated_idea_is_found(text):
    assert stated_idea(text) == "Use quadrics."
    assert stated_idea("Ideas: none.\nIdea:\n```python\nidea = 1\n```") == ""


def test_only_a_slow_parent_is_shown_with_its_time(tmp_path):
    replies = [reply("Quick.", "return 1.0"), reply("Slow.", "import time; time.sleep(1.4); return 2.0")]
    prompts = prompts_of(tmp_path, problem_file(tmp_path, PROBLEM.format(minimise=False)), replies)
    assert ["It uses 1 s of its time." in text for text in prompts] == [False, False, True, True]


def test_the_request_fits_the_parent():
    capset = open_problem("capset")
    prompts = Prompts(capset, Settings.of({}))

    def requests(*parents, lessons=Lessons()):  # noqa: B008
        texts = (prompts.build(parents, chat=True, lessons=lessons, turn=turn).text for turn in range(12))
        return {text.rpartition("\n")[2].split()[0] for text in texts}

    seed, real = Parent(1, capset.seed, 1.0), Parent(2, CODE, 2.0)
    for constant in (seed, Parent(3, "def priority(el, n):\n    w = sum(el)\n    return 1.0\n", 1.0)):
        assert requests(constant) == {"Write"}
        assert requests(constant, real) == {"Make", "Write"}
    assert requests(real, real) == {"Make", "Write", "Combine"}
    assert requests(real, real, lessons=Lessons(2.0, tries_since_best=5)) == {"Progress"}
    assert len(requests(real, real, lessons=Lessons(2.0, tries_since_best=50))) == 4


@pytest.mark.parametrize("problem", ["binpacking", "circles"])
def test_only_two_real_versions_are_combined(problem):
    loaded = open_problem(problem)
    prompts, seed = Prompts(loaded, Settings.of({})), loaded.seed
    one, other = (Descent(f"#{k}", f"{seed}\nK = {k}\n") for k in (2, 3))
    best = Parent(9, one.code + "L = 1\n", 3.0, untuned_score=2.0, history=one)

    def combines(parent):
        return any("Combine" in prompts.build([parent, best], chat=True, turn=k).text for k in range(12))

    assert combines(Parent(3, other.code, 2.0, history=other))
    assert not combines(Parent(2, one.code, 2.0, history=one))
    assert not combines(Parent(1, seed, 1.0))
    assert not combines(Parent(4, other.code, 2.0, untuned_score=1.0, history=Descent(SEED, seed)))


def test_a_parent_has_a_lasting_name_and_says_what_it_changed(tmp_path):
    start = "a = 3 * n\n    b = a + 1\n    "
    replies = [reply("Four.", start + "return b"), reply("Double it.", start + "# So.\n    return 2 * b")]
    prompts = prompts_of(tmp_path, problem_file(tmp_path, PROBLEM.format(minimise=False)), replies)
    assert "This is" not in prompts[0] and "This is the seed.\n" in prompts[1]
    assert "This is #2. Its idea: Four.\nIt was written anew, after the seed, which scores 0." in prompts[1]
    assert (
        "This is #3. Its idea: Double it.\nIt was made from #2, which scores 4, by these changes:\n"
        "> - return b\n> + return 2 * b\n\n"
    ) in prompts[-1]
    assert "- 8: Double it. (#3, after #2)\n- 4: Four. (#2, after the seed)\n" in prompts[-1]


def test_changes_are_bounded_and_come_from_the_closest_forebear():
    old = "".join(f"a{k} = {k}\n" for k in range(200))
    new = old + "".join(f"b{k} = '```{'x' * 500}'\n" for k in range(90))
    history = Descent("#9", new, forebears=[Forebear("#4", 1.0, old), Forebear("#5", 2.0, CODE)])
    text = "\n".join(told(history, Quoter(open_problem("capset")), is_tuned=True))
    assert "from #4, which scores 1, by these changes (before tuning):" in text
    assert text.endswith("and 80 more") and len(text) < 2000 and "```" not in text


def test_tuned_versions_count_as_their_program(tmp_path):
    capset = open_problem("capset")
    with closing(Writer.create(tmp_path, version_of(capset), capset.task, {"seed_id": 1})) as store:
        stored = [("seed", (), 1), ("model", (1,), 2), ("tuner", (2,), 20), ("tuner", (3,), 21)]
        members = []
        for origin, parents, score in stored + [("model", (4,), 3 + k) for k in range(6)]:
            sample = store.add_sample(Lineage(origin, parents), 0, 0.0, code=CODE)
            store.settle(sample, Outcome(Status.OK, score), (), 0)
            members.append(Member(sample, score, (score,), 1, sample))
        experience, island, rng = (
            Experience(store, "priority"),
            Island(Settings.of({}), members[0]),
            Random(0),
        )
        for member in members[1:]:
            island.add(member)
        drawn = [[each.id for each in island.parents(rng, experience.as_written)] for _ in range(300)]
        assert {each for pair in drawn for each in pair} == {1, *range(4, 11)}
        assert sum(best == 4 for _, best in drawn) > 200
        assert experience.parent(4).history.name == experience.parent(5).history.forebears[0].name == "#2"
        # Each was the best as written, and the tuner has yet to reach it.
        assert experience.lessons().tries_since_best == 0


@pytest.mark.parametrize("size", [1, 50])
def test_a_draw_looks_up_few_families_and_is_still_by_rank(size):
    """Each look-up may read the store. With families of 50, only four are among the candidates."""
    members = [Member(k, -k, (-k,), 1, k) for k in range(1000)]
    island, rng, looked_up = Island(Settings.of({}), members[0]), Random(0), []
    for member in members[1:]:
        island.add(member)
    drawn = [island.parents(rng, lambda k: looked_up.append(k) or k // size) for _ in range(2000)]
    among = 200 // size
    with_best = 1 - (1 - (among + 1) / (2 * among)) * (1 - among / (2 * (among - 1)))
    assert all(worse.id > best.id and worse.id % size == best.id % size == 0 for worse, best in drawn)
    assert sum(best.id == 0 for _, best in drawn) / 2000 == pytest.approx(with_best, abs=0.03)
    assert len(looked_up) < 2000 * 15 * size


def test_bin_packing_tells_a_model_nothing_that_is_meant_for_users(tmp_path):
    (tmp_path / "items.txt").write_text("1\nfirst\n100 4 3\n100\n95\n80\n30\n")
    first, *_ = prompts_of(tmp_path, "binpacking", [""], f"file={tmp_path / 'items.txt'}", "uniform-120")
    assert first.count("The items arrive sorted by size.") == 1
    assert "25.0% end full, 25.0% with up to 5% of their room free, 25.0% with up to 25%, and 25.0%" in first
    assert not any(words in first for words in ("OR1", "paper", "shuffle"))


def test_a_prompt_shrinks_to_less_than_the_bare_one_of_its_parent():
    capset, long = open_problem("capset"), "word ```" * 10_000
    lessons = Lessons(2.0, [Idea(long, 2.0)] * 23, failures=[FailedProgram(long, long, long)] * 3)
    parent, seed = Parent(2, CODE, 2.0, feedback=[Feedback("n=8", long)]), Parent(1, capset.seed, 1.0)
    prompts = Prompts(capset, Settings.of({}))
    texts = [
        each.text for each in prompts.ever_smaller([seed, parent], seed, chat=True, lessons=lessons, turn=0)
    ]
    lengths = [len(text) for text in texts]
    assert 10_000 > lengths[0] > lengths[1] > lengths[2] > lengths[3] and lengths[-1] < 2_000
    assert texts[0].count("```") == 4


@pytest.mark.parametrize("seed", range(4))
def test_what_is_read_step_by_step_is_what_a_resume_reads(tmp_path, seed):
    rng, capset, sign = Random(seed), open_problem("capset"), 1 if seed % 2 else -1
    facts = {"seed_id": 1, "minimise": sign < 0}
    with closing(Writer.create(tmp_path, version_of(capset), capset.task, facts)) as store:
        live, waiting, scores, written = Experience(store, "priority"), [], {}, {}
        for number in range(1, 400):
            is_tuned = scores and rng.random() < 0.1
            parents = (rng.choice(list(scores)),) if is_tuned else ()
            lineage = Lineage("tuner" if is_tuned else "model", parents)
            sample = store.add_sample(lineage, number, 0.0, code=CODE, reply=f"Idea: {number}")
            written[sample] = written[parents[0]] if is_tuned else sample
            waiting.append(sample)
            while waiting and (is_tuned or rng.random() < 0.5 or number == 399):
                sample = waiting.pop(rng.randrange(len(waiting)))
                above = store.sample(sample).parents
                scores[sample] = scores[above[0]] + sign if above else float(rng.randrange(150))
                store.settle(sample, Outcome(Status.OK, scores[sample]), (), 0)
            live.lessons()
        for _ in range(10):  # Enough for a large run to look again.
            store.add_sample(Lineage("model"), 400, 0.0, status=Status.NO_CODE, error="no code")
        lessons = Experience(store, "priority").lessons()
        assert vars(lessons) == vars(live.lessons())
        assert lessons.best_score == sign * max(sign * score for score in scores.values())
        untuned = [scores[each] for each in set(written.values())]
        assert lessons.plateaus and all(untuned.count(score) == count for score, count in lessons.plateaus)
        tuned = max(each for each in written if written[each] != each)
        text = Prompts(capset, Settings.of({})).build([live.parent(tuned)], chat=True, lessons=lessons).text
        assert f"with tuned constants, and scored {scores[written[tuned]]:g} as it was written" in text
        assert re.search(r"^- -?\d+ tuned, \d+ as written: \d+ \(#\d+\)$", text, re.MULTILINE)
