"""The example plugin, against its definition in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thaw
from tests.support.gpu import GPU, random_array
from tests.support.graphs import raises, run_op
from tests.support.plugins import NATIVE_LSTM2, command


@pytest.fixture(autouse=True, scope="module")
def plugin():
    thaw.load_plugin(NATIVE_LSTM2)


def by_definition(x, w, p, s, mask, start, step):
    h = x.astype(np.float64)
    y, c = np.zeros([2, *mask.shape, len(w)])
    for t in range(len(x))[start::step] if step > 0 else range(len(x))[::-1][start::-step]:
        j, *others = np.split(h[t] + p @ w, 4, axis=1)
        j, (i, f, o) = np.tanh(j), [0.5 + 0.5 * np.tanh(gate / 2) for gate in others]
        h[t] = np.concatenate([j, i, f, o], axis=1)
        is_live = mask[t, :, None] == 1
        s = c[t] = np.where(is_live, f * s + i * j, s)
        p = np.where(is_live, o * np.tanh(s), p)
        y[t] = np.where(is_live, p, 0)
    return y, c, h, s


def inputs(frames=6, batch=3, units=21):
    shapes = [[frames, batch, 4 * units], [units, 4 * units], [batch, units], [batch, units]]
    x, w, y0, c0 = map(random_array, shapes)
    return [x, w / 4, y0, c0, (random_array([frames, batch]) > -0.5).astype(np.float32)]


@pytest.mark.parametrize(("start", "step"), [(0, 1), (0, -1), (1, 2), (2, -3), (5, -(2**31))])
@pytest.mark.parametrize(("gpus", "constants"), [("none", ()), ("none", [1]), (GPU, ())])
def test_forward(start, step, gpus, constants):
    arguments = [*inputs(), start, step]
    results = run_op("NativeLstm2", *arguments, constants=constants, options={"gpus": gpus})
    for result, expected in zip(results, by_definition(*arguments), strict=True):
        assert_allclose(result, expected, atol=3e-6)


def test_gates_are_accurate_everywhere():
    values = np.geomspace(1e-30, 30, 500)
    values = np.concatenate([values, -values, [0, 1e38, -1e38, np.inf, -np.inf, np.nan]])
    x = np.repeat(values, 4).reshape(1, -1, 4).astype(np.float32)
    state = np.zeros([len(values), 1], np.float32)
    h = run_op("NativeLstm2", x, np.zeros([1, 4], np.float32), state, state, state.T + 1, 0, 1)[2]
    exact = x[0, :, 0].astype(np.float64)
    assert_allclose(h[0, :, 0], np.tanh(exact), rtol=5e-7)
    assert_allclose(h[0, :, 1], 1 / (1 + np.exp(np.minimum(-exact, 700))), rtol=5e-7, atol=1e-34)


@pytest.mark.parametrize("sizes", [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_inputs(sizes):
    assert run_op("NativeLstm2", *inputs(*sizes), 0, 1)[0].shape == sizes


def test_bad_inputs():
    for start, step, message in [(0, 0, "step"), (6, 1, "start is 6"), (-1, 1, "start is -1")]:
        with raises("INVALID_ARGUMENT", message):
            run_op("NativeLstm2", *inputs(), start, step)
    for position, name in enumerate(["x", "w", "y0", "c0", "i"]):
        arguments = inputs()
        arguments[position] = arguments[position][..., 1:]
        with raises("INVALID_ARGUMENT", f"input '{name}' must"):
            run_op("NativeLstm2", *arguments, 0, 1)


def test_it_passes_its_check():
    printed = command("plugin", "check", NATIVE_LSTM2, "--gpus", GPU)
    assert printed.count("ok      its gradient agrees with finite differences") == 2
    assert printed.count("GPU gives the same, and the same gradient") == 2
    assert "output 'y'" not in printed and "output 'd'" not in printed
