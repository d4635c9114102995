"""The ops that write checkpoints."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.fixtures import FORMATS, ramp
from tests.support.graphs import GraphBuilder, Typed, raises, run_op

NUMBERS = ["float32", "float64", "float16", "complex64", "complex128", "bool"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def allowed(op, *inputs, **attrs):
    return run_op(op, *inputs, options={"allowed_paths": ["."]}, **attrs)


def save(op, path, *entries):
    """Each entry is a key, a slice and a value."""
    keys, slices, values = map(list, zip(*entries))
    allowed(op, path, keys, *([] if op == "Save" else [slices]), values)


def restore(path, key, dtype="float32", spec=b""):
    return allowed("RestoreV2", path, [key], [spec], dtypes=[dtype])[0]


@pytest.mark.parametrize("op", ["Save", "SaveSlices", "SaveV2"])
def test_every_dtype(op):
    values = {dtype: (ramp(2, 3) - 2).astype(np.int64).astype(dtype) for dtype in NUMBERS}
    values["string"] = np.array([b"", b"a\0b", b"x" * 200], object)
    others = {b"scalar": np.float32(7), b"empty": ramp(0, 2), b"b": Typed(ramp(3), "bfloat16")}
    entries = [(dtype.encode(), b"", value) for dtype, value in values.items()]
    save(op, b"model", *entries, *((key, b"", value) for key, value in others.items()))
    for dtype, value in values.items():
        assert_array_equal(restore(b"model", dtype.encode(), dtype), value, strict=True)
    assert restore(b"model", b"scalar") == 7
    assert restore(b"model", b"empty").shape == (0, 2)
    assert_array_equal(restore(b"model", b"b", "bfloat16"), ramp(3))


def test_the_data_file_is_that_of_tensorflow(tmp_path):
    strings = np.array([b"", b"a\0b", b"x" * 200], object)
    save("SaveV2", b"model", (b"string", b"", strings))
    written = (tmp_path / "model.data-00000-of-00001").read_bytes()
    assert len(written) > 200
    assert written in (FORMATS / "v2/model.data-00001-of-00002").read_bytes()


@pytest.mark.parametrize("op", ["SaveSlices", "SaveV2"])
def test_slices(op):
    whole = ramp(150, 2)
    parts = (b"w", b"150 2 100,50:-", whole[100:]), (b"w", b"150 2 0,100:0,2", whole[:100])
    save(op, b"model", *parts)
    assert_array_equal(restore(b"model", b"w"), whole)
    assert_array_equal(restore(b"model", b"w", spec=b"150 2 90,20:1,1"), whole[90:110, 1:])


@pytest.mark.parametrize("op", ["SaveSlices", "SaveV2"])
def test_an_index_of_several_blocks(op):
    keys = [b"%0100d" % i for i in range(400)]
    save(op, b"model", *((key, b"", np.float32(key)) for key in keys))
    assert [restore(b"model", keys[i]) for i in (0, 200, 399)] == [0, 200, 399]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([(b"w", b"", ramp(2))] * 2, "given twice"),
        ([(b"", b"", ramp(2))], "cannot hold that key"),
        ([(b"w", b"4 0,3", ramp(2))], r"its slice has shape \[3\]"),
        ([(b"w", b"4 3,2", ramp(2))], "not a shape followed by a slice"),
        ([(b"w", b"4 0,2", ramp(2)), (b"w", b"4 1,2", ramp(2))], "overlap"),
        ([(b"w", b"4 0,2", ramp(2)), (b"w", b"5 2,2", ramp(2))], "shape of the whole"),
    ],
)
def test_entries_that_make_no_checkpoint(tmp_path, entries, message):
    with raises("INVALID_ARGUMENT", message):
        save("SaveV2", b"model", *entries)
    assert not list(tmp_path.iterdir())


def test_too_few_keys():
    with raises("INVALID_ARGUMENT", "tensor_names must have 2 elements"):
        allowed("SaveV2", b"model", [b"a"], [b"", b""], [ramp(1), ramp(1)])


def test_merging(tmp_path):
    save("SaveV2", b"parts/0", (b"w", b"4 0,2", ramp(4)[:2]), (b"a", b"", ramp(3)))
    save("SaveV2", b"parts/1", (b"w", b"4 2,2", ramp(4)[2:]))
    parts = [b"parts/0", b"parts/1", b"parts/2"]
    with raises("INVALID_ARGUMENT", "no checkpoint at 'parts/2'"):
        allowed("MergeV2Checkpoints", parts, b"model")
    allowed("MergeV2Checkpoints", parts, b"model", allow_missing_files=True)
    assert_array_equal(restore(b"model", b"w"), ramp(4))
    assert_array_equal(restore(b"model", b"a"), ramp(3))
    assert not (tmp_path / "parts").exists()


@pytest.mark.parametrize(
    "target", ["model/saved", "saved", "out", "out/../saved", "out/link/saved"]
)
def test_a_graph_writes_only_under_the_allowed_paths(tmp_path, target):
    for folder in ("model", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path / "model")
    g = GraphBuilder()
    path = g.placeholder("path", "string")
    ops = g.op("SaveV2", path, [b"w"], [b""], [ramp(2)]), g.op("Save", path, [b"w"], [ramp(2)])
    (tmp_path / "model/graph.pbtxt").write_text(g.text())
    session = thaw.Session(thaw.load("model/graph.pbtxt"), allowed_paths=["out"])
    session.run(ops[0], {path: b"out/saved"})
    before = sorted(tmp_path.rglob("*"))
    for op in ops:
        with raises("PERMISSION_DENIED", "may not write"):
            session.run(op, {path: bytes(tmp_path / target)})
    assert sorted(tmp_path.rglob("*")) == before
