#!/usr/bin/env python3
"""Runs clang-tidy on the C++ of some folders, or of all, using the configured build.

Most of clang-tidy's time goes to other projects' headers, so the files of a folder are checked
as one batch. A batch that passed is not checked again until one of its inputs changes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "thaw" / "clang-tidy"

INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
CLASH = re.compile(r"error: .*(redefinition|ambiguous|conflicting types|cannot be overloaded)")
EXTRA_FLAGS = (
    "-Wno-unknown-warning-option",
    "-Wold-style-cast",  # google-readability-casting misreads templates in clang-tidy 14.
    "-DHWY_COMPILE_ONLY_STATIC",  # Otherwise Highway includes a file once for each target.
)


@dataclass(frozen=True)
class Batch:
    folder: Path
    flags: tuple[str, ...]
    files: tuple[Path, ...]


def clang_flags(command: str) -> tuple[str, ...]:
    """The flags that change what the code means; the rest may be unknown to Clang."""
    flags: list[str] = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-I", "-D", "-U", "-std=", "-W")) and word != "-Werror":
            flags.append(word)
    return (*flags, *EXTRA_FLAGS)


def find_batches(build: Path, folders: list[Path]) -> list[Batch]:
    groups: dict[tuple[Path, tuple[str, ...]], set[Path]] = defaultdict(set)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        is_wanted = any(file.is_relative_to(folder) for folder in folders)
        # The simulated GPU compiles the .cu files as C++, and that is how they are checked.
        is_cxx = file.suffix == ".cc" or "-x c++ " in entry["command"]
        if is_wanted and is_cxx and not file.is_relative_to(build):
            groups[file.parent, clang_flags(entry["command"])].add(file)
    return [Batch(*key, tuple(sorted(files))) for key, files in groups.items()]


@functools.cache
def tool_version() -> bytes:
    return subprocess.check_output(["clang-tidy", "--version"]).splitlines()[0]


def own_headers(batch: Batch) -> list[Path]:
    """Highway's -inl.h files make sense only where a source file includes them."""
    return sorted(path for path in batch.folder.glob("*.h") if not path.name.endswith("-inl.h"))


def fingerprint(batch: Batch) -> str:
    """A hash of all that the project contributes to the result, wherever it is checked out."""
    search = [Path(flag[2:]) for flag in batch.flags if flag.startswith("-I")]
    contents: dict[Path, bytes] = {}
    pending = [CONFIG, Path(__file__).resolve(), *batch.files, *own_headers(batch)]
    while pending:
        path = pending.pop()
        if path in contents or not path.is_file():
            continue
        contents[path] = path.read_bytes()
        for name in INCLUDE.findall(contents[path]):
            pending += [(base / name.decode()).resolve() for base in (path.parent, *search)]
    digest = hashlib.sha256(tool_version())
    digest.update(repr((batch, sorted(contents))).replace(str(ROOT), "").encode())
    for path in sorted(contents):
        digest.update(hashlib.sha256(contents[path]).digest())
    return digest.hexdigest()


def run_clang_tidy(batch: Batch) -> str:
    """Returns the findings."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as source:
        source.writelines(f'#include "{path}"\n' for path in [*batch.files, *own_headers(batch)])
        source.flush()
        options = [f"--config-file={CONFIG}", f"--header-filter=^{re.escape(str(batch.folder))}/"]
        done = subprocess.run(
            ["clang-tidy", "--quiet", *options, source.name, "--", *batch.flags],
            capture_output=True,
            text=True,
            errors="replace",
        )
    if done.returncode == 0:
        return ""
    return done.stdout or done.stderr or f"clang-tidy ended with status {done.returncode}\n"


def check(batch: Batch) -> str:
    passed = CACHE / fingerprint(batch)
    if passed.exists():
        return ""
    findings = run_clang_tidy(batch)
    clash = CLASH.search(findings)
    if clash and len(batch.files) > 1:
        print(f"{batch.folder}: checking file by file, which is slow: {clash[0]}", flush=True)
        findings = "".join(check(Batch(batch.folder, batch.flags, (f,))) for f in batch.files)
    if not findings:
        CACHE.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if not (args.build / "compile_commands.json").exists():
        parser.error(f"{args.build} is not configured; run `cmake --preset release`")
    batches = find_batches(args.build.resolve(), [folder.resolve() for folder in args.folders])
    if not batches:
        parser.error("the build compiles no C++ in those folders")

    failures = 0
    with ThreadPoolExecutor(args.jobs) as pool:
        for findings in pool.map(check, batches):
            print(findings.replace(f"{ROOT}/", ""), end="", flush=True)
            failures += bool(findings)
    print(f"clang-tidy: {len(batches) - failures} of {len(batches)} batches are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
