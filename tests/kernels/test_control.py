"""Assert, and the ops that only pass tensors on."""

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises, run_op


@pytest.mark.parametrize(
    "op", ["Identity", "StopGradient", "PreventGradient", "GuaranteeConst", "Snapshot"]
)
@pytest.mark.parametrize("optimize", [True, False])
def test_passes_its_input_on(op, optimize):
    assert run_op(op, [b"a", b"b"], options={"optimize": optimize}).tolist() == [b"a", b"b"]


def test_assert_shows_its_data():
    assert run_op("Assert", True, [b"unused"]) is None
    with raises("INVALID_ARGUMENT", r"assertion failed: \[too big:\] \[0 1 2 \.\.\.\] \[0\.5\]"):
        run_op("Assert", False, [b"too big:", np.arange(9), 0.5])


def test_default_is_used_unless_fed():
    g = GraphBuilder()
    rate = g.op("PlaceholderWithDefault", 0.5, shape=[])
    y = g.op("Neg", rate)
    session = g.session()
    assert (session.run(y), session.run(y, {rate: 2})) == (-0.5, -2)
