"""Segment reductions and bin counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.graphs import raises, run_op

REALS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
REALS += ["float16", "float32", "float64"]
FOLDS = {"Sum": np.sum, "Prod": np.prod, "Min": np.min, "Max": np.max}
DATA = np.array([[1, 6], [3, 2], [5, 4], [2, 2], [7, 1]])


def by_segment(data, ids, count, fold, empty):
    ids = np.asarray(ids)
    blank = np.full(data.shape[ids.ndim :], empty, data.dtype)
    rows = [fold(data[ids == i], axis=0) if (ids == i).any() else blank for i in range(count)]
    return np.array(rows, data.dtype)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", [*FOLDS, "Mean"])
def test_sorted_segments_with_gaps(name, dtype):
    data, ids = DATA.astype(dtype), [1, 1, 3, 4, 4]
    want = by_segment(data, ids, 5, FOLDS.get(name, np.mean), 1 if name == "Prod" else 0)
    assert_array_equal(run_op("Segment" + name, data, ids), want, strict=True)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", FOLDS)
def test_unsorted_segments_drop_negative_ids(name, dtype):
    data, ids = DATA.astype(dtype), np.int64([2, 0, -1, 2, 0])
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    empty = {"Sum": 0, "Prod": 1, "Min": limits.max, "Max": limits.min}[name]
    want = by_segment(data, ids, 4, FOLDS[name], empty)
    assert_array_equal(run_op("UnsortedSegment" + name, data, ids, 4), want, strict=True)


@pytest.mark.parametrize("ids", [1, [1, 0], [[0, 1, 1], [1, 0, 1]]])
def test_unsorted_ids_of_any_rank(ids):
    data = np.arange(12).reshape(2, 3, 2).astype(np.complex64) * (1 + 2j)
    want = by_segment(data, ids, 2, np.sum, 0)
    assert_array_equal(run_op("UnsortedSegmentSum", data, ids, 2), want)


@pytest.mark.parametrize("name", ["Min", "Max"])
def test_extremes_keep_nan_and_infinity(name):
    data = np.float32([np.nan, 1, 1, np.nan, np.inf, -np.inf])
    got = run_op("Segment" + name, data, [0, 0, 1, 1, 2, 3])
    assert_array_equal(got, [np.nan, np.nan, np.inf, -np.inf])


def test_no_rows_and_no_columns():
    assert run_op("SegmentSum", np.zeros((0, 3)), np.int32([])).shape == (0, 3)
    assert run_op("UnsortedSegmentSum", np.zeros((2, 0)), [0, 1], 4).shape == (4, 0)
    assert_array_equal(run_op("UnsortedSegmentSum", np.zeros(0), np.int32([]), 2), [0, 0])


def test_threads_do_not_change_a_sum():
    random = np.random.default_rng(0)
    data = random.normal(size=(3000, 67)).astype(np.float32)
    ids = random.integers(-1, 101, 3000)
    one, three = (
        run_op("UnsortedSegmentSum", data, ids, 101, options={"threads": n}) for n in (1, 3)
    )
    assert_array_equal(one, three)
    assert_allclose(one, by_segment(data, ids, 101, np.sum, 0), atol=1e-4)


@pytest.mark.parametrize(("name", "power"), [("Sum", 0), ("Mean", 1), ("SqrtN", 0.5)])
def test_sparse_segments_and_their_gradients(name, power):
    data, indices, ids = DATA.astype(np.float64), [4, 0, 4, 1], np.int64([0, 0, 0, 2])
    matrix = np.zeros((4, 5))
    np.add.at(matrix, (ids, indices), np.bincount(ids)[ids] ** -float(power))
    op = "SparseSegment" + name
    assert_allclose(run_op(op, data, indices, ids), matrix[:3] @ data)
    assert_allclose(run_op(op + "WithNumSegments", data, indices, ids, 4), matrix @ data)
    assert_allclose(run_op(op + "Grad", data[:4], indices, ids, 5), matrix.T @ data[:4])


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize(
    ("op", "values", "weights", "attrs", "want"),
    [
        ("Bincount", [[1, 1], [9, 2]], [], {}, [0, 2, 1]),
        ("Bincount", [1, 1, 0], [2, 3, 4], {}, [4, 5, 0]),
        ("DenseBincount", [[1, 1], [3, 2]], [], {}, [[0, 2, 0], [0, 0, 1]]),
        ("DenseBincount", [[1, 1], [0, 2]], [[1, 2], [3, 4]], {}, [[0, 3, 0], [3, 0, 4]]),
        ("DenseBincount", [1, 1, 2], [], {"binary_output": True}, [0, 1, 1]),
        ("DenseBincount", [[], []], [], {}, [[0, 0, 0], [0, 0, 0]]),
    ],
)
def test_bincount(op, values, weights, attrs, want, dtype):
    got = run_op(op, np.int32(values), 3, np.array(weights, dtype), **attrs)
    assert_array_equal(got, np.array(want, dtype), strict=True)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("SegmentSum", ([1.0, 2.0], [1, 0]), "must be sorted"),
        ("SegmentSum", ([1.0, 2.0], [-1, 0]), "negative"),
        ("SegmentSum", ([1.0, 2.0], [0]), "an id for each row"),
        ("SegmentSum", (1.0, 0), "an id for each row"),
        ("UnsortedSegmentSum", ([1.0], [2], 2), r"segment_ids\[0\] = 2"),
        ("UnsortedSegmentSum", ([1.0], [[0]], 2), "must start with"),
        ("UnsortedSegmentSum", ([1.0], [0], -1), "num_segments is -1"),
        ("SparseSegmentSum", ([1.0], [1], [0]), r"indices\[0\] = 1 is not in \[0, 1\)"),
        ("SparseSegmentSum", ([1.0], [0, 0], [0]), "one length"),
        ("SparseSegmentSumWithNumSegments", ([1.0], [0], [2], 2), r"segment_ids\[0\] = 2"),
        ("SparseSegmentMeanGrad", ([1.0], [0], [1], 1), r"segment_ids\[0\] = 1"),
        ("SparseSegmentMeanGrad", ([1.0], [-1], [0], 1), r"indices\[0\] = -1"),
        ("Bincount", ([-1], 2, [1.0]), "negative value -1"),
        ("Bincount", ([1], 2, [1.0, 2.0]), "weights must be empty or"),
        ("DenseBincount", ([[[1]]], 2, [1.0]), "at most 2 axes"),
    ],
)
def test_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs)
