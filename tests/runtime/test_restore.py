"""Restoring a session from a checkpoint, and running a graph's initialisers."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.fixtures import FORMATS, copy_of, flip_byte, ramp
from tests.support.graphs import GraphBuilder, raises

V2 = FORMATS / "v2/model"


def variable(g, name, shape, dtype=np.float32):
    return g.op("VariableV2", name=name, dtype=dtype, shape=shape)


def session_of(**shapes):
    g = GraphBuilder()
    for name, shape in shapes.items():
        variable(g, name, shape)
    return g.session()


def add_saver(g, target, key, spec="", change=lambda value: value):
    """The nodes that a tf.train.Saver would add for one variable."""
    path = g.const(b"model", name="save/Const")
    (value,) = g.op("RestoreV2", path, [key], [spec], dtypes=[target.dtype])
    assign = g.op("Assign", target, change(value), validate_shape=False)
    g.op("NoOp", name="save/restore_all", control=[assign])


@pytest.mark.parametrize(
    "name",
    [
        "v2",
        "v2/checkpoint",
        "v2/model",
        "v2/model.index",
        "v2/model.meta",
        "v2/model.data-00001-of-00002",
        "v1",
        "v1/model",
        "v1/model-00000-of-00002",
        "v1/model-?????-of-00002",
    ],
)
def test_names_of_a_checkpoint(name):
    session = session_of(float32=[2, 3], rows=[150, 2])  # They are in different shards.
    session.restore(FORMATS / name)
    assert_array_equal(session.run("float32:0"), ramp(2, 3))
    assert_array_equal(session.run("rows:0"), ramp(150, 2))


@pytest.mark.parametrize(
    "state", [None, "/home/trainer/run/model", r"C:\\run\\model", "deleted-100"]
)
def test_a_folder_that_has_moved(tmp_path, state):
    folder = copy_of("v2", tmp_path)
    (folder / "checkpoint").unlink()
    if state:
        (folder / "checkpoint").write_text(f'model_checkpoint_path: "{state}"\r\n')
    session = session_of(float32=[2, 3])
    session.restore(folder)
    assert_array_equal(session.run("float32:0"), ramp(2, 3))


def test_paths_that_name_no_single_checkpoint(tmp_path):
    session = session_of(float32=[2, 3])
    with raises("NOT_FOUND", "has no checkpoint"):
        session.restore(tmp_path)
    with raises("NOT_FOUND", "no checkpoint at .*modle.*its folder has .*v2/model"):
        session.restore(FORMATS / "v2/modle")
    for name in ("a.index", "b.index"):
        shutil.copy(FORMATS / "v2/model.index", tmp_path / name)
    with raises("INVALID_ARGUMENT", "several checkpoints"):
        session.restore(tmp_path)


def test_resource_variables_go_by_node_name_or_shared_name():
    g = GraphBuilder()
    reads = [
        g.op(
            "ReadVariableOp",
            g.op("VarHandleOp", dtype="int32", shape=[2, 3], **names),
            dtype="int32",
        )
        for names in ({"name": "int32", "shared_name": "a"}, {"shared_name": "int32"})
    ]
    session = g.session()
    session.restore(V2)
    assert_array_equal(session.run(reads), [ramp(2, 3)] * 2)


def test_names_find_the_keys_of_tensorflow_2():
    g = GraphBuilder()
    step = variable(g, "step", [], np.int32)
    session = g.session()
    session.restore(FORMATS / "tf2")
    assert session.run(step) == 9
    with raises("NOT_FOUND", "'v' is missing"):  # Two variables have that name.
        session_of(v=[]).restore(FORMATS / "tf2")


def test_parts_need_no_saver_and_may_be_cut_differently():
    session = session_of(**{"rows/part_0": [70, 2], "rows/part_1": [80, 2]})
    session.restore(V2)
    assert_array_equal(session.run("rows/part_1:0"), ramp(150, 2)[70:])
    with raises("NOT_FOUND", "rows/part_0"):
        session_of(**{"rows/part_0": [70, 2]}).restore(V2)


def test_a_saver_gives_the_keys_and_says_what_is_required():
    g = GraphBuilder()
    renamed = variable(g, "renamed", [2, 2])
    variable(g, "local", [])
    add_saver(g, renamed, b"columns", b"2 5 -:2,2")
    session = g.session()
    session.restore(V2)
    assert_array_equal(session.run(renamed), ramp(2, 5)[:, 2:4])
    with raises("FAILED_PRECONDITION", "local"):
        session.run("local:0")


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_saver_that_computes_is_run(version):
    g = GraphBuilder()
    w = variable(g, "w", [2, 5])
    add_saver(g, w, b"columns", b"", lambda value: g.op("Neg", value))
    session = g.session()
    session.restore(FORMATS / version)
    assert_array_equal(session.run(w), -ramp(2, 5))


def test_a_saver_that_gives_a_wrong_shape_is_undone():
    g = GraphBuilder()
    w = variable(g, "w", [2])
    g.op("Assign", w, np.float32([1, 2]), name="w/Assign")
    add_saver(g, w, b"columns", b"", lambda value: g.op("Neg", value))
    session = g.session()
    session.initialize()
    with raises("INVALID_ARGUMENT", r"'w' has shape \[2\] in the graph, but \[2,5\]"):
        session.restore(V2)
    assert_array_equal(session.run(w), [1, 2])


def test_lists_every_problem_and_changes_nothing():
    session = session_of(float32=[2, 3], colums=[2, 5], rows=[2, 150], int32=[2, 3])
    problems = [
        "3 variables",
        "'colums' is missing. Did you mean 'columns'",
        r"'rows' is float32\[2,150\] in the graph, but float32\[150,2\]",
        r"'int32' is float32\[2,3\] in the graph, but int32\[2,3\]",
    ]
    with raises("NOT_FOUND", ".*".join(problems)):
        session.restore(V2)
    with raises("FAILED_PRECONDITION"):
        session.run("float32:0")


def test_a_frozen_graph_has_nothing_to_restore():
    g = GraphBuilder()
    frozen = g.const(ramp(2, 3))
    add_saver(g, frozen, b"float32")
    with raises("FAILED_PRECONDITION", "frozen"):
        g.session().restore(V2)


SHARD = "model.data-00001-of-00002"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\n"


@pytest.mark.parametrize(
    ("name", "damage", "code", "message"),
    [
        (SHARD, lambda path: flip_byte(path, 500), "DATA_LOSS", "'rows'.*checksum"),
        (SHARD, lambda path: path.write_bytes(b"abc"), "DATA_LOSS", "truncated"),
        (SHARD, lambda path: path.write_text(LFS_POINTER), "DATA_LOSS", "git lfs pull"),
        (SHARD, lambda path: path.unlink(), "NOT_FOUND", SHARD),
        ("model.index", lambda path: flip_byte(path, 50), "DATA_LOSS", "model.index.*checksum"),
        ("model.index", lambda path: path.write_bytes(bytes(99)), "DATA_LOSS", "truncated"),
        ("model.index", lambda path: path.write_text(LFS_POINTER), "DATA_LOSS", "git lfs pull"),
        ("model.index", lambda path: path.unlink(), "NOT_FOUND", "lacks its file .*model.index"),
    ],
)
def test_a_damaged_checkpoint_changes_nothing(tmp_path, name, damage, code, message):
    folder = copy_of("v2", tmp_path)
    damage(folder / name)
    session = session_of(float32=[2, 3], rows=[150, 2])
    with raises(code, message):
        session.restore(folder / "model.data-00000-of-00002")
    with raises("FAILED_PRECONDITION"):
        session.run("float32:0")


def test_a_meta_graph_restores_its_mutable_table():
    session = thaw.Session(thaw.load(FORMATS / "tf1.meta"))
    session.restore(FORMATS / "tf1/variables/variables")
    assert session.run("count:0", {"word:0": ["one"]}) == [7]


def test_initializers_run_after_those_that_they_read():
    g = GraphBuilder()
    a, b, c = (variable(g, name, []) for name in "abc")
    g.op("Assign", a, g.op("AddV2", b, c), name="a/Assign")
    g.op("Assign", b, g.op("Neg", c), name="b/Assign")
    g.op("Assign", c, 99.0, name="update")
    g.op("NoOp", name="init", control=[g.op("Assign", c, 3.0)])
    session = g.session()
    session.initialize()
    assert session.run([a, b, c]) == [0, -3, 3]


def test_initializers_leave_values_and_feeds_alone():
    g = GraphBuilder()
    kept, fed = variable(g, "kept", []), variable(g, "fed", [])
    g.op("Assign", kept, 1.0, name="kept/Assign")
    g.op("Assign", fed, g.placeholder("x", np.float32), name="fed/Assign")
    update = g.op("Assign", kept, 2.0)
    session = g.session()
    session.run(update)
    session.initialize()
    assert session.run(kept) == 2
    with raises("FAILED_PRECONDITION", "fed"):
        session.run(fed)


def test_initializers_fill_tables_from_variables():
    g = GraphBuilder()
    values = variable(g, "values", [1], np.int64)
    g.op("Assign", values, np.int64([4]), name="values/Assign")
    table = g.op("HashTableV2", key_dtype="string", value_dtype="int64")
    g.op("InitializeTableV2", table, g.const([b"a"]), values)
    found = g.op("LookupTableFindV2", table, g.const([b"a", b"b"]), np.int64(-1))
    session = g.session()
    session.initialize()
    assert_array_equal(session.run(found), [4, -1])
