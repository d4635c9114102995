"""Convolutions on a GPU: which library takes each, and what happens when cuDNN cannot."""

import numpy as np
import pytest

from tests.support.gpu import (
    GPU,
    assert_same,
    assert_same_error_on_gpu,
    assert_same_on_gpu,
    only_simulated,
    random_array,
    run_on_cpu,
    run_on_gpu,
)
from tests.support.graphs import GraphBuilder, op_graph, raises

PLAIN = {"strides": [1, 1, 1, 1], "padding": "SAME"}
TOLERANCES = {"float16": 2e-2, "float32": 1e-4}

pytestmark = pytest.mark.usefixtures("calls")


def check_all_directions(op, image, taps, first=False, dtype="float32", constants=(), **window):
    """`image` has the channels last, and the lists in `window` only the spatial axes."""

    def laid_out(batch, spatial, channels):
        return [batch, channels, *spatial] if first else [batch, *spatial, channels]

    rank = len(image) - 2
    attrs = {"padding": window.pop("padding", "SAME")}
    attrs["data_format"] = "".join(laid_out("N", "DHW"[-rank:], "C"))
    for name in ("strides", "dilations"):
        attrs[name] = laid_out(1, window.get(name, [1] * rank), 1)
    if "pads" in window:
        pads = np.ravel(laid_out((0, 0), window["pads"], (0, 0))).tolist()
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": pads}
    x = random_array(laid_out(image[0], image[1:-1], image[-1]), dtype)
    w = random_array(taps, dtype)
    dy = random_array(run_on_cpu(op, x, w, **attrs).shape, dtype)
    attrs |= {"tolerance": TOLERANCES.get(dtype), "constants": constants}
    version = "V2" if rank == 3 else ""
    assert_same_on_gpu(op, x, w, **attrs)
    assert_same_on_gpu(f"{op}BackpropInput{version}", np.int32(x.shape), w, dy, **attrs)
    if dtype != "int32":
        assert_same_on_gpu(f"{op}BackpropFilter{version}", x, np.int32(w.shape), dy, **attrs)


WINDOWS = [
    {},
    {"strides": [2, 2]},
    {"strides": [3, 1], "padding": "VALID"},
    {"dilations": [2, 3]},
    {"strides": [2, 3], "dilations": [2, 2]},
    {"pads": [(4, 0), (1, 3)], "strides": [1, 2]},
    {"pads": [(1, 0), (2, 1)], "strides": [3, 3]},
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("op", "taps"),
    [("Conv2D", (3, 2, 4, 5)), ("Conv2D", (3, 3, 2, 6)), ("DepthwiseConv2dNative", (3, 2, 4, 2))],
)
def test_windows(op, taps, first, window):
    check_all_directions(op, (2, 8, 9, 4), taps, first, **window)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("constants", [(), [1]])
@pytest.mark.parametrize("taps", [(2, 3, 4, 3), (1, 1, 4, 3), (1, 1, 2, 4), (2, 2, 1, 4)])
def test_dtypes_and_constant_filters(dtype, constants, taps):
    check_all_directions("Conv2D", (2, 4, 5, 4), taps, dtype=dtype, constants=constants)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("reads", [1, 2])
def test_volumes(first, reads):
    check_all_directions("Conv3D", (2, 4, 5, 6, 2), (2, 3, 2, reads, 4), first, strides=[1, 2, 3])


@pytest.mark.parametrize("image", [(0, 4, 4, 2), (2, 0, 4, 2)])
def test_empty_images(image):
    check_all_directions("Conv2D", image, (3, 3, 2, 2), pads=[(2, 2), (0, 0)])


def test_views_that_start_anywhere():
    g = GraphBuilder()
    x, w = random_array((2, 3, 3, 3)), random_array((3, 3, 3, 2))
    second = g.op("Unpack", g.op("Neg", g.const(x[:, None])), num=2)[1]
    y = g.op("Conv2D", second, w, **PLAIN)
    with g.session(gpus=GPU, optimize=False) as session:
        assert_same(session.run(y), run_on_cpu("Conv2D", -x[1:], w, **PLAIN))


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fused_convolutions(data_format, dtype):
    x, w = random_array((2, 3, 3, 3), dtype), random_array((2, 2, 3, 3), dtype)
    vectors = [np.abs(random_array(3, dtype)) for _ in range(4)]
    for ops, args in [
        (["BiasAdd", "Add", "Relu6"], [vectors[0], x]),
        (["FusedBatchNorm", "Elu"], vectors),
    ]:
        assert_same_on_gpu(
            "_FusedConv2D", x, w, args, fused_ops=ops, data_format=data_format, **PLAIN
        )


def test_errors_are_the_cpus():
    x, w = random_array((1, 4, 4, 3)), random_array((2, 2, 2, 3))
    assert_same_error_on_gpu("Conv2D", x, w, constants=[1], **PLAIN)
    assert_same_error_on_gpu("Conv2DBackpropInput", np.int32([1, 5, 4, 2]), w, x, **PLAIN)


@only_simulated
def test_who_computes_what(calls):
    x = random_array((1, 4, 4, 2))
    run_on_gpu("DepthwiseConv2dNative", x, random_array((3, 3, 2, 1)), **PLAIN)
    run_on_gpu("Conv2D", x, random_array((1, 1, 2, 3)), **PLAIN)
    assert calls() == ["cublasGemmEx_64"]


@only_simulated
def test_a_plan_is_made_once_for_each_shape_and_destroyed(calls):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = g.op("Conv2D", x, random_array((3, 3, 2, 2)), **PLAIN)
    with g.session(gpus=GPU) as session:
        for width in (4, 5, 4, 5):
            session.run(y, {x: random_array((1, 4, width, 2))})
    assert calls().count("cudnnConvolutionForward") == 4
    assert calls().count("cudnnGetConvolutionForwardAlgorithm_v7") == 2
    assert calls().count("cudnnCreateTensorDescriptor") == 4
    assert calls().count("cudnnDestroyTensorDescriptor") == 4


@only_simulated
def test_only_the_recent_plans_are_kept(calls):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = g.op("Conv2D", x, random_array((1, 2, 1, 1)), **PLAIN)
    with g.session(gpus=GPU) as session:
        for index in range(1030):
            session.run(y, {x: np.ones((1, 1 + index // 32, 1 + index % 32, 1), "float32")})
        assert calls().count("cudnnDestroyConvolutionDescriptor") == 1030 - 1024


def test_runs_of_one_shape_see_each_new_input():
    """After the first few, they replay a captured graph."""
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, [2, 6, 6, 3])
    y = g.op("Conv2D", x, random_array((3, 3, 3, 4)), strides=[1, 2, 2, 1], padding="SAME")
    y = g.op("Conv2D", g.op("Relu", y), random_array((1, 1, 4, 2)), **PLAIN)
    with g.session(gpus=GPU) as on_gpu, g.session(gpus="none") as on_cpu:
        for _ in range(6):
            feeds = {x: random_array((2, 6, 6, 3))}
            assert_same(on_gpu.run(y, feeds), on_cpu.run(y, feeds), 1e-4)


@only_simulated
def test_a_workspace_that_does_not_fit_gives_way_to_a_smaller(calls):
    """The stand-in's best algorithm wants as much again as the input and the output."""
    x, w = random_array((1, 256, 256, 2)), random_array((3, 3, 2, 2))
    g, y, feeds = op_graph("Conv2D", [x, w], PLAIN)
    with g.session(gpus=f"{GPU},memory={3 * x.nbytes}") as session:
        assert_same(session.run(y, feeds), run_on_cpu("Conv2D", x, w, **PLAIN))
    assert calls().count("cudnnConvolutionForward") == 1


@only_simulated
@pytest.mark.parametrize(
    "call",
    [
        "cudnnConvolutionForward",
        "cudnnGetConvolutionBackwardDataAlgorithm_v7",
        "cudnnGetConvolutionBackwardFilterWorkspaceSize",
    ],
)
def test_what_cudnn_does_not_support_still_runs(monkeypatch, calls, call):
    monkeypatch.setenv("THAW_SIM_FAIL", f"{call}:3002")
    check_all_directions("Conv2D", (2, 6, 5, 4), (3, 2, 2, 6), constants=[1], strides=[2, 1])
    assert call in calls()


@only_simulated
@pytest.mark.parametrize(
    ("call", "status", "code", "words"),
    [
        ("cudnnConvolutionForward", 5000, "INTERNAL", "failed with CUDNN_STATUS_EXECUTION_FAILED"),
        ("cudnnSetFilterNdDescriptor", 2000, "INTERNAL", "failed with CUDNN_STATUS_BAD_PARAM"),
        ("cudnnConvolutionForward", 4004, "RESOURCE_EXHAUSTED", "ran out of memory"),
    ],
)
def test_a_failure_of_cudnn_is_named_and_survived(monkeypatch, call, status, code, words):
    x, w = random_array((1, 4, 5, 2)), random_array((3, 3, 2, 6))
    g, y, feeds = op_graph("Conv2D", [x, w], PLAIN)
    with g.session(gpus=GPU) as session:
        monkeypatch.setenv("THAW_SIM_FAIL", f"{call}:{status}")
        with raises(code, rf"{call} {words}.*of \[1,2,4,5\] by \[6,2,3,3\].*pads \[1,1\]"):
            session.run(y, feeds)
        monkeypatch.delenv("THAW_SIM_FAIL")
        assert_same(session.run(y, feeds), run_on_cpu("Conv2D", x, w, **PLAIN))
