"""The rules of docs/placement.md, on the simulated GPU."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.control_flow import functional_while, while_loop
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable

F32 = np.float32
CPU, GPU0, GPU1 = "CPU:0", "GPU:0", "GPU:1"
SQUARE = np.array([[1, 2], [3, 4]], F32)
LINGVO = (
    Path(__file__).parents[3] / "shared/conformance/cases/speech/lingvo_sampling_train_gpu_1.case"
)


def placed(g, fetches, feeds=None, gpus="sim:2", setup=(), **options):
    """The devices and the reasons of a run, whose results must be those of the CPU."""
    results = []
    for devices in ("none", gpus):
        session = g.session(gpus=devices, **(options if devices == gpus else {}))
        session.run(list(setup))
        results.append(session.run(fetches, feeds))
    np.testing.assert_allclose(results[1], results[0], rtol=1e-5)
    return session.placement(), session.placement_reasons()


def devices_of(placement, *names):
    return [placement[getattr(name, "node", name)] for name in names]


def test_each_node_says_why():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    y = g.op("Neg", g.op("Neg", x, name="free"), name="pinned", device="/cpu:0")
    y = g.op("Neg", g.op("Abs", y, name="lacking"), name="missing", device="/gpu:5")
    devices, reasons = placed(g, y, {x: SQUARE}, "sim:2,without=Abs")
    assert {name: (devices[name], reasons[name]) for name in devices} == {
        "free": (GPU0, "it has a GPU kernel"),
        "pinned": (CPU, "it is pinned there"),
        "lacking": (CPU, "its op has no GPU kernel"),
        "missing": (GPU0, "the GPU that it is pinned to is missing"),
    }


def test_tower_does_not_bounce_through_the_first_gpu():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    top = g.op("Neg", x, name="top", device="/gpu:1")
    partly = g.op("Neg", g.op("Neg", top, name="free"), name="partly", device="/device:GPU:*")
    after = g.op("Neg", g.op("Neg", partly, device="/cpu:0"), name="after")
    other = g.op("Neg", x, name="other")
    devices, reasons = placed(g, [after, other], {x: SQUARE})
    assert devices_of(devices, "free", "partly", "after", "other") == [GPU1, GPU1, GPU1, GPU0]
    assert reasons["free"] == "it follows 'top'"


@pytest.mark.parametrize("optimize", [True, False])
def test_function_body_completes_its_pins_from_the_caller(optimize):
    g = GraphBuilder()
    with g.function("f", [F32]) as f:
        y = f.op("Neg", f.inputs[0], name="host", device="/cpu:0")
        y = f.op("Neg", y, name="friend", _class=[b"loc:@host"])
        f.returns(f.op("Neg", f.op("Neg", y, name="bare"), name="partly", device="/gpu:*"))
    x = g.placeholder("x", F32)
    (y,) = g.call(f, x, name="call", device="/gpu:1")
    devices, _ = placed(g, y, {x: SQUARE}, optimize=optimize)
    names = [f"call/f/{name}" for name in ("host", "bare", "partly")]
    assert devices_of(devices, *names) == [CPU, GPU1, GPU1]


def test_string_may_pass_through_a_call_that_is_pinned_strictly():
    g = GraphBuilder()
    with g.function("f", [F32, "string"]) as f:
        f.returns(f.op("Neg", f.inputs[0]), f.inputs[1])
    ys = g.call(f, g.const(1.0), g.const("text"), device="/gpu:0")
    session = g.session(gpus="sim:1", strict_placement=True, optimize=False)
    assert session.run(ys) == (-1, b"text")


def add_to(g, kind, variable, amount, **options):
    op = "AssignAdd" if kind == "reference" else "AssignAddVariableOp"
    return g.op(op, variable.handle, amount, name="update", **options).split(":")[0]


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_pin_of_a_variable_overrules_its_users(kind, optimize):
    g = GraphBuilder()
    w = Variable(g, kind, SQUARE, name="w", device="/gpu:1")
    update = add_to(g, kind, w, SQUARE, device="/gpu:0")
    devices, reasons = placed(
        g, w.value, setup=[w.initializer], optimize=optimize, strict_placement=True
    )
    assert devices_of(devices, "w", w.initializer) == [GPU1, GPU1]
    session = g.session(gpus="sim:2", optimize=optimize, strict_placement=True)
    session.run(w.initializer)
    session.run(update)
    assert session.placement()["update"] == GPU1
    assert session.placement_reasons()["update"] == "it stays with 'w', which is pinned there"
    np.testing.assert_array_equal(session.run(w.value), 2 * SQUARE)


def test_variable_stays_on_the_gpu_that_holds_it():
    g = GraphBuilder()
    handle = g.op("VarHandleOp", name="w", dtype=F32, shape=[2, 2])
    init = g.op("AssignVariableOp", handle, SQUARE, device="/gpu:1")
    y = g.op("Neg", g.op("ReadVariableOp", handle, dtype=F32, name="read"), name="y")
    session = g.session(gpus="sim:2")
    session.run(init)
    np.testing.assert_array_equal(session.run(y), -SQUARE)
    assert devices_of(session.placement(), "w", "read", "y") == [GPU1] * 3
    assert session.placement_reasons()["read"] == "the variable 'w' is there already"


def test_variable_that_became_a_constant_is_listed_with_its_reader():
    g = GraphBuilder()
    handle = g.op("VarHandleOp", name="w", dtype=F32, shape=[2, 2])
    init = g.op("AssignVariableOp", handle, SQUARE, device="/cpu:0")
    x = g.placeholder("x", F32)
    y = g.op("Mul", x, g.op("ReadVariableOp", handle, dtype=F32), device="/gpu:1")
    devices, reasons = placed(g, y, {x: SQUARE}, setup=[init])
    assert devices["w"] == GPU1
    assert "constant" in reasons["w"]


def test_missing_kernel_takes_its_group_along_or_gives_the_chain():
    g = GraphBuilder()
    w = Variable(g, "reference", SQUARE, name="w", device="/gpu:0")
    first = g.op("Assign", w.handle, SQUARE, name="first")
    update = g.op("AssignAdd", first, SQUARE, name="update")
    gpus = "sim:2,without=AssignAdd"
    devices, reasons = placed(g, update, gpus=gpus)
    assert devices_of(devices, "w", "first", "update") == [CPU] * 3
    assert reasons["first"] == "it stays with 'update', which has no GPU kernel"
    chain = (
        r"cannot place node 'update'.*\n  node 'w' \(VariableV2\) is pinned to '/gpu:0'\n"
        r"  and shares a variable with node 'first' \(Assign\)\n"
        r"  and shares a variable with node 'update' \(AssignAdd\)\n  but no GPU kernel"
    )
    with raises("INVALID_ARGUMENT", chain):
        g.session(gpus=gpus, strict_placement=True).run(update)


def test_colocation_is_a_hint_unless_strict():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.op("Neg", x, name="pruned", device="/gpu:1")
    g.op("Neg", x, name="leader", device="/cpu:0")
    lacking = g.op("Abs", x, name="lacking")
    wishes = {"a": "pruned", "b": "leader", "c": "lacking", "d": "nobody"}
    ys = [g.op("Neg", x, name=name, _class=[f"loc:@{to}".encode()]) for name, to in wishes.items()]
    torn = g.op("Neg", x, name="torn", device="/gpu:0", _class=[b"loc:@leader"])
    gpus = "sim:2,without=Abs"
    devices, _ = placed(g, [*ys, lacking, torn, "leader:0"], {x: SQUARE}, gpus)
    assert devices_of(devices, *ys, torn) == [GPU1, CPU, GPU0, GPU0, GPU0]
    strict = g.session(gpus=gpus, strict_placement=True)
    with raises("INVALID_ARGUMENT", "'torn'.*'/gpu:0'.*'leader'.*'/cpu:0'\n  and is colocated"):
        strict.run([torn, "leader:0"], {x: 1})
    follower = g.op("Abs", x, name="follower", _class=[b"loc:@pruned"])
    with raises("INVALID_ARGUMENT", "colocated with 'pruned', which is pinned to '/gpu:1', but no"):
        g.session(gpus=gpus, strict_placement=True).run(follower, {x: 1})


def test_shape_arithmetic_stays_on_the_host_but_integer_data_does_not():
    g = GraphBuilder()
    ids = g.placeholder("ids", np.int32, [None])
    doubled = g.op("Mul", ids, 2, name="data")
    half = g.op("Sub", g.op("Shape", doubled), 2, name="size", device="/gpu:1")
    y = g.op("Reshape", doubled, g.op("ConcatV2", [half, [-1]], 0, name="shape"))
    check = g.op("Assert", g.op("Less", g.op("Size", ids), 9, name="fits"), [ids], device="/gpu:1")
    y = g.op("Identity", y, control=[check])
    devices, _ = placed(g, y, {ids: [1, 2, 3, 4]}, strict_placement=True)
    assert devices_of(devices, "data", "size", "shape", "fits") == [GPU0, CPU, CPU, CPU]


@pytest.mark.parametrize("optimize", [True, False])
def test_loop_counter_stays_on_the_host_though_its_bound_is_data(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    steps = g.placeholder("steps", np.int32)
    bound = g.op("Neg", steps, name="bound")

    def test(frame, i, _):
        return g.op("Less", i, frame(bound), name="test", device="/gpu:1")

    def body(frame, i, y):
        count = g.op("AddV2", i, frame(1), name="count", device="/gpu:1")
        return count, g.op("Mul", y, g.op("Cast", i, DstT=F32), name="work", device="/gpu:1")

    _, y = while_loop(g, test, body, [g.const(1), x])
    devices, _ = placed(g, y, {x: SQUARE, steps: -4}, optimize=optimize)
    assert devices_of(devices, "bound", "test", "count", "work") == [GPU0, CPU, CPU, GPU1]


def test_gradient_of_a_loop_follows_its_forward_nodes():
    g = GraphBuilder()
    x = g.placeholder("x", F32, [2, 2])

    def body(f, _, y):
        return [f.op("Mul", y, y, name="work", device="/gpu:1")]

    y = functional_while(g, g, "loop", [g.const(0), g.const(2), x], body)[2]
    graph = g.graph()
    (dx,) = graph.gradients([y], [x])
    session = thaw.Session(graph, gpus="sim:2")
    np.testing.assert_allclose(session.run(dx, {x: SQUARE}), 4 * SQUARE**3)
    devices = session.placement()
    assert {devices[name] for name in devices if name.endswith("work_grad/Mul")} == {GPU1}


def test_fused_nodes_are_listed_and_different_pins_are_not_fused():
    g = GraphBuilder()
    x = g.placeholder("x", F32, [2, 2])
    y = g.op("MatMul", x, SQUARE, name="product", device="/gpu:1")
    y = g.op("BiasAdd", y, [1.0, -20.0], name="bias", device="/gpu:1")
    devices, _ = placed(g, g.op("Relu", y, name="relu", device="/cpu:0"), {x: SQUARE})
    assert devices_of(devices, "product", "bias", "relu") == [GPU1, GPU1, CPU]


def test_cost_rule_keeps_only_small_cheap_islands_on_the_host():
    g = GraphBuilder()
    x = g.placeholder("x", F32, [2, 2])
    lone = g.op("Neg", x, name="lone")
    pinned = g.op("Neg", x, name="pinned", device="/gpu:0")
    beside = g.op("Neg", g.op("MatMul", x, x, name="heavy"), name="beside")
    many = x
    for _ in range(8):
        many = g.op("Neg", many)
    ys = [lone, pinned, beside, many]
    devices, reasons = placed(g, ys, {x: SQUARE}, "sim:2,costs")
    assert devices_of(devices, *ys, "heavy") == [CPU, GPU0, GPU0, GPU0, GPU0]
    assert "costs less than copying" in reasons["lone"]
    assert placed(g, ys, {x: SQUARE})[0]["lone"] == GPU0


def check_partitions_fall_back_alone(run):
    """`run(gpus)` returns the results and the placement."""
    results, devices = run("sim:2")
    partitions = {name for name in devices if "DynamicPartition" in name.rsplit("/", 1)[-1]}
    assert {devices[name] for name in partitions} == {GPU1}
    same, fallen = run("sim:2,without=DynamicPartition")
    assert {name for name in devices if fallen[name] != devices[name]} == partitions
    assert {fallen[name] for name in partitions} == {CPU}
    for got, expected in zip(same, results):
        np.testing.assert_array_equal(got, expected)


def test_partition_of_ids_in_a_pinned_loop():
    g = GraphBuilder()
    ids = g.placeholder("ids", np.int32, [None])

    def body(f, _, ids):
        shards = f.op("FloorMod", ids, 2)
        positions = f.op("Range", 0, f.op("Size", ids), 1)
        even, odd = f.op("DynamicPartition", ids, shards, num_partitions=2)
        where = f.op("DynamicPartition", positions, shards, num_partitions=2)
        return [f.op("DynamicStitch", where, [f.op("AddV2", even, 1), f.op("Mul", odd, 2)])]

    with g.function("forward", [np.int32]) as f:
        f.returns(functional_while(g, f, "loop", [f.const(0), f.const(2), f.inputs[0]], body)[2])
    (y,) = g.call(f, ids, device="/job:local/replica:0/task:0/device:GPU:1")

    def run(gpus):
        session = g.session(gpus=gpus)
        result = session.run(y, {ids: [1, 2, 3, 4]})
        assert result.tolist() == [3, 6, 7, 10]
        return [result], session.placement()

    check_partitions_fall_back_alone(run)


@pytest.mark.skipif(not LINGVO.exists(), reason="needs the conformance cases")
def test_partitions_of_a_lingvo_training_step(tmp_path):
    zipfile.ZipFile(LINGVO).extractall(tmp_path)
    case = json.loads((tmp_path / "case.json").read_text())

    def run(gpus):
        session = thaw.Session(thaw.load(tmp_path / case["model"]), gpus=gpus)
        results = []
        for step in case["steps"]:
            feeds = {name: np.load(tmp_path / file) for name, file in step["feeds"].items()}
            results += session.run([step.get("fetches", []), step.get("targets", [])], feeds)[0]
        return results, session.placement()

    check_partitions_fall_back_alone(run)
