"""thaw.memory, held against what the allocators measure."""

import numpy as np
import pytest

import thaw
from tests.graph.test_loop_products import sum_feeds, summed_products
from tests.graph.test_pair_convolutions import projected
from tests.graph.test_split_loops import feeds_of, plain
from tests.graph.test_split_loops import stack as split_stack
from tests.support.control_flow import cond, functional_while, while_loop
from tests.support.cudnn_rnn import Network
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import normal
from tests.support.training import add_variable

WIDTH = 256
ROW = 4 * WIDTH


def weight(g, name, *shape, kind="resource"):
    """Initialised by a Fill, which keeps the graph's text short."""
    value = g.op("Fill", list(shape), np.float32(0.01))
    if kind == "constant":
        return value
    if kind == "resource":
        handle = g.op("VarHandleOp", name=name, dtype=np.float32, shape=shape)
        g.op("AssignVariableOp", handle, value, name=f"{name}/Assign")
        return g.op("ReadVariableOp", handle, dtype=np.float32)
    handle = g.op("VariableV2", name=name, dtype=np.float32, shape=None)
    g.op("Assign", handle, value, name=f"{name}/Assign", validate_shape=False)
    return g.op("Identity", handle)


def with_loss(g, output):
    flat = g.op("Reshape", g.op("Identity", output, name="y"), [-1])
    g.op("Sum", g.op("Square", flat), 0, name="loss")
    return g.graph()


def perceptron(kind):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, WIDTH))
    for i in range(3):
        x = g.op("Tanh", g.op("MatMul", x, weight(g, f"w{i}", WIDTH, WIDTH, kind=kind)))
    return with_loss(g, x), (300, WIDTH)


def convolutions(kind):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, None, None, 16))
    for i, size in enumerate((3, 1, 3, 1)):
        filters = weight(g, f"w{i}", size, size, 16, 16, kind=kind)
        x = g.op("Relu", g.op("Conv2D", x, filters, strides=[1] * 4, padding="SAME"))
    return with_loss(g, x), (8, 48, 48, 16)


def array_loop(kind):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, 8, WIDTH))
    w = weight(g, "w", WIDTH, WIDTH, kind=kind)
    steps = g.op("GatherV2", g.op("Shape", x), 0, 0)
    array, flow = g.op("TensorArrayV3", steps, dtype=np.float32)

    def body(frame, t, h, flow):
        row = g.op("GatherV2", frame(x), t, frame(0))
        h = g.op("Tanh", g.op("AddV2", row, g.op("MatMul", h, frame(w))))
        return g.op("AddV2", t, frame(1)), h, g.op("TensorArrayWriteV3", frame(array), t, h, flow)

    start = [g.const(0), g.op("Fill", [8, WIDTH], np.float32(0)), flow]
    flow = while_loop(g, lambda frame, t, *_: g.op("Less", t, frame(steps)), body, start)[2]
    every = g.op("Range", 0, steps, 1)
    stacked = g.op("TensorArrayGatherV3", array, every, flow, dtype=np.float32)
    return with_loss(g, stacked), (150, 8, WIDTH)


def list_loop(kind):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, WIDTH))
    empty = g.op("EmptyTensorList", -1, -1, element_dtype=np.float32)

    def body(f, t, h, w, items):
        h = f.op("Tanh", f.op("MatMul", h, w))
        return h, w, f.op("TensorListPushBack", items, h)

    start = [g.const(0), g.const(60), x, weight(g, "w", WIDTH, WIDTH, kind=kind), empty]
    items = functional_while(g, g, "loop", start, body)[4]
    return with_loss(g, g.op("TensorListStack", items, -1, element_dtype=np.float32)), (16, WIDTH)


def recurrent(kind):
    net = Network(layers=2, inputs=32, units=32)
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, None, 32))
    batch = g.op("GatherV2", g.op("Shape", x), 1, 0)
    zeros = g.op("Fill", g.op("Pack", [g.const(2), batch, g.const(32)]), np.float32(0))
    params = weight(g, "params", net.size, kind=kind)
    outputs = g.op("CudnnRNN", x, zeros, zeros, params, **net.attrs)
    return with_loss(g, outputs[0]), (100, 8, 32)


def assert_near_measured(forecast):
    largest = max(device.measured_bytes for device in forecast.devices)
    for device in forecast.devices:
        assert device.peak_bytes == sum(device.uses.values())
        wanted = pytest.approx(device.measured_bytes, rel=0.1, abs=largest / 100)
        assert device.peak_bytes == wanted, str(forecast)


@pytest.mark.parametrize("gpus", ["none", "sim:1"])
@pytest.mark.parametrize("kind", ["constant", "resource"])
@pytest.mark.parametrize("model", [perceptron, array_loop, list_loop])
def test_inference_is_as_measured(model, kind, gpus, optimize):
    graph, shape = model(kind)
    options = {"gpus": gpus, "optimize": optimize, "measure": True}
    forecast = thaw.memory(graph, "y:0", shapes={"x": shape}, **options)
    assert not forecast.is_estimate
    assert_near_measured(forecast)


@pytest.mark.parametrize("gpus", ["none", "sim:1"])
@pytest.mark.parametrize("model", [perceptron, array_loop, list_loop])
def test_training_is_as_measured(model, gpus):
    graph, shape = model("resource")
    assert_near_measured(
        thaw.memory(graph, loss="loss", shapes={"x": shape}, gpus=gpus, measure=True)
    )


@pytest.mark.parametrize("model", [convolutions, recurrent])
@pytest.mark.parametrize("request_", [{"fetches": "y:0"}, {"loss": "loss"}])
def test_kernels_declare_their_scratch(model, request_):
    graph, shape = model("resource")
    options = {"gpus": "none", "threads": 2, "measure": True}
    assert_near_measured(thaw.memory(graph, shapes={"x": shape}, **request_, **options))


def test_the_nodes_that_passes_make_are_forecast():
    block, stack, total = projected(), split_stack(plain), summed_products()
    for g, fetches, feeds in [
        (*block, {"x:0": normal(8, 64, 64, 3), "r:0": normal(8, 64, 64, 24)}),
        (*stack, feeds_of(200, 2)),
        (total[0], total[1][0], sum_feeds(40, 7)),
    ]:
        options = {"gpus": "none", "threads": 2, "measure": True}
        assert_near_measured(thaw.memory(g.graph(), fetches, feeds=feeds, **options))


def test_a_constant_filter_needs_no_room_to_be_transformed():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (1, 7, 7, 256))
    filters = weight(g, "w", 3, 3, 256, 256, kind="resource")
    g.op("Conv2D", x, filters, strides=[1] * 4, padding="SAME", name="y")
    assert_near_measured(thaw.memory(g.graph(), "y:0", gpus="none", threads=2, measure=True))


@pytest.mark.parametrize(("optimizer", "copies"), [("sgd", 0), ("momentum", 1), ("adam", 2)])
def test_variables_with_no_shape_take_their_initializers(optimizer, copies):
    graph, shape = perceptron("shapeless")
    forecast = thaw.memory(
        graph, loss="loss", optimizer=optimizer, shapes={"x": shape}, gpus="none"
    )
    uses = forecast.devices[0].uses
    assert uses["weights"] == pytest.approx(3 * WIDTH * ROW, abs=200)
    assert uses["optimizer_state"] == copies * 3 * WIDTH * ROW


def test_only_cudnns_reserve_space_is_an_estimate():
    graph, shape = recurrent("resource")
    on_cpu, on_gpu = (
        thaw.memory(graph, loss="loss", shapes={"x": shape}, gpus=gpus)
        for gpus in ("none", "sim:1")
    )
    assert on_cpu.devices[0].uses["reserve_space"] > 0 and not on_cpu.is_estimate
    assert on_gpu.devices[0].estimated_bytes >= on_gpu.devices[0].uses["reserve_space"] > 0
    assert on_gpu.is_estimate and "~" in str(on_gpu)


def test_terabytes_are_not_allocated():
    graph, _ = perceptron("resource")
    forecast = thaw.memory(graph, "y:0", shapes={"x": (1 << 30, WIDTH)}, gpus="none")
    assert forecast.peak_bytes == pytest.approx(3 * ROW << 30, rel=1e-4)


@pytest.mark.parametrize("rows", [None, 5, 10**6])
def test_the_largest_batch_fits_and_the_next_does_not(rows):
    graph, _ = perceptron("resource")

    def ask(batch):
        return thaw.memory(graph, loss="loss", shapes={"x": (batch, WIDTH)}, limit="64MiB")

    (axis,) = ask(rows).largest
    assert ask(axis["size"]).fits and not ask(axis["size"] + 1).fits
    assert (axis["feed"], axis["feed_axis"]) == ("x:0", 0)


def test_no_batch_fits_beside_too_many_weights():
    graph, shape = perceptron("resource")
    forecast = thaw.memory(graph, "y:0", shapes={"x": shape}, limit=1000)
    assert forecast.largest[0]["size"] == 0 and "no batch is small enough" in str(forecast)


def test_missing_feeds_are_assumed_and_stated():
    g = GraphBuilder()
    logits = g.op("Transpose", g.placeholder("x", np.float32, (None, None, 5)), [1, 0, 2])
    labels = (
        g.placeholder("indices", np.int64, (None, 2)),
        g.placeholder("values", np.int32, [None]),
    )
    loss = g.op("CTCLoss", logits, *labels, g.placeholder("x_len", np.int32, [None]))[0]
    forecast = thaw.memory(g.graph(), loss, shapes={"x": (3, 40, 5)}, measure=True)
    assert {feed["name"]: (feed["shape"], feed["assumption"]) for feed in forecast.feeds} == {
        "x:0": ([3, 40, 5], ""),
        "indices:0": ([30, 2], "10 labels to a row"),
        "values:0": ([30], "10 labels to a row"),
        "x_len:0": ([3], "axis 0 is the batch; every length is 40"),
    }


@pytest.mark.parametrize("grows_if", [True, False])
def test_an_open_branch_takes_the_larger_arm(grows_if):
    g = GraphBuilder()
    arms = [lambda x: g.op("Tile", x, [100]), lambda x: g.op("Neg", x)]
    flag, x = g.placeholder("flag", np.bool_, ()), g.placeholder("x", np.float32, [1000])
    y = cond(g, flag, *(arms if grows_if else arms[::-1]), x)
    unknown = thaw.memory(g.graph(), y, gpus="none")
    assert unknown.peak_bytes > 400_000 and "branch" in unknown.notes[0]
    known = thaw.memory(g.graph(), y, feeds={"flag": not grows_if}, gpus="none")
    assert known.peak_bytes < 10_000 and not known.is_estimate


def test_a_size_that_depends_on_values_gets_its_bound():
    g = GraphBuilder()
    found = g.op("Where", g.placeholder("mask", np.bool_, (100, 50)))
    forecast = thaw.memory(g.graph(), found, gpus="none")
    assert forecast.devices[0].estimated_bytes == 5000 * 2 * 8
    exact = thaw.memory(g.graph(), found, feeds={"mask": np.eye(100, 50) > 0}, gpus="none")
    assert exact.peak_bytes == pytest.approx(5000 + 50 * 2 * 8, abs=800) and not exact.is_estimate


@pytest.mark.parametrize(
    ("steps", "note"), [(None, "ends on values"), (2 * 10**9, "left it early")]
)
def test_endless_loops_are_left(steps, note):
    g = GraphBuilder()
    limit = g.placeholder("n", np.int32, ()) if steps is None else g.const(steps)
    start = [g.const(0), limit, g.placeholder("x", np.float32, [WIDTH])]
    y = functional_while(g, g, "loop", start, lambda f, t, x: [f.op("Tanh", x)])[2]
    forecast = thaw.memory(g.graph(), y, gpus="none")
    assert forecast.peak_bytes == pytest.approx(2 * ROW, abs=100) and note in forecast.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"x": (3, 4)}}, r"'x:0' is float32\[\?,256\], so it cannot have the shape"),
        ({"shapes": {"x": (-1, WIDTH)}}, "neither a size nor"),
        ({"shapes": {"x": 3}}, "sequence of sizes"),
        ({"shapes": {"x": (None, WIDTH)}}, "needs a limit"),
        ({"shapes": {"x": (3, None)}, "limit": 1}, "the graph fixes it at 256"),
        ({"shapes": {"x": (3, WIDTH), "x:0": (3, WIDTH)}}, "given twice"),
        ({"limit": "lots"}, "not a size"),
    ],
)
def test_wrong_questions(options, message):
    with raises("INVALID_ARGUMENT", message):
        thaw.memory(perceptron("resource")[0], "y:0", **options)


def test_the_lengths_of_joined_items_are_known():
    g = GraphBuilder()
    items = g.op("TensorListFromTensor", g.placeholder("x", np.float32, (4, 100, WIDTH)), -1)
    joined, lengths = g.op("TensorListConcat", items, element_dtype=np.float32)
    pieces = g.op("SplitV", joined, lengths, 0, num_split=4)
    first = g.op("Neg", pieces[0])
    forecast = thaw.memory(g.graph(), first, gpus="none", measure=True)
    assert not forecast.is_estimate
    assert_near_measured(forecast)


def test_shapes_that_conflict_name_the_node():
    g = GraphBuilder()
    a, b = (g.placeholder(name, np.float32, (None, None)) for name in "ab")
    product = g.op("MatMul", a, b, name="product")
    with raises("INVALID_ARGUMENT", "'product'.*inner sizes"):
        thaw.memory(g.graph(), product, shapes={"a": (9, 8), "b": (7, 6)})


def wide_model():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, 1))
    scaled = g.op("Mul", x, add_variable(g, "w", np.ones(WIDTH, np.float32))[1])
    return with_loss(g, g.op("Tanh", scaled))


def test_training_refuses_its_largest_batch_before_the_first_step(tmp_path):
    batches = [{"x": np.ones((rows, 1), np.float32)} for rows in (2, 3, 8000, 4)]
    options = {"loss": "loss", "gpus": "sim:1,memory=4MiB", "progress": False}
    with raises("RESOURCE_EXHAUSTED", r"batch 2.*GPU:0.*largest batch that fits is \d+") as caught:
        thaw.train(wide_model(), batches, checkpoint_dir=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
    rows = int(str(caught.value).split("fits is ")[1].split()[0])
    batches[2] = {"x": np.ones((rows * 9 // 10, 1), np.float32)}
    assert thaw.train(wide_model(), batches, **options).steps == 4


def test_the_check_can_be_switched_off():
    batches = [{"x": np.ones((rows, 1), np.float32)} for rows in (2, 8000)]
    options = {"loss": "loss", "gpus": "sim:1,memory=4MiB", "progress": False}
    with raises("RESOURCE_EXHAUSTED", "step 2"):
        thaw.train(wide_model(), batches, check_memory=False, **options)


def test_an_initializer_runs_again_after_its_plan_is_forgotten():
    g = GraphBuilder()
    total = g.op("Sum", weight(g, "w", 1000, 400), [0, 1])
    with g.session() as session:
        for _ in range(3):
            session.run("w/Assign")
            assert session.run(total) == pytest.approx(4000, rel=1e-4)
