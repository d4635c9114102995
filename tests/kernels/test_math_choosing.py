"""Casts, selections, ranges and buckets."""

import itertools
import math

import numpy as np
import pytest

from tests.support.arithmetic import NUMBERS, assert_close, sample
from tests.support.graphs import raises, run_op

F32, I32 = np.float32, np.int32


def test_cast_between_every_pair():
    values = np.array([0, 1, 2.75, 100])
    for source, target in itertools.product([*NUMBERS, "bool"], repeat=2):
        x = values.astype(source)
        assert_close(run_op("Cast", x, DstT=target), x.real.astype(target), target)


def test_cast_on_several_threads():
    x = sample("float32", (100003,), -99, 99)
    assert_close(run_op("Cast", x, DstT=np.int8, options={"threads": 3}), x, "int8")


@pytest.mark.parametrize(
    ("source", "target", "bits"),
    [
        ("float64", "float32", 23),
        ("float32", "float16", 10),
        ("float32", "bfloat16", 7),
        ("float16", "bfloat16", 7),
        ("complex128", "complex64", 23),
    ],
)
def test_truncating_cast(source, target, bits):
    x = np.array([1 + 0.75 * 2.0**-bits, math.nan], source)
    for truncate, want in ((True, 1), (False, 1 + 2.0**-bits)):
        got = run_op("Cast", x, DstT=target, Truncate=truncate)
        np.testing.assert_array_equal(got, [want, math.nan])


def test_cast_of_strings():
    words = np.array([b"1"], object)
    assert run_op("Cast", words, DstT="string").tolist() == [b"1"]
    with raises("UNIMPLEMENTED", "string to float32"):
        run_op("Cast", words, DstT=F32)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int64", "complex128", "S"])
@pytest.mark.parametrize(
    "shapes",
    [((), (3,), (2, 1)), ((4, 1), (4, 5), (4, 5)), ((5,), (), (4, 5)), ((2, 0), (1,), ())],
    ids=str,
)
def test_select_broadcasts(shapes, dtype):
    condition = sample("float32", shapes[0]) > 0
    then, otherwise = (sample("int32", shapes[i], seed=i).astype(dtype) for i in (1, 2))
    got = run_op("SelectV2", condition, then, otherwise)
    assert got.tolist() == np.where(condition, then, otherwise).tolist()


@pytest.mark.parametrize(
    ("condition", "want"),
    [
        (True, [[1, 2], [3, 4]]),
        ([False, False], [[5, 6], [7, 8]]),
        ([True, False], [[1, 2], [7, 8]]),
        ([[True, False], [False, True]], [[1, 6], [7, 4]]),
    ],
)
def test_select_chooses_rows(condition, want):
    got = run_op("Select", np.array(condition), I32([[1, 2], [3, 4]]), I32([[5, 6], [7, 8]]))
    assert got.tolist() == want


@pytest.mark.parametrize("constants", [(), True])
@pytest.mark.parametrize(
    ("dtype", "arguments", "want"),
    [
        ("int32", (2, 9, 3), [2, 5, 8]),
        ("int8", (100, -100, -90), [100, 10, -80]),
        ("int32", (4, 4, 1), []),
        ("int64", (-(2**63), 2**63 - 1, 2**63 - 1), [-(2**63), -1, 2**63 - 2]),
        ("float32", (0, 0.3, 0.1), [0, 0.1, 0.2]),
        ("float16", (1, 0, -0.5), [1, 0.5]),
        ("int32", ([0], [2], [1]), [0, 1]),
    ],
)
def test_range(dtype, arguments, want, constants):
    got = run_op("Range", *np.array(arguments, dtype), constants=constants)
    assert_close(got, want, dtype)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_lin_space(count):
    assert_close(run_op("LinSpace", F32(1), F32(-2), count), np.linspace(1, -2, count), "float32")


@pytest.mark.parametrize(("op", "side"), [("LowerBound", "left"), ("UpperBound", "right")])
@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "S"])
def test_search(op, side, dtype):
    rows = np.sort(sample("int32", (3, 9), 1, 8)).astype(dtype)
    values = sample("int32", (3, 6), 0, 9, seed=1).astype(dtype)
    want = [np.searchsorted(row, wanted, side) for row, wanted in zip(rows, values)]
    assert_close(run_op(op, rows, values), want, "int32")


def test_bucketize():
    got = run_op("Bucketize", I32([[-5, 0], [3, 99]]), boundaries=[0.0, 3.5, 8.0])
    assert_close(got, [[0, 1], [1, 3]], "int32")
    with raises("INVALID_ARGUMENT", "not sorted"):
        run_op("Bucketize", I32([1]), boundaries=[2.0, 1.0])


def test_histogram():
    values = F32([-math.inf, 0, 1.5, 2, 5, math.inf])
    assert_close(run_op("HistogramFixedWidth", values, F32([0, 5]), 5), [2, 1, 1, 0, 2], "int32")


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("Select", [np.array(True), F32([1]), F32([1, 2])], "same shape"),
        ("Select", [np.array([True] * 3), F32([[1, 2, 3]]), F32([[1, 2, 3]])], "condition"),
        ("SelectV2", [np.array([True] * 3), F32([1, 2]), F32(1)], "broadcast"),
        ("Range", I32([0, 5, 0]), "zero"),
        ("Range", I32([5, 0, 1]), "do not lead from 5 to 0"),
        ("Range", F32([0, math.inf, 1]), "too long"),
        ("Range", F32([0, math.nan, 1]), "do not lead"),
        ("Range", I32([[0, 1]] * 3), "scalar"),
        ("LinSpace", [F32(0), F32(1), 0], "positive"),
        ("UpperBound", [F32([[1]]), F32([[1], [2]])], "rows"),
        ("HistogramFixedWidth", [F32([1]), F32([1, 1]), 2], "rise"),
        ("HistogramFixedWidth", [F32([1]), F32([0, 1]), 0], "nbins"),
        ("HistogramFixedWidth", [F32([math.nan]), F32([0, 1]), 2], "NaN"),
    ],
)
def test_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs)
