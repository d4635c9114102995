"""Dense linear algebra."""

import numpy as np
import pytest

from tests.support.graphs import raises, run_op
from tests.support.numeric import assert_near, normal

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
each_square = pytest.mark.parametrize("shape", [(1, 1), (2, 3, 4, 4), (0, 2, 2), (2, 0, 0)])
each_rectangle = pytest.mark.parametrize("shape", [(2, 5, 3), (2, 4), (3, 3), (2, 3, 0), (0, 2)])


def adjoint_of(a):
    return np.conj(np.swapaxes(a, -1, -2))


def well_conditioned(shape, dtype):
    return normal(*shape, dtype=dtype) + 5 * np.eye(shape[-1], dtype=dtype)


def check(got, want):
    """As near as the precision of `got` allows."""
    assert_near(got, want, 200 * np.finfo(got.dtype).eps)


def check_orthonormal(q):
    gram = adjoint_of(q) @ q
    check(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape))


@each_dtype
@each_square
@pytest.mark.parametrize("adjoint", [False, True])
def test_inverse_and_solve(adjoint, shape, dtype):
    a, b = well_conditioned(shape, dtype), normal(*shape[:-1], 2, dtype=dtype)
    used = adjoint_of(a) if adjoint else a
    check(run_op("MatrixInverse", a, adjoint=adjoint), np.linalg.inv(used))
    check(run_op("MatrixSolve", a, b, adjoint=adjoint), np.linalg.solve(used, b))


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("adjoint", [False, True])
def test_triangular_solve_broadcasts_and_reads_one_triangle(lower, adjoint):
    a, b = well_conditioned((2, 1, 4, 4), np.complex128), normal(3, 4, 2, dtype=np.complex128)
    triangle = np.tril(a) if lower else np.triu(a)
    want = np.linalg.solve(adjoint_of(triangle) if adjoint else triangle, b)
    check(run_op("MatrixTriangularSolve", a, b, lower=lower, adjoint=adjoint), want)


@each_dtype
@each_square
def test_determinants(shape, dtype):
    a = normal(*shape, dtype=dtype)
    check(np.asarray(run_op("MatrixDeterminant", a)), np.linalg.det(a))
    for got, want in zip(run_op("LogMatrixDeterminant", a), np.linalg.slogdet(a)):
        check(np.asarray(got), want)


@each_dtype
@each_square
def test_self_adjoint_ops_read_the_lower_triangle(shape, dtype):
    root = well_conditioned(shape, dtype) / 5
    a = root @ adjoint_of(root)
    check(run_op("Cholesky", np.tril(a)), np.linalg.cholesky(a))
    values, vectors = run_op("SelfAdjointEigV2", np.tril(a))
    check(values, np.linalg.eigvalsh(a))
    check(a @ vectors, vectors * values[..., None, :])
    check_orthonormal(vectors)
    check(run_op("SelfAdjointEigV2", a, compute_v=False)[0], values)


@each_dtype
@each_rectangle
@pytest.mark.parametrize("full", [False, True])
def test_qr(full, shape, dtype):
    a = normal(*shape, dtype=dtype)
    q, r = run_op("Qr", a, full_matrices=full)
    assert q.shape[-1] == (shape[-2] if full else min(shape[-2:]))
    check(q @ np.triu(r), a)
    check(r, np.triu(r))
    check_orthonormal(q)


@each_dtype
@each_rectangle
@pytest.mark.parametrize("full", [False, True])
def test_svd(full, shape, dtype):
    a, rank = normal(*shape, dtype=dtype), min(shape[-2:])
    s, u, v = run_op("Svd", a, full_matrices=full)
    assert (u.shape[-1], v.shape[-1]) == (shape[-2:] if full else (rank, rank))
    check(s, np.linalg.svd(a, compute_uv=False))
    check(u[..., :rank] * s[..., None, :] @ adjoint_of(v[..., :rank]), a)
    check_orthonormal(u)
    check_orthonormal(v)
    check(run_op("Svd", a, compute_uv=False)[0], s)


def test_matrices_that_have_no_answer():
    ones, spoilt = np.ones((2, 2)), np.array([[1, np.nan], [np.nan, 1]])
    assert run_op("LogMatrixDeterminant", ones) == (0, -np.inf)
    assert run_op("BatchMatrixDeterminant", ones) == 0
    np.testing.assert_array_equal(run_op("Cholesky", -ones), [[np.nan, 0], [np.nan, np.nan]])
    assert all(np.isnan(result).all() for result in run_op("Svd", spoilt))
    with raises("INVALID_ARGUMENT", "did not converge"):
        run_op("SelfAdjointEigV2", spoilt)
    with raises("INVALID_ARGUMENT", "matrix 1: the matrix is not invertible"):
        run_op("MatrixInverse", np.array([np.eye(2), ones, ones]))


@pytest.mark.parametrize(
    "op, shapes, pattern",
    [
        ("Qr", [(3,)], r"rank 2 or more, but has shape \[3\]"),
        ("Cholesky", [(2, 3)], r"square, but the input has shape \[2,3\]"),
        ("MatrixSolve", [(2, 2), (3, 1)], "2 rows, but the right-hand side has 3"),
        ("MatrixSolve", [(1, 2, 2), (3, 2, 1)], r"\[1\].*\[3\]"),
        ("MatrixTriangularSolve", [(2, 2, 2), (3, 2, 1)], r"\[2\].*\[3\]"),
    ],
)
def test_bad_shapes(op, shapes, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op(op, *(normal(*shape) for shape in shapes))
