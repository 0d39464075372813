import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import funsearch
from funsearch import InvalidSolution, UsageError, kit
from funsearch.kit.solution_files import with_lines

fuzz = settings(derandomize=True, deadline=None, max_examples=300, database=None)
ROWS = [[0, 0, 1], [0, 1, 0], [2, 1, 1]]


def vectors_in(text):
    try:
        return kit.distinct_vectors(kit.read_solution(text), length=3, below=3).tolist()
    except InvalidSolution as error:
        return with_lines(error, text)


@pytest.mark.parametrize(
    "text",
    [
        "0 0 1\n0 1 0\n2 1 1",
        "\n0,0,1\n\n0,1,0\n2,1,1\n,,\n",
        "x1;x2;x3\n0;0;1\n0;1;0\n2;1;1\n",
        "Cap set (n = 3)\n# a comment\n(0, 0, 1),\n(0, 1, 0),  # another\n(2, 1, 1)\n",
        '"0"\t"0"\t"1"\n"0"\t"1"\t"0"\n"2"\t"1"\t"1"\n',
        "0.0 0.0 1.0e+00\n0 1 0\n2 1 1\n",
        "[(0, 0, 1), (0, 1, 0), (2, 1, 1)]",
        "{{0, 0, 1}, {0, 1, 0}, {2, 1, 1}}",
        "```\n0 0 1\n0 1 0\n2 1 1\n```\n",
        "[0 0 1] [0 1 0]\n[2 1 1]",
        "[[0 0\n  1]\n [0 1\n  0]\n [2 1\n  1]]",
        "[0 0 1\n0 1 0\n2 1 1]",
        "vectors = [\n  [0, 0, 1],\n  [0, 1, 0],\n  [2, 1, 1],\n]\n",
        json.dumps(ROWS, indent=2),
        json.dumps(ROWS, indent=2).replace("]\n]", "],\n]"),
    ],
)
def test_reads_vectors_as_people_save_them(text):
    assert vectors_in(text) == ROWS


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("0 0 1\n\n0 x 0\n", "line 3: 'x' is not a number"),
        ("O 0 1\n0 1 0\n", "line 1: 'O' is not a number"),
        ("NaN,0,1\n0,1,0\n", "line 1: 'NaN' is not a number"),
        ("two,0,1\n0,1,0\n", "line 1: 'two' is not a number"),
        ("0,1,0\n#DIV/0!,0,1\n", "line 2: '#DIV/0!' is not a number"),
        ("0 0 1\n0 1\n", "line 2: [0, 1] has 2 entries, but line 1 has 3"),
        ("title\n0 0 1\n\n0 1 3\n", "line 4: [0, 1, 3] is out of range"),
        ("0 0 1\n0 1 0\n0 0 1\n", "lines 1, 3: [0, 0, 1] is repeated"),
        ("0 0 1\n0 1.5 0\n", "line 2: expected equally long vectors of whole numbers"),
        ("[1]\n[10]\n", "line 1: [1] has 1 entry"),
        ("[[0, 0, 1],\n [0, 1]]", "lines 1, 2: [0, 0, 1] has 3 entries, but [0, 1] has 2"),
        ("[\n[0, 0, 1],\n[0, null, 1]]", "line 3: expected equally long"),
        ("[\n[0, 0, 1],\n[0, NaN, 1]]", "line 3: expected equally long"),
        (f"[\n[0, 0, 1],\n[0, {10**400}, 1]]", "line 3: expected equally long"),
        ("[[0, 0, 1],\n [0, 1, 0],\n", "line 1: a bracket is never closed"),
        ("[0, 0, 1]\n[0, 1, 0", "line 2: a bracket is never closed"),
        ('{"points":\n [[0, 0, 1]]\n "u": 1}', "line 3: this is not valid JSON"),
        ("", "the file holds no vectors"),
    ],
)
def test_names_the_line_of_a_fault(text, error):
    assert vectors_in(text).startswith(error)


def test_verify_reads_windows_files_and_names_lines(tmp_path):
    file = tmp_path / "set.txt"
    file.write_bytes(b"\xef\xbb\xbf0 0\r\n\r\n0 1\r\n")
    assert funsearch.verify("capset", file, "n=2").score == 2
    file.write_bytes(b"\xef\xbb\xbf0 0\r\n\r\n0 0\r\n")
    assert funsearch.verify("capset", file, "n=2").error == "lines 1, 3: [0, 0] is repeated"


@fuzz
@given(st.integers(1, 4), st.data())
def test_reads_what_it_writes(length, data):
    rows = data.draw(st.lists(st.tuples(*[st.integers(0, 2**62)] * length), unique=True, max_size=4))
    text = kit.write_solution(np.array(rows, np.int64).reshape(-1, length))
    read = kit.distinct_vectors(kit.read_solution(text), length=length, below=2**62 + 1)
    assert list(map(tuple, read.tolist())) == rows


_PIECES = [
    *'[](){},;"#=:.-e \n\n\r\t\x0c\x00\xa0²٣012',
    "[0, 1, 2]",
    "null",
    "NaN",
    "1e999",
    "9" * 30,
    "title",
]


@fuzz
@given(st.text() | st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_text_gives_vectors_or_a_message(text):
    result = vectors_in(text)
    assert isinstance(result, str) or all(len(row) == 3 and set(row) <= {0, 1, 2} for row in result)


_LEAVES = st.none() | st.booleans() | st.integers() | st.integers(0, 2) | st.floats() | st.text(max_size=2)


@fuzz
@given(st.recursive(_LEAVES, lambda inner: st.lists(inner, max_size=3)))
def test_any_value_is_refused_or_kept_exactly(value):
    with contextlib.suppress(InvalidSolution):
        assert kit.distinct_vectors(value, length=2, below=3).tolist() in (value, [value])
    with contextlib.suppress(InvalidSolution):
        assert kit.distinct_integers(value, below=3).tolist() == value


@fuzz
@given(st.text() | st.lists(st.sampled_from([*"nw==,,; -_.019٣", "small", "n=3", "9" * 5000])).map("".join))
def test_any_instance_is_refused_or_has_a_label_that_gives_it_again(text):
    def read(text):
        parameters = kit.Parameters(text, {"small": "n=2"})
        return parameters.integer("n", 5, low=1, high=99), parameters.label()

    try:
        n, label = read(text)
    except UsageError:
        return
    assert 1 <= n <= 99 and read(label) == (n, label)


def test_bytes_and_complex_numbers_are_written_as_lists():
    solution = {"mask": b"\x00\xff", "roots": np.array([1 + 2j])}
    assert kit.read_solution(kit.write_solution(solution)) == {"mask": [0, 255], "roots": [[1, 2]]}
