"""A convolution, the depthwise one after it and a 1x1 one give the same results as one node."""

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import assert_near, normal

CHANNELS = 70
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 4, 5, 1, 0, 0, 0]}


def stage(g, op, x, shape, stride=1, padding="SAME", **attrs):
    strides = [1, stride, stride, 1]
    y = g.op(op, x, normal(*shape) / 2, strides=strides, padding=padding, name=op, **attrs)
    return g.op("Relu6", g.op("BiasAdd", y, normal(CHANNELS, seed=len(op))))


def pair(size=1, depthwise_size=3, first=None, **second):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    between = stage(g, "Conv2D", x, (size, size, 3, CHANNELS), **(first or {}))
    shape = (depthwise_size, depthwise_size, CHANNELS, 1)
    return g, between, stage(g, "DepthwiseConv2dNative", between, shape, **second)


def convolution_nodes(session, fetches, feeds):
    nodes = thaw.profile(session, fetches, feeds, runs=1).nodes
    return sum("Conv2" in node.name for node in nodes)


@pytest.mark.parametrize("shape", [(1, 83, 77, 3), (3, 41, 50, 6), (1, 7, 9, 3), (0, 7, 9, 3)])
@pytest.mark.parametrize(
    "geometry",
    [
        {},
        {"stride": 2},
        {"stride": 4},
        {"depthwise_size": 5, "padding": "VALID"},
        {"depthwise_size": 7, "stride": 2},
        {"dilations": [1, 2, 2, 1]},
        {"size": 3, "first": {"stride": 2}},
        {"size": 3, "first": EXPLICIT},
        {"size": 5, "first": {"padding": "VALID"}},
        EXPLICIT,
    ],
)
def test_results_are_unchanged(shape, geometry):
    g, _, y = pair(**geometry)
    feeds = {"x:0": normal(*shape)}
    feeds["x:0"][:, 5, 5] = np.nan
    want = g.session(optimize=False).run(y, feeds)
    for threads in (1, 3):
        assert_near(g.session(threads=threads, gpus="none").run(y, feeds), want, 1e-4)


def test_only_an_image_that_nothing_else_reads_is_left_out():
    g, between, y = pair()
    session, feeds = g.session(gpus="none"), {"x:0": normal(1, 4, 4, 3)}
    assert convolution_nodes(session, y, feeds) == 1
    assert convolution_nodes(session, [between, y], feeds) == 2


def test_an_error_names_both():
    g, _, y = pair(depthwise_size=5, padding="VALID")
    with raises(
        "INVALID_ARGUMENT", r"(?s)(?=.*'Conv2D')(?=.*'DepthwiseConv2dNative').*does not fit"
    ):
        g.session(gpus="none").run(y, {"x:0": normal(1, 2, 2, 3)})


def projected(residual=True, outputs=24, size=1, stride=1, **geometry):
    g, _, y = pair(**geometry)
    weights = normal(size, size, CHANNELS, outputs) / 8
    y = g.op("Conv2D", y, weights, strides=[1, stride, stride, 1], padding="SAME", name="Conv2D_1")
    y = g.op("BiasAdd", y, normal(outputs))
    return g, g.op("Relu", g.op("AddV2", y, g.placeholder("r", np.float32)) if residual else y)


@pytest.mark.parametrize("shape", [(1, 83, 77), (3, 41, 50), (1, 7, 9), (0, 7, 9)])
@pytest.mark.parametrize("outputs", [3, 24, 80])
@pytest.mark.parametrize("residual", ["none", "whole", "a row", "a higher rank"])
def test_a_projection_changes_no_result(shape, outputs, residual):
    g, y = projected(residual != "none", outputs)
    feeds = {"x:0": normal(*shape, 3)}
    shapes = {"whole": shape, "a row": shape[2:], "a higher rank": (2, *shape)}
    if residual in shapes:
        feeds["r:0"] = normal(*shapes[residual], outputs, seed=3)
    want = g.session(optimize=False).run(y, feeds)
    for threads in (1, 3):
        session = g.session(threads=threads, gpus="none")
        assert_near(session.run(y, feeds), want, 1e-4)
    assert convolution_nodes(session, y, feeds) == 1


@pytest.mark.parametrize("geometry", [{"size": 3}, {"stride": 2}])
def test_other_convolutions_stay_apart(geometry):
    g, y = projected(residual=False, **geometry)
    assert convolution_nodes(g.session(gpus="none"), y, {"x:0": normal(1, 4, 4, 3)}) == 2


def test_a_residual_that_does_not_fit_is_refused():
    g, y = projected()
    with raises("INVALID_ARGUMENT", r"'Conv2D_1'.*\[1,4,4,24\].*\[5\]"):
        g.session(gpus="none").run(y, {"x:0": normal(1, 4, 4, 3), "r:0": normal(5)})
