"""A chain of elementwise ops must give what its nodes would, for any shapes."""

import numpy as np
import pytest

import thaw
from tests.graph.test_product_passes import floats
from tests.support.control_flow import cond, while_loop
from tests.support.graphs import GraphBuilder, raises, schemas

UNARY = ["Abs", "Ceil", "Elu", "Erf", "Exp", "Floor", "Log", "Neg", "Reciprocal", "Relu", "Relu6"]
UNARY += ["Round", "Rsqrt", "Sigmoid", "Softplus", "Sqrt", "Square", "Tanh"]
BINARY = ["Add", "AddV2", "Div", "Maximum", "Minimum", "Mul", "Pow", "RealDiv", "Sub"]
BINARY += ["SquaredDifference", "ReluGrad", "SigmoidGrad", "TanhGrad"]


def feed(g, **values):
    return {g.placeholder(name, np.float32): value for name, value in values.items()}


def check(g, fetches, feeds, nodes):
    """Where the chains leave `nodes` nodes that compute."""
    session = g.session(threads=2, gpus="none")
    wanted = g.session(optimize=False).run(fetches, feeds)
    for got, want in zip(session.run(fetches, feeds), wanted):
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-6, strict=True)
    assert len(thaw.profile(session, fetches, feeds, runs=1).nodes) == nodes


def lstm_cell(g, gates, c, axis):
    i, j, f, o = g.op("Split", axis, gates, num_split=4, name="split")
    kept = g.op("Mul", c, g.op("Sigmoid", g.op("AddV2", f, 1.0)), name="kept")
    c = g.op("AddV2", kept, g.op("Mul", g.op("Sigmoid", i), g.op("Tanh", j)))
    return [c, g.op("Mul", g.op("Tanh", c), g.op("Sigmoid", o))]


def test_each_op_keeps_its_meaning_at_the_extremes():
    allowed = schemas()["_ElementwiseChain"]["attrs"]["ops"]["allowed"]
    assert set(allowed) == {*UNARY, *BINARY, "AddN", "Split", "Sum"}
    values = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 0.5, -2.5, 3, 7, 100])
    g = GraphBuilder()
    x, y = feeds = feed(g, x=values.repeat(10), y=np.tile(values, 10))
    x = g.op("Neg", x)
    results = [g.op(op, x) for op in UNARY[:9]] + [g.op(op, x, y) for op in BINARY]
    check(g, results, feeds, nodes=1)
    results = [g.op(op, x) for op in UNARY[9:]] + [g.op("AddN", [x, y, x, y])]
    check(g, results, feeds, nodes=1)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1, 128), 1),
        ((70, 40), -1),
        ((3, 1), 1),
        ((2000, 1), 1),
        ((150, 7), 1),
        ((3, 1500), 1),
        ((2, 5, 33), 1),
        ((5, 3), 0),
        ((0, 8), 1),
        ((3, 0), 1),
    ],
)
def test_a_cell_with_its_split_is_one_node(shape, axis):
    whole = list(shape)
    whole[axis] *= 4
    g = GraphBuilder()
    feeds = feed(g, gates=floats(*whole), c=floats(*shape))
    check(g, lstm_cell(g, *feeds, axis), feeds, nodes=1)


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("axis", [2, -1, 1])
@pytest.mark.parametrize(
    "shape",
    [
        (4, 50, 100),
        (3, 301, 40),
        (40, 1, 32),
        (700, 3, 14),
        (1, 1, 64),
        (300, 3, 2),
        (2, 3, 1100),
        (2, 900, 5),
        (2, 3, 0),
        (2, 1, 1),
    ],
)
def test_broadcasts_and_a_sum_are_one_node(shape, axis, keep_dims):
    batch, frames, units = shape
    g = GraphBuilder()
    keys, query, seen = feeds = feed(
        g, keys=floats(*shape), query=floats(batch, 1, units), seen=floats(batch, frames, 1)
    )
    bias = g.op("Mul", g.op("Exp", seen), floats(units))
    energy = g.op("Tanh", g.op("AddV2", g.op("AddV2", keys, query), bias))
    terms = g.op("Mul", energy, floats(units, seed=1))
    check(g, [g.op("Sum", terms, axis, keep_dims=keep_dims)], feeds, nodes=1)


def test_one_plan_serves_changing_shapes():
    g = GraphBuilder()
    x, y = feed(g, x=None, y=None)
    result = g.op("Sub", g.op("Square", x), g.op("Neg", y))
    session = g.session()
    for a, b in [((2, 3), (3,)), ((), (4,)), ((5, 1), (1, 40)), ((), ()), ((2, 3), (3,))]:
        a, b = floats(*a), floats(*b, seed=1)
        np.testing.assert_array_equal(session.run(result, {x: a, y: b}), a * a + b, strict=True)


def test_an_input_is_not_overwritten_while_a_later_step_needs_it():
    g = GraphBuilder()
    x, wide = feeds = feed(g, x=floats(3, 40), wide=floats(2, 3, 40))
    x = g.op("Sin", x)
    first = g.op("Neg", x)
    check(g, [first, g.op("Mul", first, x)], feeds, nodes=2)
    check(g, [first, g.op("Mul", g.op("AddV2", first, wide), x)], feeds, nodes=2)


def test_an_error_names_the_node_at_fault():
    g = GraphBuilder()
    gates, c = feed(g, gates=None, c=None)
    results = lstm_cell(g, gates, c, 1)
    session = g.session()
    with raises("INVALID_ARGUMENT", r"node 'kept' \(Mul\): .*cannot be broadcast"):
        session.run(results, {gates: floats(2, 12), c: floats(2, 4)})
    with raises("INVALID_ARGUMENT", r"node 'split' \(Split\): .*split evenly"):
        session.run(results, {gates: floats(2, 13), c: floats(2, 3)})
    total = g.op("AddN", [g.op("Neg", gates), c], name="total")
    with raises("INVALID_ARGUMENT", r"node 'total' \(AddN\): .*same shape"):
        g.session().run(total, {gates: floats(2, 3), c: floats(1, 3)})


def test_a_chain_does_not_wait_for_a_loop_that_needs_part_of_it():
    g = GraphBuilder()
    (x,) = feeds = feed(g, x=floats(3))
    early = g.op("Tanh", g.op("Neg", x))
    _, steady, moved = while_loop(
        g,
        lambda frame, i, *_: g.op("Less", i, frame(2)),
        lambda frame, i, a, b: [g.op("AddV2", i, frame(1)), g.op("Sin", a), g.op("Sin", b)],
        [g.const(0), x, early],
    )
    check(g, [g.op("Mul", early, steady), moved], feeds, nodes=6)


def test_a_chain_reads_a_reference_variable_before_it_is_written():
    g = GraphBuilder()
    v = g.op("VariableV2", dtype=np.float32, shape=[2])
    setup = g.op("Assign", v, np.float32([1, 2]))
    result = g.op("Sub", g.op("Neg", v), g.op("AssignAdd", v, np.float32([10, 10])))
    session = g.session()
    session.run(setup)
    np.testing.assert_array_equal(session.run(result), [-12, -14])


def test_a_branch_that_is_not_taken_raises_nothing():
    g = GraphBuilder()
    (x,) = feeds = feed(g, x=floats(3))
    taken = g.placeholder("taken", bool)
    result = cond(
        g,
        taken,
        lambda y: g.op("Exp", g.op("Neg", y)),
        lambda y: g.op("Exp", g.op("Mul", y, floats(2))),
        g.op("Neg", x),
    )
    got = g.session().run(result, feeds | {taken: True})
    np.testing.assert_allclose(got, np.exp(feeds[x]), rtol=1e-6)


@pytest.mark.parametrize(
    ("ops", "arguments", "results"),
    [
        (["Neg"], [1, 0, 0, 0], [1]),
        (["Mul"], [0, -1, 0, 0], [1]),
        (["Neg"], [0], [1]),
        (["Neg"], [0, 0, 0, 0], [0]),
        (["Sum"], [0, 0, 0, 0], [1]),
        (["Split", "Neg"], [0, 0, 0, 0, 1, 0, 0, 0], [2]),
    ],
)
def test_a_malformed_chain_in_a_file_is_refused(ops, arguments, results):
    g = GraphBuilder()
    (x,) = feeds = feed(g, x=floats(4))
    outputs = g.op(
        "_ElementwiseChain", [x], M=1, ops=ops, names=ops, arguments=arguments, results=results
    )
    with raises("INVALID_ARGUMENT", "_ElementwiseChain"):
        g.session().run(outputs, feeds)


def test_a_value_whose_shape_alone_a_gradient_needs_is_not_stored():
    g = GraphBuilder()
    x, *terms = (g.placeholder(name, np.float32) for name in "xab")
    for term in terms:
        x = g.op("AddV2", x, term, name=f"plus_{term[0]}")
    y = g.op("Tanh", x)
    graph = g.graph()
    gradients = graph.gradients(str(y), ["a:0", "b:0"])
    feeds = {"x:0": floats(500, 1), "a:0": floats(500), "b:0": floats(1, 1)}
    wanted = thaw.Session(graph, optimize=False).run(gradients, feeds)
    session = thaw.Session(graph, gpus="none")
    for got, want in zip(session.run(gradients, feeds), wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6, strict=True)
    peak = thaw.memory(graph, gradients, feeds=feeds, gpus="none", measure=True).devices[0]
    assert peak.measured_bytes < 2.5 * 500 * 500 * 4
    with raises("INVALID_ARGUMENT", "'plus_a'"):
        session.run(gradients, feeds | {"x:0": floats(3)})
