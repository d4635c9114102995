import math

import numpy as np
import pytest

from tests.support.arithmetic import FLOATS, NUMBERS, REALS, assert_close, precise, sample
from tests.support.graphs import raises, run_op

F32 = np.float32

# op: (reference, dtypes)
ACTIVATIONS = {
    "Relu": (lambda x: np.maximum(x, 0), REALS),
    "Relu6": (lambda x: np.clip(x, 0, 6), REALS),
    "LeakyRelu": (lambda x: np.where(x > 0, x, x * float(F32(0.2))), FLOATS),
    "Elu": (lambda x: np.where(x > 0, x, np.expm1(x)), FLOATS),
    "Selu": (
        lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
        FLOATS,
    ),
    "Softplus": (lambda x: np.logaddexp(x, 0), FLOATS),
    "Softsign": (lambda x: x / (1 + np.abs(x)), FLOATS),
}


@pytest.mark.parametrize("op", ACTIVATIONS)
def test_activation(op):
    reference, dtypes = ACTIVATIONS[op]
    for dtype in dtypes:
        x = sample(dtype, low=-9, high=9)
        assert_close(run_op(op, x), reference(precise(x)), dtype)
    for dtype in FLOATS:
        assert np.isnan(run_op(op, np.array(math.nan, dtype)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ACTIVATIONS)
def test_gradient_matches_finite_differences(op, dtype):
    reference, _ = ACTIVATIONS[op]
    x, dy = precise(sample(dtype, low=-9, high=9)), sample(dtype, seed=1)
    slope = (reference(x + 1e-6) - reference(x - 1e-6)) / 2e-6
    known = reference(x) if op in ("Elu", "Selu") else x
    got = run_op(op + "Grad", dy, known.astype(dtype))
    np.testing.assert_allclose(got, dy * slope, atol=2e-6)


def test_leaky_slope_above_one():
    assert run_op("LeakyRelu", F32([-1, 1]), alpha=3.0).tolist() == [-3, 1]
    assert run_op("LeakyReluGrad", F32([2, 2]), F32([-1, 1]), alpha=3.0).tolist() == [6, 2]


@pytest.mark.parametrize(("data_format", "axis"), [("NHWC", -1), ("NCHW", 1)])
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4, 5), (0, 3, 2)])
def test_bias(shape, data_format, axis):
    for dtype in NUMBERS:
        x, bias = sample(dtype, shape, 0, 3), sample(dtype, shape[axis], seed=1)
        last = np.moveaxis(precise(x), axis, -1)
        got = run_op("BiasAdd", x, bias, data_format=data_format)
        assert_close(got, np.moveaxis(last + bias, -1, axis), dtype)
        got = run_op("BiasAddGrad", x, data_format=data_format)
        assert_close(got, last.reshape(-1, bias.size).sum(0), dtype)


def test_bias_without_a_format():
    assert run_op("BiasAddV1", F32([[[1, 2]]]), F32([10, 20])).tolist() == [[[11, 22]]]


def log_softmax(x):
    return precise(x) - np.logaddexp.reduce(precise(x), axis=-1, keepdims=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(5,), (2, 3, 29), (301, 67), (0, 4), (4, 0)])
def test_softmax(shape, dtype):
    x = sample(dtype, shape, 95, 100)
    assert_close(run_op("LogSoftmax", x, options={"threads": 3}), log_softmax(x), dtype)
    assert_close(run_op("Softmax", x, options={"threads": 3}), np.exp(log_softmax(x)), dtype)


def assert_cross_entropy(results, logits, labels):
    logarithms = log_softmax(logits)
    assert_close(results[0], -(labels * logarithms).sum(1), logits.dtype)
    assert_close(results[1], np.exp(logarithms) - labels, logits.dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shapes", [((3, 7), (3, 7)), ((3, 7), (7,)), ((1, 7), (3, 7))])
def test_cross_entropy(shapes, dtype):
    logits, labels = sample(dtype, shapes[0]), sample(dtype, shapes[1], 0, 1, seed=1)
    assert_cross_entropy(run_op("SoftmaxCrossEntropyWithLogits", logits, labels), logits, labels)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_sparse_cross_entropy(dtype, index_type):
    logits, labels = sample(dtype, (3, 7)), np.array([6, 0, 2], index_type)
    results = run_op("SparseSoftmaxCrossEntropyWithLogits", logits, labels)
    assert_cross_entropy(results, logits, np.eye(7)[labels])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(), (0,), (3, 7)])
def test_l2_loss(shape, dtype):
    x = sample(dtype, shape)
    assert_close(run_op("L2Loss", x), (precise(x) ** 2).sum() / 2, dtype)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("ReluGrad", [F32([1, 2]), F32([1])], "same shape"),
        ("LeakyReluGrad", [F32([1, 2]), F32([1])], "same shape"),
        ("BiasAdd", [F32([1, 2]), F32([1, 2])], "two axes"),
        ("BiasAdd", [F32([[1, 2]]), F32([1])], "2 channels"),
        ("BiasAddGrad", [F32(1)], "two axes"),
        ("Softmax", [F32(1)], "scalar"),
        ("SoftmaxCrossEntropyWithLogits", [F32([1]), F32([1])], "matrix"),
        ("SparseSoftmaxCrossEntropyWithLogits", [F32([[1, 2]]), np.int32([2])], "label 2"),
        ("SparseSoftmaxCrossEntropyWithLogits", [F32([[1, 2]]), np.int32([-1])], "label -1"),
        ("SparseSoftmaxCrossEntropyWithLogits", [F32([[1, 2]]), np.int32(0)], "vector"),
        ("SparseSoftmaxCrossEntropyWithLogits", [F32([[]]), np.int32([0])], "one class"),
    ],
)
def test_refusals(op, inputs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs)
