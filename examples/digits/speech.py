"""Synthetic recordings of spoken digits. It needs espeak-ng."""

import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
ACCENTS = ["en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029"]
VOICES = ["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4"]


@dataclass
class Utterance:
    digits: list[int]
    wav: bytes


def _choose_style(digits: list[int], rng: random.Random) -> list[str]:
    """The arguments for espeak-ng."""
    text = " ".join(WORDS[digit] + rng.choice(["", "", "", ","]) for digit in digits)
    voice = f"{rng.choice(ACCENTS)}+{rng.choice(VOICES)}"
    speed, pitch, volume = rng.randint(130, 200), rng.randint(25, 75), rng.randint(50, 130)
    return ["-v", voice, "-s", str(speed), "-p", str(pitch), "-a", str(volume), text]


def _record(digits: list[int], style: list[str]) -> Utterance:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-w", file.name, *style], check=True)
        return Utterance(digits, Path(file.name).read_bytes())


def speak(digits: list[int], rng: random.Random) -> Utterance:
    return _record(digits, _choose_style(digits, rng))


def speak_many(count: int, rng: random.Random) -> list[Utterance]:
    """Each has one to six digits."""
    numbers, styles = [], []
    for _ in range(count):
        numbers.append(rng.choices(range(10), k=rng.randint(1, 6)))
        styles.append(_choose_style(numbers[-1], rng))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(_record, numbers, styles))
