"""Ops answer or refuse whatever they are given: the fuzz target, on seeded random inputs."""

import os
import re
import subprocess

from tests.fuzz.ops.write_seeds import write_seeds
from tests.support.graphs import schemas
from tests.support.installed import BUILD

RUNS = 20_000


def test_random_programs(tmp_path):
    write_seeds(tmp_path)
    command = [BUILD / "tests" / "fuzz_ops", f"-runs={RUNS}", "-seed=1", "-max_len=32"]
    settings = {"THAW_FUZZ_SEEDS": str(tmp_path), "THAW_FUZZ_SHOW": "1"}
    done = subprocess.run(
        [*command, "-len_control=0"],
        cwd=tmp_path / "files",
        env=os.environ | settings,
        capture_output=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]

    # A fuzzer whose programs are all refused would show nothing.
    answered = [trial for trial in done.stdout.split("\n\n") if trial.endswith("=> OK")]
    ops = {op for trial in answered for op in re.findall(r"^step\d+ = (\w+)", trial, re.MULTILINE)}
    assert RUNS / 4 < len(answered) < RUNS * 0.9
    assert len(ops) > len(schemas()) * 0.75
