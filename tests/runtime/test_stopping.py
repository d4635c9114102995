"""Timeouts, Ctrl-C and cancel: each ends an endless loop, and leaves the session fit for use."""

import contextlib
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.control_flow import while_loop
from tests.support.graphs import GraphBuilder, raises
from tests.support.training import add_variable, regression, regression_data, same_bits, weights_of

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
NEVER = 2**62


def count_to(g, limit, name="count"):
    (count,) = while_loop(
        g,
        lambda frame, i: g.op("Less", i, frame(limit)),
        lambda frame, i: [g.op("AddV2", i, frame(np.int64(1)))],
        [g.const(0, np.int64)],
    )
    return g.op("Identity", count, name=name)


def counting():
    g = GraphBuilder()
    count_to(g, g.placeholder("limit", np.int64))
    return g


@contextlib.contextmanager
def interrupted(repeats=False):
    """By the processor's time, so that on a busy machine too the endless part has begun."""
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.4, 0.4 if repeats else 0)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@pytest.mark.parametrize(
    "options", [{}, {"optimize": False}, {"gpus": "sim:1"}, {"check_numerics": True}], ids=str
)
def test_a_timeout_ends_a_loop(options):
    session = counting().session(timeout=0.05, **options)
    for _ in range(3):  # With a GPU, the second run is the rehearsal of a recording.
        started = time.monotonic()
        with raises("DEADLINE_EXCEEDED", r"in loop 'loop_\d+'.*timeout of 0.05 s"):
            session.run("count:0", {"limit": NEVER})
        assert time.monotonic() - started >= 0.05
    assert session.run("count:0", {"limit": 100}, timeout=float("inf")) == 100


def test_a_loop_with_no_kernel_ends_too():
    g = GraphBuilder()
    (y,) = while_loop(g, lambda _, go: go, lambda _, go: [go], [g.placeholder("go", bool)])
    with raises("DEADLINE_EXCEEDED"):
        g.session().run(y, {"go": True}, timeout=0.01)


def slow_step():
    """Products for tens of milliseconds, and as many again between the updates of `a` and `b`."""
    g = GraphBuilder()
    y = x = g.placeholder("x", np.float32)
    for name in "ab":
        for _ in range(80):
            y = g.op("MatMul", y, x)
        update = g.op("AssignAdd", add_variable(g, name, np.float32(0))[0], 1.0)
        y = g.op("Identity", y, control=[update], name=f"after_{name}")
    session = g.session(threads=1, gpus="none")  # A GPU would have it all queued at once.
    session.initialize()
    return session, {"x": np.eye(400, dtype=np.float32)}


def test_a_run_stops_between_nodes_but_not_between_updates():
    session, feeds = slow_step()
    outcomes = []
    for timeout in 1e-4 * 1.5 ** np.arange(40):
        with contextlib.suppress(thaw.Error):
            session.run("after_b:0", feeds, timeout=timeout)
        outcomes.append(session.run(["a:0", "b:0"]))
        if outcomes[-1][1] > 0:
            break
    assert all(a == b for a, b in outcomes)
    assert (outcomes[0], outcomes[-1]) == ([0, 0], [1, 1])


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "1"])
def test_a_timeout_is_a_positive_number(timeout):
    with raises("INVALID_ARGUMENT", "timeout must be a"):
        counting().session(timeout=timeout)
    with raises("INVALID_ARGUMENT", "timeout must be a"):
        counting().session().run("count:0", {"limit": 1}, timeout=timeout)


def test_ctrl_c_ends_a_loop():
    session = counting().session()
    with interrupted():
        session.run("count:0", {"limit": NEVER})
    with interrupted():
        thaw.profile(session, "count:0", {"limit": NEVER})
    assert session.run("count:0", {"limit": 100}) == 100


def test_ctrl_c_ends_an_initializer(tmp_path):
    g = GraphBuilder()
    variable = g.op("VariableV2", dtype=np.int64, shape=(), name="v")
    g.op("Assign", variable, count_to(g, g.const(NEVER, np.int64)), name="v/Assign")
    with interrupted():
        g.session().initialize()
    with interrupted():
        thaw.export(g.graph(), tmp_path / "frozen.pb", "v:0")
    assert not list(tmp_path.iterdir())


def test_a_handler_that_returns_lets_the_run_go_on():
    session, seen = counting().session(), []
    previous = signal.signal(
        signal.SIGALRM, lambda *_: seen.append(session.run("count:0", {"limit": 7}))
    )
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with raises("DEADLINE_EXCEEDED"):
        session.run("count:0", {"limit": NEVER}, timeout=0.5)
    signal.signal(signal.SIGALRM, previous)
    assert seen == [7]


def test_cancel_ends_the_runs_of_other_threads():
    session = counting().session()
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(session.run, "count:0", {"limit": NEVER}) for _ in range(3)]
        while wait(runs, timeout=0.15).not_done:
            session.cancel()
    assert [run.exception().code for run in runs] == ["CANCELLED"] * 3
    assert session.run("count:0", {"limit": 100}) == 100


def test_the_command_has_a_timeout(tmp_path):
    (tmp_path / "model.pbtxt").write_text(counting().text())
    command = [COMMAND, "run", tmp_path / "model.pbtxt", f"--feed=limit={NEVER}", "--fetch=count"]
    for timeout, status, message in [("0.05", 1, "timeout of 0.05 s"), ("0", 2, "positive")]:
        done = subprocess.run(
            [*command, f"--timeout={timeout}"], capture_output=True, text=True, timeout=60
        )
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def stalling_model(writes_first=False):
    """Its loss `stalled` has random numbers, and counts to the feed `limit` after drawing them."""
    g = regression(noisy=True)
    before = ["loss"]
    if writes_first:
        before.append(g.op("AssignAdd", add_variable(g, "runs", np.int32(0))[0], 1))
    limit = g.op("Identity", g.placeholder("limit", np.int64), control=before)
    g.op("Identity", "loss:0", T=np.float32, control=[count_to(g, limit)], name="stalled")
    return g.text().replace(
        '"RandomUniform"', '"RandomUniform" attr { key: "seed" value { i: 7 } }'
    )


def batches(*limits):
    return [{**regression_data(seed=i), "limit": np.int64(n)} for i, n in enumerate(limits)]


def train(limits, writes_first=False, **options):
    graph = thaw.load(stalling_model(writes_first).encode())
    return thaw.train(graph, batches(*limits), loss="stalled", check_memory=False, **options)


def check_resumes_after_two_steps(folder):
    assert [file.stem for file in folder.glob("*.index")] == ["step-2"]
    resumed = train([1] * 4, checkpoint_dir=folder)
    assert len(resumed.losses) == 2
    assert same_bits(weights_of(resumed.session), weights_of(train([1] * 4).session))


def test_an_endless_step_is_given_up_and_the_earlier_ones_saved(tmp_path):
    with interrupted():
        train([1, 1, NEVER], checkpoint_dir=tmp_path)
    check_resumes_after_two_steps(tmp_path)


def test_a_step_that_times_out_saves_the_earlier_ones(tmp_path):
    with raises("DEADLINE_EXCEEDED", "step 3.*The last checkpoint is .*step-2"):
        train([1, 1, NEVER], checkpoint_dir=tmp_path, timeout=1)
    check_resumes_after_two_steps(tmp_path)


def test_an_endless_validation_is_given_up(tmp_path):
    with interrupted():
        train([1, 1], validation_data=batches(NEVER), checkpoint_dir=tmp_path)
    check_resumes_after_two_steps(tmp_path)


def test_half_a_step_is_never_saved(tmp_path):
    options = {"writes_first": True, "checkpoint_dir": tmp_path}
    with raises("DEADLINE_EXCEEDED"):
        train([1, 1, NEVER], timeout=0.3, **options)
    with interrupted(repeats=True):
        train([1, 1, NEVER], **options)
    assert not list(tmp_path.glob("*.index"))


@pytest.mark.parametrize("program", [[COMMAND], [sys.executable, "-m", "thaw"]], ids=["c", "pip"])
def test_ctrl_c_ends_an_endless_step_of_the_command(program, tmp_path):
    (tmp_path / "model.pbtxt").write_text(stalling_model())
    (tmp_path / "data").mkdir()
    for i, batch in enumerate(batches(1, 1, NEVER)):
        np.savez(tmp_path / "data" / str(i), **batch)
    flags = ["--loss=stalled", "--data=data", "--checkpoint-dir=run", "--save-every=2"]
    with subprocess.Popen([*program, "train", "model.pbtxt", *flags], cwd=tmp_path) as process:
        try:
            while not (tmp_path / "run" / "checkpoint").exists() and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    check_resumes_after_two_steps(tmp_path / "run")
