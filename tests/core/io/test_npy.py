"""Arrays that NumPy wrote go through `thaw run`, and NumPy reads them back."""

import pickle
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.files import LFS_POINTER, WEB_PAGE, npy, npz
from tests.support.models import echo

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
CUBE = np.arange(24).reshape(2, 3, 4)
MANY_AXES = b"{'descr': '<i8', 'shape': (" + b"1," * 300 + b")}"
CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.fixture
def through_thaw(tmp_path):
    """Returns the array that comes back, or else the error."""

    def run(contents, dtype="int64", kind="npy"):
        (tmp_path / "graph.pbtxt").write_text(echo(dtype).text())
        (tmp_path / f"in.{kind}").write_bytes(contents)
        feed = ["--feed", "x=in.npy"] if kind == "npy" else ["--feeds", "in.npz"]
        command = [COMMAND, "run", "graph.pbtxt", *feed, "--out", "out.npy"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode in (0, 1), done.stderr
        return done.stderr if done.returncode else np.load(tmp_path / "out.npy")

    return run


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", CODES)
def test_dtypes(through_thaw, code, order):
    array = (CUBE * (1 + 2j) if code[0] == "c" else CUBE).astype(code)
    got = through_thaw(npy(array.astype(order + code)), array.dtype.name)
    assert_array_equal(got, array, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("array", [np.array(5), CUBE[0, 0], CUBE[:0], np.asfortranarray(CUBE)])
def test_layouts(through_thaw, array, version):
    assert_array_equal(through_thaw(npy(array, version)), array, strict=True)


@pytest.mark.parametrize("dtype", ["<U4", ">U4", "S"])
def test_strings(through_thaw, dtype):
    words = np.array([["", "a\0b"], ["\xe9\u4e2d\U0001f600", "four"]], order="F")
    utf8 = np.char.encode(words)
    assert_array_equal(
        through_thaw(npy(utf8 if dtype == "S" else words.astype(dtype)), "string"), utf8
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_arrays_come_back(through_thaw, seed):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(CODES[1:]))
    shape = rng.integers(0, 5, rng.integers(0, 5))
    array = np.frombuffer(rng.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    stored = array.astype(dtype.newbyteorder(rng.choice(["<", ">"])), order=rng.choice(["C", "F"]))
    contents = npz(npy(stored, (rng.integers(1, 4), 0)), zipfile.ZIP_DEFLATED)
    got = through_thaw(contents, dtype.name, "npz")
    assert (got.dtype, got.shape, got.tobytes()) == (dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("kind", ["npy", "npz"])
def test_numpys_wide_defaults_are_narrowed_where_they_fit(through_thaw, kind):
    def file(array):
        return npy(array) if kind == "npy" else npz(npy(array))

    assert_array_equal(through_thaw(file(CUBE / 10), "float32", kind), np.float32(CUBE / 10))
    edges = np.int64([-(2**31), 2**31 - 1])
    assert_array_equal(through_thaw(file(edges), "int32", kind), np.int32(edges), strict=True)
    assert "2147483648 does not fit" in through_thaw(file(edges + 1), "int32", kind)


def test_a_header_from_python_2(through_thaw):
    assert_array_equal(through_thaw(npy(CUBE).replace(b"(2, 3, 4)", b"(2L,3,4L)")), CUBE)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_archives(through_thaw, compression):
    assert_array_equal(through_thaw(npz(npy(CUBE), compression), kind="npz"), CUBE)


@pytest.mark.parametrize(
    ("message", "kind", "contents"),
    [
        ("empty", "npy", b""),
        ("not an .npy file", "npy", b"1,2,3\n"),
        ("not an .npy file; it is a Git LFS pointer", "npy", LFS_POINTER),
        ("not an .npz file; it is a web page", "npz", WEB_PAGE),
        ("not an .npz file; it is a Python pickle", "npz", pickle.dumps(CUBE)),
        ("array 'x': the array holds pickled", "npz", npz(npy(np.array([b"a"], object)))),
        ("too many axes", "npy", b"\x93NUMPY\1\0\x00\x04" + MANY_AXES.ljust(1024)),
        ("truncated", "npy", npy(CUBE)[:-1]),
        ("truncated", "npy", npy(CUBE).replace(b"(2, 3, 4), }     ", b"(9999999999999,)}")),
        ("list of sizes", "npy", npy(CUBE).replace(b"(2, 3, 4)", b"(2,-3, 4)")),
        ("pickled", "npy", npy(np.array([b"a"], object))),
        ("named fields", "npy", npy(np.zeros(1, [("a", "f4")]))),
        ("not a dtype", "npy", npy(np.zeros(1, "M8[s]"))),
        ("an .npz archive", "npy", npz(npy(CUBE))),
        ("one .npy array", "npz", npy(CUBE)),
        ("truncated", "npz", npz(npy(CUBE))[:-30]),
        ("array 'x': CRC error", "npz", npz(npy(CUBE)).replace(b"\x17\0\0\0", b"\x18\0\0\0")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(through_thaw, message, kind, contents):
    error = through_thaw(contents, kind=kind)
    assert f"in.{kind}" in error and message in error


def test_output_keeps_a_link_and_leaves_nothing_behind(through_thaw, tmp_path):
    (tmp_path / "real.npy").write_text("old")
    (tmp_path / "out.npy").symlink_to("real.npy")
    through_thaw(npy(CUBE))
    assert_array_equal(np.load(tmp_path / "real.npy"), CUBE)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"graph.pbtxt", "in.npy", "out.npy", "real.npy"}
