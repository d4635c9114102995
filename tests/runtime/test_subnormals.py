"""Arithmetic takes subnormal numbers for zero, as TensorFlow's does, but only inside a run."""

import numpy as np
import pytest

from tests.support.graphs import run_op

TINY = {np.float32: 1e-39, np.float64: 1e-310}


@pytest.mark.parametrize("constants", [(), True])
@pytest.mark.parametrize("dtype", TINY)
def test_every_thread_and_folding_flush_them(dtype, constants):
    size = 3 if constants else 400_000
    tiny = np.full(size, TINY[dtype], dtype)
    options = {"constants": constants, "options": {"threads": 3, "gpus": "none"}}
    assert not run_op("Mul", tiny, dtype(1e10), **options).any()
    assert not run_op("Mul", tiny * dtype(1e10), dtype(1e-10), **options).any()
    assert not run_op("Greater", tiny, dtype(0), **options).any()
    assert (tiny * 2 > 0).all()


def test_moving_data_keeps_them():
    tiny = np.full((2, 3), TINY[np.float32], np.float32)
    assert (run_op("Transpose", tiny, [1, 0]) == tiny.T).all()


def test_those_of_float16_are_ordinary_numbers():
    assert run_op("Mul", np.float16(2**-24), np.float16(2)) == 2**-23
