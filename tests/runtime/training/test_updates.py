"""What a step of training changes, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.fixtures import FORMATS
from tests.support.graphs import GraphBuilder, raises
from tests.support.training import (
    START,
    add_variable,
    regression,
    regression_data,
    regression_loss,
    weights_of,
)
from tests.support.variables import KINDS

OPTIMIZERS = ["sgd", "momentum", "adam", "nadam"]
RATE = 0.05
DATA = regression_data()


def change(optimizer, slots, gradient, step, rows=...):
    """What `optimizer` takes from those rows of a weight. It updates the two `slots`."""
    m, v = slots
    if optimizer == "sgd":
        return RATE * gradient
    if optimizer == "momentum":
        m[rows] = 0.9 * m[rows] + gradient
        return RATE * m[rows]
    m[rows] = 0.9 * m[rows] + 0.1 * gradient
    v[rows] = 0.999 * v[rows] + 0.001 * gradient**2
    direction = 0.9 * m[rows] + 0.1 * gradient if optimizer == "nadam" else m[rows]
    return RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * direction / (v[rows] ** 0.5 + 1e-8)


def clip_factor(gradients, limit):
    norm = np.sqrt(sum(np.sum(gradient**2) for gradient in gradients))
    return 1 if limit is None else min(1, limit / norm)


def moved(result, start=START):
    weights = weights_of(result.session, start)
    return {name for name in start if not np.array_equal(weights[name], start[name])}


@pytest.mark.parametrize("clip_norm", [None, 0.5, 100])
@pytest.mark.parametrize("kind", [*KINDS, "constant"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_dense_updates(optimizer, kind, clip_norm):
    weights = {name: value.astype(float) for name, value in START.items()}
    slots = {name: np.zeros((2, *value.shape)) for name, value in START.items()}
    losses = []
    for step, first in enumerate([0, 4, 8, 0, 4], 1):
        loss, gradients = regression_loss(weights, *(DATA[k][first : first + 4] for k in "xy"))
        losses.append(loss)
        factor = clip_factor(gradients.values(), clip_norm)
        for name, gradient in gradients.items():
            weights[name] -= change(optimizer, slots[name], gradient * factor, step)

    options = {"optimizer": optimizer, "learning_rate": RATE, "clip_norm": clip_norm}
    graph = regression(kind).graph()
    result = thaw.train(
        graph, DATA, loss="loss", batch_size=4, steps=5, unfreeze=kind == "constant", **options
    )
    assert_allclose(result.losses, losses, rtol=1e-4)
    for name, value in weights_of(result.session).items():
        assert_allclose(value, weights[name], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("clip_norm", [None, 0.5])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_only_the_rows_that_were_looked_up_change(optimizer, kind, clip_norm):
    table = np.linspace(1, 2, 10).reshape(5, 2)
    g = GraphBuilder()
    handle, value = add_variable(g, "table", table, kind)
    ids = g.placeholder("ids", np.int32)
    if kind == "resource":
        found = g.op("ResourceGather", handle, ids, dtype=table.dtype)
    else:
        found = g.op("GatherV2", value, ids, 0)
    g.op("L2Loss", found, name="loss")
    batches = [{"ids": [0, 3, 0]}, {"ids": [1]}, {"ids": [3, 1]}]
    options = {"optimizer": optimizer, "learning_rate": RATE, "clip_norm": clip_norm}
    result = thaw.train(g.graph(), batches, loss="loss", **options)

    slots = np.zeros((2, *table.shape))
    for step, batch in enumerate(batches, 1):
        rows, counts = np.unique(batch["ids"], return_counts=True)
        gradient = table[rows] * counts[:, None]
        gradient *= clip_factor([gradient], clip_norm)
        table[rows] -= change(optimizer, slots, gradient, step, rows)
    assert_allclose(result.session.run("table/read:0"), table, rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_every_gradient_sees_the_old_weights(kind):
    g = GraphBuilder()
    a, b = (add_variable(g, name, np.float32([x]), kind)[1] for name, x in [("a", 2), ("b", 3)])
    g.op("Mul", a, b, name="loss")
    result = thaw.train(g.graph(), loss="loss", optimizer="sgd", learning_rate=1, steps=1)
    assert result.losses == [6]
    assert weights_of(result.session, "ab") == {"a": -1, "b": 1}


def test_two_nodes_of_one_variable_get_one_update():
    g = GraphBuilder()
    first = add_variable(g, "w", np.float32(3), "resource")[1]
    alias = g.op("VarHandleOp", dtype=np.float32, shape=(), shared_name="w")
    g.op("Mul", first, g.op("ReadVariableOp", alias, dtype=np.float32), name="loss")
    result = thaw.train(g.graph(), loss="loss", learning_rate=0.5, steps=1)
    assert result.session.run("w/read:0") == pytest.approx(2.5)  # Adam's first step is the rate.


def test_no_gradient_flows_through_a_fed_tensor():
    g = GraphBuilder()
    w = add_variable(g, "w", np.float32(3))[1]
    g.op("Mul", g.op("Mul", w, g.placeholder("x", np.float32), name="h"), w, name="loss")
    result = thaw.train(g.graph(), {"h": 2.0}, loss="loss", optimizer="sgd", learning_rate=1)
    assert result.session.run("w/read:0") == 1


def test_a_train_op_runs_as_it_is():
    g = regression()
    g.op("AssignSub", "b:0", np.float32([1, 2]), name="train", T=np.float32)
    shown = thaw.train(g.graph(), DATA, train_op="train", loss="loss:0", steps=3)
    assert_array_equal(shown.session.run("b/read:0"), START["b"] - [3, 6])
    assert shown.losses[0] == pytest.approx(regression_loss(START, **DATA)[0])
    assert thaw.train(g.graph(), train_op="train", steps=2).losses == []


def meta_graph(g, **collections):
    parts = [f'collection_def {{ key: "{k}" value {{ {v} }} }}' for k, v in collections.items()]
    return thaw.load(f"graph_def {{ {g.text()} }} {' '.join(parts)}".encode())


@pytest.mark.parametrize(
    "listed", ['node_list { value: "b:0" }', r'bytes_list { value: "\n\003b:0\022\010b/Assign" }']
)
def test_the_trainable_collection_chooses(listed):
    graph = meta_graph(regression(), trainable_variables=listed)
    assert moved(thaw.train(graph, DATA, loss="loss")) == {"b"}


def test_objects_that_are_not_trainable_stay():
    objects = 'nodes { variable { name: "w" } } nodes { variable { name: "b" trainable: true } }'
    meta = f"graph_def {{ {regression('resource').text()} }} object_graph_def {{ {objects} }}"
    assert moved(thaw.train(thaw.load(meta.encode()), DATA, loss="loss")) == {"b"}


def test_update_ops_and_the_global_step_advance():
    g = regression()
    count = add_variable(g, "count", np.float32(0))[0]
    add_variable(g, "global_step", np.int64(10), "resource")
    g.op("AssignAdd", count, np.float32(2), name="tick")
    g.op("AssignAdd", count, g.placeholder("elsewhere", np.float32), name="unfed")
    graph = meta_graph(g, update_ops='node_list { value: "tick:0" value: "unfed" }')
    session = thaw.train(graph, DATA, loss="loss", steps=3).session
    assert weights_of(session, ["count", "global_step"]) == {"count": 6, "global_step": 13}


@pytest.mark.parametrize("kind", ["resource", "constant"])
def test_patterns_narrow_the_weights(kind):
    graph = regression(kind).graph()
    assert moved(thaw.train(graph, DATA, loss="loss", only="w*", unfreeze=True)) == {"w"}
    with raises("NOT_FOUND", "'v' matches no weight; they are w, b"):
        thaw.train(graph, DATA, loss="loss", only=["b", "v"], unfreeze=True)


def test_unfreezing_leaves_what_is_no_weight():
    start = {name: np.float32([1, 2]) for name in ["gamma", "beta", "mean", "variance"]}
    start |= {"bn/moving_mean": np.float32([3, 4]), "scalar": np.float32(2)}
    g = GraphBuilder()
    *norm, shift, scalar = (add_variable(g, k, v, "constant")[1] for k, v in start.items())
    x = g.op("Mul", g.placeholder("x", np.float32), g.const([5.0, 6.0], np.float32, name="gain"))
    y = g.op("FusedBatchNormV3", x, *norm, is_training=False)[0]
    g.op("L2Loss", g.op("Mul", g.op("Sub", y, shift), scalar), name="loss")
    result = thaw.train(g.graph(), {"x": np.ones((1, 1, 1, 2))}, loss="loss", unfreeze=True)
    assert moved(result, start) == {"gamma", "beta"}
    assert result.session.run("gain:0").tolist() == [5, 6]


@pytest.mark.parametrize("model", ["tf1", "tf2", "keras3_export", "keras3_save"])
def test_saved_models_train_and_resume_by_their_keys(model, tmp_path):
    graph = thaw.load(FORMATS / model)
    signature = graph.signatures["serving_default"]
    feeds = {key: np.ones([n or 1 for n in info.shape]) for key, info in signature.inputs.items()}
    (loss,) = signature.outputs
    whole = thaw.train(graph, feeds, loss=loss, steps=4)
    assert whole.losses[-1] < whole.losses[0]
    thaw.train(graph, feeds, loss=loss, steps=2, checkpoint_dir=tmp_path)
    rest = thaw.train(graph, feeds, loss=loss, steps=4, checkpoint_dir=tmp_path)
    assert rest.losses == whole.losses[2:]


def test_refusals():
    with raises("FAILED_PRECONDITION", "no trainable float variable.*unfreeze"):
        thaw.train(regression("constant").graph(), DATA, loss="loss")
    g = regression()
    g.op("StopGradient", "loss:0", name="cut", T=np.float32)
    g.op("Size", "loss:0", name="size", T=np.float32)
    g.op("Square", add_variable(g, "half", np.float16(1))[1], name="coarse")
    for loss, code, message in [
        ("los", "NOT_FOUND", "Did you mean 'loss'"),
        ("cut", "INVALID_ARGUMENT", "no gradient flows from 'cut:0'"),
        ("size", "INVALID_ARGUMENT", "int32, but must be a float"),
        ("coarse", "INVALID_ARGUMENT", "float16, which is too coarse"),
    ]:
        with raises(code, message):
            thaw.train(g.graph(), DATA, loss=loss)
