"""Solves and decompositions."""

import itertools

import numpy as np

from tests.gradients.case import Case, complex_normal, normal

SHAPES = [(3, 3), (2, 5, 3), (2, 3, 5)]


def invertible(make, *batch):
    return make(*batch, 3, 3) + 4 * np.eye(3)


def solve_cases(make, prefix):
    def cholesky(g, x):
        return g.op(prefix + "Cholesky", g.op("BatchMatMulV2", x, x, adj_y=True))

    yield Case.of_graph([prefix + "Cholesky"], cholesky, invertible(make, 2), twice=True)
    yield Case(prefix + "MatrixDeterminant", make(2, 3, 3), twice=True)
    yield Case("LogMatrixDeterminant", invertible(make, 2), twice=True)
    for adjoint in (False, True):
        options = {"adjoint": adjoint, "twice": True}
        yield Case(prefix + "MatrixInverse", invertible(make, 2), **options)
        yield Case(prefix + "MatrixSolve", invertible(make, 2), make(2, 3, 4), **options)
        for lower in (False, True):
            system = invertible(make, 2, 1), make(3, 3, 2)
            yield Case(prefix + "MatrixTriangularSolve", *system, lower=lower, **options)


def without_phases(op, **attrs):
    """The vectors have arbitrary phases, which cancel in a product of the bases."""

    def build(g, x):
        values, *bases = g.op(op, x, **attrs)
        scaled = g.op("Mul", bases[0], g.op("ExpandDims", g.op("Sin", values), -2))
        return values, g.op("BatchMatMulV2", scaled, bases[-1], adj_y=True)

    return build


def orthogonal_cases(make, prefix):
    eig, svd = prefix + "SelfAdjointEigV2", prefix + "Svd"
    yield Case.of_graph([eig], without_phases(eig), make(2, 4, 4), twice=True)
    yield Case(eig, make(4, 4), compute_v=False, outputs=[0], twice=True)
    for shape in SHAPES:
        yield Case("Qr", make(*shape), twice=True)
        yield Case(svd, make(*shape), compute_uv=False, outputs=[0])
        yield Case.of_graph([svd], without_phases(svd), make(*shape), twice=True)


CASES = [
    *itertools.chain.from_iterable(
        cases(make, prefix)
        for cases in (solve_cases, orthogonal_cases)
        for make, prefix in [(normal, "Batch"), (complex_normal, "")]
    ),
    *(
        Case(op, normal(*shape), full_matrices=True)
        for op in ["Qr", "Svd"]
        for shape in [(4, 3), (3, 4)]
    ),
    Case("Qr", normal(5, 2), full_matrices=True, outputs=[1]),
    Case("Svd", normal(5, 2), full_matrices=True, outputs=[0, 2]),
    Case("_CheckSpareColumns", normal(3, 1)),
]
