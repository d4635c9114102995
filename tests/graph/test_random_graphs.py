"""On seeded random graphs, results with `optimize` on and off must agree."""

import random

import numpy as np
import pytest

from tests.support.control_flow import cond, while_loop
from tests.support.graphs import GraphBuilder


class RandomGraph:
    """Values are pairs of a tensor and its shape. Every shape broadcasts to `full`, and every op is
    continuous and stays in bounds, so that rounding cannot grow into a difference."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.g = GraphBuilder()
        sizes = [[1, 2, 9], [1, 3, 40], [1, 2, 7, 33, 64, 130]]
        self.full = tuple(map(self.random.choice, sizes))
        self.feeds = {}

    def array(self, shape):
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def shape(self):
        shape = [size if self.random.random() < 0.7 else 1 for size in self.full]
        return tuple(shape[self.random.choice([0, 0, 0, 1, 2, 3]) :])

    def feed(self):
        shape = self.shape()
        x = self.g.placeholder(f"x{len(self.feeds)}", np.float32)
        self.feeds[x] = self.array(shape)
        return x, shape

    def unary(self, x, shape, values, frame):
        op = self.random.choice(["Tanh", "Sigmoid", "Neg", "Abs", "Relu", "Erf", "Elu", "Sin"])
        awaited = [self.random.choice(values)[0]] if self.random.random() < 0.1 else []
        return self.g.op(op, x, control=awaited), shape

    def binary(self, x, shape, values, frame):
        y, other = self.random.choice(values)
        if self.random.random() < 0.3:
            other = self.shape()
            y = frame(self.array(other))
        op = self.random.choice(["AddV2", "Sub", "Mul", "Maximum", "Minimum"])
        z = self.g.op(op, *self.random.sample([x, y], 2))
        z = self.g.op("Mul", z, frame(np.float32(0.5))) if op in ("AddV2", "Sub") else z
        return z, np.broadcast_shapes(shape, other)

    def total(self, x, shape, values, frame):
        alike = [y for y, other in values if other == shape]
        terms = [x, *self.random.choices(alike, k=self.random.choice([1, 1, 3]))]
        return self.g.op("Tanh", self.g.op("AddN", terms)), shape

    def mean(self, x, shape, values, frame):
        if not shape:
            return x, shape
        axis = self.random.choice([len(shape) - 1, -1, 0])
        total = self.g.op("Sum", x, frame(axis), keep_dims=True)
        mean = self.g.op("RealDiv", total, frame(np.float32(shape[axis])))
        return mean, np.empty(shape).mean(axis, keepdims=True).shape

    def product(self, x, shape, values, frame):
        if len(shape) < 2:
            return x, shape
        width, gated = shape[-1], self.random.random() < 0.5
        weights = self.array((width, 2 * width if gated else width)) / width
        y = self.g.op("MatMul" if len(shape) == 2 else "BatchMatMulV2", x, frame(weights))
        if not gated:
            return self.random.choice([self.binary, self.total])(y, shape, values, frame)
        y, gate = self.g.op("Split", frame(-1), y, num_split=2)
        return self.g.op("Mul", y, self.g.op("Sigmoid", gate)), shape

    def branch(self, x, shape, values, frame):
        taken = self.g.placeholder(f"x{len(self.feeds)}", bool)
        self.feeds[taken] = self.random.random() < 0.5

        def arm(y):
            return self.unary(self.g.op("Neg", y), shape, [(y, shape)], frame)[0]

        return cond(self.g, taken, arm, arm, x), shape

    def loop(self, x, shape, values, outer):
        g = self.g

        def body(frame, i, state):
            inside = [(frame(y), other) for y, other in self.random.choices(values, k=2)]
            y = self.grow([*inside, (state, self.full)], 8, frame)[-1][0]
            return [g.op("AddV2", i, frame(1)), g.op("Tanh", g.op("Sub", y, state))]

        steps = self.random.choice([0, 1, 3])
        start = [g.const(0), g.op("Mul", x, self.array(self.full))]
        exits = while_loop(g, lambda frame, i, _: g.op("Less", i, frame(steps)), body, start)
        return exits[1], self.full

    def grow(self, values, count, frame=None):
        moves = 4 * [self.unary] + 8 * [self.binary] + [self.total, self.mean, self.product]
        if frame is None:
            moves += [self.loop, self.branch]
        for _ in range(count):
            x, shape = self.random.choice(values[-3:] if self.random.random() < 0.7 else values)
            values.append(self.random.choice(moves)(x, shape, values, frame or self.g.const))
        return values


@pytest.mark.parametrize("seed", range(100))
def test_optimising_changes_no_result(seed):
    graph = RandomGraph(seed)
    values = graph.grow([graph.feed() for _ in range(3)], graph.random.choice([6, 20, 60]))
    fetches = [x for x, _ in values[-2:] + graph.random.choices(values, k=3)]
    model = graph.g
    wanted = model.session(optimize=False).run(fetches, graph.feeds)
    for got, want in zip(model.session(threads=2).run(fetches, graph.feeds), wanted):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)
