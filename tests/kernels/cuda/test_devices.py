"""Sessions with several devices: choosing them, copies between them, and running out of memory."""

import gc
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.control_flow import cond, while_loop
from tests.support.gpu import GPU
from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable

DEVICES = ["/cpu:0", "/gpu:0", "/gpu:1"]


@pytest.mark.parametrize(
    ("gpus", "message"),
    [
        ("gpu", "must be 'auto', 'none', 'cuda' or 'sim:N'"),
        ("sim:x", "count in 'sim:x' must be 1 to 63"),
        ("sim:1,memory=lots", "'lots' is not a size"),
        ("sim:1,fast", "the settings are"),
        ("sim:1,without=Matmul", "Did you mean 'MatMul'"),
    ],
)
def test_a_wrong_choice_of_gpus_is_explained(gpus, message):
    with raises("INVALID_ARGUMENT", message):
        two_fills()[0].session(gpus=gpus)


def test_asking_for_more_hardware_than_there_is_gives_the_reason():
    with raises("FAILED_PRECONDITION", "there is no GPU: .|asked for 63 GPUs"):
        two_fills()[0].session(gpus="cuda:63")


def test_the_environment_replaces_only_auto(monkeypatch):
    monkeypatch.setenv("THAW_GPUS", "sim:1")
    g = GraphBuilder()
    y = g.op("Neg", g.placeholder("x", "float32"), name="y")
    for gpus, device in [("auto", "GPU:0"), ("none", "CPU:0")]:
        with g.session(gpus=gpus) as session:
            assert session.run(y, {"x": 1}) == -1
            assert session.placement()["y"] == device


class Scattering(GraphBuilder):
    """Pins each op to a device of its own choosing."""

    def __init__(self, seed):
        super().__init__()
        self._random = np.random.default_rng(seed)

    def op(self, op, /, *inputs, **attrs):
        return super().op(op, *inputs, **{"device": str(self._random.choice(DEVICES)), **attrs})


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_branches_within_nested_loops_may_be_spread_over_devices(seed, optimize):
    g = Scattering(seed)
    x = g.placeholder("x", "float32")
    shift = g.op("Neg", x)

    def outer_body(outer, i, total):
        def inner_body(inner, j, value):
            is_odd = g.op("Equal", g.op("FloorMod", j, inner(2)), inner(1))
            moved = g.op("Sub", value, inner(outer(shift)))
            turned = cond(g, is_odd, lambda v: g.op("Neg", v), lambda v: g.op("AddV2", v, v), moved)
            return g.op("AddV2", j, inner(1)), turned

        start = [g.op("Sub", i, i), total]
        _, result = while_loop(g, lambda f, j, _: g.op("Less", j, f(i)), inner_body, start, outer)
        return g.op("AddV2", i, outer(1)), result

    _, y = while_loop(g, lambda f, i, _: g.op("Less", i, f(4)), outer_body, [g.const(0), x])
    feeds = {x: np.float32([1, 2, 3])}
    with g.session(gpus="sim:2", optimize=optimize) as spread, g.session(gpus="none") as host:
        assert_array_equal(spread.run(y, feeds), host.run(y, feeds))
        assert len(set(spread.placement().values())) > 1


@pytest.mark.parametrize("device", DEVICES)
def test_a_read_of_a_reference_variable_sees_updates_from_another_device(device):
    g = GraphBuilder()
    v = Variable(g, "reference", np.float32([1, 2]), device="/gpu:0")
    update = g.op("AssignAdd", v.handle, np.float32([10, 10]))
    after = g.op("Neg", v.value, control=[update], device=device)
    with g.session(gpus="sim:2") as session:
        session.run(v.initializer)
        assert_array_equal(session.run(after), [-11, -12])


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_index_stops_the_run_before_anything_is_stored(kind):
    g = GraphBuilder()
    v = Variable(g, kind, np.float32([1]))
    rows = g.op("Gather", np.float32([5, 6]), g.placeholder("ids", "int32"), name="lookup")
    store = g.op("Assign" if kind == "reference" else "AssignVariableOp", v.handle, rows, name="s")
    with g.session(gpus=GPU) as session:
        session.run(v.initializer)
        with raises("INVALID_ARGUMENT", "node 'lookup' .*2 is not in"):
            session.run("s", {"ids": [2]})
        assert session.run(v.value) == 1
        session.run(store, {"ids": [1]})
        assert session.run(v.value) == 6
        assert session.placement()["lookup"] == "GPU:0"


def two_fills():
    g = GraphBuilder()
    value = g.placeholder("value", "float32")
    fills = [g.op("Fill", g.placeholder(f"{n}_dims", "int32"), value, name=n) for n in "ab"]
    return g, fills


def test_out_of_memory_says_who_holds_it_and_the_session_goes_on():
    g, fills = two_fills()
    feeds = {"value": 1, "a_dims": [200_000], "b_dims": [100_000]}
    with g.session(gpus=GPU + ",memory=1MiB") as session:
        for _ in range(3):
            with raises(
                "RESOURCE_EXHAUSTED",
                r"node 'b' .*out of memory on GPU:0: float32\[100000\] needs 400000 bytes, "
                r"but only 2\d{5} bytes of the cap of 1.0 MiB are free.*KiB for node 'a'",
            ):
                session.run(fills, feeds)
            a, b = session.run(fills, feeds | {"a_dims": [160_000]})
            assert (a.sum(), b.sum()) == (160_000, 100_000)


def test_closing_a_session_returns_its_memory():
    g, fills = two_fills()

    def resident_after_a_session():
        with g.session(gpus="sim:1") as session:
            session.run(fills[0].node, {"value": 1, "a_dims": [8_000_000]})
        gc.collect()
        with open("/proc/self/statm") as counts:
            return int(counts.read().split()[1]) * resource.getpagesize()

    sizes = [resident_after_a_session() for _ in range(4)]
    assert sizes[-1] - sizes[0] < 16_000_000


def test_threads_share_a_session_and_each_meets_only_its_own_fault():
    g = GraphBuilder()
    y = g.op("Gather", np.arange(8, dtype=np.float32), g.placeholder("i", "int32"))

    def look_up(i):
        try:
            return session.run(y, {"i": i})
        except thaw.Error:
            return None

    with g.session(gpus=GPU) as session, ThreadPoolExecutor(4) as pool:
        ids = [i % 12 for i in range(240)]
        assert list(pool.map(look_up, ids)) == [i if i < 8 else None for i in ids]
