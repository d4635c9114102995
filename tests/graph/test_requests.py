"""Pruning, and what a request that cannot run is told."""

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises

F32 = np.float32


def test_only_needed_nodes_are_checked():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.node("NoSuchOp", x)
    g.node("Neg", x, T=F32, surprise=1)
    g.node("Neg", "gone", T=F32)
    with g.function("two_results", [F32]) as f:
        unknown = f.node("NoSuchOp", f.inputs[0])
        f.returns(f.op("Neg", f.inputs[0]), f.op("Identity", unknown + ":y:0", T=F32))
    good, bad = g.call(f, x)
    assert g.session().run(good, {x: 2}) == -2
    with raises("NOT_FOUND", "unknown op NoSuchOp.*in function 'two_results'"):
        g.session().run(bad, {x: 2})


def test_every_unknown_op_and_missing_feed_is_listed():
    g = GraphBuilder()
    a, b = g.placeholder("a", F32, [None, 2]), g.placeholder("b", np.int64)
    g.node("Matmul", a, name="typo")
    g.node("PyFunc", b, name="python")
    y = g.op("AddV2", "typo", "python", T=F32)
    with raises("NOT_FOUND") as caught:
        g.session().run(y)
    for part in (
        "unknown op Matmul, needed by node 'typo' (Matmul). Did you mean 'MatMul'",
        "It calls a Python function, which the file does not contain",
        "To go around it, feed 'python:0'",
        "missing feed 'a:0': float32 [?,2]",
        "missing feed 'b:0': int64",
    ):
        assert part in str(caught.value)
    assert g.session().run(y, {"typo:0": 1, "python:0": 2}) == 3


def test_every_mistyped_name_gets_a_suggestion():
    g = GraphBuilder()
    g.op("Neg", g.placeholder("images", F32), name="tower/logits")
    with raises(
        "NOT_FOUND", "feed 'image:0'.*mean 'images'.*fetch 'logits:0'.*mean 'tower/logits'"
    ):
        g.session().run("logits:0", {"image:0": 1})


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        (
            "Neg",
            ["x"],
            {"T": F32, "surprise": 1},
            "attribute 'surprise' .* not one that thaw knows",
        ),
        ("Neg", ["x"], {}, "attribute 'T' is missing"),
        ("Neg", ["x"], {"T": np.int32}, "input 0 must be int32, but 'x:0' is float32"),
        ("Neg", ["x", "x"], {"T": F32}, "has 2 inputs, but its op takes 1"),
        ("Neg", ["x:1"], {"T": F32}, "has 1 output, so none is numbered 1"),
        ("Neg", ["gone"], {"T": F32}, "bad input: there is no node named 'gone'"),
        ("Neg", ["y"], {"T": F32}, "cycle that is not a loop"),
        ("Exit", ["x"], {"T": F32}, "not inside a loop"),
    ],
)
def test_bad_node(op, inputs, attrs, message):
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.node(op, *inputs, name="y", **attrs)
    with raises("INVALID_ARGUMENT", message):
        g.session().run("y:0", {x: 1})


def test_harmless_attributes_are_ignored():
    g = GraphBuilder()
    g.node("Neg", g.const(1.0), name="y", T=F32, _note=1, use_cudnn_on_gpu=True)
    assert g.session().run("y:0") == -1


def test_a_file_cannot_use_the_planners_ops():
    g = GraphBuilder()
    g.node("_Carry", g.const(1.0), g.const(1.0), name="y", T=F32)
    with raises("NOT_FOUND", "unknown op _Carry"):
        g.session().run("y:0")


def test_feeding_one_output_leaves_the_other_computed():
    g = GraphBuilder()
    left, right = g.op("Split", 0, g.const([1.0, 2.0]), num_split=2)
    y = g.op("Sub", left, right)
    assert g.session().run([y, left], {left: [10]}) == [[8], [10]]


def test_feed_must_have_the_placeholders_shape():
    g = GraphBuilder()
    x = g.placeholder("x", F32, [None, 2])
    with raises("INVALID_ARGUMENT", r"cannot feed float32\[3\] to 'x:0', which is float32\[\?,2\]"):
        g.session().run(x, {x: [1, 2, 3]})


@pytest.mark.parametrize("pin", ["/device:GPU:0", "/gpu:1", "/job:ps/task:3/cpu:0", "/CPU:7"])
def test_pin_is_a_hint_unless_placement_is_strict(pin):
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    y = g.op("Neg", x, name="y", device=pin)
    session = g.session()
    assert session.run(y, {x: 1}) == -1
    assert session.placement()["y"] == "CPU:0"
    with raises("INVALID_ARGUMENT", f"cannot place node 'y'.*pinned to '{pin}'"):
        g.session(strict_placement=True).run(y, {x: 1})
    assert g.session(strict_placement=True).run(x, {x: 1}) == 1
