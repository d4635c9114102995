"""The CTC ops, against a sum over every path."""

import collections
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.graphs import raises, run_op

LOGITS = np.random.default_rng(0).standard_normal((5, 2, 3))
LENGTHS = [5, 3]


def transcript_probabilities(logits, blank=2, merge=True):
    softmax = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    totals = collections.Counter()
    for path in itertools.product(range(3), repeat=len(logits)):
        merged = [label for label, _ in itertools.groupby(path)] if merge else path
        totals[tuple(x for x in merged if x != blank)] += softmax[range(len(path)), path].prod()
    return totals


def sparse(rows, dtype=np.int32):
    indices = [(r, i) for r, row in enumerate(rows) for i in range(len(row))]
    return np.int64(indices).reshape(-1, 2), np.array([x for row in rows for x in row], dtype)


def rows_of(indices, values):
    return [tuple(values[indices[:, 0] == row]) for row in range(2)]


@pytest.mark.parametrize(("op", "blank"), [("CTCLoss", 2), ("CTCLossV2", 0)])
@pytest.mark.parametrize("merge", [True, False])
@pytest.mark.parametrize("repeats", [(2, 1), (3, 0)])
def test_loss(op, blank, merge, repeats):
    labels = [(1,) * repeats[0], (2 - blank,) * repeats[1]]
    got, _ = run_op(op, np.float32(LOGITS), *sparse(labels), LENGTHS, ctc_merge_repeated=merge)
    for b, length in enumerate(LENGTHS):
        want = transcript_probabilities(LOGITS[:length, b], blank, merge)[labels[b]]
        assert_allclose(got[b], -np.log(want), rtol=1e-5)


def test_loss_gradient():
    def loss(logits):
        return run_op("CTCLoss", logits, *sparse([(0, 1, 1), (1,)]), LENGTHS)

    direction = np.random.default_rng(1).standard_normal(LOGITS.shape) * 1e-6
    slope = (loss(LOGITS + direction)[0] - loss(LOGITS - direction)[0]) / 2
    assert_allclose((loss(LOGITS)[1] * direction).sum((0, 2)), slope, rtol=1e-6)


def test_labels_longer_than_their_frames():
    inputs = (LOGITS, *sparse([(0,), (0, 1, 0, 1)]), LENGTHS)
    with raises("INVALID_ARGUMENT", "sequence 1 has 4 labels but only 3 frames"):
        run_op("CTCLoss", *inputs)
    loss, gradient = run_op("CTCLoss", *inputs, ignore_longer_outputs_than_inputs=True)
    assert loss[1] == 0 and not gradient[:, 1].any() and loss[0] > 0


def test_wide_beam_search_is_exact():
    *paths, scores = run_op(
        "CTCBeamSearchDecoder", LOGITS, LENGTHS, beam_width=99, top_paths=3, merge_repeated=False
    )
    for b, length in enumerate(LENGTHS):
        for rank, (labels, p) in enumerate(
            transcript_probabilities(LOGITS[:length, b]).most_common(3)
        ):
            assert rows_of(paths[rank], paths[3 + rank])[b] == labels
            assert_allclose(scores[b, rank], np.log(p))


@pytest.mark.parametrize(
    ("attrs", "want"),
    [
        ({}, [(0, 0, 0, 1), (1, 1)]),
        ({"merge_repeated": True}, [(0, 0, 1), (1,)]),
        ({"blank_index": 0}, [(2, 1), (2, 1, 1)]),
    ],
)
def test_greedy_decoder(attrs, want):
    logits = np.eye(3)[[[0, 2], [0, 1], [2, 1], [0, 0], [1, 0]]]
    indices, values, shape, scores = run_op("CTCGreedyDecoder", logits, LENGTHS, **attrs)
    assert rows_of(indices, values) == want
    assert (shape.tolist(), scores.tolist()) == ([2, max(map(len, want))], [[-5], [-3]])


def test_bad_decoder_inputs():
    with raises("FAILED_PRECONDITION", r"sequence_length\[1\] is 6"):
        run_op("CTCGreedyDecoder", LOGITS, [1, 6])
    with raises("INVALID_ARGUMENT", r"sequence_length\[1\] is 6"):
        run_op("CTCLoss", LOGITS, [[0, 0]], [0], [1, 6])
    with raises("INVALID_ARGUMENT", "sequence 0 hold NaN"):
        run_op("CTCBeamSearchDecoder", LOGITS * np.nan, LENGTHS, beam_width=2, top_paths=1)


@pytest.mark.parametrize(
    ("normalize", "want"), [(False, [3, 1, 2, 0]), (True, [3 / 7, np.inf, 1, 0])]
)
def test_edit_distance(normalize, want):
    hypothesis = sparse([b"kitten", b"a", b"", b""], np.uint8)
    truth = sparse([b"sitting", b"", b"ab", b""], np.uint8)
    got = run_op("EditDistance", *hypothesis, [2, 6], *truth, [4, 7], normalize=normalize)
    assert_allclose(got, want, rtol=1e-6)


def test_gather_tree():
    steps = np.int32([[[1, 2]], [[3, 9]], [[5, 6]], [[7, 8]]])
    parents = np.int32([[[0, 0]], [[1, 0]], [[1, 0]], [[0, 0]]])
    assert_array_equal(
        run_op("GatherTree", steps, parents, [3], 9)[:, 0].T, [[1, 9, 9, 9], [2, 3, 6, 9]]
    )
    with raises("INVALID_ARGUMENT", "parent at step 2 is 5"):
        run_op("GatherTree", steps, parents + 4, [3], 9)
