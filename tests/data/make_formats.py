"""Writes the models and checkpoints of tests/data/formats. Needs TensorFlow 2.16 or later.

Every value follows from a formula, so that the tests need no recorded answers.
"""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1

DTYPES = ["float32", "float64", "float16", "int8", "uint8", "int16", "int32", "int64", "complex64"]


def ramp(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def partitioned(name: str, shape: tuple[int, int], parts: list[int]) -> None:
    value = tf.constant(ramp(*shape))
    v1.get_variable(name, initializer=value, partitioner=lambda **_: parts)


def checkpoints() -> None:
    """The same variables as V1 and as V2, in two shards each."""
    with v1.Graph().as_default():
        for dtype in DTYPES:
            v1.Variable(ramp(2, 3).astype(dtype), name=dtype, use_resource=False)
        v1.Variable([True, False], name="bool", use_resource=False)
        with tf.device("/cpu:1"):
            v1.Variable([b"", b"a\0b", b"x" * 200], name="string", use_resource=True)
            # Starts above 63 take two bytes in a slice's key.
            partitioned("rows", (150, 2), [3, 1])
            partitioned("columns", (2, 5), [1, 2])
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            for version in (1, 2):
                os.mkdir(f"v{version}")
                saver = v1.train.Saver(write_version=version, sharded=True)
                saver.save(session, f"v{version}/model", write_meta_graph=False)
            # What is left of a partitioned variable when a shard is lost.
            with tf.device("/cpu:0"):
                tf.raw_ops.SaveSlices(
                    filename="v1/half",
                    tensor_names=["rows"],
                    shapes_and_slices=["150 2 0,75:-"],
                    data=[ramp(75, 2)],
                ).run()


def tf1_saved_model() -> None:
    """y = x * 3, with a vocabulary file, a mutable table, a sparse input and two tag sets."""
    Path("words.txt").write_text("zero\none\ntwo\n")
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None], name="x")
        y = tf.multiply(x, v1.Variable(3.0, name="w", use_resource=False), name="y")
        v1.Variable(0, name="local", collections=[v1.GraphKeys.LOCAL_VARIABLES])
        word = v1.placeholder(tf.string, [None], name="word")
        words = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
        tf.identity(tf.lookup.StaticHashTable(words, -1).lookup(word), name="index")
        counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0, name="counts")
        tf.identity(counts.lookup(word), name="count")
        sparse = v1.sparse_placeholder(tf.float32, [None, 4], name="sparse")
        session.run([v1.global_variables_initializer(), counts.insert(["one"], [7])])
        info = v1.saved_model.build_tensor_info
        signature = v1.saved_model.build_signature_def
        options = {
            "signature_def_map": {
                "serving_default": signature({"x": info(x)}, {"y": info(y)}),
                "sparse": signature({"s": info(sparse)}, {"v": info(sparse.values)}),
            },
            "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            "main_op": v1.tables_initializer(),
        }
        saver = v1.train.Saver()
        for folder, as_text in (("tf1", False), ("tf1_text", True)):
            builder = v1.saved_model.Builder(folder)
            builder.add_meta_graph_and_variables(session, ["serve"], saver=saver, **options)
            if not as_text:
                builder.add_meta_graph(["train", "gpu"], saver=saver)
            builder.save(as_text)
            for key in ("saved_model_main_op", "saved_model_assets"):  # The builder's own.
                session.graph.clear_collection(key)
        saver.export_meta_graph("tf1.meta")
    os.remove("words.txt")


def tf2_saved_model() -> None:
    """y = x * 2 + 5, from two variables of one name; and a function of ragged rows."""
    module = tf.Module()
    module.scale = tf.Variable(2.0, name="v")
    module.shift = tf.Variable(5.0, name="v")
    module.step = tf.Variable(9, name="step")
    affine = tf.function(lambda x: {"y": x * module.scale + module.shift})
    ragged = tf.function(lambda x: {"rows": tf.RaggedTensor.from_row_lengths(x, [1, 2])})
    spec = tf.TensorSpec([None], name="x")
    signatures = {
        "serving_default": affine.get_concrete_function(spec),
        "ragged": ragged.get_concrete_function(spec),
    }
    tf.saved_model.save(module, "tf2", signatures)


def keras3_saved_models() -> None:
    """y = x @ ramp(3, 2) + ramp(2), saved in both ways."""
    model = tf.keras.Sequential([tf.keras.Input([3], name="x"), tf.keras.layers.Dense(2)])
    model.set_weights([ramp(3, 2), ramp(2)])
    model.export("keras3_export", verbose=False)
    tf.saved_model.save(model, "keras3_save")


def main() -> None:
    folder = Path(__file__).resolve().with_name("formats")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.chdir(folder)  # So that the files hold no absolute paths.
    checkpoints()
    tf1_saved_model()
    tf2_saved_model()
    keras3_saved_models()
    for path in folder.rglob("fingerprint.pb"):
        path.unlink()


if __name__ == "__main__":
    main()
