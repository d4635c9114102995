"""The CTC loss on a GPU, from less than a warp of states to more than a block."""

import itertools

import numpy as np
import pytest

from tests.support.gpu import assert_same_error_on_gpu, assert_same_on_gpu


def ctc_inputs(labels, lengths, classes, dtype=np.float32):
    shape = (max(lengths) + 1, len(lengths), classes)
    logits = np.random.default_rng(0).normal(size=shape).astype(dtype)
    indices = [(b, i) for b, sequence in enumerate(labels) for i in range(len(sequence))]
    values = [label for sequence in labels for label in sequence]
    return logits, np.int64(indices).reshape(-1, 2), np.int32(values), np.int32(lengths)


@pytest.mark.parametrize("op", ["CTCLoss", "CTCLossV2"])
@pytest.mark.parametrize(("collapse", "merge"), list(itertools.product([False, True], repeat=2)))
def test_every_attribute(op, collapse, merge):
    # Ordinary, with no labels, with no frames, too long, and too long only once blanks part them.
    labels = [[1, 2, 2, 1, 3, 1], [], [], [1, 2, 3], [2, 2, 2]]
    assert_same_on_gpu(
        op,
        *ctc_inputs(labels, [12, 5, 0, 2, 3], 5),
        preprocess_collapse_repeated=collapse,
        ctc_merge_repeated=merge,
        ignore_longer_outputs_than_inputs=True,
    )


@pytest.mark.parametrize(("count", "frames", "classes"), [(40, 60, 300), (520, 530, 30)])
def test_long_labels(count, frames, classes):
    labels = [np.arange(count) % 29, [3]]
    inputs = ctc_inputs(labels, [frames, 4], classes, np.float64)
    assert_same_on_gpu("CTCLoss", *inputs, tolerance=1e-10)


def test_logits_beyond_a_length_are_ignored_and_others_may_be_infinite():
    logits, *rest = ctc_inputs([[0, 1], [1], [1]], [4, 2, 3], 3)
    logits[2:, 1] = logits[1, 2, 0] = np.nan
    logits[1, 0, 0] = -np.inf
    assert_same_on_gpu("CTCLoss", logits, *rest)


@pytest.mark.parametrize("labels", [[-1, 0], [2, 0], [0, 1, 0, 1]])
def test_bad_labels_give_the_error_of_the_cpu(labels):
    assert_same_error_on_gpu("CTCLoss", *ctc_inputs([labels], [3], 3))
