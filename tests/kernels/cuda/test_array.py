"""The launch strategies of the array ops, each held against the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.gpu import GPU, assert_same_error_on_gpu, assert_same_on_gpu, run_on_gpu
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import Variable

WIDTHS = [np.uint8, np.int16, np.float32, np.int64, np.complex128]
by_width = pytest.mark.parametrize("dtype", WIDTHS)


def numbers(*shape, dtype=np.float32):
    values = np.random.default_rng(sum(shape)).integers(1, 120, shape)
    return (values * (1 - 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


@by_width
@pytest.mark.parametrize(
    ("shape", "perm"),
    [
        ((31, 33), (1, 0)),  # Too small for tiles.
        ((32, 32), (1, 0)),
        ((65, 131), (1, 0)),
        ((2, 2100), (1, 0)),
        ((2100, 2), (1, 0)),
        ((2, 19, 21, 3), (0, 3, 1, 2)),
        ((2, 3, 19, 21), (0, 2, 3, 1)),
        ((33, 3, 35), (2, 1, 0)),
        ((33, 35, 2), (1, 0, 2)),  # Pairs move as one unit.
        ((5, 7, 48), (1, 0, 2)),
        ((2,) * 10, tuple(range(9, -1, -1))),  # More axes than one launch walks.
    ],
)
def test_transpose(shape, perm, dtype):
    x = numbers(*shape, dtype=dtype)
    assert_array_equal(run_on_gpu("Transpose", x, ints(*perm)), x.transpose(perm))


@by_width
@pytest.mark.parametrize("size", [0, 1, 2, 7, 24, 64])
def test_fill(size, dtype):
    value = numbers(1, dtype=dtype)[0]
    assert_array_equal(run_on_gpu("Fill", ints(size), value), np.full(size, value))
    assert_array_equal(run_on_gpu("OnesLike", np.zeros(size, dtype)), np.ones(size, dtype))


@by_width
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("sizes", [[16, 32], [3, 0, 5, 1], [1] * 128, [2, 0, 1] * 70])
def test_concat_and_split(sizes, axis, dtype):
    whole = numbers(*np.roll([sum(sizes), 3], axis), dtype=dtype)
    pieces = np.split(whole, np.cumsum(sizes)[:-1], axis)
    assert_array_equal(run_on_gpu("ConcatV2", pieces, np.int32(axis)), whole)
    cut = run_on_gpu("SplitV", whole, ints(*sizes), np.int32(axis), num_split=len(sizes))
    for got, want in zip(cut, pieces, strict=True):
        assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", WIDTHS[:4])
def test_views_that_start_at_odd_addresses(dtype):
    """A contiguous slice shares its input's memory, so wide loads would be misaligned."""
    flat = numbers(1 + 32 * 48, dtype=dtype)
    x = flat[1:].reshape(32, 48)
    g = GraphBuilder()
    feed = g.placeholder("flat", flat.dtype.name)
    view = g.op("Reshape", g.op("Slice", feed, ints(1), ints(-1), name="Slice"), ints(32, 48))
    rows = ints(*range(31, -1, -1))
    margins = ints([0, 1], [16, 16])
    cases = [
        (g.op("Transpose", view, ints(1, 0)), x.T),
        (g.op("ReverseV2", view, ints(0)), x[::-1]),
        (g.op("ConcatV2", [view, view], np.int32(1)), np.hstack([x, x])),
        (g.op("Split", np.int32(1), view, num_split=3)[1], x[:, 16:32]),
        (g.op("Pad", view, margins), np.pad(x, margins)),
        (g.op("Gather", view, rows), x[::-1]),
        (g.op("DynamicStitch", [rows], [view]), x[::-1]),
        (g.op("TensorScatterUpdate", view, rows[:, None], view), x[::-1]),
        (
            g.op("ReverseSequence", g.op("Reshape", view, ints(1, 32, 48)), ints(32), seq_dim=1),
            x[None, ::-1],
        ),
    ]
    with g.session(gpus=GPU, optimize=False) as session:
        results = session.run([fetch for fetch, _ in cases], {feed: flat})
        assert session.placement()["Slice"] == "GPU:0"
    for got, (_, want) in zip(results, cases, strict=True):
        assert_array_equal(got, want)


@by_width
@pytest.mark.parametrize(
    ("shape", "margins"),
    [
        ((3, 4, 16), [[1, 2], [2, 0], [0, 0]]),
        ((2, 5, 3), [[0, 0], [0, 0], [2, 1]]),
        ((2,) * 9, [[1, 0]] * 9),  # More axes than one launch walks.
    ],
)
def test_padding_and_rolling(shape, margins, dtype):
    x, margins = numbers(*shape, dtype=dtype), ints(*margins)
    assert_same_on_gpu("Pad", x, margins)
    assert_same_on_gpu("PadV2", x, margins, x.flat[0])
    assert_same_on_gpu("Roll", x, margins[:, 0], ints(*range(x.ndim)))
    for mode in ("REFLECT", "SYMMETRIC"):
        padded = np.pad(x, margins, mode.lower())
        assert_array_equal(run_on_gpu("MirrorPad", x, margins, mode=mode), padded)
        assert_same_on_gpu("MirrorPadGrad", padded, margins, mode=mode)


def test_padding_an_empty_tensor():
    padded = run_on_gpu("PadV2", numbers(0, 3), ints([1, 1], [0, 1]), np.float32(7))
    assert_array_equal(padded, np.full((2, 4), 7))


@by_width
@pytest.mark.parametrize(("axis", "batch_dims"), [(0, 0), (2, 0), (1, 1), (2, 1), (3, 1)])
def test_gather_and_its_adjoint(axis, batch_dims, dtype):
    params, indices = numbers(3, 4, 5, 16, dtype=dtype), numbers(3, 6, dtype=np.int32) % 3
    assert_same_on_gpu("GatherV2", params, indices, np.int32(axis), batch_dims=batch_dims)
    slices = run_on_gpu("GatherV2", params, indices, np.int32(axis), batch_dims=batch_dims)
    shape = ints(*params.shape)
    assert_same_on_gpu("_Ungather", slices, indices, np.int32(axis), shape, batch_dims=batch_dims)


@pytest.mark.parametrize("depth", [0, 8, 9])
def test_long_index_vectors_some_of_them_ignored(depth):
    x, vectors = numbers(*(2,) * 10), numbers(6, depth, dtype=np.int64) % 2
    vectors[1, :1] = vectors[2, -1:] = 2
    policy = {"bad_indices_policy": "IGNORE"}
    assert_same_on_gpu("GatherNd", x, vectors, **policy)
    assert_same_on_gpu("TensorScatterAdd", x, vectors, numbers(6, *x.shape[depth:]), **policy)


@pytest.mark.parametrize("op", ["Update", "Add", "Sub", "Min", "Max"])
@pytest.mark.parametrize("count", [0, 1, 8, 9, 300])
def test_repeated_indices_apply_in_order(op, count):
    random = np.random.default_rng(count)
    updates = (random.normal(size=(count, 3)) * 10 ** random.uniform(0, 6, (count, 3))).astype("f")
    updates[5:6, 1] = np.nan
    rows = np.where(np.arange(count) < 9, 2, random.integers(0, 4, count))[:, None]
    assert_same_on_gpu(f"TensorScatter{op}", numbers(5, 3), rows, updates, tolerance=0)


@pytest.mark.parametrize("op", ["TensorScatterMin", "TensorScatterMax"])
def test_the_top_bit_of_a_uint64_is_no_sign(op):
    assert_same_on_gpu(op, np.uint64([1, 2**63]), ints([0], [1]), np.uint64([2**63, 1]))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_integer_division_wraps_and_a_zero_changes_nothing(dtype):
    lowest = np.iinfo(dtype).min
    g = GraphBuilder()
    w = Variable(g, "resource", np.array([lowest, 7], dtype))
    divisors = g.placeholder("divisors", dtype)
    step = g.op("ResourceScatterDiv", w.handle, ints(0, 1, 0), divisors)
    with g.session(gpus=GPU) as session:
        session.run(w.initializer)
        with raises("INVALID_ARGUMENT", "divided by zero"):
            session.run(step, {divisors: [2, 0, 2]})
        session.run(step, {divisors: [-1, -2, 2]})
        assert session.placement()[step] == "GPU:0"
        assert_array_equal(session.run(w.value), [lowest // 2, -3])


def test_inplace_rows_wrap_around():
    assert_same_on_gpu("InplaceAdd", numbers(3, 2), ints(-1, 5, -7, 0), numbers(4, 2))


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (7, 90)])
@pytest.mark.parametrize("row", [(), (0,), (4,)])
def test_partition(shape, row, dtype):
    partitions = np.asarray(numbers(*shape, dtype=np.int32) % 3 * 2)
    data = numbers(*shape, *row, dtype=dtype)
    assert_same_on_gpu("DynamicPartition", data, partitions, num_partitions=6)


def test_stitch_keeps_the_last_of_equal_rows_and_zeroes_the_gaps():
    merged = run_on_gpu(
        "DynamicStitch", [ints(3, 0), ints(), ints(3)], [ints(1, 2), ints(), ints(5)]
    )
    assert_array_equal(merged, [2, 0, 0, 5])


def test_sparse_entries_in_any_order():
    at, values, shape = np.int64([[2, 1], [0, 3], [2, 1], [0, 0]]), numbers(4), np.int64([4, 4])
    assert_same_on_gpu("SparseToDense", at, shape, values, np.float32(9), validate_indices=False)
    assert_same_on_gpu("SparseTensorDenseAdd", at, values, shape, numbers(4, 4))
    for a, b in np.ndindex(2, 2):
        flags = {"adjoint_a": bool(a), "adjoint_b": bool(b)}
        assert_same_on_gpu("SparseTensorDenseMatMul", at, values, shape, numbers(4, 4), **flags)


ONE = np.float32(1)
BAD_INDICES = [
    ("Gather", [numbers(3, 2), ints([0, 1], [3, -1])], {}),
    ("Gather", [numbers(0, 2), ints(0)], {}),
    ("GatherNd", [numbers(3, 2), ints([0, 1], [1, 2])], {}),
    ("ScatterNd", [ints([0], [-1]), numbers(2), ints(3)], {}),
    ("TensorScatterUpdate", [numbers(3, 0), np.int64([[2**40]]), numbers(1, 0)], {}),
    ("_Ungather", [numbers(2), ints(0, 3), np.int32(0), ints(3)], {}),
    ("DynamicPartition", [numbers(3), ints(0, 2, -1)], {"num_partitions": 2}),
    ("DynamicStitch", [[ints(-1)], [numbers(1)]], {}),
    ("ReverseSequence", [numbers(2, 3), ints(3, 4)], {"seq_dim": 1}),
    ("ReverseSequence", [numbers(2, 0), ints(0, 1)], {"seq_dim": 1}),
    ("SparseToDense", [ints(0, 3), ints(3), ONE, ONE], {}),
    ("SparseToDense", [ints(1, 1), ints(3), ONE, ONE], {}),
    ("SparseToDense", [ints([1, 0], [0, 1]), ints(2, 2), ONE, ONE], {}),
    ("SparseTensorDenseAdd", [ints([3]), numbers(1), ints(3), numbers(3)], {}),
    ("SparseTensorDenseMatMul", [ints([0, 2]), numbers(1), np.int64([2, 2]), numbers(2, 2)], {}),
]


@pytest.mark.parametrize(("op", "inputs", "attrs"), BAD_INDICES)
def test_a_bad_index_gives_the_error_of_the_cpu(op, inputs, attrs):
    assert_same_error_on_gpu(op, *inputs, **attrs)
