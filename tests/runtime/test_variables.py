"""Ordering, aliasing, and variables that a plan takes as constants."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable


def update(g, kind, name, variable, value):
    """Adds Assign or AssignAdd for that kind of variable, and returns the node's name."""
    if kind == "resource":
        return g.op(name + "VariableOp", variable.handle, value)
    return g.op(name, variable.handle, value).node


@pytest.mark.parametrize("kind", KINDS)
def test_packed_weights_follow_every_assignment(optimize, kind):
    g = GraphBuilder()
    w = Variable(g, kind, np.zeros((3, 3), np.float32))
    x, new = g.placeholder("x", np.float32), g.placeholder("new", np.float32)
    y = g.op("MatMul", x, g.op("Neg", w.value))
    assign, add = (update(g, kind, name, w, new) for name in ("Assign", "AssignAdd"))
    session = g.session(optimize=optimize)
    with raises("FAILED_PRECONDITION", "has no value yet"):
        session.run(y, {x: np.eye(3)})
    weights = np.zeros((3, 3))
    for step in range(8):
        value = np.arange(9.0).reshape(3, 3) + step
        session.run(add if step % 2 else assign, {new: value})
        weights = weights + value if step % 2 else value
        np.testing.assert_array_equal(session.run(y, {x: np.eye(3)}), -weights)


@pytest.mark.parametrize("kind", KINDS)
def test_unordered_read_comes_before_the_write(optimize, kind):
    g = GraphBuilder()
    v = Variable(g, kind, np.float32(3))
    step = update(g, kind, "AssignAdd", v, g.const(1.0))
    loss = g.op("Square", g.op("Neg", v.value))
    session = g.session(optimize=optimize)
    session.run(v.initializer)
    assert [session.run([step, loss])[1] for _ in range(3)] == [9, 16, 25]


@pytest.mark.parametrize(("kind", "want"), [("reference", -4), ("resource", -3)])
def test_earlier_read_sees_an_update_only_through_a_reference(optimize, kind, want):
    g = GraphBuilder()
    v = Variable(g, kind, np.float32(3))
    step = update(g, kind, "AssignAdd", v, g.const(1.0, control=[v.value]))
    y = g.op("Neg", v.value, control=[step])
    session = g.session(optimize=optimize)
    session.run(v.initializer)
    assert session.run(v.value) == 3  # This plan takes it as a constant.
    assert session.run(y) == want
    assert session.run(v.value) == 4


@pytest.mark.parametrize("kind", KINDS)
def test_variable_shares_no_memory_with_feeds_or_results(optimize, kind):
    g = GraphBuilder()
    v = Variable(g, kind, np.zeros(2, np.float32))
    new = g.placeholder("new", np.float32)
    assign, add = (update(g, kind, name, v, new) for name in ("Assign", "AssignAdd"))
    session = g.session(optimize=optimize)
    fed = np.float32([1, 2])
    session.run(assign, {new: fed})
    fetched = session.run(v.value)
    fed += 10
    session.run(add, {new: [1, 1]})
    session.run(v.value)[:] = 0
    assert (fetched.tolist(), session.run(v.value).tolist()) == ([1, 2], [2, 3])


# Reading a reference variable races with its updates by design, as in TensorFlow.
@pytest.mark.parametrize(
    "kind", ["resource", pytest.param("reference", marks=pytest.mark.unsanitized)]
)
def test_threads_lose_no_update(kind):
    g = GraphBuilder()
    v = Variable(g, kind, np.zeros(1, np.int64))
    add = update(g, kind, "AssignAdd", v, g.const(np.ones(1, np.int64)))
    session = g.session()
    session.run(v.initializer)

    def work(_):
        seen = [session.run(add) or session.run(v.value)[0] for _ in range(300)]
        return seen == sorted(seen)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(6)))
    assert session.run(v.value)[0] == 1800
