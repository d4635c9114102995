"""Elementwise ops, reductions and scans."""

import itertools

import numpy as np

from tests.gradients.case import Case, complex_normal, normal, uniform

# Their domain, for real numbers. All of these take complex ones too.
ANALYTIC = {
    (-1.2, 1.2): "Neg Square Exp Expm1 Sigmoid Tanh Sin Cos Tan Atan Sinh Cosh Asinh",
    (-0.8, 0.8): "Asin Acos Atanh Log1p",
    (1.2, 3): "Reciprocal Inv Sqrt Rsqrt Log Acosh",
}
REAL_ONLY = {
    (-2, 2): "Abs Sign Erf Erfc",
    (0.1, 0.9): "Erfinv Ndtri Lgamma Digamma",
    (-3.8, -3.2): "Lgamma Digamma",
}
BROADCASTING = """Add AddV2 Sub Mul MulNoNan SquaredDifference Pow Div RealDiv DivNoNan Xdivy
    Xlogy Xlog1py"""
BACKPROPS = "ReciprocalGrad InvGrad SqrtGrad RsqrtGrad SigmoidGrad TanhGrad"
WITH_ZEROS = np.array([[2, 0, 3, 0.5], [1.5, 0, -2, 0], [0, 1, 2, 3], [1, 2, -3, 4]])


def positive(*shape):
    return uniform(0.5, 2, *shape)


def unary_cases():
    for table in (ANALYTIC, REAL_ONLY):
        for domain, ops in table.items():
            for op in ops.split():
                yield Case(op, uniform(*domain, 5), twice=True)
                if table is ANALYTIC:
                    yield Case(op, complex_normal(5), twice=True)
    yield Case("Conj", complex_normal(3), twice=True)
    for op in ["Real", "Imag", "ComplexAbs", "Angle"]:
        yield Case(op, complex_normal(3), Tout=np.float64, twice=True)
    for op in ["CheckNumerics", "CheckNumericsV2"]:
        yield Case(op, normal(3), message="x")
    yield Case("Cast", normal(3), DstT=np.float32)
    yield Case("Cast", normal(3), DstT=np.complex128, twice=True)
    yield Case("Cast", complex_normal(3), DstT=np.float64)


def binary_cases():
    for make in (positive, complex_normal):
        for op in BROADCASTING.split():
            yield Case(op, make(2, 1, 3), make(4, 1), twice=True)
        for op in BACKPROPS.split():
            yield Case(op, make(4), make(4), twice=True)
    for op in ["Maximum", "Minimum", "Atan2", "NextAfter"]:
        yield Case(op, normal(2, 1, 3), normal(4, 1), twice=True)
    for op in ["Mod", "TruncateMod", "FloorMod"]:
        yield Case(op, np.array([[4.3], [-5.1]]), np.array([1.2, -0.7, 6]), twice=True)
    for op in ["AddV2", "Sub", "Mul", "RealDiv"]:
        yield Case(op, normal(2, 3), 3.0)
        yield Case(op, 3.0, positive(2, 3))
    yield Case("Polygamma", np.array([[0.0], [1], [2]]), positive(3), wrt=[1], twice=True)
    yield Case("Complex", normal(2, 1), normal(3), Tout=np.complex128, twice=True)
    yield Case("Cross", normal(2, 3), normal(2, 3), twice=True)


def choosing_cases():
    mask = np.array([True, False, True])
    yield Case("AddN", [normal(3), normal(3), normal(3)], twice=True)
    yield Case("AccumulateNV2", [normal(3), normal(3)], shape=[3])
    yield Case("Select", mask, normal(3, 2), normal(3, 2), twice=True)
    yield Case("SelectV2", mask, normal(2, 1), normal(4, 1, 3), twice=True)
    yield Case("ClipByValue", normal(12), np.float64(-0.5), uniform(0, 1, 12), twice=True)


def reduction_cases():
    for op in ["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"]:
        yield Case(op, normal(2, 3, 4), [-1, 0], twice=True)
        yield Case(op, normal(2, 3, 4), np.int64(1), keep_dims=True)
        yield Case(op, np.float64(1.5), np.zeros(0, np.int32))
    for op in ["Sum", "Mean", "Prod", "EuclideanNorm"]:
        yield Case(op, complex_normal(2, 3), 1)
    for op in ["Sum", "Mean", "Prod"]:
        yield Case(op, normal(0, 3), 1)
    yield Case("Prod", WITH_ZEROS, 1)
    yield Case("_RestoreAxes", normal(2, 3), [0, -1])


def scan_cases():
    def finite_log_sums(g, x):
        sums = g.op("CumulativeLogsumexp", x, 0, exclusive=True)
        return g.op("Slice", sums, [1], [-1])

    for exclusive, reverse in itertools.product([False, True], repeat=2):
        order = {"exclusive": exclusive, "reverse": reverse}
        yield Case("Cumsum", normal(3, 4), -1, twice=True, **order)
        yield Case("Cumprod", complex_normal(3, 4), 0, twice=True, **order)
        yield Case("Cumprod", WITH_ZEROS, 1, **order)
    for reverse in (False, True):
        yield Case("CumulativeLogsumexp", normal(3, 4), 1, reverse=reverse, twice=True)
    yield Case.of_graph(["CumulativeLogsumexp"], finite_log_sums, normal(5))


CASES = [*unary_cases(), *binary_cases(), *choosing_cases(), *reduction_cases(), *scan_cases()]
