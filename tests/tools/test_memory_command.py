"""`thaw memory`, run as a user runs it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.fixtures import FORMATS
from tests.support.training import regression

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.pbtxt").write_text(regression().text())


def thaw_ends(*words, status=0):
    done = subprocess.run([COMMAND, *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


def test_the_report_fits_a_screen_and_agrees_with_the_json():
    words = ("memory", "model.pbtxt", "--loss", "loss", "--shape", "x=1000,3", "--limit", "1MiB")
    text = thaw_ends(*words).stdout
    report = json.loads(thaw_ends(*words, "--json").stdout)
    assert len(text.splitlines()) <= 30 and "\x1b" not in text
    assert "y:0  float32[1000,2], assuming: axis 0 is the batch" in text
    assert f"the largest batch that fits is {report['largest'][0]['size']} " in text
    assert report["peak_bytes"] == max(device["peak_bytes"] for device in report["devices"])


def test_a_saved_model_needs_no_flags():
    done = thaw_ends("memory", FORMATS / "keras3_export", "--measure", "--gpus", "none", "--json")
    (host,) = json.loads(done.stdout)["devices"]
    assert host["uses"]["weights"] > 0 and host["measured_bytes"] >= host["uses"]["weights"] / 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--shape", "x"], 2, "NAME=D0,D1"),
        (["--shape", "x=?,3"], 2, "needs --limit"),
        (["--limit", "many"], 2, "not a size"),
        (["--optimizer", "sgd"], 2, "need --loss"),
        (["--shape", "z=1"], 1, "'z"),
        (["--shape", "x=1,4"], 1, "cannot have the shape"),
    ],
)
def test_wrong_calls(flags, status, message):
    assert message in thaw_ends("memory", "model.pbtxt", *flags, status=status).stderr


def test_train_names_the_file_that_does_not_fit():
    Path("data").mkdir()
    for name, rows in (("a", 2), ("b", 100_000), ("c", 2)):
        np.savez(f"data/{name}.npz", x=np.ones((rows, 3), "f"), y=np.ones((rows, 2), "f"))
    words = ("train", "model.pbtxt", "--loss", "loss", "--data", "data")
    words += ("--gpus", "sim:1,memory=1MiB")
    assert "the largest batch (data/b.npz) does not fit" in thaw_ends(*words, status=1).stderr
    thaw_ends(*words, "--no-memory-check", "--steps", "1")
