"""Ops on sparse tensors, which travel as indices, values and a dense shape."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from tests.support.graphs import Typed, raises, run_op

A = np.array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 4, 0]], np.float32)
B = np.array([[5, -1, 0, 0], [0, 6, 0, 0], [0, 0, -3.5, 0]], np.float32)
DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
DTYPES += ["float16", "bfloat16", "float32", "float64", "complex64", "complex128", "qint8"]


def sparse(dense):
    return np.argwhere(dense), dense[dense != 0], np.int64(dense.shape)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", DTYPES)
def test_to_dense_has_every_dtype(dtype, index_type):
    indices, values, shape = sparse(A)
    inputs = index_type(indices), index_type(shape), Typed(values, dtype), Typed(0, dtype)
    assert_array_equal(run_op("SparseToDense", *inputs), Typed(A, dtype).array, strict=True)


@pytest.mark.parametrize(
    ("inputs", "attrs", "want"),
    [
        ((1, [3], 7, -1), {}, [-1, 7, -1]),
        (([0, 2], [3], b"x", b"-"), {}, [b"x", b"-", b"x"]),
        (([2, 0, 2], [3], [1, 2, 3], 0), {"validate_indices": False}, [2, 0, 3]),
        ((np.zeros((0, 2), np.int32), [2, 0], 1, 0), {}, [[], []]),
    ],
)
def test_to_dense_forms(inputs, attrs, want):
    assert run_op("SparseToDense", *inputs, **attrs).tolist() == want


def test_fill_empty_rows_sorts_by_row_only():
    got = run_op("SparseFillEmptyRows", [[2, 1], [0, 3], [2, 0]], [b"a", b"b", b"c"], [4, 5], b"-")
    assert [part.tolist() for part in got] == [
        [[0, 3], [1, 0], [2, 1], [2, 0], [3, 0]],
        [b"b", b"-", b"a", b"c", b"-"],
        [False, True, False, True],
        [2, 0, 3],
    ]


def test_fill_empty_rows_gradient():
    assert_equal(run_op("SparseFillEmptyRowsGrad", [2, 0], [1.0, 2.0, 4.0, 8.0]), ([4, 1], 10))


@pytest.mark.parametrize("shape", [[3, 4], [-1], [2, -1, 3], [1, 12, 1]])
def test_reshape(shape):
    indices, _, old_shape = sparse(A)
    assert_equal(run_op("SparseReshape", indices, old_shape, shape), sparse(A.reshape(shape))[::2])


def test_reorder():
    indices, values, shape = sparse(A)
    assert_equal(run_op("SparseReorder", indices[::-1], values[::-1], shape), (indices, values))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concat(axis):
    got = run_op("SparseConcat", *zip(sparse(A), sparse(0 * A), sparse(B)), concat_dim=axis)
    assert_equal(got, sparse(np.concatenate([A, 0 * A, B], axis)))


@pytest.mark.parametrize(
    ("start", "size"), [([0, 1], [3, 2]), ([2, 2], [9, 2**63 - 1]), ([5, 0], [1, 4])]
)
def test_slice(start, size):
    want = A[tuple(slice(first, first + count) for first, count in zip(start, size))]
    assert_equal(run_op("SparseSlice", *sparse(A), start, size), sparse(want))


def test_slice_that_starts_before_the_tensor():
    got = run_op("SparseSlice", *sparse(A), [-1, 0], [2, 4])
    assert_equal(got, sparse(np.stack([0 * A[0], A[0]])))


def test_add_drops_sums_below_the_threshold():
    assert run_op("SparseAdd", *sparse(A), *sparse(B), 0.0)[1].tolist() == [5, 0, 2, 6, 3, 0.5]
    assert_equal(run_op("SparseAdd", *sparse(A), *sparse(B), 0.5), sparse(A + B))


def test_add_to_dense():
    assert_array_equal(run_op("SparseTensorDenseAdd", *sparse(A), B), A + B)


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("axes", [(), (0,), (-1,), (1, 0)])
def test_reduce_sum(axes, keep_dims):
    got = run_op("SparseReduceSum", *sparse(A), np.int32(axes), keep_dims=keep_dims)
    assert_array_equal(got, A.sum(axes, keepdims=keep_dims), strict=True)


@pytest.mark.parametrize("adjoint_b", [False, True])
@pytest.mark.parametrize("adjoint_a", [False, True])
@pytest.mark.parametrize("factor", [1, 1 + 2j])
def test_matmul(factor, adjoint_a, adjoint_b):
    a, b = A * factor, B.T * factor
    got = run_op(
        "SparseTensorDenseMatMul",
        *sparse(a.conj().T if adjoint_a else a),
        b.conj().T if adjoint_b else b,
        adjoint_a=adjoint_a,
        adjoint_b=adjoint_b,
    )
    assert_array_equal(got, a @ b)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("SparseToDense", ([3], [3], 1, 0), r"indices\[0\] = \[3\] is outside"),
        ("SparseToDense", ([1, 1], [3], 1, 0), "is repeated"),
        ("SparseToDense", ([1, 0], [3], 1, 0), "out of order"),
        ("SparseToDense", ([0, 1], [3], [1], 0), r"must have shape \[1,1\]"),
        ("SparseToDense", ([0], [3], 1, [0]), "default_value must be a scalar"),
        ("SparseFillEmptyRows", ([[2]], [1], [2], 0), r"2 is not in \[0, 2\)"),
        ("SparseFillEmptyRowsGrad", ([1], [1.0]), r"1 is not in \[0, 1\)"),
        ("SparseReshape", ([[0]], [6], [-1, -1]), "one size of -1"),
        ("SparseReshape", ([[0]], [6], [4, -1]), "cannot reshape"),
        ("SparseReshape", ([[0]], [0], [0, -1]), "beside a 0"),
        ("SparseReshape", ([[0]], [0], [1, 0]), "no room"),
        ("SparseReshape", ([[0, 0]], [2**40, 2**40], [-1]), "too many elements"),
        ("SparseSlice", (*sparse(A), [0, 0], [1, -1]), "negative"),
        ("SparseSlice", (*sparse(A), [0], [1]), "each axis"),
        ("SparseAdd", (*sparse(A), *sparse(A.T), 0.0), "differ"),
        ("SparseTensorDenseAdd", ([[-1]], [1.0], [1], [0.0]), "outside"),
        ("SparseReduceSum", (*sparse(A), 2), "axis"),
        ("SparseTensorDenseMatMul", (*sparse(A), A), "cannot multiply"),
    ],
)
def test_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs)


def test_concat_refuses_other_shapes():
    with raises("INVALID_ARGUMENT", "may differ only on axis 0"):
        run_op("SparseConcat", *zip(sparse(A), sparse(A.T)), concat_dim=0)
