"""SavedModels and MetaGraphs that TensorFlow wrote."""

import re
import shutil

import pytest
from numpy.testing import assert_array_equal

import thaw
from tests.support.fixtures import FORMATS, copy_of, ramp
from tests.support.graphs import raises


def serve(path, inputs, key="serving_default"):
    return thaw.Session(thaw.load(path)).run_signature(key, inputs)


def check_tf1_model(path):
    session = thaw.Session(thaw.load(path))
    assert session.run_signature("serving_default", {"x": [2]})["y"] == [6]
    index, count = session.run(["index:0", "count:0"], {"word:0": ["two", "one", "six"]})
    assert_array_equal(index, [2, 1, -1])
    assert_array_equal(count, [0, 7, 0])


def edit_text_model(tmp_path, pattern, replacement):
    path = copy_of("tf1_text", tmp_path) / "saved_model.pbtxt"
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.DOTALL)
    assert count > 0
    path.write_text(text)
    return path


@pytest.mark.parametrize("name", ["tf1", "tf1/", "tf1/saved_model.pb", "tf1_text"])
def test_tf1_restores_variables_and_tables_and_reads_its_assets(name):
    check_tf1_model(f"{FORMATS}/{name}")


def test_a_relative_path_survives_a_change_of_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(FORMATS / "tf1")
    graph = thaw.load("saved_model.pb")
    monkeypatch.chdir(tmp_path)
    assert thaw.Session(graph).run("y:0", {"x:0": [1]}) == [3]


def test_tables_start_without_an_init_op(tmp_path):
    check_tf1_model(edit_text_model(tmp_path, "saved_model_main_op", "forgotten"))


def test_the_legacy_init_op(tmp_path):
    path = edit_text_model(tmp_path, '"table_initializer"', '"forgotten"')
    path.write_text(path.read_text().replace("saved_model_main_op", "legacy_init_op"))
    check_tf1_model(path)


def test_text_may_spell_out_an_asset(tmp_path):
    spelled = """[type.googleapis.com/tensorflow.AssetFileDef] {
        tensor_info { name: "asset_path:0" } filename: "words.txt" } }
        value { [type.googleapis.com/other.Type] { any: 1 }"""
    path = edit_text_model(tmp_path, r'type_url: "[^"]*"\s*value: "[^\n]*"', spelled)
    check_tf1_model(path)


def test_an_asset_stays_inside_the_folder(tmp_path):
    folder = copy_of("tf1", tmp_path)
    (folder / "assets/words.txt").rename(tmp_path / "private.txt")
    (folder / "assets/words.txt").symlink_to(tmp_path / "private.txt")
    with raises("PERMISSION_DENIED", "words.txt"):
        thaw.Session(thaw.load(folder))


def test_tags():
    assert thaw.load(FORMATS / "tf1", ["gpu", "train"]).signatures == {}
    assert set(thaw.load(FORMATS / "tf1").signatures) == {"serving_default", "sparse"}
    with raises("NOT_FOUND", r"\[train\]; choose from \[serve\], \[gpu,train\]"):
        thaw.load(FORMATS / "tf1", ["train"])


def test_sparse_and_ragged_tensors_are_their_components():
    sparse = {"s/indices": [[0, 1]], "s/values": [5], "s/dense_shape": [1, 4]}
    assert serve(FORMATS / "tf1", sparse, "sparse")["v"] == [5]
    rows = serve(FORMATS / "tf2", {"x": [4, 5, 6]}, "ragged")
    assert_array_equal(rows["rows/values"], [4, 5, 6])
    assert_array_equal(rows["rows/row_splits_0"], [0, 1, 3])


def test_tf2_keeps_variables_of_one_name_apart():
    assert serve(FORMATS / "tf2", {"x": [10]})["y"] == [25]
    assert set(thaw.load(FORMATS / "tf2").signatures) == {"serving_default", "ragged"}


@pytest.mark.parametrize(("name", "key"), [("keras3_export", "x"), ("keras3_save", "inputs")])
def test_keras3(name, key):
    (y,) = serve(FORMATS / name, {key: ramp(2, 3)}).values()
    assert_array_equal(y, ramp(2, 3) @ ramp(3, 2) + ramp(2))


def test_a_serving_folder_stands_for_its_highest_version(tmp_path):
    shutil.copytree(FORMATS / "tf1", tmp_path / "9")
    shutil.copytree(FORMATS / "tf2", tmp_path / "10")
    (tmp_path / "11").mkdir()  # Still being written.
    assert serve(tmp_path, {"x": [10]})["y"] == [25]


def test_a_saved_model_without_its_weights(tmp_path):
    shutil.copy(FORMATS / "tf2/saved_model.pb", tmp_path)
    graph = thaw.load(tmp_path)
    with raises("NOT_FOUND", "lacks its weights"):
        thaw.Session(graph)


def test_a_model_from_memory_waits_for_a_checkpoint():
    session = thaw.Session(thaw.load((FORMATS / "tf2/saved_model.pb").read_bytes()))
    with raises("FAILED_PRECONDITION"):
        session.run_signature("serving_default", {"x": [10]})
    session.restore(FORMATS / "tf2")
    assert session.run_signature("serving_default", {"x": [10]})["y"] == [25]


def test_a_model_from_memory_has_no_assets():
    graph = thaw.load((FORMATS / "tf1/saved_model.pb").read_bytes())
    with raises("FAILED_PRECONDITION", "assets/words.txt.*load it from its folder"):
        thaw.Session(graph)
