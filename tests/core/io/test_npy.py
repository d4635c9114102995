"""Arrays that NumPy wrote go through `thaw run`, and NumPy reads them back."""

import io
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.models import echo

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
CUBE = np.arange(24).reshape(2, 3, 4)
CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(member, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", compression) as archive,
        archive.open("x.npy", "w", force_zip64=True) as file,
    ):
        file.write(member)
    return stream.getvalue()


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
