"""Each form of the example gives the transcript that TensorFlow gave, and its training learns."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import thaw

PACKAGES = Path(thaw.__file__).parents[1]
EXAMPLE = Path(__file__).parents[2] / "examples" / "digits"
FILES = [EXAMPLE / "digits.pb", EXAMPLE / "spoken.wav"]


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, EXAMPLE / "transcribe.py", *FILES],
        [PACKAGES.parent / "bin" / "transcribe", *FILES],
    ],
    ids=["python", "c++"],
)
def test_transcript(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    assert "three one four one five nine" in subprocess.check_output(command, text=True)


def test_the_demo_transcribes_and_then_trains(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    monkeypatch.setenv("PYTHON", sys.executable)
    shortened = ["--utterances=24", "--held-out=2", "--steps=120"]
    output = subprocess.check_output([EXAMPLE / "demo.sh", *shortened], text=True)
    transcribing, training = output.split("train.py")
    assert "three one four one five nine" in transcribing
    first, last = re.search(r"the loss fell from (\S+) to (\S+)", training).groups()
    assert float(last) < float(first) / 4
