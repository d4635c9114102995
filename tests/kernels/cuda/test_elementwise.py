"""What only the GPU's elementwise kernels have: lanes, walks, their own formulas, late errors."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.gpu import (
    GPU,
    assert_same_error_on_gpu,
    assert_same_on_gpu,
    run_on_cpu,
    run_on_gpu,
)
from tests.support.graphs import GraphBuilder, raises

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]
EDGES = [0, -0.0, 1e-20, 0.3, -0.5, 1, -1, 2, 2.5, -3, 6, 30, -1e30, np.inf, -np.inf, np.nan]
UNARY = """
Neg Abs Sign Square Reciprocal Round Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sqrt Rsqrt
Exp Expm1 Log Log1p Sigmoid Tanh Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erf Erfc Erfinv Ndtri
Lgamma Digamma Floor Ceil IsNan IsInf IsFinite
"""
BINARY = """
Maximum Minimum Pow Div FloorDiv TruncateDiv Mod FloorMod MulNoNan DivNoNan Xdivy Xlogy Xlog1py
Atan2 Equal NotEqual Less GreaterEqual ApproximateEqual ReciprocalGrad SqrtGrad RsqrtGrad ReluGrad
Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad
"""


def numbers(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).integers(1, 50, shape).astype(dtype)


def extremes(dtype):
    info = np.iinfo(dtype)
    values = [info.min, info.min + 1, -7, -1, 0, 1, 2, 7, 63, info.max - 1, info.max]
    return np.array([value for value in values if value >= info.min], dtype)


def all_pairs(x, y):
    return np.meshgrid(x, y, indexing="ij")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "complex64"])
@pytest.mark.parametrize(
    "shapes",
    [
        *(([count], [count]) for count in [0, 1, 3, 4, 5, 1023]),
        ([], [7]),
        ([2, 5], [1, 1]),
        ([5, 3], [3]),
        ([5, 8], [8]),
        ([6, 7], [6, 1]),
        ([9, 1], [1, 2]),
        ([2, 1, 5], [3, 1]),
        ([0, 1], [3]),
        ([2, 1, 3, 1, 2, 1, 3, 1, 2], [3, 1, 2, 1, 3, 1, 2, 1]),  # More axes than a launch takes.
    ],
    ids=str,
)
def test_broadcasting(shapes, dtype):
    x, y = numbers(shapes[0], dtype), numbers(shapes[1], dtype, seed=1)
    assert_array_equal(run_on_gpu("Sub", x, y), x - y)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int64", "complex128"])
def test_select_broadcasts_all_three(dtype):
    condition, then = numbers([3, 1, 5], "int32") % 2 == 0, numbers([2, 5], dtype)
    otherwise = np.zeros([3, 2, 1], dtype)
    want = np.where(condition, then, otherwise)
    assert_array_equal(run_on_gpu("SelectV2", condition, then, otherwise), want)
    assert_same_on_gpu("Select", np.array([True, False]), then, np.zeros_like(then))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8"])
def test_misaligned_views_are_read_and_overwritten(dtype):
    g = GraphBuilder()
    x = g.placeholder("x", dtype)
    rows = g.op("Unpack", g.op("Square", x), num=3)
    y = g.op("AddN", [g.op("Mul", rows[1], rows[2]), rows[0]])
    values = numbers([3, 9], dtype) % 4
    with g.session(gpus=GPU, optimize=False) as session:
        assert_array_equal(
            session.run(y, {x: values}), (values[1] * values[2]) ** 2 + values[0] ** 2
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", UNARY.split())
def test_unary_functions_at_their_edges(op, dtype):
    assert_same_on_gpu(op, np.array(EDGES, dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("op", BINARY.split())
def test_binary_functions_at_their_edges(op, dtype):
    with np.errstate(over="ignore"):
        edges = np.array(EDGES).astype(dtype)
    assert_same_on_gpu(op, *all_pairs(edges, edges))


def test_special_functions_keep_their_digits():
    tails = 10.0 ** -np.linspace(0.1, 300, 200)
    middle = np.linspace(0.001, 0.999, 200)
    for op, x in [
        ("Ndtri", np.concatenate([tails, middle, 1 - tails])),
        ("Erfinv", np.concatenate([tails, middle, tails - 1])),
        ("Digamma", np.concatenate([tails, 1 / tails, 40 * middle - 20.01])),
    ]:
        assert_allclose(run_on_gpu(op, x), run_on_cpu(op, x), rtol=1e-11, err_msg=op)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_as_on_the_cpu(dtype):
    x = extremes(dtype)
    for op in [
        "AddV2",
        "Sub",
        "Mul",
        "Maximum",
        "Less",
        "LeftShift",
        "RightShift",
        "BitwiseXor",
        "Relu6Grad",
    ]:
        assert_same_on_gpu(op, *all_pairs(x, x))
    for op in ["Div", "FloorDiv", "TruncateDiv", "FloorMod"]:
        assert_same_on_gpu(op, *all_pairs(x, x[x != 0]))
    for op in ["Square", "Invert", "PopulationCount", "Relu6"]:
        assert_same_on_gpu(op, x)
    if x[0] < 0:
        assert_same_on_gpu("Abs", x)
        assert_same_on_gpu("Reciprocal", x[x != 0])
        assert_same_on_gpu("Pow", *all_pairs(x, x[x >= 0]))


@pytest.mark.parametrize("source", ["float16", "float32", "float64", *INTEGERS, "uint64", "bool"])
def test_cast_is_exactly_the_cpus(source):
    if source.startswith("float"):
        wide = [*EDGES, 255.9, -129.5, 65520, 2.0**31, 2.0**32 + 512, 2.0**63, 1 + 2.0**-11]
        with np.errstate(over="ignore"):
            x = np.array(wide).astype(source)
    else:
        x = np.array([True, False, True]) if source == "bool" else extremes(source)
    targets = ["float16", "bfloat16", "float32", "float64", *INTEGERS, "uint64", "bool"]
    for target, truncate in itertools.product(targets, [False, True]):
        if not truncate or "float" in source and "float" in target:
            assert_same_on_gpu("Cast", x, DstT=target, Truncate=truncate, tolerance=0)


@pytest.mark.parametrize("count", [1, 2, 16, 17, 40])
@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "complex64"])
def test_add_n_rounds_once_however_many_terms(count, dtype):
    terms = [numbers([7], dtype, seed) * 3 for seed in range(count)]
    assert_same_on_gpu("AddN", terms, tolerance=0)


def test_a_sum_of_negative_zeros_is_negative():
    assert np.signbit(run_on_gpu("AddN", [np.float32(-0.0)] * 2))


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
def test_bias_add(data_format):
    assert_same_on_gpu("BiasAdd", numbers([2, 3, 5, 3]), numbers([3]), data_format=data_format)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("FloorDiv", [np.int32([4, 5]), np.int32([1, 0])], {}),
        ("FloorMod", [np.uint8([4, 5]), np.uint8(0)], {}),
        ("Reciprocal", [np.int64([1, 0])], {}),
        ("Pow", [np.int8(2), np.int8([1, -3, -4])], {}),
        ("CheckNumerics", [np.float16([1, 2, 3, 4, np.inf])], {"message": "loss"}),
        ("CheckNumericsV2", [np.float64([1, np.nan, -np.inf])], {"message": "loss"}),
        ("Mul", [numbers([2]), numbers([3])], {}),
        ("TanhGrad", [numbers([2]), numbers([1])], {}),
        ("AddN", [[numbers([2]), numbers([1, 2])]], {}),
        ("Bucketize", [numbers([2])], {"boundaries": [2.0, 1.0]}),
    ],
)
def test_errors_are_the_cpus(op, inputs, attrs):
    assert_same_error_on_gpu(op, *inputs, **attrs)


def test_a_zero_divisor_is_reported_though_the_quotient_overwrites_it():
    g = GraphBuilder()
    x = g.placeholder("x", np.int32)
    y = g.op("Div", 12, g.op("Neg", x))
    with g.session(gpus=GPU, optimize=False) as session:
        with raises("INVALID_ARGUMENT", "integer division by zero"):
            session.run(y, {x: np.int32([[1, 0]] * 40)})
        assert_array_equal(session.run(y, {x: [3, -4]}), [-4, 3])


def test_shapes_that_do_not_broadcast_may_be_unequal():
    for op in ["Equal", "NotEqual"]:
        assert_same_on_gpu(op, numbers([2]), numbers([3]), incompatible_shape_error=False)


def test_sequences_and_searches_are_exact():
    assert_same_on_gpu("Range", *np.int64([2**62 + 1, -(2**62), -(2**60)]))
    assert_same_on_gpu("Range", *np.float32([0.1, 9, 0.7]), tolerance=0)
    for count in [1, 2, 11]:
        assert_same_on_gpu("LinSpace", *np.float32([0.1, -9]), count, tolerance=0)
    for boundaries in [[], [-1.0, 0.3, 0.3, 2.0]]:
        assert_same_on_gpu("Bucketize", np.array(EDGES), boundaries=boundaries)
    for op in ["LowerBound", "UpperBound"]:
        assert_same_on_gpu(op, np.sort(numbers([3, 20], "int16")), numbers([3, 9], "int16", 1))


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_fake_quantization_by_channel(rows):
    x = (numbers([rows, 3]) - 25) / 8
    bounds = np.float32([-1, 0, 0.5]), np.float32([1.5, 0, 2])
    op = "FakeQuantWithMinMaxVarsPerChannel"
    assert_same_on_gpu(op, x, *bounds, num_bits=3, tolerance=0)
    assert_same_on_gpu(op + "Gradient", numbers([rows, 3], seed=1), x, *bounds, num_bits=3)
