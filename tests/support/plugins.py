"""The plugins that the build makes for tests, and ways to make and use more."""

import subprocess
from pathlib import Path

import thaw

ROOT = Path(__file__).parents[2]
BUILD = Path(thaw.__file__).parents[2]
PLAIN_C, SOUND, FAULTY = (
    BUILD / "tests" / f"lib{name}_plugin.so" for name in ("plain_c", "sound", "faulty")
)
NATIVE_LSTM2 = BUILD / "lib" / "libnative_lstm2.so"


def command(*words, status=0):
    """Runs `thaw` in a process of its own, and returns all that it printed."""
    done = subprocess.run([BUILD / "bin" / "thaw", *words], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def compile_c(library, source=ROOT / "tests/plugins/plain_c.c", **macros):
    """Builds a library from a C file. A macro's value is C, so a string needs its quotes."""
    flags = [f"-D{name}={value}" for name, value in macros.items()]
    include = f"-I{ROOT}/api/include"
    subprocess.run(["cc", "-shared", "-fPIC", include, *flags, source, "-o", library], check=True)
    return library


def write_graph(builder, folder):
    path = folder / "graph.pbtxt"
    path.write_text(builder.text())
    return path
