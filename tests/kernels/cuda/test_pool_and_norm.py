"""Pooling and normalisation on a GPU, through cuDNN and without it."""

import numpy as np
import pytest

from tests.support.gpu import (
    GPU,
    assert_same,
    assert_same_error_on_gpu,
    assert_same_on_gpu,
    only_simulated,
    random_array,
    run_on_cpu,
    run_on_gpu,
)
from tests.support.graphs import GraphBuilder, op_graph, raises

POOL, POOL_BACK = "cudnnPoolingForward", "cudnnPoolingBackward"
TRAIN = "cudnnBatchNormalizationForwardTraining"
INFER = "cudnnBatchNormalizationForwardInference"
TRAIN_BACK = "cudnnBatchNormalizationBackward"

pytestmark = pytest.mark.usefixtures("calls")


def refusing(*names):
    """Runs a test with cuDNN, and again for each call that cuDNN then does not support."""
    refusals = [pytest.param(name, marks=only_simulated) for name in names]
    return pytest.mark.parametrize("refused", [None, *refusals], indirect=True)


@pytest.fixture
def refused(request, monkeypatch):
    if request.param:
        monkeypatch.setenv("THAW_SIM_FAIL", f"{request.param}:3000")
    return request.param


def computing(calls):
    return [call for call in calls() if call in (POOL, POOL_BACK, TRAIN, INFER, TRAIN_BACK)]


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
@refusing(POOL, POOL_BACK)
def test_pooling_with_ties(refused, data_format, padding, ksize, strides):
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


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@refusing(POOL)
def test_maxima_among_nan_and_infinities(refused, dtype):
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
@refusing(TRAIN, INFER, TRAIN_BACK)
def test_batch_norm_keeps_what_the_cpu_keeps(refused, shape, data_format, is_training):
    x, dy = random_array(shape) + 3, random_array(shape)
    vectors = [np.abs(random_array(shape[data_format.index("C")])) + 0.5 for _ in range(4)]
    attrs = {"data_format": data_format, "is_training": is_training}
    outputs = run_on_gpu("FusedBatchNormV3", x, *vectors, exponential_avg_factor=0.25, **attrs)
    want = run_on_cpu("FusedBatchNormV3", x, *vectors, exponential_avg_factor=0.25, **attrs)
    assert_same(outputs, want)
    assert_same_on_gpu(
        "FusedBatchNormGradV3", dy, x, vectors[0], *outputs[3:], tolerance=1e-4, **attrs
    )


@refusing(TRAIN)
def test_batch_norm_of_a_large_mean_and_of_infinity(refused):
    x = np.float32([[1e7, np.inf], [1e7 + 2, 1]] * 50).reshape(1, 10, 10, 2)
    ones, none = np.ones(2, "float32"), np.ones(0, "float32")
    *_, mean, variance = run_on_gpu("FusedBatchNorm", x, ones, ones, none, none)
    assert_same(mean, np.float32([1e7 + 1, np.inf]), 0)
    # Taking Bessel's correction off cuDNN's variance rounds once more.
    assert_same(variance, np.float32([1, np.nan]), 0 if refused else 2**-24)


def test_a_variance_far_below_epsilon_is_kept():
    x, ones = random_array((2, 4, 4, 3)) * np.float32(1e-6), np.ones(3, "float32")
    variance = run_on_gpu("FusedBatchNorm", x, ones, ones, ones, ones, epsilon=1e-3)[4]
    np.testing.assert_allclose(variance, x.var(axis=(0, 1, 2)), rtol=1e-5)


@only_simulated
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_which_poolings_cudnn_takes(calls, dtype):
    x, dy = random_array((2, 6, 6, 3), dtype), random_array((2, 3, 3, 3), dtype)
    attrs = pool_attrs("NHWC", (3, 3), (2, 2), "SAME")  # It pads only after.
    assert_same_on_gpu("MaxPool", x, **attrs)
    assert_same_on_gpu("AvgPool", x, **attrs)
    assert_same_on_gpu("AvgPoolGrad", np.int32(x.shape), dy, **attrs)
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 0, 2, 0, 0]}
    assert_same_on_gpu("MaxPool", x, **attrs | explicit)
    assert computing(calls) == [POOL, POOL, POOL_BACK, POOL]

    assert_same_on_gpu("MaxPoolGrad", x, dy, dy, **attrs)
    assert_same_on_gpu("MaxPool", x.astype("int32"), **attrs)
    assert_same_on_gpu("AvgPool", x[:0], **attrs)
    assert_same_on_gpu("AvgPool", x[:, :2, :2], **attrs)  # The window is larger than the image.
    assert len(computing(calls)) == 4


@only_simulated
@pytest.mark.parametrize(
    ("shape", "attrs", "want"),
    [
        ((2, 3, 4, 5), {}, [TRAIN, TRAIN_BACK]),
        ((2, 5, 3, 4, 2), {"data_format": "NCDHW"}, [TRAIN, TRAIN_BACK]),
        ((2, 3, 4, 2, 5), {"data_format": "NDHWC"}, [TRAIN, TRAIN_BACK]),
        ((2, 3, 4, 5), {"is_training": False}, [INFER]),
        ((1, 1, 1, 5), {}, []),
        ((2, 3, 4, 5), {"epsilon": -0.01}, []),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_which_batch_norms_cudnn_takes(calls, shape, attrs, want, dtype):
    x, dy = random_array(shape, dtype), random_array(shape, dtype)
    vectors = [np.abs(random_array(5)) + 0.5 for _ in range(4)]
    outputs = run_on_gpu("FusedBatchNormV3", x, *vectors, **attrs)
    assert_same(outputs, run_on_cpu("FusedBatchNormV3", x, *vectors, **attrs))
    assert_same_on_gpu("FusedBatchNormGradV3", dy, x, vectors[0], *outputs[3:], **attrs)
    assert computing(calls) == want


def test_views_that_cudnn_could_not_address():
    x, vector = random_array((3, 3, 3, 3)), np.abs(random_array(4))
    g = GraphBuilder()
    fed = [g.placeholder("x", "float32"), g.placeholder("vector", "float32")]
    images = g.op("Slice", fed[0], np.int32([1, 0, 0, 0]), np.int32([2, 3, 3, 3]))
    v = g.op("Slice", fed[1], np.int32([1]), np.int32([3]))
    fetches = [
        g.op("AvgPool", images, **pool_attrs("NHWC", (2, 2), (1, 1), "SAME")),
        g.op("FusedBatchNorm", images, v, v, v, v, is_training=False),
    ]
    results = []
    for gpus in (GPU, "none"):
        with g.session(gpus=gpus, optimize=False) as session:
            results.append(session.run(fetches, dict(zip(fed, (x, vector), strict=True))))
    assert_same(*results)


@only_simulated
@pytest.mark.parametrize(
    ("op", "call", "words"),
    [
        ("AvgPool", POOL, r"pooling of \[1,2,4,5\] to \[1,2,2,3\].*window \[2,2\]"),
        ("FusedBatchNorm", TRAIN, r"batch norm of float32\[1,4,5,2\] in NHWC"),
    ],
)
def test_a_failure_of_cudnn_is_named_and_survived(monkeypatch, op, call, words):
    is_pool = op == "AvgPool"
    inputs = [random_array((1, 4, 5, 2))] + [np.ones(2, "float32")] * (0 if is_pool else 4)
    attrs = pool_attrs("NHWC", (2, 2), (2, 2), "SAME") if is_pool else {}
    g, outputs, feeds = op_graph(op, inputs, attrs)
    with g.session(gpus=GPU) as session:
        monkeypatch.setenv("THAW_SIM_FAIL", f"{call}:5000")
        with raises("INTERNAL", f"{call} failed with CUDNN_STATUS_EXECUTION_FAILED.*{words}"):
            session.run(outputs, feeds)
        monkeypatch.delenv("THAW_SIM_FAIL")
        assert_same(session.run(outputs, feeds), run_on_cpu(op, *inputs, **attrs))


@pytest.mark.parametrize("radius", [0, 2, 2**40])
def test_local_response(radius):
    x, dy = random_array((2, 2, 3, 7)), random_array((2, 2, 3, 7))
    attrs = {"depth_radius": radius, "bias": 2.0, "alpha": 0.3, "beta": 0.6}
    assert_same_on_gpu("LRN", x, **attrs)
    assert_same_on_gpu("LRNGrad", dy, x, run_on_cpu("LRN", x, **attrs), **attrs)
