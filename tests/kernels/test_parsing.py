"""Parsing of Example records and of raw bytes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.graphs import raises, run_op

NO_KEYS = np.array([], object)
REQUIRED = np.int64([])


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number * 8 + 2) + varint(len(payload)) + payload


def feature(values):
    """An empty list gives a feature of no kind."""
    if not values:
        return b""
    if isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    if isinstance(values[0], float):
        return field(2, field(1, np.array(values, "<f4").tobytes()))
    return field(3, field(1, b"".join(map(varint, values))))


def entries(values):
    return b"".join(field(1, field(1, k.encode()) + field(2, v)) for k, v in values.items())


def example(**features):
    return field(1, entries({key: feature(values) for key, values in features.items()}))


def sequence(context, **lists):
    steps = {key: b"".join(field(1, feature(s)) for s in value) for key, value in lists.items()}
    return example(**context) + field(2, entries(steps))


def lists(arrays):
    return [np.asarray(array, object).tolist() for array in arrays]


def parse(records, dense=None, sparse=None, ragged=None):
    """Each kind has at most the feature "x": a (shape, default), or a dtype."""
    keys = [[b"x"] if kind else NO_KEYS for kind in (sparse, dense, ragged)]
    outputs = run_op(
        "ParseExampleV2",
        records,
        NO_KEYS,
        *keys,
        [dense[1]] if dense else [],
        dense_shapes=[dense[0]] if dense else [],
        num_sparse=1 if sparse else 0,
        sparse_types=[sparse] if sparse else [],
        ragged_value_types=[ragged] if ragged else [],
        ragged_split_types=[np.int32] if ragged else [],
    )
    return lists(outputs)


BATCH = [example(x=[1, -2], y=[b"other"]), example(), example(x=[]), example(x=[3, 4, 5, 6])]


@pytest.mark.parametrize(
    ("records", "kinds", "want"),
    [
        (BATCH[:3], {"dense": ([2], np.int64([8, 9]))}, [[[1, -2], [8, 9], [8, 9]]]),
        (BATCH[3], {"dense": ([2, 2], REQUIRED)}, [[[3, 4], [5, 6]]]),
        (BATCH[2:], {"dense": ([None, 2], np.int64(7))}, [[[[7, 7], [7, 7]], [[3, 4], [5, 6]]]]),
        (BATCH[:2], {"sparse": np.int64}, [[[0, 0], [0, 1]], [1, -2], [2, 2]]),
        (BATCH[0], {"sparse": np.int64}, [[[0], [1]], [1, -2], [2]]),
        (BATCH, {"ragged": np.int64}, [[1, -2, 3, 4, 5, 6], [0, 2, 2, 2, 6]]),
        ([example(x=[0.5])], {"dense": ([], np.float32(0))}, [[0.5]]),
        ([example(x=[b"\xff", b""])], {"ragged": "string"}, [[b"\xff", b""], [0, 2]]),
        ([example(x=[1]) + example(x=[2])], {"dense": ([], REQUIRED)}, [[2]]),
        (NO_KEYS, {"sparse": np.float32}, [[], [], [0, 0]]),
    ],
)
def test_example_features(records, kinds, want):
    assert parse(records, **kinds) == want


@pytest.mark.parametrize(
    ("records", "kinds", "message"),
    [
        (BATCH, {"dense": ([2], REQUIRED)}, r"feature 'x' at \[1\] is missing"),
        (BATCH, {"dense": ([3], REQUIRED)}, r"has 2 values, but the graph expects shape \[3\]"),
        (BATCH, {"dense": ([2], np.int64([1]))}, "default of feature 'x'"),
        (BATCH, {"dense": ([None, 3], np.int64(0))}, "do not fill"),
        (BATCH, {"dense": ([None], REQUIRED)}, "one value to pad with"),
        (BATCH, {"dense": ([2, None], REQUIRED)}, "only the first size"),
        (BATCH, {"sparse": np.float32}, "holds int64 values, but the graph expects float32"),
        ([BATCH[0][:-1]], {"sparse": np.int64}, "record 0 .* is not a serialized"),
        ([BATCH], {"sparse": np.int64}, "a scalar or a vector"),
    ],
)
def test_example_refusals(records, kinds, message):
    with raises("INVALID_ARGUMENT", message):
        parse(records, **kinds)


def test_older_example_ops():
    attrs = {"sparse_types": ["string"], "dense_shapes": [[2]]}
    got = run_op("ParseExample", BATCH[:1], NO_KEYS, [b"y"], [b"x"], [REQUIRED], **attrs)
    assert lists(got) == [[[0, 0]], [b"other"], [1, 1], [[1, -2]]]
    attrs |= {"num_sparse": 1, "sparse_keys": ["y"], "dense_keys": ["x"]}
    got = run_op("ParseSingleExample", BATCH[0], [REQUIRED], **attrs)
    assert lists(got) == [[[0]], [b"other"], [1], [1, -2]]


SEQUENCES = [sequence({"c": [7]}, d=[[1], [2]], s=[[], [3, 4]]), sequence({"c": [8]}, s=[[5]])]
SEQUENCE_ATTRS = {
    "context_dense_shapes": [[]],
    "feature_list_sparse_types": [np.int64],
    "feature_list_dense_types": [np.int64],
    "feature_list_dense_shapes": [[]],
}
SEQUENCE_COUNTS = {"Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
SPARSE_STEPS = [[[0, 1, 0], [0, 1, 1], [1, 0, 0]], [3, 4, 5], [2, 2, 2]]
PARSED_SEQUENCES = [[7, 8], *SPARSE_STEPS, [[1, 2], [0, 0]], [2, 0]]


def test_single_sequence():
    def run(record, may_be_missing):
        inputs = record, may_be_missing, [], [b"c"], [b"s"], [b"d"], [REQUIRED], b""
        return lists(run_op("ParseSingleSequenceExample", *inputs, **SEQUENCE_ATTRS))

    assert run(SEQUENCES[0], NO_KEYS) == [7, [[1, 0], [1, 1]], [3, 4], [2, 2], [1, 2]]
    assert run(SEQUENCES[1], [b"d"]) == [8, [[0, 0]], [5], [1, 1], []]
    with raises("INVALID_ARGUMENT", "feature list 'd' is missing"):
        run(SEQUENCES[1], NO_KEYS)


def test_batch_of_sequences():
    keys = {"context_sparse_keys": [], "context_dense_keys": ["c"], "Ncontext_dense": 1}
    keys |= {"feature_list_sparse_keys": ["s"], "feature_list_dense_keys": ["d"]}
    keys |= {"feature_list_dense_missing_assumed_empty": ["d"]}
    attrs = SEQUENCE_ATTRS | SEQUENCE_COUNTS | keys
    got = run_op("ParseSequenceExample", SEQUENCES, NO_KEYS, [REQUIRED], **attrs)
    assert lists(got) == PARSED_SEQUENCES


def test_batch_of_sequences_with_a_ragged_list():
    attrs = SEQUENCE_ATTRS | SEQUENCE_COUNTS
    attrs |= {f"feature_list_ragged_{kind}_types": [np.int64] for kind in ("value", "split")}
    keys = NO_KEYS, [b"c"], NO_KEYS, [b"s"], [b"d"], [b"s"]
    got = run_op("ParseSequenceExampleV2", SEQUENCES, NO_KEYS, *keys, [True], [REQUIRED], **attrs)
    assert lists(got) == [*PARSED_SEQUENCES, [3, 4, 5], [0, 2, 3], [0, 0, 2, 3]]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "int64", "complex64"])
def test_decode_raw(dtype, order):
    want = np.array([[1, 0, 2], [3, 4, 5]], dtype)
    rows = [row.astype(want.dtype.newbyteorder(order)).tobytes() for row in want]
    got = run_op("DecodeRaw", rows, out_type=dtype, little_endian=order == "<")
    assert_array_equal(got, want, strict=True)


def test_decode_padded_raw_cuts_and_pads():
    got = run_op("DecodePaddedRaw", [b"\1", b"\1\2\3\4\5"], 4, out_type=np.uint16)
    assert got.tolist() == [[1, 0], [0x0201, 0x0403]]


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("DecodeRaw", ([b"ab", b"abcd"],), "one length"),
        ("DecodeRaw", ([b"abc"],), "cannot read 3 bytes as int16"),
        ("DecodePaddedRaw", ([b"ab"], 0), "must be positive"),
    ],
)
def test_decode_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs, out_type=np.int16)
