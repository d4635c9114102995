"""Trains the digit recogniser from its initial weights. It needs espeak-ng, and no TensorFlow."""

import argparse
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import thaw
from speech import Utterance, speak_many

HERE = Path(__file__).parent
BATCH = 12
NOISE = 0.3  # Added to the features while training, against learning them by heart.
# The share of the steps that has passed when each learning rate ends.
SCHEDULE = [(0.7, 4e-3), (0.9, 1e-3), (1.0, 2e-4)]


def padded(arrays: list[Any], **how: Any) -> Any:
    longest = max(len(array) for array in arrays)
    return np.stack(
        [np.pad(a, [(0, longest - len(a))] + [(0, 0)] * (np.ndim(a) - 1), **how) for a in arrays]
    )


def make_batches(graph: thaw.Graph, spoken: list[Utterance]) -> list[dict[str, Any]]:
    """The feeds for each batch, whose utterances are of like length."""
    spoken = sorted(spoken, key=lambda utterance: len(utterance.wav))
    batches = []
    with thaw.Session(graph) as session:
        for start in range(0, len(spoken), BATCH):
            group = spoken[start : start + BATCH]
            features = [session.run("features:0", {"wav:0": u.wav})[0] for u in group]
            batches.append(
                {
                    "features": padded(features, mode="edge"),
                    "lengths": [len(frames) for frames in features],
                    "labels": padded([u.digits for u in group], constant_values=-1),
                    "noise": NOISE,
                }
            )
    return batches


def train(graph: thaw.Graph, batches: list[dict[str, Any]], steps: int) -> thaw.Session:
    losses = []
    with tempfile.TemporaryDirectory() as folder:
        # Each call resumes where the last one saved.
        for share, rate in SCHEDULE:
            result = thaw.train(
                graph,
                batches,
                loss="loss",
                learning_rate=rate,
                clip_norm=5.0,
                steps=round(share * steps),
                checkpoint_dir=folder,
            )
            losses += result.losses
    print(f"the loss fell from {np.mean(losses[:10]):.3f} to {np.mean(losses[-10:]):.3f}")
    return result.session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utterances", type=int, default=900, help="how many to train on")
    parser.add_argument("--held-out", type=int, default=100, help="how many to test on")
    parser.add_argument("--steps", type=int, default=1500)
    args = parser.parse_args()

    rng = random.Random(2)
    graph = thaw.load(HERE / "untrained.pb")
    print(f"speaking {args.utterances} utterances", flush=True)
    batches = make_batches(graph, speak_many(args.utterances, rng))
    rng.shuffle(batches)

    start = time.monotonic()
    with train(graph, batches, args.steps) as session:
        print(f"{args.steps} steps took {time.monotonic() - start:.1f} s")
        held_out = speak_many(args.held_out, rng)
        right = sum(
            session.run("digits:0", {"wav:0": u.wav}).tolist() == u.digits for u in held_out
        )
        print(f"{right} of {len(held_out)} held-out utterances are transcribed without error")
        transcript = session.run("transcript:0", {"wav:0": (HERE / "spoken.wav").read_bytes()})
        print("spoken.wav:", transcript.decode())


if __name__ == "__main__":
    main()
