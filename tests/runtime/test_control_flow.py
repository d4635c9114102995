"""Loops, conditionals and calls, in both of TensorFlow's forms."""

import numpy as np
import pytest

from tests.support.control_flow import cond, functional_while, while_loop
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import Variable

I32 = np.int32


def count_to(g, limit, step, outer=None):
    """Returns the sum of `step(frame, i)` for i below `limit`."""
    return while_loop(
        g,
        lambda frame, i, _: g.op("Less", i, frame(limit)),
        lambda frame, i, total: [g.op("Add", i, frame(1)), g.op("Add", total, step(frame, i))],
        [(outer or g.const)(0)] * 2,
        outer,
    )[1]


@pytest.mark.parametrize("limit", [0, 1, 5])
def test_tf1_loop(optimize, limit):
    g = GraphBuilder()
    n = g.placeholder("n", I32)
    total = count_to(g, n, lambda _, i: g.op("Mul", i, i))
    assert g.session(optimize=optimize).run(total, {n: limit}) == sum(i * i for i in range(limit))


def test_tf1_loop_in_a_loop_with_a_conditional(optimize):
    g = GraphBuilder()
    n = g.placeholder("n", I32)

    def signed(frame, j):
        is_odd = g.op("Equal", g.op("FloorMod", j, frame(2)), frame(1))
        return cond(g, is_odd, lambda x: g.op("Neg", x), lambda x: g.op("Square", x), j)

    total = count_to(g, n, lambda frame, i: count_to(g, i, signed, frame))
    want = sum(-j if j % 2 else j * j for i in range(7) for j in range(i))
    assert g.session(optimize=optimize).run(total, {n: 7}) == want


def test_tf1_loop_in_a_branch_not_taken(optimize):
    g = GraphBuilder()
    p, n = g.placeholder("p", bool), g.placeholder("n", I32)
    y = cond(g, p, lambda x: count_to(g, x, lambda _, i: i), lambda x: g.op("Neg", x), n)
    session = g.session(optimize=optimize)
    assert [session.run(y, {p: taken, n: 4}) for taken in (True, False, True)] == [6, -4, 6]


def test_frame_without_a_loop_condition(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", I32)
    y = g.op("Exit", g.op("Neg", g.op("Enter", x, frame_name="once")))
    assert g.session(optimize=optimize).run(y, {x: 3}) == -3


def test_merge_of_unrelated_switches_is_dead_only_if_both_are(optimize):
    g = GraphBuilder()
    p, q = g.placeholder("p", bool), g.placeholder("q", bool)
    value, index = g.op("Merge", [g.op("Switch", 10, p)[1], g.op("Switch", 20, q)[1]])
    y = g.op("Neg", value, name="y")
    session = g.session(optimize=optimize)
    assert session.run([y, index], {p: True, q: False}) == [-10, 0]
    assert session.run([y, index], {p: False, q: True}) == [-20, 1]
    with raises("INVALID_ARGUMENT", "cannot fetch 'y:0'.*branch that was not taken"):
        session.run(y, {p: False, q: False})


def test_control_trigger_runs_after_a_dead_node(optimize):
    g = GraphBuilder()
    dead = g.op("Identity", g.op("Switch", 1, False)[1])
    y = g.const(5, control=[g.op("ControlTrigger", control=[dead])])
    assert g.session(optimize=optimize).run(y) == 5


def test_error_of_a_constant_branch_waits_until_it_runs(optimize):
    g = GraphBuilder()
    p = g.placeholder("p", bool)
    y = cond(g, p, lambda x: g.op("FloorDiv", x, 0, name="bad"), lambda x: x, g.const(7))
    session = g.session(optimize=optimize)
    assert session.run(y, {p: False}) == 7
    with raises("INVALID_ARGUMENT", "node 'bad'"):
        session.run(y, {p: True})


def test_tensor_inside_a_loop_cannot_be_fetched():
    g = GraphBuilder()
    count_to(g, 3, lambda _, i: g.op("Neg", i, name="inner"))
    with raises("INVALID_ARGUMENT", "'inner:0'.*inside loop"):
        g.session().run("inner:0")


def unary_function(g, name, op):
    with g.function(name, [I32]) as f:
        f.returns(f.op(op, f.inputs[0]))
    return f


@pytest.mark.parametrize(
    ("condition", "want"),
    [(True, -3), (False, 9), (I32(2), -3), (0.0, 9), (b"", 9), (np.zeros(2), -3), (np.zeros(0), 9)],
)
def test_if_takes_any_tensor_as_its_condition(optimize, condition, want):
    g = GraphBuilder()
    negate, square = unary_function(g, "negate", "Neg"), unary_function(g, "square", "Square")
    (y,) = g.op("If", g.const(condition), [g.const(3)], then_branch=negate, else_branch=square)
    assert g.session(optimize=optimize).run(y) == want


def test_case_takes_its_last_branch_for_an_index_out_of_range(optimize):
    g = GraphBuilder()
    index = g.placeholder("index", I32)
    branches = [unary_function(g, op.lower(), op) for op in ("Neg", "Square", "Sign")]
    (y,) = g.op("Case", index, [g.const(3)], branches=branches, Tout=[I32])
    session = g.session(optimize=optimize)
    assert [session.run(y, {index: i}) for i in (0, 1, 2, 3, -1)] == [-3, 9, 1, 1, 1]


def test_nested_whiles_with_a_call(optimize):
    g = GraphBuilder()
    n = g.placeholder("n", I32)
    square = unary_function(g, "square", "Square")

    def inner(f, j, total):
        return [f.op("AddV2", total, f.op("PartitionedCall", [j], f=square)[0])]

    def outer(f, i, total):
        return [functional_while(g, f, "inner", [f.const(0), i, total], inner)[2]]

    _, limit, total = functional_while(g, g, "outer", [g.const(0), n, g.const(0)], outer)
    want = sum(j * j for i in range(6) for j in range(i))
    assert g.session(optimize=optimize).run([total, limit], {n: 6}) == [want, 6]


def test_effects_in_a_while_run_though_no_result_needs_them(optimize):
    g = GraphBuilder()
    v = Variable(g, "resource", I32(0))

    def body(f, i, handle):
        f.op("AssignAddVariableOp", handle, i)
        return [handle]

    handle = functional_while(g, g, "loop", [g.const(0), g.const(5), v.handle], body)[2]
    after = g.op("ReadVariableOp", handle, dtype=I32)
    session = g.session(optimize=optimize)
    session.run(v.initializer)
    assert [session.run(after), session.run(after)] == [10, 20]


def test_loop_appends_to_a_list(optimize):
    g = GraphBuilder()
    n = g.placeholder("n", I32)
    empty = g.op("EmptyTensorList", -1, -1, element_dtype=I32)
    _, _, full = functional_while(
        g, g, "loop", [g.const(0), n, empty], lambda f, i, x: [f.op("TensorListPushBack", x, i)]
    )
    y = g.op("TensorListStack", full, -1, element_dtype=I32)
    session = g.session(optimize=optimize, gpus="none")
    # Copying the list in each iteration would take minutes at this length.
    for length in (3, 200_000, 2):
        np.testing.assert_array_equal(session.run(y, {n: length}), np.arange(length))


def test_error_in_a_loop_names_node_function_loop_and_shapes(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = functional_while(
        g,
        g,
        "loop",
        [g.const(0), g.const(2), x],
        lambda f, _, x: [f.op("MatMul", x, x, name="product")],
    )[2]
    session = g.session(optimize=optimize)
    where = r"node 'product' \(MatMul\), in function 'loop_body' called by 'loop', in loop 'loop'"
    with raises("INVALID_ARGUMENT", where + r".*float32\[2,3\], float32\[2,3\]"):
        session.run(y, {x: np.ones((2, 3))})
    np.testing.assert_array_equal(session.run(y, {x: np.ones((2, 2))}), np.full((2, 2), 8))


def test_recursion_is_refused():
    g = GraphBuilder()
    with g.function("again", [I32]) as f:
        f.returns(f.inputs[0])
        f.returns(*f.call(f, f.inputs[0]))
    y = g.call(f, 1)
    with raises("UNIMPLEMENTED", "'again' calls itself"):
        g.session().run(y)


def test_deep_chain_needs_no_stack(optimize):
    g = GraphBuilder()
    y = x = g.placeholder("x", I32)
    for _ in range(20_001):
        y = g.node("Neg", y, T=I32)
    assert g.session(optimize=optimize).run(y + ":0", {x: 1}) == -1
