"""What thaw.doctor finds, and what it lets pass."""

import numpy as np
import pytest

import thaw
from tests.support.control_flow import cond, functional_while, while_loop
from tests.support.diagnosis import GPU, kernel, outline, partial, whole
from tests.support.fixtures import FORMATS
from tests.support.graphs import GraphBuilder, Output, raises
from tests.support.models import affine, counter, write_saved_model
from tests.support.variables import KINDS, Variable


@pytest.mark.parametrize("name", ["tf1", "tf1.meta", "tf2", "keras3_export"])
def test_models_that_run_have_no_error(name):
    assert thaw.doctor(thaw.load(FORMATS / name)).ok


def test_every_problem_at_once_grouped_by_cause():
    g = affine()
    g.node("MapDataset", g.node("TensorSliceDataset", name="slices"), name="map")
    g.node("Addons>Resampler", "x", name="a")
    g.node("Addons>Resampler", "x", name="c")
    g.node("Matmul", "x", "x", name="typo")
    g.node("Neg", "gone", name="dangling", T=np.float32)
    g.node("Neg", "x", name="mistyped", T=np.int32)
    g.node("Relu", g.const(b"a"), name="text", T="string")
    g.op("MatMul", g.placeholder("wide", np.float32, (None, 3)), np.ones((2, 2), "f"), name="clash")
    report = thaw.doctor(g.graph())
    assert sorted(outline(report)) == [
        ("error", "bad_node", ["dangling"]),
        ("error", "bad_node", ["mistyped"]),
        ("error", "dtype", ["text"]),
        ("error", "shape_conflict", ["clash"]),
        ("error", "unknown_op", ["a", "c"]),
        ("error", "unknown_op", ["map", "slices"]),
        ("error", "unknown_op", ["typo"]),
    ]
    for words in ["TensorFlow Addons", "tf.data", "Did you mean 'MatMul'", "'wide:0' [?,3]"]:
        assert words in " ".join(str(report).split())
    assert thaw.doctor(g.graph(), "y:0").findings == []
    assert thaw.doctor(g.graph(), "mistyped:0").findings[0].nodes[0].op == "Neg"


def test_a_feed_cuts_the_graph_and_a_wrong_name_is_refused():
    g = GraphBuilder()
    g.node("Neg", g.node("IteratorGetNext", name="next"), name="y", T=np.float32)
    assert "feed 'next:0'" in thaw.doctor(g.graph(), "y:0").findings[0].advice
    assert thaw.doctor(g.graph(), "y:0", feeds="next:0").ok
    with raises("NOT_FOUND", "cannot fetch 'z:0'"):
        thaw.doctor(g.graph(), "z:0")


def test_a_summary_is_an_error_only_where_it_is_asked_for():
    g = affine()
    g.node("ScalarSummary", "y", name="log")
    assert outline(thaw.doctor(g.graph())) == [("note", "unknown_op", ["log"])]
    assert not thaw.doctor(g.graph(), "log:0").ok


def test_a_broken_function_is_blamed_on_its_call():
    g = GraphBuilder()
    with g.function("f", [np.float32]) as f:
        f.returns(Output("gone:y:0", "float32"))
    g.call(f, 1.0, name="call")
    (finding,) = thaw.doctor(g.graph()).findings
    assert finding.nodes[0].name == "call" and "gone" in finding.why


def test_a_cycle_is_a_finding():
    g = GraphBuilder()
    g.node("Neg", "b", name="a", T=np.float32)
    g.node("Neg", "a", name="b", T=np.float32)
    assert "cycle" in thaw.doctor(g.graph()).findings[0].why


def test_the_path_leads_through_loops_and_calls_and_skips_idle_functions():
    g = GraphBuilder()
    with g.function("idle", [np.float32]) as f:
        f.node("Unneeded", f.inputs[0])
    with g.function("inner", [np.float32]) as inner:
        inner.returns(inner.op("Erf", inner.inputs[0], name="erf"))
    start = [g.const(0), g.const(3), g.const(1.0)]
    functional_while(g, g, "loop", start, lambda f, i, x: f.call(inner, x, name="step"))
    assert thaw.doctor(g.graph()).findings == []
    (finding,) = thaw.doctor(g.graph(), kernels=partial(kernel("Erf", T="float64"))).findings
    (node,) = finding.nodes
    assert (node.name, node.function, node.loops) == ("erf", "inner", ["loop"])
    assert node.path == ["loop", "loop_body", "step", "inner"]


def test_what_no_signature_needs_is_a_note_except_in_tensorflow(tmp_path):
    g = affine()
    g.node("Mystery", "x", name="extra")
    tensor = (np.float32, (None, 2))
    signature = ({"x": ("x:0", *tensor)}, {"y": ("y:0", *tensor)})
    graph = thaw.load(write_saved_model(tmp_path / "model", g, {"serving_default": signature}))
    assert outline(thaw.doctor(graph)) == [("note", "unknown_op", ["extra"])]
    table = whole(ops="PlaceholderWithDefault AddV2 MatMul")
    assert outline(thaw.doctor(graph, kernels=table)) == [("error", "unknown_op", ["extra"])]
    assert outline(thaw.doctor(graph, "y:0", kernels=table)) == [("note", "unknown_op", ["extra"])]


@pytest.mark.parametrize(
    ("table", "device", "cause", "words"),
    [
        (whole(), "", "left_out", "thaw runs it"),
        (whole(kernel("Neg", "GPU"), gpus=0), "", "other_device", "no GPU"),
        (partial(kernel("Neg")), GPU, "other_device", "Pin the node to the CPU"),
        (partial(kernel("Neg", T="float32"), kernel("Neg", T="int32")), "", "dtype", "T=int32"),
        (partial(kernel("Neg"), kernel("Neg", "GPU", T="float32")), GPU, "dtype", "A CPU kernel"),
        (whole(kernel("Neg")), GPU, "absent_device", "no GPU"),
        (whole(kernel("Neg")), "/job:ps/cpu:0", "absent_device", "cluster"),
        (partial(kernel("Neg")), "/job:worker/gpu:3", "other_device", "no GPU kernel"),
    ],
)
def test_kinds_of_missing_kernel(table, device, cause, words):
    g = GraphBuilder()
    g.op("Neg", g.placeholder("x", np.int64), name="y", device=device)
    report = thaw.doctor(g.graph(), kernels=table)
    assert outline(report) == [("error", cause, ["y"])]
    assert words in " ".join(str(report).split())


def test_a_partial_table_speaks_only_of_its_ops():
    g = GraphBuilder()
    g.node("Mystery", g.op("Neg", g.const(1.0), device="/gpu:5"))
    assert thaw.doctor(g.graph(), kernels=partial(kernel("Abs"))).findings == []


def test_a_table_judges_ops_that_thaw_lacks_and_the_functions_that_they_run():
    g = GraphBuilder()
    with g.function("mapped", [np.float32]) as f:
        f.returns(f.op("Erf", f.inputs[0], name="erf"))
    g.node("MapDataset", name="map", f=f)
    report = thaw.doctor(g.graph(), kernels=whole(ops="MapDataset"))
    assert outline(report) == [("error", "left_out", ["erf"])]
    assert thaw.doctor(g.graph(), kernels=whole(ops="MapDataset Erf")).ok


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (b"{", "not JSON"),
        (b"[]", "must be an object"),
        (b'{"kernels": [{"op": "matmul", "device": "CPU"}]}', "is spelt 'MatMul'"),
        (b'{"kernels": [{"op": "MatMul ", "device": "CPU"}]}', "cannot be the name"),
        (b'{"name": "a"}', "needs the list 'kernels'"),
        (b'{"partal": true, "kernels": []}', "Did you mean 'partial'"),
        (b'{"kernels": [{"op": "A"}]}', "kernel number 1: 'device'"),
        (b'{"kernels": [{"op": "A", "device": "CPU", "constraints": {"T": ["DT_X"]}}]}', "'DT_X'"),
    ],
)
def test_a_bad_table_is_refused(table, words):
    with raises("INVALID_ARGUMENT", words):
        thaw.doctor(affine().graph(), kernels=table)


def test_pins_are_hints_to_thaw_unless_placement_is_strict():
    g = GraphBuilder()
    g.op("Neg", g.const(1.0), name="a", device="/gpu:3")
    g.op("StringLength", g.placeholder("x", "string"), name="b", device=GPU)
    g.op("Placeholder", dtype=np.float32, device=GPU)
    for strict, severity in [(False, "note"), (True, "error")]:
        report = thaw.doctor(g.graph(), gpus="sim:1", strict_placement=strict)
        assert outline(report) == [
            (severity, "absent_device", ["a"]),
            (severity, "other_device", ["b"]),
        ]


def test_a_fallback_inside_a_loop_is_a_note():
    g = GraphBuilder()

    def body(frame, x):
        return [g.op("Neg", g.op("Erf", g.op("Abs", x, device=GPU), name="erf"), device=GPU)]

    while_loop(g, lambda frame, x: g.op("Less", x, frame(0.0)), body, [g.const(1.0)])
    report = thaw.doctor(g.graph(), kernels=partial(kernel("Erf"), gpus=1))
    assert outline(report) == [("note", "loop_copies", ["erf"])]
    assert (
        thaw.doctor(
            g.graph(), kernels=partial(kernel("Erf"), kernel("Erf", "GPU"), gpus=1)
        ).findings
        == []
    )


def test_a_shape_conflict_in_a_branch_is_a_note():
    g = GraphBuilder()

    def clash(x):
        return g.op("AddV2", x, g.const([1.0, 2.0, 3.0], control=[x]), name="clash")

    x = g.placeholder("x", np.float32, (2,))
    cond(g, g.placeholder("p", bool), clash, lambda x: x, x)
    assert outline(thaw.doctor(g.graph())) == [("note", "shape_conflict", ["clash"])]


@pytest.mark.parametrize("kind", KINDS)
def test_a_variable_needs_an_initialiser(kind):
    g = GraphBuilder()
    good = Variable(g, kind, 1.0, name="good")
    if kind == "resource":
        with g.function("read", ["resource"]) as f:
            f.returns(f.op("ReadVariableOp", f.inputs[0], dtype=np.float32))
        g.call(f, g.op("VarHandleOp", dtype=np.float32, shape=(), name="bad"))
    else:
        g.op("Identity", g.op("VariableV2", dtype=np.float32, shape=(), name="bad"))
    assert outline(thaw.doctor(g.graph())) == [("error", "uninitialized", ["bad"])]
    assert thaw.doctor(g.graph(), good.value).findings == []
    assert thaw.doctor(counter().graph()).findings == []


def test_a_table_needs_an_initialiser():
    g = GraphBuilder()
    table = g.op("HashTableV2", key_dtype=np.int64, value_dtype=np.int64, name="table")
    g.op("LookupTableSizeV2", table)
    assert outline(thaw.doctor(g.graph())) == [("error", "uninitialized", ["table"])]
    g.op("InitializeTableV2", table, np.int64([1]), np.int64([2]))
    assert thaw.doctor(g.graph()).findings == []


@pytest.mark.parametrize("is_training", [True, False])
def test_training_mode_is_a_note(is_training):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (1, 2, 2, 1))
    g.op("FusedBatchNorm", x, *[[1.0]] * 4, is_training=is_training, name="norm")
    noise = g.op("RandomUniform", [2], dtype=np.float32, name="dropout/noise")
    g.op("GreaterEqual", noise, 0.5 if is_training else g.placeholder("rate", np.float32))
    notes = [("note", "training_mode", [name]) for name in ("dropout/noise", "norm")]
    assert sorted(outline(thaw.doctor(g.graph()))) == (notes if is_training else [])
