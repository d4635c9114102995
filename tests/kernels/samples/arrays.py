"""Samples of the ops on dense, sparse and ragged arrays, and on text."""

import numpy as np

from tests.kernels.samples.sample import Sample, calls, counting, type_attrs
from tests.kernels.test_parsing import example, sequence

X = [[1, 2], [4, 5]]
ROW = [3, 1, 3, 2]
IMAGE = counting(1, 2, 2, 4)
PADS = [[1, 0], [0, 1]]
NO_PADS = [[0, 0], [0, 0]]
RANGE = [0], [1], [1]

DENSE = [
    *calls("Identity Snapshot StopGradient PreventGradient GuaranteeConst DeepCopy", X),
    *calls("Rank Shape Size Squeeze OnesLike ZerosLike Diag DiagPart MatrixDiag MatrixDiagPart", X),
    *calls("IdentityN ShapeN", (X,)),
    *calls("Pack", (X, X)),
    *calls("EnsureShape PlaceholderWithDefault", X, shape=[2, 2]),
    *calls("FakeParam", shape=[2]),
    *calls("Empty", [2], init=True),
    *calls("Reshape", X, [4]),
    *calls("BroadcastTo", X, [3, 2, 2]),
    *calls("ExpandDims", X, 1),
    *calls("Fill", [2], 3),
    *calls("Tile", X, [1, 2]),
    *calls("Transpose ConjugateTranspose", X, [1, 0]),
    *calls("BroadcastArgs BroadcastGradientArgs", [2, 1], [3]),
    *calls("InvertPermutation", [2, 0, 1]),
    *calls("UnravelIndex", [1, 5], [2, 3]),
    *calls("Concat", 1, (X, X)),
    *calls("ConcatV2", (X, X), 1),
    *calls("ConcatOffset", 0, ([2, 3], [1, 3])),
    *calls("Split", 1, X, num_split=2),
    *calls("SplitV", ROW, [1, 3], 0, num_split=2),
    *calls("Unpack", X, num=2),
    *calls("Pad", X, PADS),
    *calls("PadV2", X, PADS, 3),
    *calls("MirrorPad", X, PADS, mode="REFLECT"),
    *calls("MirrorPadGrad", counting(3, 3), PADS, mode="REFLECT"),
    *calls("Reverse", X, [False, True]),
    *calls("ReverseV2", X, [1]),
    *calls("ReverseSequence", X, [2, 1], seq_dim=1),
    *calls("Roll", ROW, 1, 0),
    *calls("Slice", X, [0, 1], [2, 1]),
    *calls("StridedSlice", X, *RANGE),
    *calls("StridedSliceGrad", [2, 2], *RANGE, [[1, 2]]),
    *calls("TensorStridedSliceUpdate", X, *RANGE, [[6, 7]]),
    *calls("DepthToSpace SpaceToDepth", IMAGE, block_size=2),
    *calls("SpaceToBatch", IMAGE, NO_PADS, block_size=2),
    *calls("BatchToSpace", counting(4, 1, 1, 2), NO_PADS, block_size=2),
    *calls("SpaceToBatchND BatchToSpaceND", X, [2], [[0, 0]]),
    *calls("BatchMatrixDiag BatchMatrixDiagPart", X),
    *calls("MatrixBandPart BatchMatrixBandPart", X, 0, 1),
    *calls("MatrixDiagPartV2 MatrixDiagPartV3", X, [0, 1], 7),
    *calls("MatrixDiagV2 MatrixDiagV3", ROW, 1, -1, -1, 6),
    *calls("MatrixSetDiag BatchMatrixSetDiag", X, [6, 7]),
    *calls("MatrixSetDiagV2 MatrixSetDiagV3", X, [7], 1),
    *calls("Gather", X, [1, 0, 1]),
    *calls("GatherV2", X, [1, 0, 1], 1),
    *calls("GatherNd", X, [[1, 0], [0, 1]]),
    *calls("OneHot", [2, 0], 3, 5, 2),
    *calls("ScatterNd", [[2], [0]], [1, 2], [3]),
    *calls("TensorScatterAdd TensorScatterMax TensorScatterMin", ROW, [[2], [3]], [2, 5]),
    *calls("TensorScatterSub TensorScatterUpdate ScatterNdNonAliasingAdd", ROW, [[2]], [2]),
    *calls("InplaceAdd InplaceSub InplaceUpdate", X, [1], [[1, 2]]),
    *calls("DynamicPartition", ROW, [1, 0, 0, 1], num_partitions=2),
    *calls("DynamicStitch ParallelDynamicStitch", ([2, 0], [1]), ([1, 2], [3])),
    *calls("Unique UniqueWithCounts", ROW),
    *calls("UniqueV2 UniqueWithCountsV2", ROW, [0]),
    *calls("ListDiff", ROW, [1]),
    *calls("LowerBound UpperBound", [[0, 2, 5]], [[2, 3]]),
    *calls("Where", [0, 3, 2]),
    *calls("TopK", ROW, k=3),
    *calls("TopKV2", ROW, 3),
    *calls("InTopK", X, [0, 1], k=1),
    *calls("InTopKV2", X, [0, 1], 1),
]

PLACES = [[0, 1], [1, 0]]
SPARSE_X = PLACES, [3, 2], [2, 2]

SPARSE = [
    *calls("SparseAdd", *SPARSE_X, *SPARSE_X, 0),
    *calls("SparseAddGrad", [3, 2], PLACES, PLACES[:1], PLACES),
    *calls("SparseConcat", (PLACES, PLACES), ([1, 2], [3, 4]), ([2, 2], [2, 2]), concat_dim=1),
    *calls("SparseFillEmptyRows", PLACES, [3, 2], [3, 2], 5),
    *calls("SparseFillEmptyRowsGrad", [0, 2], ROW),
    *calls("SparseReduceSum", *SPARSE_X, [0]),
    *calls("SparseReorder", PLACES[::-1], [3, 2], [2, 2]),
    *calls("SparseSlice", *SPARSE_X, [1, 0], [1, 2]),
    *calls("SparseTensorDenseAdd SparseTensorDenseMatMul", *SPARSE_X, X),
    *calls("SparseToDense", PLACES, [2, 2], [3, 2], 4),
    *calls("EditDistance", *SPARSE_X, PLACES, [3, 5], [2, 2]),
]

SPLITS = [0, 1, 4]


def _ragged_round_trip(g):
    splits = g.numbers(SPLITS, "Tsplits")
    rows = g.op("RaggedTensorToVariant", [splits], g.numbers(ROW, "Tvalues"), batched_input=True)
    ranks = {"input_ragged_rank": 0, "output_ragged_rank": 1}
    return g.op("RaggedTensorFromVariant", rows, **ranks, **g.types)


RAGGED = [
    *calls("RaggedGather", (SPLITS,), ROW, [1, 0], OUTPUT_RAGGED_RANK=1),
    *calls("RaggedRange", [1, 2], [3, 8], [1, 2]),
    *calls("RaggedTensorToSparse", (SPLITS,), ROW),
    *calls("RaggedTensorToTensor", -1, ROW, 4, (SPLITS,), row_partition_types=["ROW_SPLITS"]),
    Sample(
        ["RaggedTensorToVariant", "RaggedTensorFromVariant"],
        type_attrs("RaggedTensorToVariant"),
        _ragged_round_trip,
    ),
]

NGRAMS = {"separator": " ", "left_pad": "", "right_pad": "", "preserve_short_sequences": False}

TEXT = [
    *calls("Substr", [b"abcd"], 1, 2),
    *calls("StringNGrams", [b"a", b"b", b"c"], [0, 3], ngram_widths=[2], pad_width=0, **NGRAMS),
    *calls("UnicodeDecode UnicodeDecodeWithOffsets", [b"ab"], input_encoding="UTF-8"),
    *calls("UnicodeEncode", [97, 98], [0, 2], output_encoding="UTF-8"),
    *calls("StringFormat", (X,), same_values=False),
    *calls("Assert", True, (X,)),
    *calls("Print", X, (X,), first_n=0),
]

# Each feature has the name of its dtype.
FEATURES = {"float32": [3.0], "int64": [3], "string": [b"xxx"]}
RECORD = example(**FEATURES)
SEQUENCE = sequence(FEATURES, **{key: [values] for key, values in FEATURES.items()})
NO_NAMES = np.array([], object)


def _key(attr):
    return lambda g: [g.types[attr].encode()]


def _keys(prefix, *kinds):
    return [_key(f"{prefix}{kind}_types") for kind in kinds]


CONTEXT_KEYS = [_key("context_sparse_types"), _key("Tcontext_dense")]
LIST_KEYS = _keys("feature_list_", "sparse", "dense")
SEQUENCE_ATTRS = {
    **dict.fromkeys(["Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"], 1),
    **dict.fromkeys(["context_dense_shapes", "feature_list_dense_shapes"], [[]]),
}
DENSE_ATTRS = {"dense_shapes": [[]]}

PARSING = [
    *calls(
        "ParseExample",
        [RECORD],
        NO_NAMES,
        _key("sparse_types"),
        _key("Tdense"),
        (1,),
        **DENSE_ATTRS,
    ),
    *calls(
        "ParseExampleV2",
        *(RECORD, NO_NAMES, _key("sparse_types"), _key("Tdense"), _key("ragged_value_types"), (1,)),
        num_sparse=1,
        **DENSE_ATTRS,
    ),
    *calls(
        "ParseSingleExample",
        *(RECORD, (1,)),
        num_sparse=1,
        sparse_keys=_key("sparse_types"),
        dense_keys=_key("Tdense"),
        **DENSE_ATTRS,
    ),
    *calls(
        "ParseSingleSequenceExample",
        *(SEQUENCE, NO_NAMES, *CONTEXT_KEYS, *LIST_KEYS, (1,), b""),
        **SEQUENCE_ATTRS,
    ),
    *calls(
        "ParseSequenceExample",
        *([SEQUENCE], NO_NAMES, (1,)),
        Ncontext_dense=1,
        feature_list_dense_missing_assumed_empty=[],
        **dict(zip(["context_sparse_keys", "context_dense_keys"], CONTEXT_KEYS)),
        **dict(zip(["feature_list_sparse_keys", "feature_list_dense_keys"], LIST_KEYS)),
        **SEQUENCE_ATTRS,
    ),
    *calls(
        "ParseSequenceExampleV2",
        *([SEQUENCE], NO_NAMES, *CONTEXT_KEYS, _key("context_ragged_value_types")),
        *(*LIST_KEYS, _key("feature_list_ragged_value_types"), [False], (1,)),
        **SEQUENCE_ATTRS,
    ),
]


def _raw(g):
    """The bytes of the numbers 1 and 0."""
    dtype = g.types["out_type"]
    return b"\x80\x3f\0\0" if dtype == "bfloat16" else np.array([1, 0], dtype).tobytes()


def _bitcast_round_trip(g):
    x = g.numbers(counting(16))
    return [g.op("Bitcast", g.op("Bitcast", x, type="uint8"), type=x.dtype)]


BYTES = [
    *calls("DecodeRaw", lambda g: g.const(_raw(g), "string")),
    *calls("DecodePaddedRaw", lambda g: g.const(_raw(g), "string"), lambda g: len(_raw(g))),
    Sample(["Bitcast"], {"T": type_attrs("Bitcast")["T"]}, _bitcast_round_trip),
]

SAMPLES = DENSE + SPARSE + RAGGED + TEXT + PARSING + BYTES
