import socket
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import funsearch
from funsearch import wire
from funsearch.sandbox import choice
from funsearch.sandbox.confinement import CannotConfine
from testbed import cli, json_lines

HONEST = "def priority(el, n):\n    return sum(el) % 3 + el[0] * el[1]\n"
ONLY_ON_LINUX = [
    "open('/proc/self/maps').read()",
    "import socket; socket.socket(type=socket.SOCK_DGRAM)",
    "import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, os.getppid())",
    "import resource; resource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
]


def results(folder, bodies, **options):
    files = []
    for at, body in enumerate(bodies):
        files.append(folder / f"{at}.py")
        files[-1].write_text(f"import os, sys\n{body}\n{HONEST}")
    return funsearch.evaluate("capset", files, "n=4", workers=1, **options)


def test_a_misbehaving_program_costs_one_sample(tmp_path):
    cases = {
        "while True: pass": "timeout",
        "import time; time.sleep(100)": "timeout",
        "x = bytearray(10**10)": "memory",
        "x = []\nwhile True: x.append(bytes(10**6))": "memory",
        "while True: print('x' * 10000)": "output",
        "sys.exit(0)": "crash",
        "os._exit(0)": "crash",
        "import ctypes; ctypes.string_at(0)": "crash",
        "os.closerange(0, 100)": "crash",
        "def f(): f()\nf()": "exception",
        "raise KeyboardInterrupt": "exception",
        "input()": "exception",
        "import builtins; builtins.range = builtins.sum = None": "exception",
        "import builtins; builtins.divmod = None": "ok",
        "np.argsort = None; math.pi = 3": "ok",
        "print('a little output is fine')": "ok",
        "x = np.ones((300, 300)) @ np.ones((300, 300))\nimport decimal, fractions, statistics, sqlite3": "ok",
    }
    found = results(
        tmp_path, [each for body in cases for each in ("", body)] + [""], timeout=2, memory="100MB"
    )
    assert dict(zip(cases, [each.status for each in found[1::2]], strict=True)) == cases
    assert len({each.score for each in found[::2]}) == 1
    assert found[0].score is not None


def test_the_outside_is_closed(tmp_path, monkeypatch):
    secret = tmp_path / "secret.txt"
    secret.write_text("private")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            f"open({str(secret)!r}).read()",
            f"os.listdir({str(tmp_path)!r})",
            f"open({str(tmp_path / 'new')!r}, 'w')",
            f"os.open({str(secret)!r}, os.O_RDONLY | os.O_TRUNC)",
            f"os.chmod({str(secret)!r}, 0)",
            f"os.unlink({str(secret)!r})",
            "open(np.__file__, 'a')",
            f"import socket; socket.create_connection({server.getsockname()!r})",
            f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'.', {server.getsockname()!r})",
            "os.fork()",
            "os.execv(sys.executable, ['python', '-V'])",
            "os.kill(os.getppid(), 0)",
        ]
        if sys.platform == "linux":
            attempts += ONLY_ON_LINUX
        for attempt, result in zip(attempts, results(tmp_path, attempts), strict=True):
            assert "PermissionError" in (result.error or ""), attempt
    assert secret.read_text() == "private"


def test_the_environment_does_not_reach_a_program(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private-value")
    (result,) = results(tmp_path, ["raise ValueError([k for k in os.environ if not k.endswith('_THREADS')])"])
    assert result.error.startswith("ValueError: []")


def test_a_program_cannot_report_its_own_score(tmp_path):
    def forging(message):
        data = wire.framed(message)
        return f"for fd in range(3, 20):\n    try: os.write(fd, {data!r})\n    except OSError: pass"

    bodies = [
        forging(wire.encode({"value": np.indices((3,) * 4).reshape(4, -1).T})),
        forging(wire.encode({"value": 999})),
        forging(wire.encode({"status": "ok", "score": 999, "error": "", "traceback": ""})),
        forging(b"\xff" * 20),
    ]
    assert [(each.status, each.score) for each in results(tmp_path, bodies)] == [("invalid", None)] * 4


def test_a_priority_must_be_a_number(tmp_path):
    values = {"None": None, "'1.5'": None, "[1.0]": None, "np.ones(1)": None, "1j": None, "10**400": None}
    values |= {"np.array(1.0)": 16, "np.float32(1)": 16, "True": 16, "float('nan')": 16, "-math.inf": 0}
    for at, value in enumerate(values):
        (tmp_path / f"{at:02}.py").write_text(f"def priority(el, n):\n    return {value}\n")
    found = funsearch.evaluate("capset", sorted(tmp_path.iterdir()), "n=4")
    assert [each.score for each in found] == list(values.values())
    assert {each.status for each in found} == {"ok", "bad_priority"}


def test_evaluate_prints_a_line_a_file_and_fails_if_any_does(tmp_path):
    (tmp_path / "good.py").write_bytes(b"\xef\xbb\xbf" + HONEST.replace("\n", "\r\n").encode())
    (tmp_path / "bad.py").write_text("def priority(el, n):\n    raise ValueError('\\x1b[2J')\n")
    done = cli(
        "evaluate",
        "capset",
        "bad.py",
        "missing.py",
        "good.py",
        "-i",
        "n=3",
        "-i",
        "n=4",
        "--json",
        cwd=tmp_path,
    )
    bad, missing, good = json_lines(done.stdout)
    assert done.returncode == 2
    assert (bad["status"], bad["error"]) == ("exception", "ValueError: ?[2J (line 2)")
    assert "missing.py" in missing["error"]
    assert good["score"] == sum(good["scores"]) / 2


def test_without_a_sandbox_it_refuses_unless_told(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "_KINDS", {})
    with pytest.raises(CannotConfine, match=r"needs Linux.*--unconfined"):
        results(tmp_path, [""])
    (result,) = results(tmp_path, [f"open({str(tmp_path / 'new')!r}, 'w').close()"], unconfined=True)
    assert result.status == "ok"
    assert (tmp_path / "new").exists()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner),
)
quick = settings(max_examples=200, derandomize=True, deadline=None)


@quick
@given(
    JSON, arrays(st.sampled_from([np.int8, np.uint64, np.float32, bool]), st.sampled_from([(), 0, (2, 3)]))
)
def test_messages_round_trip(value, array):
    first, same, transposed = wire.decode(wire.encode([array, value, array.T]))
    assert same == value
    np.testing.assert_array_equal(first, array, strict=True)
    np.testing.assert_array_equal(transposed, array.T, strict=True)


FIELD = st.sampled_from(
    ['"<i8"', '"|O"', "0", "8", "-1", "1.5", "[1]", "[1.5]", "[0,2147483648]", "[]", "{}", "1e999"]
)


@quick
@given(
    st.sampled_from(["$array", "$bytes"]),
    st.lists(FIELD, max_size=4),
    st.binary(max_size=16),
    st.integers(0, 60),
)
def test_a_damaged_message_raises_only_value_error(kind, fields, tail, cut):
    message = wire.framed(f'{{"{kind}":[{",".join(fields)}]}}'.encode()) + tail
    for data in (message, message[:cut], tail):
        try:
            decoded = wire.decode(data)
        except ValueError:
            continue
        assert getattr(decoded, "dtype", None) != np.dtype(object)


@pytest.mark.parametrize("text", ["[" * 10**6, "9" * 10**6, '[{"$bytes":[8,0]},{"$bytes":[8,0]}]'], ids=len)
def test_a_message_cannot_cost_more_than_its_size(text):
    with pytest.raises(ValueError):
        wire.decode(wire.framed(text.encode()) + bytes(8))
