"""Ops on ragged tensors, which travel as row splits and flat values."""

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises, run_op

# [[[1, 2], []], [], [[3], [4, 5, 6]]]
SPLITS = [np.int64([0, 2, 2, 4]), np.int64([0, 2, 2, 3, 6])]
VALUES = np.int32([1, 2, 3, 4, 5, 6])
PADDED = [[[1, 2, 0], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]], [[3, 0, 0], [4, 5, 6]]]


def lists(arrays):
    return [array.tolist() for array in arrays]


def to_tensor(shape, values, default, **partitions):
    kinds = [name.upper().rstrip("2") for name in partitions]
    tensors = [np.int64(tensor) for tensor in partitions.values()]
    op = "RaggedTensorToTensor"
    return run_op(op, shape, values, default, tensors, row_partition_types=kinds).tolist()


@pytest.mark.parametrize(
    "partitions",
    [
        {"row_splits": SPLITS[0], "row_splits2": SPLITS[1]},
        {"first_dim_size": 3, "value_rowids": [0, 0, 2, 2], "row_splits": SPLITS[1]},
        {"row_splits": SPLITS[0], "value_rowids": [0, 0, 2, 3, 3, 3]},
    ],
)
@pytest.mark.parametrize(
    ("shape", "want"),
    [
        (-1, PADDED),
        ([-1, -1, -1], PADDED),
        ([4, 1, 1], [[[1]], [[0]], [[3]], [[0]]]),
        ([1, 3, -1], [[[1, 2, 0], [0, 0, 0], [0, 0, 0]]]),
        ([2, 0, 5], [[], []]),
    ],
)
def test_to_tensor_pads_and_crops(partitions, shape, want):
    assert to_tensor(shape, VALUES, 0, **partitions) == want


def test_to_tensor_broadcasts_the_default():
    got = to_tensor(-1, [[[b"a", b"b"], [b"c", b"d"]]], [[b"x"], [b"y"]], row_splits=[0, 0, 1])
    assert got == [[[[b"x", b"x"], [b"y", b"y"]]], [[[b"a", b"b"], [b"c", b"d"]]]]


@pytest.mark.parametrize(
    ("shape", "default", "partitions", "message"),
    [
        (-1, 0, {"row_splits": [1, 6]}, "must start at 0"),
        (-1, 0, {"row_splits": [0, 9, 6]}, "6 follows 9"),
        (-1, 0, {"row_splits": [0, 7]}, "must end at"),
        (-1, 0, {"row_splits": []}, "not empty"),
        (-1, 0, {"value_rowids": [0] * 6}, "cannot be VALUE_ROWIDS"),
        (-1, 0, {"first_dim_size": 1}, "does not describe"),
        (-1, 0, {"first_dim_size": 1, "value_rowids": [0, 0, 0, 0, 0, 1]}, "is not in"),
        (-1, 0, {"first_dim_size": 2, "value_rowids": [1, 0, 0, 0, 0, 0]}, "sorted"),
        ([1], 0, {"row_splits": [0, 6]}, "does not fit"),
        (-1, [0, 0], {"row_splits": [0, 6]}, "does not broadcast"),
    ],
)
def test_to_tensor_refusals(shape, default, partitions, message):
    with raises("INVALID_ARGUMENT", message):
        to_tensor(shape, VALUES, default, **partitions)


def test_to_sparse():
    got = run_op("RaggedTensorToSparse", SPLITS, VALUES)
    assert lists(got) == [np.argwhere(PADDED).tolist(), VALUES.tolist(), [3, 2, 3]]
    got = run_op("RaggedTensorToSparse", [np.int32([0, 0, 1])], [[7, 8]])
    assert lists(got) == [[[1, 0, 0], [1, 0, 1]], [7, 8], [2, 1, 2]]


@pytest.mark.parametrize(
    ("indices", "want"),
    [
        (2, [[0, 1, 4], [3, 4, 5, 6]]),
        ([2, 1, 0], [[0, 2, 2, 4], [0, 1, 4, 6, 6], [3, 4, 5, 6, 1, 2]]),
        ([[0], [0]], [[0, 1, 2], [0, 2, 4], [0, 2, 2, 4, 4], [1, 2, 1, 2]]),
        ([], [[0], [0], []]),
    ],
)
def test_gather(indices, want):
    got = run_op(
        "RaggedGather", SPLITS, VALUES, np.int32(indices), OUTPUT_RAGGED_RANK=len(want) - 1
    )
    assert lists(got) == want


@pytest.mark.parametrize(("index", "rank", "message"), [(3, 2, "is not in"), (0, 1, "ragged rank")])
def test_gather_refusals(index, rank, message):
    with raises("INVALID_ARGUMENT", message):
        run_op("RaggedGather", SPLITS, VALUES, [index], OUTPUT_RAGGED_RANK=rank)


@pytest.mark.parametrize(
    ("inputs", "want"),
    [
        ((0, [2, 0, 3], 1), [[0, 2, 2, 5], [0, 1, 0, 1, 2]]),
        (([5, 5], 0, [-2, 2]), [[0, 3, 3], [5, 3, 1]]),
        ((0.0, 1.0, 0.375), [[0, 3], [0, 0.375, 0.75]]),
        (np.int64([-(2**63), 2**63 - 1, 2**63 - 1]), [[0, 3], [-(2**63), -1, 2**63 - 2]]),
    ],
)
def test_range(inputs, want):
    assert lists(run_op("RaggedRange", *inputs)) == want


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((0, 1, 0), "delta of row 0 is 0"),
        (([0], [1, 2], 1), "one length"),
        ((0.0, np.inf, 1.0), "too many values"),
        ((0.0, np.nan, 1.0), "too many values"),
    ],
)
def test_range_refusals(inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op("RaggedRange", *inputs)


def through_variant(splits, values, batched, input_rank, output_rank, dtype=np.int32):
    g = GraphBuilder()
    encoded = g.op("RaggedTensorToVariant", splits, values, batched_input=batched)
    ranks = {"input_ragged_rank": input_rank, "output_ragged_rank": output_rank}
    decoded = g.op("RaggedTensorFromVariant", encoded, Tvalues=dtype, **ranks)
    return lists(g.session().run(list(decoded)))


@pytest.mark.parametrize(
    ("splits", "batched", "input_rank"),
    [
        (SPLITS, False, 2),
        (SPLITS, True, 1),
        (SPLITS, True, -1),
        (SPLITS[1:], True, 0),
        ([], True, 0),
    ],
)
def test_variants_round_trip(splits, batched, input_rank):
    got = through_variant(splits, VALUES, batched, input_rank, len(splits))
    assert got == lists([*splits, VALUES])


def test_variants_refuse_another_rank_or_dtype():
    with raises("INVALID_ARGUMENT", "ragged rank 1, but the node expects int32 and 0"):
        through_variant(SPLITS, VALUES, True, 0, 1)
    with raises("INVALID_ARGUMENT", "has int32 values"):
        through_variant(SPLITS, VALUES, True, 1, 2, np.float32)
