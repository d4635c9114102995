"""`thaw checkpoint`, and `thaw run` with rules."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.checkpoints import (
    Cell,
    assert_same_values,
    graph_of,
    random,
    scoped,
    write_checkpoint,
)
from tests.support.cudnn_rnn import Network
from tests.support.fixtures import FORMATS

CELL = Cell(Network(), random(Network().size))
STORED = scoped("rnn/lstm_cell", CELL.joined()) | {"fc/weights": random(4, 2)}
WANTED = scoped("rec", CELL.native()) | {"fc/kernel": random(4, 2)}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_checkpoint(Path("old"), STORED)
    write_model(WANTED)


def write_model(values):
    Path("model.meta").write_text(f"graph_def {{ {graph_of(values, initial=1).text()} }}")


def call(line, *words, status=0):
    command = [Path(thaw.__file__).parents[2] / "bin" / "thaw", *line.split(), *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


def restored(prefix, values):
    g = graph_of(values)
    with g.session() as session:
        session.restore(prefix)
        return session.run(g.variables)


def test_list():
    assert "rnn/lstm_cell/kernel  float32[7,16]" in call("checkpoint list old.index").stdout
    listed = json.loads(call("checkpoint list old --json").stdout)
    assert (listed["elements"], listed["bytes"]) == (136, 544)
    first = {"name": "fc/weights", "key": "fc/weights", "dtype": "float32", "shape": [4, 2]}
    assert listed["tensors"][0] == first
    assert "sequential/dense/kernel" in call("checkpoint list", FORMATS / "keras3_export").stdout


def test_diff_shows_everything_at_once():
    write_checkpoint(Path("old"), STORED | {"v": random(3), "spare": random(9)})
    write_model(WANTED | {"v": random(2), "new": random(5)})
    diff = json.loads(call("checkpoint diff model.meta old --json", status=1).stdout)
    assert (diff["fits"], diff["convertible"], len(diff["problems"])) == (False, False, 2)
    assert {each["name"] for each in diff["missing"]} == {*WANTED, "new"}
    assert {each["name"] for each in diff["unused"]} == {*STORED, "spare"}
    assert [(v["shape"], v["checkpoint"]["shape"]) for v in diff["mismatched"]] == [([2], [3])]
    assert [line["tensors"] for line in diff["mapping"]] == [list(STORED)[:2], ["fc/weights"]]
    text = call("checkpoint diff model.meta old", status=1).stdout
    assert "TF1 LSTM to NativeLstm2, 1 added to the forget gate's bias" in text
    assert "v  float32[2] in the graph  float32[3] in the checkpoint" in text


@pytest.mark.parametrize("extra, status", [("fc/kernel/Adam", 0), ("layer_2/kernel", 1)])
def test_diff_minds_an_unused_weight_but_not_a_slot(extra, status):
    write_checkpoint(Path("old"), WANTED | {extra: random(4, 2)})
    assert extra in call("checkpoint diff model.meta old", status=status).stdout


def test_convert():
    done = call("checkpoint convert model.meta old --out new/c --source-forget-bias 0")
    assert "'rnn/lstm_cell' is 0, as given" in done.stdout
    assert_same_values(restored("new/c", WANTED), WANTED)
    assert Path("new/c.meta").read_text() == Path("model.meta").read_text()
    assert "fits" in call("checkpoint diff model.meta new/c").stdout


def test_convert_says_what_it_assumed_and_fills_in_what_is_skipped():
    Path("rules").write_text("skip fc\n")
    done = call("checkpoint convert model.meta old --out new --rules rules")
    assert "warning: assumed that forget_bias" in done.stderr
    assert (restored("new", WANTED)["fc/kernel"] == 1).all()


def test_convert_for_a_saved_model_keeps_its_keys_and_object_graph():
    model = FORMATS / "keras3_export"
    before = json.loads(call("checkpoint list --json", model).stdout)["tensors"]
    stored = {each["name"]: random(*each["shape"]) for each in before if each["shape"]}
    write_checkpoint(Path("old"), scoped("tower", stored))
    call("checkpoint convert --out new", model, "old")
    assert json.loads(call("checkpoint list --json new").stdout)["tensors"] == before


def test_a_refused_conversion_writes_nothing():
    write_model(WANTED | {"v": random(2)})
    assert "'v'" in call("checkpoint convert model.meta old --out new", status=1).stderr
    assert not list(Path().glob("new*"))
    assert "another" in call("checkpoint convert model.meta old --out ./old", status=1).stderr


def test_run_converts_only_when_asked():
    run = "run model.meta --checkpoint old --fetch rec/b --out b.npy"
    assert "thaw checkpoint convert" in call(run, status=1).stderr
    assert "warning: assumed" in call(run, "--convert").stderr
    call(run, "--rule", "forget_bias source 0")
    np.testing.assert_array_equal(np.load("b.npy"), WANTED["rec/b"])


@pytest.mark.parametrize(
    "line, message",
    [
        ("checkpoint", "see 'thaw checkpoint --help'"),
        ("checkpoint lst old", "Did you mean 'list'"),
        ("checkpoint convert model.meta old", "see 'thaw checkpoint convert --help'"),
        ("checkpoint convert model.meta old --out .", "not a folder"),
        ("checkpoint diff model.meta old --rule rename", "rename OLD NEW"),
        ("checkpoint diff model.meta old --target-forget-bias nan", "not a number"),
        ("run model.meta --convert", "need --checkpoint"),
    ],
)
def test_wrong_calls(line, message):
    assert message in call(line, status=2).stderr
