"""Session.save: what it writes, and what is left when it is interrupted."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.checkpoints import graph_of, write_checkpoint
from tests.support.fixtures import FORMATS, copy_of, ramp
from tests.support.graphs import GraphBuilder, raises, run_op

FILES = ["checkpoint", "model.data-00000-of-00001", "model.index"]


def stored(prefix, key, dtype="float32"):
    options = {"allowed_paths": [prefix.parent]}
    inputs = bytes(prefix), [key.encode()], [b""]
    return run_op("RestoreV2", *inputs, dtypes=[dtype], options=options)[0]


def test_the_folder_names_its_latest_checkpoint(tmp_path):
    folder = tmp_path / "new" / "run"
    for step in (2, 1, 3, 1):
        write_checkpoint(folder / f"step-{step}", {"w": ramp(2) + step})
    moved = folder.rename(tmp_path / "moved")
    session = graph_of({"w": ramp(2)}).session()
    session.restore(moved)
    assert_array_equal(session.run("w:0"), ramp(2) + 1)
    listed = [line.split('"')[1] for line in (moved / "checkpoint").read_text().splitlines()]
    assert listed == ["step-1", "step-2", "step-3", "step-1"]


def test_the_keys_and_slices_of_a_saver(tmp_path):
    g = GraphBuilder()
    path = g.const(b"model", name="save/Const")
    assigns = []
    for start in (0, 2):
        part = g.op("VariableV2", name=f"part_{start}", dtype=np.float32, shape=(2,))
        g.op("Assign", part, ramp(2) + start, name=f"{part.node}/Assign")
        (value,) = g.op("RestoreV2", path, [b"w"], [b"4 %d,2" % start], dtypes=[np.float32])
        assigns.append(g.op("Assign", part, value))
    g.op("NoOp", name="save/restore_all", control=assigns)
    g.op("VariableV2", name="unset", dtype=np.float32, shape=())
    g.op("Assign", g.op("VariableV2", name="n", dtype=np.int32, shape=()), 3, name="n/Assign")
    session = g.session()
    with raises("FAILED_PRECONDITION", "no variable has a value"):
        session.save(tmp_path / "model")
    session.initialize()
    session.save(tmp_path / "model")
    assert_array_equal(stored(tmp_path / "model", "w"), ramp(4))
    assert stored(tmp_path / "model", "n", "int32") == 3
    for key in ("unset", "part_0"):
        with raises("NOT_FOUND"):
            stored(tmp_path / "model", key)


@pytest.mark.parametrize("name", ["tf2", "keras3_export", "keras3_save"])
def test_a_saved_model_takes_what_was_saved_as_its_variables(tmp_path, name):
    graph = thaw.load(FORMATS / name)
    session = thaw.Session(graph)
    folder = copy_of(name, tmp_path)
    shutil.rmtree(folder / "variables")
    session.save(folder / "variables/variables")
    objects = stored(folder / "variables/variables", "_CHECKPOINTABLE_OBJECT_GRAPH", "string")
    assert b"/.ATTRIBUTES/VARIABLE_VALUE" in np.asarray(objects, object).item()
    inputs = dict.fromkeys(graph.signatures["serving_default"].inputs, ramp(1, 3))
    if name == "tf2":
        inputs = {"x": ramp(3)}
    np.testing.assert_equal(
        thaw.Session(thaw.load(folder)).run_signature("serving_default", inputs),
        session.run_signature("serving_default", inputs),
    )


def test_a_table_that_the_saver_covers(tmp_path):
    thaw.Session(thaw.load(FORMATS / "tf1")).save(tmp_path / "model")
    assert sorted(os.listdir(tmp_path)) == FILES
    session = thaw.Session(thaw.load(FORMATS / "tf1.meta"))
    session.restore(tmp_path)
    assert session.run("count:0", {"word:0": [b"one", b"two"]}).tolist() == [7, 0]


def test_replacing_a_checkpoint_of_two_shards(tmp_path):
    folder = copy_of("v2", tmp_path)
    for value in (ramp(2), ramp(5)):
        write_checkpoint(folder / "model", {"w": value})
        assert sorted(os.listdir(folder)) == FILES
        assert_array_equal(stored(folder / "model", "w"), value)


def test_prefixes_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with raises("INVALID_ARGUMENT", "is a folder; a checkpoint needs a prefix"):
        write_checkpoint(tmp_path, {"w": ramp(2)})
    with raises("FAILED_PRECONDITION", "cannot write the checkpoint .*file/model"):
        write_checkpoint(tmp_path / "file/model", {"w": ramp(2)})


def test_writers_of_one_prefix_take_turns(tmp_path):
    def write(size):
        write_checkpoint(tmp_path / "model", {"w": np.full(size, size, np.float32)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(1, 25)))
    value = stored(tmp_path / "model", "w")
    assert set(value) == {value.size}
    assert sorted(os.listdir(tmp_path)) == FILES


# Run in a process of its own, which may fork and may lower its limits.
WRITER = """
import os, random, resource, signal, sys, time
import numpy as np
from tests.support.checkpoints import graph_of

g = graph_of({"a": np.zeros(1000, np.float32), "b" * 5000: np.zeros(10, np.float32)}, initial=0)
step = [g.op("AssignAdd", v, np.ones(n, np.float32)).node
        for v, n in zip(g.variables.values(), (1000, 10))]
session = g.session(threads=1)
session.initialize()
prefix = sys.argv[1] + "/model"
session.save(prefix)

def restored_steps():
    session.restore(sys.argv[1])
    (steps,) = set(np.concatenate(session.run(list(g.variables.values()))))
    return steps
"""

KILLS = """
for _ in range(60):
    before = restored_steps()
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        while True:
            session.run(step)
            session.save(prefix)
            os.write(writer, b".")
    os.close(writer)
    with open(reader, "rb", buffering=0) as saves:
        started = time.monotonic()
        assert saves.read(1)
        time.sleep(random.uniform(0, time.monotonic() - started))
        os.kill(child, signal.SIGKILL)
        os.wait()
        assert restored_steps() - before - len(saves.read()) in (1, 2)
session.save(prefix)
"""

FULL_DISK = """
session.run(step)
# The first limit stops the data, and the second the index.
for limit in (1000, 4500):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for target in (prefix, prefix + "-2"):
        try:
            session.save(target)
            sys.exit("it was saved")
        except Exception as error:
            assert "File too large" in str(error), error
assert restored_steps() == 0
"""


@pytest.mark.parametrize("trouble", [KILLS, FULL_DISK], ids=["kills", "full disk"])
def test_the_last_checkpoint_survives(tmp_path, trouble):
    paths = Path(thaw.__file__).parents[1], Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-B", "-c", WRITER + trouble, tmp_path],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert sorted(os.listdir(tmp_path)) == FILES
