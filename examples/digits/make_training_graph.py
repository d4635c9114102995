"""Exports the recogniser untrained, with two stacked CudnnRNN layers, as untrained.pb.

    pip install tensorflow-cpu; apt-get install espeak-ng
    python make_training_graph.py

The graph has initialisers, the forward pass and the loss; no weights, gradients or optimiser.
TensorFlow can build it anywhere, but could run it only on a GPU.
"""

import random
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

from make_model import COEFFICIENTS, FRAME_STEP, UNITS, Tensor, add_decoder, logits_of, mfcc_of
from speech import speak_many

LAYERS = 2
GATES = 4


def initial_lstm_buffer() -> Tensor:
    """For each layer, a matrix and a bias for each gate's input, and then for its recurrence."""
    count = LAYERS * 2 * GATES
    limit = (3 / UNITS) ** 0.5
    forget_gates = np.arange(count) % (2 * GATES) == 1
    return tf.raw_ops.CudnnRNNCanonicalToParams(
        num_layers=LAYERS,
        num_units=UNITS,
        input_size=UNITS,
        weights=tf.unstack(tf.random.uniform([count, UNITS, UNITS], -limit, limit)),
        biases=tf.unstack(tf.tile(forget_gates[:, None].astype(np.float32), [1, UNITS])),
    )


def stacked_lstm(x: Tensor, lengths: Tensor) -> Tensor:
    state = tf.zeros([LAYERS, tf.shape(x)[1], UNITS])
    buffer = tf.get_variable("lstm/buffer", initializer=initial_lstm_buffer(), validate_shape=False)
    return tf.raw_ops.CudnnRNNV3(
        input=x, input_h=state, input_c=state, params=buffer, sequence_lengths=lengths
    )[0]


def sample_frames(wav: Tensor, mfcc: Tensor) -> np.ndarray:
    with tf.Session() as session:
        spoken = speak_many(200, random.Random(1))
        return np.concatenate([session.run(mfcc, {wav: u.wav})[0] for u in spoken])


def main() -> None:
    tf.disable_eager_execution()
    tf.set_random_seed(1)
    wav = tf.placeholder(tf.string, [], "wav")
    mfcc = mfcc_of(wav)
    frames = sample_frames(wav, mfcc)

    # The defaults serve to transcribe one recording; training feeds all three.
    features = tf.placeholder_with_default(mfcc, [None, None, COEFFICIENTS], "features")
    lengths = tf.placeholder_with_default(tf.shape(features)[1:2], [None], "lengths")
    noise = tf.placeholder_with_default(0.0, [], "noise")
    steps = (lengths + FRAME_STEP - 1) // FRAME_STEP
    noisy = features + noise * tf.random.normal(tf.shape(features))
    logits = logits_of(noisy, frames.std(0), frames.mean(0), lambda x: stacked_lstm(x, steps))
    add_decoder(logits)

    labels = tf.placeholder(tf.int32, [None, None], "labels")  # Padded with -1.
    places = tf.where(labels >= 0)
    sparse = tf.SparseTensor(
        places, tf.gather_nd(labels, places), tf.shape(labels, out_type="int64")
    )
    tf.reduce_mean(tf.nn.ctc_loss(sparse, logits, steps), name="loss")
    graph = tf.get_default_graph().as_graph_def()
    (Path(__file__).parent / "untrained.pb").write_bytes(graph.SerializeToString())


if __name__ == "__main__":
    main()
