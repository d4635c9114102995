"""TensorArrays and stacks: the containers of TF1 loops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.control_flow import functional_while
from tests.support.graphs import GraphBuilder, raises

ROWS = np.arange(6, dtype=np.float32).reshape(3, 2)
all_versions = pytest.mark.parametrize("version", ["", "V2", "V3"])


class Array:
    """Adds the ops of one TensorArray to a graph, each after the one before."""

    def __init__(self, size, version="V3", **attrs):
        self.g, self.version = GraphBuilder(), version
        self.flow = self.g.const(0.0)
        self._adopt(self.g.op(f"TensorArray{version}", size, dtype="float32", **attrs))

    def _adopt(self, made):
        self.handle = self.last = made[0] if isinstance(made, tuple) else made

    def op(self, name, *inputs, **attrs):
        if name in ("Read", "Gather", "Pack", "Concat"):
            attrs.setdefault("dtype", "float32")
        inputs = [self.handle, *inputs] + ([] if name == "Close" else [self.flow])
        result = self.g.op(
            f"TensorArray{name}{self.version}", *inputs, control=[self.last], **attrs
        )
        self.last = result[0] if isinstance(result, tuple) else result
        return result

    def become_gradient_of(self, handle, source):
        self.handle = handle
        self._adopt(self.op("Grad", source=source))

    def run(self, fetches):
        return self.g.session().run(fetches)


@all_versions
def test_scatter_write_and_gather(version):
    array = Array(1, version, dynamic_size=True, element_shape=(2,))
    array.op("Scatter", [2, 0], ROWS[:2])
    array.op("Write", 4, ROWS[2])
    size, first, rest = array.run(
        [array.op("Size"), array.op("Read", 0), array.op("Gather", [4, 1, 2])]
    )
    assert size == 5
    assert_array_equal(first, ROWS[1])
    assert_array_equal(rest, [ROWS[2], [0, 0], ROWS[0]])


@all_versions
def test_split_and_concat(version):
    array = Array(3, version, clear_after_read=False)
    array.op("Split", ROWS, [1, 0, 2])
    last, (joined, lengths) = array.run([array.op("Read", 2), array.op("Concat")])
    assert_array_equal(last, ROWS[1:])
    assert_array_equal(joined, ROWS)
    assert_array_equal(lengths, [1, 0, 2])


def test_unpack_and_pack():
    array = Array(3, "")
    array.op("Unpack", ROWS)
    assert_array_equal(array.run(array.op("Pack")), ROWS)


def test_an_empty_array_needs_a_shape():
    array = Array(0)
    assert array.run(array.op("Gather", np.int32([]), element_shape=(4,))).shape == (0, 4)
    with raises("UNIMPLEMENTED", "no items"):
        array.run(array.op("Concat"))


@all_versions
def test_a_gradient_array_sums_writes_and_knows_its_sources_shapes(version):
    array = Array(2, version)
    source = array.handle
    array.op("Split", ROWS, [1, 2])
    for name in ["gradients", "other", "gradients"]:
        array.become_gradient_of(source, name)
        array.op("Write", 1, ROWS[:2])
    assert_array_equal(array.run(array.op("Concat"))[0], [[0, 0], *(2 * ROWS[:2])])


@pytest.mark.parametrize(
    ("steps", "pattern"),
    [
        ([("Write", 2, ROWS)], "cannot write item 2"),
        ([("Write", 0, 1)], "cannot write int32"),
        ([("Write", 0, ROWS), ("Write", 0, ROWS)], "already been written"),
        ([("Write", 0, ROWS), ("Write", 1, ROWS[0])], r"float32\[3,2\]"),
        ([("Write", 0, ROWS), ("Read", 1), ("Write", 1, ROWS)], "already been read"),
        ([("Write", 0, ROWS), ("Read", 0), ("Read", 0)], "clear_after_read"),
        ([("Read", -1)], "cannot read item -1"),
        ([("Read", 0)], "has not been written"),
        ([("Scatter", [0], ROWS)], "3 indices"),
        ([("Split", ROWS, [1, 1])], "add up to 2"),
        ([("Split", ROWS, [4, -1])], "cannot take 4 rows"),
        ([("Split", ROWS, [1, 1, 1])], "3 items"),
        ([("Write", 0, 1.0), ("Concat",)], "scalars"),
        ([("Close",), ("Size",)], "closed"),
    ],
)
def test_misuse_of_an_array(steps, pattern):
    array = Array(2, identical_element_shapes=True)
    for step in steps:
        array.op(*step)
    with raises("INVALID_ARGUMENT", pattern):
        array.run(array.last)


def test_an_absurd_size_is_refused():
    array = Array(2**31 - 1)
    with raises("RESOURCE_EXHAUSTED", "limit"):
        array.run(array.op("Size"))


def popped(steps, version="V2"):
    """Pushes each value of `steps`, and pops for each None."""
    g = GraphBuilder()
    last = stack = g.op(f"Stack{version}", *([2] if version else []), elem_type="int32")
    pops = []
    for step in steps:
        if step is None:
            last = g.op(f"StackPop{version}", stack, elem_type="int32", control=[last])
            pops.append(last)
        else:
            last = g.op(f"StackPush{version}", stack, step, control=[last])
    close = g.op(f"StackClose{version}", stack, control=[last])
    return g.session().run([pops, close])[0]


@pytest.mark.parametrize("version", ["", "V2"])
def test_a_stack(version):
    assert popped([1, 2, None, 3, None, None], version) == [2, 3, 1]


@pytest.mark.parametrize(
    ("steps", "pattern"), [([None], "empty"), ([1, 2, 3], "full"), ([1.5], "not float32")]
)
def test_misuse_of_a_stack(steps, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        popped(steps)


def in_stack(f, handle):
    stack = f.op("StackV2", -1, elem_type=handle.dtype)
    return f.op("Identity", stack, control=[f.op("StackPushV2", stack, handle)])


def in_array(f, handle):
    array, flow = f.op("TensorArrayV3", 1, dtype=handle.dtype)
    return f.op("Identity", array, control=[f.op("TensorArrayWriteV3", array, 0, handle, flow)])


def in_list_in_stack(f, handle):
    empty = f.op("EmptyTensorList", -1, -1, element_dtype=handle.dtype)
    return in_stack(f, f.op("TensorListPushBack", empty, handle))


@pytest.mark.parametrize("wrap", [in_stack, in_array, in_list_in_stack])
def test_a_long_chain_of_containers_is_freed(wrap):
    g = GraphBuilder()
    initial = [g.const(0), g.const(100_000), g.op("StackV2", -1, elem_type="float32")]
    count, *_ = functional_while(g, g, "chain", initial, lambda f, _, inner: [wrap(f, inner)])
    assert g.session().run(count) == 100_000
