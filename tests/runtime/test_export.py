"""thaw.export and `thaw export`."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.checkpoints import graph_of, write_checkpoint
from tests.support.control_flow import functional_while, while_loop
from tests.support.fixtures import FORMATS, copy_of, ramp
from tests.support.graphs import GraphBuilder, raises
from tests.support.models import affine, counter
from tests.support.training import START, add_variable, regression, regression_data
from tests.support.variables import KINDS

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
OUT = Path("frozen.pbtxt")
VARIABLE_OPS = {"VariableV2", "VarHandleOp", "ReadVariableOp"}

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported_ops():
    return set(re.findall(r'op: "(\w+)"', OUT.read_text()))


def run_exported(result, feeds=None):
    """The outputs, by the names that were asked for."""
    with thaw.Session(thaw.load(OUT)) as session:
        if result.initializer:
            session.run(result.initializer)
        return session.run(result.outputs, {result.inputs[k]: v for k, v in (feeds or {}).items()})


def export_with_initial_values(g, fetches, **options):
    """Returns the result, and the warnings as one text."""
    with pytest.warns(UserWarning, match="not a checkpoint|stays a variable") as caught:
        result = thaw.export(g.graph(), OUT, fetches, **options)
    return result, "\n".join(str(each.message) for each in caught)


def check_frozen(g, fetches, feeds=None):
    result, _ = export_with_initial_values(g, fetches)
    assert result.initializer is None
    assert not exported_ops() & VARIABLE_OPS
    assert "DT_RESOURCE" not in OUT.read_text()
    with g.session() as session:
        session.initialize()
        expected = session.run({fetch: fetch for fetch in fetches}, feeds)
    np.testing.assert_equal(run_exported(result, feeds), expected)


def read(owner, handle):
    return owner.op("ReadVariableOp", handle, dtype=np.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_come_from_the_checkpoint(tmp_path, kind):
    weights = {name: value + 1 for name, value in START.items()}
    write_checkpoint(tmp_path / "model", weights)
    result = thaw.export(regression(kind).graph(), OUT, "output", checkpoint=tmp_path)
    assert result == thaw.ExportResult({"x:0": "x:0"}, {"output": "output:0"}, None)
    assert exported_ops() == {"Placeholder", "Const", "Identity", "MatMul", "BiasAdd"}
    y = run_exported(result, {"x:0": ramp(2, 3)})["output"]
    assert_allclose(y, ramp(2, 3) @ weights["w"] + weights["b"], rtol=1e-6)


@pytest.mark.parametrize("name", ["tf1", "tf2", "keras3_export", "keras3_save"])
def test_saved_models(name):
    graph = thaw.load(FORMATS / name)
    (key,) = graph.signatures["serving_default"].inputs
    inputs = {key: ramp(1, 3) if "keras" in name else ramp(3)}
    result = thaw.export(graph, OUT)
    assert not exported_ops() & (VARIABLE_OPS | {"SaveV2", "RestoreV2"})
    expected = thaw.Session(graph).run_signature("serving_default", inputs)
    np.testing.assert_equal(run_exported(result, inputs), expected)


def test_tables_take_their_contents_along():
    result = thaw.export(thaw.load(FORMATS / "tf1"), OUT, ["index:0", "count:0"])
    assert result.initializer == "init_all_tables"
    assert "InitializeTableFromTextFileV2" not in exported_ops()
    feeds = {"word:0": [b"two", b"one", b"six"]}
    expected = {"index:0": [2, 1, -1], "count:0": [0, 7, 0]}
    np.testing.assert_equal(run_exported(result, feeds), expected)
    session = thaw.Session(thaw.load(OUT))
    session.initialize()
    np.testing.assert_equal(session.run(result.outputs, feeds), expected)


def test_every_way_to_read_a_resource():
    g = GraphBuilder()
    handle, value = add_variable(g, "w", ramp(2, 3, 2), "resource")
    (passed,) = g.op("IdentityN", [g.op("Identity", handle)])
    indices = np.int32([[1, 0], [0, 1]])
    gathers = [
        g.op("ResourceGather", passed, indices, dtype="float32", batch_dims=n) for n in (0, 1)
    ]
    by_rows = g.op("ResourceGatherNd", passed, indices, dtype="float32")
    check_frozen(g, [value, *gathers, by_rows, g.op("VariableShape", passed)])


@pytest.mark.parametrize("kind", KINDS)
def test_tf1_loops_and_conditionals(kind):
    g = GraphBuilder()
    handle, _ = add_variable(g, "w", np.float32(3), kind)
    p = g.placeholder("p", bool)
    is_reference = kind == "reference"

    def body(frame, i, total):
        enter = "RefEnter" if is_reference else "Enter"
        inner = g.op(enter, handle, frame_name=frame.name, is_constant=True)
        sides = g.op("RefSwitch" if is_reference else "Switch", inner, frame(p))
        other, taken = (g.op("Identity", s) if is_reference else read(g, s) for s in sides)
        w = g.op("Merge", [g.op("Neg", other), taken])[0]
        return g.op("AddV2", i, frame(1)), g.op("AddV2", total, w)

    start = [g.const(0), g.const(np.float32(0))]
    total = while_loop(g, lambda frame, i, _: g.op("Less", i, frame(4)), body, start)[1]
    for value in (False, True):
        check_frozen(g, [total], {p: value})


def test_handles_that_pass_through_functions():
    g = GraphBuilder()
    a, b = (add_variable(g, f"w{i}", ramp(2) + i, "resource")[0] for i in (1, 2))
    with g.function("unused", []) as f:
        f.returns(1)
    with g.function("value", ["resource"]) as value:
        value.returns(read(value, value.inputs[0]), value.inputs[0])
    with g.function("negated", ["resource"]) as negated:
        result, handle = negated.call(value, negated.inputs[0])
        negated.returns(negated.op("Neg", result), handle)

    def body(f, i, total, first, second):
        x, _ = f.op("If", i, [first], then_branch=value, else_branch=negated)
        types = ["float32", "resource"]
        y, handle = f.op("Case", i, [second], branches=[negated, value], Tout=types)
        return f.op("AddN", [total, x, y, read(f, handle)]), first, second

    loop = functional_while(g, g, "loop", [g.const(0), g.const(3), g.const(ramp(2)), a, b], body)
    check_frozen(g, [loop[2], g.op("StatefulPartitionedCall", [loop[4]], f=value)[0]])
    assert "unused" not in OUT.read_text()


def test_a_variable_that_is_written_stays_one():
    result, notes = export_with_initial_values(counter(), "step:0")
    assert "'count' stays a variable, as node 'step' (AssignAdd) needs one" in notes
    session = thaw.Session(thaw.load(OUT))
    session.run(result.initializer)
    assert [session.run("step:0") for _ in range(2)] == [6, 7]


def test_variables_that_a_function_writes_or_swaps_stay():
    g = GraphBuilder()
    handles = [add_variable(g, name, ramp(2) + i, "resource")[0] for i, name in enumerate("abcd")]

    def body(f, i, a, b, c, d):
        f.op("AssignAddVariableOp", c, read(f, d))
        return b, a, c, d

    loop = functional_while(g, g, "loop", [g.const(0), g.const(3), *handles], body)
    fetches = [read(g, handle) for handle in loop[2:]]
    result, notes = export_with_initial_values(g, fetches)
    assert re.findall(r"'(\w)' stays", notes) == ["a", "b", "c"]
    assert [run_exported(result)[fetch][0] for fetch in fetches] == [1, 0, 11, 3]


def test_feeds_cut_the_graph():
    g = GraphBuilder()
    g.node("UnknownQueue", name="batch", device="/gpu:0")
    total = g.op(
        "AddV2", "batch:0", "batch:1", T="float32", device="/gpu:0", _class=[b"loc:@batch"]
    )
    result = thaw.export(g.graph(), OUT, [total, "batch:1"], feeds=["batch", "batch:1"])
    assert result.inputs == {"batch": "batch:0", "batch:1": "batch_1:0"}
    assert not re.search("UnknownQueue|gpu|loc:@", OUT.read_text())
    assert run_exported(result, {"batch": 1, "batch:1": 2}) == {total: 3, "batch:1": 2}


def test_a_layer_that_is_left_unused_gets_a_warning(tmp_path):
    state = {"w/Adam": START["w"], "w/Adam_1": START["w"], "global_step": np.int64(5)}
    state["training/RMSprop/Variable_1"] = START["w"]
    write_checkpoint(tmp_path / "model", {**START, **state, "lstm/kernel": ramp(2, 2)})
    with pytest.warns(UserWarning, match="not use 2 tensors of the checkpoint: b, lstm/kernel$"):
        thaw.export(regression().graph(), OUT, "w/read", checkpoint=tmp_path)


def test_unfrozen_weights_go_back_into_the_frozen_graph(tmp_path):
    graph, data = regression("constant").graph(), regression_data()
    trained = thaw.train(
        graph, data, loss="loss", unfreeze=True, steps=3, checkpoint_dir="run", progress=False
    )
    result = thaw.export(graph, OUT, "output", checkpoint="run")
    feeds = {"x:0": data["x"]}
    assert_allclose(run_exported(result, feeds)["output"], trained.session.run("output:0", feeds))
    with raises("INVALID_ARGUMENT", r"'w' is float32\[3,2\] in the graph, but float32\[2\]"):
        thaw.export(graph, OUT, "w", checkpoint=write_checkpoint(tmp_path / "a", {"w": ramp(2)}))
    with raises("INVALID_ARGUMENT", "names none of its constants"):
        thaw.export(graph, OUT, "w", checkpoint=write_checkpoint(tmp_path / "a", {"v": ramp(2)}))


def test_refusals():
    graph = affine().graph()
    with raises("INVALID_ARGUMENT", "name a tensor to fetch"):
        thaw.export(graph, OUT)
    with raises("NOT_FOUND", "cannot fetch 'produkt'.*Did you mean 'product'"):
        thaw.export(graph, OUT, "produkt")
    with raises("UNIMPLEMENTED", "a gradient that thaw added"):
        thaw.export(graph, OUT, graph.gradients("y:0", "x:0"))
    with raises("FAILED_PRECONDITION", "gives a value to 'w'"):
        thaw.export(graph_of(START).graph(), OUT, "w")
    assert not OUT.exists()


def test_no_input_is_overwritten(tmp_path):
    folder = copy_of("tf1", tmp_path)
    Path("link.pb").symlink_to(folder / "saved_model.pb")
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path in [*files, "link.pb"]:
        with raises("INVALID_ARGUMENT", "one of the files that the export reads"):
            thaw.export(thaw.load(folder), path)
    assert all(path.read_bytes() == contents for path, contents in files.items())


def test_the_command():
    flags = ["--signature=serving_default", "--fetch=index", "--out=frozen.pb"]
    done = subprocess.run([COMMAND, "export", FORMATS / "tf1", *flags], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert [" ".join(line.split()) for line in done.stdout.decode().splitlines()[1:]] == [
        "feed word:0",
        "feed x:0",
        "fetch index:0",
        "fetch y:0",
        "run first init_all_tables",
    ]
    assert_array_equal(thaw.Session(thaw.load("frozen.pb")).run("y:0", {"x:0": [2]}), [6])
