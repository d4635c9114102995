"""Normalisation and top-k."""

import numpy as np
import pytest

from tests.support.gpu import run_on_cpu
from tests.support.graphs import raises, run_op
from tests.support.numeric import assert_near, central_differences, normal

EPSILON = 0.01
SCALE, OFFSET, MEAN = (normal(3, seed=seed) for seed in range(3))
VARIANCE = np.float32([0.5, 1, 2])
VERSIONS = [("", "NHWC"), ("V2", "NCHW"), ("V3", "NDHWC"), ("V3", "NCDHW")]


def batch_norm(x, scale, offset, data_format, is_training):
    x = np.moveaxis(x.astype(np.float64), data_format.index("C"), -1)
    rows = x.reshape(-1, 3)
    mean, variance = (rows.mean(0), rows.var(0)) if is_training else (MEAN, VARIANCE)
    y = (x - mean) / np.sqrt(variance + EPSILON) * scale + offset
    return np.moveaxis(y, -1, data_format.index("C")), mean, variance


def images(data_format, seed=0):
    return normal(*[{"C": 3, "W": 5}.get(axis, 2) for axis in data_format], seed=seed)


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize("version, data_format", VERSIONS)
def test_batch_norm_and_its_gradient(version, data_format, is_training):
    x, dy = images(data_format), images(data_format, seed=1)
    attrs = {"epsilon": EPSILON, "data_format": data_format, "is_training": is_training}
    y, _, _, *saved = run_op("FusedBatchNorm" + version, x, SCALE, OFFSET, MEAN, VARIANCE, **attrs)
    for got, want in zip([y, *saved], batch_norm(x, SCALE, OFFSET, data_format, is_training)):
        assert_near(got, want)

    def loss(x=x, scale=SCALE, offset=OFFSET):
        return np.sum(dy * batch_norm(x, scale, offset, data_format, is_training)[0])

    grads = run_op("FusedBatchNormGrad" + version, dy, x, SCALE, *saved, **attrs)
    assert_near(grads[0], central_differences(loss, x))
    assert_near(grads[1], central_differences(lambda scale: loss(scale=scale), SCALE))
    assert_near(grads[2], central_differences(lambda offset: loss(offset=offset), OFFSET))


@pytest.mark.parametrize("share", [1, 0.25])
def test_running_statistics(share):
    x = images("NHWC")
    old = (MEAN, VARIANCE) if share < 1 else (normal(0), normal(0))
    got = run_op("FusedBatchNormV3", x, SCALE, OFFSET, *old, exponential_avg_factor=share)
    assert_near(got[1], (1 - share) * MEAN + share * x.mean((0, 1, 2)))
    assert_near(got[2], (1 - share) * VARIANCE + share * x.var((0, 1, 2), ddof=1))


def test_the_statistics_of_an_empty_batch_are_nan():
    got = run_op("FusedBatchNormV3", normal(0, 2, 2, 3), SCALE, OFFSET, MEAN, VARIANCE)
    assert got[0].shape == (0, 2, 2, 3)
    assert np.isnan(got[1:3]).all()


@pytest.mark.parametrize("channels", [1, 16, 37])
@pytest.mark.parametrize("mean", [0, 1.9, 1e4])
def test_statistics_of_many_pixels_keep_their_digits(mean, channels):
    x, dy = normal(3, 41, 50, channels) + np.float32(mean), normal(3, 41, 50, channels, seed=1)
    ones, exact = np.ones(channels, np.float32), x.astype(np.float64)
    # A GPU may centre on a mean that it has not yet rounded.
    y, _, _, *saved = run_on_cpu("FusedBatchNormV3", x, ones, ones, ones, ones)
    assert_near(saved[0], exact.mean((0, 1, 2)), 1e-6)
    assert_near(saved[1], exact.var((0, 1, 2)), 2e-6)
    z = (exact - saved[0]) / np.sqrt(saved[1] + 1e-4)
    assert_near(y, z + 1)
    dx = run_on_cpu("FusedBatchNormGradV3", dy, x, ones, *saved)[0]
    want = dy - dy.mean((0, 1, 2)) - z * (dy * z).mean((0, 1, 2))
    assert_near(dx, want / np.sqrt(saved[1] + 1e-4))


def test_statistics_of_extreme_channels():
    x = np.ones((1, 4, 4, 4), np.float32) * np.float32([1, 1, 2**70, 0.1])
    x[0, 1, 2, :2] = np.inf, np.nan
    mean, variance = run_op("FusedBatchNormV3", x, *[np.ones(4, np.float32)] * 4)[3:5]
    assert_near(mean, np.float32([np.inf, np.nan, 2**70, 0.1]))
    assert_near(variance, np.float32([np.nan, np.nan, 0, 0]))


def test_batch_norm_checks_its_vectors():
    with raises("INVALID_ARGUMENT", r"'variance' .* 3 channels, but has shape \[2\]"):
        run_op("FusedBatchNorm", images("NHWC"), SCALE, OFFSET, MEAN, normal(2), is_training=False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
@pytest.mark.parametrize("is_scaled", [False, True])
def test_global_normalization(is_scaled, dtype):
    x = images("NHWC")
    inputs = [a.astype(dtype) for a in (x, MEAN, VARIANCE, OFFSET, SCALE)]
    attrs = {"variance_epsilon": EPSILON, "scale_after_normalization": is_scaled}
    want, _, _ = batch_norm(x, SCALE if is_scaled else 1, OFFSET, "NHWC", False)
    assert_near(run_op("BatchNormWithGlobalNormalization", *inputs, **attrs), want)


@pytest.mark.parametrize("radius, beta", [(0, 0.5), (2, 0.75), (2**31 - 1, 1.3)])
def test_local_response_and_its_gradient(radius, beta):
    is_near = np.abs(np.subtract.outer(range(7), range(7))) <= radius

    def respond(x):
        return x * (2 + 0.3 * (x * x) @ is_near) ** -beta

    x, dy = normal(1, 2, 2, 7), normal(1, 2, 2, 7, seed=1)
    attrs = {"depth_radius": radius, "bias": 2, "alpha": 0.3, "beta": beta}
    y = run_op("LRN", x, **attrs)
    assert_near(y, respond(x))
    want = central_differences(lambda x: np.sum(dy * respond(x)), x)
    assert_near(run_op("LRNGrad", dy, x, y, **attrs), want)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int64])
@pytest.mark.parametrize("columns, k", [(1, 1), (5, 0), (9, 9), (300, 1), (300, 12), (300, 200)])
def test_top_k_prefers_the_first_of_equals(columns, k, dtype):
    x = np.round(8 * normal(2, 3, columns)).astype(dtype)
    x[0, 0].sort()
    want = np.argsort(-x, stable=True)[..., :k]
    for values, indices in (run_op("TopKV2", x, k), run_op("TopK", x, k=k)):
        assert_near(indices, want, 0)
        assert_near(values, np.take_along_axis(x, want, -1), 0)


@pytest.mark.parametrize(
    "x, want",
    [
        (np.float32([1, np.nan, np.inf, -np.inf]), [1, 2, 0]),
        (np.float32([np.nan] * 40), [0, 1, 2]),
        (np.float32([-0.0, 0.0, -0.0]), [0, 1, 2]),
        (np.uint64([2**63 - 1, 2**64 - 1, 2**64 - 2]), [1, 2, 0]),
    ],
)
def test_top_k_orders_extremes(x, want):
    _, indices = run_op("TopKV2", x, 3, index_type=np.int16)
    assert (indices.dtype, indices.tolist()) == (np.int16, want)


@pytest.mark.parametrize(
    "x, k, pattern",
    [(normal(3), 4, "k is 4"), (normal(3), -1, "k is -1"), (normal(), 0, "scalar")],
)
def test_bad_top_k(x, k, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op("TopKV2", x, k)


def test_in_top_k():
    scores = np.float32([[3, 2, 2], [3, 2, 1], [3, 2, 1], [3, 2, 1], [3, np.nan, 1]])
    targets, want = [2, 2, 3, -1, 0], [True, False, False, False, False]
    assert run_op("InTopK", scores, targets, k=2).tolist() == want
    assert run_op("InTopKV2", scores, targets, 2).tolist() == want
    with raises("INVALID_ARGUMENT", r"\[5,3\] and \[2\]"):
        run_op("InTopK", scores, [0, 0], k=2)
