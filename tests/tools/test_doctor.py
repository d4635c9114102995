"""`thaw doctor`, run as a user runs it."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.diagnosis import kernel, partial
from tests.support.fixtures import FORMATS
from tests.support.graphs import GraphBuilder

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
AGAINST_THE_PHONE = ("doctor", "model.pbtxt", "--kernels", "phone.json")


@pytest.fixture(autouse=True)
def model_and_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    g = GraphBuilder()
    for i in range(40):
        g.op("Neg", g.const(i, np.int64), name=f"y{i}")
    Path("model.pbtxt").write_text(g.text())
    table = partial(kernel("Neg", T="int32"), name="a \x1b[2Jphone")
    Path("phone.json").write_text(json.dumps(table), encoding="utf-16")


def thaw_says(*words, status=0):
    done = subprocess.run([COMMAND, *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stdout


def test_the_report_is_short_and_the_json_complete():
    text = thaw_says(*AGAINST_THE_PHONE, status=1)
    assert text.startswith("error: Neg has no CPU kernel for T=int64 (40 nodes)")
    assert len(text.splitlines()) < 15 and "\x1b" not in text
    assert text == f"{thaw.doctor(thaw.load('model.pbtxt'), kernels='phone.json')}\n"
    report = json.loads(thaw_says(*AGAINST_THE_PHONE, "--json", status=1))
    assert not report["ok"] and len(report["findings"][0]["nodes"]) == 40
    assert "(40 nodes)" not in thaw_says(*AGAINST_THE_PHONE, "--fetch", "y1", status=1)


def test_a_fix_is_listed_and_replaces_no_input():
    assert "could lose" in thaw_says(*AGAINST_THE_PHONE, "--fix", "fixed.pb")
    thaw_says("doctor", "fixed.pb", "--kernels", "phone.json")
    for name in ["./model.pbtxt", "phone.json"]:
        before = Path(name).read_bytes()
        thaw_says(*AGAINST_THE_PHONE, "--fix", name, status=1)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        (),
        ("--from-log", "a", "--fix", "b"),
        ("m", "--from-log", "a", "--kernels", "b"),
        ("m", "--fix", ""),
    ],
)
def test_wrong_calls(words):
    thaw_says("doctor", *words, status=2)


def test_colour_on_a_terminal():
    reader, terminal = pty.openpty()
    subprocess.run(
        [COMMAND, *AGAINST_THE_PHONE], stdout=terminal, env={"TERM": "xterm"}, timeout=60
    )
    assert os.read(reader, 100).startswith(b"\x1b[1;31merror:\x1b[0m Neg")
    os.close(reader)
    os.close(terminal)


def test_thaws_own_table_round_trips():
    Path("own.json").write_text(thaw_says("kernels", "--json"))
    rows = json.loads(Path("own.json").read_text())["kernels"]
    assert any(row["device"] == "GPU" and row["host_memory"] for row in rows)
    for model in ["model.pbtxt", FORMATS / "tf1", FORMATS / "tf2"]:
        thaw_says("doctor", model, "--kernels", "own.json")


def test_the_table_of_an_installed_tensorflow():
    pytest.importorskip("tensorflow")
    table = subprocess.check_output([sys.executable, "-m", "thaw.tensorflow_kernels"], timeout=120)
    assert thaw.doctor(thaw.load(FORMATS / "tf2"), kernels=table).ok
