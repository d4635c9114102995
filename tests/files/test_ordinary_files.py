"""Text as any system saves it, and paths as people name them, give what clean ones give."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.checkpoints import converted, graph_of, random, write_checkpoint
from tests.support.diagnosis import kernel, outline, partial
from tests.support.files import run_thaw
from tests.support.fixtures import FORMATS, copy_of
from tests.support.graphs import raises
from tests.support.models import affine, echo
from tests.support.training import regression

SAVINGS = {
    "utf-8": ("utf-8", "", "\n"),
    "bom": ("utf-8", "\ufeff", "\n"),
    "crlf": ("utf-8", "", "\r\n"),
    "cr": ("utf-8", "", "\r"),
    "utf-16-le": ("utf-16-le", "\ufeff", "\r\n"),
    "utf-16-be": ("utf-16-be", "\ufeff", "\n"),
    "utf-32": ("utf-32-le", "\ufeff", "\r\n"),
}


@pytest.fixture(params=SAVINGS)
def save(request):
    def write(path, text):
        encoding, mark, line_end = SAVINGS[request.param]
        Path(path).write_bytes((mark + text.replace("\n", line_end)).encode(encoding))
        return Path(path)

    return write


def test_a_text_graph(save):
    node = 'node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_STRING } }\n'
    node += 'attr { key: "value" value { tensor { dtype: DT_STRING string_val: "é{𝄞" } } } }\n'
    path = save("graph.pbtxt", f"# René's {{graph\n{node}")
    for source in (path, path.read_bytes()):
        assert thaw.Session(thaw.load(source)).run("w:0") == "é{𝄞".encode()


def test_a_text_saved_model_and_its_vocabulary(save, tmp_path):
    folder = copy_of("tf1_text", tmp_path)
    save(folder / "saved_model.pbtxt", (folder / "saved_model.pbtxt").read_text())
    save(folder / "assets/words.txt", "zéro\nun\n二\n")
    found = thaw.Session(thaw.load(folder)).run("index:0", {"word:0": ["二", "zéro", "un", "?"]})
    assert found.tolist() == [2, 0, 1, -1]


def test_a_kernel_table(save):
    table = save("table.json", json.dumps(partial(kernel("MatMul", T="int32")), indent=1))
    assert outline(thaw.doctor(affine().graph(), kernels=table)) == [
        ("error", "dtype", ["product"])
    ]


def test_a_log(save):
    log = save("log.txt", "Traceback:\nOp type not registered 'Absent' in binary\n[[node a/b]]\n")
    (finding,) = thaw.doctor(log=log).findings
    assert [(node.name, node.op) for node in finding.nodes] == [("a/b", "Absent")]


def test_rules(save, tmp_path):
    old = {"a": random(2), "b": random(2, seed=1)}
    prefix = write_checkpoint(tmp_path / "old", old)
    rules = save("rules.txt", "# Échange\nrename a d\nrename b c\n")
    values, _ = converted(graph_of({"c": old["a"], "d": old["b"]}), prefix, rules)
    assert (values["c"] == old["b"]).all() and (values["d"] == old["a"]).all()


def test_the_list_of_a_folders_checkpoints(save, tmp_path):
    for name, value in (("été", 1), ("hiver", 2)):
        write_checkpoint(tmp_path / name, {"w": np.int32([value])})
    save("checkpoint", 'model_checkpoint_path: "été"\nall_model_checkpoint_paths: "hiver"\n')
    session = graph_of({"w": np.int32([0])}).session()
    session.restore(tmp_path)
    assert session.run("w:0") == [1]


def test_utf_16_that_is_cut_short():
    with raises("INVALID_ARGUMENT", "starts as UTF-16, but byte"):
        thaw.load(echo("int32").text().encode("utf-16")[:-1])


@pytest.mark.parametrize("name", ["mes modèles (1) [é] 模型", "run.data-0 *?", "latin \udce9"])
def test_paths(name):
    folder = Path(name)
    shutil.copytree(FORMATS / "tf1", folder / name)
    session = thaw.Session(thaw.load(folder / name))
    assert session.run("index:0", {"word:0": ["two"]}) == [2]
    session.save(folder / f"{name}.ckpt")
    session.restore(folder)

    model, data, out = (folder / f"{name}.{kind}" for kind in ("pbtxt", "npz", "npy"))
    model.write_text(regression().text())
    np.savez(data, x=random(4, 3), y=random(4, 2))
    run = folder / f"{name} run"
    run_thaw("train", model, "--loss", "loss", "--data", data, "--steps=2", "--checkpoint-dir", run)
    losses = []
    for start in ([], ["--checkpoint", run]):
        run_thaw("run", model, "--feeds", data, "--fetch", "loss", "--out", out, *start)
        losses.append(np.load(out))
    assert losses[1] < losses[0]
