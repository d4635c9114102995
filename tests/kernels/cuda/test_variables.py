"""Variables and optimizers on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.gpu import GPU, TOLERANCES, assert_same
from tests.support.graphs import GraphBuilder, Typed, raises, schemas
from tests.support.variables import KINDS, Variable

OPTIMIZERS = sorted(op for op in schemas() if "Apply" in op and "Resource" in op)
OPTIONS = {"use_nesterov": True, "update_slots": False, "multiply_linear_by_lr": True}
ROWS = [4, 0, 4, 2, 4, 0]


def optimizer_step(op, shape, dtype="float32", options=None, **given):
    """The builder, its variables and its feeds. The step's node is named after the op."""
    rng = np.random.default_rng(0)
    g = GraphBuilder()
    rows = given.pop("indices", ROWS)
    grad = rng.integers(-64, 64, (len(rows), *shape[1:]) if "Sparse" in op else shape) / 64
    values = {"grad": grad, "delta": grad, "lr_power": -0.75, **given}
    variables, inputs = [], []
    for i, arg in enumerate(schemas()[op]["inputs"]):
        if arg["is_ref"] or arg["dtype"] == "resource":
            start = rng.integers(1, 32, shape) / 64 + i
            variables.append(Variable(g, KINDS[not arg["is_ref"]], start, dtype))
            inputs.append(variables[-1].handle)
        elif arg["name"] == "indices":
            inputs.append(g.placeholder("indices", np.int32))
        else:
            inputs.append(Typed(values.get(arg["name"], i / 16), dtype))
    g.op(op, *inputs, name=op, **(options or {}))
    return g, variables, {"indices:0": np.int32(rows)} if "Sparse" in op else {}


def started(g, variables, gpus=GPU, **options):
    session = g.session(gpus=gpus, **options)
    session.run([variable.initializer for variable in variables])
    return session


def check_two_steps(op, shape, dtype="float32", options=None, **given):
    g, variables, feeds = optimizer_step(op, shape, dtype, options, **given)
    results = []
    for gpus, device in [(GPU, "GPU:0"), ("none", "CPU:0")]:
        with started(g, variables, gpus) as session:
            for _ in range(2):
                session.run(op, feeds)
            assert session.placement()[op] == device
            results.append(session.run([variable.value for variable in variables]))
    assert_same(*results, TOLERANCES.get(dtype))


@pytest.mark.parametrize("op", OPTIMIZERS)
def test_every_rule(op):
    check_two_steps(op, (5, 53))
    for option in OPTIONS.keys() & schemas()[op]["attrs"].keys():
        check_two_steps(op, (5, 3), "float64", {option: OPTIONS[option]})


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(), (0,), (63,), (64,), (127,), (128,), (129,), (1000,)])
def test_dense_steps_of_any_size(dtype, shape):
    check_two_steps("ApplyAdam", shape, dtype)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("rows", [[], [3], [1] * 9, ROWS])
@pytest.mark.parametrize("shape", [(5,), (5, 0), (5, 2, 3)])
def test_sparse_steps_apply_in_order(dtype, rows, shape):
    check_two_steps("SparseApplyMomentum", shape, dtype, indices=rows)


@pytest.mark.parametrize(
    ("op", "shape", "given"),
    [
        ("SparseApplyAdagrad", (5, 2), {"indices": [0, 5, 1]}),
        ("SparseApplyAdagrad", (5, 0), {"indices": [-1]}),
        ("SparseApplyAdagrad", (0, 2), {"indices": [0]}),
        ("ResourceSparseApplyFtrl", (5, 2), {"indices": [2, -3]}),
        ("ResourceSparseApplyFtrl", (5, 2), {"l1": -1}),
        ("SparseApplyFtrl", (5, 2), {"lr_power": 1, "indices": []}),
        ("ApplyFtrlV2", (300,), {"lr": 0}),
        ("ApplyFtrlV2", (0,), {"l2_shrinkage": np.nan}),
    ],
)
def test_a_refused_step_changes_nothing(op, shape, given):
    g, variables, feeds = optimizer_step(op, shape, **given)
    values = [variable.value for variable in variables]
    messages = []
    for gpus in (GPU, "none"):
        with started(g, variables, gpus, optimize=False) as session:
            before = session.run(values)
            with raises("INVALID_ARGUMENT") as caught:
                session.run(op, feeds)
            messages.append(str(caught.value).split("\n  inputs")[0])
            assert_same(session.run(values), before, 0)
    assert messages[0] == messages[1]


def test_a_rate_that_lies_in_the_variable_is_read_before_the_step():
    g = GraphBuilder()
    w = Variable(g, "reference", np.arange(2, 302, dtype=np.float32))
    rate = g.op("StridedSlice", w.value, [299], [300], [1])
    step = g.op("ApplyGradientDescent", w.handle, rate, np.ones(300, np.float32))
    with started(g, [w]) as session:
        assert_array_equal(session.run(step), np.arange(2, 302) - 301)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_scatter_changes_nothing_and_stops_later_writes(kind):
    g = GraphBuilder()
    w, count = Variable(g, kind, np.float32([1, 2, 3])), Variable(g, "resource", np.int64(0))
    indices = g.placeholder("indices", np.int32)
    op = "ScatterAdd" if kind == "reference" else "ResourceScatterAdd"
    g.op(op, w.handle, indices, np.float32([10, 20]), name="scatter")
    step = g.op("AssignAddVariableOp", count.handle, np.int64(1), control=["scatter"])
    with started(g, [w, count]) as session:
        with raises("INVALID_ARGUMENT", r"'scatter'.*\[0, 3\)"):
            session.run(step, {indices: [0, 3]})
        session.run(step, {indices: [1, 1]})
        assert session.placement()["scatter"] == session.placement()[step] == "GPU:0"
        assert [x.tolist() for x in session.run([w.value, count.value])] == [[1, 32, 3], 1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_variable_on_a_gpu_is_saved_and_restored(kind, tmp_path):
    g = GraphBuilder()
    w = Variable(g, kind, np.float32([1, 2]), name="w")
    op = "AssignSub" if kind == "reference" else "AssignSubVariableOp"
    g.op(op, w.handle, np.float32([1, 1]), name="step")
    with started(g, [w]) as session:
        session.run("step")
        session.save(tmp_path / "model")
        session.run("step")
        assert session.run(w.value).tolist() == [-1, 0]
        session.restore(tmp_path / "model")
        assert session.run(w.value).tolist() == [0, 1]
        session.run("step")
        assert session.run(w.value).tolist() == [-1, 0]
        assert session.placement()["step"] == "GPU:0"
    with thaw.Session(g.graph(), gpus="none") as session:
        session.restore(tmp_path / "model")
        assert session.run(w.value).tolist() == [0, 1]


@pytest.mark.parametrize("op", ["ResourceApplyMomentum", "ApplyMomentum"])
def test_a_replayed_step_reads_the_rate_of_its_own_run(op):
    g = GraphBuilder()
    kind = KINDS["Resource" in op]
    w, slot = (Variable(g, kind, np.float32([1, 2, 3])) for _ in range(2))
    rate = g.placeholder("rate", np.float32, [])
    g.op(op, w.handle, slot.handle, rate, np.float32([1, 4, 2]), 0.5, name="step")
    with started(g, [w, slot]) as on_gpu, started(g, [w, slot], "none") as on_cpu:
        for step in range(8):
            for session in (on_gpu, on_cpu):
                session.run("step", {rate: step / 8})
        assert on_gpu._replays() > 0
        assert_same(on_gpu.run(w.value), on_cpu.run(w.value))


def test_a_counter_on_a_gpu_counts_every_run():
    g = GraphBuilder()
    counter = Variable(g, "resource", np.int32(0))
    count = g.op("ResourceCountUpTo", counter.handle, limit=8, T=np.int32)
    with started(g, [counter]) as session:
        assert [session.run(count) for _ in range(8)] == list(range(8))
        with raises("OUT_OF_RANGE", "limit of 8"):
            session.run(count)
