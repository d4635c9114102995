"""Choosing between a Keras layer's standard function and its cuDNN twin."""

import numpy as np
import pytest

import thaw
from tests.support.cases import SharedCase
from tests.support.gpu import GPU, assert_same
from tests.support.graphs import GraphBuilder
from tests.support.numeric import normal

F32 = np.float32
SHAPES = {"x": (1, -1, 2), "h": (-1, 4), "w": (2, 12), "r": (4, 12), "b": (2, 12)}
ARGUMENTS = dict.fromkeys(SHAPES, F32)
FEEDS = {
    f"{name}:0": normal(*(5 if size < 0 else size for size in shape), seed=seed)
    for seed, (name, shape) in enumerate(SHAPES.items())
}
STANDARD, TWIN = 1, 2
RIGHT_ORDER, WRONG_ORDER = (1, 0, 2), (0, 1, 2)


def standard_step(f):
    """Keras's gates are update, reset and candidate."""
    x, h, w, r, b = f.inputs
    (a_z, a_r, a_n), (r_z, r_r, r_n) = (
        f.op("Split", 1, f.op("BiasAdd", f.op("MatMul", value, matrix), bias), num_split=3)
        for value, matrix, bias in zip([f.op("Squeeze", x), h], [w, r], f.op("Unpack", b, num=2))
    )
    update, reset = (f.op("Sigmoid", f.op("AddV2", *terms)) for terms in [(a_z, r_z), (a_r, r_r)])
    new = f.op("Tanh", f.op("AddV2", a_n, f.op("Mul", reset, r_n)))
    return f.op("AddV2", new, f.op("Mul", update, f.op("Sub", h, new)))


def cudnn_step(f, order):
    x, h, w, r, b = f.inputs
    pieces = []
    for value in (
        f.op("Transpose", w, [1, 0]),
        f.op("Transpose", r, [1, 0]),
        *f.op("Unpack", b, num=2),
    ):
        gates = f.op("Split", 0, value, num_split=3)
        pieces += [f.op("Reshape", gates[gate], [-1]) for gate in order]
    params = f.op("ConcatV2", pieces, 0)
    return f.op(
        "Squeeze", f.op("CudnnRNN", x, f.op("ExpandDims", h, 0), 0.0, params, rnn_mode="gru")[1]
    )


def layer(order=RIGHT_ORDER, shapes=True, backward_twin=True):
    """Each function returns h, an output on which the two differ, and which of them has run."""
    g = GraphBuilder()
    inputs = [g.placeholder(name, F32) for name in SHAPES]
    functions = {}

    def function(role, device, arguments, **attrs):
        f = functions[role, device] = g.function(f"f{len(functions)}", arguments)
        f.attrs = {"api_implements": "layer", "api_preferred_device": device, **attrs}
        if shapes and role == "plain":
            f.attrs["_input_shapes"] = list(SHAPES.values())
        return f

    for device, which in ("CPU", STANDARD), ("GPU", TWIN):
        for role, attrs in ("plain", {}), ("forward", {"backward_function_name": "any"}):
            f = function(role, device, ARGUMENTS, **attrs)
            h = standard_step(f) if which == STANDARD else cudnn_step(f, order)
            saved = [h] * which + list(f.inputs) if role == "forward" else []
            f.returns(h, f.op("Mul", h, F32(which)), F32(which), *saved)
        if which == STANDARD or backward_twin:
            f = function("backward", device, [F32] * (8 + which), forward_function_name="any")
            arguments = [*f.inputs[-5:], *f.inputs[:3]]
            f.returns(
                *f.op("SymbolicGradient", arguments, f=functions["plain", device], Tout=[F32] * 5)
            )
    calls = {
        role: lambda *args, f=functions[role, "CPU"], **options: g.op(
            "PartitionedCall", args, f=f, **options
        )
        for role in ("plain", "forward", "backward")
    }
    return g, inputs, calls


def which_ran(graph, marker, fetches, gpus=GPU):
    """Whichever it was, the results must be those of the CPU."""
    which, results = thaw.Session(graph, gpus=gpus).run([marker, fetches], FEEDS)
    assert_same(results, thaw.Session(graph, gpus="none").run(fetches, FEEDS), 1e-4)
    return which


@pytest.mark.parametrize(
    "options, device, gpus, fetched, expected",
    [
        ({}, "", GPU, 1, TWIN),
        ({}, "/gpu:0", GPU, 1, TWIN),
        ({}, "/cpu:0", GPU, 1, STANDARD),
        ({}, "", "none", 1, STANDARD),
        ({}, "", GPU, 2, STANDARD),
        ({"order": WRONG_ORDER}, "", GPU, 1, STANDARD),
        ({"shapes": False}, "", GPU, 1, STANDARD),
    ],
)
def test_the_choice(options, device, gpus, fetched, expected):
    g, inputs, calls = layer(**options)
    results = calls["plain"](*inputs, device=device)
    assert which_ran(g.graph(), results[2], results[:fetched], gpus) == expected


@pytest.mark.parametrize("device, expected", [("", TWIN), ("/cpu:0", STANDARD)])
def test_a_nested_call_inherits_its_pin(device, expected):
    g, inputs, _ = layer()
    with g.function("model", ARGUMENTS) as f:
        f.returns(*f.call(g._functions[0], *f.inputs)[::2])
    h, marker = g.call(f, *inputs, device=device)
    assert which_ran(g.graph(), marker, h) == expected


def test_gradients_pass_through_the_twin_but_second_ones_need_the_standard_function():
    g, inputs, calls = layer()
    h, _, marker = calls["plain"](*inputs)
    graph = g.graph()
    first = graph.gradients(h, inputs)
    assert which_ran(graph, marker, first) == TWIN
    assert which_ran(graph, marker, graph.gradients(first[0], inputs[2])) == STANDARD


@pytest.mark.parametrize(
    "options, device, reads_saved, expected",
    [
        ({}, "", False, TWIN),
        ({}, "", True, STANDARD),
        ({}, "/cpu:0", False, STANDARD),
        ({"backward_twin": False}, "", False, STANDARD),
        ({"order": WRONG_ORDER}, "", False, STANDARD),
    ],
)
def test_forward_and_backward_functions_turn_together(options, device, reads_saved, expected):
    g, inputs, calls = layer(**options)
    h, other, marker, *saved = calls["forward"](*inputs)
    gradients = calls["backward"](h, g.op("ZerosLike", other), F32(0), *saved, device=device)
    assert which_ran(g.graph(), marker, [*gradients, *saved[:reads_saved]]) == expected


@pytest.mark.parametrize("name", ["keras_cudnn_lstm", "keras_cudnn_gru_masked"])
def test_saved_keras_models(name, tmp_path):
    case = SharedCase(f"speech/{name}", tmp_path)
    session = case.session(gpus=GPU)
    case.check(session)
    placement = session.placement()
    assert [placement[node] for node in placement if node.endswith("/CudnnRNNV3")] == ["GPU:0"] * 2


@pytest.mark.parametrize("name", ["keras_cudnn_lstm", "keras_cudnn_gru_masked"])
def test_gradients_of_saved_keras_models(name, tmp_path):
    case = SharedCase(f"speech/{name}", tmp_path)
    feeds = case.feeds(case.steps[0])
    gradients = case.graph.gradients(case.steps[0]["fetches"], list(feeds))
    session = case.session(gpus=GPU)
    assert_same(session.run(gradients, feeds), case.session(gpus="none").run(gradients, feeds))
    assert any(node.endswith("/CudnnRNNV3") for node in session.placement())
