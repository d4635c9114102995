"""What `graph.gradients` does with variables, functions, and paths that it cannot follow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.control_flow import functional_while
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable

F32 = np.float32


def test_open_session_sees_gradients_and_none_where_none_flows():
    g = GraphBuilder()
    x, unused, count = (g.placeholder(n, t) for n, t in [("x", F32), ("u", F32), ("n", np.int32)])
    stopped = g.op("Neg", x)
    y = g.op("Mul", g.op("Square", x), g.op("StopGradient", stopped))
    graph = g.graph()
    session = thaw.Session(graph)
    assert session.run(y, {x: 3}) == -27
    dx, *others = graph.gradients([y, y], [x, unused, count, stopped])
    assert others == [None] * 3
    assert session.run(dx, {x: 3}) == -36
    (second,) = graph.gradients(dx, x)
    assert session.run([second, dx], {x: 3}) == [-12, -36]


def test_gradient_by_a_tensor_counts_only_its_own_readers():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    copy = g.op("Identity", x)
    y = g.op("AddV2", g.op("Mul", copy, 2.0), g.op("Mul", x, 5.0))
    graph = g.graph()
    assert thaw.Session(graph).run(graph.gradients(y, [copy, x]), {x: 1}) == [2, 7]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("optimize", [True, False])
def test_variable_with_dense_and_sparse_readers(kind, optimize):
    g = GraphBuilder()
    w = Variable(g, kind, np.ones((4, 2), F32))
    ids = g.placeholder("ids", np.int32)
    if kind == "resource":
        rows = g.op("ResourceGather", w.handle, ids, dtype=F32)
    else:
        rows = g.op("GatherV2", w.handle, ids, 0)
    square = g.op("Square", w.value)
    graph = g.graph()
    session = thaw.Session(graph, optimize=optimize)
    session.run(w.initializer)
    sparse, both = (graph.gradients(ys, w.handle)[0] for ys in ([rows], [rows, square]))
    got = session.run([sparse, both], {ids: [3, 0, 3]})
    assert_array_equal(got, np.float32([[1, 0, 0, 2], [3, 2, 2, 4]])[..., None].repeat(2, -1))


@pytest.mark.parametrize(("steps", "want"), [(0, [0, 0, 0, 0]), (3, [6, 3, 2, 0])])
def test_embedding_read_through_a_loop(steps, want):
    g = GraphBuilder()
    table = Variable(g, "resource", F32([1, 2, 3, 4]))

    def body(f, i, product, handle):
        return [f.op("Mul", product, f.op("ResourceGather", handle, i, dtype=F32)), handle]

    start = [g.const(0), g.const(steps), g.const(1.0), table.handle]
    y = functional_while(g, g, "loop", start, body)[2]
    graph = g.graph()
    session = thaw.Session(graph)
    session.run(table.initializer)
    assert session.run(graph.gradients(y, table.handle))[0].tolist() == want


def with_declared_gradient(g):
    """Adds `square`, whose gradient is declared to be 100 x."""
    with g.function("square", [F32]) as f:
        f.returns(f.op("Square", f.inputs[0]))
    with g.function("square_gradient", [F32, F32]) as gradient:
        gradient.returns(gradient.op("Mul", gradient.op("Mul", *gradient.inputs), 100.0))

    def load():
        declaration = (
            'library { gradient { function_name: "square" gradient_func: "square_gradient" }'
        )
        return thaw.load(g.text().replace("library {", declaration).encode())

    return f, load


def test_declared_gradient_is_used_inside_a_loop():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    square, load = with_declared_gradient(g)
    start = [g.const(0), g.const(2), x]
    y = functional_while(g, g, "loop", start, lambda f, _, x: f.call(square, x))[2]
    graph = load()
    assert thaw.Session(graph).run([y, *graph.gradients(y, x)], {x: 2}) == [16, 200 * 400]


def test_symbolic_gradient():
    g = GraphBuilder()
    x, seed = g.placeholder("x", F32), g.placeholder("seed", F32)
    square, load = with_declared_gradient(g)
    with g.function("power", [F32, np.int32]) as power:
        start = [power.const(0), power.inputs[1], power.inputs[0]]
        loop = functional_while(g, power, "loop", start, lambda f, _, x: [f.op("Square", x)])
        power.returns(loop[2])
    derived = g.op("SymbolicGradient", [x, g.const(2), seed], f=power, Tout=[F32, np.int32])
    declared = g.op("SymbolicGradient", [x, seed], f=square, Tout=[F32])
    got = thaw.Session(load()).run([*derived, *declared], {x: 3, seed: 0.5})
    assert_allclose(got, [0.5 * 4 * 27, 0, 150])


def test_every_op_without_a_gradient_is_listed():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.node("Mystery", x, name="mystery")
    y = g.op("AddV2", g.op("Mfcc", x, 16000, name="features"), "mystery", T=F32)
    graph = g.graph()
    before = repr(graph)
    with raises("NOT_FOUND", r"Mfcc, at node 'features'.*Mystery, at node 'mystery'.*unknown op"):
        graph.gradients(y, x)
    assert repr(graph) == before
    with raises("NOT_FOUND", r"node 'mystery' \(Mystery\): unknown op"):
        graph.gradients("mystery:0", x)


def test_second_gradient_of_a_loop_is_refused():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    start = [g.const(0), g.const(2), x]
    y = functional_while(g, g, "loop", start, lambda f, _, x: [f.op("Square", x)])[2]
    graph = g.graph()
    with raises("NOT_FOUND", "the gradient of a loop"):
        graph.gradients(graph.gradients(y, x), x)


def test_prevent_gradient_gives_its_reason():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    y = g.op("PreventGradient", x, message="not yet")
    with raises("INVALID_ARGUMENT", "forbids it. not yet"):
        g.graph().gradients(y, x)


def test_feeding_the_path_is_refused_and_feeding_beside_it_is_not():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.node("IteratorGetNext", name="batch", output_types=[F32])
    hidden = g.op("Mul", x, "batch", name="hidden")
    y = g.op("Square", hidden)
    graph = g.graph()
    (dx,) = graph.gradients(y, x)
    assert thaw.Session(graph).run(dx, {x: 1, "batch:0": 3}) == 18
    with raises("UNIMPLEMENTED", "cannot feed 'hidden'.*flows through it"):
        thaw.Session(graph).run(dx, {x: 1, hidden: 3})
