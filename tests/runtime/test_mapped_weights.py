"""The weights of a large file stay in it until a plan packs or copies them."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.graphs import GraphBuilder, raises

SIDE = 1024
X = np.ones((1, SIDE), np.float32)
FEEDS = {"x": X, "i": 3}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A file of eight matrices of 4 MiB, and the first. Their names put them at odd offsets."""
    g = GraphBuilder()
    x = y = g.placeholder("x", np.float32)
    for layer in range(8):
        shape = np.int32([SIDE, SIDE])
        w = g.op("VariableV2", dtype=np.float32, shape=shape, name="w" * (layer + 1))
        g.op(
            "Assign",
            w,
            g.op("RandomUniform", shape, dtype=np.float32, seed=layer + 1),
            name=f"{w.node}/Assign",
        )
        y = g.op("Mul", g.op("MatMul", y, w), 2 / SIDE)
    g.op("Identity", y, name="y")
    g.op("MatMul", x, "w:0", T=np.float32, name="first")
    g.op("Gather", "w:0", g.placeholder("i", np.int32), Tparams=np.float32, name="row")
    g.op("Transpose", "w:0", [1, 0], T=np.float32, name="folded")
    path = tmp_path_factory.mktemp("mapped") / "model.pb"
    with pytest.warns(UserWarning, match="the initialisers"):
        thaw.export(g.graph(), path, fetches=["y", "first", "row", "folded"])
    return path, thaw.Session(thaw.load(path.read_bytes())).run("w:0")


@pytest.fixture
def model(original, tmp_path):
    return shutil.copy2(original[0], tmp_path / "model.pb")


@pytest.mark.parametrize("optimize", [True, False])
def test_plans_do_not_depend_on_the_file(original, model, optimize):
    w = original[1]
    session = thaw.Session(thaw.load(model), optimize=optimize)
    fetches = ["first:0", "row:0", "folded:0", "w:0"]
    for _ in range(2):
        first, row, folded, whole = session.run(fetches, FEEDS)
        assert_allclose(first, X @ w, rtol=1e-5)
        for got, want in [(row, w[3]), (folded, w.T), (whole, w)]:
            assert_array_equal(got, want)
        model.write_bytes(b"")


@pytest.mark.parametrize("contents", [b"", None], ids=["shorter", "as long"])
def test_a_new_request_is_refused_after_a_write_in_place(model, tmp_path, contents):
    graph = thaw.load(model)
    model.write_bytes(bytes(model.stat().st_size) if contents is None else contents)
    uses = [
        lambda: thaw.Session(graph).run("y:0", FEEDS),
        lambda: thaw.export(graph, tmp_path / "again.pb", fetches=["y"]),
        lambda: thaw.train(graph, {"x": X}, loss="y:0", unfreeze=True, steps=1, progress=False),
    ]
    for use in uses:
        with raises("FAILED_PRECONDITION", "model.pb' has been written to .* load it again"):
            use()


def test_the_file_may_be_replaced_or_deleted(original, model, tmp_path):
    session = thaw.Session(thaw.load(model))
    (tmp_path / "other").write_bytes(b"other")
    (tmp_path / "other").replace(model)
    assert_array_equal(session.run("row:0", FEEDS), original[1][3])
    model.unlink()
    assert_array_equal(session.run("w:0"), original[1])


@pytest.mark.unsanitized
def test_weights_are_held_once(model):
    script = """if True:
        import re, sys, numpy, thaw
        peak = lambda: int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
        before = peak()
        session = thaw.Session(thaw.load(sys.argv[1]), gpus="none")
        session.run("y:0", {"x": numpy.ones((1, 1024))})
        print(1024 * (peak() - before))"""
    environment = {"PYTHONPATH": ":".join(sys.path)}
    grown = subprocess.check_output([sys.executable, "-c", script, model], env=environment)
    assert int(grown) < 1.9 * model.stat().st_size
