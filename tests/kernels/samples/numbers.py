"""Samples of arithmetic, reductions, linear algebra, Fourier transforms and random numbers."""

import numpy as np

from tests.kernels.samples.sample import HANDLES, Sample, calls, counting, type_attrs

X = [[4, 6], [9, 8]]
Y = [[2, 6], [3, 1]]
POSITIVE_DEFINITE = [[4, 2], [2, 3]]
CUBE = counting(2, 2, 4)
SEED = [1, 2]
KEY_COUNTER_ALG = [1], [2, 3], 1


def _casts(g):
    """What is no number can be cast only to its own dtype."""
    x = g.numbers(X)
    between = x.dtype if x.dtype in ("string", *HANDLES) else "float64"
    return [g.op("Cast", g.op("Cast", x, DstT=between), DstT=x.dtype)]


ELEMENTWISE = [
    Sample(["Cast"], {"T": type_attrs("Cast")["SrcT"]}, _casts),
    *calls("Abs Acosh Angle Asinh Atan Ceil ComplexAbs Conj Cos Digamma Erf Erfc Floor Imag", X),
    *calls("Invert IsFinite IsInf IsNan Lgamma Log Log1p Neg PopulationCount Real Rint Round", X),
    *calls("Rsqrt Sigmoid Sign Sin Sqrt Square Tan Tanh Inv Reciprocal", X),
    *calls("Cosh Exp Expm1 Sinh", Y),
    *calls("Acos Asin Atanh Erfinv Ndtri", [0.25, 0.5]),
    *calls("CheckNumerics CheckNumericsV2", X, message=""),
    *calls("Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex Div DivNoNan FloorDiv", X, Y),
    *calls("FloorMod Maximum Minimum Mod Mul MulNoNan RealDiv SquaredDifference Sub", X, Y),
    *calls("TruncateDiv TruncateMod Xdivy Xlog1py Xlogy", X, Y),
    *calls("ApproximateEqual Equal Greater GreaterEqual Less LessEqual NotEqual", X, Y),
    *calls("LeftShift Polygamma Pow RightShift", [2, 3], [3, 1]),
    *calls("NextAfter", X, Y),
    *calls("InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad", [1, 2], [4, 8]),
    *calls("AddN", (X, Y, Y)),
    *calls("AccumulateNV2", (X, Y), shape=[2, 2]),
    *calls("ClipByValue", X, 5, 8),
    *calls("Select SelectV2", [True, False], [1, 2], [4, 5]),
    *calls("Cross", [1, 2, 3], [3, 1, 2]),
    *calls("Bucketize", X, boundaries=[5.0, 8.0]),
    *calls("HistogramFixedWidth", X, [0, 10], 2),
    *calls("Range", 1, 8, 2),
    *calls("LinSpace", 1, 7, 4),
    *calls("AsString", X, same_values=False),
    *calls("StringToNumber", [b"3", b"12"]),
]

REDUCTIONS = [
    *calls("ArgMax ArgMin Cumprod Cumsum CumulativeLogsumexp EuclideanNorm", X, 1),
    *calls("Max Mean Min Prod Sum", X, [1]),
    *calls("All Any", [[True, False], [True, True]], [1]),
    *calls("L2Loss", Y),
    *calls("Bincount DenseBincount", [0, 2, 2], 4, [1, 2, 3]),
    *calls("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum", Y, [1, 1]),
    *calls("SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2", counting(3, 2), [0, 1, 1], 2),
    *calls("UnsortedSegmentMax UnsortedSegmentMin", counting(3, 2), [1, 0, 1], 2),
    *calls("UnsortedSegmentProd UnsortedSegmentSum", counting(3, 2), [2, 0, 2], 3),
    *calls("SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum", X, [1, 0, 1], [0, 0, 1]),
    *(
        sample
        for kind in ("Mean", "SqrtN", "Sum")
        for suffix in ("Grad", "WithNumSegments")
        for sample in calls(f"SparseSegment{kind}{suffix}", X, [1, 0, 1], [0, 0, 1], 3)
    ),
]

MATRICES = [
    *calls("BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul SparseMatMul", X, Y),
    *calls("Einsum", (X, Y), equation="ij,kj->ki"),
    *calls("Cholesky LogMatrixDeterminant MatrixDeterminant MatrixInverse Qr", POSITIVE_DEFINITE),
    *calls("BatchCholesky BatchMatrixDeterminant BatchMatrixInverse", POSITIVE_DEFINITE),
    *calls("SelfAdjointEigV2 BatchSelfAdjointEigV2", POSITIVE_DEFINITE, compute_v=False),
    *calls("Svd BatchSvd", X, compute_uv=False),
    *calls("MatrixSolve MatrixTriangularSolve BatchMatrixSolve BatchMatrixTriangularSolve", X, Y),
    *calls("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", CUBE),
    *calls("RFFT IRFFT", CUBE, [4]),
    *calls("RFFT2D IRFFT2D", CUBE, [2, 4]),
    *calls("RFFT3D IRFFT3D", CUBE, [2, 2, 4]),
]


def _drawn(ops, *inputs, **attrs):
    """Each dtype makes its own use of the random bits."""
    return calls(ops, *inputs, same_values=False, **attrs)


RANDOM = [
    *_drawn("RandomStandardNormal RandomUniform TruncatedNormal", [2, 3], seed=1),
    *_drawn("RandomUniformInt", [3], 1, 5, seed=1),
    *_drawn("Multinomial", X, 3, seed=1),
    *_drawn("StatelessMultinomial", X, 3, SEED),
    *_drawn("StatelessRandomNormal StatelessRandomUniform StatelessTruncatedNormal", [3], SEED),
    *_drawn("StatelessRandomUniformFullInt", [3], SEED),
    *_drawn("StatelessRandomUniformInt", [3], SEED, 1, 5),
    *_drawn("StatelessRandomNormalV2 StatelessTruncatedNormalV2", [3], *KEY_COUNTER_ALG),
    *_drawn("StatelessRandomUniformV2 StatelessRandomUniformFullIntV2", [3], *KEY_COUNTER_ALG),
    *_drawn("StatelessRandomUniformIntV2", [3], *KEY_COUNTER_ALG, 1, 5),
    *_drawn("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", SEED),
    *calls("RandomShuffle", np.arange(5), seed=1),
    *calls("StatelessShuffle", np.arange(5), *KEY_COUNTER_ALG),
]

SAMPLES = ELEMENTWISE + REDUCTIONS + MATRICES + RANDOM
