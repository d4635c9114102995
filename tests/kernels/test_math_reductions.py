import itertools
import math

import numpy as np
import pytest

from tests.support.arithmetic import FLOATS, NUMBERS, REALS, assert_close, precise, sample
from tests.support.graphs import raises, run_op

REDUCTIONS = {
    "Sum": (np.sum, NUMBERS),
    "Prod": (np.prod, NUMBERS),
    "Mean": (np.mean, NUMBERS),
    "Max": (np.max, REALS),
    "Min": (np.min, REALS),
    "EuclideanNorm": (np.linalg.norm, NUMBERS),
}


@pytest.mark.parametrize("op", REDUCTIONS)
def test_every_dtype(op):
    reference, dtypes = REDUCTIONS[op]
    for dtype, axis in itertools.product(dtypes, (0, -1)):
        x = sample(dtype, (3, 5))
        assert_close(run_op(op, x, axis), reference(precise(x), axis=axis), dtype)


@pytest.mark.parametrize(("op", "reference"), [("All", np.all), ("Any", np.any)])
def test_logical(op, reference):
    x = np.array([[True, True, False], [True, False, False]])
    for axis in (0, 1):
        assert_close(run_op(op, x, axis), reference(x, axis), "bool")


@pytest.mark.parametrize("keep_dims", [False, True])
def test_every_set_of_axes(keep_dims):
    x = sample("int32", (2, 3, 1, 4, 5))
    for count in range(x.ndim + 1):
        for axes in itertools.combinations(range(x.ndim), count):
            got = run_op("Sum", x, np.int64(axes), keep_dims=keep_dims, constants=[1])
            assert_close(got, x.sum(axes, keepdims=keep_dims), "int32")


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((3, 9001), (1,)), ((2, 301, 517), (1,)), ((20001, 3), (0,)), ((131, 5, 150), (0, 2))],
)
def test_axes_long_enough_to_be_split(shape, axes, dtype):
    x = sample("int32", shape, -99, 99).astype(dtype)
    for op, reference in (("Sum", np.sum), ("Max", np.max)):
        got = run_op(op, x, np.int32(axes), options={"threads": 3})
        np.testing.assert_array_equal(got, reference(x, axes))


@pytest.mark.parametrize("shape", [(2**22,), (2**21, 2)])
def test_long_sums_stay_accurate(shape):
    np.testing.assert_allclose(run_op("Mean", np.full(shape, 0.1, np.float32), 0), 0.1, rtol=3e-6)


@pytest.mark.parametrize(
    ("op", "dtype", "want"),
    [
        ("Sum", "float32", 0),
        ("Prod", "int32", 1),
        ("Mean", "float32", math.nan),
        ("Mean", "int32", 0),
        ("Max", "float16", -math.inf),
        ("Max", "int8", -128),
        ("Min", "uint32", 2**32 - 1),
        ("All", "bool", True),
        ("Any", "bool", False),
    ],
)
def test_reducing_nothing(op, dtype, want):
    assert_close(run_op(op, np.zeros((0, 2), dtype), 0), [want] * 2, dtype)
    assert run_op(op, np.zeros((0, 2), dtype), 1).shape == (0,)


def test_mean_of_integers_does_not_wrap():
    assert run_op("Mean", np.int32([2**31 - 1] * 2), 0) == 2**31 - 1
    assert run_op("Mean", np.uint64([2**63, 2]), 0) == 2**62 + 1


@pytest.mark.parametrize("op", ["Max", "Min"])
def test_extremes_keep_nan(op):
    for dtype in FLOATS:
        assert np.isnan(run_op(op, np.array([1, math.nan, 2], dtype), 0))


@pytest.mark.parametrize(("op", "reference"), [("ArgMax", np.argmax), ("ArgMin", np.argmin)])
def test_arg_extremes(op, reference):
    for dtype, axis in itertools.product([*REALS, "bool"], (0, 1, -1)):
        x = sample("int32", (3, 4, 5), 0, 3).astype(dtype)  # With many ties.
        assert_close(run_op(op, x, axis, constants=[1]), reference(x, axis), "int64")
    x = np.float32([[math.nan, 1, math.nan], [math.nan] * 3])
    assert_close(run_op(op, x, 1, output_type=np.int32), [1, 0], "int32")


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("op", "ufunc", "dtypes"),
    [
        ("Cumsum", np.add, NUMBERS),
        ("Cumprod", np.multiply, NUMBERS),
        ("CumulativeLogsumexp", np.logaddexp, FLOATS),
    ],
)
def test_scans(op, ufunc, dtypes, reverse, exclusive):
    for dtype, axis in itertools.product(dtypes, (1, -1)):
        x = sample(dtype, (2, 4, 3))
        lines = np.moveaxis(precise(x), axis, 0)[:: -1 if reverse else 1]
        want = ufunc.accumulate(lines)
        if exclusive:
            want = np.concatenate([np.full_like(want[:1], ufunc.identity), want[:-1]])
        want = np.moveaxis(want[:: -1 if reverse else 1], 0, axis)
        assert_close(run_op(op, x, axis, exclusive=exclusive, reverse=reverse), want, dtype)


def test_log_sum_exp_of_impossible_events():
    x = np.float32([-math.inf, -math.inf, 1])
    assert_close(run_op("CumulativeLogsumexp", x, 0), x, "float32")


@pytest.mark.parametrize(
    ("op", "shape", "axes", "message"),
    [
        ("Sum", (2, 3), 2, r"axis 2 is outside \[-2, 2\)"),
        ("Sum", (), 0, "outside"),
        ("Mean", (2, 3), [1, -1], "twice"),
        ("ArgMax", (2, 0), 1, "empty"),
        ("ArgMin", (2, 3), [0, 1], "scalar"),
        ("Cumsum", (2, 3), -3, "outside"),
    ],
)
def test_refusals(op, shape, axes, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, np.zeros(shape, np.float32), np.int32(axes))
