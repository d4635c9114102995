"""What a plugin's ops can do, and what becomes of their faults."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thaw
from tests.support.gpu import random_array
from tests.support.graphs import GraphBuilder, raises, run_op
from tests.support.plugins import FAULTY, SOUND, command, write_graph

F32 = np.float32


@pytest.fixture(autouse=True, scope="module")
def sound_plugin():
    thaw.load_plugin(SOUND)


def test_attributes_and_strings():
    lines = run_op("Tests>Describe", [np.array([b"a\0b"], object)] * 2, n=3, s="down")
    assert lines.tolist() == [b"3 0.25 1 down int8 [2,?] [4,5] 0", b"a\0b!", b"a\0b!"]
    with raises("INVALID_ARGUMENT", "'n' is out of range: 4294967296"):
        run_op("Tests>Describe", [np.array([b"a"], object)], n=2**32, s="up")


@pytest.mark.parametrize(
    ("dtype", "constants", "gpus"),
    [(F32, (), "none"), (F32, [1], "none"), (np.float64, (), "none"), (F32, [1], "sim:1")],
)
@pytest.mark.parametrize("depth", [0, 33])
def test_products(dtype, constants, gpus, depth):
    x, w, bias = (random_array(shape, dtype) for shape in ([5, depth], [depth, 19], [19]))
    y = run_op("Project", x, w, bias, constants=constants, options={"gpus": gpus})
    assert_allclose(y, x @ w + bias, atol=1e-4)


def test_the_shape_function_shields_the_kernel():
    with raises("INVALID_ARGUMENT", r"input 'w' must have the shape \[3,\?\], but has \[2,4\]"):
        run_op("Project", np.ones([1, 3], F32), np.ones([2, 4], F32), np.ones(4, F32))


def test_a_gradient():
    x, w = random_array([2, 3]), random_array([3, 4])
    g = GraphBuilder()
    inputs = [g.const(x), g.const(w), g.const(np.zeros(4, F32))]
    y = g.op("Project", *inputs)
    graph = g.graph()
    d_x, d_w, d_bias = thaw.Session(graph).run(graph.gradients([y], inputs))
    ones = np.ones([2, 4], F32)
    assert_allclose(d_x, ones @ w.T, atol=1e-5)
    assert_allclose(d_w, x.T @ ones, atol=1e-5)
    assert d_bias.tolist() == [2] * 4


def test_an_error_on_another_thread():
    options = {"threads": 2, "gpus": "none"}
    x = np.arange(13, dtype=F32)
    assert_allclose(run_op("Shift", x, 1.0, options=options), x + 1)
    with raises("INVALID_ARGUMENT", "element 12 is unlucky"):
        run_op("Shift", x + 1, 1.0, options=options)


def test_a_stateful_op_is_not_folded():
    g = GraphBuilder()
    count = g.op("Tick")
    session = g.session()
    assert session.run(count) + 1 == session.run(count)


@pytest.mark.parametrize(
    ("op", "device", "replays"),
    [("Shift", "GPU:0", 0), ("ReplayedShift", "GPU:0", 3), ("CudaShift", "CPU:0", 0)],
)
def test_on_the_simulated_gpu(op, device, replays):
    g = GraphBuilder()
    y = g.op("Neg", g.op(op, g.op("Neg", g.placeholder("x", F32)), 0.5, name="shift"))
    session = g.session(gpus="sim:1")
    for step in range(5):
        assert session.run(y, {"x": [step, 1]}).tolist() == [step - 0.5, 0.5]
    assert (session.placement()["shift"], session._replays()) == (device, replays)


# The faulty plugin replaces a kernel of thaw's, so it stays out of this process.
@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("SetsNothing", r"the kernel from plugin .*faulty_plugin.so did not set output 0 \('y'\)"),
        ("WrongShape", r"set output 0 \('y'\) to float32\[9\], but .* shape function says \[2\]"),
        ("WrongType", "failed: a tensor of float32 was taken for float64"),
        ("WrongIndex", "asked for input 1 of 1 input"),
        ("WrongAttr", "attribute 'axis', which WrongAttr lacks"),
        ("Throws", "kernel from plugin .* threw an exception: oh dear"),
        ("ThrowsAnInt", "threw an exception that is no std::exception"),
        ("ShapeThrows", "shape function from plugin .* threw an exception: no shape"),
        ("FailsToPrepare", "no licence"),
        ("LacksKernel", "kernel"),
    ],
)
def test_a_fault_is_a_clear_error(tmp_path, op, message):
    g = GraphBuilder()
    g.node(op, g.placeholder("x", F32), name="y")
    flags = ["--feed", "x=[1,2]", "--fetch", "y", "--plugin", FAULTY]
    printed = command("run", write_graph(g, tmp_path), *flags, status=1)
    assert re.search(rf"node 'y' \({op}\).*{message}", printed, re.DOTALL), printed


def run_with_faulty_plugin(g, folder, feed):
    flags = ["--fetch", "y", "--out", folder / "y.npy", "--gpus", "none", "--plugin", FAULTY]
    command("run", write_graph(g, folder), "--feed", f"x={json.dumps(feed)}", *flags)
    return np.load(folder / "y.npy").tolist()


@pytest.mark.parametrize(("dtype", "expected"), [(F32, [[-2, 6]]), (np.float64, [[0, 3]])])
def test_a_replaced_kernel_is_not_fused_away(tmp_path, dtype, expected):
    g = GraphBuilder()
    product = g.op("MatMul", g.placeholder("x", dtype, [1, 2]), np.eye(2, dtype=dtype))
    g.op("Relu", g.op("BiasAdd", product, np.ones(2, dtype)), name="y")
    assert run_with_faulty_plugin(g, tmp_path, [[-2, 2]]) == expected


def test_a_kernel_for_another_dtype(tmp_path):
    g = GraphBuilder()
    g.op("Square", g.placeholder("x", bool), name="y", T=bool)
    assert run_with_faulty_plugin(g, tmp_path, [True, False]) == [True, False]
