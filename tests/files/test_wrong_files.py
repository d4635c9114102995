"""A file that is not what was asked for is named, with what to do, by Python and the command."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.checkpoints import graph_of, random, write_checkpoint
from tests.support.files import LFS_POINTER, WEB_PAGE, run_thaw
from tests.support.fixtures import FORMATS, copy_of, flip_byte
from tests.support.graphs import raises, run_op


def tar_archive():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("saved_model.pb"))
    return stream.getvalue()


def assert_refused(path, code, pattern, commands=("inspect", "run")):
    with raises(code, pattern):
        thaw.Session(thaw.load(path))
    for command in commands:
        assert re.search(pattern, run_thaw(*command.split(), path, status=1))


@pytest.mark.parametrize(
    ("message", "contents"),
    [
        ("empty: download or copy it again", b""),
        ("empty", b" \r\n"),
        ("Git LFS pointer: run `git lfs pull`", LFS_POINTER),
        ("web page.*fetch the file itself", WEB_PAGE),
        ("web page", WEB_PAGE.decode().encode("utf-16")),
        ("HDF5.*model.export", b"\x89HDF\r\n\x1a\n\0\0\0"),
        ("zip archive: unpack it, or for a .keras file", b"PK\3\4\0\0"),
        ("gzip archive: unpack", gzip.compress(b"node")),
        ("bzip2 archive: unpack", bz2.compress(b"node")),
        ("xz archive: unpack", lzma.compress(b"node")),
        ("tar archive: unpack", tar_archive()),
        ("pickle", pickle.dumps({})),
        ("JSON.*export a SavedModel", b'{"format": "layers-model"}'),
        ("Lite model: use the graph", b"\x1c\0\0\0TFL3\0\0"),
        ("ONNX model: use the graph", b"\x08\x08\x12\x07pytorch"),
        ("only weights: load the graph", (FORMATS / "v2/model.index").read_bytes()),
        ("only weights", (FORMATS / "v1/half").read_bytes()),
        ("only weights", (FORMATS / "v2/checkpoint").read_bytes()),
        ("does not start like a graph", b"layer { type: 'Convolution' }"),
        ("not a GraphDef", bytes(100)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_as_a_model(message, contents):
    Path("model.pb").write_bytes(contents)
    assert_refused("model.pb", "INVALID_ARGUMENT", "model.pb: not a TensorFlow model.*" + message)
    with raises("INVALID_ARGUMENT", message):
        thaw.load(contents)


def test_every_command_names_a_truncated_model():
    Path("model.pb").write_bytes((FORMATS / "tf2/saved_model.pb").read_bytes()[:-100])
    commands = ["inspect", "run", "doctor", "memory", "profile", "draw --out a.html"]
    commands += ["export --out a.pb", "train --loss l --steps 1"]
    assert_refused("model.pb", "DATA_LOSS", "model.pb: the file is truncated: download", commands)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("v2/model", "INVALID_ARGUMENT"),
        ("v2/model.data-00000-of-00002", "INVALID_ARGUMENT"),
        ("v2", "NOT_FOUND"),
    ],
)
def test_a_checkpoint_is_not_a_model(name, code):
    assert_refused(FORMATS / name, code, "only weights: load the graph")


def test_an_unpacked_keras_file():
    for name in ("config.json", "model.weights.h5"):
        Path(name).touch()
    assert_refused(".", "NOT_FOUND", "a Keras model: export a SavedModel")


@pytest.mark.parametrize("lost", ["", "variables.index", "variables.data-00000-of-00001"])
def test_a_saved_model_without_its_variables(tmp_path, lost):
    path = copy_of("tf2", tmp_path) / "variables" / lost
    path.unlink() if lost else shutil.rmtree(path)
    assert_refused("tf2", "NOT_FOUND", "lacks its weights: copy its whole folder")


@pytest.mark.parametrize(
    ("message", "contents"), [("git lfs", LFS_POINTER), ("web page", WEB_PAGE)]
)
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("variables/variables.index", "DATA_LOSS"),
        ("variables/variables.data-00000-of-00001", "DATA_LOSS"),
        ("assets/words.txt", "INVALID_ARGUMENT"),
    ],
)
def test_a_failed_download_inside_a_saved_model(tmp_path, name, code, message, contents):
    (copy_of("tf1", tmp_path) / name).write_bytes(contents)
    assert_refused("tf1", code, message, ["run"])


@pytest.mark.parametrize("op", ["DecodeWav", "DecodeImage"])
def test_another_kind_of_file_as_data(op):
    for contents, message in [(LFS_POINTER, "git lfs pull"), (b"fLaC\0", "a FLAC recording")]:
        with raises("INVALID_ARGUMENT", message):
            run_op(op, contents)


def test_another_kind_of_file_as_a_kernel_table():
    for contents, message in [
        (b"", "empty"),
        (LFS_POINTER, "git lfs pull"),
        (WEB_PAGE, "web page"),
    ]:
        with raises("INVALID_ARGUMENT", message):
            thaw.doctor(graph_of({"w": random(1)}).graph(), kernels=contents)


def test_every_flipped_bit_of_a_checkpoint_is_found(tmp_path):
    values = {"bias": random(3), "flags": np.array([True, False]), "kernel": random(2, 2)}
    prefix = write_checkpoint(tmp_path / "model", values)
    session = graph_of(values).session()
    owners = [name for name, value in values.items() for _ in range(value.nbytes)]
    data = Path("model.data-00000-of-00001")
    assert data.stat().st_size == len(owners)
    for offset, name in enumerate(owners):
        flip_byte(data, offset)
        with raises("DATA_LOSS", f"'{name}' in the checkpoint.*checksum"):
            session.restore(prefix)
        flip_byte(data, offset)

    # The index has padding, which may change without harm.
    index = Path("model.index")
    for offset in range(index.stat().st_size):
        flip_byte(index, offset)
        try:
            session.restore(prefix)
            for name, value in values.items():
                np.testing.assert_array_equal(session.run(f"{name}:0"), value)
        except thaw.Error as error:
            assert error.code == "DATA_LOSS" and "model.index" in str(error)
        flip_byte(index, offset)


def test_the_command_names_the_damaged_tensor(tmp_path):
    flip_byte(copy_of("keras3_export", tmp_path) / "variables/variables.data-00000-of-00001", 5)
    pattern = "'[^']*VARIABLE_VALUE' in the checkpoint.*checksum"
    assert_refused("keras3_export", "DATA_LOSS", pattern, ["run", "export --out a.pb"])
