"""Counts how often a warm run of each workload in FOLDER asks for memory. It needs glibc."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import measure

RUNS = 10


def report(folder: Path) -> None:
    count = ctypes.CDLL(None).allocation_count
    print("| workload | allocations in a warm run |\n| --- | --- |")
    for spec in sorted(folder.glob("*/workload.json")):
        feeds = dict(np.load(spec.with_name("feeds.npz")))
        step = measure.thaw(spec.parent, json.loads(spec.read_text()), feeds, threads=2)
        counts = []
        for _ in range(2):
            before = count()
            for _ in range(RUNS):
                step()
            counts.append(count() - before)
        print(f"| {spec.parent.name} | {counts[-1] / RUNS:.0f} |", flush=True)


def main(folder: Path) -> None:
    if hasattr(ctypes.CDLL(None), "allocation_count"):
        return report(folder)
    with tempfile.TemporaryDirectory() as scratch:
        counter, source = f"{scratch}/counter.so", Path(__file__).with_name("count_allocations.cc")
        subprocess.run(["c++", "-O2", "-shared", "-fPIC", source, "-o", counter], check=True)
        environment = os.environ | {"LD_PRELOAD": counter}
        subprocess.run([sys.executable, __file__, folder], env=environment, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
