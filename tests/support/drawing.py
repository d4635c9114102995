"""Graphs for the tests of thaw.draw."""

import numpy as np

from tests.support.graphs import GraphBuilder

AWKWARD_NAMES = [
    "</script><script>document.title='hacked'</script>",
    "<img src=x onerror=document.title='hacked'>",
    "<!--<script>",
    'say "a\\N" &lt; \\',
    "__proto__",
]
# Loading refuses these in a node's name, but not in its pin or its attributes.
AWKWARD_BYTES = "é😀\x07\x00\n\u202e".encode() + b"\xff\xc3"
AWKWARD_BYTES_SHOWN = r"é😀\x07\x00\x0a\xe2\x80\xae\xff\xc3"


def awkward_graph():
    """Each awkward name is also its node's op, and an attribute's name."""
    g = GraphBuilder()
    for name in AWKWARD_NAMES:
        g.node(name, name=name, device=AWKWARD_BYTES, **{name: AWKWARD_BYTES})
    return g


def two_device_graph():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, 3))
    h = g.op("MatMul", x, g.const(np.ones((3, 2), np.float32), name="net/w"), name="net/product")
    h = g.op("Tanh", h, name="net/tanh", device="/cpu:0")
    g.op("Neg", g.op("Relu", h, name="head/relu"), name="head/y")
    return g


def deep_graph(layers=100, width=90, siblings=1000):
    """A series of layers, and then one scope of many siblings. By default, over 10,000 nodes."""
    g = GraphBuilder()
    h = g.placeholder("x", np.float32, (8, 64))
    for layer in range(layers):
        skip = h
        for i in range(width - 1):
            op = ("Tanh", "Square", "Neg")[i % 3]
            h = g.op(op, h, name=f"layer_{layer}/block_{i // 10}/{op}_{i}")
        h = g.op("Add", h, skip, name=f"layer_{layer}/add")
    heads = [g.op("Relu", h, name=f"heads/relu_{i}") for i in range(siblings)]
    g.op("AddN", heads, name="y")
    return g
