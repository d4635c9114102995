"""The LSTM and GRU block ops."""

import numpy as np
import pytest

from tests.support.graphs import raises, run_op
from tests.support.numeric import assert_near, central_differences, normal


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_inputs(steps, batch, inputs, units):
    shapes = [(steps, batch, inputs), (batch, units), (batch, units), (inputs + units, 4 * units)]
    shapes += [(units,)] * 3 + [(4 * units,)]
    return [0.5 * normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]


def lstm(length, inputs, order="icfo", use_peephole=False, forget_bias=0, cell_clip=0):
    x, cs, h, w, *peepholes, b = (a.astype(np.float64) for a in inputs)
    wci, wcf, wco = peepholes if use_peephole else (0, 0, 0)
    results = np.zeros((7, len(x), *cs.shape))
    for step in range(length):
        gates = dict(zip(order, np.split(np.hstack([x[step], h]) @ w + b, 4, axis=1)))
        i, f = sigmoid(gates["i"] + cs * wci), sigmoid(gates["f"] + forget_bias + cs * wcf)
        cs = i * np.tanh(gates["c"]) + f * cs
        cs = np.clip(cs, -cell_clip, cell_clip) if cell_clip > 0 else cs
        o = sigmoid(gates["o"] + cs * wco)
        h = o * np.tanh(cs)
        results[:, step] = i, cs, f, o, np.tanh(gates["c"]), np.tanh(cs), h
    return results


def gradients_of(loss, inputs):
    """Of a function of a list of arrays, with respect to each."""
    return [
        central_differences(lambda x, i=i: loss([*inputs[:i], x, *inputs[i + 1 :]]), inputs[i])
        for i in range(len(inputs))
    ]


@pytest.mark.parametrize("constants", [False, True])
@pytest.mark.parametrize("use_peephole", [False, True])
@pytest.mark.parametrize(
    "length, sizes",
    [
        (3, (3, 1, 5, 19)),
        (2, (4, 3, 2, 5)),
        (0, (2, 2, 2, 2)),
        (5, (5, 200, 1, 2)),  # The inputs' product is split.
        (2, (2, 2, 0, 3)),
        (2, (2, 0, 3, 3)),
        (2, (2, 2, 3, 0)),
    ],
)
def test_lstm(length, sizes, use_peephole, constants):
    inputs = lstm_inputs(*sizes)
    attrs = {"use_peephole": use_peephole, "cell_clip": 0.4}
    got = run_op("BlockLSTMV2", length, *inputs, constants=constants, **attrs)
    assert_near(np.array(got), lstm(length, inputs, "ifco", **attrs))
    attrs["forget_bias"] = 0.7
    got = run_op("BlockLSTM", length, *inputs, constants=constants, **attrs)
    assert_near(np.array(got), lstm(length, inputs, **attrs))
    got = run_op("LSTMBlockCell", inputs[0][0], *inputs[1:], constants=constants, **attrs)
    assert_near(np.array(got), lstm(1, inputs, **attrs)[:, 0])


@pytest.mark.parametrize("steps, batch", [(5, 1), (4, 3)])
def test_lstm_with_so_many_units_that_they_are_cut_into_blocks(steps, batch):
    inputs = lstm_inputs(steps, batch, 3, 1259)
    inputs[3] /= 16
    got = run_op("BlockLSTMV2", steps, *inputs, use_peephole=True)
    assert_near(np.array(got), lstm(steps, inputs, "ifco", use_peephole=True))


def test_lstm_in_half_precision():
    inputs = [a.astype(np.float16) for a in lstm_inputs(2, 2, 3, 4)]
    got = np.array(run_op("BlockLSTMV2", 2, *inputs))
    assert got.dtype == np.float16
    assert_near(got, lstm(2, inputs, "ifco"), 1e-3)


@pytest.mark.parametrize("length", [0, 1, 3])
@pytest.mark.parametrize("use_peephole", [False, True])
@pytest.mark.parametrize("op, order", [("BlockLSTMGrad", "icfo"), ("BlockLSTMGradV2", "ifco")])
def test_lstm_sequence_gradients(op, order, use_peephole, length):
    inputs = lstm_inputs(4, 2, 2, 3)
    cs_grad, h_grad = normal(2, 4, 2, 3)

    def loss(inputs):
        results = lstm(length, inputs, order, use_peephole)
        return np.sum(results[1] * cs_grad + results[6] * h_grad)

    results = lstm(length, inputs, order, use_peephole).astype(np.float32)
    grads = run_op(op, length, *inputs, *results, cs_grad, h_grad, use_peephole=use_peephole)
    for got, want in zip(grads, gradients_of(loss, inputs), strict=True):
        assert_near(got, want)


@pytest.mark.parametrize("use_peephole", [False, True])
def test_lstm_step_gradients(use_peephole):
    inputs = lstm_inputs(1, 2, 2, 5)
    cs_grad, h_grad = normal(2, 2, 5)

    def loss(inputs):
        results = lstm(1, inputs, use_peephole=use_peephole)
        return np.sum(results[1] * cs_grad + results[6] * h_grad)

    results = lstm(1, inputs, use_peephole=use_peephole).astype(np.float32)[:6, 0]
    arguments = [inputs[0][0], *inputs[1:], *results, cs_grad, h_grad]
    state, gates, *peepholes = run_op("LSTMBlockCellGrad", *arguments, use_peephole=use_peephole)
    want = gradients_of(loss, inputs)
    for got, index in zip([state, *peepholes, gates.sum(0)], [1, 4, 5, 6, 7], strict=True):
        assert_near(got, want[index])


@pytest.mark.parametrize("constants", [False, True])
@pytest.mark.parametrize(
    "index, shape, pattern",
    [
        (0, (2, 3), r"x must be \[steps, batch, inputs\]"),
        (0, (1, 2, 3), "seq_len_max is 2, but x has 1 step"),
        (2, (2, 5), r"'h_prev' must have shape \[2,4\], not \[2,5\]"),
        (3, (2, 16), r"'w' must have shape \[7,16\]"),
        (3, (7, 15), r"'w' must have shape \[7,16\]"),
        (5, (3,), "'wcf'"),
        (7, (4,), "'b'"),
    ],
)
def test_bad_lstm_inputs(index, shape, pattern, constants):
    inputs = lstm_inputs(2, 2, 3, 4)
    inputs[index] = normal(*shape)
    with raises("INVALID_ARGUMENT", pattern):
        run_op("BlockLSTM", 2, *inputs, use_peephole=True, constants=constants)


GRU_INPUTS = [0.5 * normal(*shape) for shape in [(2, 3), (2, 5), (8, 10), (8, 5), (10,), (5,)]]


def gru(inputs):
    x, h, w_ru, w_c, b_ru, b_c = (a.astype(np.float64) for a in inputs)
    r, u = np.split(sigmoid(np.hstack([x, h]) @ w_ru + b_ru), 2, axis=1)
    c = np.tanh(np.hstack([x, r * h]) @ w_c + b_c)
    return np.array([r, u, c, u * h + (1 - u) * c])


@pytest.mark.parametrize("constants", [False, True])
def test_gru_and_its_gradients(constants):
    results = run_op("GRUBlockCell", *GRU_INPUTS, constants=constants)
    assert_near(np.array(results), gru(GRU_INPUTS))
    dh = normal(2, 5, seed=1)
    dx, dh_prev, dc, dru = run_op("GRUBlockCellGrad", *GRU_INPUTS, *results[:3], dh)
    want = gradients_of(lambda inputs: np.sum(gru(inputs)[3] * dh), GRU_INPUTS)
    for got, index in zip([dx, dh_prev, dru.sum(0), dc.sum(0)], [0, 1, 4, 5]):
        assert_near(got, want[index])


def test_bad_gru_inputs():
    with raises("INVALID_ARGUMENT", r"'b_c' must have shape \[5\], not \[4\]"):
        run_op("GRUBlockCell", *GRU_INPUTS[:5], normal(4))
