"""The three ways to install with pip, each into a new environment."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.installed import (
    DIGITS,
    ROOT,
    SPOKEN,
    check_command,
    libraries_of,
    run,
    transcribe,
)

pytestmark = pytest.mark.packaging

# With the preset's compiler and flags, ccache has all the objects but the Python module's own.
COMPILER = os.environ.get("CXX", "c++")
LIKE_THE_PRESET = "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
# What a manylinux wheel may expect of a system.
SYSTEM_LIBRARIES = {"libc", "libgcc_s", "libm", "libstdc++", "libz"}


def pip_install(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "pip", "install", requirement, CXX=COMPILER, CMAKE_ARGS=LIKE_THE_PRESET)
    return folder


def check_environment(folder):
    python = folder / "bin" / "python"
    assert run(python, "-c", "import thaw; print(thaw.__file__)").startswith(str(folder))
    assert transcribe(python, DIGITS / "transcribe.py") == SPOKEN
    check_command(folder / "bin" / "thaw")
    check_command(python, "-m", "thaw")


def test_from_the_checkout(tmp_path):
    check_environment(pip_install(tmp_path / "venv", ROOT))


def test_from_a_git_url(tmp_path):
    # A repository of its own, so that changes which are not yet committed are tested too.
    repository = tmp_path / "repository"
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email="]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Copy the checkout")
    check_environment(pip_install(tmp_path / "venv", f"git+{repository.as_uri()}"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    script = ROOT / "tools" / "package" / "make_wheel.py"
    out = tmp_path_factory.mktemp("dist")
    return Path(run(sys.executable, script, "--out", out, LIKE_THE_PRESET, CXX=COMPILER).strip())


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    return pip_install(tmp_path_factory.mktemp("venv"), wheel)


def test_from_the_wheel(wheel, venv):
    assert wheel.stat().st_size < 12e6
    check_environment(venv)


def test_the_wheel_needs_none_of_the_builds_packages(venv):
    (package,) = venv.glob("lib/*/site-packages/thaw")
    binaries = sorted(package.glob("*.so"))
    assert [binary.name.partition(".")[0] for binary in binaries] == [
        "_native",
        "libthaw_mpi",
        "libthaw_sim",
    ]
    for binary in binaries:
        for name, path in libraries_of(binary).items():
            assert path.is_relative_to(venv) or name.partition(".")[0] in SYSTEM_LIBRARIES, name
    for library in ("libabsl", "libbz2", "libprotobuf"):
        assert list(package.parent.glob(f"thaw_runtime-*.dist-info/licenses/{library}*"))


def test_the_wheel_has_what_a_plugin_needs(venv, tmp_path):
    advice = run(venv / "bin" / "thaw", "plugin", "new", "MyOp", cwd=tmp_path)
    configure, build, check = (line.split() for line in advice.splitlines()[-3:])
    assert configure[-1].startswith(f"-Dthaw_DIR={venv}")
    run(*configure, "-DTHAW_PLUGIN_CUDA=OFF", cwd=tmp_path)
    run(*build, cwd=tmp_path)
    run(*check, cwd=tmp_path, PATH=venv / "bin")


@pytest.mark.parametrize("imports", ["thaw, tensorflow", "tensorflow, thaw"])
def test_the_wheel_shares_a_process_with_tensorflow(venv, imports):
    tensorflow = importlib.util.find_spec("tensorflow")
    if tensorflow is None:
        pytest.skip("needs TensorFlow")
    program = (
        f"import {imports}\n"
        "graph = tensorflow.function(lambda: tensorflow.square(3.0, 'y')).get_concrete_function()\n"
        "session = thaw.Session(thaw.load(graph.graph.as_graph_def().SerializeToString()))\n"
        "print(session.run('y:0'), float(graph()))"
    )
    site = Path(tensorflow.origin).parents[1]
    assert run(venv / "bin" / "python", "-c", program, PYTHONPATH=site) == "9.0 9.0\n"
