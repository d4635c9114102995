"""The layers of a stacked cell get a loop each, which changes no result."""

import numpy as np
import pytest

import thaw
from tests.support.control_flow import functional_while, while_loop
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import assert_near, normal

UNITS = 192
FLOATS = {"element_dtype": np.float32}


def cell(g, x, h, layer, bring=lambda value: value):
    weights = bring(normal(2 * UNITS, UNITS, seed=layer) / 24)
    joined = g.op("ConcatV2", [x, h], bring(1))
    return g.op("Tanh", g.op("MatMul", joined, weights, name=f"layer{layer}"))


def split_layers(g, fetches, feeds):
    nodes = thaw.profile(g.session(gpus="none"), fetches, feeds, runs=1).nodes
    return {node.name.split("/")[-2] for node in nodes if node.name.endswith("/inputs")}


def assert_unchanged(g, fetches, feeds):
    wanted = g.session(optimize=False).run(fetches, feeds)
    session = g.session(gpus="none")
    for _ in range(2):
        for got, want in zip(session.run(fetches, feeds), wanted, strict=True):
            assert_near(got, want, 1e-5)


def feeds_of(steps, batch):
    return {"x:0": normal(steps, batch, UNITS), "h:0": normal(batch, UNITS, seed=9)}


def stack(step_body, layers=3, g=None, owner=None, inputs=None):
    """`step_body(f, step, item, states)` gives the next states. The top ones are collected."""
    g = g or GraphBuilder()
    owner = owner or g
    x, h = inputs or (g.placeholder("x", np.float32), g.placeholder("h", np.float32))
    steps = owner.op("GatherV2", owner.op("Shape", x), 0, 0)

    def body(f, step, items, tops, *states):
        states = step_body(f, step, f.op("TensorListGetItem", items, step, -1, **FLOATS), states)
        return items, f.op("TensorListSetItem", tops, step, states[-1]), *states

    items = owner.op("TensorListFromTensor", x, -1)
    tops = owner.op("TensorListReserve", [-1, UNITS], steps, **FLOATS)
    ends = functional_while(
        g, owner, "loop", [owner.const(0), steps, items, tops, *[h] * layers], body
    )
    return g, [
        owner.op("TensorListConcat", ends[3], element_shape=[-1, UNITS], **FLOATS)[0],
        *ends[4:],
    ]


def plain(f, step, x, states):
    return [x := cell(f, x, h, layer) for layer, h in enumerate(states)]


def masked_with_residuals(f, step, x, states):
    is_live = f.op("Less", step, 40)
    results = []
    for layer, h in enumerate(states):
        x = f.op("AddV2", x, cell(f, x, h, layer))
        results.append(f.op("SelectV2", is_live, x, h))
    return results


def one_step_behind(f, step, x, states):
    return [cell(f, below, h, layer) for layer, (below, h) in enumerate(zip([x, *states], states))]


def fed_back(f, step, x, states):
    return plain(f, step, f.op("AddV2", x, states[-1]), states)


def checked(f, step, x, states):
    check = f.op("Assert", f.op("Less", step, 1000), [step])
    return plain(f, step, f.op("Identity", x, control=[check]), states)


@pytest.mark.parametrize(
    ("step_body", "split"),
    [
        (plain, {"layer1", "layer2"}),
        (masked_with_residuals, {"layer1", "layer2"}),
        (one_step_behind, {"layer1", "layer2"}),
        (fed_back, set()),
        (checked, set()),
    ],
)
def test_stacked_cells(step_body, split):
    g, results = stack(step_body)
    assert split_layers(g, results, feeds_of(2, 1)) == split
    for steps, batch in [(101, 1), (9, 7), (3, 30), (1, 2), (4, 0)]:
        assert_unchanged(g, results, feeds_of(steps, batch))
    assert_unchanged(g, results[1:], feeds_of(0, 2))


def test_items_may_differ_in_shape():
    def shrinking(f, step, x, states):
        def rest(rows):
            return f.op("Slice", rows, [1, 0], [-1, -1])

        low = cell(f, rest(states[0]), rest(states[0]), 0)
        return low, cell(f, low, rest(states[1]), 1)

    g, results = stack(shrinking, layers=2)
    assert "layer1" in split_layers(g, results, feeds_of(2, 5))
    assert_unchanged(g, results, feeds_of(5, 6))


def test_a_stack_inside_another_loop():
    g = GraphBuilder()

    def outer(f, step, x, h):
        return x, stack(plain, 2, g, f, (x, h))[1][-1]

    inputs = [g.placeholder(name, np.float32) for name in "xh"]
    result = functional_while(g, g, "outer", [g.const(0), g.const(3), *inputs], outer)[-1:]
    assert split_layers(g, result, feeds_of(2, 1)) == {"layer1"}
    assert_unchanged(g, result, feeds_of(7, 2))


def tf1_stack(ends_by_result=False, shares_array=False):
    g = GraphBuilder()
    x, h = g.placeholder("x", np.float32), g.placeholder("h", np.float32)
    steps = g.op("GatherV2", g.op("Shape", x), 0, 0)
    source, full = g.op("TensorArrayV3", steps, dtype=np.float32, dynamic_size=True)
    full = g.op("TensorArrayScatterV3", source, g.op("Range", 0, steps, 1), x, full)
    target, empty = (
        (source, full) if shares_array else g.op("TensorArrayV3", steps, dtype="float32")
    )

    def body(frame, step, flow, low, high):
        item = g.op("TensorArrayReadV3", frame(source), step, frame(full), dtype=np.float32)
        low = cell(g, item, low, 0, frame)
        high = cell(g, low, high, 1, frame)
        place = g.op("AddV2", step, frame(steps)) if shares_array else step
        flow = g.op("TensorArrayWriteV3", frame(target), place, high, flow)
        return g.op("AddV2", step, frame(1)), flow, low, high

    def goes_on(frame, step, flow, low, high):
        more = g.op("Less", step, frame(steps))
        if not ends_by_result:
            return more
        return g.op("LogicalAnd", more, g.op("Less", g.op("Sum", high, frame([0, 1])), frame(99.0)))

    _, flow, *states = while_loop(g, goes_on, body, [g.const(0), empty, h, h])
    last = g.op("Sub", g.op("TensorArraySizeV3", target, flow), 1)
    return g, [g.op("TensorArrayReadV3", target, last, flow, dtype=np.float32), *states]


@pytest.mark.parametrize("obstacle", [None, "ends_by_result", "shares_array"])
def test_tensor_arrays(obstacle):
    g, results = tf1_stack(**({obstacle: True} if obstacle else {}))
    assert split_layers(g, results, feeds_of(2, 1)) == (set() if obstacle else {"layer1"})
    assert_unchanged(g, results, feeds_of(60, 2))


def test_an_error_in_the_second_loop_names_its_node():
    def misfit(f, step, x, states):
        low = cell(f, x, states[0], 0)
        return low, cell(f, f.op("Tile", low, [1, 2]), states[1], 1)

    g, results = stack(misfit, layers=2)
    with raises("INVALID_ARGUMENT", "'layer1'.*in loop 'loop'.*inner sizes are 576 and 384"):
        g.session(gpus="none").run(results, feeds_of(3, 1))
