"""Builds a wheel that holds the shared libraries it needs, and prints its path.

It runs in an environment with requirements-dev.txt installed.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run_module(*arguments: str | Path) -> None:
    # auditwheel looks for patchelf on the PATH.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr, env={**os.environ, "PATH": path})


def only_entry(folder: Path, pattern: str = "*") -> Path:
    (entry,) = folder.glob(pattern)
    return entry


def add_notices(wheel: Path) -> None:
    """The licences of most bundled libraries ask that their notices go with them."""
    notices = only_entry(wheel, "*.dist-info") / "licenses"
    notices.mkdir(exist_ok=True)
    for library in wheel.glob("*.libs/*"):
        name = re.sub(r"-[0-9a-f]{8}\.so", ".so", library.name)  # Without auditwheel's hash.
        search = subprocess.getoutput(shlex.join(["dpkg-query", "--search", f"*/{name}"]))
        notice = Path("/usr/share/doc", search.partition(":")[0], "copyright")
        if notice.exists():
            shutil.copy(notice, notices / notice.parent.name)
        else:
            print(f"warning: found no licence to go with {name}", file=sys.stderr)


def make_wheel(out: Path, defines: list[str]) -> Path:
    settings = [f"--config-settings=cmake.define.{define}" for define in defines]
    with tempfile.TemporaryDirectory() as scratch:
        bare, bundled, unpacked, packed = (Path(scratch, str(step)) for step in range(4))
        run_module("pip", "wheel", "--no-deps", "--no-build-isolation", *settings, "-w", bare, ROOT)
        run_module("auditwheel", "repair", "-w", bundled, only_entry(bare))
        run_module("wheel", "unpack", "-d", unpacked, only_entry(bundled))
        add_notices(only_entry(unpacked))
        packed.mkdir()
        run_module("wheel", "pack", "-d", packed, only_entry(unpacked))
        out.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(only_entry(packed), out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the wheel's folder")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    try:
        print(make_wheel(arguments.out, arguments.defines))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[2]} failed, so there is no wheel")


if __name__ == "__main__":
    main()
