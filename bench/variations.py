"""Builds, with TensorFlow, the other forms of the workloads that scenarios.py times.

python variations.py FOLDER
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

from workloads import WORKLOADS, Builder, Tensor

WITH_VARIABLES = ["lstm_loop", "attention_decode", "mobilenet_v2", "resnet50", "bert_base"]


class VariableBuilder(Builder):
    """Builds for inference, but keeps the weights in variables."""

    def __init__(self) -> None:
        super().__init__(0, training=False)
        self.values: dict[str, np.ndarray] = {}

    # A constant for the initial value would put each weight in the graph as well.
    def param(self, value: np.ndarray) -> Tensor:
        initial = tf.placeholder(tf.float32, value.shape)
        self.values[initial.name] = value
        return tf.Variable(initial, use_resource=True)


class AnyBatchBuilder(Builder):
    def feed(self, name: str, value: np.ndarray) -> Tensor:
        return tf.placeholder(value.dtype, (None, *value.shape[1:]), name)


def speech(b: Builder) -> Tensor:
    """A dense layer, an LSTM in a loop and a softmax, for [time, batch, 80] of any size."""
    units = 256
    frames = tf.placeholder(tf.float32, [None, None, 80], "frames")
    steps, batch = tf.unstack(tf.shape(frames)[:2])
    hidden = tf.nn.relu(b.dense(tf.reshape(frames, [-1, 80]), units))
    inputs = tf.TensorArray(tf.float32, steps).unstack(tf.reshape(hidden, [steps, batch, units]))
    cell = b.lstm_cell(units, units)

    def body(t: Tensor, c: Tensor, h: Tensor, out: Tensor) -> tuple[Tensor, ...]:
        c, h = cell(inputs.read(t), c, h)
        return t + 1, c, h, out.write(t, h)

    zeros = tf.zeros([batch, units])
    start = (0, zeros, zeros, tf.TensorArray(tf.float32, steps))
    states = tf.while_loop(lambda t, *_: t < steps, body, start)[3].stack()
    return tf.nn.softmax(b.dense(tf.reshape(states, [-1, units]), 29))


def write(path: Path, builder: Builder, make: Callable[[Builder], Tensor]) -> None:
    """A path that ends in .pb gets a GraphDef, and any other a SavedModel."""
    is_tf1 = make is WORKLOADS["lstm_loop"]
    (tf.disable_control_flow_v2 if is_tf1 else tf.enable_control_flow_v2)()
    with tf.Graph().as_default() as graph, tf.Session() as session:
        output = tf.identity(make(builder), "output")
        if isinstance(builder, VariableBuilder):
            session.run(tf.global_variables_initializer(), builder.values)
            inputs = {name[:-2]: graph.get_tensor_by_name(name) for name in builder.feeds}
            shutil.rmtree(path, ignore_errors=True)
            tf.saved_model.simple_save(session, str(path), inputs, {"output": output})
        else:
            path.write_bytes(graph.as_graph_def().SerializeToString())
    print("built", path.name, flush=True)


def main(folder: Path) -> None:
    tf.disable_eager_execution()
    folder = folder / "variations"
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "speech.pb", Builder(0, training=False), speech)
    for name in ("mobilenet_v2", "resnet50"):
        write(folder / f"{name}.pb", AnyBatchBuilder(0, training=False), WORKLOADS[name])
    for name in WITH_VARIABLES:
        write(folder / name, VariableBuilder(), WORKLOADS[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
