"""What finite differences cannot show: time, ties and refusals."""

import time

import numpy as np
import pytest

import thaw
from tests.support.control_flow import functional_while
from tests.support.graphs import GraphBuilder, raises

ITEM = {"element_dtype": np.float32}


def gradient(g, y, x, value):
    graph = g.graph()
    (name,) = graph.gradients([y], [x])
    return thaw.Session(graph).run(name, {x: value})


@pytest.mark.unsanitized
def test_a_loop_over_lists_takes_linear_time():
    def body(f, i, inputs, outputs):
        item = f.op("TensorListGetItem", inputs, i, -1, **ITEM)
        for _ in range(2):
            outputs = f.op("TensorListPushBack", outputs, item)
        return [inputs, outputs]

    steps = 30_000  # Copying a list or its gradient in each step takes many times the limit.
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    lists = [g.op("TensorListFromTensor", x, -1), g.op("EmptyTensorList", -1, -1, **ITEM)]
    outputs = functional_while(g, g, "loop", [g.const(0), g.const(steps), *lists], body)[3]
    y = g.op("TensorListStack", outputs, -1, **ITEM)
    start = time.process_time()
    np.testing.assert_array_equal(gradient(g, y, x, np.ones(steps, np.float32)), [2] * steps)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(("op", "more"), [("SegmentMax", []), ("UnsortedSegmentMax", [2])])
def test_ties_share_the_gradient_of_a_segment(op, more):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = g.op(op, x, [0, 0, 0, 1], *more)
    np.testing.assert_array_equal(gradient(g, y, x, np.float32([2, 1, 2, 0])), [0.5, 0, 0.5, 1])


def test_the_ctc_loss_has_no_second_derivative():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    loss = g.op("CTCLoss", x, [[0, 0]], [0], [2])[0]
    graph = g.graph()
    first = graph.gradients([loss], [x])
    with raises("UNIMPLEMENTED", "no second derivative"):
        thaw.Session(graph).run(graph.gradients(first, [x]), {x: np.ones((2, 1, 2), np.float32)})


def test_the_gradient_array_of_a_tensor_array_is_not_differentiated():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    array, flow = g.op("TensorArrayV3", 1, dtype=np.float32)
    flow = g.op("TensorArrayWriteV3", array, 0, x, flow)
    other, _ = g.op("TensorArrayGradV3", array, flow, source="s")
    y = g.op("TensorArrayReadV3", other, 0, flow, dtype=np.float32)
    with raises("NOT_FOUND", "TensorArrayGradV3"):
        gradient(g, y, x, np.float32(1))
