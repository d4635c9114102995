"""Ops that gather, scatter, search and compute with shapes."""

import numpy as np
import pytest

from tests.support.arrays import MOVED_DTYPES, check_op, numbered, zero_of
from tests.support.graphs import GraphBuilder

every_dtype = pytest.mark.parametrize("dtype", MOVED_DTYPES)
NAN = float("nan")


@every_dtype
def test_gathers(dtype):
    x = numbered(2, 3, 4, 5, dtype=dtype)
    indices = np.array([[2, 0, 2], [1, 1, 0]])
    check_op(x[[1, 1, 0]], "Gather", x, [1, 1, 0])
    check_op(x[:, 2], "GatherV2", x, 2, 1)
    for axis in (1, 2, -1):
        check_op(np.take(x, indices, axis), "GatherV2", x, indices, axis)
    batched = np.stack([np.take(item, picks, 1) for item, picks in zip(x, indices)])
    check_op(batched, "GatherV2", x, indices, 2, batch_dims=1)
    check_op(batched, "GatherV2", x, indices, 2, batch_dims=-1)
    check_op(x[[1, 0], [2, 1]], "GatherNd", x, [[1, 2], [0, 1]])
    check_op(np.stack([x, x]), "GatherNd", x, np.zeros((2, 0), np.int32))
    ignored = np.stack([np.full(x.shape[1:], zero_of(dtype)), x[1]])
    check_op(ignored, "GatherNd", x, [[2], [1]], bad_indices_policy="IGNORE")


def test_gather_on_several_threads():
    x = numbered(3, 2, 50, 33)
    indices = np.random.default_rng(0).integers(50, size=(3, 401))
    expected = np.stack([np.take(item, picks, 1) for item, picks in zip(x, indices)])
    check_op(expected, "GatherV2", x, indices, 2, batch_dims=1, options={"threads": 3})


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "name, ufunc", [("Add", np.add), ("Sub", np.subtract), ("Min", np.minimum), ("Max", np.maximum)]
)
def test_tensor_scatter_combines_repeated_indices(name, ufunc, dtype):
    x = numbered(2, 3, 2, dtype=dtype)
    updates = np.array([[9, 1], [0, 20], [30, 2]], dtype)
    expected = x.copy()
    ufunc.at(expected, ([1, 0, 1], [2, 1, 2]), updates)
    check_op(expected, "TensorScatter" + name, x, [[1, 2], [0, 1], [1, 2]], updates)


@every_dtype
def test_updates_of_rows(dtype):
    x = numbered(4, 3, dtype=dtype)
    check_op(x[[0, 3, 2, 0]], "TensorScatterUpdate", x, [[3], [1]], x[[0, 3]])
    check_op(x[[0, 3, 2, 0]], "InplaceUpdate", x, [-1, 5], x[[0, 3]])
    check_op(x, "TensorScatterUpdate", x, [[4]], x[:1], bad_indices_policy="IGNORE")


def test_an_update_leaves_a_shared_input_alone():
    g = GraphBuilder()
    source = g.op("Neg", g.placeholder("x", np.float32))
    updated = g.op("InplaceUpdate", source, [0], [7.0])
    total = g.op("AddV2", source, updated)
    got = g.session().run([updated, total], {"x:0": [1, 2]})
    np.testing.assert_array_equal(got, [[7, -2], [6, -4]])


@every_dtype
def test_partition_then_stitch(dtype):
    x = numbered(2, 3, 4, dtype=dtype)
    partitions = np.int32([[2, 0, 2], [0, 0, 2]])
    parts = tuple(x[partitions == i] for i in range(3))
    check_op(parts, "DynamicPartition", x, partitions, num_partitions=3)
    places = [np.flatnonzero(partitions == i).astype(np.int32) for i in range(3)]
    check_op(x.reshape(6, 4), "ParallelDynamicStitch", places, parts)


def test_stitch_keeps_the_last_of_equal_indices_on_several_threads():
    places = np.arange(3000, dtype=np.int32)
    x = numbered(3000, 40)
    check_op(x[::-1], "DynamicStitch", [places, places[::-1]], [x, x], options={"threads": 3})


WORDS = np.array([b"a", b"bc", b"ab", b"c", b"a", b"bc"], object)
EMPTY = np.zeros((0, 6), np.float32)

WORKED = [
    ("Shape", [EMPTY], {"out_type": np.int64}, np.int64([0, 6])),
    ("ShapeN", [[EMPTY, np.float32(1)]], {}, ([0, 6], [])),
    ("Size", [WORDS], {}, np.int32(6)),
    ("Rank", [EMPTY], {}, np.int32(2)),
    ("Reshape", [EMPTY, [-1, 2]], {}, np.zeros((0, 2), np.float32)),
    ("Reshape", [EMPTY, [0, -1, 2]], {}, np.zeros((0, 3, 2), np.float32)),
    ("ConcatV2", [[1, 2], 0], {}, [1, 2]),
    ("Bitcast", [np.float32([1])], {"type": np.uint8}, np.uint8([[0, 0, 128, 63]])),
    ("Bitcast", [np.uint8([[0, 0, 128, 63]])], {"type": np.float32}, np.float32([1])),
    ("BroadcastArgs", [[3, 1], [2, 1, 0]], {}, [2, 3, 0]),
    ("BroadcastGradientArgs", [[3, 1, 1], [2, 1, 4, 1]], {}, ([0, 2, 3], [1, 3])),
    ("BroadcastGradientArgs", [[3, 1], [3, 1]], {}, ([], [])),
    ("ConcatOffset", [-1, [[2, 3], [2, 4], [2, 1]]], {}, ([0, 0], [0, 3], [0, 7])),
    ("UnravelIndex", [[7, 11], [3, 4]], {}, [[1, 2], [3, 3]]),
    ("InvertPermutation", [[2, 0, 1]], {}, [1, 2, 0]),
    ("Empty", [[2]], {"dtype": np.int16, "init": True}, np.int16([0, 0])),
    ("OnesLike", [np.complex64([3j])], {}, np.complex64([1])),
    ("OneHot", [[1, -1, 2], 2, 5, 0], {}, [[0, 5], [0, 0], [0, 0]]),
    ("OneHot", [[1, 0, 1], 2, 5, 0], {"axis": 0}, [[0, 5, 0], [5, 0, 5]]),
    ("ScatterNd", [[[1], [1], [3]], [1, 2, 4], [4]], {}, [0, 3, 0, 4]),
    ("ScatterNd", [[[1], [1]], WORDS[:2], [2]], {}, np.array([b"", b"abc"], object)),
    ("ScatterNdNonAliasingAdd", [[1, 1], [[1]], [5]], {}, [1, 6]),
    ("InplaceAdd", [[1, 1], [1, 1], [2, 3]], {}, [1, 6]),
    ("InplaceSub", [[1, 1], [0], [2]], {}, [-1, 1]),
    ("DynamicStitch", [[[2], 0], [[7], 8]], {}, [8, 0, 7]),
    ("Where", [[[[0, NAN]], [[-0.0, 2]]]], {}, np.int64([[0, 0, 1], [1, 0, 1]])),
    ("Where", [True], {}, np.zeros((1, 0), np.int64)),
    ("Unique", [WORDS], {}, (WORDS[:4], [0, 1, 2, 3, 0, 1])),
    ("Unique", [[0.0, NAN, -0.0, NAN]], {}, ([0, NAN, NAN], [0, 1, 0, 2])),
    ("Unique", [np.complex64([1j, 1, 1j])], {}, ([1j, 1], [0, 1, 0])),
    ("UniqueWithCounts", [[5, 3, 5]], {}, ([5, 3], [0, 1, 0], [2, 1])),
    ("UniqueV2", [WORDS.reshape(3, 2), [0]], {}, (WORDS[:4].reshape(2, 2), [0, 1, 0])),
    (
        "UniqueWithCountsV2",
        [[[1, 1, 1], [2, 3, 2]], [-1]],
        {},
        ([[1, 1], [2, 3]], [0, 1, 0], [2, 1]),
    ),
    ("ListDiff", [[4, 1, 4, 2], [2, 1]], {}, ([4, 4], [0, 2])),
]


@pytest.mark.parametrize("op, inputs, attrs, expected", WORKED, ids=[case[0] for case in WORKED])
def test_worked_values(op, inputs, attrs, expected):
    check_op(expected, op, *inputs, **attrs)


def test_zeros_like_a_list_keeps_its_items():
    g = GraphBuilder()
    items = g.op("TensorListFromTensor", numbered(2, 3), [3])
    zeros = g.op("TensorListStack", g.op("ZerosLike", items), [3], element_dtype=np.float32)
    np.testing.assert_array_equal(g.session().run(zeros), np.zeros((2, 3)))
