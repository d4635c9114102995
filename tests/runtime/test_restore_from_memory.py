"""A model and its checkpoint that never touch the disk."""

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises
from tests.support.variables import KINDS, Variable


@pytest.fixture(params=KINDS)
def saved(request, tmp_path):
    """A new session, its variable's value, and the files of a checkpoint that holds [1, 2]."""
    g = GraphBuilder()
    v = Variable(g, request.param, np.float32([1, 2]))
    with g.session() as session:
        session.run(v.initializer)
        session.save(tmp_path / "model")
    names = ("model.index", "model.data-00000-of-00001")
    return g.session(), v.value, [(tmp_path / name).read_bytes() for name in names]


def test_restores(saved):
    session, value, files = saved
    session.restore(files)
    assert session.run(value).tolist() == [1, 2]


def test_bad_files(saved):
    session, _, (index, data) = saved
    with raises("INVALID_ARGUMENT", "needs 1 data file, but got 0"):
        session.restore([index])
    with raises("DATA_LOSS", "checksum"):
        session.restore([index, data[::-1]])
    with raises("INVALID_ARGUMENT", "the bytes of each of its files"):
        session.restore(["model.index"])
