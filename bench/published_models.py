"""Times the published models of the conformance cases in thaw and in TensorFlow, in turns.

It runs in a Python that has both, and times the last step of each case that only fetches.
"""

import argparse
import importlib
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from scenarios import in_turns


def time_case(casefile: Any, runtimes: list[Any], path: Path, seconds: float) -> list[float] | None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        case = casefile.unpack(path, folder)
        steps = [step for step in case["steps"] if not {"error", "gradients"} & step.keys()]
        fetching = [step for step in steps if step.get("fetches") and not step.get("targets")]
        if not fetching or not case.get("replayable", True):
            return None

        def run(runtime: Any, step: dict[str, Any]) -> None:
            if "restore" in step:
                runtime.restore(folder / step["restore"])
            else:
                runtime.run(step.get("fetches", []), step.get("targets", []), step["feeds"])

        for runtime in runtimes:
            runtime.open(folder / case["model"], case)
            for step in steps:
                run(runtime, step)
        # Long turns, because each runtime's idle threads spin for a while and slow the other.
        times = [
            in_turns(partial(run, each, fetching[-1]), seconds=seconds / 2)[0] for each in runtimes
        ]
        for runtime in runtimes:
            runtime.close()
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conformance", type=Path, help="the folder that has cases/real")
    parser.add_argument("--only", default="*", metavar="GLOB")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each model")
    args = parser.parse_args()
    sys.path.append(str(args.conformance))
    casefile, adapters = map(importlib.import_module, ("casefile", "runtimes"))
    runtimes = [adapters.Thaw({"gpus": "none"}), adapters.TensorFlow({})]

    print("| model | thaw, ms | TensorFlow, ms | ratio |\n| --- | --- | --- | --- |")
    ratios = []
    for path in sorted((args.conformance / "cases" / "real").glob(f"{args.only}.case")):
        try:
            times = time_case(casefile, runtimes, path, args.seconds)
        except Exception as error:  # This TensorFlow lacks some ops of older ones.
            print(f"{path.stem}: {str(error)[:160]}", file=sys.stderr)
            continue
        if times:
            ours, theirs = times
            ratios.append(theirs / ours)
            print(f"| {path.stem} | {1e3 * ours:.3g} | {1e3 * theirs:.3g} | {ratios[-1]:.2f} |")
    print(
        f"\n{len(ratios)} models: least {min(ratios):.2f}, median {statistics.median(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
