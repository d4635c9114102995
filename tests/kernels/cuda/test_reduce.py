"""Each way in which reductions, softmax, scans and TopK share out their work on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.gpu import assert_same_error_on_gpu, assert_same_on_gpu, run_on_gpu


def whole_numbers(shape, dtype=np.float32, limit=4):
    """Their sums are exact in any order, and they tie often."""
    return np.random.default_rng(0).integers(-limit, limit + 1, shape).astype(dtype)


def normal(shape, dtype=np.float32):
    return np.random.default_rng(1).normal(size=shape).astype(dtype)


LINES = [
    ((131, 2), 1),  # Several rows in a warp.
    ((9, 37), 1),
    ((9, 1024), 1),  # The longest for a warp.
    ((3, 1025), 1),  # A block for each row.
    ((2, 8191), 1),
    ((2, 13001), 1),  # Two passes.
    ((3, 700), 0),  # A thread for each column.
    ((2, 37, 45), 1),  # Tiles that span the outer axis.
    ((2, 601, 33), 1),  # Columns in two passes.
    ((5001, 3), 0),
]


@pytest.mark.parametrize(("shape", "axis"), LINES)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.int32, np.int8])
def test_every_geometry_of_a_reduction(shape, axis, dtype):
    for op in ("Sum", "Mean", "Min", "ArgMax"):
        assert_same_on_gpu(op, whole_numbers(shape, dtype), np.int32(axis))


@pytest.mark.parametrize(("shape", "axis"), LINES)
def test_a_lone_element_is_found_at_either_end(shape, axis):
    for position in (0, shape[axis] - 1):
        x = np.zeros(shape, np.int64)
        np.moveaxis(x, axis, 0)[position] = -(2**40)
        assert np.all(run_on_gpu("ArgMin", x, np.int32(axis)) == position)
        assert np.all(run_on_gpu("Any", x != 0, np.int32(axis)))
        assert not np.any(run_on_gpu("All", x == 0, np.int32(axis)))


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max", "EuclideanNorm"])
@pytest.mark.parametrize("axes", [[], [1], [0, 2], [0, 3], [0, 1, 2, 4], [0, 1, 2, 3, 4]])
def test_several_runs_of_axes_square_and_divide_once(op, axes):
    assert_same_on_gpu(op, whole_numbers((300, 1, 3, 5, 7)), np.int32(axes))


@pytest.mark.parametrize("op", ["Sum", "Mean", "Prod", "Max", "Min"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.int32, np.int8, np.uint16])
def test_the_reduction_of_nothing(op, dtype):
    for axis in (0, 1):
        assert_same_on_gpu(op, np.zeros((3, 0), dtype), np.int32(axis))


def test_complex_sums():
    x = whole_numbers((3, 5000, 2)).view(np.complex64)
    assert_same_on_gpu("Mean", x, np.int32([1]))
    assert_same_on_gpu("Mean", x[:, :0], np.int32([1]))
    assert_same_on_gpu("Cumsum", x, np.int32(1))


def test_halves_are_accumulated_in_float():
    assert run_on_gpu("Mean", np.full(20000, 1000, np.float16), np.int32(0)) == 1000
    assert run_on_gpu("L2Loss", np.full(20000, 2, np.float16)) == 40000


@pytest.mark.parametrize("length", [5, 13001])
@pytest.mark.parametrize("op", ["Max", "Min", "ArgMax", "ArgMin"])
def test_nan_and_infinity_in_a_reduction(op, length):
    x = normal((4, length))
    x[0, 0] = x[1] = x[2, :-1] = np.nan
    x[2, -1] = x[3] = -np.inf
    assert_same_on_gpu(op, x, np.int32(1))


@pytest.mark.parametrize("classes", [1, 3, 32, 33, 256, 257, 8192, 8200])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_softmax_by_part_of_a_warp_a_warp_and_a_block(classes, dtype):
    rows = 70 if classes < 10 else 2
    logits = 3 * normal((rows, classes), dtype)
    assert_same_on_gpu("Softmax", logits)
    assert_same_on_gpu("LogSoftmax", logits)
    assert_same_on_gpu("SoftmaxCrossEntropyWithLogits", logits, run_on_gpu("Softmax", -logits))
    assert_same_on_gpu("SparseSoftmaxCrossEntropyWithLogits", logits, ~np.arange(rows) % classes)


def test_softmax_of_extreme_logits():
    inf = np.inf
    x = np.float32([[1e30, 0, -1e30], [-inf, 0, 1], [-inf] * 3, [inf, 0, 1], [0, np.nan, 1]])
    assert_same_on_gpu("Softmax", x)
    assert_same_on_gpu("LogSoftmax", x)
    assert_same_on_gpu("SparseSoftmaxCrossEntropyWithLogits", x, np.int32([0, 1, 2, 1, 0]))


@pytest.mark.parametrize("other", [(), (5,), (1, 5), (4, 1)])
def test_cross_entropy_broadcasts_either_input(other):
    assert_same_on_gpu("SoftmaxCrossEntropyWithLogits", normal((4, 5)), normal(other))
    assert_same_on_gpu("SoftmaxCrossEntropyWithLogits", normal(other), normal((4, 5)))


@pytest.mark.parametrize("label", [-1, 5, 2**40])
def test_a_bad_label_gives_the_error_of_the_cpu(label):
    op = "SparseSoftmaxCrossEntropyWithLogits"
    assert_same_error_on_gpu(op, normal((2, 5)), np.int64([0, label]))


SCANS = [((70, 3), 1), ((3, 70), 1), ((2, 3100), 1), ((5, 300), 0), ((2, 67, 5), 1), ((2100, 2), 0)]


@pytest.mark.parametrize(("shape", "axis"), SCANS)
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_scans_in_one_piece_and_in_several(shape, axis, exclusive, reverse):
    for op, x in [
        ("Cumsum", whole_numbers(shape, np.float16)),
        ("Cumprod", whole_numbers(shape, np.int32) | 1),
        ("CumulativeLogsumexp", normal(shape, np.float64)),
    ]:
        assert_same_on_gpu(op, x, np.int32(axis), exclusive=exclusive, reverse=reverse)


def test_infinities_in_a_scan():
    inf = np.inf
    x = np.float32([[-inf, -inf, 1, inf, inf], [1, inf, 2, np.nan, 3]])
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        assert_same_on_gpu(op, x, np.int32(1), exclusive=True)


@pytest.mark.parametrize(
    ("rows", "columns", "k"),
    [(5, 64, 7), (5, 65, 1), (3, 65, 65), (2, 257, 100), (1, 5000, 2048), (1, 2100, 2049),
     (3, 2100, 2100)],
)  # fmt: skip
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.int64, np.uint64])
def test_top_k_by_counting_selecting_and_sorting(rows, columns, k, dtype):
    x = whole_numbers((rows, columns), np.int64, limit=20).astype(dtype)
    if x.dtype.kind == "f":
        x[:, 3:9] = [np.nan, -0.0, np.inf, -np.inf, -np.nan, 19.5]
    assert_same_on_gpu("TopKV2", x, np.int32(k))


@pytest.mark.parametrize("columns", [2**17, 2**17 + 1])
def test_top_k_of_equal_elements_takes_the_first(columns):
    values, indices = run_on_gpu("TopKV2", np.ones(columns, np.float32), np.int32(300))
    assert_allclose(values, 1)
    assert_array_equal(indices, np.arange(300))


@pytest.mark.parametrize("classes", [0, 5, 300])
def test_in_top_k(classes):
    scores = whole_numbers((40, classes))
    scores[7:8, -1:] = np.inf
    assert_same_on_gpu("InTopKV2", scores, np.arange(-1, 39), np.int64(classes // 2))
