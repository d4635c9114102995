"""Trains the digit recogniser with TensorFlow on synthetic speech, and freezes it.

    pip install tensorflow-cpu; apt-get install espeak-ng
    python make_model.py

Writes digits.pb and spoken.wav beside this file, in about two minutes on one core.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from speech import WORDS, speak, speak_many

Tensor = Any

COEFFICIENTS = 20
CONTEXT = 9  # Frames of 20 ms that the first layer sees at once.
FRAME_STEP = 2
UNITS = 80
TRAINING_UTTERANCES = 2400
TEST_UTTERANCES = 200
BATCH = 24
STEPS = 3000


def mfcc_of(wav: Tensor) -> Tensor:
    """Returns [1, frames, COEFFICIENTS]."""
    audio, rate = tf.audio.decode_wav(wav, desired_channels=1)
    power = tf.raw_ops.AudioSpectrogram(
        input=audio, window_size=512, stride=441, magnitude_squared=True
    )
    return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=rate, dct_coefficient_count=COEFFICIENTS)


def clipped_relu(x: Tensor) -> Tensor:
    return tf.minimum(tf.nn.relu(x), 20.0)


def layer(name: str, x: Tensor, shape: list[int], product: Callable[..., Tensor]) -> Tensor:
    weights = tf.get_variable(f"{name}/weights", shape)
    bias = tf.get_variable(f"{name}/bias", shape[-1:], initializer=tf.zeros_initializer())
    return tf.nn.bias_add(product(x, weights), bias)


def lstm(x: Tensor) -> Tensor:
    state = tf.zeros([tf.shape(x)[1], UNITS])
    no_peephole = tf.zeros([UNITS])
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(x, out_type=tf.int64)[0],
        x=x,
        cs_prev=state,
        h_prev=state,
        w=tf.get_variable("lstm/kernel", [2 * UNITS, 4 * UNITS]),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=tf.get_variable("lstm/bias", [4 * UNITS], initializer=tf.zeros_initializer()),
        cell_clip=-1.0,
    )[6]


def logits_of(
    features: Tensor, spread: np.ndarray, mean: np.ndarray, recurrent: Callable[[Tensor], Tensor]
) -> Tensor:
    """From [batch, frames, COEFFICIENTS] to [frames / FRAME_STEP, batch, words + blank]."""
    with tf.variable_scope("model", reuse=tf.AUTO_REUSE):
        x = layer(
            "context",
            (features - mean) / spread,
            [CONTEXT, COEFFICIENTS, UNITS],
            lambda x, weights: tf.nn.conv1d(x, weights, FRAME_STEP, "SAME"),
        )
        x = tf.transpose(clipped_relu(x), [1, 0, 2])
        frames, batch = tf.shape(x)[0], tf.shape(x)[1]
        x = clipped_relu(layer("before", tf.reshape(x, [-1, UNITS]), [UNITS, UNITS], tf.matmul))
        x = tf.reshape(recurrent(tf.reshape(x, [frames, batch, UNITS])), [-1, UNITS])
        x = clipped_relu(layer("after", x, [UNITS, UNITS], tf.matmul))
        x = layer("output", x, [UNITS, len(WORDS) + 1], tf.matmul)
        return tf.reshape(x, [frames, batch, len(WORDS) + 1])


def add_decoder(logits: Tensor) -> None:
    logits = tf.identity(logits, "logits")
    paths, _ = tf.nn.ctc_beam_search_decoder(logits, tf.shape(logits)[:1], 32, merge_repeated=False)
    digits = tf.identity(tf.sparse.to_dense(paths[0])[0], "digits")
    tf.identity(tf.strings.reduce_join(tf.gather(WORDS, digits), separator=" "), "transcript")


def train(
    session: Any,
    examples: list[tuple[np.ndarray, list[int]]],
    model: Callable[[Tensor], Tensor],
    rng: random.Random,
) -> None:
    features = tf.placeholder(tf.float32, [None, None, COEFFICIENTS])
    lengths = tf.placeholder(tf.int32, [None])
    labels = tf.sparse_placeholder(tf.int32)
    rate = tf.placeholder(tf.float32, [])
    noisy = features + tf.random.normal(tf.shape(features), stddev=0.3)
    loss = tf.reduce_mean(tf.nn.ctc_loss(labels, model(noisy), (lengths + 1) // FRAME_STEP))
    optimizer = tf.train.AdamOptimizer(rate)
    gradients, weights = zip(*optimizer.compute_gradients(loss), strict=True)
    clipped, _ = tf.clip_by_global_norm(gradients, 5.0)
    update = optimizer.apply_gradients(zip(clipped, weights, strict=True))

    session.run(tf.global_variables_initializer())
    for step in range(STEPS):
        batch = rng.sample(examples, BATCH)
        longest = max(len(x) for x, _ in batch)
        places = [(row, i) for row, (_, y) in enumerate(batch) for i in range(len(y))]
        feeds = {
            features: [np.pad(x, [(0, longest - len(x)), (0, 0)], "edge") for x, _ in batch],
            lengths: [len(x) for x, _ in batch],
            labels: (places, [digit for _, y in batch for digit in y], [BATCH, 6]),
            rate: 4e-3 * (1 - step / STEPS),
        }
        value, _ = session.run([loss, update], feeds)
        if step % 250 == 0:
            print(f"step {step}: loss {value:.3f}", flush=True)


def main() -> None:
    tf.disable_eager_execution()
    tf.set_random_seed(1)
    rng = random.Random(1)
    folder = Path(__file__).parent
    wav = tf.placeholder(tf.string, [], "wav")
    mfcc = mfcc_of(wav)
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    with tf.Session(config=config) as session:
        spoken = speak_many(TRAINING_UTTERANCES, rng)
        examples = [(session.run(mfcc, {wav: u.wav})[0], u.digits) for u in spoken]
        frames = np.concatenate([x for x, _ in examples])

        def model(features: Tensor) -> Tensor:
            return logits_of(features, frames.std(0), frames.mean(0), lstm)

        add_decoder(model(mfcc))
        train(session, examples, model, rng)

        held_out = speak_many(TEST_UTTERANCES, rng)
        right = sum(session.run("digits:0", {wav: u.wav}).tolist() == u.digits for u in held_out)
        print(f"{right} of {len(held_out)} held-out utterances are transcribed without error")
        sample = speak([3, 1, 4, 1, 5, 9], rng)
        (folder / "spoken.wav").write_bytes(sample.wav)
        print("spoken.wav:", session.run("transcript:0", {wav: sample.wav}).decode())
        frozen = tf.graph_util.convert_variables_to_constants(
            session, session.graph_def, ["transcript"]
        )
        (folder / "digits.pb").write_bytes(frozen.SerializeToString())


if __name__ == "__main__":
    main()
