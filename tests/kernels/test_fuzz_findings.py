"""What tests/fuzz/ops.cc has found, spelt out: its own inputs change meaning with the registry."""

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises, run_op


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("op", ["Fill", "Reshape", "BroadcastTo"])
def test_an_empty_tensor_counts_as_though_its_zeros_were_ones(op):
    def make(*shape):
        inputs = (np.int64(shape), 1.0) if op == "Fill" else (ones(0), np.int64(shape))
        return run_op(op, *inputs)

    assert make(2**31, 0).shape == (2**31, 0)
    with raises("RESOURCE_EXHAUSTED", "empty, but counts as 4.0 TiB.*THAW_MAX_TENSOR_SIZE"):
        make(2**40, 0)
    with raises("INVALID_ARGUMENT", "too large|too many elements"):
        make(2**40, 2**40, 0)


def test_a_beam_must_be_bounded():
    with raises("RESOURCE_EXHAUSTED", f"a beam_width of {2**62}.*THAW_MAX_TENSOR_SIZE"):
        run_op("CTCBeamSearchDecoder", ones(3, 1, 300), [3], beam_width=2**62, top_paths=1)


def test_a_spectrograms_window_is_held_to_the_limit(monkeypatch):
    monkeypatch.setenv("THAW_MAX_TENSOR_SIZE", "1MiB")
    with raises("RESOURCE_EXHAUSTED", "needs 128.0 MiB.*THAW_MAX_TENSOR_SIZE"):
        run_op("AudioSpectrogram", ones(20, 0), window_size=2**24, stride=3)


def test_an_empty_addend_is_no_bias():
    inputs = ones(1, 8, 8, 5), ones(3, 3, 5, 0), [ones(3, 3, 5, 0)]
    with raises("INVALID_ARGUMENT", "cannot be broadcast"):
        run_op("_DepthwiseWithTail", *inputs, strides=[1] * 4, padding="SAME", broadcasts=True)


def test_the_gradient_of_an_einsums_gradient_with_too_many_factors():
    g = GraphBuilder()
    x = g.const(ones(2, 2))
    y = g.op("_EinsumBackprop", [2, 2], [x] * 3, equation="ij,jk->ik", operand=0)
    graph = g.graph()
    with raises("INVALID_ARGUMENT", "the equation"):
        thaw.Session(graph).run(graph.gradients([y], [x]))
