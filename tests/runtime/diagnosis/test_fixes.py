"""A fixed graph is clean, and computes what the original does."""

import shutil

import numpy as np
import pytest

import thaw
from tests.support.control_flow import cond, functional_while, while_loop
from tests.support.diagnosis import GPU, kernel, outline, partial, whole
from tests.support.fixtures import FORMATS, ramp
from tests.support.graphs import GraphBuilder, raises

NARROW_SUM = partial(kernel("Sum", T="float32 int32"))
NO_INT_PARTITION = partial(
    kernel("DynamicPartition"), kernel("DynamicPartition", "GPU", T="float32")
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "fixed.pb"


def fix(g, table, fetches, out, feeds=None):
    assert not thaw.doctor(g.graph(), kernels=table).ok
    report = thaw.doctor(g.graph(), kernels=table, fix=out)
    assert report.ok and report.fixed == str(out), str(report)
    assert thaw.doctor(thaw.load(out), kernels=table).findings == []
    before = g.session().run(list(fetches), feeds)
    after = thaw.Session(thaw.load(out)).run(list(fetches), feeds)
    for old, new in zip(before, after):
        assert (new.dtype, new.shape) == (old.dtype, old.shape)
        np.testing.assert_allclose(new, old, rtol=1e-6)
    return report.changes


@pytest.mark.parametrize(
    ("dtype", "narrows"), [(np.int64, True), (np.int8, False), ("float64", True)]
)
def test_casts_say_when_they_narrow(dtype, narrows, out):
    g = GraphBuilder()
    y = g.op("Sum", g.const([1, 2, 3], dtype), 0, name="y")
    (change,) = fix(g, NARROW_SUM, [y], out)
    assert ("could lose" in change.warning) == narrows
    assert [node.name for node in change.nodes] == ["y"]


def test_every_output_keeps_its_name_in_the_graph_and_in_a_function(out):
    g = GraphBuilder()
    with g.function("top", [np.int64]) as f:
        values, indices = f.op("TopKV2", f.inputs[0], 2)
        f.returns(f.op("Neg", values), indices)
    x = g.const([5, 9, 7], np.int64)
    fetches = [*g.op("TopKV2", x, 2), *g.call(f, x)]
    (change,) = fix(g, partial(kernel("TopKV2", T="int32")), fetches, out)
    assert sorted(node.function for node in change.nodes) == ["", "top"]


@pytest.mark.parametrize("op", ["Div", "LeftShift"])
def test_no_cast_changes_what_an_op_means(op, out):
    g = GraphBuilder()
    g.op(op, g.const(7), 2, name="y")
    table = partial(kernel(op, T="float32" if op == "Div" else "int64"))
    report = thaw.doctor(g.graph(), kernels=table, fix=out)
    assert outline(report) == [("error", "dtype", ["y"])]
    assert report.fixed is None and not out.exists()


@pytest.mark.parametrize("partitions", [1, [2, 0], [[2, 0, 2], [1, 2, 0]]])
def test_a_partition_in_a_function_becomes_gathers(partitions, out):
    g = GraphBuilder()
    with g.function("split", [np.int32, np.int32]) as f:
        f.returns(*f.op("DynamicPartition", *f.inputs, num_partitions=4))
    data = ramp(2, 3, 2).astype(np.int32)
    fetches = g.call(f, g.const(data), g.const(partitions), device=GPU)
    (change,) = fix(g, NO_INT_PARTITION, fetches, out)
    assert "Where and GatherV2" in change.description


def test_new_nodes_stay_in_their_loop_and_branch(out):
    g = GraphBuilder()

    def second_half(x, bring):
        return g.op("DynamicPartition", x, bring([0, 1]), num_partitions=2, device=GPU)[1]

    def body(frame, i, x):
        return [g.op("AddV2", i, frame(1)), g.op("AddV2", x, second_half(x, frame))]

    def step(f, i, x):
        return [f.op("Sum", x, np.int32([]))]

    _, looped = while_loop(
        g, lambda f, i, x: g.op("Less", i, f(3)), body, [g.const(0), g.const([1, 2])]
    )
    p = g.placeholder("p", bool)
    branched = cond(
        g,
        p,
        lambda x: g.op("Sum", x, g.const(0, control=[x])),
        lambda x: x,
        g.const([1, 2], np.int64),
    )
    called = functional_while(g, g, "loop", [g.const(0), g.const(2), g.const([4], np.int64)], step)
    table = partial(*NO_INT_PARTITION["kernels"], *NARROW_SUM["kernels"])
    for taken in (True, False):
        fix(g, table, [looped, branched, called[2]], out, {p: taken})


def test_a_moved_pin_takes_its_group_along(out):
    g = GraphBuilder()
    variable = g.op("VariableV2", dtype=np.int32, shape=(), name="v", device="/job:local/gpu:1")
    assigned = g.op("Assign", variable, g.const(3), name="assign")
    follower = g.op("Neg", assigned, device="/gpu:1", name="follower", _class=["loc:@v"])
    table = partial(kernel("Assign"), kernel("Assign", "GPU", T="float32"))
    report = thaw.doctor(g.graph(), kernels=table)
    assert outline(report) == [("error", "colocation", ["assign", "v"])]
    (change,) = fix(g, table, [follower], out)
    assert change.description == "moves the pin to '/job:local/device:CPU:0'"
    assert [node.name for node in change.nodes] == ["v", "follower"]


@pytest.mark.parametrize("op", ["Conv2D", "Conv2DBackpropInput", "MaxPool", "AvgPool3D"])
def test_channels_first_becomes_channels_last(op, out):
    g = GraphBuilder()
    x, weights = ramp(2, 3, 6, 5), ramp(2, 2, 3, 3)
    window = {"strides": [1, 1, 2, 1], "padding": "SAME", "data_format": "NCHW"}
    if op == "Conv2D":
        window |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 1, 2, 0, 1]}
        y = g.op(op, x, weights, **window)
    elif op == "Conv2DBackpropInput":
        y = g.op(op, [2, 3, 12, 5], weights, x, **window)
    elif op == "MaxPool":
        y = g.op(op, x, ksize=[1, 1, 3, 2], **window)
    else:
        window |= {"strides": [1, 1, 1, 2, 1], "data_format": "NCDHW"}
        y = g.op(op, x[:, :, None], ksize=[1, 1, 1, 3, 2], **window)
    fix(g, partial(kernel(op)), [y], out)
    assert thaw.doctor(g.graph(), kernels=partial(kernel(op), kernel(op, "GPU"))).findings == []


def test_what_freezing_and_pruning_left_behind(out):
    g = GraphBuilder()
    frozen = g.const(2.0, name="mean")
    off, on = g.op("RefSwitch", frozen, g.const(False), device=GPU, _class=["loc:@gone"])
    g.op("AssignSub", on, g.const(1.0))
    y = g.op("AddV2", off, 1.0)
    changes = fix(g, whole(ops="Add Sub Switch RefSwitch AssignSub"), [y], out)
    assert sorted(change.description.split()[-1] for change in changes) == ["Add", "Sub", "Switch"]


def test_with_fetches_the_rest_is_dropped_where_it_cannot_be_mended(out):
    g = GraphBuilder()
    g.node("Mystery", g.op("Neg", g.const(1.0), name="y"))
    assert thaw.doctor(g.graph(), "y:0", kernels=whole(ops="Neg"), fix=out).ok
    assert thaw.doctor(thaw.load(out), kernels=whole(ops="Neg")).findings == []
    assert thaw.Session(thaw.load(out)).run("y:0") == -1


def test_a_saved_model_keeps_its_weights_and_its_files(tmp_path, out):
    folder = shutil.copytree(FORMATS / "keras3_export", tmp_path / "model")
    graph = thaw.load(folder)
    assert thaw.doctor(graph, kernels=partial(kernel("MatMul", T="float64")), fix=out).ok
    signature = graph.signatures["serving_default"]
    feeds = {x.name: ramp(*(size or 2 for size in x.shape)) for x in signature.inputs.values()}
    (y,) = signature.outputs.values()
    expected = thaw.Session(graph).run(y.name, feeds)
    np.testing.assert_allclose(thaw.Session(thaw.load(out)).run(y.name, feeds), expected, rtol=1e-5)
    (tmp_path / "link").symlink_to(folder / "saved_model.pb")
    for path in [
        folder / "saved_model.pb",
        folder / "variables/variables.index",
        tmp_path / "link",
    ]:
        with raises("INVALID_ARGUMENT", "choose another name"):
            thaw.doctor(graph, fix=path)
