"""The ops that move elements about."""

import numpy as np

from tests.gradients.case import Case, normal


def ints(*values, dtype=np.int32):
    return np.array(values, dtype)


def linear(op, /, *inputs, **options):
    """Squares the results, so that the second derivative goes through the op's gradient."""
    ops = [op, *options.pop("using", [])]

    def build(g, *arguments):
        ys = g.op(op, *arguments, **options)
        ys = [ys] if isinstance(ys, str) else ys
        return [g.op("Mul", y, y) for y in ys if not y.dtype.startswith("int")]

    return Case.of_graph(ops, build, *inputs, twice=True)


def gather_on_computed_axis(g, params):
    return g.op("GatherV2", params, ints(1, 1, 0), g.op("Sub", g.op("Rank", params), 3))


SUBSCRIPT = ints(2, 0, 0, -1), ints(0, 0, 0, 0), ints(-1, 1, 1, 1)
MASKS = {"end_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "shrink_axis_mask": 8}
PADDINGS = ints([1, 2], [0, 1])
BLOCK_MARGINS = ints([1, 0], [0, 2])
BAND = ints(-1, 2)
PLACES = ints([1, 0], [0, 2])

SHAPES = [
    linear("Reshape", normal(2, 3), [3, -1]),
    linear("ExpandDims", normal(2, 3), -1),
    linear("Squeeze", normal(1, 3, 1)),
    linear("EnsureShape", normal(2, 3), shape=[2, -1]),
    linear("DeepCopy", normal(2, 3)),
    linear("Transpose", normal(2, 3, 4), ints(-1, 0, 1, dtype=np.int64)),
    linear("Transpose", normal(), ints()),
    linear("ConjugateTranspose", normal(2, 3) + 1j * normal(2, 3), [1, 0]),
    linear("Fill", [2, 3], normal()),
    linear("BroadcastTo", normal(3, 1), [2, 3, 4]),
    linear("Tile", normal(2, 1, 3), ints(2, 3, 1, dtype=np.int64)),
    linear("Tile", normal(2, 3), [0, 2]),
    linear("Reverse", normal(2, 3), [False, True]),
    linear("ReverseV2", normal(2, 3), [-2]),
    linear("ReverseSequence", normal(2, 4), [3, 1], seq_dim=1),
    linear("Roll", normal(3, 4), [1, -3], [0, 1]),
    linear("SpaceToBatch", normal(1, 3, 2, 2), BLOCK_MARGINS, block_size=2),
    linear("BatchToSpace", normal(4, 2, 2, 1), BLOCK_MARGINS, block_size=2),
    linear("SpaceToBatchND", normal(1, 2, 2, 2), [3, 2], BLOCK_MARGINS),
    linear("BatchToSpaceND", normal(6, 1, 2), [3, 2], BLOCK_MARGINS),
    linear("SpaceToDepth", normal(1, 2, 4, 2), block_size=2, data_format="NCHW"),
    linear("DepthToSpace", normal(1, 2, 1, 8), block_size=2),
]

PIECES = [
    linear("Concat", 0, [normal(1, 3), normal(2, 3)], using=["_SplitTo"]),
    linear("ConcatV2", [normal(2, 1), normal(2, 0), normal(2, 3)], np.int64(-1)),
    linear("ConcatV2", [normal(), normal(2)], 0),
    linear("Pack", [normal(2, 3), normal(2, 3)], axis=-2),
    linear("Unpack", normal(2, 3), num=3, axis=1),
    linear("Split", 1, normal(2, 4), num_split=1),
    Case("Split", 1, normal(2, 6), num_split=3, outputs=[1]),
    linear("SplitV", normal(2, 5), [2, -1, 0], -1, num_split=3),
    linear("Slice", normal(3, 4), [1, 1], [1, -1], using=["_Unslice"]),
    linear("StridedSlice", normal(4, 2, 3), *SUBSCRIPT, **MASKS),
    linear("StridedSlice", normal(5), *(ints(v, dtype=np.int16) for v in (1, 5, 2))),
    linear("StridedSliceGrad", [4, 2, 3], *SUBSCRIPT, normal(3, 1, 2), **MASKS),
    linear("TensorStridedSliceUpdate", normal(4, 2, 3), *SUBSCRIPT, normal(1, 1, 1, 2), **MASKS),
    linear("Pad", normal(2, 3), PADDINGS, using=["_Unpad"]),
    linear("PadV2", normal(2, 3), PADDINGS, 1.5),
    linear("MirrorPad", normal(3, 2), PADDINGS, mode="REFLECT"),
    linear("MirrorPadGrad", normal(5, 3), PADDINGS, mode="SYMMETRIC"),
]

DIAGONALS = [
    linear("Diag", normal(2, 3)),
    linear("DiagPart", normal(3, 3)),
    linear("MatrixBandPart", normal(2, 3, 4), 0, 1),
    linear("BatchMatrixBandPart", normal(2, 3), 0, 1),
    linear("BatchMatrixDiag", normal(3)),
    linear("BatchMatrixDiagPart", normal(2, 3)),
    linear("BatchMatrixSetDiag", normal(2, 3), normal(2)),
    linear("MatrixDiag", normal(2, 3)),
    linear("MatrixDiagPart", normal(2, 3, 4)),
    linear("MatrixSetDiag", normal(2, 4, 3), normal(2, 3)),
    *(
        case
        for version in ("V2", "V3")
        for case in (
            linear(f"MatrixDiag{version}", normal(2, 4, 3), BAND, 3, 4, 1.5),
            linear(f"MatrixDiagPart{version}", normal(2, 3, 4), BAND, 1.5),
            linear(f"MatrixSetDiag{version}", normal(2, 3, 4), normal(2, 4, 3), BAND),
        )
    ),
]

INDEXING = [
    linear("Gather", normal(4, 2), ints([3, 0], [3, 1])),
    linear("GatherV2", normal(4, 2), 1, 0),
    linear("GatherV2", normal(2, 4, 2), ints([3, 0], [3, 1]), 1, using=["_Ungather"]),
    linear("GatherV2", normal(4, 2), ints([3, 0], [3, 1], dtype=np.int16), -2),
    linear("GatherV2", normal(4, 2), 3, -2),
    linear("GatherV2", normal(4, 3), [2, 2], -1),
    linear("GatherV2", normal(2, 2, 4, 2), ints([3, 3, 0], [2, 1, 0]), 2, batch_dims=1),
    linear("GatherV2", normal(2, 4), ints(), 1),
    Case.of_graph(["GatherV2"], gather_on_computed_axis, normal(2, 3, 2)),
    linear("GatherNd", normal(2, 3, 2), ints([1, 0], [0, 2], [1, 0], dtype=np.int64)),
    linear("GatherNd", normal(2, 3, 2), ints(1, 2, dtype=np.int16)),
    linear("GatherNd", normal(2, 2), ints([1], [5]), bad_indices_policy="IGNORE"),
    linear("ScatterNd", ints([1, 0], [1, 0]), normal(2, 2), [2, 3, 2]),
    linear("ScatterNd", [2, 0], normal(2, 3), [3, 3]),
    *(
        linear(f"TensorScatter{mode}", normal(2, 3, 4), PLACES, normal(2, 4))
        for mode in ("Update", "Add", "Sub", "Min", "Max")
    ),
    linear("ScatterNdNonAliasingAdd", normal(2, 3), PLACES, normal(2)),
    *(
        linear(f"Inplace{mode}", normal(4, 2), [-1, 5], normal(2, 2))
        for mode in ("Update", "Add", "Sub")
    ),
    linear("DynamicPartition", normal(2, 2, 3), ints([2, 0], [0, 2]), num_partitions=3),
    linear("DynamicPartition", normal(3), 1, num_partitions=2),
    *(
        linear(op, [np.int32(1), ints(4, 0)], [normal(3), normal(2, 3)])
        for op in ("DynamicStitch", "ParallelDynamicStitch")
    ),
    linear("Unique", normal(4)),
    linear("UniqueWithCounts", normal(4)),
    linear("UniqueV2", normal(2, 3), [-1]),
    linear("UniqueWithCountsV2", normal(3), ints()),
    linear("ListDiff", normal(4), normal(2)),
]

CASES = SHAPES + PIECES + DIAGONALS + INDEXING
