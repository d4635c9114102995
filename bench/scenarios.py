"""Times thaw against itself: other shapes, forms of a model, gradients and counts of threads.

It needs the graphs of workloads.py and variations.py, but no TensorFlow.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import thaw
from measure import Feeds, memory_mb

Step = Callable[[], object]
Row = tuple[str, float, float]  # What is timed, its time and that of its baseline, in seconds.


def seconds_of(step: Step) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def in_turns(*steps: Step, seconds: float = 1.5) -> list[float]:
    """The median time of each. Short turns keep a change in the machine's load out of the ratio."""
    times: list[list[float]] = [[] for _ in steps]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 6 or time.perf_counter() < deadline:
        for step, own in zip(steps, times):
            step()  # Brings its weights back into the cache.
            own += [seconds_of(step) for _ in range(2)]
    return [statistics.median(own) for own in times]


def runner(model: Path, feeds: Feeds, threads: int | None = None) -> Step:
    session = thaw.Session(thaw.load(model), threads=threads, gpus="none")
    return lambda: session.run("output:0", feeds)


def feeds_of(workload: Path) -> Feeds:
    return dict(np.load(workload / "feeds.npz"))


def random_feed(name: str, *shape: int) -> Feeds:
    return {name: np.random.default_rng(0).standard_normal(shape, np.float32)}


def changing_lengths(folder: Path) -> Iterator[Row]:
    session = thaw.Session(thaw.load(folder / "variations" / "speech.pb"), gpus="none")
    frames = random_feed("frames", 250, 8, 80)["frames"]

    def run(length: int) -> float:
        return seconds_of(lambda: session.run("output:0", {"frames": frames[:length]}))

    run(len(frames))
    resident = memory_mb("VmRSS")
    changing = fixed = 0.0
    for length in np.random.default_rng(0).permutation(range(50, 250)):
        first, _, third = (run(length) for _ in range(3))
        changing += first
        fixed += third
    growth = memory_mb("VmRSS") - resident
    yield f"200 speech batches of new lengths / repeated; memory {growth:+.1f} MB", changing, fixed


def own_gradients(folder: Path) -> Iterator[Row]:
    for workload in sorted(folder.glob("*_train")):
        graph, feeds = thaw.load(workload / "graph.pb"), feeds_of(workload)

        def per_step(own: bool, graph: thaw.Graph = graph, feeds: Feeds = feeds) -> float:
            def train(steps: int) -> object:
                optimizer, train_op = ("adam", None) if own else (None, "train")
                options = {"optimizer": optimizer, "train_op": train_op, "steps": steps}
                return thaw.train(graph, [feeds], loss="output:0", progress=False, **options)  # type: ignore[arg-type]

            # The difference leaves out compiling.
            return (seconds_of(lambda: train(14)) - seconds_of(lambda: train(4))) / 10

        own, exported = np.median([[per_step(True), per_step(False)] for _ in range(11)], axis=0)
        yield f"{workload.name}: thaw's gradients / the exported ones", own, exported


def saved_models(folder: Path) -> Iterator[Row]:
    for model in sorted((folder / "variations").glob("*/")):
        feeds = feeds_of(folder / model.name)
        saved, frozen = in_turns(
            runner(model, feeds), runner(folder / model.name / "graph.pb", feeds)
        )
        yield f"{model.name}: SavedModel / frozen", saved, frozen


def sizes(folder: Path) -> Iterator[Row]:
    cases = [
        ("mobilenet_v2", "batch 32", "image", (1, 224, 224, 3), (32, 224, 224, 3)),
        ("resnet50", "batch 32", "image", (1, 224, 224, 3), (32, 224, 224, 3)),
        ("speech", "batch 32", "frames", (100, 1, 80), (100, 32, 80)),
        ("speech", "length 1000", "frames", (100, 1, 80), (1000, 1, 80)),
    ]
    for name, what, feed, small, large in cases:
        model = folder / "variations" / f"{name}.pb"
        more, less = in_turns(*(runner(model, random_feed(feed, *s)) for s in (large, small)))
        yield (
            f"{name}: {what} / {what.split()[0]} {small[0] if 'length' in what else 1}",
            more,
            less,
        )


def threads(folder: Path) -> Iterator[Row]:
    for name in ("lstm_loop", "attention_decode", "mobilenet_v2", "resnet50", "bert_base"):
        model, feeds = folder / name / "graph.pb", feeds_of(folder / name)
        first, second = runner(model, feeds, 2), runner(model, feeds, 2)
        one, two = in_turns(runner(model, feeds, 1), first)
        yield f"{name}: one thread / two", one, two
        with ThreadPoolExecutor(2) as pool:
            shared = statistics.mean(pool.map(lambda step: in_turns(step)[0], (first, second)))
        yield f"{name}: two sessions of two threads at once / one alone", shared, two


SCENARIOS = {f.__name__: f for f in (changing_lengths, own_gradients, saved_models, sizes, threads)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(SCENARIOS)}")
    args = parser.parse_args()
    print("| this / that | this, ms | that, ms | ratio |\n| --- | --- | --- | --- |")
    for name in args.names or SCENARIOS:
        for what, this, that in SCENARIOS[name](args.folder):
            print(
                f"| {what} | {1e3 * this:.4g} | {1e3 * that:.4g} | {this / that:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
