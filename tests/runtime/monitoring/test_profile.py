"""thaw.profile."""

import json

import numpy as np
import pytest

import thaw
from tests.support.control_flow import while_loop
from tests.support.gpu import only_simulated
from tests.support.graphs import GraphBuilder, raises

X = {"x:0": np.ones((8, 16), np.float32)}


def dense_layer():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, 16))
    product = g.op("MatMul", x, np.ones((16, 4), np.float32), name="dense/MatMul")
    biased = g.op("BiasAdd", product, np.ones(4, np.float32), name="dense/BiasAdd")
    g.op("Sin", g.op("Relu", biased, name="dense/Relu"), name="y")
    return g


def test_fused_nodes_speak_of_the_graph_and_count_their_flops():
    report = thaw.profile(dense_layer().session(gpus="none"), "y:0", X, runs=3)
    rows = {row.name: row for row in report.nodes}
    product = rows["dense/MatMul"]
    assert (product.op, product.fused) == ("MatMul", ["dense/BiasAdd", "dense/Relu"])
    assert (product.calls, product.flops) == pytest.approx((1, 2 * 8 * 16 * 4))
    assert product.gflops_per_second == pytest.approx(product.flops / product.seconds / 1e9)
    assert rows["y"].flops is None
    assert sum(row.share for row in report.ops) == pytest.approx(1)
    assert (report.runs, report.waits_for_gpu, report.simulated) == (3, False, False)
    assert "dense/MatMul (MatMul) + BiasAdd, Relu" in str(report)


@only_simulated
def test_copies_are_rows_and_simulated_times_are_marked():
    report = thaw.profile(dense_layer().session(gpus="sim:1"), "y:0", X, runs=4)
    copies = {row.op: row.copied_bytes for row in report.ops if row.copied_bytes}
    assert copies == {"copy to GPU:0": 8 * 16 * 4, "copy to host": 8 * 4 * 4}
    assert report.waits_for_gpu and report.simulated
    assert "waits for the GPU" in str(report) and "GPU:0 sim" in str(report)


def test_the_trace_of_a_long_loop_is_bounded_and_leaves_no_call_uncounted(tmp_path):
    g = GraphBuilder()
    (count,) = while_loop(
        g,
        lambda inside, i: g.op("Less", i, inside(20_000)),
        lambda inside, i: [g.op("AddV2", i, inside(1), name="next")],
        [g.placeholder("start", np.int32, ())],
    )
    path = tmp_path / "trace.json"
    report = thaw.profile(g.session(gpus="none"), count, {"start": 0}, runs=1, trace=path)
    assert {row.op: row.calls for row in report.ops} == {"Less": 20_001, "AddV2": 20_000}
    events = [e for e in json.loads(path.read_text())["traceEvents"] if e["ph"] == "X"]
    assert len(events) == 401 and events[-1]["name"] == "39601 more calls"
    assert [e["ts"] for e in events] == sorted(e["ts"] for e in events)


def test_a_large_graph_fits_on_a_screen():
    g = GraphBuilder()
    y = g.placeholder("x", np.float32)
    for _ in range(100):
        y = g.op("Sin", y)
    report = thaw.profile(g.session(gpus="none", optimize=False), y, X, runs=1)
    assert len(report.nodes) == 100
    assert len(str(report).splitlines()) < 35 and "85 other nodes" in str(report)


@pytest.mark.parametrize("runs", [0, "many"])
def test_refuses_a_wrong_number_of_runs(runs):
    with raises("INVALID_ARGUMENT", "runs must be"):
        thaw.profile(dense_layer().session(), "y:0", X, runs=runs)
