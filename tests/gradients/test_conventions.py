"""Gradients at kinks, ties and singularities, where finite differences say nothing."""

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises


def gradients(build, *values):
    """Of the sum of what `build` returns, with respect to each value."""
    g = GraphBuilder()
    feeds = {g.placeholder(f"x{i}", np.float64): np.float64(v) for i, v in enumerate(values)}
    y = build(g, *feeds)
    graph = g.graph()
    return thaw.Session(graph).run(graph.gradients([y], list(feeds)), feeds)


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("Abs", [[-2, 0]], [[-1, 0]]),
        ("Relu", [[0, 1]], [[0, 1]]),
        ("Relu6", [[0, 3, 6]], [[0, 1, 0]]),
        ("Maximum", [[1, 1], [1, 2]], [[1, 0], [0, 1]]),
        ("Minimum", [[1, 2], [1, 1]], [[1, 0], [0, 1]]),
        ("ClipByValue", [[-1, 0, 1, 2, 3], 0, 1], [[0, 1, 1, 0, 0], 1, 2]),
        ("Pow", [[-3, 0], 2], [[-6, 0], 0]),
        ("DivNoNan", [1, 0], [0, 0]),
        ("Xdivy", [0, 0], [0, 0]),
        ("Xlogy", [0, 0], [0, 0]),
    ],
)
def test_kinks(op, inputs, expected):
    for got, want in zip(gradients(lambda g, *x: g.op(op, *x), *inputs), expected, strict=True):
        np.testing.assert_array_equal(got, want)


def test_ties_share_the_gradient_of_a_maximum():
    (dx,) = gradients(lambda g, x: g.op("Max", x, 0), [3, 1, 3])
    np.testing.assert_array_equal(dx, [0.5, 0, 0.5])


def test_a_running_log_sum_does_not_overflow():
    (dx,) = gradients(lambda g, x: g.op("CumulativeLogsumexp", x, 0), [-1000, -1000, 1000])
    np.testing.assert_allclose(dx, [1.5, 0.5, 1])


def test_check_numerics_checks_the_gradient_too():
    with raises("INVALID_ARGUMENT", r"here \(in the gradient\).*Inf"):
        gradients(lambda g, x: g.op("Sqrt", g.op("CheckNumerics", x, message="here")), [0])


@pytest.mark.parametrize(("op", "basis"), [("Qr", 0), ("Svd", 1)])
def test_columns_that_are_not_unique_have_no_gradient(op, basis):
    with raises("UNIMPLEMENTED", "2 columns that full_matrices adds"):
        gradients(lambda g, x: g.op(op, x, full_matrices=True)[basis], [[1], [2], [3]])
