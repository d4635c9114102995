"""Times three workloads on the GPU that THAW_GPUS names. Batch norm is taken as folded."""

import numpy as np

import thaw
from tests.hardware.timing import RESNET_STAGES, report
from tests.support.graphs import GraphBuilder


def random(g, *shape, scale=0.01):
    return g.op("Mul", g.op("RandomUniform", np.int32(shape), dtype="float32"), float(scale))


class Weights:
    """Variables, so that no graph has to spell out their values."""

    def __init__(self, g):
        self.g = g
        self.initializers = []

    def handle(self, value):
        handle = self.g.op("VarHandleOp", dtype="float32", shape=None)
        self.initializers.append(self.g.op("AssignVariableOp", handle, value))
        return handle

    def __call__(self, *shape):
        value = random(self.g, *shape, scale=1 / np.prod(shape[:-1] or 100))
        return self.g.op("ReadVariableOp", self.handle(value), dtype="float32")

    def step(self, graph, fetches, feeds):
        session = thaw.Session(graph)
        session.run(self.initializers)
        return lambda: session.run(fetches, feeds)


def feed(*shape):
    return {"x": np.random.default_rng(0).random(shape, np.float32)}


def gemm(sizes):
    g = GraphBuilder()
    weights, n = Weights(g), sizes["gemm"]
    # The fed factor keeps the product from being folded away.
    a = g.op("Mul", weights(n, n), g.placeholder("x", "float32"))
    total = g.op("Sum", g.op("MatMul", a, weights(n, n)), [0, 1])
    return weights.step(g.graph(), total, feed())


def resnet50(sizes):
    g = GraphBuilder()
    weights = Weights(g)

    def conv(x, size, depth, width, stride=1):
        kernel = weights(size, size, depth, width)
        y = g.op("Conv2D", x, kernel, strides=[1, stride, stride, 1], padding="SAME")
        return g.op("BiasAdd", y, weights(width))

    x, depth = g.op("Relu", conv(g.placeholder("x", "float32"), 7, 3, 64, 2)), 64
    x = g.op("MaxPool", x, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="SAME")
    for blocks, width, first_stride in RESNET_STAGES:
        for block in range(blocks):
            stride = 1 if block else first_stride
            y = g.op("Relu", conv(x, 1, depth, width))
            y = g.op("Relu", conv(y, 3, width, width, stride))
            shortcut = x if block else conv(x, 1, depth, 4 * width, stride)
            x, depth = (
                g.op("Relu", g.op("AddV2", conv(y, 1, width, 4 * width), shortcut)),
                4 * width,
            )
    logits = g.op("MatMul", g.op("Mean", x, [1, 2]), weights(depth, 1000))
    logits = g.op("BiasAdd", logits, weights(1000))
    return weights.step(g.graph(), logits, feed(sizes["batch"], sizes["image"], sizes["image"], 3))


def lstm_training(sizes):
    g = GraphBuilder()
    weights, units, batch = Weights(g), sizes["units"], sizes["batch"]
    handle = weights.handle(random(g, 2 * 8 * (units * units + units), scale=1 / units))
    zeros = g.op("Fill", np.int32([2, batch, units]), 0.0)
    inputs = g.placeholder("x", "float32"), zeros, zeros
    inputs += (g.op("ReadVariableOp", handle, dtype="float32"),)
    y, h, c, reserve = g.op("CudnnRNN", *inputs)
    loss = g.op("Mean", g.op("Square", y), [0, 1, 2])
    dy = g.op("Mul", y, 2 / (sizes["frames"] * batch * units))
    gradient = g.op("CudnnRNNBackprop", *inputs, y, h, c, dy, zeros, zeros, reserve)[3]
    update = g.op("ResourceApplyGradientDescent", handle, 1e-3, gradient)
    return weights.step(g.graph(), [loss, update], feed(sizes["frames"], batch, units))


if __name__ == "__main__":
    report(gemm, resnet50, lstm_training)
