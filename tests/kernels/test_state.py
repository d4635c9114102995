import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.graphs import GraphBuilder, Typed, raises
from tests.support.variables import KINDS, Variable, values_after

both_kinds = pytest.mark.parametrize("kind", KINDS)
NUMBERS = ["float16", "bfloat16", "float32", "float64", "int8", "uint16", "int64", "complex64"]
MATRIX = np.arange(1, 9, dtype=np.float32).reshape(4, 2)


def updated(kind, value, op, *inputs, dtype=None, **attrs):
    """The value of a variable after the reference op `op`, or its resource twin."""
    if kind == "resource":
        op = f"{op}VariableOp" if op.startswith("Assign") else f"Resource{op}"
    g = GraphBuilder()
    v = Variable(g, kind, value, dtype)
    return values_after(g, [v], g.op(op, v.handle, *inputs, **attrs))[0]


@both_kinds
@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize(
    ("op", "expected"), [("Assign", [1, 2]), ("AssignAdd", [6, 9]), ("AssignSub", [4, 5])]
)
def test_assignments(kind, dtype, op, expected):
    assert_array_equal(updated(kind, [5, 7], op, Typed([1, 2], dtype), dtype=dtype), expected)


@both_kinds
def test_only_an_unvalidated_assignment_changes_the_shape(kind):
    g = GraphBuilder()
    v = Variable(g, kind, [b"a"], shape=None)
    op = "AssignVariableOp" if kind == "resource" else "Assign"
    loose, strict = (g.op(op, v.handle, [b"b", b"c"], validate_shape=x) for x in (False, True))
    assert values_after(g, [v], loose)[0].tolist() == [b"b", b"c"]
    with raises("INVALID_ARGUMENT", r"has shape \[1\].*shape \[2\]"):
        values_after(g, [v], strict)


@both_kinds
@pytest.mark.parametrize(
    ("name", "combine"),
    [
        ("Update", lambda _, b: b),
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", np.divide),
        ("Min", np.minimum),
        ("Max", np.maximum),
    ],
)
def test_scatters_apply_repeated_indices_in_order(kind, name, combine):
    rows, updates = [2, 0, 2], np.float32([[2, 8], [4, 1], [8, 2]])
    expected = MATRIX.copy()
    for row, update in zip(rows, updates):
        expected[row] = combine(expected[row], update)
    assert_array_equal(updated(kind, MATRIX, f"Scatter{name}", rows, updates), expected)
    if name not in ("Mul", "Div"):
        vectors = np.int64(rows)[:, None]
        assert_array_equal(updated(kind, MATRIX, f"ScatterNd{name}", vectors, updates), expected)


def test_a_variable_may_index_itself():
    g = GraphBuilder()
    v = Variable(g, "reference", np.int64([1, 0]))
    scatter = g.op("ScatterUpdate", v.handle, v.value, np.int64([1 << 40, 1 << 41]))
    assert_array_equal(values_after(g, [v], scatter)[0], [1 << 41, 1 << 40])


@both_kinds
def test_slice_assignment(kind):
    result = updated(kind, MATRIX, "StridedSliceAssign", [3], [0], [-2], -MATRIX[:2])
    assert_array_equal(result, [[1, 2], [-3, -4], [5, 6], [-1, -2]])


@both_kinds
@pytest.mark.parametrize(
    ("op", "inputs", "pattern"),
    [
        ("AssignAdd", [MATRIX.T], r"\[4,2\].*\[2,4\]"),
        ("ScatterAdd", [[4], MATRIX[:1]], "4"),
        ("ScatterNdUpdate", [[[0, -1]], [1.0]], "-1"),
        ("StridedSliceAssign", [[0], [3], [1], MATRIX], r"\[4,2\]"),
    ],
)
def test_bad_updates(kind, op, inputs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        updated(kind, MATRIX, op, *inputs)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("ResourceGather", [[[3], [0]]], {"dtype": "float32"}, [[[7, 8]], [[1, 2]]]),
        ("ResourceGather", [[1, 0, 0, 1]], {"dtype": "float32", "batch_dims": 1}, [2, 3, 5, 8]),
        ("ResourceGatherNd", [[[1, 1], [2, 0]]], {"dtype": "float32"}, [4, 5]),
        ("VariableShape", [], {"out_type": "int64"}, [4, 2]),
    ],
)
def test_partial_reads(op, inputs, attrs, expected):
    g = GraphBuilder()
    v = Variable(g, "resource", MATRIX)
    read = g.op(op, v.handle, *inputs, **attrs)
    session = g.session()
    with raises("NOT_FOUND", "no value yet"):
        session.run(read)
    session.run(v.initializer)
    assert_array_equal(session.run(read), expected)


@both_kinds
def test_a_variable_has_no_value_until_it_is_assigned(kind):
    g = GraphBuilder()
    v = Variable(g, kind, 1.0)
    is_set = g.op("VarIsInitializedOp" if kind == "resource" else "IsVariableInitialized", v.handle)
    session = g.session()
    assert not session.run(is_set)
    with raises("FAILED_PRECONDITION", "initializer"):
        session.run(v.value)
    session.run(v.initializer)
    assert session.run(is_set)


def test_a_destroyed_variable_can_be_assigned_again():
    g = GraphBuilder()
    v = Variable(g, "resource", 1.0)
    destroy = g.op("DestroyResourceOp", v.handle, ignore_lookup_error=False)
    session = g.session()
    for _ in range(2):
        session.run(v.initializer)
        assert session.run(v.value) == 1
        session.run(destroy)
        with raises("FAILED_PRECONDITION"):
            session.run(v.value)
    with raises("NOT_FOUND", "destroy"):
        session.run(destroy)


@both_kinds
def test_a_name_is_shared_within_its_container(kind):
    g = GraphBuilder()
    first, same = (Variable(g, kind, x, shared_name="w") for x in (1.0, 2.0))
    elsewhere = Variable(g, kind, 3.0, shared_name="w", container="other")
    clash = Variable(g, kind, 4, shared_name="w")
    session = g.session()
    session.run([first.initializer, elsewhere.initializer])
    assert session.run([same.value, elsewhere.value]) == [1, 3]
    with raises("INVALID_ARGUMENT", "float32, not int32"):
        session.run(clash.initializer)


def test_a_resource_read_keeps_its_value_and_a_feed_is_copied():
    g = GraphBuilder()
    v = Variable(g, "resource", MATRIX)
    x = g.placeholder("x", np.float32)
    assign = g.op("AssignVariableOp", v.handle, x)
    add = g.op("AssignAddVariableOp", v.handle, v.value)
    session = g.session()
    fed = MATRIX.copy()
    session.run(assign, {x: fed})
    fed[:] = 0
    assert_array_equal(session.run([v.value, add])[0], MATRIX)
    assert_array_equal(session.run(v.value), 2 * MATRIX)


@both_kinds
def test_count_up_to(kind):
    g = GraphBuilder()
    v = Variable(g, kind, np.int64(3))
    op = "ResourceCountUpTo" if kind == "resource" else "CountUpTo"
    count = g.op(op, v.handle, limit=5, T="int64")
    session = g.session()
    session.run(v.initializer)
    assert [session.run(count) for _ in range(2)] == [3, 4]
    with raises("OUT_OF_RANGE", "limit of 5"):
        session.run(count)


def test_a_temporary_variable_is_new_on_each_run():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    ref = g.op("TemporaryVariable", dtype=np.float32, shape=[2], var_name="sum")
    added = [g.op("AssignAdd", ref, x) for _ in range(3)]
    total = g.op("DestroyTemporaryVariable", ref, var_name="sum", control=added)
    session = g.session()
    assert [session.run(total, {x: [1, i]}).tolist() for i in (1, 2)] == [[3, 3], [3, 6]]
    with raises("INVALID_ARGUMENT", "cannot have the shape"):
        unknown = g.op("TemporaryVariable", dtype=np.float32, shape=None)
        g.session().run(unknown)
