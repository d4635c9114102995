"""`thaw profile`, and the checks of `thaw run` and `thaw train`, as a user runs them."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.gpu import GPU
from tests.support.training import regression, regression_data, same_bits, weights_of

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
TRAIN = ("train", "my model", "--loss=loss", "--data=steps.npz", "--learning-rate=0.0123456789")
NAN_MODEL = Path(__file__).parents[3] / "shared" / "fixtures" / "nan"


def batches():
    """The 11th overflows, so their numbers must not sort as text."""
    return [
        regression_data(seed=i) | {"scale": np.float32(3e38 if i == 10 else 1)} for i in range(12)
    ]


@pytest.fixture(autouse=True)
def model_and_steps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my model").write_text(regression().text())
    np.savez("steps", **{f"step{i}/{k}": v for i, b in enumerate(batches()) for k, v in b.items()})
    np.savez("bad", **batches()[10])


def thaw_command(*args, status=0):
    done = subprocess.run([COMMAND, *args], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


def assert_replays(first):
    replay = shlex.split(first.stderr.split("To replay it: ")[1].splitlines()[0])
    again = thaw_command(*replay[1:], "--json", status=1)
    assert json.loads(again.stdout) == json.loads(first.stdout)
    saved = np.load("replay/node_inputs.npz")
    assert len(saved) == len(json.loads(first.stdout)["origin"]["inputs"])
    assert all(np.isfinite(value).all() for value in saved.values())


def test_training_stops_with_the_last_good_step_saved_and_a_replay():
    flags = ("--check-numerics", "--checkpoint-dir=run", "--save-replay=replay", "--json")
    done = thaw_command(*TRAIN, *flags, status=1)
    assert "step 11 (the arrays 'step10/*')" in done.stderr and "the 11th step" in done.stderr
    assert json.loads(done.stdout)["step"] == 11
    assert_replays(done)
    assert "new or empty folder" in thaw_command(*TRAIN, *flags, status=1).stderr

    graph = thaw.load("my model")
    saved = thaw.Session(graph)
    saved.restore("run")
    options = {"loss": "loss", "learning_rate": 0.0123456789, "progress": False}
    good = thaw.train(graph, batches(), steps=10, optimize=False, **options)
    assert same_bits(weights_of(saved), weights_of(good.session))
    with pytest.raises(thaw.NumericsError) as caught:
        thaw.train(graph, batches(), check_numerics=True, **options)
    assert caught.value.report.step == 11


def test_a_run_is_replayed():
    flags = ("--feeds=bad.npz", "--check-numerics", "--save-replay=replay", "--json")
    done = thaw_command("run", "my model", "--fetch=loss", *flags, status=1)
    assert json.loads(done.stdout)["origin"]["node"] == "loss"
    assert_replays(done)


def test_a_run_that_passes_a_check_prints_its_results():
    run = ("run", "my model", "--fetch=output", "--feeds=bad.npz", f"--gpus={GPU}")
    for flag, verdict in (("--check-numerics", "No NaN"), ("--compare-devices", "none diverges")):
        done = thaw_command(*run, flag)
        assert done.stdout.startswith("output") and verdict in done.stderr
        assert json.loads(thaw_command(*run, flag, "--json").stdout)["ok"]


@pytest.mark.skipif(not NAN_MODEL.exists(), reason="needs the fixtures")
def test_a_nan_that_is_masked_in_the_loss_but_not_in_the_gradient():
    flags = ("--train-op=train", f"--data={NAN_MODEL}/feeds.npz", "--check-numerics", "--json")
    report = json.loads(thaw_command("train", NAN_MODEL / "train.pb", *flags, status=1).stdout)
    origin = report["origin"]
    assert (report["step"], origin["node"]) == (3, "encoder/norm/Sqrt")
    assert (origin["element"], origin["count"]) == ([1, 3, 0], 2)


def test_profile_makes_up_feeds():
    Path("fixed").write_text(regression(rows=7).text())
    for model, flags, rows in (("my model", ["--shape=x=5,3"], 5), ("fixed", [], 7)):
        done = thaw_command("profile", model, "--fetch=output", "--runs=2", "--json", *flags)
        flops = [row["flops"] for row in json.loads(done.stdout)["ops"] if row["op"] == "MatMul"]
        assert flops == [2 * rows * 3 * 2]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["profile", "m", "--shape=x=2,-1"], "is not a size"),
        (["profile", "m", "--runs=0"], "at least 1"),
        (["run", "m", "--save-replay=d"], "needs --check-numerics"),
        (["run", "m", "--check-numerics", "--compare-devices"], "either"),
    ],
)
def test_wrong_calls(args, message):
    assert message in thaw_command(*args, status=2).stderr
