"""Small models to train, and their data."""

import numpy as np

from tests.support.graphs import GraphBuilder

START = {
    "w": np.linspace(-1, 1, 6, dtype=np.float32).reshape(3, 2),
    "b": np.float32([0.5, -0.5]),
}


def add_variable(g, name, value, kind="reference"):
    """Named as TensorFlow names one. Returns the handle and the value, which is `NAME/read`."""
    attrs = {"name": name, "dtype": value.dtype, "shape": value.shape}
    if kind == "constant":
        handle = g.const(value, name=name)
    elif kind == "reference":
        handle = g.op("VariableV2", **attrs)
        g.op("Assign", handle, value, name=f"{name}/Assign")
    else:
        handle = g.op("VarHandleOp", **attrs)
        g.op("AssignVariableOp", handle, value, name=f"{name}/Assign")
        return handle, g.op("ReadVariableOp", handle, dtype=value.dtype, name=f"{name}/read")
    return handle, g.op("Identity", handle, name=f"{name}/read")


def regression(kind="reference", noisy=False, rows=None):
    """`loss` is `scale` times the mean square of x @ w + b - y. Noise multiplies x, unseeded."""
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (rows, 3))
    y = g.placeholder("y", np.float32, (rows, 2))
    scale = g.op("PlaceholderWithDefault", np.float32(1), shape=(), name="scale")
    if noisy:
        x = g.op("Mul", x, g.op("RandomUniform", g.op("Shape", x), dtype=np.float32))
    w, b = (add_variable(g, name, value, kind)[1] for name, value in START.items())
    output = g.op("BiasAdd", g.op("MatMul", x, w), b, name="output")
    g.op("Mul", g.op("Mean", g.op("SquaredDifference", output, y), [0, 1]), scale, name="loss")
    return g


def regression_data(rows=10, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 3)).astype(np.float32)
    return {"x": x, "y": x[:, :2] * 2 + 1}


def regression_loss(weights, x, y):
    """Returns the loss and its gradients."""
    error = x @ weights["w"] + weights["b"] - y
    return np.mean(error**2), {
        "w": x.T @ error * 2 / error.size,
        "b": error.sum(0) * 2 / error.size,
    }


def weights_of(session, names=tuple(START)):
    return session.run({name: f"{name}/read:0" for name in names})


def same_bits(first, second):
    return {k: v.tobytes() for k, v in first.items()} == {k: v.tobytes() for k, v in second.items()}
