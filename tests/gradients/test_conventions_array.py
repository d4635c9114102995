"""What finite differences cannot show of the array, nn, rnn, image and quantized gradients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.graphs import GraphBuilder, raises, run_op

F32 = np.float32
WINDOW = {"strides": [1, 1, 1, 1], "rates": [1, 1, 1, 1], "padding": "VALID"}


def gradients(op, /, *inputs, output=0, **attrs):
    """Of the sum of one output, by each input that is a float32 array."""
    g = GraphBuilder()
    xs = {i: g.const(x) for i, x in enumerate(inputs) if getattr(x, "dtype", None) == F32}
    ys = g.op(op, *(xs.get(i, x) for i, x in enumerate(inputs)), **attrs)
    graph = g.graph()
    names = graph.gradients([ys if isinstance(ys, str) else ys[output]], list(xs.values()))
    return [name and thaw.Session(graph).run(name) for name in names]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "want"),
    [
        ("Unique", [F32([5, 7, 5])], {}, [[1, 1, 0]]),
        ("TopKV2", [F32([5, 7, 5]), 2], {}, [[1, 1, 0]]),
        ("TensorScatterMax", [F32([1, 2]), [[0], [1]], F32([1, 3])], {}, [[0.5, 0], [0.5, 1]]),
        ("PadV2", [F32([1]), [[1, 1]], F32(3)], {}, [[1], None]),
        ("OneHot", [[1], 2, F32(1), F32(0)], {}, [None, None]),
        ("Dilation2D", [F32([[[[1], [2]]]]), F32([[[1], [0]]])], WINDOW, [[1, 0], [1, 0]]),
        ("RGBToHSV", [F32([2, 2, 2])], {}, [[1.5, 0, -0.5]]),
        (
            "FakeQuantWithMinMaxVars",
            [F32([-1, 0, 255, 256]), F32(0), F32(255)],
            {},
            [[0, 1, 1, 0], 1, 1],
        ),
        ("FakeQuantWithMinMaxVars", [F32([-1, 1]), F32(0), F32(0)], {}, [[1, 1], 0, 0]),
    ],
)
def test_ties_and_constants(op, inputs, attrs, want):
    for got, expected in zip(gradients(op, *inputs, **attrs), want, strict=True):
        if expected is None:
            assert got is None
        else:
            assert_allclose(np.ravel(got), np.ravel(expected))


@pytest.mark.parametrize(
    ("axis", "rows", "shape"), [(0, [2, 2], [2, 3]), (-2, [2, 2], [2, 3]), (-1, range(4), [4, 3])]
)
def test_gather_touches_few_rows_when_its_axis_proves_to_be_the_first(axis, rows, shape):
    got_rows, _, got_shape = run_op("_GatheredRows", [[2], [2]], axis, [4, 3])
    assert_array_equal(got_rows, rows)
    assert_array_equal(got_shape, shape)


def ones(*shape):
    return np.ones(shape, F32)


def test_gradient_through_a_gate_is_refused():
    lstm = ones(1, 1), ones(1, 1), ones(2, 4), ones(1), ones(1), ones(1), ones(4)
    with raises("UNIMPLEMENTED", "only through 'cs' and 'h', but its output 'f'"):
        gradients("BlockLSTM", 1, ones(1, 1, 1), *lstm, output=2)
    with raises("UNIMPLEMENTED", "its output 'i'"):
        gradients("LSTMBlockCell", ones(1, 1), *lstm)
    with raises("UNIMPLEMENTED", "only through 'h', but its output 'r'"):
        gradients("GRUBlockCell", ones(1, 1), ones(1, 1), ones(2, 2), ones(2, 1), ones(2), ones(1))


PIXEL, IMAGE = ones(1, 1, 1, 1), ones(1, 2, 2, 1)
POOL = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "VALID"}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("_SplitTo", [ones(3), 0, [[2], [2]]], {}, "piece 1"),
        ("_SplitTo", [ones(2, 2), 0, [[1, 2], [1, 3]]], {}, "piece 1"),
        ("_Unslice", [ones(2), [2], [3]], {}, r"size\[0\] = 2"),
        ("_Unpad", [ones(2), [[2, 1]]], {}, "cannot take"),
        ("_Ungather", [ones(2), [0], 0, [3]], {}, "slices must have shape"),
        ("_Ungather", [ones(1), [3], 0, [3]], {}, "indices"),
        (
            "_SumImagePatches",
            [PIXEL, [1, 2, 2, 1]],
            {**WINDOW, "ksizes": [1, 2, 2, 1]},
            "patches must",
        ),
        ("Dilation2DBackpropInput", [IMAGE, ones(1, 1, 1), PIXEL], WINDOW, "out_backprop must"),
        ("MaxPoolGradGrad", [IMAGE, PIXEL, PIXEL], POOL, "grad has shape"),
        ("FakeQuantWithMinMaxArgsGradient", [ones(1), ones(2)], {}, "gradients has shape"),
        ("_RecolorGrad", [ones(3), 0.0, ones(6)], {"change": "AdjustHue"}, "grads has shape"),
        (
            "_ImageProjectiveTransformGrad",
            [PIXEL, ones(1, 8), [2, 2], [1, 2, 2, 1]],
            {"interpolation": "NEAREST"},
            "grads must have shape",
        ),
    ],
)
def test_backward_ops_check_their_inputs(op, inputs, attrs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op(op, *inputs, **attrs)
