"""Matrix products, convolutions and Einsum. The tuned loops have C++ tests of their own."""

import math

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises, run_op

WEIGHTS = pytest.mark.parametrize("constants", [(), [1]], ids=["fed", "constant"])


def numbers(shape, dtype=np.float32, seed=0):
    """Small integers, whose products every dtype computes exactly."""
    rng = np.random.default_rng([seed, *shape])
    values = rng.integers(-3, 4, shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


@WEIGHTS
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i4", "i8", "u1", "u2", "u4", "u8", "c8", "c16"]
)
@pytest.mark.parametrize("flip_a, flip_b", [(False, False), (True, False), (False, True)])
def test_matmul(constants, dtype, flip_a, flip_b):
    a, b = numbers([3, 5], dtype), numbers([5, 4], dtype)
    operands = a.T if flip_a else a, b.T if flip_b else b
    got = run_op("MatMul", *operands, transpose_a=flip_a, transpose_b=flip_b, constants=constants)
    assert_same(got, a @ b)


@WEIGHTS
@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize(
    "x_shape, y_shape",
    [
        ([2, 3, 4], [2, 4, 5]),
        ([2, 1, 3, 4], [5, 4, 2]),
        ([3, 4], [2, 4, 5]),
        ([2, 3, 3, 4], [1, 4, 5]),
        ([2, 3, 0], [0, 5]),
        ([0, 3, 4], [4, 5]),
        ([40, 1, 20], [40, 20, 1]),
    ],
)
def test_batch_matmul(constants, dtype, adjoint, x_shape, y_shape):
    x, y = numbers(x_shape, dtype), numbers(y_shape, dtype)
    operands = [m.conj().swapaxes(-1, -2) if adjoint else m for m in (x, y)]
    got = run_op("BatchMatMulV2", *operands, adj_x=adjoint, adj_y=adjoint, constants=constants)
    assert_same(got, x @ y)


def test_batch_matmul_v3_widens_before_it_multiplies():
    x, y = np.full([1, 1, 2], -100, np.int8), np.full([2, 1], 200, np.uint8)
    assert_same(run_op("BatchMatMulV3", x, y, Tout=np.int32), np.int32([[[-40000]]]))


def test_sparse_matmul_is_a_plain_product():
    a, b = numbers([2, 3]), numbers([3, 2])
    assert_same(run_op("SparseMatMul", a, b, a_is_sparse=True), a @ b)


def convolve(x, w, strides=(1, 1), dilations=(1, 1), pads=((0, 0), (0, 0))):
    groups = x.shape[3] // w.shape[2]
    spans = [(size - 1) * step + 1 for size, step in zip(w.shape, dilations)]
    padded = np.pad(x, [(0, 0), *pads, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    pairs = zip(np.split(windows, groups, 3), np.split(w, groups, 3))
    return np.concatenate([np.einsum("nyxcij,ijco->nyxo", *pair) for pair in pairs], 3)


WINDOWS = [
    ("VALID", (1, 1), (1, 1), ((0, 0), (0, 0))),
    ("SAME", (1, 1), (1, 1), ((1, 1), (0, 1))),
    ("SAME", (2, 3), (1, 1), ((0, 1), (0, 1))),
    ("SAME", (1, 1), (2, 3), ((2, 2), (1, 2))),
    ("EXPLICIT", (2, 1), (1, 2), ((4, 0), (1, 3))),
]


@WEIGHTS
@pytest.mark.parametrize("padding, strides, dilations, pads", WINDOWS)
@pytest.mark.parametrize(
    "op, filter_shape, dtype, layout",
    [
        ("Conv2D", [3, 2, 4, 5], "f4", "NHWC"),
        ("Conv2D", [3, 2, 2, 6], "f4", "NCHW"),
        ("Conv2D", [3, 2, 1, 8], "f2", "NHWC"),
        ("Conv2D", [3, 2, 2, 6], "f8", "NHWC"),
        ("Conv2D", [3, 2, 4, 5], "i4", "NCHW"),
        ("DepthwiseConv2dNative", [3, 2, 4, 1], "f4", "NCHW"),
        ("DepthwiseConv2dNative", [3, 2, 4, 3], "f4", "NHWC"),
        ("DepthwiseConv2dNative", [3, 2, 4, 2], "f8", "NHWC"),
    ],
)
def test_convolution(constants, padding, strides, dilations, pads, op, filter_shape, dtype, layout):
    x, w = numbers([2, 6, 7, 4], dtype), numbers(filter_shape, dtype)
    grouped = w if op == "Conv2D" else w.reshape(3, 2, 1, -1)
    order = ["NHWC".index(axis) for axis in layout]

    def arranged(spatial, other):
        return np.array([other, *spatial, other])[order].ravel().tolist()

    got = run_op(
        op,
        x.transpose(order),
        w,
        constants=constants,
        padding=padding,
        data_format=layout,
        strides=arranged(strides, 1),
        dilations=arranged(dilations, 1),
        explicit_paddings=arranged(pads, (0, 0)) if padding == "EXPLICIT" else [],
    )
    assert_same(got, convolve(x, grouped, strides, dilations, pads).transpose(order))


@pytest.mark.parametrize(
    "input_shape, output_shape", [([0, 4, 4, 2], [0, 2, 2, 3]), ([1, 2, 4, 2], [1, 0, 2, 3])]
)
def test_convolution_may_be_empty(input_shape, output_shape):
    x, w = numbers(input_shape), numbers([3, 3, 2, 3])
    got = run_op("Conv2D", x, w, strides=[1] * 4, padding="VALID")
    assert_same(got, np.zeros(output_shape, np.float32))


ACTIVATIONS = {
    "Relu": lambda x: np.maximum(x, 0),
    "Relu6": lambda x: np.clip(x, 0, 6),
    "LeakyRelu": lambda x: np.where(x > 0, x, 0.2 * x),
    "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "GeluExact": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)),
    "GeluApproximate": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_fused_matmul(activation):
    a, b, bias = numbers([3, 5]) / 2, numbers([5, 19]), numbers([19])
    got = run_op("_FusedMatMul", a, b, [bias], fused_ops=["BiasAdd", activation])
    np.testing.assert_allclose(got, ACTIVATIONS[activation](a @ b + bias), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fused_convolution(activation, dtype):
    x, w = numbers([1, 4, 5, 2], dtype) / 4, numbers([2, 2, 2, 3], dtype)
    product = convolve(x, w)
    scale, offset, mean = (numbers([3], dtype, seed) for seed in range(3))
    variance, side = np.full(3, 3.5, dtype), numbers(product.shape, dtype)
    for ops, args, want in [
        (["BiasAdd", "Add"], [offset, side], product + offset + side),
        (
            ["FusedBatchNorm"],
            [scale, offset, mean, variance],
            (product - mean) * scale / 2 + offset,
        ),
    ]:
        attrs = {"strides": [1] * 4, "padding": "VALID", "epsilon": 0.5}
        got = run_op("_FusedConv2D", x, w, args, fused_ops=[*ops, activation], **attrs)
        np.testing.assert_allclose(got, ACTIVATIONS[activation](want), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("dtype, constants", [("f4", ()), ("f4", [0]), ("i8", ()), ("c16", ())])
@pytest.mark.parametrize(
    "equation, shapes",
    [
        ("ij->ji", [[2, 3]]),
        ("ii->", [[3, 3]]),
        ("iji->ji", [[2, 3, 2]]),
        ("...i->...", [[2, 3, 0]]),
        ("->", [[]]),
        (",i->i", [[], [3]]),
        ("i,j->ji", [[2], [3]]),
        ("ij,kj->ik", [[2, 3], [4, 3]]),
        ("ji,jk->ki", [[3, 2], [3, 4]]),
        ("abc,cde->abde", [[2, 3, 4], [4, 2, 5]]),
        ("abcd,dec->abe", [[2, 3, 4, 5], [5, 2, 4]]),
        ("aecd,abcd->acbe", [[2, 3, 4, 5], [2, 6, 4, 5]]),
        ("...ij,...jk->...ik", [[5, 1, 2, 3], [4, 3, 2]]),
        ("...j,jk->k...", [[2, 3, 4], [4, 5]]),
        ("iij,jkl->ik", [[2, 2, 3], [3, 4, 2]]),
        ("ij,jk->ik", [[2, 0], [0, 3]]),
    ],
)
def test_einsum(dtype, constants, equation, shapes):
    inputs = [numbers(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    got = run_op("Einsum", inputs, equation=equation, constants=constants)
    assert_same(got, np.einsum(equation, *inputs))


@pytest.mark.parametrize("equation", ["abc,cde->abde", "abc,dec->bade", "...c,dce->e...d"])
def test_einsum_with_constant_weights(equation):
    x, weights = numbers([2, 3, 4]), numbers([4, 4, 4])
    g = GraphBuilder()
    y = g.op("Einsum", [g.placeholder("x", np.float32), weights], equation=equation)
    assert_same(g.session().run(y, {"x:0": x}), np.einsum(equation, x, weights))


def test_einsum_can_make_a_diagonal():
    assert_same(run_op("Einsum", [numbers([3])], equation="i->ii"), np.diag(numbers([3])))
    square = numbers([3, 3])
    assert_same(run_op("Einsum", [square], equation="ii->ii"), np.diag(np.diag(square)))


SLIDES = {"strides": [1, 1, 1, 1], "padding": "VALID"}


@WEIGHTS
@pytest.mark.parametrize(
    "op, shapes, attrs, message",
    [
        ("MatMul", [[2, 3], [4, 5]], {}, "inner sizes are 3 and 4"),
        ("MatMul", [[1, 2, 3], [3, 5]], {}, "rank 2"),
        ("BatchMatMul", [[1, 2, 3], [2, 3, 5]], {}, "leading axes"),
        ("BatchMatMulV2", [[3, 2, 3], [2, 3, 5]], {}, "broadcast"),
        ("BatchMatMulV2", [[2, 3], [3]], {}, "rank 2 or more"),
        ("Conv2D", [[1, 4, 4, 3], [1, 1, 2, 2]], SLIDES, "3 channels, but the filter is for 2"),
        ("Conv2D", [[1, 4, 4, 4], [1, 1, 2, 3]], SLIDES, "split into 2 groups"),
        ("Conv2D", [[1, 4, 4, 2], [7, 1, 2, 2]], SLIDES, "spans 7 does not fit"),
        ("Conv2D", [[1, 4, 4, 2], [0, 1, 2, 2]], SLIDES, "size 0"),
        ("Conv2D", [[4, 4, 2], [1, 1, 2, 2]], SLIDES, "input must have rank 4"),
        ("Conv2D", [[1, 4, 4, 2], [1, 2, 2]], SLIDES, "filter must have rank 4"),
        ("Conv2D", [[1, 4, 4, 2], [1, 1, 2, 2]], SLIDES | {"strides": [1, 0, 1, 1]}, "positive"),
        ("Conv2D", [[1, 4, 4, 2], [1, 1, 2, 2]], SLIDES | {"padding": "EXPLICIT"}, "8 entries"),
        ("DepthwiseConv2dNative", [[1, 4, 4, 4], [1, 1, 2, 2]], SLIDES, "filter is for 2"),
    ],
)
def test_bad_shapes(constants, op, shapes, attrs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *map(numbers, shapes), constants=constants, **attrs)


@pytest.mark.parametrize(
    "equation, message",
    [
        ("ij,jk", "one '->'"),
        ("ij->i", "is for 1 input"),
        ("ij,ik->j", "'i' has both size 2 and size 3"),
        ("i,jk->k", "must have rank 1"),
        ("ij,jk->z", "'z' is in no input"),
        ("...j,jk->k", "no ellipsis"),
        ("i.j,jk->k", "stray"),
    ],
)
def test_bad_equations(equation, message):
    with raises("INVALID_ARGUMENT", message):
        run_op("Einsum", [numbers([2, 3]), numbers([3, 4])], equation=equation)


def test_bad_fusions():
    a, b = numbers([2, 3]), numbers([3, 4])
    with raises("UNIMPLEMENTED", "Softmax"):
        run_op("_FusedMatMul", a, b, [numbers([4])], fused_ops=["BiasAdd", "Softmax"])
    with raises("INVALID_ARGUMENT", "vector of 4 channels"):
        run_op("_FusedMatMul", a, b, [numbers([3])], fused_ops=["BiasAdd"])
    with raises("INVALID_ARGUMENT", "takes 3 inputs"):
        run_op("_FusedMatMul", a, b, [], fused_ops=["BiasAdd"])
