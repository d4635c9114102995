"""What a model names stays inside its folder, and what it spells does not steer a terminal."""

import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.checkpoints import graph_of, write_checkpoint
from tests.support.files import run_thaw
from tests.support.fixtures import FORMATS, copy_of
from tests.support.graphs import GraphBuilder, raises, run_op
from tests.support.models import write_saved_model

SHARD = "variables/variables.data-00000-of-00001"


def move_and_link(path, folder="private"):
    Path(folder).mkdir(exist_ok=True)
    path.symlink_to(path.rename(Path(folder, path.name).absolute()))


def session_in_folder(g, **options):
    Path("model/graph.pbtxt").write_text(g.text())
    return thaw.Session(thaw.load("model/graph.pbtxt"), **options)


@pytest.fixture
def neighbours():
    """The folders `model`, with links of each kind, and `model-private`."""
    for folder in ("model", "model-private"):
        Path(folder, "sub").mkdir(parents=True)
        Path(folder, "words").write_text(folder)
        write_checkpoint(Path(folder, "weights"), {"w": np.float32(len(folder))})
    Path("model/out").symlink_to("../model-private")
    Path("model/deep").symlink_to("../model-private/sub")
    Path("model/here").symlink_to("sub/..")
    Path("model/loop").symlink_to("loop")


def read_file(g, folder):
    return g.op("ReadFile", f"{folder}/words".encode())


def read_vocabulary(g, folder):
    table = g.op("HashTableV2", key_dtype="int64", value_dtype="string")
    path = f"{folder}/words".encode()
    fill = g.op("InitializeTableFromTextFileV2", table, path, key_index=-1, value_index=-2)
    return g.op("LookupTableFindV2", table, np.int64(0), b"", control=[fill])


def read_weights(g, folder):
    return g.op("RestoreV2", f"{folder}/weights".encode(), [b"w"], [b""], dtypes=["float32"])[0]


@pytest.mark.parametrize("read", [read_file, read_vocabulary, read_weights])
@pytest.mark.parametrize(
    "folder",
    [
        "model-private",
        "../model-private",
        "model/../model-private",
        "out",
        "deep/..",
        "absent/../out",
        "words/../out",
        "here/out",
    ],
)
def test_an_op_reads_outside_only_where_the_caller_allows(neighbours, read, folder):
    g = GraphBuilder()
    inside, outside = read(g, "here"), read(g, Path("model", folder).absolute())
    if folder.startswith("model"):
        outside = read(g, Path(folder).absolute())
    session = session_in_folder(g)
    assert session.run(inside) in (b"model", 5)
    with raises("PERMISSION_DENIED", "outside the model's folder and the allowed paths"):
        session.run(outside)
    allowed = session_in_folder(g, allowed_paths=["model-private"])
    assert allowed.run(outside) in (b"model-private", 13)


@pytest.mark.parametrize("name", ["out/words", "absent/../out/words", "loop", "../../../words"])
def test_relative_names_are_held_too(neighbours, name):
    g = GraphBuilder()
    contents = g.op("ReadFile", name.encode())
    with raises("PERMISSION_DENIED"):
        session_in_folder(g).run(contents)


@pytest.mark.parametrize("name", ["dangling", "absent/../out/new", "out/new"])
def test_an_op_does_not_write_through_a_link(neighbours, name):
    Path("model/dangling").symlink_to("../model-private/new")
    path = str(Path("model").absolute() / name)
    g = GraphBuilder()
    ops = [
        g.op("PrintV2", b"line", output_stream=f"file://{path}"),
        g.op("Save", path.encode(), [b"w"], [np.float32(1)]),
        g.op("SaveV2", path.encode(), [b"w"], [b""], [np.float32(1)]),
    ]
    session = session_in_folder(g, allowed_paths=["model"])
    for op in ops:
        with raises("PERMISSION_DENIED"):
            session.run(op)
    assert not list(Path("model-private").glob("new*"))


@pytest.mark.parametrize("part", ["assets", "variables", "variables/variables.index", SHARD])
def test_a_link_out_of_a_saved_model_needs_allowing(tmp_path, part):
    move_and_link(copy_of("tf1", tmp_path) / part)
    graph = thaw.load("tf1")
    with raises("PERMISSION_DENIED", "leads to '.*private"):
        thaw.Session(graph)
    assert thaw.Session(graph, allowed_paths=["private"]).run("y:0", {"x:0": [1]}) == [3]
    assert "outside the model's folder" in run_thaw("run", "tf1", "--feed", "x=[1]", status=1)
    run_thaw("run", "tf1", "--feed", "x=[1]", "--allow-path", "private")
    assert "serving_default" in run_thaw("inspect", "tf1")


def test_an_export_takes_no_weights_from_outside(tmp_path):
    move_and_link(copy_of("tf2", tmp_path) / SHARD)
    with raises("PERMISSION_DENIED"):
        thaw.export(thaw.load("tf2"), "frozen.pb")
    thaw.export(thaw.load("tf2"), "frozen.pb", allowed_paths=["private"])
    assert Path("frozen.pb").exists()


def test_the_name_of_an_asset_cannot_climb_out(tmp_path):
    path = copy_of("tf1_text", tmp_path) / "saved_model.pbtxt"
    Path("w.t").write_text("secret")
    # As long as the real name, which stands in a serialized message.
    path.write_text(path.read_text().replace("words.txt", "../../w.t"))
    with raises("PERMISSION_DENIED", "w.t"):
        thaw.Session(thaw.load(path))


@pytest.mark.parametrize("part", ["assets/words.txt", SHARD])
def test_a_pipe_in_a_model_is_not_waited_for(tmp_path, part):
    path = copy_of("tf1", tmp_path) / part
    path.unlink()
    os.mkfifo(path)
    assert "is a pipe" in run_thaw("run", "tf1", "--feed", "x=[1]", status=1)


@pytest.mark.parametrize(
    ("name", "shard"),
    [
        ("v2", "model.data-00001-of-00002"),
        ("v2/model", "model.data-00001-of-00002"),
        ("v2", "model.index"),
        ("v1/model", "model-00001-of-00002"),
    ],
)
def test_the_shards_of_a_named_checkpoint_stay_in_its_folder(tmp_path, name, shard):
    move_and_link(copy_of(name[:2], tmp_path) / shard)
    g = graph_of({"rows": np.zeros((150, 2), np.float32)})
    with raises("PERMISSION_DENIED", f"{shard}' leads out"):
        g.session().restore(name)
    session = g.session(allowed_paths=["private"])
    session.restore(name)
    assert session.run("rows:0")[-1, -1] == 299


def test_a_named_checkpoint_may_be_all_links_into_one_folder(tmp_path):
    for path in list(copy_of("v2", tmp_path).iterdir()):
        move_and_link(path, "cache")
    assert "rows" in run_thaw("checkpoint", "list", "v2/model")


@pytest.mark.parametrize("latest", ["../private/model", "link/model", "{}/private/model"])
def test_the_list_of_a_folders_checkpoints_cannot_lead_out(tmp_path, latest):
    shutil.copytree(FORMATS / "v2", "private")
    Path("run").mkdir()
    Path("run/link").symlink_to("../private")
    Path("run/checkpoint").write_text(f'model_checkpoint_path: "{latest.format(tmp_path)}"')
    assert "outside its folder" in run_thaw("checkpoint", "list", "run", status=1)


NASTY = "é\x1b[2J\x07\r\x9b\u202e"


def assert_harmless(printed):
    assert printed.replace("\n", "").isprintable(), ascii(printed)


def nasty_graphs():
    """Each has the characters in another place that a message may quote, and a node `y`."""
    graphs = [GraphBuilder() for _ in range(8)]
    graphs[0].node("NoOp", name="y", control=[NASTY])
    graphs[1].op("Neg", 1.0, name="y", device=NASTY)
    graphs[2].op("Neg", 1.0, name="y", **{NASTY: 1})
    graphs[3].op("CheckNumerics", np.float32("nan"), name="y", message=NASTY)
    graphs[4].op("ReadFile", NASTY.encode(), name="y")
    graphs[5].node(NASTY, name="y")
    graphs[6].node("NoOp", name=NASTY)
    g = graphs[7]
    with g.function(NASTY, {NASTY: np.float32}) as f:
        f.returns(f.op("Log", f.inputs[0]))
    g.op("Identity", g.op("PartitionedCall", [np.float32(-1)], f=f)[0], name="y")
    return graphs


@pytest.mark.parametrize("g", nasty_graphs())
def test_no_message_or_report_has_control_characters(g):
    Path("graph.pbtxt").write_text(g.text())
    fetch = ["--fetch", "y"]
    for command, *flags in [
        ["inspect"],
        ["doctor"],
        ["memory", *fetch],
        ["profile", *fetch, "--runs=1"],
        ["run", *fetch, "--placement"],
        ["run", *fetch, "--check-numerics", "--strict-placement"],
        ["export", *fetch, "--out", "frozen.pb"],
        ["train", "--loss", "y", "--steps=1"],
    ]:
        assert_harmless(run_thaw(command, "graph.pbtxt", *flags, status=None))

    for attempt in (
        lambda: g.session(strict_placement=True, check_numerics=True).run("y:0"),
        lambda: thaw.profile(g.session(), "y:0", runs=1),
        lambda: thaw.doctor(g.graph()),
        lambda: thaw.memory(g.graph(), "y:0"),
    ):
        try:
            result = attempt()
        except thaw.Error as error:
            result = error
        assert_harmless(f"{result} {result!r}")


def test_a_name_with_control_characters_is_refused():
    with raises("INVALID_ARGUMENT", "node number 1 is not printable"):
        nasty_graphs()[6].graph()


def test_python_escapes_the_keys_of_signatures_and_checkpoints(tmp_path):
    g = graph_of({"w": np.float32([1])})
    graph = thaw.load(write_saved_model(Path("model"), g, {NASTY: ({}, {})}))
    with raises("NOT_FOUND", r"é\\x1b\[2J\\x07\\x0d\\xc2\\x9b\\xe2\\x80\\xae"):
        thaw.Session(graph).run_signature("other", {})

    keys = [NASTY.encode(), b"w"]
    options = {"allowed_paths": [tmp_path]}
    run_op("SaveV2", b"saved", keys, [b"", b""], [np.float32([1])] * 2, options=options)
    assert_harmless(run_thaw("checkpoint", "list", "saved"))
    assert_harmless(run_thaw("checkpoint", "diff", "model", "saved", status=None))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        g.session().restore("saved", rules=[])
    assert_harmless("".join(str(each.message) for each in caught))


def test_what_a_graph_prints_is_escaped(capfd):
    run_op("PrintV2", b"a\tb\n\x1b[2J\xff", output_stream="stdout")
    run_op("Print", 1, [2], message="\x1b]0;title\x07")
    assert capfd.readouterr() == ("a\tb\n\\x1b[2J\\xff\n", "\\x1b]0;title\\x07[2]\n")
