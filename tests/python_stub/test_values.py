"""How Python values become feeds, and results become Python values."""

import gc
import types

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises
from tests.support.models import echo

NUMPY_DTYPES = [
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
]


def through(dtype, value):
    return echo(dtype).session().run("y:0", {"x:0": value})


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (1, 2, 1, 2, 1, 2, 3)])
def test_every_numpy_dtype_comes_back(dtype, shape):
    value = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(dtype)
    result = through(dtype, value)
    assert isinstance(result, np.ndarray if shape else np.generic)
    np.testing.assert_array_equal(result, value, strict=True)


MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
UNALIGNED = np.frombuffer(b"\0" + MATRIX.tobytes(), np.float32, offset=1)


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("float32", MATRIX.T, MATRIX.T),
        ("float32", MATRIX[::-1, ::2], MATRIX[::-1, ::2]),
        ("float32", MATRIX.astype(">f4"), MATRIX),
        ("float32", UNALIGNED, MATRIX.ravel()),
        ("float32", np.broadcast_to(np.float32(2), (3,)), np.float32([2, 2, 2])),
        ("float32", [[1, 2.5]], np.float32([[1, 2.5]])),
        ("float32", 0.1, np.float32(0.1)),
        ("float32", np.array([1, 2.5], object), np.float32([1, 2.5])),
        ("float32", 2 + 0j, np.float32(2)),
        ("int32", [], np.int32([])),
        ("int32", 3.0, np.int32(3)),
        ("int32", [True, False], np.int32([1, 0])),
        ("int8", [-128, 127], np.int8([-128, 127])),
        ("int64", np.longlong(-(2**63)), np.int64(-(2**63))),
        ("int64", np.uint64(2**63 - 1), np.int64(2**63 - 1)),
        ("uint64", 2**64 - 1, np.uint64(2**64 - 1)),
        ("bool", [0, 1], np.array([False, True])),
        ("bfloat16", [1.0, 1.00390625, 3.140625], np.float32([1, 1, 3.140625])),
        ("quint8", [0, 255], np.uint8([0, 255])),
        ("qint32", -7, np.int32(-7)),
    ],
)
def test_feeds_are_converted(dtype, value, expected):
    np.testing.assert_array_equal(through(dtype, value), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "value", "message"),
    [
        ("int8", [1, 128], "128 does not fit"),
        ("uint8", -1, "-1 does not fit"),
        ("quint8", 256, "256 does not fit"),
        ("int32", np.int64(2**31), "2147483648 does not fit"),
        ("int64", 2**63, "does not fit"),
        ("int64", float(2**63), "does not fit"),
        ("int64", 2**70, "up to 64 bits"),
        ("int32", np.inf, "does not fit"),
        ("int32", 2.5, "2.5 is not a whole number"),
        ("int32", np.nan, "not a whole number"),
        ("bool", 2, "2 does not fit"),
        ("float32", 1j, "imaginary"),
        ("float32", "1.5", "takes numbers"),
        ("float32", None, "takes numbers"),
        ("float32", [[1], [2, 3]], "inhomogeneous"),
        ("string", [b"a", 1], "must be a str, not int"),
        ("string", "\ud800", "surrogate"),
        ("resource", 0, "handle"),
    ],
)
def test_feeds_that_would_change_are_refused(dtype, value, message):
    with raises("INVALID_ARGUMENT", f"'x:0'.*{message}"):
        through(dtype, value)


def test_strings():
    assert through("string", "é") == "é".encode()
    assert through("string", b"\xff\0a\0") == b"\xff\0a\0"
    for value in ([["a", b"bc"]], np.array([["a", "bc"]]), np.array([[b"a", b"bc"]])):
        result = through("string", value)
        assert result.dtype == object
        assert result.tolist() == [[b"a", b"bc"]]
    assert through("string", np.empty((0, 2), object)).shape == (0, 2)


def test_feeds_may_be_any_mapping():
    assert echo("int32").session().run("y:0", types.MappingProxyType({"x": 4})) == 4


def test_a_feed_is_neither_overwritten_nor_aliased():
    g = echo("float32")
    negated = g.op("Neg", "x:0", T=np.float32)
    value = MATRIX.copy()
    same, _ = g.session().run(["y:0", negated], {"x:0": value})
    assert not np.shares_memory(same, value)
    np.testing.assert_array_equal(value, MATRIX)


def test_results_belong_to_the_caller():
    g = GraphBuilder()
    constant = g.const(MATRIX)
    with g.session() as session:
        first, second = session.run([constant, constant])
        first[...] = -1
        third = session.run(constant)
    del session
    gc.collect()
    np.testing.assert_array_equal([second, third], [MATRIX, MATRIX])


def test_a_handle_cannot_be_fetched():
    g = GraphBuilder()
    handle = g.op("VarHandleOp", dtype=np.float32, shape=(), name="v")
    with raises("INVALID_ARGUMENT", "'v:0'.*handle"):
        g.session().run(handle)


def test_a_rank_that_numpy_lacks_is_refused():
    g = GraphBuilder()
    with raises("INVALID_ARGUMENT", "NumPy cannot hold"):
        deep = g.op("Reshape", 1.0, [1] * 100)
        g.session().run(deep)
