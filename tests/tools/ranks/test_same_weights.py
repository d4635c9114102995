"""Several ranks train the weights that one process does on the same global batches."""

import re
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder
from tests.support.numeric import normal
from tests.support.ranks import needs_mpi, train, values_in
from tests.support.training import add_variable, regression, regression_data

pytestmark = needs_mpi

WORDS, WIDTH = 5000, 4
NAMES = ["table", "w", "average"]


def tagger(kind="resource", densifies=False):
    """An embedding and a dense layer, with a train op as TensorFlow writes one: clipping by the
    global norm, repeated rows summed, and a moving average of what the batches hold."""
    g = GraphBuilder()
    ids, y = g.placeholder("ids", np.int32, [None]), g.placeholder("y", np.float32, [None, 2])
    rate = g.op("PlaceholderWithDefault", np.float32(0.1), shape=(), name="rate")
    table, rows = add_variable(g, "table", normal(WORDS, WIDTH), kind)
    w, weights = add_variable(g, "w", normal(WIDTH, 2, seed=1), kind)
    average, old = add_variable(g, "average", np.zeros(WIDTH, np.float32), kind)
    resource = "Resource" * (kind == "resource")
    if resource:
        x = g.op("ResourceGather", table, ids, dtype=np.float32)
    else:
        x = g.op("GatherV2", rows, ids, 0)
    error = g.op("Sub", g.op("MatMul", x, weights), y)
    loss = g.op("Mean", g.op("Square", error), [0, 1], name="loss")

    size = g.op("Cast", g.op("Size", error), DstT=np.float32)
    dy = g.op("RealDiv", g.op("Mul", error, 2.0), size)
    dw = g.op("Identity", g.op("MatMul", x, dy, transpose_a=True))
    dx = g.op("Reshape", g.op("MatMul", dy, weights, transpose_b=True), g.op("Shape", x))
    halves = g.op("Sum", g.op("Pack", [g.op("L2Loss", dw), g.op("L2Loss", dx)]), 0)
    scale = g.op("Minimum", g.op("RealDiv", 0.5, g.op("Sqrt", g.op("Mul", halves, 2.0))), 1.0)
    distinct, places = g.op("Unique", g.op("Reshape", ids, [-1]))
    summed = g.op("UnsortedSegmentSum", g.op("Mul", dx, scale), places, g.op("Size", distinct))
    squares = add_variable(g, "squares", np.full((WORDS, WIDTH), 0.1, np.float32), kind)[0]
    moved = g.op("AddV2", g.op("Mul", old, 0.9), g.op("Mul", g.op("Mean", x, 0), 0.1))
    after = {"control": [loss, dw, dx, moved]}
    writes = [
        g.op(f"{resource}ApplyGradientDescent", w, rate, g.op("Mul", dw, scale), **after),
        g.op(f"{resource}SparseApplyAdagrad", table, squares, rate, summed, distinct, **after),
        g.op("AssignVariableOp" if resource else "Assign", average, moved, **after),
    ]
    if densifies:  # As Keras 3 does, which clips only then.
        dense = g.op("UnsortedSegmentSum", dx, g.op("Reshape", ids, [-1]), WORDS)
        step = g.op("ClipByValue", dense, -0.1, 0.1)
        writes[1] = g.op("AssignSubVariableOp", table, step, **after)
    g.op("NoOp", name="train", control=writes)
    Path("model.pbtxt").write_text(g.text())
    return g


def tags(rows, seed=0):
    ids = np.random.default_rng(seed).integers(0, 6, rows, np.int32)
    return {"ids": ids, "y": normal(rows, 2, seed=seed)}


def assert_as_alone(g, data, names, **options):
    alone = thaw.train(g.graph(), data, loss="loss", progress=False, gpus="none", **options)
    want = alone.session.run({name: f"{name}/read:0" for name in names})
    for name, value in values_in("run", names).items():
        np.testing.assert_allclose(value, want[name], rtol=2e-5, atol=2e-6, err_msg=name)
    return alone


# The last batch has 3 rows, so one of four ranks has none.
FLAGS = ["--loss=loss", "--data=data.npz", "--batch-size=10", "--steps=7", "--checkpoint-dir=run"]


@pytest.mark.parametrize("ranks", [2, 4])
def test_own_gradients_with_clipping_and_validation(ranks):
    g, data = tagger(), tags(23)
    np.savez("data", **data)
    flags = ["--clip-norm=0.5", "--learning-rate=0.05", "--validation-data=data.npz"]
    printed = train(ranks, *FLAGS, *flags)
    options = {"clip_norm": 0.5, "learning_rate": 0.05, "validation_data": data}
    alone = assert_as_alone(g, data, NAMES, batch_size=10, steps=7, **options)
    for label, want in (
        ("loss", alone.losses[-1]),
        ("validation loss", alone.validation_losses[7]),
    ):
        (shown,) = re.findall(rf"^{label}: (.*)", printed, re.MULTILINE)
        assert float(shown) == pytest.approx(want, rel=1e-3)
    assert len(list(Path("run").glob("events*"))) == 1
    assert int(re.search(r"each sends (\d+) B", printed)[1]) < 200  # The table stays at home.


@pytest.mark.parametrize(
    ("ranks", "kind", "densifies"),
    [(2, "reference", False), (4, "resource", False), (2, "resource", True)],
)
def test_the_graphs_train_op(ranks, kind, densifies):
    g, data = tagger(kind, densifies), tags(23) | {"rate": np.float32(0.2)}
    np.savez("data", **data)
    printed = train(ranks, *FLAGS, "--train-op=train")
    assert_as_alone(g, data, NAMES, train_op="train", batch_size=10, steps=7)
    assert int(re.search(r"each sends (\d+) B", printed)[1]) < 200
    assert "keeps its own" not in printed


def test_a_folder_is_dealt_by_rank_and_weighted_by_rows():
    g, files = tagger(), [tags(2 + 3 * i, seed=i) for i in range(5)]
    Path("batches").mkdir()
    for i, batch in enumerate(files):
        np.savez(f"batches/{i}", **batch)
    assert "steps: 3" in train(2, "--loss=loss", "--data=batches", "--checkpoint-dir=run")
    pairs = [(files[2 * step], files[(2 * step + 1) % 5]) for step in range(3)]
    joined = [{key: np.concatenate([a[key], b[key]]) for key in a} for a, b in pairs]
    assert_as_alone(g, joined, NAMES)


def test_large_gradients_leave_in_several_buckets():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, [None, 3])
    sizes = [3, 600, 600, 400, 400, 400, 400, 400, 2]
    for i, shape in enumerate(zip(sizes, sizes[1:])):
        handle = g.op("VariableV2", name=f"w{i}", dtype=np.float32, shape=shape)
        start = g.op("StatelessRandomNormal", list(shape), [i, 1], dtype=np.float32)
        g.op("Assign", handle, g.op("Mul", start, 0.05), name=f"w{i}/Assign")
        x = g.op("Tanh", g.op("MatMul", x, g.op("Identity", handle, name=f"w{i}/read")))
    g.op("Mean", g.op("Square", x), [0, 1], name="loss")
    Path("model.pbtxt").write_text(g.text())
    data = {"x": normal(23, 3)}
    np.savez("data", **data)
    assert "in 3 buckets" in train(2, *FLAGS, "--optimizer=sgd")
    assert_as_alone(g, data, [f"w{i}" for i in range(8)], optimizer="sgd", batch_size=10, steps=7)


@pytest.mark.parametrize("fault", ["", "ncclGetUniqueId:2", "ncclCommInitRank:2"])
def test_gradients_on_a_gpu_go_through_nccl_or_else_the_host(fault):
    g, data = tagger(), tags(23)
    np.savez("data", **data)
    env = {"THAW_SIM_TRACE": "calls", "THAW_SIM_FAIL": fault}
    printed = train(4, *FLAGS, "--train-op=train", "--gpus=sim:2", env=env)
    assert_as_alone(g, data, NAMES, train_op="train", batch_size=10, steps=7)
    assert Path("calls").read_text().count("ncclAllReduce") == (0 if fault else 4 * 7)
    assert ("rank 0 cannot use NCCL" in printed) == bool(fault)


@pytest.mark.parametrize("seeded_by", ["attribute", "variable"])
def test_ranks_draw_different_random_numbers(seeded_by):
    g = GraphBuilder()
    w = add_variable(g, "w", np.zeros(4000, np.float32))[1]
    if seeded_by == "attribute":
        noise = g.op("RandomStandardNormal", [4000], dtype=np.float32, seed=1, seed2=2)
    else:
        seed = add_variable(g, "seed", np.int64([1, 2]))[1]
        noise = g.op("StatelessRandomNormal", [4000], seed, dtype=np.float32)
    g.op("Sum", g.op("Mul", w, noise), 0, name="loss")
    Path("model.pbtxt").write_text(g.text())
    flags = ["--loss=loss", "--optimizer=sgd", "--learning-rate=1", "--checkpoint-dir=run"]
    train(4, *flags, "--steps=1")
    assert values_in("run", ["w"])["w"].var() == pytest.approx(1 / 4, rel=0.1)


def test_only_rank_0_needs_the_starting_weights():
    g = regression()
    without_start = g.text().replace('name: "w/Assign" op: "Assign"', 'name: "unused" op: "NoOp"')
    Path("model.pbtxt").write_text(g.text())
    data = regression_data(23)
    np.savez("data", **data)
    thaw.train(g.graph(), data, loss="loss", steps=2, checkpoint_dir="start", progress=False)
    Path("model.pbtxt").write_text(without_start)
    train(2, *FLAGS, "--checkpoint=start")
    assert_as_alone(g, data, ["w", "b"], checkpoint="start", batch_size=10, steps=7)


def test_a_recurrent_state_stays_with_its_rank():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, [1, 3])
    state, old = add_variable(g, "state", np.ones((1, 3), np.float32))
    w, weights = add_variable(g, "w", np.ones(3, np.float32))
    new = g.op("AddV2", g.op("Mul", old, x), weights)
    keep = g.op("Assign", state, new, name="keep")
    step = g.op("ApplyGradientDescent", w, 0.0, g.op("Sum", new, 0))
    g.op("NoOp", name="train", control=[keep, step])
    Path("model.pbtxt").write_text(g.text())
    np.savez("data", x=np.float32([[1, 2, 3], [7, 8, 9]]))
    printed = train(2, "--train-op=train", "--data=data.npz", "--checkpoint-dir=run")
    assert "each rank keeps its own result of 1 write: keep" in printed
    assert values_in("run", ["state"])["state"].tolist() == [[2, 3, 4]]
