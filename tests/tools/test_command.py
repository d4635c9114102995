"""The `thaw` command, run as a user runs it."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.fixtures import FORMATS, ramp
from tests.support.graphs import GraphBuilder, schemas
from tests.support.models import affine, counter, echo, write_affine_saved_model, write_saved_model

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*args, status=0):
    """A GraphBuilder among the arguments stands for its file."""
    words = []
    for arg in args:
        if isinstance(arg, GraphBuilder):
            Path("model").mkdir(exist_ok=True)
            Path("model/graph.pbtxt").write_text(arg.text())
            arg = "model/graph.pbtxt"
        words.append(arg)
    done = subprocess.run([COMMAND, *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    if status != 0:
        assert done.stdout == ""
    return done


def saved(*args):
    call("run", *args, "--out", "out.npz")
    with np.load("out.npz") as arrays:
        return {key: array.tolist() for key, array in arrays.items()}


def test_version_and_help():
    assert call("--version").stdout == f"thaw {thaw.__version__}\n"
    assert "--checkpoint" in call("run", "--help").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "inspect"),
        (["inpsect", "m"], "Did you mean 'inspect'"),
        (["run"], "MODEL is required"),
        (["run", "m", "--fecth", "y"], "Did you mean '--fetch'"),
        (["run", "m", "extra"], "unexpected argument 'extra'"),
        (["run", "m", "--feed", "x"], "NAME=VALUE"),
        (["run", "m", "--threads", "-2"], "threads"),
        (["run", "m", "--threads", "many"], "'many'"),
        (["run", "m", "--gpus", "all"], "'auto', 'none'"),
    ],
)
def test_wrong_calls(args, message):
    assert message in call(*args, status=2).stderr


@pytest.mark.parametrize("command", ["inspect", "run"])
@pytest.mark.parametrize("contents", [None, b"", b"\xff" * 64, b"node { name: "])
def test_files_that_are_no_model(command, contents):
    if contents is not None:
        Path("broken.pb").write_bytes(contents)
    assert "broken.pb" in call(command, "broken.pb", status=1).stderr


def test_inspect_a_graph():
    g = affine()
    g.node("Mystery", "product:0", name="side")
    report = json.loads(call("inspect", g, "--json").stdout)
    assert report["inputs"] == [
        {"name": "x:0", "dtype": "float32", "shape": [None, 2], "has_default": False},
        {"name": "b:0", "dtype": "float32", "shape": [2], "has_default": True},
    ]
    assert report["outputs"] == [
        {"name": "y:0", "dtype": "float32", "shape": [None, 2]},
        {"name": "side:0", "dtype": None, "shape": None},
    ]
    assert report["ops"]["Const"] == 2
    assert report["unknown_ops"] == ["Mystery"]
    assert report["constants"] == {"tensors": 2, "elements": 6, "bytes": 24}
    text = call("inspect", g).stdout
    for part in ("x:0  float32[?,2]", "has a default", "24 B", "2 Const", "Mystery"):
        assert part in text


def test_inspect_counts_variables():
    report = json.loads(call("inspect", counter(), "--json").stdout)
    assert report["variables"] == {"tensors": 1, "elements": 1, "bytes": 8}
    assert [output["name"] for output in report["outputs"]] == ["count/read:0"]


def test_inspect_reads_a_saved_models_checkpoint():
    folder = shutil.copytree(FORMATS / "tf2", "export")
    assert json.loads(call("inspect", folder, "--json").stdout)["variables"]["bytes"] > 0
    Path("export/variables/variables.index").write_bytes(b"cut short")
    assert "variables" in call("inspect", folder, status=1).stderr


def test_likely_outputs_leave_out_what_training_adds():
    g = affine()
    loss = g.op("Neg", "y:0", T=np.float32, name="loss")
    g.op("Neg", loss, name="train/gradients/loss_grad/Neg")
    g.node("ScalarSummary", g.const(b"loss"), loss)
    g.op("Neg", g.op("Shape", loss), name="unused_size")
    g.op("Switch", "x:0", True, T=np.float32)
    report = json.loads(call("inspect", g, "--json").stdout)
    assert [output["name"] for output in report["outputs"]] == ["loss:0"]


def test_inspect_a_saved_model():
    folder = write_affine_saved_model(Path("export"))
    signature = json.loads(call("inspect", folder, "--json").stdout)["signatures"][
        "serving_default"
    ]
    assert signature["inputs"] == {
        "features": {"name": "x:0", "dtype": "float32", "shape": [None, 2]}
    }
    assert "output  scores    float32[?,2]  y:0" in call("inspect", folder).stdout


def test_run_guesses_the_fetches():
    done = call("run", "--feed", "x=[[1,0],[0,1]]", affine())
    assert done.stdout == "y:0  float32[2,2]\n  0:  [11, 22]\n  1:  [13, 24]\n"
    assert "likely output" in done.stderr


def test_run_with_files():
    np.save("x.npy", np.float64([[1, 1]]))
    np.savez("feeds.npz", **{"x:0": [[0, 0]], "b": [1, 1]})
    fetches = ["--fetch", "y", "--fetch", "product:0", "--fetch", "y"]
    assert saved(affine(), "--feeds", "feeds.npz", "--feed", "x=x.npy", *fetches) == {
        "y": [[5, 7]],
        "product:0": [[4, 6]],
    }
    call("run", affine(), "--feeds", "feeds.npz", "--out", "y.npy")
    assert np.load("y.npy").tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("dtype", "shape", "literal", "expected"),
    [
        ("int32", None, "-3", -3),
        ("int32", (None,), "3", [3]),
        ("int64", None, "[[9007199254740993, -1]]", [[9007199254740993, -1]]),
        ("uint64", None, "18446744073709551615", 2**64 - 1),
        ("float32", None, "[1, 2.5e1]", [1, 25]),
        ("float32", None, ".5", 0.5),
        ("float32", None, "-inf", -np.inf),
        ("float32", None, "[[], []]", [[], []]),
        ("bool", None, "[true, false]", [True, False]),
        ("string", None, "a=b c", b"a=b c"),
        ("string", None, "12", b"12"),
        ("string", None, '"@quoted.npy."', b"@quoted.npy."),
        ("string", None, '["a", "b"]', [b"a", b"b"]),
        ("string", (None,), "@bytes.npy", [b"\0\xff\n"]),
    ],
)
def test_literals(dtype, shape, literal, expected):
    Path("bytes.npy").write_bytes(b"\0\xff\n")
    assert saved(echo(dtype, shape), "--feed", f"x={literal}") == {"y:0": expected}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--feed", "x=[[1,2],[3]]"], "differ in length"),
        (["--feed", 'x=[1,"a"]'], "not all of one kind"),
        (["--feed", "x=[1,"], "neither"),
        (["--feed", "x=" + "[" * 50000], "neither"),
        (["--feed", 'x="a"'], "takes numbers"),
        (["--feed", "x=absent.npy"], "absent.npy"),
        (["--feed", "x=@absent"], "absent"),
        (["--feed", "x=all.npz"], "--feeds"),
        (["--feeds", "model/graph.pbtxt"], "graph.pbtxt"),
        (["--feed", "x=[[1,2,3]]"], "[1,3]"),
        ([], "'x"),
        (["--fetch", "prodcut"], "Did you mean 'product"),
        (["--signature", "serving_default"], "there are none"),
        (["--fetch", "b", "--checkpoint", "absent"], "absent"),
        (["--fetch", "b", "--out", "no/folder/out.npz"], "no/folder"),
        (["--fetch", "b", "--fetch", "b:0", "--out", "two.npy"], "2 results"),
    ],
)
def test_run_refuses(args, message):
    assert message in call("run", affine(), *args, status=1).stderr


def test_run_a_signature():
    folder = write_affine_saved_model(Path("export"))
    assert saved(folder, "--feed", "features=[[1,0]]") == {"raw": [[1, 2]], "scores": [[11, 22]]}
    assert saved(folder, "--feed", "x=[[1,0]]", "--fetch", "raw") == {"raw": [[1, 2]]}
    assert "Did you mean 'features'" in call("run", folder, "--feed", "feature=1", status=1).stderr
    assert "not given: features" in call("run", folder, status=1).stderr


def test_run_asks_which_signature():
    folder = write_affine_saved_model(Path("export"), keys=["encode", "decode"])
    assert "--signature: decode, encode" in call("run", folder, status=1).stderr
    assert "raw" in saved(folder, "--signature", "encode", "--feed", "features=[[1,0]]")


def test_run_initialises_variables():
    done = call("run", counter(), "--fetch", "step")
    assert done.stdout == "step  int64[]\n  6\n"
    assert "initial values" in done.stderr
    assert call("run", counter(), "--target", "step").stdout == ""


def test_run_restores_a_checkpoint():
    g = GraphBuilder()
    g.op("VariableV2", dtype=np.float32, shape=(150, 2), name="rows")
    results = saved(g, "--checkpoint", FORMATS / "v2/model", "--fetch", "rows")
    assert results == {"rows": ramp(150, 2).tolist()}


def test_a_broken_initialiser_stops_only_the_runs_that_need_it():
    g = affine()
    variable = g.op("VariableV2", dtype=np.float32, shape=(), name="v")
    g.op("Assign", variable, g.node("Mystery"), name="v/Assign")
    read = g.op("Identity", variable)
    assert saved(g, "--fetch", "b") == {"b": [10, 20]}
    assert "Mystery" in call("run", g, "--fetch", read, status=1).stderr


def test_run_reads_only_allowed_files():
    Path("words").write_text("one two")
    g = GraphBuilder()
    g.op("ReadFile", bytes(Path("words").resolve()), name="text")
    assert "words" in call("run", g, status=1).stderr
    assert saved(g, "--allow-path", "words") == {"text:0": b"one two"}


def test_a_large_result_is_summarised():
    value = np.arange(1000, dtype=np.float32).reshape(10, 100)
    value[0, 0] = np.nan
    np.save("x.npy", value)
    lines = call("run", echo("float32"), "--feed", "x=x.npy").stdout.splitlines()
    assert len(lines) == 9
    assert lines[1].split(None, 1) == ["0:", "[nan, 1, 2, ..., 97, 98, 99]"]
    assert lines[-1] == "  min 1, mean 500, max 999 at [9,99], 1 NaN"


def test_control_characters_never_reach_the_terminal():
    nasty = "é\x1b[2J\x07\r\x9b\u202e"
    g = GraphBuilder()
    text = g.const(nasty.encode() + b"\xff")
    folder = write_saved_model(Path("export"), g, {nasty: ({}, {nasty: (text, "string", ())})})
    for done in (
        call("inspect", folder),
        call("run", folder),
        call("run", folder, "--signature", "other", status=1),
        call("run", g, "--" + nasty, status=2),
    ):
        printed = done.stdout + done.stderr
        assert "é\\x1b[2J\\x07\\x0d" in printed
        assert printed.replace("\n", "").isprintable()
    printed = call("inspect", folder, "--json").stdout
    assert printed.isascii() and nasty in json.loads(printed)["signatures"]


def test_a_failed_write_is_an_error():
    with open("/dev/full", "w") as full:
        assert subprocess.run([COMMAND, "kernels"], stdout=full).returncode == 1


def test_the_kernel_table():
    table = json.loads(call("kernels", "--json").stdout)
    assert "partial" not in table
    listed = {kernel["op"] for kernel in table["kernels"]}
    assert listed == {name for name, schema in schemas().items() if schema["kernels"]}
    assert {"Switch", "While", "Const", "MatMul"} <= listed

    table = json.loads(call("kernels", "SparseToDense", "--json").stdout)
    (kernel,) = [each for each in table["kernels"] if each["device"] == "CPU"]
    assert table["partial"] is True
    assert (kernel["device"], kernel["host_memory"]) == ("CPU", [])
    assert kernel["constraints"]["Tindices"] == ["DT_INT32", "DT_INT64"]


def test_kernels_of_one_op():
    assert "MatMul(a: T, b: T) -> (product: T)" in call("kernels", "MatMul").stdout
    assert "Did you mean 'MatMul'" in call("kernels", "Matmul", status=1).stderr


def test_run_shows_placement():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    y = g.op("Snapshot", g.op("Snapshot", x, name="a"), name="b")
    g.op("Snapshot", y, name="c", device="/cpu:0")
    done = call("run", g, "--feed", "x=1", "--fetch", "c:0", "--gpus", "sim:1", "--placement")
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[-3:]] == [
        "device nodes such as because",
        "GPU:0 2 a it has a GPU kernel",
        "CPU:0 1 c it is pinned there",
    ]
