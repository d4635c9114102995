"""The GPU draws the CPU's numbers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.gpu import GPU, assert_same, assert_same_error_on_gpu, assert_same_on_gpu
from tests.support.graphs import GraphBuilder

SEED = np.int64([7, -3])


@pytest.mark.parametrize("count", [0, 1, 6, 1001])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_reals(dtype, count):
    assert_same_on_gpu("StatelessRandomUniform", [count], SEED, dtype=dtype, tolerance=0)
    # Hardware has its own logarithm and sine, so a bfloat16 may round the other way.
    tolerance = 2e-2 if dtype == "bfloat16" else None
    for op in ["StatelessRandomNormal", "StatelessTruncatedNormal"]:
        assert_same_on_gpu(op, [count], SEED, dtype=dtype, tolerance=tolerance)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
def test_integers_from_a_counter_that_carries(dtype):
    place = [11], np.uint64([5]), np.uint64([2**64 - 2, 9]), 1
    assert_same_on_gpu("StatelessRandomUniformFullIntV2", *place, dtype=dtype)
    for bounds in [(3, 10), (np.iinfo(dtype).min, np.iinfo(dtype).max)]:
        assert_same_on_gpu("StatelessRandomUniformIntV2", *place, *np.array(bounds, dtype))


def test_a_nodes_stream_goes_on_from_run_to_run():
    g = GraphBuilder()
    x = g.op("RandomUniform", [5], dtype="float32", seed=1, seed2=2)
    with g.session(gpus=GPU) as on_gpu, g.session(gpus="none") as on_cpu:
        runs = [on_gpu.run(x) for _ in range(3)]
        assert on_gpu.placement()[x.node] == "GPU:0"
        assert_same(runs, [on_cpu.run(x) for _ in runs], tolerance=0)
    assert len(np.unique(runs)) == 15


@pytest.mark.parametrize("classes", [1, 33, 512, 513, 3000])
@pytest.mark.parametrize("samples", [0, 7])
def test_multinomial(classes, samples):
    logits = np.random.default_rng(0).normal(size=[3, classes]).astype(np.float32)
    logits[0, 1::2] = -np.inf
    logits[1, 1::7] = np.nan
    assert_same_on_gpu("StatelessMultinomial", logits, samples, SEED)


def test_multinomial_leaves_its_logits_alone():
    g = GraphBuilder()
    x = g.placeholder("x", np.float64)
    logits = g.op("Neg", x)
    drawn = g.op("Multinomial", logits, 2)
    with g.session(gpus=GPU, optimize=False) as session:
        got = session.run([drawn, logits], {x: [[np.inf, 3]]})
    assert_array_equal(got[0], [[1, 1]])
    assert_array_equal(got[1], [[-np.inf, -3]])


def test_errors_are_the_cpus():
    assert_same_error_on_gpu("RandomUniformInt", [2], np.int32(4), np.int32(4))
    assert_same_error_on_gpu("StatelessRandomNormal", [2], np.int64([1]))
    assert_same_error_on_gpu("Multinomial", np.zeros([2, 0], np.float32), 1)
