"""Each stated limit refuses what is over it, says how to raise it, and lets the rest through."""

import itertools
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import thaw
from tests.support.control_flow import cond, while_loop
from tests.support.graphs import GraphBuilder, raises, run_op
from tests.support.installed import SANITIZER
from tests.support.models import affine

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"
MIB = 1 << 20


def run_command(g, tmp_path, *flags, **limits):
    """Returns the exit status, the errors, and the most memory that the process held."""
    (tmp_path / "model.pbtxt").write_text(g.text())
    # A process inherits its parent's peak, so a small one stands between.
    measure = (
        "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
        "print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)"
    )
    command = [COMMAND, "run", tmp_path / "model.pbtxt", "--fetch=y", "--gpus=none", *flags]
    done = subprocess.run(
        [sys.executable, "-S", "-c", measure, *command],
        env={**os.environ, **limits},
        capture_output=True,
        text=True,
        timeout=120,
    )
    status, peak = map(int, done.stdout.split()[-2:])
    return status, done.stderr, peak


def test_a_huge_tensor_is_refused_before_it_is_made():
    with raises("RESOURCE_EXHAUSTED", r"float32\[100000,100000\] needs 37.3 GiB.*MAX_TENSOR_SIZE"):
        run_op("Fill", [100_000, 100_000], 1.0, constants=True, options={"gpus": "none"})
    with raises("INVALID_ARGUMENT", "too many elements"):
        run_op("Fill", np.int64([2**32, 2**32]), 1.0)


def test_a_limit_can_be_lowered_and_raised(monkeypatch):
    g = GraphBuilder()
    y = g.op("Fill", g.placeholder("shape", np.int32), 1.0)
    monkeypatch.setenv("THAW_MAX_TENSOR_SIZE", "4KiB")
    session = g.session()
    assert session.run(y, {"shape": [1024]}).sum() == 1024
    with raises("RESOURCE_EXHAUSTED", "over the limit of 4.0 KiB"):
        session.run(y, {"shape": [1025]})
    monkeypatch.setenv("THAW_MAX_TENSOR_SIZE", "none")
    assert session.run(y, {"shape": [1025]}).sum() == 1025


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("THAW_MAX_MEMORY", "lots", "must be a size such as 16GiB"),
        ("THAW_MAX_FUNCTION_DEPTH", "-1", "must be a whole number"),
        ("THAW_MAX_MEM", "1GiB", "names no limit"),
    ],
)
def test_a_bad_setting_is_not_ignored(name, value, message, monkeypatch, tmp_path):
    graph = affine().graph()
    monkeypatch.setenv(name, value)
    for call in (affine().graph, lambda: thaw.Session(graph), lambda: thaw.doctor(graph)):
        with raises("INVALID_ARGUMENT", message):
            call()
    status, errors, _ = run_command(affine(), tmp_path)
    assert (status, message in errors) == (2, True)


def repeated(g, times, start, step):
    return while_loop(
        g,
        lambda frame, i, _: g.op("Less", i, frame(np.int32(times))),
        lambda frame, i, x: [g.op("AddV2", i, frame(np.int32(1))), step(frame, x)],
        [g.const(0, np.int32), start],
    )[1]


def hoard(g, times, floats):
    def push(frame, items):
        item = g.op("RandomUniform", frame(np.int32([floats])), dtype=np.float32, control=[items])
        return g.op("TensorListPushBack", items, item)

    empty = g.op("EmptyTensorList", np.int32([-1]), -1, element_dtype=np.float32)
    return g.op("TensorListLength", repeated(g, times, empty, push))


# Each needs about 1 GiB, so that a broken guard fails the test and not the machine.
GREEDY = {
    "one tensor": lambda g: g.op("Sum", g.op("Fill", [256 * MIB], 1.0), 0),
    "large tensors": lambda g: hoard(g, 256, MIB),
    "small tensors": lambda g: hoard(g, 64 << 10, 4 << 10),
    "a doubling string": lambda g: g.op(
        "StringLength", repeated(g, 29, g.const("a"), lambda _, x: g.op("StringJoin", [x, x]))
    ),
    "many strings": lambda g: g.op("Size", g.op("Fill", [MIB], b"a" * 1024)),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", GREEDY)
def test_the_process_stays_within_its_memory(kind, tmp_path):
    g = GraphBuilder()
    g.op("Identity", GREEDY[kind](g), name="y")
    baseline = run_command(affine(), tmp_path, "--feed=x=[[1,2]]")[2]
    limit = baseline + 128 * MIB
    status, errors, peak = run_command(g, tmp_path, "--no-optimize", THAW_MAX_MEMORY=str(limit))
    assert status == 1
    assert "out of memory" in errors and "THAW_MAX_MEMORY" in errors
    assert peak < limit + 64 * MIB


def test_the_session_goes_on_after_the_limit_of_memory(monkeypatch):
    g = GraphBuilder()
    y = g.op("Sum", g.op("Fill", g.placeholder("shape", np.int32), 1.0), 0)
    graph = g.graph()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    monkeypatch.setenv("THAW_MAX_MEMORY", str(resident + 256 * MIB))
    session = thaw.Session(graph, gpus="none")
    with raises("RESOURCE_EXHAUSTED", "would hold .* over the limit of .*THAW_MAX_MEMORY"):
        session.run(y, {"shape": [resident // 4 + 128 * MIB]})
    assert session.run(y, {"shape": [8 * MIB]}) == 8 * MIB


def test_what_is_too_much_to_fold_is_left_to_the_run(monkeypatch):
    g = GraphBuilder()
    y = g.placeholder("x", np.float32)
    for i in range(8):
        y = g.op("Concat", 0, [y, g.op("Fill", [1000], float(i), name=f"fill_{i}")])
    for limit, left in [("none", 0), ("12000", 5), ("0", 8)]:
        monkeypatch.setenv("THAW_MAX_FOLDED_SIZE", limit)
        session = g.session()
        np.testing.assert_array_equal(session.run(y, {"x": []}), np.repeat(np.arange(8), 1000))
        assert sum(name.startswith("fill") for name in session.placement()) == left


def test_constants_that_were_folded_away_do_not_count(monkeypatch):
    monkeypatch.setenv("THAW_MAX_FOLDED_SIZE", "12000")
    g = GraphBuilder()
    y = g.op("Fill", [1000], 1.0)
    for _ in range(21):
        y = g.op("Neg", y)
    session = g.session()
    assert session.run(y).sum() == -1000
    assert session.placement() == {}


def nested_calls(depth, calls_in_each):
    """y = x + calls_in_each ** (depth - 1)"""
    g = GraphBuilder()
    with g.function("f1", [np.float32]) as inner:
        inner.returns(inner.op("AddV2", inner.inputs[0], 1.0))
    for level in range(2, depth + 1):
        with g.function(f"f{level}", [np.float32]) as outer:
            (y,) = outer.inputs
            for _ in range(calls_in_each):
                (y,) = outer.op("PartitionedCall", [y], f=inner)
            outer.returns(y)
        inner = outer
    g.op("Identity", g.call(inner, g.placeholder("x", np.float32), name="call")[0], name="y")
    return g


def test_calls_that_double_are_refused_before_they_are_built(tmp_path):
    g = nested_calls(100, 2)
    baseline = run_command(affine(), tmp_path, "--feed=x=[[1,2]]")[2]
    status, errors, peak = run_command(g, tmp_path, "--feed=x=1")
    assert (status, "THAW_MAX_INLINED_NODES" in errors) == (1, True)
    assert peak < baseline + 32 * MIB
    with raises("RESOURCE_EXHAUSTED", "cannot inline the call 'call'"):
        g.graph().gradients("y:0", "x:0")


def test_the_limit_of_inlined_nodes(monkeypatch):
    g = nested_calls(8, 2)
    monkeypatch.setenv("THAW_MAX_INLINED_NODES", "1000")  # More than the functions' own nodes.
    with raises("RESOURCE_EXHAUSTED", "THAW_MAX_INLINED_NODES"):
        g.session().run("y:0", {"x": 0})
    monkeypatch.setenv("THAW_MAX_INLINED_NODES", "10000")
    assert g.session().run("y:0", {"x": 0}) == 128


def test_the_limit_of_function_depth(monkeypatch):
    assert nested_calls(200, 1).session().run("y:0", {"x": 0}) == 1
    with raises("RESOURCE_EXHAUSTED", "'f1' is 201 calls deep.*THAW_MAX_FUNCTION_DEPTH"):
        nested_calls(201, 1).session().run("y:0", {"x": 0})
    monkeypatch.setenv("THAW_MAX_FUNCTION_DEPTH", "none")
    assert nested_calls(300, 1).session().run("y:0", {"x": 0}) == 1


def nested_branches(depth):
    """y = -x, where x is less than `depth` different numbers, and otherwise x."""
    g = GraphBuilder()
    y = g.placeholder("x", np.float32)
    others = []
    for level in range(depth):
        other, y = g.op("Switch", y, g.op("Less", y, float(level)))
        others.append(other)
    y = g.op("Neg", y)
    for other in reversed(others):
        y = g.op("Merge", [other, y])[0]
    g.op("Identity", y, name="y")
    return g


def test_the_limit_of_branch_depth(monkeypatch):
    with raises("RESOURCE_EXHAUSTED", "1001 branches deep.*THAW_MAX_BRANCH_DEPTH"):
        nested_branches(1001).session().run("y:0", {"x": -1})
    monkeypatch.setenv("THAW_MAX_BRANCH_DEPTH", "1001")
    assert nested_branches(1001).session().run("y:0", {"x": -1}) == 1


def nested_loops(depth):
    """y = -x, in loops that each go round once."""
    g = GraphBuilder()

    def loop(level, outer, x):
        def body(frame, first, x):
            inner = g.op("Neg", x) if level == depth else loop(level + 1, frame, x)
            return [g.op("LogicalNot", first), inner]

        first = g.const(True, control=[x] if outer else [])
        return while_loop(g, lambda _, first, x: first, body, [first, x], outer)[1]

    g.op("Identity", loop(1, None, g.placeholder("x", np.float32)), name="y")
    return g


def chain(links, link):
    g = GraphBuilder()
    y = g.placeholder("x", np.float32, ())
    for _ in range(links):
        y = link(g, y)
    g.op("Identity", y, name="y")
    return g


def negate_if_small(g, x):
    return cond(g, g.op("Less", x, 2.0), lambda x: g.op("Neg", x), lambda x: x, x)


def on_a_small_stack(body):
    usual = threading.stack_size(4 << 20 if SANITIZER else 512 << 10)  # It pads every frame.
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(body).result()
    finally:
        threading.stack_size(usual)


# With y and its slope at x = -1.
DEEP = {
    "ops": (lambda: chain(10_001, lambda g, x: g.op("Neg", x)), 1, -1),
    "identities": (lambda: chain(10_000, lambda g, x: g.op("Identity", x, control=[x])), -1, 1),
    "conds": (lambda: chain(1001, negate_if_small), 1, -1),
    "nested calls": (lambda: nested_calls(200, 1), 0, 1),
    "nested branches": (lambda: nested_branches(300), 1, -1),
    "nested loops": (lambda: nested_loops(100), 1, -1),
}


@pytest.mark.parametrize("kind", DEEP)
def test_a_deep_graph_needs_no_deep_stack(kind, tmp_path):
    build, value, slope = DEEP[kind]
    graph = build().graph()

    def use():
        thaw.doctor(graph)
        thaw.draw(graph, tmp_path / "graph.html")
        thaw.memory(graph, fetches="y:0", shapes={"x": ()})
        thaw.export(graph, tmp_path / "frozen.pb", "y:0")
        fetches = ["y:0", *graph.gradients("y:0", "x:0")]
        return thaw.Session(graph).run(fetches, {"x": -1})

    assert on_a_small_stack(use) == [value, slope]


def test_loops_nest_a_hundred_deep_at_most():
    with raises("INVALID_ARGUMENT", "nested more than 100 deep"):
        nested_loops(101).session().run("y:0", {"x": 1})


def test_a_chain_of_variables_needs_no_deep_stack():
    g = GraphBuilder()
    handles = [
        g.op("VarHandleOp", dtype="resource", shape=(), name=f"v{i:05}") for i in range(10_000)
    ]
    links = [g.op("AssignVariableOp", *pair) for pair in itertools.pairwise(handles)]
    is_set = g.op("VarIsInitializedOp", handles[0], control=links)
    assert on_a_small_stack(lambda: g.session().run(is_set))


def test_a_chain_of_variables_without_shapes_is_not_followed_for_ever():
    g = GraphBuilder()
    value = g.const([1.0, 2.0])
    for i in range(1000):
        variable = g.op("VariableV2", dtype=np.float32, shape=None, name=f"v{i}")
        g.op("Assign", variable, value, validate_shape=False, name=f"v{i}/Assign")
        value = g.op("Neg", variable, name=f"minus_v{i}")
    graph = g.graph()
    assert thaw.memory(graph, fetches="minus_v10:0").peak_bytes > 0
    with raises("FAILED_PRECONDITION", "declares no full shape"):
        on_a_small_stack(lambda: thaw.memory(graph, fetches=value))


def test_a_chain_of_arrays_needs_no_deep_stack():
    """Each turn of the loop makes an array that holds the last one."""
    g = GraphBuilder()

    def wrap(frame, last):
        one = g.op("Identity", frame(np.int32(1)), control=[last])
        array, flow = g.op("TensorArrayV3", one, dtype="resource")
        written = g.op("TensorArrayWriteV3", array, frame(np.int32(0)), last, flow)
        return g.op("Identity", array, control=[written])

    first, flow = g.op("TensorArrayV3", 1, dtype="resource")
    size = g.op("TensorArraySizeV3", repeated(g, 50_000, first, wrap), flow)
    assert on_a_small_stack(lambda: g.session().run(size)) == 1


def test_a_graph_of_over_2_gib_loads(tmp_path):
    def head(number, size):
        digits = [size >> shift & 127 for shift in range(0, max(size.bit_length(), 1), 7)]
        return bytes([number << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]])

    def field(number, payload, rest=0):
        """Its last `rest` bytes are left to follow."""
        return head(number, len(payload) + rest) + payload

    rows, columns = 9 << 12, 1 << 14  # A matrix stays in its file until a run needs it.
    size = 4 * rows * columns
    small = tmp_path / "small.pb"
    thaw.export(affine().graph(), small, "y:0")
    dims = b"".join(field(2, b"\x08" + head(0, count)[1:]) for count in (rows, columns))
    float_matrix = b"\x08\x01" + field(2, dims)
    value = field(2, field(8, float_matrix + field(4, b"", size), size), size)
    node = field(1, b"huge") + field(2, b"Const")
    node += field(5, field(1, b"dtype") + field(2, b"\x30\x01"))
    node += field(5, field(1, b"value") + value, size)
    with open(tmp_path / "large.pb", "wb") as file:
        file.write(field(1, node, size))
        file.seek(size, os.SEEK_CUR)  # A hole, which takes no room on disk.
        file.write(small.read_bytes())

    def output_of(name, *flags):
        limited = {**os.environ, "THAW_MAX_MEMORY": "1GiB"}
        return subprocess.check_output([COMMAND, name, tmp_path / "large.pb", *flags], env=limited)

    assert json.loads(output_of("inspect", "--json"))["constants"]["bytes"] == size + 24
    output_of("run", "--feed=x=[[1,1]]", "--fetch=y", f"--out={tmp_path}/y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [[14, 26]]
