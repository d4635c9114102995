"""Loading, and the methods of a session."""

import collections
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises
from tests.support.models import affine, counter, echo, write_affine_saved_model

ROOT = Path(__file__).parents[2]


def test_load_takes_paths_and_bytes(tmp_path):
    path = tmp_path / "módel.anything"
    path.write_text(affine().text())
    for source in (path, str(path), path.read_bytes()):
        assert thaw.Session(thaw.load(source)).run("y:0", {"x:0": [[1, 1]]}).tolist() == [[14, 26]]


@pytest.mark.parametrize(
    ("source", "code"),
    [("/no/such/model.pb", "NOT_FOUND"), (None, "INVALID_ARGUMENT"), ("a\0b", "INVALID_ARGUMENT")],
)
def test_load_refuses(source, code):
    with raises(code):
        thaw.load(source)


def test_errors_survive_pickling():
    error = pickle.loads(pickle.dumps(thaw.Error("NOT_FOUND", "gone")))
    assert (type(error), error.code, str(error)) == (thaw.Error, "NOT_FOUND", "gone")


def test_results_have_the_structure_of_the_fetches():
    pair = collections.namedtuple("pair", "left right")
    fetches = {"a": ["y:0", "y"], 2: ("x:0", {}), "named": pair("y:0", [])}
    result = echo("int32").session().run(fetches, feed_dict={"x:0": 7})
    assert result == {"a": [7, None], 2: (7, {}), "named": (7, [])}
    assert result["named"].left == 7


def test_nothing_to_fetch():
    assert affine().session().run([]) == []


def test_bad_fetches_and_feeds():
    session = affine().session()
    endless = []
    endless.append(endless)
    for fetches, feeds, message in [
        (3, None, "a fetch must be a str, not int"),
        (["y:0", None], None, "not NoneType"),
        (endless, None, "nested too deeply"),
        ("y:0", [1], "map names to values"),
        ("y:0", {1: 1}, "name of a feed must be a str"),
        ("y:0", None, "'x"),
    ]:
        with raises("INVALID_ARGUMENT", message):
            session.run(fetches, feeds)
    with pytest.raises(thaw.Error, match="Did you mean 'product"):
        session.run("prodcut:0")


def test_calls_with_other_names_get_other_plans():
    g = GraphBuilder()
    difference = g.op("Sub", g.placeholder("a", np.int32), g.placeholder("b", np.int32))
    constants = [g.const(i) for i in range(100)]  # More than the cache of calls holds.
    session = g.session()
    for _ in range(2):
        assert session.run(difference, {"a": 5, "b": 3}) == 2
        assert session.run(difference, {"b": 5, "a": 3}) == -2
        assert [session.run(constant) for constant in constants] == list(range(100))


def test_calls_leak_no_references():
    session = affine().session()
    name, value = "".join(["y", ":0"]), np.ones((1, 2), np.float32)
    before = sys.getrefcount(name), sys.getrefcount(value)
    for _ in range(10):
        session.run([name], {"x:0": value})
        with contextlib.suppress(thaw.Error):
            session.run([name], {"x:0": value, "b:0": "text"})
    assert (sys.getrefcount(name), sys.getrefcount(value)) == before


def test_signatures(tmp_path):
    graph = thaw.load(write_affine_saved_model(tmp_path), tags="serve")
    signature = graph.signatures["serving_default"]
    assert signature.inputs == {"features": thaw.TensorInfo("x:0", "float32", (None, 2))}
    assert set(signature.outputs) == {"raw", "scores"}

    session = thaw.Session(graph)
    outputs = session.run_signature("serving_default", {"features": [[1, 0]]})
    assert {key: value.tolist() for key, value in outputs.items()} == {
        "raw": [[1, 2]],
        "scores": [[11, 22]],
    }
    with raises("NOT_FOUND", "there are: serving_default"):
        session.run_signature("serve")
    with raises("INVALID_ARGUMENT", "Did you mean 'features'"):
        session.run_signature("serving_default", {"feature": [[1, 0]]})
    with raises("INVALID_ARGUMENT", "not given: features"):
        session.run_signature("serving_default")
    with pytest.raises(thaw.Error, match="serve"):
        thaw.load(tmp_path, tags=["train", "gpu"])


def test_each_session_has_its_own_variables():
    graph = counter().graph()
    first, second = thaw.Session(graph), thaw.Session(graph)
    first.initialize()
    first.run("step")
    assert first.run("count/read:0") == 6
    with raises("FAILED_PRECONDITION", "count"):
        second.run("count/read:0")


def test_a_missing_checkpoint_is_refused(tmp_path):
    with raises("NOT_FOUND", "absent"):
        counter().session().restore(tmp_path / "absent")


def test_placement():
    session = affine().session(optimize=False, gpus="none")
    session.run("product:0", {"x:0": [[1, 2]]})
    assert session.placement()["product"] == "CPU:0"
    assert "y" not in session.placement()


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"gpus": "all"}, "INVALID_ARGUMENT", "'auto', 'none', 'cuda' or 'sim:N'"),
        ({"gpus": "sim:0"}, "INVALID_ARGUMENT", "count"),
        ({"threads": -1}, "INVALID_ARGUMENT", "threads"),
        ({"threads": 10**6}, "INVALID_ARGUMENT", "threads"),
        ({"threads": 2**70}, "INVALID_ARGUMENT", "threads"),
        ({"threads": "2"}, "INVALID_ARGUMENT", "threads"),
        ({"allowed_paths": "/data"}, "INVALID_ARGUMENT", "list of paths"),
    ],
)
def test_bad_options(options, code, message):
    with raises(code, message):
        affine().session(**options)


def test_a_graph_reads_only_allowed_files(tmp_path):
    (tmp_path / "words").write_bytes(b"one two")
    g = GraphBuilder()
    contents = g.op("ReadFile", os.fsencode(tmp_path / "words"))
    assert g.session(allowed_paths=[tmp_path]).run(contents) == b"one two"
    with raises("PERMISSION_DENIED"):
        g.session().run(contents)


def test_a_closed_session_refuses():
    with affine().session() as session:
        pass
    session.close()
    for call in (lambda: session.run([]), session.initialize, session.placement):
        with raises("FAILED_PRECONDITION", "closed"):
            call()


def test_threads_share_a_session():
    session = affine().session(threads=2)

    def work(seed):
        x = np.random.default_rng(seed).integers(0, 9, (seed + 1, 2)).astype(np.float32)
        fetch, bias = [("y:0", [10, 20]), ("product:0", 0)][seed % 2]
        expected = x @ [[1, 2], [3, 4]] + bias
        return all(np.array_equal(session.run(fetch, {"x:0": x}), expected) for _ in range(200))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_threads_lose_no_updates():
    session = counter().session()
    session.initialize()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: session.run("step"), range(1000)))
    assert session.run("count/read:0") == 1005


def test_closing_while_another_thread_runs():
    session = affine().session()
    started = threading.Event()

    def work():
        while True:
            try:
                session.run("y:0", {"x:0": np.ones((20000, 2), np.float32)})
            finally:
                started.set()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        started.wait()
        session.close()
        assert running.exception().code == "FAILED_PRECONDITION"


def test_the_stub_names_what_the_module_has():
    stub = {}
    exec((ROOT / "python_stub/thaw/_native.pyi").read_text().replace("-> Session", ""), stub)

    def public(namespace):
        return {name for name in dir(namespace) if not name.startswith("_")}

    assert public(thaw._native) <= set(stub)
    for name in ("Graph", "Session"):
        assert public(stub[name]) == public(getattr(thaw, name))


def test_exit_is_quiet_while_objects_live():
    script = (
        "import sys, thaw; s = thaw.Session(thaw.load(sys.stdin.buffer.read())); r = s.run('b:0')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=affine().text(),
        env={**os.environ, "PYTHONPATH": str(Path(thaw.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.unsanitized
def test_every_public_name_is_there_but_few_are_imported_at_first():
    assert all(getattr(thaw, name) is not None for name in dir(thaw))
    assert not hasattr(thaw, "dataclass")
    script = "import sys, thaw; print(*[name for name in sys.modules if name.startswith('thaw.')])"
    environment = {"PYTHONPATH": ":".join(sys.path)}
    imported = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert imported.split() == ["thaw._native"]
