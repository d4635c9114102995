"""A small file cannot unpack to too much, nor nest too deeply."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.graph.formats.test_graph_def import DT_FLOAT, binary_const, field
from tests.kernels import test_image_decode as images
from tests.support.files import npy, npz, run_thaw
from tests.support.graphs import GraphBuilder, raises, run_op
from tests.support.models import echo

SIZE, DEPTH = "THAW_MAX_DECOMPRESSED_SIZE", "THAW_MAX_TEXT_DEPTH"
ZEROS = np.zeros(100_000, np.uint8)


def feed(archive, status=0):
    Path("graph.pbtxt").write_text(echo("uint8").text())
    if archive is not None:
        Path("in.npz").write_bytes(archive)
    return run_thaw("run", "graph.pbtxt", "--feeds", "in.npz", "--fetch", "y", status=status)


def claiming(size):
    """A compressed archive of ZEROS whose directory gives another size."""
    archive = bytearray(npz(npy(ZEROS), zipfile.ZIP_DEFLATED, zip64=False))
    struct.pack_into("<I", archive, archive.index(b"PK\1\2") + 24, size)
    return bytes(archive)


def test_only_compressed_archives_count(monkeypatch):
    monkeypatch.setenv(SIZE, "64KiB")
    assert SIZE in feed(npz(npy(ZEROS), zipfile.ZIP_DEFLATED), status=1)
    assert "[100000]" in feed(npz(npy(ZEROS)))
    monkeypatch.setenv(SIZE, "128KiB")
    assert "[100000]" in feed(npz(npy(ZEROS), zipfile.ZIP_DEFLATED))


def test_the_members_of_an_archive_count_together(monkeypatch):
    monkeypatch.setenv(SIZE, "128KiB")
    np.savez_compressed("in.npz", x=ZEROS, other=ZEROS)
    assert "unpacks to 195." in feed(None, status=1)


def test_an_archive_is_held_to_what_it_claims(monkeypatch):
    monkeypatch.setenv(SIZE, "64KiB")
    assert "longer than the archive says" in feed(claiming(200), status=1)
    assert "unpacks to 2.0 GiB" in feed(claiming(2**31), status=1)


@pytest.mark.parametrize(
    "file",
    [images.png(images.RGB, 2), images.bmp(images.RGB), images.JPEG, images.ANIMATION],
    ids=["png", "bmp", "jpeg", "gif"],
)
def test_images(monkeypatch, file):
    size = run_op("DecodeImage", file).size
    monkeypatch.setenv(SIZE, str(size - 1))
    with raises("RESOURCE_EXHAUSTED", SIZE):
        run_op("DecodeImage", file)
    monkeypatch.setenv(SIZE, str(size))
    assert run_op("DecodeImage", file).size == size


def test_a_jpeg_image_of_endless_scans():
    start = images.JPEG.index(b"\xff\xda")
    head = images.JPEG[:start].replace(b"\xff\xc0", b"\xff\xc2")  # Progressive.
    scan = b"\xff\xda\0\x08\1\1\0\1\x3f\0"
    assert run_op("DecodeJpeg", head + scan * 10 + b"\xff\xd9").shape == images.BLOCKS.shape
    with raises("INVALID_ARGUMENT", "more than 500 scans"):
        run_op("DecodeJpeg", head + scan * 501 + b"\xff\xd9")


def test_padding_strings_for_an_npy_file(monkeypatch):
    monkeypatch.setenv("THAW_MAX_TENSOR_SIZE", "1MiB")
    g = GraphBuilder()
    g.const([b"x" * 2000] + [b""] * 1000, name="y")
    Path("graph.pbtxt").write_text(g.text())
    printed = run_thaw("run", "graph.pbtxt", "--fetch", "y", "--out", "y.npy", status=1)
    assert "padded to the longest" in printed


def test_a_file_of_empty_messages_counts_as_the_memory_that_they_take(monkeypatch):
    monkeypatch.setenv("THAW_MAX_MEMORY", "128MiB")
    library = field(2, field(2, b"") * 8_000_000)
    Path("graph.pb").write_bytes(binary_const(b"c", DT_FLOAT, [], bytes(4)) + library)
    assert "THAW_MAX_MEMORY" in run_thaw("inspect", "graph.pb", status=1)


def nested_graph(depth, opening="a {", closing="}"):
    return f"{echo('int32').text()}debug_info {{{opening * (depth - 1)}{closing * (depth - 1)}}}"


def test_text_graphs(monkeypatch):
    thaw.load(nested_graph(100).encode())
    with raises("RESOURCE_EXHAUSTED", rf"line \d+ is nested 101 deep.*{DEPTH}"):
        thaw.load(nested_graph(101).encode())
    monkeypatch.setenv(DEPTH, "none")
    thaw.load(nested_graph(1000).encode())
    with raises("RESOURCE_EXHAUSTED", "no setting allows"):
        thaw.load(nested_graph(1001).encode())


@pytest.mark.parametrize(
    "opening", ["a <", "a: [", "[x/tensorflow.Any] {", 'b: "}" a {', "# }\na {", "b: '\\'}' a {"]
)
def test_no_way_of_nesting_escapes_the_limit(opening):
    with raises("RESOURCE_EXHAUSTED", DEPTH):
        thaw.load(nested_graph(100_000, opening, "").encode())


def test_brackets_in_strings_and_comments_do_not_count():
    g = GraphBuilder()
    text = g.const(b'\\"{[<' * 200)
    graph = thaw.load(f"# {'{' * 200}\n{g.text()}".encode())
    assert thaw.Session(graph).run(text) == b'\\"{[<' * 200


def test_json():
    deep = "[" * 50_000 + "]" * 50_000
    with raises("RESOURCE_EXHAUSTED", DEPTH):
        thaw.doctor(echo("int32").graph(), kernels=f'{{"kernels": [], "name": {deep}}}'.encode())
    Path("graph.pbtxt").write_text(echo("int32").text())
    assert DEPTH in run_thaw("run", "graph.pbtxt", "--feed", f"x={deep}", status=1)
