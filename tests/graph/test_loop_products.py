"""Products that are made ahead of a loop's steps, or put off until after it, change no result."""

import numpy as np
import pytest

import thaw
from tests.support.control_flow import functional_while, while_loop
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import assert_near, normal

INPUTS, UNITS = 70, 130
FLOATS = {"element_dtype": np.float32}
ORDERS = {
    "forwards": lambda steps: np.arange(steps),
    "backwards": lambda steps: np.arange(steps)[::-1],
    "shuffled": lambda steps: np.random.default_rng(0).permutation(steps),
    "repeating": lambda steps: np.arange(steps) // 3,
}


def dense(g, x, rows, columns=UNITS, bring=lambda value: value):
    product = g.op("MatMul", x, bring(normal(rows, columns) / 8), name="dense")
    return g.op("Tanh", g.op("BiasAdd", product, bring(normal(columns, seed=1))))


def profiled(g, fetch, feeds):
    nodes = thaw.profile(g.session(gpus="none"), fetch, feeds, runs=1).nodes
    return {node.name.split("_body/")[-1]: node.calls for node in nodes}


def assert_unchanged(g, fetch, feeds):
    want = g.session(optimize=False).run(fetch, feeds)
    for threads in (1, 3):
        session = g.session(threads=threads, gpus="none")
        for _ in range(2):
            assert_near(session.run(fetch, feeds), want, 1e-5)


def recurrent(read, joined=True):
    """Folds the items of `x` into a state, in the given order."""
    g = GraphBuilder()
    x, state = g.placeholder("x", np.float32), g.placeholder("state", np.float32)
    order = g.placeholder("order", np.int32)
    source = x if read == "slice" else g.op("TensorListFromTensor", x, -1)

    def body(f, step, source, order, state):
        index = f.op("GatherV2", order, step, 0)
        if read == "slice":
            begin = f.op("Pack", [index])
            item = f.op("StridedSlice", source, begin, begin, [1], shrink_axis_mask=1)
        else:
            item = f.op("TensorListGetItem", source, index, -1, **FLOATS)
        if joined:
            return source, order, dense(f, f.op("ConcatV2", [item, state], 1), INPUTS + UNITS)
        return source, order, f.op("Sub", dense(f, item, INPUTS), f.op("Tanh", state))

    inputs = [g.const(0), g.op("Size", order), source, order, state]
    return g, functional_while(g, g, "loop", inputs, body)[-1]


def sequence_feeds(steps, batch, order="forwards"):
    return {
        "x:0": normal(steps, batch, INPUTS),
        "state:0": normal(batch, UNITS, seed=2),
        "order:0": ORDERS[order](steps).astype(np.int32),
    }


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("joined", [True, False])
@pytest.mark.parametrize("read", ["list", "slice"])
def test_products_made_ahead(read, joined, order):
    g, y = recurrent(read, joined)
    assert "dense/ahead" in profiled(g, y, sequence_feeds(3, 1))
    for steps, batch in [(101, 1), (20, 7), (3, 30), (1, 2), (0, 2), (4, 0)]:
        assert_unchanged(g, y, sequence_feeds(steps, batch, order))


def test_a_nan_in_an_item_that_is_never_reached_spoils_nothing():
    g, y = recurrent("list")
    feeds = sequence_feeds(20, 1) | {"order:0": np.arange(5, dtype=np.int32)}
    feeds["x:0"][5:] = np.nan
    assert np.isfinite(g.session(gpus="none").run(y, feeds)).all()


def test_an_array_may_hold_the_items_in_another_order():
    g = GraphBuilder()
    x, order = g.placeholder("x", np.float32), g.placeholder("order", np.int32)
    steps = g.op("Size", order)
    array, flow = g.op("TensorArrayV3", steps, dtype=np.float32)
    flow = g.op("TensorArrayScatterV3", array, order, x, flow)

    def body(frame, step, state):
        item = g.op("TensorArrayReadV3", frame(array), step, frame(flow), dtype=np.float32)
        joined = g.op("ConcatV2", [item, state], frame(1))
        return g.op("AddV2", step, frame(1)), dense(g, joined, INPUTS + UNITS, bring=frame)

    def goes_on(frame, step, _):
        return g.op("Less", step, frame(steps))

    y = while_loop(g, goes_on, body, [g.const(0), g.placeholder("state", np.float32)])[1]
    assert "dense/ahead" in profiled(g, y, sequence_feeds(3, 1))
    for order in ("forwards", "backwards", "shuffled"):
        assert_unchanged(g, y, sequence_feeds(60, 2, order))


@pytest.mark.parametrize(
    ("feed", "shape", "message"),
    [
        ("x:0", (3, 2, INPUTS + 1), "the inner sizes are 201 and 200"),
        ("x:0", (3, INPUTS), "must have rank 2"),
        ("state:0", (1, UNITS), r"cannot join \[2,70\] and \[1,130\]"),
    ],
)
def test_misfit_operands_are_refused(feed, shape, message):
    g, y = recurrent("list")
    with raises("INVALID_ARGUMENT", f"'dense'.*{message}"):
        g.session(gpus="none").run(y, sequence_feeds(3, 2) | {feed: normal(*shape)})


def decoder(grows=False, feeds_back=False, shrinks=False):
    """Sets one item of a list of five on each step, at the given places."""
    g = GraphBuilder()
    state, order = g.placeholder("state", np.float32), g.placeholder("order", np.int32)

    def body(f, step, order, state, items):
        logits = dense(f, state, UNITS)
        place = f.op("GatherV2", order, step, 0)
        items = f.op("TensorListSetItem", items, place, logits, resize_if_index_out_of_bounds=grows)
        if shrinks:
            state = f.op("Slice", state, [1, 0], [-1, -1])
        return order, logits if feeds_back else f.op("Sin", state), items

    items = g.op("TensorListReserve", [-1, UNITS], 5, **FLOATS)
    inputs = [g.const(0), g.op("Size", order), order, state, items]
    items = functional_while(g, g, "loop", inputs, body)[-1]
    if shrinks:
        return g, g.op("TensorListConcat", items, **FLOATS)[0]
    return g, g.op("TensorListStack", items, [6, UNITS], **FLOATS)


def decoder_feeds(order, width=UNITS):
    return {"state:0": normal(6, width), "order:0": np.array(order, np.int32)}


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [3, 1], [2, 2, 0, 2], []])
def test_deferred_products_fill_the_same_places(order):
    assert_unchanged(*decoder(), decoder_feeds(order))


def test_a_deferred_list_may_grow_and_its_items_differ_in_length():
    assert_unchanged(*decoder(grows=True), decoder_feeds([7, 0]))
    assert_unchanged(*decoder(shrinks=True), decoder_feeds([4, 0, 1, 3, 2]))


def test_only_a_product_that_the_loop_does_not_read_is_deferred():
    feeds = decoder_feeds([0, 1, 2])
    assert profiled(*decoder(), feeds)["dense"] == 1
    assert profiled(*decoder(feeds_back=True), feeds)["dense"] == 3


def test_a_deferred_product_keeps_its_errors():
    g, y = decoder()
    with raises("INVALID_ARGUMENT", r"'dense/operands'.*cannot multiply \[6,3\] by .* 130 rows"):
        g.session(gpus="none").run(y, decoder_feeds([0], width=3))
    with raises("INVALID_ARGUMENT", "there is no item 5"):
        g.session(gpus="none").run(y, decoder_feeds([5]))


def summed_products(add="AddN", is_read=False, shrinks=False):
    """Adds transpose(x[step]) @ y[step] to `total` on each step."""
    g = GraphBuilder()
    xs, ys, total = (g.placeholder(name, np.float32) for name in ("x", "y", "total"))

    def body(f, step, xs, ys, total, seen):
        x, y = (f.op("GatherV2", each, step, 0) for each in (xs, ys))
        if shrinks:
            x, y = (f.op("Slice", each, f.op("Pack", [step, 0]), [-1, -1]) for each in (x, y))
        terms = [total, f.op("MatMul", x, y, transpose_a=True, name="product")]
        grown = f.op("AddN", terms) if add == "AddN" else f.op(add, *terms)
        return xs, ys, grown, f.op("AddV2", seen, total) if is_read else seen

    steps = g.op("GatherV2", g.op("Shape", xs), 0, 0)
    inputs = [g.const(0), steps, xs, ys, total, g.const(0.0)]
    return g, functional_while(g, g, "loop", inputs, body)[-2:]


def sum_feeds(steps, batch, total=(300, 270)):
    x, y = normal(steps, batch, 300) / 8, normal(steps, batch, 270, seed=1) / 8
    return {"x:0": x, "y:0": y, "total:0": normal(*total, seed=2)}


@pytest.mark.parametrize("add", ["AddN", "AddV2"])
def test_products_summed_later(add):
    g, (total, _) = summed_products(add)
    assert "product/last" in profiled(g, total, sum_feeds(2, 1))
    session = g.session(gpus="none")
    for steps, batch in [(40, 7), (3, 64), (2, 65), (1, 1), (0, 2), (3, 0)]:
        feeds = sum_feeds(steps, batch)
        want = feeds["total:0"] + np.einsum("tbi,tbj->ij", feeds["x:0"], feeds["y:0"])
        assert_near(session.run(total, feeds), want, 1e-5)
        assert_near(feeds["total:0"], normal(300, 270, seed=2), 0)


def test_summed_products_may_differ_in_rows():
    g, (total, _) = summed_products(shrinks=True)
    assert_unchanged(g, total, sum_feeds(30, 80))


@pytest.mark.parametrize("shape", [(), (270,), (2, 300, 270)])
def test_a_sum_broadcasts_only_where_its_op_does(shape):
    g, (total, _) = summed_products("AddV2")
    assert_unchanged(g, total, sum_feeds(5, 2, shape))
    g, (total, _) = summed_products("AddN")
    with raises("INVALID_ARGUMENT", "'product'.*must have the same shape"):
        g.session(gpus="none").run(total, sum_feeds(5, 2, shape))


def test_a_sum_that_the_loop_reads_is_kept_whole():
    g, results = summed_products(is_read=True)
    assert "product/last" not in profiled(g, results, sum_feeds(2, 1))
    assert_unchanged(g, results[1], sum_feeds(5, 2))


@pytest.mark.parametrize(("steps", "batch"), [(40, 7), (2, 65), (0, 2)])
def test_own_gradients_sum_their_products_later(steps, batch):
    g = GraphBuilder()
    h, w = g.placeholder("h", np.float32), g.placeholder("w", np.float32)

    def body(f, step, h, w):
        twice = f.op("MatMul", f.op("Tanh", f.op("MatMul", h, w)), w)
        return f.op("Tanh", twice), w

    last = functional_while(g, g, "loop", [g.const(0), g.const(steps), h, w], body)[2]
    graph = g.graph()
    (gradient,) = graph.gradients(str(last), [str(w)])
    feeds = {"h:0": normal(batch, 300), "w:0": normal(300, 300, seed=1) / 20}
    session = thaw.Session(graph, gpus="none")
    assert_near(
        session.run(gradient, feeds), thaw.Session(graph, optimize=False).run(gradient, feeds), 1e-4
    )
    nodes = thaw.profile(session, gradient, feeds, runs=1).nodes
    assert not steps or any(node.op == "_Accumulate" and node.flops for node in nodes)
