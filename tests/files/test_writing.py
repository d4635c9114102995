"""Every file that the command writes is whole, or is what it was before."""

import resource
import signal
import stat
from pathlib import Path

import numpy as np
import pytest

from tests.support.checkpoints import graph_of, random, write_checkpoint
from tests.support.files import run_thaw

WEIGHTS = {"w": random(100)}
READ = "graph.pbtxt --fetch w --checkpoint start/model"


@pytest.fixture(autouse=True)
def model(in_a_scratch_folder):
    Path("graph.pbtxt").write_text(graph_of(WEIGHTS, initial=0).text())
    write_checkpoint(Path("start/model"), WEIGHTS)
    Path("out").mkdir()


def outputs():
    """Apart from what a kill may leave beside them."""
    files = (path for path in Path("out").iterdir() if not path.name.startswith(".thaw-"))
    return {path.name: path.read_bytes() for path in files if path.suffix != ".partial"}


@pytest.mark.parametrize(
    "line",
    [
        f"run {READ} --out out/a.npy",
        f"run {READ} --out out/a.npz",
        f"export {READ} --out out/a.pb",
        f"profile {READ} --runs 1 --trace out/a.json",
        "draw graph.pbtxt --out out/a.html",
        "doctor graph.pbtxt --fix out/a.pb",
        "checkpoint convert graph.pbtxt start/model --out out/a",
    ],
    ids=lambda line: line.split()[0],
)
@pytest.mark.parametrize("fault", ["full disk", "kill"])
def test_a_write_that_fails_leaves_the_old_file(line, fault):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fault == "kill" else signal.SIG_IGN)

    run_thaw(*line.split())
    before = outputs()
    status = -signal.SIGXFSZ if fault == "kill" else 1
    run_thaw(*line.split(), status=status, preexec_fn=limit_files)
    assert before and outputs() == before
    assert fault == "kill" or len(list(Path("out").iterdir())) == len(before)


def test_a_private_file_stays_private():
    path = Path("out/a.npy")
    path.touch(0o600)
    run_thaw(*f"run {READ} --out {path}".split())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    np.testing.assert_array_equal(np.load(path), WEIGHTS["w"])
