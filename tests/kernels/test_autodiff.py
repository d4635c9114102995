"""The internal ops that gradients are made of."""

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises, run_op

DTYPES = [np.float16, np.float32, np.float64, np.complex64]


def fetch(g, fetches):
    return g.session().run(fetches)


def counting(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape, dtype=int)) % 7).reshape(shape).astype(dtype)


def test_a_tape_gives_its_values_back_last_first_and_is_new_on_each_run():
    g = GraphBuilder()
    tape = g.op("_Tape")
    first = g.op("_Push", tape, counting(2))
    second = g.op("_Push", tape, np.int64(5), control=[first])
    top = g.op("_Pop", tape, T=np.int64, control=[second])
    bottom = g.op("_Pop", tape, T=np.float32, control=[top])
    too_many = g.op("_Pop", tape, T=np.float32, control=[bottom])
    wrong_type = g.op("_Pop", tape, T=np.float32, control=[second])
    session = g.session()
    assert session.run(top) == 5
    np.testing.assert_array_equal(session.run(bottom), counting(2))
    with raises("INVALID_ARGUMENT", "empty tape"):
        session.run(too_many)
    with raises("INVALID_ARGUMENT", r"holds int64\[\], not float32"):
        session.run(wrong_type)


def test_a_tape_keeps_the_value_of_a_reference_variable():
    g = GraphBuilder()
    variable = g.op("VariableV2", dtype=np.float32, shape=[3])
    tape = g.op("_Tape")
    pushed = g.op("_Push", tape, g.op("Assign", variable, counting(3)))
    popped = g.op("_Pop", tape, T=np.float32, control=[pushed])
    np.testing.assert_array_equal(fetch(g, g.op("Neg", popped)), -counting(3))


@pytest.mark.parametrize("dtype", DTYPES)
def test_rows_add_up(dtype):
    chunks = [(np.int32([[3, 0], [3, 1]]), counting(2, 2, 3)), (np.int64(1), counting(3))]
    expected = np.zeros((5, 3), dtype)
    g = GraphBuilder()
    terms = [g.op("_NoGradient")]
    for indices, values in chunks:
        np.add.at(expected, indices, values.astype(dtype))
        terms.append(g.op("_Rows", indices, values.astype(dtype)))
    rows = g.op("_SumHeld", [], terms)
    dense, (indices, values) = fetch(
        g, [g.op("_DenseRows", rows, [5, 3], T=dtype), g.op("_UniqueRows", rows, [5, 3], T=dtype)]
    )
    np.testing.assert_array_equal(dense, expected, strict=True)
    assert list(indices) == [3, 0, 1]
    np.testing.assert_array_equal(values, expected[indices], strict=True)


def test_no_gradient_has_no_rows():
    g = GraphBuilder()
    indices, values = fetch(g, g.op("_UniqueRows", g.op("_NoGradient"), [5, 3], T="float"))
    assert (indices.shape, values.shape) == ((0,), (0, 3))


@pytest.mark.parametrize("op", ["_DenseRows", "_UniqueRows"])
@pytest.mark.parametrize(
    ("indices", "shape", "message"),
    [
        ([0, 4], [4, 3], "4"),
        ([-1, 0], [4, 3], "-1"),
        ([0, 1], [4, 2], "are not rows of"),
        ([0, 1], [], "are not rows of"),
        ([0], [4, 3], "must start with"),
    ],
)
def test_rows_that_do_not_fit_are_refused(op, indices, shape, message):
    g = GraphBuilder()
    result = g.op(op, g.op("_Rows", np.int32(indices), counting(2, 3)), shape, T=np.float32)
    with raises("INVALID_ARGUMENT", message):
        g.session().run(result)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [0, 1, 3])
def test_sums_leave_their_terms_unchanged(dtype, count):
    x = counting(300, 400, dtype=dtype)
    g = GraphBuilder()
    fed = g.placeholder("x", dtype)
    term = g.op("Neg", fed)
    accumulator = g.op("_Accumulator")
    added = [g.op("_Accumulate", accumulator, term) for _ in range(count)]
    sums = [
        g.op("_SumHeld", list(x.shape), [term] * count, T=dtype),
        g.op("_Accumulated", accumulator, list(x.shape), T=dtype, control=added),
    ]
    session = g.session()
    for _ in range(2):
        *results, negated = session.run([*sums, term], {fed: x})
        np.testing.assert_array_equal(negated, -x)
        for result in results:
            np.testing.assert_array_equal(result, -x * count, strict=True)


def test_terms_must_have_one_shape():
    with raises("INVALID_ARGUMENT", "same shape"):
        run_op("_SumHeld", [2], [counting(2), counting(3)])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("source", "shape", "axes"),
    [
        ((2, 3), (2, 3), ()),
        ((2, 3), (), (0, 1)),
        ((2, 3, 4), (3, 1), (0, 2)),
        ((1, 3), (3,), (0,)),
        ((0, 3), (1, 3), (0,)),
    ],
)
def test_sum_to(dtype, source, shape, axes):
    x = counting(*source, dtype=dtype)
    result = run_op("_SumTo", x, np.int32(shape))
    np.testing.assert_array_equal(result, x.sum(axes).reshape(shape), strict=True)


@pytest.mark.parametrize("shape", [[2], [1, 2, 3]])
def test_sum_to_refuses_a_shape_that_does_not_broadcast(shape):
    with raises("INVALID_ARGUMENT", "does not broadcast"):
        run_op("_SumTo", counting(2, 3), shape)


def test_taking_an_item_leaves_a_shared_gradient_unchanged():
    g = GraphBuilder()
    items = g.op("_Items", [4, 1, 4], counting(3, 2))
    rest, first = g.op("_TakeItem", items, 4, [2], T=np.float32)
    _, gone = g.op("_TakeItem", rest, 4, [2], T=np.float32)
    _, again = g.op("_TakeItems", items, [1, 4], [2, 2], T=np.float32, control=[gone])
    assert [x.tolist() for x in fetch(g, [first, gone, again])] == [
        [4, 6],
        [0, 0],
        [[2, 3], [4, 6]],
    ]


@pytest.mark.parametrize(
    ("op", "where", "shape", "message"),
    [
        ("_TakeItem", 0, [3], r"item 0 is float32\[2\], not float32\[3\]"),
        ("_TakeItem", [], [2], "expected one index"),
        ("_TakeItems", [0], [1, 3], r"not float32\[3\]"),
        ("_TakeItems", [0, 1], [1, 2], "needs a vector of 1 indices"),
        ("_TakePieces", [2, 1], [2], "cannot take 1 rows"),
    ],
)
def test_items_that_do_not_fit_are_refused(op, where, shape, message):
    g = GraphBuilder()
    _, value = g.op(op, g.op("_Item", 0, counting(2)), where, shape, T=np.float32)
    with raises("INVALID_ARGUMENT", message):
        fetch(g, value)


def test_rows_and_items_do_not_mix():
    g = GraphBuilder()
    terms = [g.op(op, 0, counting(2)) for op in ("_Rows", "_Item")]
    with raises("INVALID_ARGUMENT", "cannot add a gradient of rows and a gradient of 1 item"):
        fetch(g, g.op("_SumHeld", [], terms).node)
