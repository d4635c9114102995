"""Segments, and sparse and ragged tensors."""

import numpy as np

from tests.gradients.case import Case, normal


def complex_normal(*shape):
    return normal(*shape) + 1j * normal(*shape)


SORTED, UNSORTED = [0, 0, 2, 2, 2], [[3, -1, 0], [3, 0, 3]]
INDICES, SHAPE = np.int64([[0, 1], [0, 3], [2, 0], [2, 2]]), np.int64([3, 4])
OTHER = np.int64([[0, 3], [1, 1], [2, 2]])
SPLITS = [np.int64([0, 2, 2, 3]), np.int64([0, 3, 4, 6])]
WITH_ZEROS = np.float64([[0, 2], [3, 4], [0, 5], [0, 0], [6, 7]])

CASES = [
    *(
        Case(f"Segment{fold}", normal(5, 2), SORTED, twice=fold == "Prod")
        for fold in ("Sum", "Mean", "Prod", "Min", "Max")
    ),
    *(
        Case(f"UnsortedSegment{fold}", normal(2, 3, 2), UNSORTED, 5, twice=fold == "Prod")
        for fold in ("Sum", "Prod")
    ),
    *(Case(f"Segment{fold}V2", normal(3), [0, 0, 1], 2) for fold in ("Sum", "Prod", "Min", "Max")),
    *(Case(f"UnsortedSegment{fold}", normal(5, 2), [1, -1, 0, 1, 0], 2) for fold in ("Min", "Max")),
    Case("SegmentProd", WITH_ZEROS, SORTED),
    Case("SegmentProd", complex_normal(5), SORTED),
    Case("_SpreadSegments", normal(4, 2), UNSORTED),
    *(
        case
        for name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
        for case in (
            Case(name, normal(4, 2), [3, 0, 3, 1, 3], SORTED),
            Case(f"{name}WithNumSegments", normal(4, 2), [3, 0, 3, 1, 3], SORTED, 5),
            Case(f"{name}Grad", normal(4, 2), [3, 0, 3, 1, 3], SORTED, 5),
        )
    ),
    Case("SparseAdd", INDICES, normal(4), SHAPE, OTHER, normal(3), SHAPE, 0.0),
    Case("SparseAdd", INDICES, np.ones(4), SHAPE, OTHER, np.float64([-1, 1, 1]), SHAPE, 0.5),
    Case("SparseAddGrad", normal(4), OTHER, INDICES[1:], INDICES),
    Case("SparseTensorDenseAdd", INDICES, normal(4), SHAPE, normal(3, 4)),
    *(
        Case("SparseReduceSum", INDICES, normal(4), SHAPE, axes, keep_dims=keep)
        for axes, keep in [(-1, False), ([0], True), ([0, 1], False), ([], False)]
    ),
    *(
        Case(
            "SparseTensorDenseMatMul",
            INDICES,
            complex_normal(4),
            SHAPE,
            complex_normal(*(2, 3 if a else 4)[:: 1 if b else -1]),
            adjoint_a=a,
            adjoint_b=b,
            twice=True,
        )
        for a in (False, True)
        for b in (False, True)
    ),
    Case("SparseToDense", INDICES, SHAPE, normal(4), normal()),
    Case("SparseToDense", [1, 3], [5], normal(), normal()),
    Case("SparseFillEmptyRows", INDICES[::-1], normal(4), SHAPE, normal()),
    Case("SparseFillEmptyRowsGrad", [3, 0], normal(5)),
    Case("SparseReorder", INDICES[[2, 0, 3, 1]], normal(4), SHAPE),
    Case("SparseConcat", [INDICES, OTHER], [normal(4), normal(3)], [SHAPE, SHAPE], concat_dim=1),
    Case("SparseSlice", INDICES, normal(4), SHAPE, [0, 1], [3, 2]),
    Case("RaggedGather", SPLITS, normal(6, 2), [2, 0, 2], OUTPUT_RAGGED_RANK=2),
    Case("RaggedTensorToSparse", SPLITS, normal(6, 2)),
    Case(
        "RaggedTensorToTensor",
        [3, 2, 2, 2],
        normal(6, 2),
        normal(2),
        SPLITS,
        row_partition_types=["ROW_SPLITS"] * 2,
    ),
]
