"""Replaying a plan as a CUDA graph."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.control_flow import functional_while
from tests.support.gpu import GPU
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable

F32 = np.float32
RUNS = 6
REPLAYED = RUNS - 2  # The first run is ordinary, and the second a rehearsal.


def data(step, size=3):
    return np.arange(size, dtype=F32) + step


def replays(g, runs, setup=(), gpus=GPU, **options):
    """Does each run, fetches and feeds, on the CPU too. Returns how many were replayed."""
    cpu, gpu = g.session(gpus="none"), g.session(gpus=gpus, **options)
    for session in (cpu, gpu):
        session.run(list(setup))
    results = [(gpu.run(*run), cpu.run(*run)) for run in runs]
    np.testing.assert_equal(*map(list, zip(*results)))
    return gpu._replays()


def arithmetic():
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    return g, x, g.op("AddV2", g.op("Mul", x, x), 1.0)


def test_fixed_shapes_are_replayed_over_changing_feeds():
    g, x, y = arithmetic()
    fetches = [y, g.op("Shape", y), g.const("text"), y]
    runs = [(fetches, {x: data(step)}) for step in range(RUNS)]
    assert replays(g, runs) == REPLAYED
    assert replays(g, runs, optimize=False) == 0


def test_each_shape_has_its_own_recording():
    g, x, y = arithmetic()
    runs = [(y, {x: data(step, size)}) for step in range(RUNS) for size in (100, 0, 500)]
    assert replays(g, runs) == 3 * REPLAYED
    assert replays(g, [(y, {x: data(0, size)}) for size in range(100)]) == 0


def test_more_shapes_than_recordings():
    g, x, y = arithmetic()
    runs = [(y, {x: data(step, size)}) for step in range(RUNS) for size in range(1, 30)]
    assert 16 * REPLAYED <= replays(g, runs) < 29 * REPLAYED


def test_loop_is_replayed_only_for_the_same_bound():
    g = GraphBuilder()
    x, bound = g.placeholder("x", F32), g.placeholder("bound", np.int32, [])

    def body(f, i, y):
        return [f.op("AddV2", y, f.op("Cast", i, DstT=F32))]

    y = functional_while(g, g, "loop", [g.const(0), bound, x], body)[2]
    assert replays(g, [(y, {x: data(step), bound: 4}) for step in range(RUNS)]) == REPLAYED
    assert replays(g, [(y, {x: data(0), bound: step}) for step in range(RUNS)]) == 0


def write(g, kind, op, variable, value, **options):
    op += "VariableOp" if kind == "resource" else ""
    return g.op(op, variable.handle, value, **options).split(":")[0]


@pytest.mark.parametrize("op", ["AssignSub", "Assign"])
@pytest.mark.parametrize("kind", KINDS)
def test_training_step_is_replayed_and_other_plans_see_it(kind, op):
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    w = Variable(g, kind, data(1))
    error = g.op("Sub", w.value, x)
    train = write(g, kind, op, w, g.op("Mul", error, 0.5))
    steps = [([error, train], {x: data(step)}) for step in range(RUNS)]
    assert replays(g, [*steps, (w.value,)], [w.initializer]) == REPLAYED
    again = [*steps, (w.initializer,), *steps, (w.value,)]
    assert replays(g, again, [w.initializer]) >= 2 * REPLAYED


def test_earlier_read_keeps_its_value_and_swaps_swap():
    g = GraphBuilder()
    a, b, c = (Variable(g, "resource", data(start)) for start in (0, 10, 20))
    reads = [a.value, b.value, c.value]
    writes = [
        write(g, "resource", "Assign", a, b.value, control=reads),
        write(g, "resource", "Assign", b, a.value, control=reads),
        write(g, "resource", "AssignAdd", c, a.value, control=reads),
    ]
    setup = [v.initializer for v in (a, b, c)]
    assert replays(g, [([reads, writes],)] * RUNS, setup) >= REPLAYED - 1


def test_variable_that_another_shares_is_copied_before_a_replay():
    g = GraphBuilder()
    w, best = (Variable(g, "resource", data(0)) for _ in range(2))
    train = write(g, "resource", "AssignAdd", w, data(1))
    keep = write(g, "resource", "Assign", best, w.value)
    runs = [(train,)] * RUNS + [(keep,)] + [(train,)] * RUNS + [([w.value, best.value],)]
    assert replays(g, runs, [w.initializer, best.initializer]) >= 2 * REPLAYED


def test_bad_index_in_a_replay_is_the_usual_error_and_writes_nothing():
    g = GraphBuilder()
    ids = g.placeholder("ids", np.int32)
    w = Variable(g, "resource", data(0))
    train = write(g, "resource", "AssignAdd", w, g.op("GatherV2", data(1), ids, 0, name="lookup"))
    session = g.session(gpus="sim:1")
    session.run(w.initializer)
    for _ in range(RUNS):
        session.run(train, {ids: [0, 0, 1]})
    with raises("INVALID_ARGUMENT", r"'lookup'.*\b7\b"):
        session.run(train, {ids: [0, 7, 1]})
    session.run(train, {ids: [2, 2, 2]})
    assert session._replays() == REPLAYED + 1
    assert session.run(w.value).tolist() == [RUNS + 3, RUNS + 4, 2 * RUNS + 5]


UNFIT = {
    "random": lambda g, y: g.op("RandomUniform", [3], dtype=F32, seed=1, seed2=2),
    "wait": lambda g, y: g.op("Neg", g.op("Neg", y, device="/cpu:0")),
    "two GPUs": lambda g, y: g.op("Neg", y, device="/gpu:1"),
    "print": lambda g, y: g.op("PrintV2", g.const("hello")),
    "host kernel on a feed": lambda g, y: g.op("Neg", "x:0", T=F32, device="/cpu:0"),
}


@pytest.mark.parametrize("kind", UNFIT)
def test_unfit_plan_runs_as_usual(kind):
    g, x, y = arithmetic()
    w = Variable(g, "resource", data(0))
    # This comes first, so a capture that then fails has to undo it.
    train = write(g, "resource", "Assign", w, g.op("AddV2", w.value, x))
    unfit = UNFIT[kind](g, g.op("Neg", y, control=[train]))
    runs = [([y, unfit, train, w.value], {x: data(step)}) for step in range(RUNS)]
    assert replays(g, runs, [w.initializer], gpus="sim:2" if kind == "two GPUs" else GPU) == 0


def test_variable_on_the_host_is_not_replayed():
    g, x, y = arithmetic()
    steps = Variable(g, "resource", 0, device="/cpu:0")
    count = write(g, "resource", "AssignAdd", steps, 1)
    runs = [([y, count, steps.value], {x: data(0)})] * RUNS
    assert replays(g, runs, [steps.initializer]) == 0


def test_recordings_give_way_when_memory_is_short():
    g, x, y = arithmetic()
    megabyte = 1 << 18
    small = [(y, {x: data(step, megabyte)}) for step in range(RUNS)]
    large = [(g.op("Neg", x), {x: data(0, 15 * megabyte)})]
    assert replays(g, small + large + small[:1], gpus="sim:1,memory=16MiB") == REPLAYED


def test_variables_that_share_a_constant_or_each_other():
    g = GraphBuilder()
    a, b = (Variable(g, "resource", data(start)) for start in (0, 10))
    keep = write(g, "resource", "Assign", a, b.value)
    train = write(g, "resource", "AssignAdd", b, data(1))
    runs = [(a.initializer,)] * RUNS + [(keep,), (keep,), (train,)] * RUNS + [([a.value, b.value],)]
    assert replays(g, runs, [a.initializer, b.initializer]) >= REPLAYED


def test_restoring_and_saving_between_replays(tmp_path):
    g = GraphBuilder()
    w = Variable(g, "resource", data(0), name="w")
    train = write(g, "resource", "AssignAdd", w, data(1))
    session = g.session(gpus="sim:1")
    session.run(w.initializer)
    for _ in range(RUNS):
        session.run(train)
    session.save(tmp_path / "model")
    session.run(train)
    session.restore(tmp_path / "model")
    for _ in range(RUNS):
        session.run(train)
    np.testing.assert_array_equal(session.run(w.value), data(0) + 2 * RUNS * data(1))
    assert session._replays() > 2 * REPLAYED


def test_threads_share_a_recording():
    g, x, y = arithmetic()
    session = g.session(gpus="sim:1")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda step: session.run(y, {x: data(step)}), range(100)))
    np.testing.assert_array_equal(results, [data(step) ** 2 + 1 for step in range(100)])
    assert session._replays() == 98
