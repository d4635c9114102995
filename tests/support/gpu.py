"""Running ops on a GPU, and holding them against the CPU."""

import functools
import os
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.graphs import op_graph

# THAW_TEST_GPU=cuda:1,no-costs runs these tests on hardware.
GPU = os.environ.get("THAW_TEST_GPU", "sim:1")
TOLERANCES = {"bfloat16": 2e-2, "float16": 3e-3, "float32": 1e-5, "complex64": 1e-5}

only_simulated = pytest.mark.skipif(not GPU.startswith("sim"), reason="needs the simulated GPU")


@functools.cache
def _generator_of(test):
    """So that a test gets the same numbers, whichever tests ran before it."""
    return np.random.default_rng(0)


def random_array(shape, dtype="float32"):
    """Floats from a normal distribution, and integers of up to seven bits."""
    kind = np.dtype(dtype).kind
    random = _generator_of(os.environ.get("PYTEST_CURRENT_TEST"))
    if kind in "iu":
        return random.integers(-100, 100, shape).astype(dtype)
    real, imaginary = random.standard_normal(shape), random.standard_normal(shape)
    return np.asarray(real + 1j * imaginary if kind == "c" else real, dtype)


def run_on_gpu(op, /, *inputs, constants=(), **attrs):
    """As run_op, but fails unless the op itself ran on the GPU."""
    g, outputs, feeds = op_graph(op, inputs, attrs, constants)
    with g.session(gpus=GPU, optimize=False) as session:
        results = session.run([outputs, op], feeds)[0]
        assert session.placement()[op] == "GPU:0"
    return results


def run_on_cpu(op, /, *inputs, constants=(), **attrs):
    g, outputs, feeds = op_graph(op, inputs, attrs, constants)
    with g.session(gpus="none", optimize=False) as session:
        return session.run([outputs, op], feeds)[0]


def assert_same(got, want, tolerance=None):
    """Exactly for integers, and for floats within `tolerance`, or what their dtype allows."""
    if isinstance(want, (tuple, list)):
        for each, wanted in zip(got, want, strict=True):
            assert_same(each, wanted, tolerance)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if got.dtype.kind in "fc":
        tolerance = TOLERANCES.get(got.dtype.name, 1e-12) if tolerance is None else tolerance
        assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    else:
        assert_array_equal(got, want)


def assert_same_on_gpu(op, /, *inputs, tolerance=None, **attrs):
    assert_same(run_on_gpu(op, *inputs, **attrs), run_on_cpu(op, *inputs, **attrs), tolerance)


def assert_same_error_on_gpu(op, /, *inputs, **attrs):
    """An error that the GPU finds late lacks only the last line, which lists the inputs."""
    errors = []
    for run in (run_on_gpu, run_on_cpu):
        with pytest.raises(thaw.Error) as caught:
            run(op, *inputs, **attrs)
        errors.append((caught.value.code, re.sub(r"\n  inputs: .*", "", str(caught.value))))
    assert errors[0] == errors[1]
