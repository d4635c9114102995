"""A parser answers or refuses a mutated file, and what its fuzz target demands holds."""

import contextlib
import random
import subprocess

import pytest

import thaw
from tests.fuzz.parsers.fields import Mutator
from tests.fuzz.parsers.seeds import SEEDS, write_inputs
from tests.support.fixtures import copy_of
from tests.support.installed import BUILD

MUTANTS = 1000
EXTREMES = [b"\0", b"\x7f", b"\xff" * 4, b"\xff" * 8 + b"\x7f", b"\xff" * 9 + b"\1", b"9" * 19]


def mutated(seed, rng):
    data = bytearray(seed)
    for _ in range(rng.randint(1, 3)):
        start, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(EXTREMES), data[source : source + 16], b""])
        # Most changes keep the length, so that what follows them is still reached.
        replaced = rng.choices([len(new), 0, 1, len(data)], weights=[7, 1, 1, 1])[0]
        data[start : start + replaced] = new
    return data


@pytest.mark.parametrize("target", SEEDS)
def test_mutated_files(tmp_path, target):
    rng = random.Random(0)
    seeds = list(SEEDS[target]())
    write_inputs(tmp_path, seeds + [mutated(rng.choice(seeds), rng) for _ in range(MUTANTS)])
    command = [BUILD / "tests" / f"fuzz_{target}", "-runs=0", tmp_path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("tf1", {"x": [2]}), ("tf2", {"x": [2]}), ("keras3_export", {"x": [[1, 2, 3]]})],
)
def test_a_saved_model_with_one_wrong_field_runs_or_is_refused(tmp_path, name, inputs):
    path = copy_of(name, tmp_path) / "saved_model.pb"
    mutator, rng = Mutator(path.read_bytes()), random.Random(0)
    outcomes = set()
    for _ in range(100):
        path.write_bytes(mutator.mutant(rng))
        try:
            graph = thaw.load(path)
            with contextlib.suppress(thaw.Error):
                thaw.doctor(graph)
            thaw.Session(graph, threads=1).run_signature("serving_default", inputs)
            outcomes.add("OK")
        except thaw.Error as error:
            assert error.code != "INTERNAL", error
            outcomes.add(error.code)
    assert {"OK", "INVALID_ARGUMENT"} <= outcomes
