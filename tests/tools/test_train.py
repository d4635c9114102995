"""`thaw train`, run as a user runs it, and stopped as a user or a scheduler stops it."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.training import regression, regression_data, same_bits, weights_of

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
TRAIN = [COMMAND, "train", "model.pbtxt", "--loss=loss", "--data=data.npz", "--batch-size=4"]
ENDLESS = "--steps=1000000000000"


@pytest.fixture(autouse=True)
def with_a_model_and_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    g = regression(noisy=True)
    # With a seed, so that two runs agree.
    Path("model.pbtxt").write_text(
        g.text().replace('"RandomUniform"', '"RandomUniform" attr { key: "seed" value { i: 7 } }')
    )
    np.savez("data", **regression_data())


def run(*flags, command=TRAIN, status=0):
    done = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


@contextlib.contextmanager
def running(*flags):
    """A run in the folder `run`, once it has taken a step."""
    command = [*TRAIN, ENDLESS, "--checkpoint-dir=run", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert any(b"  loss " in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def weights_in(checkpoint):
    session = thaw.Session(thaw.load("model.pbtxt"))
    session.restore(checkpoint)
    return weights_of(session)


def check_resumes_exactly():
    steps = 3 + max(int(file.stem.split("-")[1]) for file in Path("run").glob("step-*.index"))
    assert "resuming" in run(f"--steps={steps}", "--checkpoint-dir=run").stderr
    run(f"--steps={steps}", "--checkpoint-dir=whole")
    assert same_bits(weights_in("run"), weights_in("whole"))


def test_results_and_progress():
    done = run("--steps=6", "--checkpoint-dir=run", "--validation-data=data.npz")
    results = dict(line.split(": ") for line in done.stdout.splitlines())
    assert list(results) == ["steps", "loss", "validation loss", "checkpoint"]
    assert (results["steps"], results["checkpoint"]) == ("6", "run/step-6")
    assert "step 6/6  loss" in done.stderr
    assert "steps/s" in done.stderr
    assert "\x1b" not in done.stderr


def test_a_terminal_gets_a_bar():
    ours, theirs = os.openpty()
    subprocess.run([*TRAIN, "--steps=4"], stderr=theirs, check=True, env={"TERM": "xterm"})
    os.close(theirs)
    assert b"\r\x1b[K[================] step 4/4  loss" in os.read(ours, 4096)
    os.close(ours)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(number):
    with running() as process:
        process.send_signal(number)
        assert process.wait(60) == -number
        assert b"checkpoint: run/step-" in process.stdout.read()
    check_resumes_exactly()


def test_a_kill_at_any_moment_leaves_a_checkpoint():
    run("--steps=1", "--checkpoint-dir=run")
    for _ in range(12):
        with running("--save-every=1", "--keep=1"):  # Nearly all its time goes to saving.
            time.sleep(random.uniform(0, 0.02))
        assert all(np.isfinite(value).all() for value in weights_in("run").values())
    check_resumes_exactly()
    assert len(list(Path("run").glob("step-*.data*"))) <= 3


def test_two_runs_do_not_share_a_folder():
    with running():
        assert "another run" in run("--checkpoint-dir=run", status=1).stderr


def test_a_frozen_graph_is_tuned_and_frozen_again():
    Path("model.pbtxt").write_text(regression("constant").text())
    run("--unfreeze", "--steps=30", "--checkpoint-dir=run")
    export = [COMMAND, "export", "model.pbtxt", "--checkpoint=run", "--fetch=output"]
    run("--out=tuned.pb", command=export)
    tuned = thaw.train(
        thaw.load("model.pbtxt"), "data.npz", loss="loss", batch_size=4, steps=30, unfreeze=True
    )
    feeds = {"x:0": regression_data()["x"]}
    output = thaw.Session(thaw.load("tuned.pb")).run("output:0", feeds)
    np.testing.assert_allclose(output, tuned.session.run("output:0", feeds), rtol=1e-6)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--optimizer=adamw"], 2, "choose from"),
        (["--steps=-1"], 2, "negative"),
        (["--learning-rate=fast"], 2, "--learning-rate"),
        (["--train-op=loss", "--clip-norm=1"], 2, "its own optimiser"),
        (["--validation-data=none.npz"], 1, "none.npz"),
        (["--checkpoint-dir=data.npz"], 1, "as a folder"),
        (["--optimizer=sgd", "--learning-rate=1e30", "--steps=9"], 1, "the loss is"),
    ],
)
def test_refusals(flags, status, message):
    done = run(*flags, status=status)
    assert message in done.stderr
    assert done.stdout == ""
