"""What goes wrong on one rank stops them all, and loses no checkpoint."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder
from tests.support.ranks import COMMAND, finish, needs_mpi, start, train, values_in
from tests.support.training import add_variable, regression, regression_data, weights_of

pytestmark = needs_mpi

FOLDER = ["--loss=loss", "--data=batches", "--checkpoint-dir=run"]
FILE = ["--loss=loss", "--data=data.npz", "--batch-size=8", "--checkpoint-dir=run"]


@pytest.fixture(autouse=True)
def with_a_model_and_data(in_a_folder_of_its_own):
    Path("model.pbtxt").write_text(regression().text())
    np.savez("data", **regression_data(20))
    Path("batches").mkdir()
    for i in range(12):
        np.savez(f"batches/{i:02}", **regression_data(seed=i))


def saved_steps():
    return sorted(int(file.stem.split("-")[1]) for file in Path("run").glob("step-*.index"))


def ranks_of(launcher):
    """The launcher's own children, once they have saved."""
    deadline = time.monotonic() + 60
    while len(saved_steps()) < 2:
        assert launcher.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    lists = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return sorted(int(pid) for children in lists for pid in children.read_text().split())


@pytest.mark.parametrize(("before", "after"), [(2, 4), (4, 2)])
def test_a_run_resumes_with_other_ranks_after_one_is_killed(before, after):
    flags = [*FILE, "--learning-rate=0.0001"]
    launcher = start([before, "model.pbtxt", *flags, "--steps=1000000000", "--save-every=5"])
    try:
        os.kill(ranks_of(launcher)[-1], signal.SIGKILL)
    finally:
        finish(launcher, status=128 + signal.SIGKILL)
    steps = saved_steps()[-1] + 4
    assert "resuming" in train(after, *flags, f"--steps={steps}")
    options = {"batch_size": 8, "steps": steps, "learning_rate": 1e-4, "progress": False}
    alone = thaw.train(regression().graph(), "data.npz", loss="loss", **options)
    for name, want in weights_of(alone.session).items():
        np.testing.assert_allclose(values_in("run", [name])[name], want, atol=2e-6)


def test_a_signal_to_one_rank_stops_all_and_saves():
    launcher = start([2, "model.pbtxt", *FILE, "--steps=1000000000", "--save-every=50"])
    try:
        os.kill(ranks_of(launcher)[-1], signal.SIGTERM)
    finally:
        printed = finish(launcher)
    assert f"stopped after step {saved_steps()[-1]}; the same command resumes" in printed


def test_ranks_that_differ_refuse_to_start():
    Path("other.pbtxt").write_text(regression(noisy=True).text())
    printed = finish(start([2, "model.pbtxt", *FILE], [1, "other.pbtxt", *FILE]), status=1)
    assert printed.count("error: rank 2 loaded a different model than rank 0") == 1
    other_flags = [1, "model.pbtxt", *FILE, "--steps=9"]
    printed = finish(start([1, "model.pbtxt", *FILE], other_flags), status=1)
    assert "rank 1 has other flags" in printed
    printed = finish(start([1, "model.pbtxt", *FILE], [1, "missing.pb", *FILE]), status=1)
    assert "error: rank 1: " in printed and "missing.pb" in printed
    assert not saved_steps()


def test_a_batch_that_one_rank_cannot_read():
    Path("batches/06.npz").write_text("not an archive")
    printed = train(4, *FOLDER, status=1)
    assert "error: rank 2: " in printed and "06.npz" in printed
    assert saved_steps() == [1]


def test_an_error_in_the_middle_of_one_ranks_step():
    data = regression_data()
    np.savez("batches/05", x=data["x"], y=data["y"][:7])
    printed = train(2, *FOLDER, status=1)
    assert "error: rank 1: step 3 (batches/05.npz): node " in printed
    assert saved_steps() == [2]


@pytest.mark.parametrize("flags", [[], ["--check-numerics"]])
def test_a_nan_names_its_rank(flags):
    data = regression_data()
    data["x"][3] = np.nan
    np.savez("batches/07", **data)
    printed = train(4, *FOLDER, "--save-every=1", *flags, status=1)
    assert "error: rank 3: step 2 (batches/07.npz)" in printed and "NaN" in printed
    assert saved_steps() == [1]


def test_a_nan_in_a_gradient_alone_names_its_rank():
    g = GraphBuilder()
    scaled = g.op("Mul", add_variable(g, "w", np.float32([1]))[1], g.placeholder("x", np.float32))
    g.op("Mean", g.op("Sqrt", scaled), 0, name="loss")
    Path("model.pbtxt").write_text(g.text())
    np.savez("data", x=np.float32([1, 2, 3, 0]))
    assert "error: rank 1: step 1 (batch 0): by step 1, 'w' holds NaN" in train(2, *FILE, status=1)


def test_an_update_that_depends_on_one_ranks_data_is_refused():
    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    mean = g.op("Mean", x, 0)
    taken = g.op("Switch", mean, g.op("Greater", g.op("Cast", g.op("Size", x), DstT=np.int64), 1))[
        1
    ]
    w = add_variable(g, "w", np.float32(1))[0]
    g.op("ApplyGradientDescent", w, 0.1, taken, name="train")
    Path("model.pbtxt").write_text(g.text())
    np.savez("data", x=np.float32([1, 2, 3]))
    printed = train(2, "--train-op=train", "--data=data.npz", status=1)
    assert "the ranks cannot share the update of node 'train'" in printed


def test_a_launcher_of_another_mpi_is_refused():
    env = os.environ | {"PMI_SIZE": "2", "OMPI_MCA_ess_singleton_isolated": "1"}
    command = [COMMAND, "train", "model.pbtxt", *FILE]
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=100)
    assert done.returncode == 1
    assert "2 processes were launched, but Open MPI sees 1" in done.stderr
