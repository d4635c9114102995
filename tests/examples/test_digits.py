"""Each form of the example gives the transcript that TensorFlow gave."""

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
        [EXAMPLE / "demo.sh"],
        [sys.executable, EXAMPLE / "transcribe.py", *FILES],
        [PACKAGES.parent / "bin" / "transcribe", *FILES],
    ],
    ids=["command", "python", "c++"],
)
def test_transcript(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    assert "three one four one five nine" in subprocess.check_output(command, text=True)
