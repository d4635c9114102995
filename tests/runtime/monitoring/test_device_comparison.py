"""Sessions with compare_devices. A wrong kernel is planted in tests/kernels/cuda."""

import numpy as np
import pytest

import thaw
from tests.support.gpu import GPU, assert_same, random_array
from tests.support.graphs import GraphBuilder, raises
from tests.support.training import add_variable


@pytest.mark.parametrize("kind", ["reference", "resource"])
def test_compares_packed_weights_and_updates_and_changes_no_result(kind):
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = g.op("Conv2D", x, random_array((3, 3, 4, 8)), strides=[1] * 4, padding="SAME")
    y = g.op("Sum", g.op("Sin", y), [0, 1, 2])
    handle, value = add_variable(g, "v", np.ones(8, np.float32), kind)
    update = g.op("AssignAdd" if kind == "reference" else "AssignAddVariableOp", handle, y)
    noise = g.op("RandomUniform", [4], dtype=np.float32)
    feeds = {x: random_array((2, 5, 5, 4))}

    values = []
    for compares in (False, True):
        session = g.session(gpus=GPU, compare_devices=compares)
        session.initialize()
        session.run([update, noise], feeds)
        report = thaw.device_comparison(session) if compares else None
        values.append(session.run(value))
    assert_same(*values)
    assert (report.ok, report.compared, report.skipped) == (True, 4, {"RandomUniform": 1})


def test_refusals():
    g = GraphBuilder()
    g.const(1)
    with raises("FAILED_PRECONDITION", "no GPU to compare"):
        g.session(gpus="none", compare_devices=True)
    with raises("INVALID_ARGUMENT", "not both"):
        g.session(compare_devices=True, check_numerics=True)
    with raises("FAILED_PRECONDITION", "compare_devices=True"):
        thaw.device_comparison(g.session())
