"""Pooling and normalisation on a GPU."""

import numpy as np
import pytest

from tests.support.gpu import (
    assert_same,
    assert_same_error_on_gpu,
    assert_same_on_gpu,
    random_array,
    run_on_cpu,
    run_on_gpu,
)


def pool_attrs(data_format, ksize, strides, padding):
    def laid_out(spatial):
        return [1, 1, *spatial] if data_format[1] == "C" else [1, *spatial, 1]

    window = {"ksize": laid_out(ksize), "strides": laid_out(strides)}
    return window | {"padding": padding, "data_format": data_format}


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW", "NDHWC", "NCDHW"])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(
    ("ksize", "strides"), [((2, 3, 3), (1, 2, 2)), ((3, 2, 4), (2, 3, 1))], ids=str
)
def test_pooling_with_ties(data_format, padding, ksize, strides):
    rank = len(data_format) - 2
    attrs = pool_attrs(data_format, ksize[-rank:], strides[-rank:], padding)
    kind = "Pool3D" if rank == 3 else "Pool"
    x = np.round(random_array((2, 5, 6, 7, 4)[: rank + 2]))
    y = run_on_cpu(f"Max{kind}", x, **attrs)
    dy = random_array(y.shape)
    assert_same(run_on_gpu(f"Max{kind}", x, **attrs), y)
    assert_same_on_gpu(f"Max{kind}Grad", x, y, dy, **attrs)
    assert_same_on_gpu(f"Max{kind}GradGrad", x, y, random_array(x.shape), **attrs)
    assert_same_on_gpu(f"Avg{kind}", x, **attrs)
    assert_same_on_gpu(f"Avg{kind}Grad", np.int32(x.shape), dy, **attrs)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_maxima_among_nan_and_infinities(dtype):
    x = np.random.default_rng(0).choice([np.nan, -np.inf, np.inf, 1], (2, 6, 6, 9)).astype(dtype)
    attrs = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "SAME"}
    assert_same_on_gpu("MaxPool", x, **attrs)
    assert_same_on_gpu("MaxPoolGrad", x, x, random_array(x.shape, dtype), **attrs)
    for with_batch in (False, True):
        assert_same_on_gpu("MaxPoolWithArgmax", x, include_batch_in_index=with_batch, **attrs)


@pytest.mark.parametrize(("data_format", "group"), [("NHWC", [1, 1, 1, 3]), ("NCHW", [1, 2, 1, 1])])
def test_pooling_over_channels(data_format, group):
    attrs = {"ksize": group, "strides": group, "padding": "VALID", "data_format": data_format}
    assert_same_on_gpu("MaxPool", random_array((2, 4, 5, 6), "int32"), **attrs)
    assert_same_error_on_gpu("MaxPool", random_array((2, 5, 5, 5)), **attrs)


# From one slab for each channel, to more than a block has threads.
@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 3, 2, 5), (3, 3, 40, 30), (0, 2, 2, 2)])
@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize("is_training", [False, True])
def test_batch_norm_keeps_what_the_cpu_keeps(shape, data_format, is_training):
    x, dy = random_array(shape) + 3, random_array(shape)
    vectors = [np.abs(random_array(shape[data_format.index("C")])) + 0.5 for _ in range(4)]
    attrs = {"data_format": data_format, "is_training": is_training}
    outputs = run_on_gpu("FusedBatchNormV3", x, *vectors, exponential_avg_factor=0.25, **attrs)
    want = run_on_cpu("FusedBatchNormV3", x, *vectors, exponential_avg_factor=0.25, **attrs)
    assert_same(outputs, want)
    assert_same_on_gpu(
        "FusedBatchNormGradV3", dy, x, vectors[0], *outputs[3:], tolerance=1e-4, **attrs
    )


def test_batch_norm_of_a_large_mean_and_of_infinity():
    x = np.float32([[1e7, np.inf], [1e7 + 2, 1]] * 50).reshape(1, 10, 10, 2)
    ones, none = np.ones(2, "float32"), np.ones(0, "float32")
    *_, mean, variance = run_on_gpu("FusedBatchNorm", x, ones, ones, none, none)
    assert_same(mean, np.float32([1e7 + 1, np.inf]), 0)
    assert_same(variance, np.float32([1, np.nan]), 0)


@pytest.mark.parametrize("radius", [0, 2, 2**40])
def test_local_response(radius):
    x, dy = random_array((2, 2, 3, 7)), random_array((2, 2, 3, 7))
    attrs = {"depth_radius": radius, "bias": 2.0, "alpha": 0.3, "beta": 0.6}
    assert_same_on_gpu("LRN", x, **attrs)
    assert_same_on_gpu("LRNGrad", dy, x, run_on_cpu("LRN", x, **attrs), **attrs)
