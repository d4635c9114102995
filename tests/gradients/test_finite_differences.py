"""Every registered gradient, against central differences along random directions."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.gradients.case import is_differentiable
from tests.support.graphs import GraphBuilder, schemas

CASES = [
    case
    for file in sorted(Path(__file__).parent.glob("cases_*.py"))
    for case in importlib.import_module(f"tests.gradients.{file.stem}").CASES
]
# The step, and the error allowed relative to the size of the terms, by the least precise dtype.
DOUBLE, SINGLE = (1e-6, 1e-6), (1e-3, 1e-2)


def random_like(array, rng):
    noise = rng.standard_normal(np.shape(array))
    if array.dtype.kind == "c":
        noise = noise + 1j * rng.standard_normal(np.shape(array))
    return np.asarray(noise, array.dtype)


def build(case):
    """Returns the graph, the values of the inputs to differentiate by, and the outputs."""
    g = GraphBuilder()
    feeds = {}

    def feed(value):
        if isinstance(value, list):
            return [feed(item) for item in value]
        if not is_differentiable(value):
            return value
        x = g.placeholder(f"x{len(feeds)}", value.dtype)
        feeds[x] = np.asarray(value)
        return x

    ys = case.build(g, *(feed(v) if i in case.wrt else v for i, v in enumerate(case.inputs)))
    ys = [ys] if isinstance(ys, str) else list(ys)
    if case.outputs is not None:
        return g, feeds, [ys[i] for i in case.outputs]
    return g, feeds, [y for y in ys if y.dtype.startswith(("float", "complex", "double"))]


def weighted(g, tensors, values, rng):
    """Real tensors whose sum is a random linear function of `tensors`."""
    products = []
    for tensor, value in zip(tensors, values):
        product = g.op("Mul", tensor, g.const(random_like(value, rng)), T=value.dtype)
        is_complex = value.dtype.kind == "c"
        products.append(g.op("Real", product, Tout=value.real.dtype) if is_complex else product)
    return products


def gradients_of(graph, ys, feeds):
    return graph.gradients(ys, [getattr(x, "variable", x) for x in feeds])


def check(graph, feeds, ys, rng, precision):
    """Returns the gradients that exist, by name."""
    step, tolerance = precision
    session = thaw.Session(graph)
    gradients = dict(zip(feeds, gradients_of(graph, ys, feeds)))
    found = session.run({x: name for x, name in gradients.items() if name}, feeds)
    for x, value in feeds.items():
        direction = random_like(value, rng)
        ahead, behind = (
            session.run(ys, {**feeds, x: np.asarray(value + sign * step * direction, value.dtype)})
            for sign in (1, -1)
        )
        slopes = [(np.float64(a) - np.float64(b)) / (2 * step) for a, b in zip(ahead, behind)]
        gradient = found.get(x, np.zeros_like(value))
        assert (np.shape(gradient), gradient.dtype) == (value.shape, value.dtype), x
        terms = np.real(np.conj(gradient) * direction)
        scale = np.linalg.norm(terms) + sum(np.linalg.norm(slope) for slope in slopes) + 1e-2
        want = sum(slope.sum() for slope in slopes)
        assert abs(terms.sum() - want) <= tolerance * scale, f"{x}: {terms.sum()}, not {want}"
    return {gradients[x]: value for x, value in found.items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.ops[0])
def test_gradient(case):
    rng = np.random.default_rng(1)
    g, feeds, outputs = build(case)
    assert feeds and outputs
    values = g.session().run(outputs, feeds)
    is_double = all(v.real.dtype == np.float64 for v in [*values, *feeds.values()])
    precision = DOUBLE if is_double else SINGLE
    ys = weighted(g, outputs, values, rng)
    first = check(g.graph(), feeds, ys, rng, precision)
    assert first, "no gradient flows"
    if case.twice:
        # These nodes name the gradients before the graph has them: the names come out the same.
        second_ys = weighted(g, first, first.values(), rng)
        graph = g.graph()
        assert [name for name in gradients_of(graph, ys, feeds) if name] == list(first)
        check(graph, feeds, second_ys, rng, precision)


def test_every_gradient_has_a_case():
    registered = {op for op, schema in schemas().items() if schema["has_gradient"]}
    registered.remove("PreventGradient")  # Its gradient is an error.
    assert sorted(registered - {op for case in CASES for op in case.ops}) == []
