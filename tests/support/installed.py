"""Runs an installed thaw as a user would: away from the checkout and its settings."""

import os
import shutil
import subprocess
from pathlib import Path

import thaw

ROOT = Path(__file__).parents[2]
BUILD = Path(thaw.__file__).parents[2]
DIGITS = ROOT / "examples" / "digits"
SPOKEN = "three one four one five nine"
# Under ./dev asan, what a program that a test compiles has to load before thaw. Otherwise empty.
SANITIZER = os.environ.get("THAW_TEST_PRELOAD", "")


def attempt(*command, cwd="/", **variables):
    unwanted = ("PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
    env = {key: value for key, value in os.environ.items() if key not in unwanted}
    env |= {key: str(value) for key, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def transcribe(*program, **options):
    files = DIGITS / "digits.pb", DIGITS / "spoken.wav"
    return run(*program, *files, LD_PRELOAD=SANITIZER, **options).strip()


def check_command(*command):
    example = [
        "run",
        DIGITS / "digits.pb",
        f"--feed=wav=@{DIGITS}/spoken.wav",
        "--fetch=transcript",
    ]
    assert SPOKEN in run(*command, *example, "--gpus=none")
    if (BUILD / "lib" / "libthaw_sim.so").exists():
        assert SPOKEN in run(*command, *example, "--gpus=sim:1")
    assert run(*command, "--version") == f"thaw {thaw.__version__}\n"
    assert attempt(*command, "inspect", "no-such-model").returncode == 1
    assert attempt(*command, "--no-such-flag").returncode == 2


def libraries_of(binary):
    """Where the loader finds each library that `binary` needs."""
    rows = [line.split() for line in run("ldd", binary).splitlines() if "=>" in line]
    return {row[0]: Path(row[2]).resolve() for row in rows}


def check_library(prefix, folder):
    """Builds the example in `folder`, as a project that finds the thaw in `prefix`."""
    folder.mkdir()
    shutil.copy(DIGITS / "transcribe.cc", folder)
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n"
        f"find_package(thaw {thaw.__version__} REQUIRED)\n"
        + (DIGITS / "CMakeLists.txt").read_text()
    )
    run("cmake", "-GNinja", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    assert transcribe(folder / "transcribe") == SPOKEN
    assert libraries_of(folder / "transcribe")["libthaw.so.0"].is_relative_to(prefix)


def check_tensorflow_library(prefix, folder):
    (library,) = prefix.glob("**/thaw/tensorflow/libtensorflow.so.2")
    assert all(link.resolve().is_relative_to(prefix) for link in library.parent.iterdir())
    assert all(link.exists() for link in library.parent.iterdir())
    (folder / "main.c").write_text(
        "#include <tensorflow/c/c_api.h>\nint main(void) { return TF_DataTypeSize(TF_DOUBLE); }\n"
    )
    paths = [f"-I{prefix}/include/thaw/tensorflow", f"-L{library.parent}"]
    run("cc", "main.c", *paths, "-ltensorflow", "-o", "main", cwd=folder)
    done = attempt(folder / "main", LD_LIBRARY_PATH=library.parent, LD_PRELOAD=SANITIZER)
    assert done.returncode == 8
