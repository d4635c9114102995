"""Runs program/, which prints what the C API does. expected.txt is what it prints with TensorFlow.

THAW_TENSORFLOW_DIR names the folder of TensorFlow's package, where this Python has none.
"""

import importlib.util
import os
import re
import subprocess
from pathlib import Path

import pytest

import thaw
from tests.support.fixtures import FORMATS
from tests.support.installed import SANITIZER

HERE = Path(__file__).parent
HEADERS = HERE.parents[2] / "api" / "tensorflow" / "include"
LIBRARY = Path(thaw.__file__).parents[2] / "lib" / "thaw" / "tensorflow"
EXPECTED = (HERE / "expected.txt").read_text()
PARTS = {part.split()[1]: part for part in re.split(r"(?m)^(?===)", EXPECTED)[1:]}
JPEG = bytes.fromhex(  # Two pixels of grey 200.
    f"ffd8 ffdb004300{'08' * 64} ffc0000b080001000201011100"
    f"ffc4001400 01{'00' * 15}07 ffc4001410 01{'00' * 15}00 ffda0008010100003f00 487f ffd9"
)
IMAGE = "run: dtype 4 [1,2,1] 200 200"


class Build:
    """The program and its plugin, compiled against one set of headers and one library."""

    def __init__(self, folder, headers, libraries, *plugin_flags):
        self.folder = folder
        (folder / "grey.jpg").write_bytes(JPEG)
        sources = sorted((HERE / "program").glob("*.c"))
        self.compile(
            [
                "cc",
                "-std=c11",
                "-Wall",
                "-Werror",
                "-isystem",
                headers,
                *sources,
                *libraries,
                "-o",
                "program",
            ]
        )
        self.compile(
            [
                "c++",
                "-shared",
                "-fPIC",
                "-isystem",
                headers,
                HERE / "plugin.cc",
                *plugin_flags,
                "-o",
                "plugin.so",
            ]
        )

    def compile(self, command):
        subprocess.run(command, cwd=self.folder, check=True)

    def run(self, parts, library=LIBRARY, **environment):
        command = ["./program", FORMATS, "./plugin.so", *parts]
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": str(library),
            "LD_PRELOAD": SANITIZER,
            "THAW_GPUS": "none",
            "CUDA_VISIBLE_DEVICES": "",
            **environment,
        }
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done

    def lines(self, part, **environment):
        return self.run([part], **environment).stdout.splitlines()[1:]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    plugin_flags = ["-DWITHOUT_INITIALISER", f"-L{LIBRARY}", "-ltensorflow_framework"]
    return Build(
        tmp_path_factory.mktemp("ours"), HEADERS, [f"-L{LIBRARY}", "-ltensorflow"], *plugin_flags
    )


@pytest.fixture(scope="module")
def tensorflow_folder():
    if "THAW_TENSORFLOW_DIR" in os.environ:
        return Path(os.environ["THAW_TENSORFLOW_DIR"])
    package = importlib.util.find_spec("tensorflow")
    if package is None or package.origin is None:
        pytest.skip("needs TensorFlow")
    return Path(package.origin).parent


@pytest.fixture(scope="module")
def theirs(tmp_path_factory, tensorflow_folder):
    libraries = [tensorflow_folder / f"libtensorflow_{name}.so.2" for name in ("cc", "framework")]
    # Its libraries leave Python's symbols for the interpreter to bring.
    flags = [*libraries, "-Wl,--allow-shlib-undefined"]
    return Build(
        tmp_path_factory.mktemp("theirs"), tensorflow_folder / "include", flags, libraries[1]
    )


@pytest.mark.parametrize("part", PARTS)
def test_it_prints_what_tensorflow_does(ours, part):
    assert ours.run([part]).stdout == PARTS[part]


def test_tensorflow_prints_the_same(theirs, tensorflow_folder):
    assert theirs.run(PARTS, library=tensorflow_folder).stdout == EXPECTED


def test_binaries_that_were_built_for_tensorflow_run_unchanged(theirs):
    done = theirs.run(PARTS)
    assert done.stdout == EXPECTED
    assert "thaw has no op 'MatMull'" in done.stderr


def test_bad_arguments_get_a_status(ours):
    done = ours.run(["limits"])
    assert done.stdout.splitlines()[1:] == [
        *["run: code 3"] * 5,
        *[f"null {what}: code 3" for what in ("input", "graph", "buffer")],
        "huge: 1",
        "partial run: code 12",
        "run: code 5",
        "run: dtype 1 [] -2",
        "link29999: dtype 1, rank 2 -1 3",
    ]
    for cause in ("TF_GraphOperationByName", "another graph", "4 bytes cannot hold float32[1000]"):
        assert cause in done.stderr


def test_an_imported_graph_opens_only_the_allowed_paths(ours):
    assert ours.lines("files") == [IMAGE, "run: code 9", "run: code 7"]
    assert "THAW_ALLOWED_PATHS" in ours.run(["files"]).stderr
    assert ours.lines("files", THAW_ALLOWED_PATHS=f"/absent:{ours.folder}")[2] == IMAGE


def test_the_config_narrows_the_gpus(ours):
    if not (LIBRARY / "libthaw_sim.so").exists():
        pytest.skip("needs the simulated GPU")
    device = "/job:localhost/replica:0/task:0/device"
    assert ours.lines("gpus", THAW_GPUS="sim:3") == [
        f"CPU {device}:CPU:0",
        f"GPU {device}:GPU:0 2048 MiB",
        f"GPU {device}:GPU:1 2048 MiB",
        "run: dtype 1 [] -4",
        "only the third: code 12",
    ]


def test_the_library_exports_what_its_headers_declare():
    table = subprocess.check_output(
        ["nm", "-D", "--defined-only", LIBRARY / "libtensorflow.so.2"], text=True
    )
    exported = {name for _, kind, name in map(str.split, table.splitlines()) if kind != "A"}
    text = "".join(header.read_text() for header in HEADERS.rglob("*.h"))
    declared = set(re.findall(r"(?m)^TF_CAPI_EXPORT [^(]*?(TFE?_\w+)\(", text))
    assert exported == declared - {"TF_InitKernel"}


def test_thaw_itself_says_where_such_a_plugin_loads(ours):
    with pytest.raises(thaw.Error, match="TF_LoadLibrary"):
        thaw.load_plugin(ours.folder / "plugin.so")
