"""Packs thaw, its GPU tests and a Python to run them into a folder for a bare GPU machine.

The machine needs NVIDIA's driver, cuBLAS and cuDNN (PyTorch's will do), and a C and C++ runtime
as new as this one's.
"""

import argparse
import importlib.metadata
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

from packaging.requirements import Requirement

import thaw

ROOT = Path(__file__).resolve().parents[1]
LARGEST_FOLDER = 50_000_000
SYSTEM_LIBRARY = re.compile(r"(ld-linux|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so)")
# Large parts of the standard library and of NumPy that no test imports.
UNUSED = (
    *("__pycache__", "*.a", "*.pyi", "config-*", "site-packages", "dist-packages", "test", "tests"),
    *("ensurepip", "idlelib", "lib2to3", "pydoc_data", "tkinter", "turtledemo", "f2py", "_test*"),
    *("_codecs_*", "_curses*", "_dbm*", "_gdbm*", "_sqlite3*", "_ssl*", "_hashlib*", "_tkinter*"),
    *("nis.*", "readline*"),
)

RUN_SCRIPT = """#!/bin/sh
# Checks thaw on this machine's GPU, and prints one table. --help lists the options.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xzf "$(dirname "$0")/check.tar.gz" -C "$work"
export THAW_CHECK_LIBRARY_PATH="${LD_LIBRARY_PATH:-}"
PYTHONHOME="$work/python" PYTHONPATH="$work:$work/build/python" PYTHONNOUSERSITE=1 \\
  LD_LIBRARY_PATH="$work/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \\
  "$work/python/bin/python" "$work/tests/hardware/check.py" "$@"
"""


def copy_tree(source: Path, target: Path, unused: tuple[str, ...] = UNUSED) -> None:
    ignore = shutil.ignore_patterns(*unused)
    shutil.copytree(source, target, ignore=ignore, ignore_dangling_symlinks=True)


def copy_distribution(name: str, site: Path) -> None:
    distribution = importlib.metadata.distribution(name)
    for top in {file.parts[0] for file in distribution.files or []} - {"..", "__pycache__"}:
        source = Path(str(distribution.locate_file(top)))
        if not (site / top).exists():
            (copy_tree if source.is_dir() else shutil.copy)(source, site / top)
    for needed in map(Requirement, distribution.requires or []):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            copy_distribution(needed.name, site)


def copy_python(home: Path, site: Path) -> None:
    (home / "bin").mkdir(parents=True)
    shutil.copy(Path(sys.executable).resolve(), home / "bin" / "python")
    standard = Path(sysconfig.get_path("stdlib"))
    copy_tree(standard, home / sys.platlibdir / standard.name)
    for name in ("numpy", "pytest"):
        copy_distribution(name, site)


def copy_libraries(work: Path) -> None:
    """Adds what the binaries link to, and drops their symbols."""
    (work / "lib").mkdir()
    binaries = [work / "python" / "bin" / "python", *work.rglob("*.so")]
    # NumPy brings its own libraries, and strip spoils them.
    binaries = [path for path in binaries if not {"numpy", "numpy.libs"} & set(path.parts)]
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    for name, path in set(re.findall(r"(\S+) => (/.*) \(", listing)):
        if not SYSTEM_LIBRARY.match(name):
            binaries.append(Path(shutil.copy(path, work / "lib" / name)))
    for path in binaries:
        path.chmod(0o755)
    subprocess.run(["strip", "--strip-unneeded", *binaries], check=True)


def pack(folder: Path) -> int:
    """Returns the size of what it wrote."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        site = work / "build" / "python"
        copy_tree(Path(thaw.__file__).parent, site / "thaw")
        copy_tree(ROOT / "tests", work / "tests", ("__pycache__", "*.cc"))
        shutil.copy(ROOT / "pyproject.toml", work)
        copy_python(work / "python", site)
        copy_libraries(work)
        with tarfile.open(folder / "check.tar.gz", "w:gz", compresslevel=4) as archive:
            archive.add(work, ".")
    (folder / "run").write_text(RUN_SCRIPT)
    (folder / "run").chmod(0o755)
    return (folder / "check.tar.gz").stat().st_size + len(RUN_SCRIPT)


def main() -> int:
    parser = argparse.ArgumentParser("tools/gpu_check", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "gpu_check")
    folder = parser.parse_args().folder
    if not Path(thaw.__file__).with_name("libthaw_cuda.so").exists():
        print("This build has no CUDA module, so only `run --gpus sim:1` will work.")
    size = pack(folder)
    print(f"Packed {size / 1e6:.1f} MB. Copy {folder} to the GPU machine and start its `run`.")
    if size > LARGEST_FOLDER:
        print(f"That is over {LARGEST_FOLDER / 1e6:.0f} MB; build for fewer architectures.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
