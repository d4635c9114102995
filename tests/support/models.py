"""Small whole models, for the tests of the interfaces."""

import numpy as np

from tests.support.graphs import GraphBuilder
from tests.support.text_format import enum_name, quote, shape_text


def affine():
    """y = x @ [[1, 2], [3, 4]] + b, where b is [10, 20] unless it is fed."""
    g = GraphBuilder()
    x = g.placeholder("x", np.float32, (None, 2))
    b = g.op("PlaceholderWithDefault", [10.0, 20.0], shape=(2,), name="b")
    g.op("AddV2", g.op("MatMul", x, [[1.0, 2.0], [3.0, 4.0]], name="product"), b, name="y")
    return g


def echo(dtype, shape=None):
    """y = x."""
    g = GraphBuilder()
    g.op("Identity", g.placeholder("x", dtype, shape), name="y")
    return g


def counter():
    """A variable `count` with an initialiser for 5, and an op `step` that adds 1."""
    g = GraphBuilder()
    count = g.op("VariableV2", dtype=np.int64, shape=(), name="count")
    g.op("Assign", count, g.const(5, np.int64, name="count/initial_value"), name="count/Assign")
    g.op("Identity", count, name="count/read")
    g.op("AssignAdd", count, 1, name="step")
    return g


def write_saved_model(folder, g, signatures, tags=("serve",)):
    """`signatures` has for each key two dicts, inputs and outputs, of (tensor, dtype, shape)."""

    def entries(field, tensors):
        return " ".join(
            f"{field} {{ key: {quote(key)} value {{ name: {quote(name)} dtype: {enum_name(dtype)} "
            f"tensor_shape {shape_text(shape)} }} }}"
            for key, (name, dtype, shape) in tensors.items()
        )

    parts = [f"meta_info_def {{ {' '.join(f'tags: {quote(tag)}' for tag in tags)} }}"]
    parts.append(f"graph_def {{ {g.text()} }}")
    for key, (inputs, outputs) in signatures.items():
        value = f"{entries('inputs', inputs)} {entries('outputs', outputs)}"
        parts.append(f"signature_def {{ key: {quote(key)} value {{ {value} }} }}")
    folder.mkdir(exist_ok=True)
    text = f"saved_model_schema_version: 1 meta_graphs {{ {' '.join(parts)} }}"
    (folder / "saved_model.pbtxt").write_text(text)
    return folder


def write_affine_saved_model(folder, keys=("serving_default",)):
    """Each signature takes `features` and returns `scores` (y) and `raw` (the product)."""
    rows = (np.float32, (None, 2))
    signature = (
        {"features": ("x:0", *rows)},
        {"scores": ("y:0", *rows), "raw": ("product:0", *rows)},
    )
    return write_saved_model(folder, affine(), dict.fromkeys(keys, signature))
