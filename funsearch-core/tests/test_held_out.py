"""Which instances are kept from a search."""

from itertools import islice

import pytest

from funsearch import UsageError
from funsearch.api.configuration import to_store
from funsearch.api.problem_and_pool import open_problem
from funsearch.problems.held_out import fresh_sets, held_out
from funsearch.problems.load import load_problem
from funsearch.settings import Settings

ITEMS = "3\n10\n6\n5\n4\n"


def identities(task):
    return [each.identity for each in load_problem(task).instances]


@pytest.mark.parametrize("draws", [1, 3])
@pytest.mark.parametrize("validate", [(), ("items=50,seed=2000006",)])
def test_the_three_sets_share_no_instance(validate, draws):
    # Each of these is the fresh instance of the one before.
    problem = open_problem("binpacking", ["items=50", "items=50,seed=1000003"])
    held = held_out(problem, validate, draws=draws)
    validation, final = identities(held.validation), identities(held.final)
    assert (len(validation), len(final)) == (len(validate) or 2 * draws, 2 * draws)
    assert len({*identities(problem.task), *validation, *final}) == 2 + len(validation) + len(final)
    assert held.identities >= {*validation, *final}


def test_a_fresh_instance_has_one_role_in_every_command():
    problem = open_problem("binpacking", "items=50")
    commands = [
        held_out(problem, validate, draws=draws)
        for validate in ((), ("none",), ("items=60",))
        for draws in (1, 3)
    ]
    final = {each for held in commands for each in identities(held.final)}
    validation = {each for held in commands if held.validation for each in identities(held.validation)}
    tuned_on = {
        each.identity for held in commands for (each,) in islice(fresh_sets(problem, held.identities), 9)
    }
    assert len(final | validation | tuned_on) == len(final) + len(validation) + len(tuned_on) == 3 + 4 + 9


def test_an_instance_that_shares_a_sequence_is_refused(tmp_path):
    (tmp_path / "unix").write_text(ITEMS)
    (tmp_path / "windows").write_text(ITEMS, newline="\r\n")
    problem = open_problem("binpacking", ["items=50", f"file={tmp_path / 'unix'}"])
    for other in ("items=50,sequences=20", "items=50,sequences=1", f"file={tmp_path / 'windows'}"):
        with pytest.raises(UsageError, match="has data in common"):
            held_out(problem, [other])
    assert held_out(problem, ["items=50,sequences=20,seed=1"]).validation


def test_only_samples_are_held_out_by_default():
    problem = open_problem("capset", "n=4")
    assert held_out(problem).validation is None
    held = held_out(problem, ["n=5", "N = 5"])
    assert (held.validation.instances, held.final) == (("n=5",), None)


def test_a_training_instance_is_refused_under_any_name(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(ITEMS)
    problem = open_problem("binpacking", ["uniform-120", f"file={tmp_path / 'a'}"])
    for alias in ("uniform-120", "items=120,sizes=Uniform,sequences=20,seed=0", f"file={tmp_path / 'b'}"):
        with pytest.raises(UsageError, match="also an instance to search on"):
            held_out(problem, [alias])
    with pytest.raises(UsageError, match=r"--validate: .*unknown parameter 'n'"):
        held_out(problem, ["n=3"])


def test_the_task_keeps_a_copy_of_a_file(tmp_path):
    (file := tmp_path / "items").write_text(ITEMS)
    held = held_out(open_problem("binpacking", "items=50"), [f"file={file}"])
    file.unlink()
    assert load_problem(held.validation).instances[0].value.items == 3


def test_the_setting_takes_one_instance_or_several_and_is_stored():
    assert Settings.of({"validate": "n=5"}).validation == ("n=5",)
    assert Settings.of(to_store(Settings.of({"validate": [8, "9"]}))).validation == ("8", "9")
