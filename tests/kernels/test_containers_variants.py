"""Lists and optionals: the containers of TF2 loops and conditionals."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.graphs import GraphBuilder, raises, schemas

ROWS = np.arange(1, 7, dtype=np.float32).reshape(3, 2)
ANY = -1


def build(g, expression):
    """A tuple is an op with its inputs. The prefix of list ops is left out."""
    if not isinstance(expression, tuple):
        return expression
    name, *inputs = expression
    op = f"TensorList{name}" if f"TensorList{name}" in schemas() else name
    attrs = inputs.pop() if inputs and isinstance(inputs[-1], dict) else {}
    if "element_dtype" in schemas()[op]["attrs"]:
        attrs = {"element_dtype": "float32", **attrs}
    inputs = [build(g, each) for each in inputs]
    return g.op(op, *([inputs] if op in ("AddN", "OptionalFromValue") else inputs), **attrs)


def evaluate(expression):
    g = GraphBuilder()
    fetches = build(g, expression)
    return g.session().run(fetches)


FULL = ("FromTensor", ROWS, [2])
UNSET = ("Reserve", ANY, 3)
ONE_SET = ("SetItem", UNSET, 1, ROWS[0])
NO_ITEMS = ("EmptyTensorList", [-1, 2], 1)
RAGGED = ("Split", ROWS, [-1, 2], [2, 0, 1])
SHAPE_TYPE = {"shape_type": "int64"}


def stacked(items):
    return ("Stack", items, ANY)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (stacked(FULL), ROWS),
        (stacked(ONE_SET), [[0, 0], [1, 2], [0, 0]]),
        (("Stack", NO_ITEMS, [5, -1]), np.zeros((0, 5, 2))),
        (("Gather", FULL, [2, 2, 0], ANY), ROWS[[2, 2, 0]]),
        (("GetItem", FULL, 1, ANY), ROWS[1]),
        (("GetItem", ONE_SET, 0, ANY), [0, 0]),
        (("GetItem", RAGGED, 2, ANY), ROWS[2:]),
        (("Length", RAGGED), 3),
        (("ElementShape", NO_ITEMS, SHAPE_TYPE), [-1, 2]),
        (("ElementShape", UNSET, SHAPE_TYPE), -1),
        (stacked(("PushBack", NO_ITEMS, ROWS)), [ROWS]),
        (stacked(("Resize", FULL, 1)), ROWS[:1]),
        (stacked(("Resize", FULL, 4)), [*ROWS, [0, 0]]),
        (
            stacked(("SetItem", FULL, 3, ROWS[0], {"resize_if_index_out_of_bounds": True})),
            ROWS[[0, 1, 2, 0]],
        ),
        (stacked(("Scatter", ROWS, [2, 0, 1], ANY)), ROWS[[1, 2, 0]]),
        (stacked(("ScatterV2", ROWS[:1], [0], ANY, 2)), [[1, 2], [0, 0]]),
        (stacked(("ScatterIntoExistingList", FULL, ROWS[:2], [3, 0])), ROWS[[1, 1, 2, 0]]),
        (stacked(("ZerosLike", FULL)), 0 * ROWS),
        (stacked(("AddN", ONE_SET, FULL, UNSET, FULL)), 2 * ROWS + [[0, 0], [1, 2], [0, 0]]),
    ],
)
def test_lists(expression, expected):
    result = evaluate(expression)
    assert result.shape == np.shape(expected)
    assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("expression", "expected", "lengths"),
    [
        (("Concat", RAGGED), ROWS, [2, 0, 1]),
        (("ConcatV2", ONE_SET, ANY, np.int64([])), [0, 0, 1, 2, 0, 0], [2, 2, 2]),
        (("ConcatV2", ("Resize", RAGGED, 4), ANY, [2, 0, 1, 1]), [*ROWS, [0, 0]], [2, 0, 1, 1]),
        (("ConcatV2", NO_ITEMS, ANY, np.int64([])), np.zeros((0, 2)), []),
    ],
)
def test_concat(expression, expected, lengths):
    result = evaluate(expression)
    assert_array_equal(result[0], expected)
    assert_array_equal(result[1], lengths)


@pytest.mark.parametrize("optimize", [False, True])
def test_changing_a_list_leaves_the_original_alone(optimize):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    original = build(g, ("FromTensor", x, [2]))
    shorter, last = build(g, ("PopBack", ("SetItem", original, 0, ROWS[2]), ANY))
    doubled = build(g, ("AddN", original, original))
    fetches = [build(g, stacked(each)) for each in (shorter, doubled, original)]
    session = g.session(optimize=optimize)
    for _ in range(2):
        results = session.run([last, *fetches], {x: ROWS})
        for result, expected in zip(results, [ROWS[2], ROWS[[2, 1]], 2 * ROWS, ROWS]):
            assert_array_equal(result, expected)


def test_a_list_in_a_variable_outlives_its_feed():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    variable = g.op("VarHandleOp", dtype="variant", shape=())
    assign = build(g, ("AssignVariableOp", variable, ("FromTensor", x, ANY)))
    read = build(g, stacked(("ReadVariableOp", variable, {"dtype": "variant"})))
    session = g.session()
    fed = ROWS.copy()
    session.run(assign, {x: fed})
    fed[:] = 0
    assert_array_equal(session.run(read), ROWS)


def optional_value(optional, dtype="variant", shape=()):
    return ("OptionalGetValue", optional, {"output_types": [dtype], "output_shapes": [shape]})


def test_optionals_hold_lists_and_have_sums():
    assert not evaluate(("OptionalHasValue", ("ZerosLike", ("OptionalNone",))))
    some = ("OptionalFromValue", FULL)
    assert evaluate(("OptionalHasValue", some))
    g = GraphBuilder()
    (items,) = build(g, optional_value(("AddN", some, ("ZerosLike", some), some)))
    result = build(g, stacked(items))
    assert_array_equal(g.session().run(result), 2 * ROWS)


def nested(depth):
    return ("OptionalFromValue", nested(depth - 1)) if depth else ("OptionalNone",)


@pytest.mark.parametrize(
    ("expression", "pattern"),
    [
        (("GetItem", FULL, 3, ANY), "no item 3"),
        (("GetItem", FULL, 0, ANY, {"element_dtype": "int32"}), "holds float32, not int32"),
        (("GetItem", UNSET, 0, [-1]), "incomplete"),
        (("Gather", FULL, [-1], ANY), "no item -1"),
        (("SetItem", FULL, 0, ROWS), r"cannot put float32\[3,2\]"),
        (("PushBack", ("PushBack", NO_ITEMS, ROWS), ROWS), "full"),
        (("PopBack", NO_ITEMS, ANY), "empty"),
        (("Reserve", ANY, -1), "-1 items"),
        (("Reserve", 2, 1), "element_shape must be"),
        (("FromTensor", ROWS, [3]), "no rows of shape"),
        (("ScatterV2", ROWS, [0, 1, 2], ANY, 2), "num_elements is 2"),
        (("Split", ROWS, [-1, 3], [3]), "cannot split"),
        (stacked(RAGGED), "differ in shape"),
        (("Stack", FULL, ANY, {"num_elements": 2}), "expected 2 items"),
        (("Concat", ("Resize", RAGGED, 4)), "item 3 is not set"),
        (("Concat", ("PushBack", ("FromTensor", ROWS, ANY), ROWS)), "cannot be joined"),
        (("Concat", ("FromTensor", ROWS[0], ANY)), "cannot concatenate"),
        (("AddN", FULL, ("Resize", FULL, 1)), "cannot add a list of 3 items"),
        (("AddN", NO_ITEMS, ("OptionalNone",)), "and an optional"),
        (("Length", ("OptionalNone",)), "must be a list, but is an optional"),
        (optional_value(("OptionalNone",)), "no value"),
        (optional_value(("OptionalFromValue", ROWS), "float32", (2,)), r"not float32\[2\]"),
        (nested(101), "nest more than 100"),
    ],
)
def test_misuse(expression, pattern):
    g = GraphBuilder()
    result = build(g, expression)
    with raises("INVALID_ARGUMENT", pattern):
        g.session().run((result[0] if isinstance(result, tuple) else result).node)


def test_leading_dims_give_the_length_of_an_unset_item_among_equal_ones():
    g = GraphBuilder()
    items = g.op("TensorListScatterV2", np.float32([[1, 2], [3, 4]]), [0, 2], -1, 3)
    joined = g.op("TensorListConcatV2", items, -1, [2, 1, 2], element_dtype="float32")
    assert [x.tolist() for x in g.session().run(joined)] == [[1, 2, 0, 3, 4], [2, 1, 2]]
