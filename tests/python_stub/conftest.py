import pytest

import thaw
from tests.support.graphs import schemas


@pytest.fixture
def python_ops():
    """Keeps the ops that a test registers from the tests that look at every op."""
    schemas()
    yield
    for op in {source.split()[-1] for source in thaw._kernels._functions}:
        thaw.unregister(op)
