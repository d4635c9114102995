"""Sessions with check_numerics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.control_flow import cond, functional_while, while_loop
from tests.support.gpu import GPU
from tests.support.graphs import GraphBuilder
from tests.support.training import add_variable

F = np.float32
INF = F("inf")
FLOAT = {"element_dtype": F}


@pytest.fixture(params=["none", GPU])
def checked(request):
    return lambda g: g.session(gpus=request.param, check_numerics=True)


def failure(session, fetches, feeds=None):
    with pytest.raises(thaw.NumericsError) as caught:
        session.run(fetches, feeds)
    assert caught.value.code == "INVALID_ARGUMENT"
    assert str(caught.value) == str(caught.value.report)
    assert pickle.loads(pickle.dumps(caught.value)).report == caught.value.report
    return caught.value.report


def test_names_the_element_and_its_inputs_through_broadcasting(checked):
    g = GraphBuilder()
    x, y = g.placeholder("x", F), g.placeholder("y", F)
    total = g.op("Sum", g.op("RealDiv", x, y, name="ratio"), [0, 1], name="total")
    session = checked(g)
    assert session.run(total, {x: [[1], [2]], y: [1, 2]}) == 4.5
    report = failure(session, total, {x: [[5], [7]], y: [1, 2, 0]})
    origin = report.origin
    assert (origin.kind, origin.node, origin.value) == ("made", "ratio", "+inf")
    assert (origin.element, origin.count) == ([0, 2], 2)
    assert [(each["name"], each["value"]) for each in origin.inputs] == [("x", "5"), ("y", "0")]
    assert report.step == 2 and "the fetch 'total" in report.reaches


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "complex64", "complex128"])
def test_other_dtypes(checked, dtype):
    g = GraphBuilder()
    x = g.placeholder("x", dtype)
    y = g.op("Log", x, name="y")
    origin = failure(checked(g), y, {x: [1, 0]}).origin
    assert (origin.node, origin.element) == ("y", [1])


@pytest.mark.parametrize(("weight", "bias", "node"), [(3e38, 0, "product"), (1e38, 3e38, "biased")])
def test_sees_into_what_would_be_fused(checked, weight, bias, node):
    g = GraphBuilder()
    x = g.placeholder("x", F, (1, 2))
    product = g.op("MatMul", x, np.full((2, 2), weight, F), name="product")
    y = g.op("Relu", g.op("BiasAdd", product, F([0, bias]), name="biased"))
    assert failure(checked(g), y, {x: [[1, 1]]}).origin.node == node


@pytest.mark.parametrize("kind", ["fed", "constant", "variable"])
def test_says_when_a_nan_was_given(checked, kind):
    g = GraphBuilder()
    x, weights = g.placeholder("x", F), F([[1, 2], [3, 4]])
    feed = weights.copy()
    (feed if kind == "fed" else weights)[1, 0] = np.nan
    w = add_variable(g, "w", weights)[1] if kind == "variable" else g.const(weights, name="w")
    y = g.op("MatMul", x, w)
    session = checked(g)
    session.initialize()
    origin = failure(session, y, {x: feed}).origin
    assert (origin.kind, origin.element) == (kind, [1, 0])
    assert origin.node.split(":")[0] == ("x" if kind == "fed" else "w")


def test_a_mask_before_a_softmax_is_a_note_until_it_covers_a_row(checked):
    g = GraphBuilder()
    x, keep = g.placeholder("x", F), g.placeholder("keep", bool)
    logits = g.op("SelectV2", keep, g.op("Sqrt", x, name="root"), g.const(-INF, name="mask"))
    y = g.op("Softmax", logits, name="y")
    session = checked(g)
    assert_array_equal(session.run(y, {x: [[1, -1]], keep: [True, False]}), [[1, 0]])
    notes = thaw.numerics_report(session)
    assert notes.ok and {each.node for each in notes.masked} == {"mask", "root"}
    assert failure(session, y, {x: [[-1, 1]], keep: [True, False]}).origin.node == "root"
    report = failure(session, y, {x: [[1, 1]], keep: [False, False]})
    assert (report.origin.node, report.became_nan_at) == ("mask", "y")


def test_prefers_a_later_origin_in_the_same_tensor_if_only_it_arrives(checked):
    g = GraphBuilder()
    x = g.placeholder("x", F)
    early = g.op("Sqrt", x, name="early")
    late = g.op("Log", g.op("Neg", x, control=[early]), name="late")
    both = g.op("Transpose", g.op("Pack", [g.op("AddV2", early, late), early]), [1, 0])
    y = g.op("Slice", both, [1, 0], [1, 2])
    assert failure(checked(g), y, {x: [-1, 1]}).origin.node == "late"


def test_a_where_around_a_log_spoils_only_the_gradient():
    g = GraphBuilder()
    x = g.placeholder("x", F)
    y = g.op("SelectV2", g.op("Greater", x, F(0)), g.op("Log", x, name="a/log"), F(0), name="y")
    graph = g.graph()
    (dx,) = graph.gradients([y], [x])
    session = thaw.Session(graph, check_numerics=True)
    assert_array_equal(session.run(y, {x: [1, 0]}), [0, 0])
    report = failure(session, [y, dx], {x: [1, 0]})
    assert report.origin.forward_node == "a/log"
    assert [(each.node, each.masked_by) for each in report.masked] == [("a/log", "y")]


@pytest.mark.parametrize(
    ("name", "forward"),
    [("gradients_1/a/Sqrt_grad/b/c", "a/Sqrt"), ("tower/gradients/b_grad/mul", "b"), ("a/b", None)],
)
def test_reads_the_names_of_tensorflows_gradients(name, forward):
    g = GraphBuilder()
    y = g.op("Log", F(0), name=name)
    assert failure(g.session(check_numerics=True), y).origin.forward_node == forward


def test_counts_the_iterations_of_nested_loops_and_passes_branches(checked):
    g = GraphBuilder()

    def inner(f, j, total, i):
        number = f.op("Cast", f.op("AddV2", f.op("Mul", i, 10), j), DstT=F)
        return f.op("AddV2", total, f.op("Inv", f.op("Sub", number, F(21)), name="inv")), i

    def outer(f, i, total):
        return [functional_while(g, f, "in", [f.const(0), f.const(3), total, i], inner)[2]]

    total = functional_while(g, g, "out", [g.const(0), g.const(4), g.const(F(0))], outer)[2]
    y = cond(g, g.const(True), lambda x: g.op("Neg", x), lambda x: g.op("Abs", x), total)
    origin = failure(checked(g), y).origin
    assert origin.node.endswith("/inv") and [each["index"] for each in origin.iterations] == [2, 1]


@pytest.mark.parametrize("container", ["list", "array"])
def test_follows_one_item_through_a_container(checked, container):
    g = GraphBuilder()
    x = g.const(F([[1, 1], [-1, 1], [1, 1], [2, -1]]))
    array, start = g.op("TensorArrayV3", 4, dtype=F)
    if container == "list":
        start = g.op("TensorListReserve", [2], 4, **FLOAT)

    def body(inside, i, items):
        item = g.op("Sqrt", g.op("GatherV2", inside(x), i, inside(0)), name="root")
        if container == "list":
            items = g.op("TensorListSetItem", items, i, item)
        else:
            items = g.op("TensorArrayWriteV3", inside(array), i, item, items)
        return [g.op("AddV2", i, inside(1)), items]

    test = lambda inside, i, _: g.op("Less", i, inside(4))  # noqa: E731
    items = while_loop(g, test, body, [g.const(0), start])[1]
    if container == "list":
        last = g.op("TensorListGetItem", items, 3, [2], **FLOAT)
        every = g.op("TensorListStack", items, [2], **FLOAT)
    else:
        last = g.op("TensorArrayReadV3", array, 3, items, dtype=F)
        every = g.op("TensorArrayGatherV3", array, [0, 1, 2, 3], items, dtype=F)
    for fetch, iteration in ((last, 3), (every, 1)):
        origin = failure(checked(g), fetch).origin
        assert (origin.node, origin.iterations[0]["index"]) == ("root", iteration)


@pytest.mark.parametrize("kind", ["reference", "resource"])
def test_undoes_a_step_in_which_the_optimiser_overflows(checked, kind):
    g = GraphBuilder()
    handles, values = zip(*(add_variable(g, name, F([1, 2]), kind) for name in "awmv"))
    prefix = "Resource" if kind == "resource" else ""
    gradient = g.placeholder("gradient", F)
    first = g.op(prefix + "ApplyGradientDescent", handles[0], F(1), F([1, 1]))
    rates = F([0.9, 0.9, 0.1, 0.9, 0.9, 1e-8])
    g.op(prefix + "ApplyAdam", *handles[1:], *rates, gradient, name="adam", control=[first])
    session = checked(g)
    session.initialize()
    origin = failure(session, "adam", {gradient: [0, 1e30]}).origin
    assert (origin.node, origin.output, origin.element) == ("adam", "the variable 'v'", [1])
    assert origin.inputs[-1]["value"] == "1e+30"
    assert_array_equal(session.run(list(values)), [[1, 2]] * 4)
    session.run("adam", {gradient: [0, 1]})
    assert_array_equal(session.run(values[0]), [0, 1])


def test_a_variable_may_keep_an_infinity_that_it_was_given(checked):
    g = GraphBuilder()
    handle, _ = add_variable(g, "lowest", F([INF, INF]))
    g.op("ScatterUpdate", handle, [0], F([2]), name="set")
    g.op("Assign", handle, g.op("Exp", F([1, 1000]), name="huge"), name="spoil")
    session = checked(g)
    for target in ("lowest/Assign", "set", "lowest/Assign"):
        session.run(target)
    assert failure(session, "spoil").origin.node == "huge"


def test_explains_the_failure_of_a_node_that_refuses_nan(checked):
    g = GraphBuilder()
    y = g.op("CheckNumerics", g.op("Sqrt", F(-1), name="root"), message="guard")
    with pytest.raises(thaw.NumericsError, match="(?s)guard.*node 'root'"):
        checked(g).run(y)
