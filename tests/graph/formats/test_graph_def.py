"""GraphDefs, binary and text."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.fixtures import FORMATS
from tests.support.graphs import GraphBuilder, raises

DT_FLOAT, DT_STRING, DT_BOOL = 1, 7, 10


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def binary_const(name, dtype, shape, content):
    """A GraphDef of one node. Joining several gives a GraphDef of them all."""
    dims = b"".join(field(2, field(1, size)) for size in shape)
    tensor = field(1, dtype) + field(2, dims) + field(4, content)
    attrs = {b"dtype": field(6, dtype), b"value": field(8, tensor)}
    entries = b"".join(field(5, field(1, key) + field(2, value)) for key, value in attrs.items())
    return field(1, field(1, name) + field(2, b"Const") + entries)


def text_const(name, dtype, shape, values):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {dims} }} {values} }}"
    return f"""node {{ name: "{name}" op: "Const"
        attr {{ key: "dtype" value {{ type: DT_{dtype} }} }}
        attr {{ key: "value" value {{ {tensor} }} }} }}
    """


def run(model, fetch):
    return thaw.Session(thaw.load(model.encode() if isinstance(model, str) else model)).run(fetch)


ONE = text_const("one", "INT32", [], "int_val: 1")


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("FLOAT", "", np.float32([0, 0, 0])),
        ("FLOAT", "float_val: [1, -inf]", np.float32([1, -np.inf, -np.inf])),
        ("DOUBLE", "double_val: [1, 2, 3, 4]", np.float64([1, 2, 3])),
        ("HALF", "half_val: 15360", np.float16([1, 1, 1])),
        ("INT8", "int_val: [-1, 2]", np.int8([-1, 2, 2])),
        ("UINT16", "int_val: 65535", np.uint16([65535] * 3)),
        ("INT64", "int64_val: -5000000000", np.int64([-5000000000] * 3)),
        ("UINT32", "uint32_val: 4000000000", np.uint32([4000000000] * 3)),
        ("UINT64", "uint64_val: 18446744073709551615", np.uint64([2**64 - 1] * 3)),
        ("BOOL", "bool_val: [true, false]", np.array([True, False, False])),
        ("COMPLEX64", "scomplex_val: [1, 2, 3, 4]", np.complex64([1 + 2j, 3 + 4j, 3 + 4j])),
        ("COMPLEX128", "dcomplex_val: [1, 2]", np.complex128([1 + 2j] * 3)),
        ("STRING", r'string_val: ["a", "\377"]', np.array([b"a", b"\xff", b"\xff"], object)),
        ("STRING", r'tensor_content: "\1\0\2abc"', np.array([b"a", b"", b"bc"], object)),
        ("UINT8", r'tensor_content: "\1\2\3"', np.uint8([1, 2, 3])),
    ],
)
def test_values_of_constants(dtype, values, expected):
    assert_array_equal(run(text_const("c", dtype, [3], values), "c:0"), expected, strict=True)


@pytest.mark.parametrize(
    ("node", "code", "message"),
    [
        (text_const("c", "INT4", [], ""), "UNIMPLEMENTED", "DT_INT4"),
        (text_const("c", "FLOAT", [2], 'tensor_content: "abc"'), "INVALID_ARGUMENT", "needs 8"),
        (text_const("c", "FLOAT", [-1], ""), "INVALID_ARGUMENT", "cannot have shape"),
        (text_const("c", "FLOAT", [2**40, 2**40], ""), "INVALID_ARGUMENT", "too many"),
        (text_const("c", "INT32", [2**40], "int_val: [1, 2]"), "RESOURCE_EXHAUSTED", "only 2"),
        (text_const("c", "FLOAT", [2**50], "float_val: 1"), "RESOURCE_EXHAUSTED", ""),
        (text_const("c", "STRING", [9], r'tensor_content: "\1"'), "INVALID_ARGUMENT", "short"),
        (text_const("c", "VARIANT", [], 'variant_val { type_name: "x" }'), "UNIMPLEMENTED", ""),
    ],
)
def test_a_bad_constant_blocks_only_the_runs_that_need_it(node, code, message):
    session = thaw.Session(thaw.load((ONE + node).encode()))
    assert session.run("one:0") == 1
    with raises(code, message):
        session.run("c:0")


def test_a_large_constant_of_one_value_is_filled_when_needed():
    value = run(text_const("c", "INT64", [2100, 1000], "int64_val: 7"), "c:0")
    assert value.shape == (2100, 1000) and value.dtype == np.int64 and (value == 7).all()


def test_large_weights_outlive_their_file(tmp_path):
    weights = np.arange(50_000, dtype=np.float32)
    path = tmp_path / "graph.pb"
    path.write_bytes(
        binary_const(b"small", DT_FLOAT, [2], weights[:2].tobytes())
        + binary_const(b"large", DT_FLOAT, weights.shape, weights.tobytes())
        + binary_const(b"flags", DT_BOOL, [20_000], b"\2" * 20_000)
        + binary_const(b"text", DT_STRING, [], varint(20_000) + b"x" * 20_000)
        + binary_const(b"short", DT_FLOAT, [50_001], weights.tobytes())
    )
    session = thaw.Session(thaw.load(path))
    path.write_bytes(b"")
    assert_array_equal(session.run("small:0"), weights[:2])
    assert_array_equal(session.run("large:0"), weights)
    assert_array_equal(session.run("flags:0").view(np.uint8), np.ones(20_000))
    assert session.run("text:0") == b"x" * 20_000
    with raises("INVALID_ARGUMENT", "needs 200004 bytes"):
        session.run("short:0")


@pytest.mark.parametrize(("producer", "takes_any_shape"), [(21, True), (22, False)])
def test_an_empty_placeholder_shape_once_meant_any(producer, takes_any_shape):
    g = GraphBuilder(producer)
    x = g.placeholder("x", np.float32, [])
    y = g.op("Identity", x)
    if takes_any_shape:
        assert_array_equal(g.session().run(y, {x: [1, 2]}), [1, 2])
    else:
        with raises("INVALID_ARGUMENT", "cannot feed"):
            g.session().run(y, {x: [1, 2]})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ONE.replace("\n", "\r\n"),
        "\n\n# A comment.\n  # Another.\n" + ONE,
        "versions { producer: 27 }\n" + ONE,
        ONE.replace("{", "<").replace("}", ">"),
        ONE.replace('op: "Const"', 'op: "Const" experimental_type { type_id: TFT_ANY args {} }'),
        ONE + 'debug_info { files: "a.py" traces { key: "k" value { frame_id: [1, 2] } } }',
    ],
)
def test_ways_to_write_text(text):
    assert run(text, "one:0") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + 'node { name: "y" inptu: "one" }', r'line 4, column \d+: .*"NodeDef" .* "inptu"'),
        (ONE[:-12], "line 3.*may be truncated"),
        (ONE + 'node { op: "NoOp" }', "node number 2 has no name"),
        (ONE + r'node { name: "\377" op: "NoOp" }', "not printable"),
        (ONE.replace(" ", "\xa0"), "line 1, column 5: .*no-break space"),
        (ONE + "\x1b[0m", "line 4, .*control char"),
        ("versions { producer: 27 }", "no nodes"),
    ],
)
def test_mistakes_in_text(text, message):
    with raises("INVALID_ARGUMENT", message):
        thaw.load(text.encode())


def test_wrong_paths(tmp_path):
    with raises("NOT_FOUND", "absent.pb"):
        thaw.load(tmp_path / "absent.pb")
    (tmp_path / "frozen.pb").touch()
    with raises("NOT_FOUND", "no saved_model.pb. Did you mean '.*frozen.pb'"):
        thaw.load(tmp_path)


@pytest.mark.parametrize(
    "whole",
    [
        binary_const(b"c", DT_FLOAT, [100], bytes(400)),
        (FORMATS / "tf1.meta").read_bytes(),
        (FORMATS / "tf2/saved_model.pb").read_bytes(),
    ],
    ids=["GraphDef", "MetaGraph", "SavedModel"],
)
def test_truncated_files(whole):
    for size in (30, len(whole) // 2, len(whole) - 1):
        with raises("DATA_LOSS", "truncated"):
            thaw.load(whole[:size])
