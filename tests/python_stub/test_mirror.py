"""What thaw.compat does without TensorFlow, against a stand-in for tf.Graph."""

import contextlib
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises
from thaw._kernels import UserFunction
from thaw._mirror import GraphMirror, blamed_nodes
from thaw._py_funcs import new_binding

F32 = np.float32


@dataclass(eq=False)
class Operation:
    name: str
    type: str
    outputs: list = field(default_factory=list)


class GrowingGraph(GraphBuilder):
    def __init__(self, binding=""):
        super().__init__()
        self.operations, self.copies = {}, []
        self.mirror = GraphMirror(TensorFlowView(self), self.serialize, binding)

    def node(self, op, /, *inputs, **options):
        name = super().node(op, *inputs, **options)
        self.operations.setdefault(name, Operation(name, op))
        return name

    def serialize(self, ops, functions):
        self.copies.append([each.name for each in ops + functions])
        nodes = [f"node {{ {self._nodes[op.name]} }}" for op in ops]
        return " ".join([*nodes, "library {", *(f.text() for f in functions), "}"]).encode()


class TensorFlowView:
    _session_run_lock = contextlib.nullcontext

    def __init__(self, builder):
        self.builder = builder

    @property
    def version(self):
        return len(self.builder.operations)

    @property
    def _functions(self):
        return {function.name: function for function in self.builder._functions}

    def get_operations(self):
        return list(self.builder.operations.values())


def test_only_what_is_new_is_copied_and_variables_stay():
    g = GrowingGraph()
    session = thaw.Session(g.mirror.graph)
    v = g.op("VariableV2", name="v", dtype=F32, shape=[])
    g.op("Assign", v, g.const(3.0, F32, name="three"), name="set")
    g.mirror.update()
    session.run("set")
    with g.function("square", [F32]) as f:
        f.returns(f.op("Square", f.inputs[0]))
    g.call(f, v, name="once")
    g.mirror.update()
    g.mirror.update()
    g.call(f, "once:0", name="twice")
    g.mirror.update()
    assert session.run(["once:0", "twice:0"]) == [9, 81]
    assert g.copies == [["v", "three", "set"], ["once", "square"], ["twice"]]


def test_a_conditional_that_gained_outputs_is_copied_again():
    g = GrowingGraph()
    session = thaw.Session(g.mirror.graph)
    inputs = g.const(True), [g.const(3.0, F32)]
    for count in (1, 2):
        with g.function(f"branch_{count}", [F32]) as f:
            f.returns(*[f.op("Neg", f.inputs[0])] * count)
        g._nodes.pop("if", None)
        outputs = g.op("If", *inputs, name="if", then_branch=f, else_branch=f)
        g.operations["if"].outputs = outputs
        last = g.op("Square", outputs[-1], name=f"last_{count}")
        g.mirror.update()
        assert session.run(last) == 9
    assert g.copies[1] == ["if", "last_2", "branch_2"]


def test_new_py_funcs_are_bound(python_ops):
    callback = UserFunction(lambda inputs, token: len(token), "function")
    g = GrowingGraph(new_binding({"kernel": callback}))
    session = thaw.Session(g.mirror.graph)
    for token in ("a", "abc"):
        g.node("PyFunc", name=token, token=token, Tin=[], Tout=[F32])
        g.mirror.update()
        assert session.run(f"{token}:0") == len(token)


def test_errors_lead_to_a_top_level_node():
    g = GraphBuilder()
    x = g.placeholder("scope/x", F32)
    with g.function("inner", [F32]) as inner:
        inner.returns(inner.op("MatMul", inner.inputs[0], inner.inputs[0]))
    with g.function("outer", [F32]) as outer:
        outer.returns(*outer.call(inner, outer.inputs[0]))
    (called,) = g.call(outer, x, name="scope/call")
    product = g.op("MatMul", x, x, name="product")
    names = {"scope/x", "scope/call", "product"}
    for fetch, feeds, expected in [
        (product, {}, "scope/x"),
        (product, {x: 1}, "product"),
        (called, {x: 1}, "scope/call"),
    ]:
        with raises("INVALID_ARGUMENT") as caught:
            g.session().run(fetch, feeds)
        assert next(n for n in blamed_nodes(str(caught.value)) if n in names) == expected
    assert list(blamed_nodes("the session is closed")) == []


def test_allowing_every_path_does_not_make_relative_ones_absolute(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("text")
    monkeypatch.chdir(tmp_path)
    g = GraphBuilder()
    name = g.placeholder("name", "string")
    contents = g.op("ReadFile", name)
    session = g.session(allowed_paths=["/"])
    assert session.run(contents, {name: "file"}) == b"text"
    with raises("NOT_FOUND"):
        session.run(contents, {name: str(tmp_path / "file").lstrip("/")})


def test_only_compat_needs_tensorflow():
    program = "import sys; sys.modules['tensorflow'] = None; import thaw; print('ok'); thaw.compat"
    environment = {**os.environ, "PYTHONPATH": str(Path(thaw.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "ok\n"
    assert "use thaw.load and thaw.Session" in done.stderr
    with pytest.raises(AttributeError):
        _ = thaw.no_such_name
