"""Segment ops and searches on a GPU: long and empty segments, repeats, and bad ids."""

import numpy as np
import pytest

import thaw
from tests.support.gpu import GPU, assert_same_error_on_gpu, assert_same_on_gpu, run_on_gpu
from tests.support.graphs import GraphBuilder

# Around one, two and no levels of partial results, starting on and off their boundaries.
LENGTHS = [32, 0, 1, 31, 33, 95, 0, 3300, 64, 2, 1024]
SORTED_IDS = np.repeat(np.arange(len(LENGTHS)), LENGTHS)


def integers(low, high, shape, dtype=np.int32):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


@pytest.mark.parametrize("fold", ["Sum", "Prod", "Min", "Max"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.int32, np.int8])
def test_segments_of_every_length(fold, dtype):
    data = integers(-50, 50, (SORTED_IDS.size, 3))
    data = (np.sign(data | 1) if fold == "Prod" else data).astype(dtype)
    assert_same_on_gpu(f"Segment{fold}", data, SORTED_IDS)
    ids = np.random.default_rng(0).permutation(SORTED_IDS) - 1
    assert_same_on_gpu(f"UnsortedSegment{fold}", data, ids, np.int32(12))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.complex64])
def test_segment_means(dtype):
    assert_same_on_gpu("SegmentMean", integers(-50, 90, SORTED_IDS.size, dtype), SORTED_IDS)
    assert_same_on_gpu("SegmentMean", integers(0, 9, (3, 2), dtype), np.int32([2, 2, 70]))


@pytest.mark.parametrize("fold", ["Min", "Max"])
def test_nan_and_infinity_in_segments(fold):
    data, ids = np.float32([np.nan, 1, 1, np.nan, np.inf, -np.inf]), np.int32([0, 0, 1, 1, 2, 4])
    assert_same_on_gpu(f"Segment{fold}", data, ids)
    assert_same_on_gpu(f"UnsortedSegment{fold}", data, ids, np.int32(6))


@pytest.mark.parametrize("scale", ["Sum", "Mean", "SqrtN"])
def test_sparse_segments_and_their_gradients(scale):
    op, indices = f"SparseSegment{scale}", integers(0, 7, SORTED_IDS.size)
    data = integers(-9, 9, (13, 5), np.float64)
    assert_same_on_gpu(op, data, indices, SORTED_IDS)
    assert_same_on_gpu(f"{op}WithNumSegments", data, indices, SORTED_IDS, np.int32(20))
    assert_same_on_gpu(f"{op}Grad", data, indices, SORTED_IDS[::-1], np.int32(9), tolerance=1e-10)


@pytest.mark.parametrize("width", [0, 1, 2, 3, 4, 8, 32])
def test_spreading_rows_of_any_width(width):
    assert_same_on_gpu("_SpreadSegments", integers(1, 9, (3, width), np.int8), np.int32([2, -1, 0]))


ROWS = np.ones((3, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "data", "rest"),
    [
        ("SegmentSum", ROWS, [[-1, 0, 1]]),
        ("SegmentSum", ROWS, [[0, 0, -1]]),
        ("SegmentSum", ROWS, [[0, 2**30, 1]]),
        ("SegmentSum", ROWS, [[1, 0, 2**31 - 1]]),
        ("SegmentMax", ROWS[:, :0], [[1, 0, 1]]),
        ("UnsortedSegmentSum", ROWS, [[0, 2, 1], 2]),
        ("UnsortedSegmentSum", ROWS, [[0, 0, 0], 0]),
        ("_SpreadSegments", ROWS, [[0, 3]]),
        ("_SpreadSegments", ROWS[:, :0], [[0, 3]]),
        ("SparseSegmentSum", ROWS, [[0, 3], [0, 1]]),
        ("SparseSegmentSum", ROWS[:0], [[0], [0]]),
        ("SparseSegmentSum", ROWS, [[-1, 0], [0, -1]]),
        ("SparseSegmentMean", ROWS, [[0, 1], [1, 0]]),
        ("SparseSegmentSumWithNumSegments", ROWS, [[0, 1], [0, 2], 2]),
        ("SparseSegmentSumWithNumSegments", ROWS, [[0, 5], [0, 1], -1]),
        ("SparseSegmentMeanGrad", ROWS, [[0, 4], [0, 1], 4]),
        ("SparseSegmentMeanGrad", ROWS, [[0, 1], [0, 3], 4]),
    ],
)
def test_bad_ids_give_the_error_of_the_cpu(op, data, rest):
    assert_same_error_on_gpu(op, data, *map(np.int32, rest))


def test_a_session_works_after_a_bad_id():
    g = GraphBuilder()
    ids = g.placeholder("ids", np.int32)
    sums = g.op("UnsortedSegmentSum", ROWS, ids, 2)
    with g.session(gpus=GPU) as session:
        with pytest.raises(thaw.Error, match="is not below num_segments"):
            session.run(sums, {ids: [0, 1, 2]})
        assert session.run(sums, {ids: [1, 0, 1]}).tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("weighted", [False, True])
def test_bincount_by_atomics_and_by_sorting(dtype, weighted):
    values = integers(0, 6, (3, 400))
    weights = integers(-3, 9, values.shape if weighted else 0, dtype)
    assert_same_on_gpu("Bincount", values, np.int32(4), weights)
    for binary in (False, True):
        assert_same_on_gpu("DenseBincount", values, np.int32(8), weights, binary_output=binary)
    assert_same_error_on_gpu("Bincount", values - 1, np.int32(4), weights)


@pytest.mark.parametrize("shape", [(), (0, 3), (512,), (513,), (3, 5, 7, 41)])
def test_where_across_chunks(shape):
    x = integers(-1, 2, shape, np.float32)
    assert_same_on_gpu("Where", x)
    assert_same_on_gpu("Where", np.asarray(x * 0 != 0))


def test_where_takes_nan_but_not_minus_zero():
    x = np.zeros(2000)
    x[[3, 700, 1999]] = np.nan, -0.0, 5e-300
    assert_same_on_gpu("Where", x)


@pytest.mark.parametrize("distinct", [1, 50, 2**40])
def test_unique_keeps_the_order_of_first_sight(distinct):
    ids = np.append(integers(0, distinct, 3000, np.int64), [2**63 - 1] * 2)
    assert_same_on_gpu("UniqueWithCounts", ids, out_idx="int64")


def test_unique_of_zeros_and_nans():
    x = np.float32([-0.0, np.nan, 0, 1, np.nan, 1])
    assert_same_on_gpu("UniqueWithCounts", x)
    assert np.signbit(run_on_gpu("Unique", x)[0][0])


@pytest.mark.parametrize("shape", [(2, 40, 2), (0, 4, 2), (2, 0, 2)])
@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.complex64])
def test_unique_slices(shape, dtype):
    assert_same_on_gpu("UniqueWithCountsV2", integers(0, 2, shape, dtype), np.int64([1]))
