import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.graphs import GraphBuilder, Typed, raises

LINE_NUMBER, WHOLE_LINE = -1, -2
WORDS = {"key_dtype": "string", "value_dtype": "int64"}


@pytest.mark.parametrize("version", ["", "V2"])
@pytest.mark.parametrize("initializer", ["InitializeTable", "LookupTableImport"])
@pytest.mark.parametrize(
    ("keys", "values"),
    [
        (Typed([b"a", b"", b"a\0"], "string"), Typed([1, 2, -1], "int64")),
        (Typed([1 << 40, 0, -1], "int64"), Typed([b"x", b"y", b"?"], "string")),
        (Typed([7, 8, 9], "int32"), Typed([0.5, 2, 0], "float32")),
    ],
)
def test_a_static_table(version, initializer, keys, values):
    """The last key is left out, and the last value is the default."""

    def part(tensor, index):
        return Typed(tensor.array[index], tensor.dtype)

    g = GraphBuilder()
    table = g.op(f"HashTable{version}", key_dtype=keys.dtype, value_dtype=values.dtype)
    fill = g.op(initializer + version, table, part(keys, [0, 1]), part(values, [0, 1]))
    order = np.array([[1, 2], [0, 1]])
    found = g.op(f"LookupTableFind{version}", table, part(keys, order), part(values, 2))
    size = g.op(f"LookupTableSize{version}", table)
    session = g.session()
    assert session.run(size) == 0
    with raises("FAILED_PRECONDITION", "initializer"):
        session.run(found)
    for _ in range(2):
        session.run(fill)
        assert session.run(size) == 2
        assert_array_equal(session.run(found), values.array[order])


@pytest.mark.parametrize(
    ("op", "keys", "values", "code", "pattern"),
    [
        ("InitializeTableV2", [b"a", b"a"], np.int64([1, 2]), "FAILED_PRECONDITION", "key 'a'"),
        ("InitializeTableV2", [b"a"], np.int64([1, 2]), "INVALID_ARGUMENT", r"shape \[1\]"),
        ("InitializeTableV2", [1], np.int64([1]), "INVALID_ARGUMENT", "not int32 to int64"),
        ("LookupTableInsertV2", [b"a"], np.int64([1]), "UNIMPLEMENTED", "not mutable"),
        ("LookupTableFindV2", [b"a"], np.int64([1, 2]), "INVALID_ARGUMENT", "default_value"),
    ],
)
def test_misuse_of_a_static_table(op, keys, values, code, pattern):
    g = GraphBuilder()
    node = g.op(op, g.op("HashTableV2", **WORDS), keys, values)
    with raises(code, pattern):
        g.session().run(node)


def test_a_mutable_table_behaves_like_a_dict():
    g = GraphBuilder()
    table = g.op(
        "MutableHashTableOfTensorsV2", key_dtype="int64", value_dtype="int64", value_shape=(2,)
    )
    keys, values = g.placeholder("keys", np.int64), g.placeholder("values", np.int64)
    insert = g.op("LookupTableInsertV2", table, keys, values)
    replace = g.op("LookupTableImportV2", table, keys, values)
    remove = g.op("LookupTableRemoveV2", table, keys)
    find = g.op("LookupTableFindV2", table, keys, values)
    export = g.op("LookupTableExportV2", table, Tkeys="int64", Tvalues="int64")
    session = g.session()
    rng = np.random.default_rng(0)
    model = {}
    for op in [insert, insert, remove, insert, remove, replace, remove, insert] * 3:
        k, v = rng.integers(0, 30, 12), rng.integers(0, 99, (12, 2))
        entries = list(zip(k.tolist(), v.tolist()))
        feeds = {keys: k, values: v}
        assert session.run(find, feeds).tolist() == [model.get(*entry) for entry in entries]
        session.run(op, feeds)
        if op == remove:
            model = {key: value for key, value in model.items() if key not in k}
        else:
            model = {**(model if op == insert else {}), **dict(entries)}
        assert dict(zip(*(column.tolist() for column in session.run(export)))) == model


def read_vocabulary(path, allowed, key=WHOLE_LINE, value=LINE_NUMBER, types=WORDS, **attrs):
    g = GraphBuilder()
    table = g.op("HashTableV2", **types)
    fill = g.op(
        "InitializeTableFromTextFileV2",
        table,
        bytes(path),
        key_index=key,
        value_index=value,
        **attrs,
    )
    export = g.op(
        "LookupTableExportV2",
        table,
        Tkeys=types["key_dtype"],
        Tvalues=types["value_dtype"],
        control=[fill],
    )
    return dict(zip(*g.session(allowed_paths=[allowed]).run(export)))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (b"a b\nc", {}, {b"a b": 0, b"c": 1}),
        (b"\xef\xbb\xbfa\r\nc\r\n", {}, {b"a": 0, b"c": 1}),
        (b"a \r\nc\r\n\r\n\n", {}, {b"a ": 0, b"c": 1}),
        (b"a\nb\nc\n", {"vocab_size": 2, "offset": 5}, {b"a": 5, b"b": 6}),
        (b"7\tx\ta\n-2\t\tb\n", {"key": 2, "value": 0}, {b"a": 7, b"b": -2}),
        (
            b"x,0.5\ny,1e1\n",
            {
                "key": LINE_NUMBER,
                "value": 1,
                "delimiter": ",",
                "types": {"key_dtype": "int64", "value_dtype": "float32"},
            },
            {0: 0.5, 1: 10},
        ),
    ],
)
def test_vocabulary_files(tmp_path, text, options, expected):
    (tmp_path / "words").write_bytes(text)
    assert read_vocabulary(tmp_path / "words", tmp_path, **options) == expected


@pytest.mark.parametrize(
    ("text", "options", "pattern"),
    [
        (b"a\n\nb\n", {}, "line 2 .* is empty"),
        (b"", {}, "words' is empty"),
        (b"a\n", {"vocab_size": 2}, "only 1 line"),
        (b"a\t1\nb\n", {"key": 0, "value": 1}, "line 2 .* no column 1"),
        (b"a\tone\n", {"key": 0, "value": 1}, "'one', which is not a valid int64"),
        (b"a\n", {"key": LINE_NUMBER}, "line numbers are int64"),
    ],
)
def test_bad_vocabulary_files(tmp_path, text, options, pattern):
    (tmp_path / "words").write_bytes(text)
    with raises("INVALID_ARGUMENT", pattern):
        read_vocabulary(tmp_path / "words", tmp_path, **options)


def test_a_vocabulary_must_exist_in_an_allowed_place(tmp_path):
    (tmp_path / "words").write_bytes(b"a\n")
    (tmp_path / "model").mkdir()
    with raises("PERMISSION_DENIED"):
        read_vocabulary(tmp_path / "model/../words", tmp_path / "model")
    with raises("NOT_FOUND", "absent"):
        read_vocabulary(tmp_path / "absent", tmp_path)
