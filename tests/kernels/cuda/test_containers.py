"""Containers and gradients whose items are on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.gpu import GPU, assert_same
from tests.support.graphs import GraphBuilder, Typed, schemas

FLOAT = {"element_dtype": np.float32}
X = np.arange(900, dtype=np.float32).reshape(300, 3) % 11


def check_on_gpu(g, fetches, ops, feeds=None, **options):
    """Holds the results against the CPU's. Every node of those ops must run on the GPU."""
    with g.session(gpus=GPU, **options) as session:
        got = session.run(fetches, feeds)
        placement = session.placement()
    for op in ops.split():
        devices = {device for node, device in placement.items() if node.rsplit("_", 1)[0] == op}
        assert devices == {"GPU:0"}, op
    assert_same(got, g.session(gpus="none").run(fetches, feeds))


def test_no_op_drags_a_container_to_the_cpu():
    words = ("TensorArray", "TensorList", "Stack", "Optional", "Item", "Pieces", "_Rows", "_Accum")
    ops = [op for op in schemas() if any(word in op for word in words)]
    ops += ["_Tape", "_Push", "_Pop", "_SumHeld", "_NoGradient", "_DenseRows", "_UniqueRows"]
    ops.remove("_AccumulateProduct")  # Its pass runs only in a session without a GPU.
    devices = {op: {kernel["device"] for kernel in schemas()[op]["kernels"]} for op in ops}
    assert [op for op in ops if "GPU" not in devices[op]] == []


@pytest.mark.parametrize("optimize", [False, True])
def test_lists_mix_items_of_the_host_and_the_gpu_with_unset_ones(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    folded = g.op("TensorListResize", g.op("TensorListFromTensor", X[:2], [3]), 700)
    mixed = g.op("TensorListScatterIntoExistingList", folded, x, np.arange(1, 601, 2, np.int32))
    total = g.op("AddN", [folded, mixed, g.op("ZerosLike", mixed), mixed])
    fetches = [
        g.op("TensorListStack", mixed, [3], **FLOAT),
        g.op("TensorListStack", total, [3], **FLOAT),
        g.op("TensorListGather", mixed, np.int32([]), [3], **FLOAT),
        g.op("TensorListConcat", total, **FLOAT),
        *(g.op("TensorListGetItem", mixed, i, [3], **FLOAT) for i in range(3)),
    ]
    check_on_gpu(g, fetches, "TensorListStack AddN ZerosLike", {x: X}, optimize=optimize)


@pytest.mark.parametrize("optimize", [False, True])
def test_a_cpu_kernel_meets_the_items_that_an_earlier_run_left_on_the_gpu(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    kept = g.op("VarHandleOp", dtype="variant", shape=[])
    made = g.op("TensorListFromTensor", g.op("Neg", x), [3], name="made")
    store = g.op("AssignVariableOp", kept, made)
    cpu = {"device": "/cpu:0"}
    items = g.op("ReadVariableOp", kept, dtype="variant", **cpu)
    twice = g.op("AddN", [items, items, g.op("ZerosLike", items, **cpu)], **cpu)
    reads = [
        g.op("TensorListStack", twice, [3], **FLOAT, **cpu),
        g.op("TensorListConcat", items, **FLOAT, **cpu)[0],
        g.op("TensorListGetItem", items, 1, [3], **FLOAT, **cpu),
        g.op("TensorListPopBack", items, [3], **FLOAT, **cpu)[1],
    ]
    fetches = [g.op("Neg", read, **cpu) for read in reads]
    with g.session(gpus=GPU, optimize=optimize) as session:
        session.run(store, {x: X})
        assert session.placement()["made"] == "GPU:0"
        assert_same(session.run(fetches), [2 * X, X.ravel(), X[1], X[-1]])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "complex64"])
def test_gradients_of_rows_and_items(dtype):
    g = GraphBuilder()
    x = g.op("Identity", g.const(Typed(X[:4], dtype)))
    chunks = [g.op("_Rows", np.int32([3, 0, 3, 1]), x), g.op("_Rows", np.uint8([1, 1, 4, 3]), x)]
    rows = g.op("_SumHeld", [], [*chunks, g.op("_NoGradient")])
    items = g.op("_SumHeld", [], [g.op("_Items", [4, 1, 4, 0], x), g.op("_Items", [1, 2, 1, 1], x)])
    pieces = g.op("_DropItems", g.op("_Pieces", [1, 0, 2, 1], x), [2])
    kept = g.op("_TruncateItems", items, 4)
    accumulator = g.op("_Accumulator")
    added = [g.op("_Accumulate", accumulator, x) for _ in range(3)]
    like = {"T": dtype}
    fetches = [
        g.op("_DenseRows", rows, [6, 3], **like),
        g.op("_DenseRows", g.op("_NoGradient"), [6, 3], **like),
        g.op("_UniqueRows", rows, [6, 3], **like),
        g.op("_UniqueRows", g.op("_NoGradient"), [6, 3], **like),
        g.op("_RowsGrad", g.op("_Item", 0, x), [2, 2], [2, 3], **like),
        g.op("_TakeItems", kept, [4, 1, 3, 1], [4, 3], **like)[1],
        g.op("_TakePieces", pieces, [1, 0, 2, 1], [4, 3], **like)[1],
        *(g.op("_TakeItem", items, i, [3], **like)[1] for i in (3, 4)),
        g.op("_Accumulated", accumulator, [4, 3], control=added, **like),
        *(g.op("_SumTo", x, shape) for shape in ([4, 1], [3], [4, 3])),
    ]
    ops = "_DenseRows _UniqueRows _RowsGrad _TakeItems _TakePieces _TakeItem _Accumulated _SumTo"
    check_on_gpu(g, fetches, ops, optimize=False)


def test_the_gradient_of_a_loop_stays_on_the_gpu():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, [300, 3])
    state = {"i": np.int32, "h": np.float32, "items": "variant"}
    with g.function("goes_on", state) as test:
        test.returns(test.op("Less", test.inputs[0], 5))
    with g.function("step", state) as body:
        i, h, items = body.inputs
        item = body.op("TensorListGetItem", items, i, [3], **FLOAT)
        body.returns(body.op("AddV2", i, 1), body.op("Mul", h, item), items)
    start = [np.int32(0), np.float32([1, 2, 3]), g.op("TensorListFromTensor", x, [3])]
    h = g.op("While", start, cond=test, body=body)[1]
    graph = g.graph()
    (dx,) = graph.gradients([h], [x])
    with thaw.Session(graph, gpus=GPU) as session:
        got = session.run(dx, {x: X})
        on_cpu = [node for node, device in session.placement().items() if device != "GPU:0"]
        reasons = session.placement_reasons()
    assert [node for node in on_cpu if "for the host" not in reasons[node]] == []
    assert_array_equal(got, thaw.Session(graph, gpus="none").run(dx, {x: X}))
    assert got.any()
