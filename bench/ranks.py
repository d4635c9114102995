"""Times `thaw train` on one rank and on several, each of one thread, with a folder of batches."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

COMMAND = Path(__file__).resolve().parents[1] / "build" / "bin" / "thaw"
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
FEW_STEPS = 5


def write_batches(workload: Path, folder: Path, count: int = 16) -> None:
    rng = np.random.default_rng(0)
    feeds = dict(np.load(workload / "feeds.npz"))
    for i in range(count):
        batch = {name: rng.permutation(value) for name, value in feeds.items()}
        np.savez(folder / f"{i:02}", allow_pickle=False, **batch)


def train(workload: Path, batches: Path, ranks: int, steps: int) -> tuple[float, str]:
    """The seconds that the whole command takes, and its notes."""
    command: list[str | Path] = ["mpirun", "-n", str(ranks), COMMAND, "train"]
    command += [workload / "graph.pb", "--train-op=train", "--loss=output", "--data", batches]
    command += [f"--steps={steps}", "--threads=1", "--gpus=none"]
    started = time.perf_counter()
    done = subprocess.run(
        command, env=os.environ | AS_ROOT, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - started, done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path, help="such as WORK/deepspeech_train")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    seconds: dict[int, list[float]] = {1: [], args.ranks: []}
    with tempfile.TemporaryDirectory() as scratch:
        batches = Path(scratch)
        write_batches(args.workload, batches)
        for _ in range(args.rounds):
            for ranks, own in seconds.items():
                start_up, notes = train(args.workload, batches, ranks, FEW_STEPS)
                whole = train(args.workload, batches, ranks, FEW_STEPS + args.steps)[0]
                own.append((whole - start_up) / args.steps)
    alone, together = (statistics.median(own) for own in seconds.values())
    print(*re.findall(r"each sends .*", notes))
    print(f"one rank: {1e3 * alone:.1f} ms a step; {args.ranks} ranks: {1e3 * together:.1f} ms")
    print(f"throughput: {args.ranks * alone / together:.2f} times that of one")


if __name__ == "__main__":
    main()
