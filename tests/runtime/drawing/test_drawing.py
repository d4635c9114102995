"""The data of thaw.draw, its DOT, and the command."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import thaw
from tests.support.diagnosis import GPU, kernel, partial
from tests.support.drawing import (
    AWKWARD_BYTES_SHOWN,
    AWKWARD_NAMES,
    awkward_graph,
    two_device_graph,
)
from tests.support.fixtures import FORMATS
from tests.support.graphs import GraphBuilder

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"


def by_name(drawing):
    return {node["name"]: node for node in drawing["nodes"]}


def tensor_names(drawing, tensors):
    return [f"{drawing['nodes'][node]['name']}:{port}" for node, port in tensors]


def test_devices_and_reasons_are_those_of_a_session():
    graph = two_device_graph().graph()
    session = thaw.Session(graph, gpus="sim:1", optimize=False)
    session.run("head/y:0", {"x:0": np.ones((1, 3), np.float32)})
    nodes = by_name(thaw.draw(graph, gpus="sim:1"))
    assert set(session.placement().values()) == {"CPU:0", "GPU:0"}
    for name, device in session.placement().items():
        assert nodes[name]["device"] == device
        assert nodes[name]["reason"] == session.placement_reasons()[name]
    assert nodes["head/y"]["outputs"] == ["float32[?,2]"]
    assert nodes["net/product"]["attrs"]["transpose_a"] == "false"


def test_copies_are_the_edges_between_memories():
    drawing = thaw.draw(two_device_graph().graph(), gpus="sim:1")
    copies = [(*tensor_names(drawing, [copy["tensor"]]), copy["to"]) for copy in drawing["copies"]]
    assert copies == [("x:0", "GPU:0"), ("net/product:0", "CPU:0"), ("net/tanh:0", "GPU:0")]
    assert thaw.draw(two_device_graph().graph(), gpus="none")["copies"] == []


def test_a_saver_does_not_hold_a_signatures_variables_on_the_cpu():
    drawing = thaw.draw(thaw.load(FORMATS / "keras3_export"), gpus="sim:1")
    reads = [
        node["device"]
        for node in drawing["nodes"]
        if node["op"] == "ReadVariableOp"
        and node["function"]
        and "_traced_" not in node["function"]
    ]
    assert set(reads) == {"GPU:0"}


def test_a_fetch_prunes():
    graph = two_device_graph().graph()
    assert list(by_name(thaw.draw(graph, fetches="net/product:0"))) == ["x", "net/w", "net/product"]
    with pytest.raises(thaw.Error, match="net/produce"):
        thaw.draw(graph, fetches="net/produce:0")


def test_each_call_has_its_own_copy_of_a_function():
    g = GraphBuilder()
    with g.function("f", {"a": np.float32}) as f:
        _, index = f.op("Unique", f.inputs[0], name="unique")
        f.returns(f.op("Neg", index, name="neg"))
    x = g.placeholder("x", np.float32)
    g.call(f, x, name="one")
    g.call(f, x, name="two")
    drawing = thaw.draw(g.graph(), gpus="none")
    nodes = by_name(drawing)
    for call in ("one", "two"):
        assert tensor_names(drawing, nodes[f"{call}/f/a"]["inputs"]) == ["x:0"]
        assert tensor_names(drawing, nodes[f"{call}/f/neg"]["inputs"]) == [f"{call}/f/unique:1"]
        assert tensor_names(drawing, nodes[call]["results"]) == [f"{call}/f/neg:0"]
        assert nodes[f"{call}/f/neg"]["device"] == "CPU:0"


def test_a_table_places_and_judges():
    g = GraphBuilder()
    g.op("Neg", g.op("Abs", g.const(1.0), name="abs", device=GPU), name="neg", device=GPU)
    drawing = thaw.draw(g.graph(), kernels=partial(kernel("Neg"), gpus=1))
    (finding,) = drawing["findings"]
    assert finding["cause"] == "other_device"
    assert [drawing["nodes"][node]["name"] for node in finding["nodes"]] == ["neg"]
    assert [by_name(drawing)[name]["device"] for name in ("abs", "neg")] == ["GPU:0", "CPU:0"]


def test_graphs_that_cannot_run_are_drawn():
    g = GraphBuilder()
    g.node("Neg", g.node("Mystery", name="unknown"), name="neg", T=np.float32)
    drawing = thaw.draw(g.graph(), gpus="sim:1")
    assert [node["device"] for node in drawing["nodes"]] == ["", "GPU:0"]
    assert [(each["cause"], each["nodes"]) for each in drawing["findings"]] == [("unknown_op", [0])]

    g.node("Neg", "b", name="a", T=np.float32)
    g.node("Neg", "a", name="b", T=np.float32)
    drawing = thaw.draw(g.graph())
    assert tensor_names(drawing, by_name(drawing)["a"]["inputs"]) == ["b:0"]
    assert "cycle" in drawing["findings"][0]["why"]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_names_as_text(tmp_path):
    def texts(g):
        thaw.draw(g.graph(), tmp_path / "g.dot", gpus="sim:1")
        done = subprocess.run(["dot", "-Tsvg", tmp_path / "g.dot"], capture_output=True, check=True)
        assert done.stderr == b""
        return [text.text for text in ElementTree.fromstring(done.stdout).iterfind(".//{*}text")]

    shown = texts(awkward_graph())
    assert set(AWKWARD_NAMES) <= set(shown)
    assert any(AWKWARD_BYTES_SHOWN in text for text in shown)
    assert {"net", "Tanh on CPU:0", "GPU:0 to CPU:0"} <= set(texts(two_device_graph()))


def test_the_command(tmp_path):
    def draw(*words):
        return subprocess.run(
            [COMMAND, "draw", *words], capture_output=True, text=True, cwd=tmp_path, timeout=60
        )

    text = two_device_graph().text()
    model = tmp_path / "model.pbtxt"
    model.write_text(text)
    assert draw(model, "--out", "g.html").stdout == "Wrote g.html: 6 nodes, 0 errors, 0 notes.\n"
    assert (tmp_path / "g.html").read_text().startswith("<!DOCTYPE html>")
    data = json.loads(draw(model, "--json", "--gpus", "sim:1").stdout)
    assert data == thaw.draw(thaw.load(model), gpus="sim:1")
    assert draw(model).returncode == draw(model, "--out", "g.png").returncode == 2

    (tmp_path / "link.html").symlink_to(model)
    refused = draw(model, "--out", "link.html")
    assert refused.returncode == 1 and "one of the files that are read" in refused.stderr
    assert model.read_text() == text
