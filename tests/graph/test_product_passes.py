"""Folding into weights and fusing into products must leave results as they were."""

import re

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def check(build, x, fused, **others):
    """`fused` is how many nodes the product, which is named so, should absorb."""
    g = GraphBuilder()
    feeds = {g.placeholder(name, np.float32): value for name, value in {"x": x, **others}.items()}
    result = build(g, *feeds)
    want = g.session(optimize=False).run(result, feeds)
    session = g.session()
    got = session.run(result, feeds)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)

    # An error in the product lists the nodes that it has absorbed.
    with raises("INVALID_ARGUMENT", "node 'product'") as caught:
        session.run(result, feeds | {"x:0": x.repeat(2, 1)[:, 1:].repeat(2, -1)[..., 1:]})
    absorbed = re.search(r"fused with ('[^']*'(, )?)*", str(caught.value))
    assert (absorbed.group().count("'") // 2 if absorbed else 0) == fused


def dense(g, x, width=5, **attrs):
    shape = (width, 4) if attrs.get("transpose_b") else (4, width)
    return g.op("MatMul", x, floats(*shape), name="product", **attrs)


def conv(g, x, op="Conv2D", padding="SAME", **attrs):
    weights = floats(3, 3, 4, 8 if op == "Conv2D" else 2)
    return g.op(op, x, weights, strides=[1] * 4, padding=padding, name="product", **attrs)


def batch_norm(g, x, **attrs):
    vectors = [floats(8, seed=seed) for seed in range(3)] + [1 + floats(8) ** 2]
    return g.op("FusedBatchNormV3", x, *vectors, **{"is_training": False, **attrs})


@pytest.mark.parametrize("op", ["Conv2D", "DepthwiseConv2dNative"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_residual_block_becomes_one_node(op, layout):
    order = ["NHWC".index(axis) for axis in layout]

    def build(g, x, skip):
        x = g.op("Pad", x, np.int32([[0, 0], [1, 1], [2, 0], [0, 0]])[order])
        y = conv(g, x, op, "VALID", data_format=layout)
        y = batch_norm(g, g.op("BiasAdd", y, floats(8), data_format=layout), data_format=layout)[0]
        return g.op("Relu6", g.op("AddV2", g.op("Neg", skip), y))

    x, skip = floats(2, 5, 6, 4).transpose(order), floats(2, 5, 6, 8).transpose(order)
    check(build, x, 5, skip=skip)


@pytest.mark.parametrize("scaled", [False, True])
def test_oldest_batch_norm_is_folded(scaled):
    def build(g, x):
        vectors = floats(8), 1 + floats(8) ** 2, floats(8, seed=1), floats(8, seed=2)
        attrs = {"variance_epsilon": 0.01, "scale_after_normalization": scaled}
        return g.op("BatchNormWithGlobalNormalization", conv(g, x), *vectors, **attrs)

    check(build, floats(1, 3, 3, 4), 1)


@pytest.mark.parametrize("transpose_b", [False, True])
def test_arithmetic_on_channels_is_folded(transpose_b):
    def build(g, x):
        y = g.op("Sub", dense(g, x, transpose_b=transpose_b), floats(5))
        y = g.op("Mul", floats(1, 5), g.op("RealDiv", y, 3.0))
        return g.op("Add", y, 2.0)

    check(build, floats(3, 4), 4)


@pytest.mark.parametrize(
    "tail",
    [
        lambda g, y: batch_norm(g, y, is_training=True)[0],
        lambda g, y: g.op("AddV2", *batch_norm(g, y)[:2]),
        lambda g, y: g.op("Mul", y, floats(8, 1)),
        lambda g, y: g.op("Mul", y, floats(1, 1, 1, 1, 8)),
        lambda g, y: g.op("Mul", y, np.inf),
        lambda g, y: g.op("Sub", floats(8), y),
        lambda g, y: g.op("Maximum", y, floats(8)),
        lambda g, y: g.op("Minimum", y, np.nan),
        lambda g, y: g.op("AddV2", y, y),
        lambda g, y: g.op("Mul", g.op("Relu", y), y),
    ],
)
def test_other_tails_are_left_alone(tail):
    check(lambda g, x: tail(g, conv(g, x)), floats(1, 2, 8, 4), 0)


@pytest.mark.parametrize("shape", [(3, 5), (5,), (), (3, 1), (2, 3, 5), (1, 1, 5), (0, 1, 1)])
def test_addend_may_turn_out_to_broadcast(shape):
    def build(g, x, addend):
        return g.op("Relu", g.op("AddV2", g.op("BiasAdd", dense(g, x), floats(5)), addend))

    check(build, floats(3, 4), 3, addend=floats(*shape))


def test_residual_may_be_the_input():
    def build(g, x):
        x = g.op("Neg", x)
        return g.op("AddV2", g.op("MatMul", x, floats(200, 200) / 16, name="product"), x)

    check(build, floats(9, 200), 1)


@pytest.mark.parametrize(
    "steps",
    [
        [("Relu",), ("Minimum", 0.5)],
        [("Minimum", -1.0), ("Relu6",)],
        [("Maximum", 1.0), ("Minimum", 0.5)],
        [("LeakyRelu",), ("Maximum", -0.1)],
        [("Tanh",), ("Relu",)],
        [("Sigmoid",)],
        [("Elu",)],
    ],
)
@pytest.mark.parametrize("width", [5, 64])
def test_activations_keep_nan_and_infinity(steps, width):
    def build(g, x):
        y = dense(g, x, width)
        for op, *operands in steps:
            y = g.op(op, y, *operands)
        return y

    x = floats(5, 4)
    x[:3, 0] = np.nan, np.inf, -np.inf
    check(build, x, len(steps))


@pytest.mark.parametrize("halves_input", [False, True])
def test_gelu_is_recognised(halves_input):
    def build(g, x):
        y = g.op("BatchMatMulV2", x, floats(4, 5), name="product")
        twice = g.op("AddV2", 1.0, g.op("Erf", g.op("RealDiv", y, 2**0.5)))
        if halves_input:
            return g.op("Mul", g.op("Mul", 0.5, y), twice)
        return g.op("Mul", y, g.op("Mul", 0.5, twice))

    check(build, floats(2, 3, 4), 5)


def test_sum_of_two_products_goes_to_one():
    def build(g, x, other):
        return g.op("Relu", g.op("AddV2", g.op("MatMul", other, floats(2, 5)), dense(g, x)))

    check(build, floats(3, 4), 2, other=floats(3, 2))


def test_bias_of_the_wrong_size_is_still_an_error():
    g = GraphBuilder()
    y = g.op("BiasAdd", dense(g, g.placeholder("x", np.float32)), floats(1), name="bias")
    with raises("INVALID_ARGUMENT", "node 'bias'"):
        g.session().run(y, {"x:0": floats(3, 4)})


def test_a_product_accumulates_into_a_total_of_its_own_shape_only():
    def build(g, x, total):
        return g.op("AddN", [g.op("Neg", total), dense(g, x)], name="sum")

    check(build, floats(3, 4), 1, total=floats(3, 5))
    g = GraphBuilder()
    y = build(g, g.placeholder("x", np.float32), g.placeholder("total", np.float32))
    with raises("INVALID_ARGUMENT", "'sum'.*same shape"):
        g.session().run(y, {"x:0": floats(3, 4), "total:0": floats(1, 5)})
