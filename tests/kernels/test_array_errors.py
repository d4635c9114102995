"""Array ops refuse bad shapes and indices, and name the offending values."""

import numpy as np
import pytest

from tests.support.arrays import numbered
from tests.support.graphs import raises, run_op

X = numbered(2, 3)
IMAGE = numbered(1, 3, 4, 2)
HUGE = np.int64([2**62, 2**62])

REFUSALS = [
    ("Reshape", [X, [4, -1]], {}, r"6 elements, to \[4,-1\]"),
    ("Reshape", [X, [-1, -1]], {}, "only one size"),
    ("Reshape", [X, HUGE], {}, "too many elements"),
    ("ExpandDims", [X, 3], {}, "axis 3 is outside"),
    ("Squeeze", [X], {"squeeze_dims": [1]}, "cannot squeeze axis 1"),
    ("Bitcast", [X], {"type": np.float64}, "must have size 2"),
    ("EnsureShape", [X], {"shape": (None, 4)}, r"\[\?,4\]"),
    ("Transpose", [X, [1, 1]], {}, "axis 1 twice"),
    ("Transpose", [X, [0]], {}, "length 2"),
    ("InvertPermutation", [[0, 0]], {}, "0 twice"),
    ("InvertPermutation", [[0, 2]], {}, r"x\[1\] = 2"),
    ("ConcatV2", [[X, X.T], 0], {}, r"\[2,3\] and \[3,2\]"),
    ("ConcatV2", [[X, X[0]], 1], {}, "cannot concatenate"),
    ("ConcatOffset", [0, [[2, 3], [2, 4]]], {}, "only on axis 0"),
    ("Pack", [[X, X.T]], {}, r"values\[1\]"),
    ("Split", [1, X], {"num_split": 2}, "size 3 cannot be split evenly"),
    ("SplitV", [X, [1, 1], 1], {"num_split": 2}, "add up to 3"),
    ("SplitV", [X, [-1, -1], 1], {"num_split": 2}, "cannot split"),
    ("Unpack", [X], {"num": 3}, "into 3 tensors"),
    ("Slice", [X, [0, 2], [1, 2]], {}, r"size\[1\] = 2"),
    ("Slice", [X, [-1, 0], [1, 1]], {}, r"begin\[0\] = -1"),
    ("StridedSlice", [X, [0], [1], [0]], {}, "is zero"),
    ("StridedSlice", [X, [2], [3], [1]], {"shrink_axis_mask": 1}, "index 2 is out of bounds"),
    ("StridedSlice", [X, [0] * 3, [1] * 3, [1] * 3], {}, "indexes 3 axes"),
    ("StridedSlice", [X, [0, 0], [1, 1], [1, 1]], {"ellipsis_mask": 3}, "one ellipsis"),
    ("StridedSlice", [X, [0], [1, 1], [1, 1]], {}, "one shape"),
    ("StridedSliceGrad", [[4], [0], [2], [1], X], {}, "dy has shape"),
    ("TensorStridedSliceUpdate", [X, [0], [1], [1], X], {}, "cannot broadcast"),
    ("Fill", [[-1], 0], {}, "negative"),
    ("Fill", [HUGE, 0], {}, "too many elements"),
    ("Tile", [X, HUGE], {}, "too large"),
    ("Tile", [X, [2]], {}, "multiples has 1"),
    ("BroadcastTo", [X, [2, 1]], {}, "cannot broadcast"),
    ("BroadcastArgs", [[2], [3]], {}, "cannot be broadcast"),
    ("OneHot", [[0], -1, 1, 0], {}, "depth is -1"),
    ("Pad", [X, [[0, -1], [0, 0]]], {}, "negative"),
    ("Pad", [X, np.stack([HUGE, HUGE])], {}, "too long"),
    ("MirrorPad", [X, [[2, 0], [0, 0]]], {"mode": "REFLECT"}, "too wide"),
    ("MirrorPadGrad", [X, [[2, 1], [0, 0]]], {"mode": "SYMMETRIC"}, "cannot take 2 and 1"),
    ("ReverseV2", [X, [1, -1]], {}, "twice"),
    ("ReverseSequence", [X, [1, 4]], {"seq_dim": 1}, r"seq_lengths\[1\] = 4"),
    ("Roll", [X, [1, 1], [0]], {}, "one length"),
    ("SpaceToBatchND", [IMAGE, [2], [[0, 0]]], {}, "not a multiple"),
    ("SpaceToBatchND", [IMAGE, [0], [[0, 0]]], {}, "must be positive"),
    ("BatchToSpaceND", [IMAGE, [2], [[0, 0]]], {}, "batch size 1"),
    ("BatchToSpaceND", [IMAGE, [1], [[2, 2]]], {}, "cannot take"),
    ("SpaceToDepth", [IMAGE], {"block_size": 2}, "axis 1"),
    ("DepthToSpace", [IMAGE], {"block_size": 2}, "axis 3"),
    ("GatherV2", [X, [[0, 1], [3, 0]], 1], {}, r"indices\[1,0\] = 3 is not in \[0, 3\)"),
    ("GatherV2", [X, [[0]], 1], {"batch_dims": 1}, "batch axis 0"),
    ("Gather", [X, -1], {}, "indices = -1"),
    ("GatherNd", [X, [[0, 3]]], {}, r"indices\[0\] = \[0,3\]"),
    ("GatherNd", [X, [[0, 0, 0]]], {}, "3 coordinates"),
    ("ScatterNd", [[[2]], [1], [2]], {}, "does not index into"),
    ("TensorScatterAdd", [X, [[0]], X], {}, r"need \[1,3\]"),
    ("InplaceUpdate", [X, [0], X], {}, r"need \[1,3\]"),
    ("DynamicPartition", [X, [0, 2]], {"num_partitions": 2}, r"partitions\[1\] = 2"),
    ("DynamicPartition", [X, [0]], {"num_partitions": 2}, "must start with"),
    ("DynamicStitch", [[[-1, 0]], [X]], {}, "negative"),
    ("DynamicStitch", [[[0, 1], 2], [X, X]], {}, r"data\[1\]"),
    ("Unique", [X], {}, "must be a vector"),
    ("UnravelIndex", [6, [2, 3]], {}, "index 6 is out of bounds"),
    ("MatrixDiagPartV3", [X, 3, 0], {}, "no diagonal 3"),
    ("MatrixDiagV3", [X, 0, 4, 4, 0], {}, "do not fit"),
    ("MatrixSetDiag", [X, X[0]], {}, r"must have shape \[2\]"),
    ("MatrixBandPart", [X, 3, 0], {}, "num_lower 3"),
    ("DiagPart", [X], {}, "halves"),
]


@pytest.mark.parametrize("constants", [False, True])
@pytest.mark.parametrize("op, inputs, attrs, pattern", REFUSALS, ids=[c[0] for c in REFUSALS])
def test_refusal(op, inputs, attrs, pattern, constants):
    with raises("INVALID_ARGUMENT", pattern):
        run_op(op, *inputs, constants=constants, **attrs)
