import math
from statistics import NormalDist

import numpy as np
import pytest

from tests.support.arithmetic import (
    COMPLEXES,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    assert_close,
    precise,
    sample,
)
from tests.support.graphs import GraphBuilder, raises, run_op

INF, NAN = math.inf, math.nan
quantile = np.vectorize(NormalDist().inv_cdf)

# op: (reference, dtypes, and optionally the range of the input)
UNARY = {
    "Abs": (np.abs, FLOATS + SIGNED),
    "Acos": (np.arccos, INEXACT, -1, 1),
    "Acosh": (np.arccosh, INEXACT, 1, 9),
    "Asin": (np.arcsin, INEXACT, -1, 1),
    "Asinh": (np.arcsinh, INEXACT),
    "Atan": (np.arctan, INEXACT),
    "Atanh": (np.arctanh, INEXACT, -0.9, 0.9),
    "Ceil": (np.ceil, FLOATS),
    "Conj": (np.conj, COMPLEXES),
    "Cos": (np.cos, INEXACT),
    "Cosh": (np.cosh, INEXACT),
    "Erf": (np.vectorize(math.erf), FLOATS),
    "Erfc": (np.vectorize(math.erfc), FLOATS),
    "Erfinv": (lambda x: quantile((x + 1) / 2) / math.sqrt(2), FLOATS, -0.99, 0.99),
    "Exp": (np.exp, INEXACT),
    "Expm1": (np.expm1, INEXACT),
    "Floor": (np.floor, FLOATS),
    "Inv": (np.reciprocal, INEXACT + SIGNED, 1, 4),
    "Invert": (np.invert, INTEGERS),
    "Lgamma": (np.vectorize(math.lgamma), FLOATS),
    "Log": (np.log, INEXACT, 0.1, 9),
    "Log1p": (np.log1p, INEXACT, -0.5, 1),
    "Ndtri": (quantile, FLOATS, 0.01, 0.99),
    "Neg": (np.negative, INEXACT + SIGNED),
    "Reciprocal": (np.reciprocal, INEXACT + SIGNED, -4, -1),
    "Rint": (np.rint, FLOATS),
    "Round": (np.round, INEXACT + SIGNED),
    "Rsqrt": (lambda x: 1 / np.sqrt(x), INEXACT, 0.1, 9),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), INEXACT),
    "Sign": (lambda x: x / np.where(x == 0, 1, np.abs(x)), INEXACT + SIGNED),
    "Sin": (np.sin, INEXACT),
    "Sinh": (np.sinh, INEXACT),
    "Sqrt": (np.sqrt, INEXACT, 0, 9),
    "Square": (np.square, NUMBERS, -100, 100),
    "Tan": (np.tan, INEXACT, -1, 1),
    "Tanh": (np.tanh, INEXACT),
}


def divide(x, y):
    return np.trunc(x / y) if x.dtype.kind in "iu" else x / y


# op: (reference, dtypes). The second input is positive.
BINARY = {
    "Add": (np.add, NUMBERS),
    "AddV2": (np.add, NUMBERS),
    "Atan2": (np.arctan2, FLOATS),
    "BitwiseAnd": (np.bitwise_and, INTEGERS),
    "BitwiseOr": (np.bitwise_or, INTEGERS),
    "BitwiseXor": (np.bitwise_xor, INTEGERS),
    "Div": (divide, NUMBERS),
    "DivNoNan": (np.divide, INEXACT),
    "FloorDiv": (np.floor_divide, REALS),
    "FloorMod": (np.mod, REALS),
    "LeftShift": (np.left_shift, INTEGERS),
    "Maximum": (np.maximum, REALS),
    "Minimum": (np.minimum, REALS),
    "Mod": (np.fmod, [*FLOATS, "int32", "int64"]),
    "Mul": (np.multiply, NUMBERS),
    "MulNoNan": (np.multiply, INEXACT),
    "Pow": (np.power, COMPLEXES + SIGNED),
    "RealDiv": (divide, NUMBERS),
    "ReciprocalGrad": (lambda y, dy: -dy * np.conj(y * y), INEXACT),
    "RightShift": (np.right_shift, INTEGERS),
    "RsqrtGrad": (lambda y, dy: -0.5 * dy * np.conj(y**3), INEXACT),
    "SigmoidGrad": (lambda y, dy: dy * y * (1 - y), INEXACT),
    "SqrtGrad": (lambda y, dy: 0.5 * dy / np.conj(y), INEXACT),
    "SquaredDifference": (lambda x, y: np.abs(x - y) ** 2, [*INEXACT, "int32", "int64"]),
    "Sub": (np.subtract, NUMBERS),
    "TanhGrad": (lambda y, dy: dy * (1 - y * y), INEXACT),
    "TruncateDiv": (lambda x, y: np.trunc(x / y), REALS),
    "TruncateMod": (np.fmod, [*FLOATS, "int32", "int64"]),
    "Xdivy": (np.divide, INEXACT),
    "Xlog1py": (lambda x, y: x * np.log1p(y), INEXACT),
    "Xlogy": (lambda x, y: x * np.log(y), INEXACT),
}

COMPARISONS = {
    "Equal": (np.equal, [*NUMBERS, "bool"]),
    "NotEqual": (np.not_equal, [*NUMBERS, "bool"]),
    "Less": (np.less, REALS),
    "LessEqual": (np.less_equal, REALS),
    "Greater": (np.greater, REALS),
    "GreaterEqual": (np.greater_equal, REALS),
    "LogicalAnd": (np.logical_and, ["bool"]),
    "LogicalOr": (np.logical_or, ["bool"]),
}


@pytest.mark.parametrize("op", UNARY)
def test_unary(op):
    reference, dtypes, *domain = UNARY[op]
    for dtype in dtypes:
        x = sample(dtype, (3, 7), *domain)
        assert_close(run_op(op, x), reference(precise(x)), dtype)


@pytest.mark.parametrize("op", BINARY)
def test_binary(op):
    reference, dtypes = BINARY[op]
    for dtype in dtypes:
        x, y = sample(dtype), sample(dtype, low=1, seed=1)
        assert_close(run_op(op, x, y), reference(precise(x), precise(y)), dtype)


@pytest.mark.parametrize("op", COMPARISONS)
def test_comparison(op):
    reference, dtypes = COMPARISONS[op]
    for dtype in dtypes:
        x, y = np.array([[0], [1], [-1]]).astype(dtype), np.array([0, 1, -1]).astype(dtype)
        assert_close(run_op(op, x, y), reference(x, y), "bool")


F32, F64, I8, I32, I64 = np.float32, np.float64, np.int8, np.int32, np.int64
WORKED = [
    ("Round", [F32([0.5, 1.5, 2.5, -2.5])], F32([0, 2, 2, -2])),
    ("Sign", [F32([NAN, 0, -INF])], F32([NAN, 0, -1])),
    ("Digamma", [F64([1, 0, -1])], F64([-np.euler_gamma, NAN, NAN])),
    ("Polygamma", [F64([0, 1, 0.5]), F64(1)], F64([-np.euler_gamma, np.pi**2 / 6, NAN])),
    ("Polygamma", [F64([1, 2]), F64(np.inf)], F64([0, 0])),
    ("Polygamma", [F64(1), F64([-1.5, -1e15 - 0.5])], F64([np.pi**2 / 2 + 40 / 9, np.pi**2])),
    ("Erfinv", [F32([-1, 1, 2])], F32([-INF, INF, NAN])),
    ("IsNan", [F32([NAN, INF, 1])], np.array([True, False, False])),
    ("IsInf", [F32([NAN, -INF, 1])], np.array([False, True, False])),
    ("IsFinite", [np.float16([NAN, INF, 1])], np.array([False, False, True])),
    ("LogicalNot", [np.array([True, False])], np.array([False, True])),
    ("PopulationCount", [I8([-1, 5])], np.uint8([8, 2])),
    ("Maximum", [F64([NAN, 1]), F64([1, NAN])], F64([NAN, NAN])),
    ("Minimum", [F32([NAN, 1]), F32([1, NAN])], F32([NAN, NAN])),
    ("Div", [I32([-(2**31), -7]), I32([-1, 2])], I32([-(2**31), -3])),
    ("FloorDiv", [I64([-(2**63), 7, -7]), I64([-1, -2, -2])], I64([-(2**63), -4, 3])),
    ("FloorMod", [I64([-(2**63), 7, -7]), I64([-1, -2, -2])], I64([0, -1, -1])),
    ("FloorDiv", [np.float16(-1), np.float16(0.1)], np.float16(-10)),
    ("Mod", [I32([-(2**31), 7]), I32([-1, -2])], I32([0, 1])),
    ("Div", [np.uint64([5]), np.uint64([2**64 - 1])], np.uint64([0])),
    ("Div", [I32([]), I32(0)], I32([])),
    ("DivNoNan", [F32([1, NAN]), F32(0)], F32([0, 0])),
    ("MulNoNan", [F32([INF, 0]), F32([0, INF])], F32([0, NAN])),
    ("Xdivy", [F32(0), F32([0, NAN])], F32([0, 0])),
    ("Xlogy", [F32([0, 1]), F32(0)], F32([0, -INF])),
    ("SqrtGrad", [F32([0, 0]), F32([0, 1])], F32([0, INF])),
    ("Pow", [F32([-2, 4]), F32(3)], F32([-8, 64])),
    ("Pow", [F64([-4, 4]), F64(0.5)], F64([NAN, 2])),
    ("LeftShift", [I8(1), I8([-1, 7, 20])], I8([1, -128, -128])),
    ("RightShift", [np.uint8(255), np.uint8([7, 20])], np.uint8([1, 1])),
    ("Complex", [F32([1, 2]), F32(3)], np.complex64([1 + 3j, 2 + 3j])),
    ("Real", [np.complex64(3 + 4j)], F32(3)),
    ("Imag", [np.complex128(3 + 4j)], F32(4)),
    ("ComplexAbs", [np.complex64(3 + 4j)], F32(5)),
    ("Angle", [np.complex64(1j)], F32(math.pi / 2)),
    ("ApproximateEqual", [F32([1, 1]), F32([1.000001, 1.1])], np.array([True, False])),
    ("ClipByValue", [F32([NAN, -5, 0, 5]), F32(-1), F32(1)], F32([NAN, -1, 0, 1])),
    ("ClipByValue", [I8([0, 9]), I8([1, 2]), I8(3)], I8([1, 3])),
    ("ClipByValue", list(np.complex64([5 - 5j, -1 - 2j, 1 + 2j])), np.complex64(1 - 2j)),
    ("Cross", [I32([[1, 2, 3]]), I32([[4, 5, 7]])], I32([[-1, 5, -3]])),
    ("AddN", [[I8([100, 1])] * 3], I8([44, 3])),
    ("AddN", [[F32([2])]], F32([2])),
]


@pytest.mark.parametrize(("op", "inputs", "want"), WORKED, ids=[row[0] for row in WORKED])
def test_worked_values(op, inputs, want):
    assert_close(run_op(op, *inputs), want, want.dtype)


def test_dtypes_that_numpy_lacks():
    assert run_op("AddV2", F32([256, 1]), F32(1), T="bfloat16").tolist() == [256, 2]
    assert run_op("FloorDiv", F32([7, -7]), F32(2), T="bfloat16").tolist() == [3, -4]
    assert run_op("Equal", I8([-1, 1]), I8(-1), T="qint8").tolist() == [True, False]


def test_small_results_keep_their_digits():
    tiny = np.complex128(1e-20 + 1e-20j)
    np.testing.assert_allclose(run_op("Expm1", tiny), tiny)
    np.testing.assert_allclose(run_op("Log1p", tiny), tiny)
    np.testing.assert_allclose(run_op("Erfinv", F64(1e-20)), 1e-20 * math.sqrt(math.pi) / 2)
    assert run_op("NextAfter", F32(1), F32(2)) == 1 + 2**-23


@pytest.mark.parametrize("dtype", ["float32", "int32", "float64"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((), (5,)),
        ((1, 1), ()),
        ((0, 3), (1, 3)),
        ((4, 1), (1, 5)),
        ((2, 1, 3, 1, 2, 1, 2), (3, 1, 2, 1, 3, 1)),
        ((3, 101, 257), (3, 1, 257)),  # This and the rest are large enough for threads.
        ((3, 101, 1), (257,)),
        ((30011, 3), (3,)),
        ((90001,), (90001,)),
        ((90001,), ()),
    ],
    ids=str,
)
def test_broadcasting(shapes, dtype):
    x, y = sample(dtype, shapes[0]), sample(dtype, shapes[1], seed=1)
    assert_close(run_op("Sub", x, y, options={"threads": 3}), x - y, dtype)
    assert_close(run_op("Less", y, x, options={"threads": 3}), y < x, "bool")


def test_reusing_memory_spoils_no_input():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    a, b, c = (g.op(op, x) for op in ("Neg", "Square", "Abs"))
    fetches = [g.op("AddN", [a, x, a]), g.op("Mul", b, b), g.op("ClipByValue", c, c, 0.0)]
    results = g.session().run(fetches, {x: F32([-2, 3])})
    np.testing.assert_array_equal(results, [[2, -3], [16, 81], [2, 3]])


def test_add_n_of_lists():
    g = GraphBuilder()
    lists = [g.op("TensorListFromTensor", F32([[1], [2]]) * n, I32([1])) for n in (1, 10)]
    stacked = g.op("TensorListStack", g.op("AddN", lists), I32([1]), element_dtype=F32)
    np.testing.assert_array_equal(g.session().run(stacked), [[11], [22]])


def test_strings():
    words = np.array([b"a", b"bc"], object)
    assert run_op("Add", words, words[:1]).tolist() == [b"aa", b"bca"]
    assert run_op("Equal", words, words[:1]).tolist() == [True, False]


@pytest.mark.parametrize(("op", "want"), [("Equal", False), ("NotEqual", True)])
def test_equality_of_shapes_that_do_not_broadcast(op, want):
    result = run_op(op, F32([1, 2]), F32([1, 2, 3]), incompatible_shape_error=False)
    assert_close(result, want, "bool")


def test_check_numerics():
    assert_close(run_op("CheckNumerics", F32([1, 2]), message="loss"), [1, 2], "float32")
    with raises("INVALID_ARGUMENT", "loss.*Inf and NaN.*element 1"):
        run_op("CheckNumerics", F32([1, NAN, INF]), message="loss")


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        *(
            (op, [I32([1, 2]), I32([1, 0])], "division by zero")
            for op in ("Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod")
        ),
        ("Reciprocal", [I8(0)], "division by zero"),
        ("Pow", [I32(2), I32(-3)], "negative power -3"),
        ("Mul", [F32([1, 2]), F32([1, 2, 3])], r"\[2\] and \[3\]"),
        ("Equal", [F32([1, 2]), F32([1, 2, 3])], "broadcast"),
        ("TanhGrad", [F32([1, 2]), F32(1)], "same shape"),
        ("AddN", [[F32([1, 2]), F32([1])]], "same shape"),
        ("ApproximateEqual", [F32([1, 2]), F32([1])], "same shape"),
        ("ClipByValue", [F32([1, 2]), F32([1]), F32(1)], "bound"),
        ("Cross", [F32([1, 2]), F32([1, 2])], "size 3"),
    ],
)
def test_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs)
