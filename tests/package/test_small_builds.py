"""Which ops a small build keeps. THAW_ONLY_OPS gives the same registry without building one."""

import json
import sys
import zipfile

import pytest

from choose_ops import choose, ops_in
from model_ops import ModelError, ops_of
from op_groups import INDEX, groups
from tests.support.cases import CASES
from tests.support.fixtures import FORMATS
from tests.support.installed import (
    BUILD,
    DIGITS,
    ROOT,
    SPOKEN,
    attempt,
    check_library,
    libraries_of,
    run,
    transcribe,
)

THAW = BUILD / "bin" / "thaw"
TF1 = FORMATS / "tf1"
MODELS = [
    DIGITS / "digits.pb",
    FORMATS / "tf1.meta",
    *(FORMATS / name for name in ("tf1", "tf1_text", "tf2", "keras3_export")),
]
GRAPH_OF_A_COSINE = """
node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
node { name: 'y' op: 'Cos' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }
"""


def kept_for(model):
    return ",".join(ops_in(choose(ops_of(model))))


def test_the_index_is_up_to_date():
    mend = "run: build/tests/print_op_index > kernels/op_index.txt"
    assert run(BUILD / "tests" / "print_op_index") == INDEX.read_text(), mend


def test_every_op_is_in_a_group():
    table = json.loads(run(THAW, "kernels", "--json"))
    assert {kernel["op"] for kernel in table["kernels"]} <= ops_in(groups())


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.name)
def test_the_script_finds_the_ops_that_thaw_finds(model):
    assert ops_of(model) == set(json.loads(run(THAW, "inspect", model, "--json"))["ops"])


def test_a_folder_of_versions_gives_its_highest(tmp_path):
    (tmp_path / "9").symlink_to(TF1)
    (tmp_path / "10").symlink_to(FORMATS / "tf2")
    assert ops_of(tmp_path) == ops_of(FORMATS / "tf2") != ops_of(TF1)


def test_an_op_that_is_called_as_a_function_counts(tmp_path):
    model = tmp_path / "graph.pbtxt"
    model.write_text("node { op: 'If' attr { key: 'f' value { func { name: 'Cos' } } } }")
    assert ops_of(model) == {"If", "Cos"}


def test_a_model_that_differentiates_keeps_everything():
    assert choose({"SymbolicGradient"}) == groups()
    assert len(choose({"Const"})) < len(groups()) / 10


@pytest.mark.parametrize(
    "content", [b"", b"words", (DIGITS / "digits.pb").read_bytes()[:-999]], ids=len
)
def test_a_damaged_model_is_refused(tmp_path, content):
    (tmp_path / "model.pb").write_bytes(content)
    with pytest.raises(ModelError, match="model.pb"):
        ops_of(tmp_path / "model.pb")


def test_an_op_that_thaw_lacks_is_named(tmp_path):
    (tmp_path / "graph.pbtxt").write_text('node { op: "Homemade" }')
    done = attempt(sys.executable, ROOT / "tools/package/choose_ops.py", tmp_path / "graph.pbtxt")
    assert done.returncode == 0 and "thaw lacks Homemade" in done.stderr


def test_the_example_runs_with_its_ops_alone():
    only = kept_for(DIGITS / "digits.pb")
    assert "MatrixInverse" not in only
    assert transcribe(BUILD / "bin" / "transcribe", THAW_ONLY_OPS=only) == SPOKEN


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_an_op_that_was_left_out_says_so(command):
    feeds = [f"--feed=wav=@{DIGITS}/spoken.wav"] if command == "run" else []
    arguments = [command, DIGITS / "digits.pb", "--fetch=transcript", *feeds]
    done = attempt(THAW, *arguments, THAW_ONLY_OPS=kept_for(TF1))
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 1 and "DecodeWav" in said and "left out of this build" in said


def test_a_gradient_names_the_op_that_it_lacks():
    program = (
        "import thaw\n"
        f"graph = thaw.load({GRAPH_OF_A_COSINE.encode()})\n"
        "thaw.Session(graph).run(graph.gradients('y:0', 'x:0'), {'x:0': 1.0})"
    )
    only = ",".join(ops_in(choose({"Cos"})) - {"Sin"})
    done = attempt(sys.executable, "-c", program, PYTHONPATH=BUILD / "python", THAW_ONLY_OPS=only)
    assert "a gradient needs the op" in done.stderr and "which this build lacks" in done.stderr


def check_cases(count, folder):
    """Runs about `count` conformance cases of each suite, each with its own model's ops."""
    if not CASES.exists():
        pytest.skip("needs the conformance cases")
    runner = [sys.executable, CASES.parent / "run", "--jobs=1", '--options={"gpus": "none"}']
    for suite in ("real", "speech", "ops"):
        cases = sorted((CASES / suite).rglob("*.case"))
        for case in cases[:: max(1, len(cases) // count)]:
            with zipfile.ZipFile(case) as archive:
                header = json.loads(archive.read("case.json"))
                if any("error" in step or "gradients" in step for step in header["steps"]):
                    continue
                archive.extractall(folder / case.stem)
            only = kept_for(folder / case.stem / header["model"])
            small = attempt(*runner, case, PYTHONPATH=BUILD / "python", THAW_ONLY_OPS=only)
            if small.returncode != 0:  # Then a full build must fail it too.
                full = attempt(*runner, case, PYTHONPATH=BUILD / "python")
                assert full.returncode != 0 and "of this build" not in small.stdout, small.stdout
                assert "refused" in full.stdout, full.stdout + full.stderr


def test_a_few_conformance_cases(tmp_path):
    check_cases(2, tmp_path)


@pytest.mark.packaging
def test_many_conformance_cases(tmp_path):
    check_cases(50, tmp_path)


@pytest.mark.packaging
def test_the_small_build_of_the_example(tmp_path):
    build, prefix = ROOT / "build-small", tmp_path / "prefix"
    models = "-DTHAW_MODELS=examples/digits/digits.pb"
    run("cmake", "--preset=release", "-B", build, models, cwd=ROOT)
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", prefix, "--strip")
    check_library(prefix, tmp_path / "project")

    (library,) = prefix.glob("**/libthaw.so")
    assert library.stat().st_size < 2.5e6
    unused = ("libpng", "libre2", "libutf8proc", "libzip")
    assert not [name for name in libraries_of(library) if name.startswith(unused)]

    (tmp_path / "other.pbtxt").write_text(
        "node { name: 'wav' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }"
        "node { name: 'transcript' op: 'EncodeBase64' input: 'wav' }"
    )
    done = attempt(build / "bin" / "transcribe", tmp_path / "other.pbtxt", DIGITS / "spoken.wav")
    assert "EncodeBase64" in done.stderr and "left out of this build" in done.stderr
