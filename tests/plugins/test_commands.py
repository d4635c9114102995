"""`thaw plugin check` and `thaw plugin new`."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder
from tests.support.plugins import FAULTY, PLAIN_C, ROOT, SOUND, command, write_graph

F32 = np.float32


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(*words, status=0):
    return command("plugin", "check", *words, "--gpus", "sim:1", status=status)


def test_sound_plugins_pass():
    assert "Accumulate on int32[3]" in check(PLAIN_C)
    printed = check(SOUND)
    for line in [
        "Project with T=float64 on float64[3,3], float64[3,3], float64[3]",
        "ok      its gradient agrees with finite differences",
        "ok      the simulated GPU gives the same, and the same gradient",
        "note    its CUDA kernel was not run",
        "note    it is stateful",
    ]:
        assert line in printed


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("SkipsLast", r"output 'y' has 1 of 35 elements left unwritten, the first at \[4,6\]"),
        ("AddsGarbage", "uses uninitialised memory"),
        ("WritesInput", "wrote to its input 'x'"),
        (
            "WrongGradient",
            r"gradient from 'y' to 'x' is .* at \[0,0\], but finite differences give",
        ),
        ("ZeroGradient", "is -?0 at .* but finite differences give"),
        ("GradientOfNothing", "its gradient runs: .*needs the op Nope"),
        ("GpuDiffers", r"GPU gives the same: output 'y' is .* at \[0,0\], not"),
        ("GpuSkipsLast", "GPU gives the same: output 'y' has 1 of 35 elements left unwritten"),
        ("GpuLacksOnHost", "name its argument in OnHost"),
        ("Relu", "thaw's own kernel gives the same: output 'activations' is"),
        ("SetsNothing", "did not set output 0"),
        ("LacksKernel", "it has no kernel"),
    ],
)
def test_each_planted_fault_is_found(op, message):
    printed = check(FAULTY, "--op", op, status=1)
    assert re.search(f"FAILED .*{message}", printed), printed
    failures = 2 if op == "Relu" else 1  # It also differs from thaw's GPU kernel.
    assert re.search(rf"error: {failures} of \d checks? failed", printed), printed


def test_given_inputs():
    np.save("w.npy", np.ones([2, 6]))
    settings = ["--set", "T=float32", "--set", "x=random(4,2)", "--set", "w=w.npy"]
    printed = check(SOUND, "--op", "Project", *settings, "--set", "bias=[1,2,3,4,5,6]")
    assert "on float32[4,2], float32[2,6], float32[6]" in printed and "float64" not in printed
    assert "refuses every input" in check(SOUND, "--op", "Project", *settings, status=1)
    assert "Did you mean 'bias'" in check(SOUND, "--op", "Project", "--set", "bais=1", status=1)
    assert "--set needs an --op" in check(SOUND, *settings, status=1)
    assert "nothing for the op 'Relu'" in check(SOUND, "--op", "Relu", status=1)
    assert "need --model" in check(SOUND, "--feed", "x=1", status=2)


def test_inputs_from_a_model(tmp_path):
    g = GraphBuilder()
    x = g.placeholder("x", F32, [None, 4])
    w, bias = g.const(np.ones([4, 6], F32)), g.const(np.ones(6, F32))
    g.node("Project", x, w, bias, name="layer", T=F32)
    model = write_graph(g, tmp_path)
    assert "node 'layer': Project with T=float32 on float32[2,4]" in check(SOUND, "--model", model)
    assert "on float32[7,4]" in check(SOUND, "--model", model, "--feed", "x=random(7,4)")
    assert "used none of Tick" in check(SOUND, "--model", model, "--op", "Tick", status=1)


def follow(printed, status=0):
    """Runs the commands that `thaw plugin new` printed, with less work for the compiler."""
    configure, build, test = (shlex.split(line) for line in printed.splitlines()[-3:])
    quickly = ["-GNinja", "-DTHAW_PLUGIN_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None"]
    subprocess.run([*configure, *quickly], check=True, capture_output=True)
    subprocess.run(build, check=True)
    return command(*test[1:], "--gpus", "sim:1", status=status)


def test_a_new_project_builds_and_passes(tmp_path):
    printed = follow(command("plugin", "new", "MyFFTOp2"))
    assert "finite differences" in printed and "simulated GPU gives the same" in printed
    source = tmp_path / "my_fft_op2" / "my_fft_op2.cc"
    source.write_text("mine")
    assert "no empty folder" in command("plugin", "new", "MyFFTOp2", status=1)
    assert source.read_text() == "mine"
    assert "has an op Relu already" in command("plugin", "new", "Relu", status=1)
    assert "cannot name an op" in command("plugin", "new", "../up", status=2)


def test_a_project_for_a_models_unknown_op(tmp_path):
    g = GraphBuilder()
    x, k = g.placeholder("x", F32, [3]), g.const(np.int32(2))
    node = g.node("Addons>Pick", x, k, T=F32, sorted=True, sizes=[1, 2], mode="fast")
    g.node("Neg", f"{node}:1", T=np.int64)
    model = write_graph(g, tmp_path)
    assert "Unknown are: Addons>Pick" in command("plugin", "new", "Pik", "--model", model, status=1)
    printed = command("plugin", "new", "Addons>Pick", "--model", model)
    source = (tmp_path / "addons_pick" / "addons_pick.cc").read_text()
    assert "Addons>Pick(input0: T, input1: int32) -> (output0: T, output1: int64)" in source
    for attr in ["T: {float32}", "sorted: bool", "sizes: list(int)", "mode: string"]:
        assert attr in source
    assert "addons_pick.cc is still to be written" in follow(printed, status=1)


def test_the_manuals_ops_with_another_compiler(tmp_path):
    manual = (ROOT / "docs" / "custom-kernels.md").read_text()
    op, on_gpu = re.findall(r"```cpp\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "op.cc").write_text(op)
    (tmp_path / "gpu.cc").write_text(on_gpu)
    compiler = [shutil.which("clang++") or "c++", "-std=c++17", "-Wall", "-Wextra", "-Werror"]
    flags = ["-shared", "-fPIC", f"-I{ROOT}/api/include", "-o", "op.so"]
    subprocess.run([*compiler, *flags, "op.cc", "gpu.cc"], check=True)
    printed = check("op.so", "--op", "Softclip")
    assert all(line in manual for line in printed.splitlines())
