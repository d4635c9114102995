"""Holds every form of every optimizer to its published formula."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.graphs import GraphBuilder, Typed, raises, schemas
from tests.support.variables import Variable, values_after

# Exact in every float type.
H = SimpleNamespace(
    lr=0.25,
    alpha=0.25,
    rho=0.75,
    momentum=0.5,
    epsilon=0.125,
    beta1=0.875,
    beta2=0.9375,
    beta1_power=0.625,
    beta2_power=0.8125,
    l1=0.375,
    l2=0.0625,
    l2_shrinkage=0.1875,
    lr_power=-0.5,
)


def mix(old, new, keep):
    return keep * old + (1 - keep) * new


def momentum(g, w, a, use_nesterov=False):
    a = H.momentum * a + g
    return w - H.lr * (g + H.momentum * a if use_nesterov else a), a


def keras_momentum(g, w, a, use_nesterov=False):
    a = H.momentum * a - H.lr * g
    return w + (H.momentum * a - H.lr * g if use_nesterov else a), a


def adagrad(g, w, a, update_slots=True, epsilon=0):
    a = a + update_slots * g**2
    return w - H.lr * g / (a**0.5 + epsilon), a


def adadelta(g, w, a, u):
    a = mix(a, g**2, H.rho)
    step = g * (u + H.epsilon) ** 0.5 / (a + H.epsilon) ** 0.5
    return w - H.lr * step, a, mix(u, step**2, H.rho)


def adam(g, w, m, v, *highest, use_nesterov=False):
    m, v = mix(m, g, H.beta1), mix(v, g**2, H.beta2)
    highest = [np.maximum(each, v) for each in highest]
    rate = H.lr * (1 - H.beta2_power) ** 0.5 / (1 - H.beta1_power)
    direction = mix(m, g, H.beta1) if use_nesterov else m
    return w - rate * direction / ([v, *highest][-1] ** 0.5 + H.epsilon), m, v, *highest


def adamax(g, w, m, v):
    m, v = mix(m, g, H.beta1), np.maximum(H.beta2 * v, abs(g))
    return w - H.lr / (1 - H.beta1_power) * m / (v + H.epsilon), m, v


def rmsprop(g, w, square, velocity, mean=0):
    square = mix(square, g**2, H.rho)
    velocity = H.momentum * velocity + H.lr * g / (square - mean**2 + H.epsilon) ** 0.5
    return w - velocity, square, velocity


def centered_rmsprop(g, w, mean, square, velocity):
    mean = mix(mean, g, H.rho)
    w, square, velocity = rmsprop(g, w, square, velocity, mean)
    return w, mean, square, velocity


def ftrl(g, w, n, z, multiply_linear_by_lr=False, shrinkage=0):
    scale = H.lr if multiply_linear_by_lr else 1
    new_n = n + g**2
    z = z / scale + g + 2 * shrinkage * w - (new_n**0.5 - n**0.5) / H.lr * w
    return (np.clip(z, -H.l1, H.l1) - z) / (new_n**0.5 / H.lr + 2 * H.l2), new_n, z * scale


RULES = {
    "GradientDescent": lambda g, w: [w - H.alpha * g],
    "Momentum": momentum,
    "KerasMomentum": keras_momentum,
    "Adagrad": adagrad,
    "AdagradV2": lambda *args, **options: adagrad(*args, **options, epsilon=H.epsilon),
    "Adadelta": adadelta,
    "Adam": adam,
    "AdamWithAmsgrad": adam,
    "AdaMax": adamax,
    "RMSProp": rmsprop,
    "CenteredRMSProp": centered_rmsprop,
    "Ftrl": ftrl,
    "FtrlV2": lambda *args, **options: ftrl(*args, **options, shrinkage=H.l2_shrinkage),
}
OPTIONS = {"use_nesterov": True, "update_slots": False, "multiply_linear_by_lr": True}
OPS = sorted(op for op in schemas() if "Apply" in op)
TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5, "complex64": 1e-5}


def apply(op, start, dtype, options=None, **inputs):
    g = GraphBuilder()
    kind = "resource" if "Resource" in op else "reference"
    variables = [Variable(g, kind, value, dtype) for value in start]
    inputs = {**vars(H), "delta": inputs["grad"], **inputs}
    names = [arg["name"] for arg in schemas()[op]["inputs"][len(start) :]]
    others = [Typed(inputs[name], "int64" if name == "indices" else dtype) for name in names]
    update = g.op(op, *(v.handle for v in variables), *others, **(options or {}))
    return values_after(g, variables, update)


def check(op, dtype, shape, **options):
    rng = np.random.default_rng(0)
    rule = RULES[op.split("Apply")[1]]
    count = sum(arg["name"] not in vars(H) for arg in schemas()[op]["inputs"]) - 1
    rows = [2, 0, 2] if "Sparse" in op else range(shape[0])
    # Each slot is larger than the last, so that a mean square exceeds a squared mean.
    start = [rng.integers(1, 32, shape) / 64 + i / 4 for i in range(count - ("Sparse" in op))]
    grad = rng.integers(-64, 64, (len(rows), *shape[1:])) / 64
    if "complex" in dtype:
        grad = grad + 0.125j
    expected = np.array(start, grad.dtype)
    for row, g in zip(rows, grad):
        expected[:, row] = rule(g, *expected[:, row], **options)
    tolerance = TOLERANCES.get(dtype, 1e-12)
    result = apply(op, start, dtype, options, grad=grad, indices=rows)
    assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("op", OPS)
def test_every_form(op):
    check(op, "float32", (3, 19))
    check(op, "float64", (3,))
    for option in OPTIONS.keys() & schemas()[op]["attrs"].keys():
        check(op, "float32", (3, 19), **{option: OPTIONS[option]})


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex64", "complex128"])
@pytest.mark.parametrize("op", ["ResourceApplyAdam", "SparseApplyMomentum"])
def test_other_dtypes(op, dtype):
    check(op, dtype, (3, 301))


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_integers(dtype):
    assert apply("ApplyGradientDescent", [[9, 7]], dtype, grad=[1, 3], alpha=2)[0].tolist() == [
        7,
        1,
    ]


def test_a_variable_large_enough_for_threads():
    check("ApplyAdam", "float32", (3, 5001))


@pytest.mark.parametrize(
    ("op", "start", "inputs", "pattern"),
    [
        ("ApplyAdagrad", [[1, 2], [1]], {"grad": [1, 2]}, r"accum has shape \[1\]"),
        ("ApplyGradientDescent", [[1, 2]], {"grad": [1]}, r"gradient has shape \[1\]"),
        ("ApplyGradientDescent", [[1]], {"grad": [1], "alpha": []}, "alpha must be a scalar"),
        ("SparseApplyAdagrad", [[1], [1]], {"grad": [1], "indices": [1]}, r"\[0, 1\)"),
        ("SparseApplyAdagrad", [[1], [1]], {"grad": [1], "indices": [0, 0]}, "a row of var"),
        ("SparseApplyAdagrad", [1, 1], {"grad": [1], "indices": [0]}, "a row of var"),
        ("ApplyFtrl", [1, 1, 1], {"grad": 1, "lr": 0}, "lr must be positive"),
    ],
)
def test_bad_inputs(op, start, inputs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        apply(op, start, "float32", **inputs)
