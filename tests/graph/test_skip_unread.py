"""A product that is only waited for does not run."""

import numpy as np
import pytest

import thaw
from tests.support.control_flow import functional_while
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import assert_near, normal

FEEDS = {"x:0": normal(3, 3)}


def has_product(g, fetches):
    nodes = thaw.profile(g.session(), fetches, FEEDS, runs=1).nodes
    return any(node.name.endswith("product") for node in nodes)


def awaiting(then):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    product = g.op("MatMul", x, x, name="product")
    return g, product, g.op("Neg", x, control=[then(g, product)])


@pytest.mark.parametrize(
    "then", [lambda g, y: y, lambda g, y: g.op("AddN", [g.op("Reshape", y, [9])] * 2)]
)
def test_it_runs_only_where_it_is_read_or_asked_for(then):
    g, product, y = awaiting(then)
    assert not has_product(g, y)
    assert_near(g.session().run(y, FEEDS), -FEEDS["x:0"])
    assert has_product(g, [y, product]) and has_product(g, [y, "product"])


def test_a_check_of_its_result_keeps_it():
    g, _, y = awaiting(lambda g, y: g.op("CheckNumerics", y, message="spoilt"))
    with raises("INVALID_ARGUMENT", "spoilt"):
        g.session().run(y, {"x:0": np.full((2, 2), 1e30, np.float32)})


def test_what_it_waits_for_still_comes_first():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    variable = g.op("VariableV2", shape=[3, 3], dtype="float32")
    product = g.op("MatMul", g.op("Assign", variable, x), x, name="product")
    read = g.op("Identity", variable, control=[product])
    assert not has_product(g, read)
    assert_near(g.session().run(read, FEEDS), FEEDS["x:0"])


def test_a_sum_that_a_loop_makes_for_nobody():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)

    def body(f, step, x, total):
        return f.op("Sin", x), f.op("AddV2", total, f.op("MatMul", x, x, name="product"))

    *_, y, total = functional_while(g, g, "loop", [g.const(0), g.const(2), x, x], body)
    y = g.op("Identity", y, control=[g.op("Identity", total)])
    assert not has_product(g, y) and has_product(g, [y, total])
    assert_near(g.session().run(y, FEEDS), np.sin(np.sin(FEEDS["x:0"])))
