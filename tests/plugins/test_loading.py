"""Loading plugins, and refusing what is none."""

import json
import re
import shutil

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises
from tests.support.plugins import PLAIN_C, SOUND, command, compile_c, write_graph


def accumulating(op="Accumulate"):
    g = GraphBuilder()
    g.node(op, g.placeholder("x", np.int32), name="sums")
    return g


def test_a_plugin_in_c(tmp_path):
    (tmp_path / "link.so").symlink_to(PLAIN_C)
    for path in (PLAIN_C, str(PLAIN_C), tmp_path / "link.so"):  # Again is harmless.
        thaw.load_plugin(path)
    session = accumulating().session()
    assert session.run("sums:0", {"x": [1, 2, 3]}).tolist() == [1, 3, 6]
    with raises("INVALID_ARGUMENT", r"node 'sums' \(Accumulate\): x must be a vector"):
        session.run("sums:0", {"x": 1})
    with raises("OUT_OF_RANGE", "plain_c_plugin.so returned the code 11 and gave no reason"):
        session.run("sums:0", {"x": np.zeros(0, np.int32)})


def test_an_open_session_sees_a_later_op(tmp_path, monkeypatch):
    session = accumulating("Later").session()
    with raises("NOT_FOUND", "unknown op Later"):
        session.run("sums:0", {"x": [1, 2]})
    compile_c(tmp_path / "later.so", OP='"Later"')
    monkeypatch.chdir(tmp_path)
    thaw.load_plugin("later.so")  # A bare name is a file, and is not searched for.
    assert session.run("sums:0", {"x": [1, 2]}).tolist() == [1, 3]


def test_a_duplicate_names_both_sources(tmp_path):
    thaw.load_plugin(PLAIN_C)
    copy = shutil.copy(PLAIN_C, tmp_path / "copy.so")
    with raises("ALREADY_EXISTS", "Accumulate is defined twice: by .*plain_c.* and by .*copy.so"):
        thaw.load_plugin(copy)
    rival = compile_c(tmp_path / "rival.so", OP='"Rival"', KERNEL_OP='"Accumulate"')
    with raises("ALREADY_EXISTS", "twice.*: by .*plain_c.* and by .*rival.so.*higher priority"):
        thaw.load_plugin(rival)
    assert "Rival" not in thaw._native.op_schemas(with_plugins=True)  # All, or nothing.


@pytest.mark.parametrize(
    ("macros", "code", "message"),
    [
        ({"VERSION": 2}, "FAILED_PRECONDITION", "version 2 of the plugin ABI.* has version 1"),
        ({"HOST_SIZE": 9999}, "FAILED_PRECONDITION", "built for a later thaw"),
        ({"OP": '"Relu"'}, "ALREADY_EXISTS", "Relu is defined twice: by thaw itself and by plugin"),
        ({"KERNEL_OP": '"Neg"'}, "ALREADY_EXISTS", "CPU kernel of Neg.*by thaw itself and by"),
        ({"KERNEL_OP": '"Matmul"'}, "NOT_FOUND", "no op 'Matmul'. Did you mean 'MatMul'"),
        ({"KERNEL_OP": '"Switch"', "PRIORITY": 1}, "INVALID_ARGUMENT", "executor runs this op"),
        ({"SIGNATURE": '"Bad(x int32)"'}, "INVALID_ARGUMENT", 'expected : at "int32'),
        ({"SIGNATURE": '"Bad(x: T)"'}, "INVALID_ARGUMENT", "op Bad: .*T"),
        ({"DTYPES": '"T: int32"'}, "INVALID_ARGUMENT", "no type attribute 'T'"),
    ],
)
def test_a_bad_registration(tmp_path, macros, code, message):
    library = compile_c(tmp_path / "bad.so", **{"OP": '"Bad"', **macros})
    with raises(code, "cannot load the plugin '.*bad.so': .*" + message):
        thaw.load_plugin(library)


def test_a_refused_plugin_can_be_mended(tmp_path):
    library = compile_c(tmp_path / "mended.so", OP='"Mended"', VERSION=7)
    with raises("FAILED_PRECONDITION"):
        thaw.load_plugin(library)
    thaw.load_plugin(compile_c(library, OP='"Mended"'))
    assert accumulating("Mended").session().run("sums:0", {"x": [4, 1]}).tolist() == [4, 5]


TENSORFLOW_CALL = "_ZN10tensorflow8OpKernelC2EPNS_20OpKernelConstructionE"


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("int f(void) { return 1; }", "INVALID_ARGUMENT", "no plugin: .* ThawGetPlugin"),
        (
            f"void {TENSORFLOW_CALL}(void); void f(void) {{ {TENSORFLOW_CALL}(); }}",
            "UNIMPLEMENTED",
            r"TensorFlow's C\+\+ ABI \(it needs tensorflow::OpKernel::OpKernel\).*must be ported",
        ),
        (
            "void* missing(void); void* ThawGetPlugin(void) { return missing(); }",
            "FAILED_PRECONDITION",
            "undefined symbol: missing",
        ),
        ("void* ThawGetPlugin(void) { return 0; }", "INVALID_ARGUMENT", "is null"),
    ],
)
def test_a_library_that_is_no_plugin(tmp_path, source, code, message):
    (tmp_path / "other.c").write_text(source)
    with raises(code, message):
        thaw.load_plugin(compile_c(tmp_path / "other.so", tmp_path / "other.c"))


def test_a_file_that_is_no_library(tmp_path):
    whole = PLAIN_C.read_bytes()
    path = tmp_path / "file.so"
    with raises("NOT_FOUND", "file.so"):
        thaw.load_plugin(path)
    for contents, code, message in [
        (b"", "INVALID_ARGUMENT", "no shared library"),
        (whole[:20], "DATA_LOSS", "cut short"),
        (whole[: len(whole) // 2], "DATA_LOSS", "cut short"),
        (whole[:18] + b"\x08\x00" + whole[20:], "INVALID_ARGUMENT", "another kind of processor"),
    ]:
        path.write_bytes(contents)
        with raises(code, message):
            thaw.load_plugin(path)
    with raises("INVALID_ARGUMENT", "plugin's path"):
        thaw.load_plugin(None)


def test_the_flag(tmp_path):
    model = write_graph(accumulating(), tmp_path)
    flags = ["--plugin", PLAIN_C, "--plugin", SOUND]
    assert "unknown op" in command("run", model, "--feed", "x=[1,2]", status=1)
    assert re.search(r"\[1,? +3\]", command("run", model, "--feed", "x=[1,2]", *flags))
    assert "Accumulate" in command("doctor", model, status=1)
    command("doctor", model, *flags)
    command("inspect", model, *flags)
    command("export", model, "--fetch", "sums", "--out", tmp_path / "out.pb", *flags)
    assert f"from plugin {PLAIN_C.resolve()}" in command("kernels", "Accumulate", *flags)
    table = json.loads(command("kernels", "CudaShift", "--json", *flags))
    assert [row["host_memory"] for row in table["kernels"] if row["device"] == "GPU"] == [
        ["offset"]
    ]
    assert "cannot load the plugin" in command("run", model, "--plugin", model, status=1)
