"""Matrix products, einsums and convolutions."""

import itertools

import numpy as np

from tests.gradients.case import Case, complex_normal, normal

EINSUMS = [
    ("ij->ji", (2, 3)),
    ("ijk->j", (2, 3, 4)),
    ("iij->j", (2, 2, 3)),
    ("ii->i", (3, 3)),
    ("i->ii", (3,)),
    ("...ij->...j", (1, 2, 3, 4)),
    (",i->i", (), (3,)),
    ("btd,dhk->bthk", (2, 3, 4), (4, 2, 3)),
    ("bqhk,bshk->bhqs", (2, 3, 2, 4), (2, 5, 2, 4)),
    ("iaj,jbb->i", (2, 3, 4), (4, 2, 2)),
    ("i...j,j...->...i", (2, 3, 1, 4), (4, 5)),
    ("...i,...i->...", (1, 3), (0, 3)),
    ("ij,jk->ik", (2, 0), (0, 3)),
]


def matmul_cases():
    for first, second in itertools.product([False, True], repeat=2):
        a, b = (3, 2) if first else (2, 3), (4, 3) if second else (3, 4)
        transposes = {"transpose_a": first, "transpose_b": second}
        yield Case("MatMul", complex_normal(*a), complex_normal(*b), twice=True, **transposes)
        yield Case("SparseMatMul", np.float32(normal(*a)), np.float32(normal(*b)), **transposes)
        adjoints = {"adj_x": first, "adj_y": second, "twice": True}
        yield Case("BatchMatMul", normal(2, *a), normal(2, *b), **adjoints)
        yield Case("BatchMatMulV2", complex_normal(2, 1, *a), complex_normal(3, *b), **adjoints)
        yield Case("BatchMatMulV2", np.float32(normal(2, *a)), np.float32(normal(*b)), **adjoints)
    yield Case("BatchMatMulV3", np.float32(normal(2, 3)), normal(2, 3, 4), Tout=np.float64)


def einsum_cases():
    for equation, *shapes in EINSUMS:
        operands = [np.asarray(complex_normal(*shape)) for shape in shapes]
        yield Case("Einsum", operands, equation=equation, twice=True)
    factors = [complex_normal(2, 4), complex_normal(2, 3)]
    yield Case("_EinsumBackprop", [3, 4], factors, equation="ij,jk->ik", operand=1)


def convolution_cases():
    for op in ["Conv2D", "DepthwiseConv2dNative"]:
        for attrs in [
            {"strides": [1, 2, 2, 1], "padding": "SAME", "twice": True},
            {"dilations": [1, 2, 1, 1], "padding": "VALID"},
            {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0]},
            {"padding": "SAME", "data_format": "NCHW"},
        ]:
            yield Case(op, normal(2, 4, 5, 4), normal(2, 3, 4, 2), **{"strides": [1] * 4, **attrs})
    yield Case("Conv2D", normal(1, 4, 4, 4), normal(2, 2, 2, 6), strides=[1] * 4, padding="SAME")


CASES = [*matmul_cases(), *einsum_cases(), *convolution_cases()]
