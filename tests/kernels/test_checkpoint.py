"""The ops that read checkpoints and files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.fixtures import FORMATS, copy_of, ramp
from tests.support.graphs import raises, run_op

ALLOWED = {"allowed_paths": [FORMATS]}
NUMBERS = ["float32", "float64", "float16", "int8", "uint8", "int16", "int32", "int64", "complex64"]


def restore(path, key, spec="", dtype="float32", options=ALLOWED):
    inputs = bytes(FORMATS / path), [key.encode()], [spec.encode()]
    return run_op("RestoreV2", *inputs, dtypes=[dtype], constants=True, options=options)[0]


@pytest.fixture(params=["v1/model", "v2/model"])
def checkpoint(request):
    return request.param


def test_dtypes(checkpoint):
    for dtype in NUMBERS:
        got = restore(checkpoint, dtype, dtype=dtype)
        assert_array_equal(got, ramp(2, 3).astype(dtype), strict=True)
    assert restore(checkpoint, "bool", dtype="bool").tolist() == [True, False]
    assert restore(checkpoint, "string", dtype="string").tolist() == [b"", b"a\0b", b"x" * 200]


@pytest.mark.parametrize(
    ("key", "spec", "expected"),
    [
        ("rows", "", ramp(150, 2)),
        ("rows", "150 2 100,50:-", ramp(150, 2)[100:]),
        ("rows", "150 2 40,70:1,1", ramp(150, 2)[40:110, 1:]),
        ("columns", "", ramp(2, 5)),
        ("columns", "2 5 -:2,2", ramp(2, 5)[:, 2:4]),
        ("float32", "2 3 1,1:-", ramp(2, 3)[1:]),
        ("float32", "2 3 2,0:-", np.zeros((0, 3))),
    ],
)
def test_slices(checkpoint, key, spec, expected):
    assert_array_equal(restore(checkpoint, key, spec), expected)


@pytest.mark.parametrize(
    ("key", "spec", "code", "message"),
    [
        ("absent", "", "NOT_FOUND", "no 'absent'"),
        ("int32", "", "INVALID_ARGUMENT", "int32 in the checkpoint, not float32"),
        ("float32", "3 2 -:-", "INVALID_ARGUMENT", r"shape \[2,3\] in the checkpoint"),
        ("float32", "2 3 1,2:-", "INVALID_ARGUMENT", "not a shape followed by a slice"),
        ("float32", "2 3 -1,2:-", "INVALID_ARGUMENT", "not a shape"),
        ("float32", "2 3 -", "INVALID_ARGUMENT", "not a shape"),
    ],
)
def test_refusals(checkpoint, key, spec, code, message):
    with raises(code, message):
        restore(checkpoint, key, spec)


def test_slices_that_leave_a_gap():
    assert_array_equal(restore("v1/half", "rows", "150 2 0,9:-"), ramp(9, 2))
    with raises("DATA_LOSS", "150 of the 300"):
        restore("v1/half", "rows")


def test_as_many_names_as_dtypes():
    with raises("INVALID_ARGUMENT", "tensor_names must have 1 element"):
        run_op("RestoreV2", b"model", [b"a", b"b"], [b""], dtypes=["float32"])


def test_the_older_ops():
    pattern = bytes(FORMATS / "v1/model-*")
    options = {"dt": "float32", "options": ALLOWED}
    assert_array_equal(run_op("Restore", pattern, b"rows", **options), ramp(150, 2))
    assert_array_equal(
        run_op("RestoreSlice", pattern, b"rows", b"150 2 1,1:-", **options), [[2, 3]]
    )


def test_every_file_must_be_allowed(tmp_path):
    with raises("PERMISSION_DENIED"):
        restore("v2/model", "rows", options={})
    shard = copy_of("v2", tmp_path) / "model.data-00001-of-00002"
    shard.unlink()
    shard.symlink_to(FORMATS / "v2" / shard.name)
    with raises("PERMISSION_DENIED", shard.name):
        restore(shard.with_name("model"), "rows", options={"allowed_paths": [tmp_path]})


def test_read_file(tmp_path):
    options = {"allowed_paths": [tmp_path]}
    for contents in (b"", b"a\0\xff"):
        (tmp_path / "file").write_bytes(contents)
        assert run_op("ReadFile", bytes(tmp_path / "file"), options=options) == contents
    with raises("PERMISSION_DENIED"):
        run_op("ReadFile", bytes(tmp_path / "file"))
    with raises("NOT_FOUND", "absent"):
        run_op("ReadFile", bytes(tmp_path / "absent"), options=options)
    with raises("FAILED_PRECONDITION", "folder"):
        run_op("ReadFile", bytes(tmp_path), options=options)
    with raises("INVALID_ARGUMENT", "scalar"):
        run_op("ReadFile", [b"a", b"b"])


def test_names_of_shards():
    assert run_op("ShardedFilename", b"a", 1, 20) == b"a-00001-of-00020"
    assert run_op("ShardedFilespec", b"a", 20) == b"a-?????-of-00020"
