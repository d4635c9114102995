"""Runs `thaw train` under mpirun, in the current folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import thaw

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
# Only the transports within one machine, whose start takes far less time.
MPIRUN = ["mpirun", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "^tcp,openib,ofi,uct"]
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}

needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun") or not (COMMAND.parents[1] / "lib" / "libthaw_mpi.so").exists(),
    reason="needs Open MPI",
)


def start(*programs, env=None):
    """Each program is a number of ranks, and then the arguments of `thaw train`."""
    command = list(MPIRUN)
    for ranks, *flags in programs:
        command += ["-n", str(ranks), COMMAND, "train", *flags, ":"]
    return subprocess.Popen(
        command[:-1],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | ENVIRONMENT | (env or {}),
    )


def finish(process, status=0):
    """Returns all that it printed."""
    try:
        printed = "".join(process.communicate(timeout=100))
    finally:
        process.terminate()
    assert process.returncode == status, printed
    return printed


def train(ranks, *flags, status=0, env=None):
    return finish(start([ranks, "model.pbtxt", *flags], env=env), status)


def values_in(checkpoint, names):
    session = thaw.Session(thaw.load("model.pbtxt"), gpus="none")
    session.restore(checkpoint)
    return session.run({name: f"{name}/read:0" for name in names})
