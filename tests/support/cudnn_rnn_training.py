"""Running a CudnnRNN op with its Backprop op, and holding them against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.cudnn_rnn import GATES, Network
from tests.support.graphs import GraphBuilder

NETWORKS = [
    *(Network(mode) for mode in GATES),
    *(Network(mode, layers=3, directions=2, units=19) for mode in GATES),
    *(Network(mode, layers=2, directions=2, inputs=4, skips_input=True) for mode in GATES),
    Network(projection=2),
    Network(layers=2, directions=2, projection=5),
    Network(layers=2, inputs=4, projection=3, skips_input=True),
]


def name_of(value):
    return "-".join(map(str, vars(value).values())) if isinstance(value, Network) else None


class Training:
    """A session with a forward op and its backward op."""

    def __init__(self, net, dtype=np.float64, version="V3", options=None, **attrs):
        g = GraphBuilder()
        self.inputs = [g.placeholder(name, dtype) for name in ("x", "h", "c", "params")]
        self.seeds = [g.placeholder(name, dtype) for name in ("d_y", "d_h", "d_c")]
        self.lengths = g.placeholder("lengths", np.int32)
        first = self.inputs + [self.lengths] * (version == "V3")
        attrs = net.attrs | attrs
        outputs = g.op("CudnnRNN" + version, *first, **attrs)
        self.outputs, self.reserve = outputs[:3], outputs[3]
        self.gradients = g.op(
            "CudnnRNNBackprop" + version, *first, *outputs[:3], *self.seeds, *outputs[3:], **attrs
        )
        self.session = g.session(**(options or {}))

    def feeds(self, inputs, seeds, lengths):
        feeds = dict(zip(self.inputs + self.seeds, [*inputs, *seeds]))
        return feeds | ({} if lengths is None else {self.lengths: np.int32(lengths)})

    def run(self, inputs, seeds, lengths=None):
        return self.session.run([self.outputs, self.gradients], self.feeds(inputs, seeds, lengths))


def random_like(values, dtype=np.float64):
    rng = np.random.default_rng(1)
    return [np.asarray(rng.standard_normal(value.shape), dtype) for value in values]


def problem(net, steps, batch, dtype=np.float64):
    """Inputs, and gradients for the outputs."""
    inputs = net.random_inputs(steps, batch, dtype)
    y = np.empty((steps, batch, net.directions * net.hidden))
    return inputs, random_like([y, inputs[1], inputs[2] if net.mode == "lstm" else y.sum()], dtype)


def dot(left, right):
    return sum(np.sum(a * b) for a, b in zip(left, right))


def assert_all_close(actual, expected, tolerance):
    for got, wanted in zip(actual, expected, strict=True):
        assert got.shape == wanted.shape
        atol = tolerance * np.abs(wanted).max(initial=1)
        assert_allclose(got, wanted, rtol=0, atol=atol, equal_nan=False)


def check_against_numpy(training, net, steps, batch, lengths=None):
    inputs, seeds = problem(net, steps, batch)
    outputs, gradients = training.run(inputs, seeds, lengths)
    assert_all_close(outputs, net.run(*inputs, lengths), 1e-12)
    # A tiny imaginary step gives the slope along a direction without any cancellation.
    for i, direction in enumerate(random_like(inputs)):
        moved = [*inputs[:i], inputs[i] + 1e-30j * direction, *inputs[i + 1 :]]
        slope = dot(net.run(*moved, lengths), seeds).imag * 1e30
        assert np.sum(gradients[i] * direction) == pytest.approx(slope, rel=1e-9, abs=1e-12)
