"""The worked values are what TensorFlow 2.19 gives for the same seeds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.graphs import GraphBuilder, raises, run_op

SEED = [1, -2]
KEY_COUNTER_ALG = (np.uint64([6403228833514061428]), np.uint64([0, 1432497372691926344]), 1)
LOGITS = np.float32([[0, 1, 2], [1, -np.inf, 1]])
SAMPLER = {"num_true": 1, "num_sampled": 4, "unique": True, "range_max": 6}


def two_runs(op, *inputs, seed=7, seed2=11, **attrs):
    """The second run has a plan of its own, and must still continue the stream."""
    g = GraphBuilder()
    output = g.op(op, *inputs, seed=seed, seed2=seed2, **attrs)
    other = g.const(0)
    session = g.session()
    return session.run(output), session.run([output, other])[0]


@pytest.mark.parametrize(
    ("op", "dtype", "last_of_seven"),
    [
        ("RandomUniform", "float32", [0.929268837, 0.528963327]),
        ("RandomUniform", "float64", [0.295974411, 0.252056666]),
        ("RandomUniform", "float16", [0.5703125, 0.267578125]),
        ("RandomUniform", "bfloat16", [0.5625, 0.140625]),
        ("RandomStandardNormal", "float32", [0.271791041, -1.12634444]),
        ("RandomStandardNormal", "float64", [0.491461232, -0.557738949]),
        ("RandomStandardNormal", "float16", [0.271728516, -1.12597656]),
        ("RandomStandardNormal", "bfloat16", [0.271484375, -1.125]),
        ("TruncatedNormal", "float32", [-0.567189634, 0.263105452]),
        ("TruncatedNormal", "float64", [-0.485658054, 0.327925471]),
        ("TruncatedNormal", "float16", [-0.567382812, 0.263183594]),
        ("TruncatedNormal", "bfloat16", [-0.56640625, 0.263671875]),
    ],
)
def test_seeded_reals(op, dtype, last_of_seven):
    runs = np.float64(two_runs(op, [7], dtype=dtype))
    assert_allclose(runs[:, -1], last_of_seven, rtol=3e-7)


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        (
            "RandomUniformInt",
            [[5], -5, 1000],
            [[903, 579, 802, 412, 717], [701, 24, 216, 527, 842]],
        ),
        (
            "RandomUniformInt",
            [[5], np.int64(-5), np.int64(1000)],
            [[812, 694, 424, 736, 587], [385, 553, 796, 738, 480]],
        ),
        ("RandomUniformInt", [[0], 0, 0], [[], []]),
        ("RandomShuffle", [np.arange(6)], [[5, 0, 1, 3, 2, 4], [0, 3, 2, 5, 1, 4]]),
        ("RandomShuffle", [3], [3, 3]),
        (
            "Multinomial",
            [LOGITS, 5],
            [[[1, 2, 2, 2, 1], [2, 0, 0, 0, 0]], [[2, 2, 1, 2, 2], [2, 0, 0, 0, 0]]],
        ),
    ],
)
def test_seeded_integers(op, inputs, expected):
    assert_array_equal(two_runs(op, *inputs), expected)


@pytest.mark.parametrize(
    ("op", "shape", "bounds", "expected"),
    [
        ("StatelessRandomUniform", [2], [], np.float32([0.74768043, 0.75662565])),
        ("StatelessRandomNormal", [2], [], np.float32([-0.76193959, 0.031738095])),
        ("StatelessTruncatedNormal", [2], [], np.float32([-0.76193959, 0.031738095])),
        ("StatelessRandomUniformInt", [2, 2], [3, 50], np.int32([[32, 44], [8, 17]])),
        ("StatelessRandomUniformFullInt", [1], [], np.uint64([11124129794229253118])),
    ],
)
def test_both_stateless_versions(op, shape, bounds, expected):
    first = run_op(op, shape, SEED, *bounds)
    assert first.dtype == expected.dtype
    assert_allclose(first, expected, rtol=3e-7)
    assert_array_equal(run_op(op + "V2", shape, *KEY_COUNTER_ALG, *bounds), first)


def test_other_stateless_ops():
    for got, expected in zip(run_op("StatelessRandomGetKeyCounterAlg", SEED), KEY_COUNTER_ALG):
        assert_array_equal(got, expected)
    samples = run_op("StatelessMultinomial", LOGITS, 5, SEED)
    assert_array_equal(samples, [[2, 2, 2, 2, 0], [0, 2, 2, 2, 2]])
    rows = np.array([[b"%d" % i] * 2 for i in range(6)], object)
    assert_array_equal(run_op("StatelessShuffle", rows, *KEY_COUNTER_ALG), rows[[2, 1, 0, 5, 4, 3]])


def test_the_counter_carries_into_its_high_word():
    def blocks(count, counter):
        key, counter = np.uint64([5]), np.array(counter, np.uint64)
        return run_op("StatelessRandomUniformV2", [count, 4], key, counter, 1)

    assert_array_equal(blocks(2, [2**64 - 1, 0])[1:], blocks(1, [0, 1]))


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("StatelessTruncatedNormal", [[20001]]), ("StatelessMultinomial", [np.zeros((7, 999)), 3])],
)
def test_threads_do_not_change_the_numbers(op, inputs):
    assert_array_equal(*(run_op(op, *inputs, SEED, options={"threads": n}) for n in (1, 3)))


def test_a_truncated_normal_stays_within_two_deviations():
    assert 1.99 < abs(run_op("StatelessTruncatedNormal", [20001], SEED)).max() < 2


def test_without_seeds_sessions_differ():
    runs = [two_runs("RandomUniform", [8], seed=0, seed2=0, dtype="float32") for _ in range(2)]
    assert len(np.unique(np.reshape(runs, (4, 8)), axis=0)) == 4


@pytest.mark.parametrize(
    ("op", "candidates", "true_counts"),
    [
        ("UniformCandidateSampler", [[1, 3, 0, 4], [2, 1, 3, 4]], [[0.5981224], [0.5981224]]),
        ("LogUniformCandidateSampler", [[0, 1, 3, 2], [2, 0, 1, 3]], [[0.95204824], [0.7216646]]),
    ],
)
def test_candidate_samplers(op, candidates, true_counts):
    first, second = two_runs(op, [[1], [4]], **SAMPLER)
    assert_array_equal([first[0], second[0]], candidates)
    assert_allclose(first[1], true_counts, rtol=1e-6)
    assert first[2][candidates[0].index(1)] == first[1][0, 0]


def test_accidental_hits():
    rows, places, weights = run_op("ComputeAccidentalHits", [[1, 2], [3, 5]], [5, 1], num_true=2)
    assert (rows.tolist(), places.tolist()) == ([0, 1], [1, 0])
    assert_array_equal(weights, np.finfo(np.float32).min)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "pattern"),
    [
        ("RandomUniform", [[2, -1]], {"dtype": "float32"}, "negative"),
        ("RandomUniformInt", [[1], 3, 3], {}, r"minval \(3\) must be less"),
        ("StatelessRandomNormal", [[1], [1]], {}, r"seed must have shape \[2\]"),
        ("StatelessRandomNormalV2", [[1], [1], [1], 1], {}, "key and counter"),
        ("StatelessRandomNormalV2", [[1], [1], [1, 2], 2], {}, "Philox"),
        ("Multinomial", [np.zeros((2, 0)), 1], {}, "at least one class"),
        ("Multinomial", [LOGITS, -1], {}, "negative"),
        ("UniformCandidateSampler", [[[6]]], SAMPLER, "class 6"),
        ("UniformCandidateSampler", [[[0]]], {**SAMPLER, "range_max": 3}, "4 different"),
    ],
)
def test_bad_inputs(op, inputs, attrs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op(op, *inputs, **attrs)
