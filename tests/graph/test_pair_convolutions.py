"""A convolution and the depthwise one after it give the same results as one node."""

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
