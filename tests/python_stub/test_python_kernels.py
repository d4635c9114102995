import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.support.graphs import GraphBuilder, raises, run_op

F32 = np.float32
UNARY = "Mine(x: float32) -> (y: float32)"

pytestmark = pytest.mark.usefixtures("python_ops")


def unary_graph():
    g = GraphBuilder()
    g.node("Mine", g.placeholder("x", F32), name="y")
    return g.graph()


def run_unary(x=(1, 2)):
    return thaw.Session(unary_graph()).run("y:0", {"x:0": x})


def py_func_graph(op="PyFunc", tout=(F32,)):
    g = GraphBuilder()
    x = g.placeholder("x", F32)
    g.node(op, x, name="y", token="pyfunc_0", Tin=[F32], Tout=list(tout))
    return g.graph()


@pytest.mark.parametrize("gpus", ["none", "sim:1"])
def test_an_op_gets_the_attributes_that_it_names(gpus):
    @thaw.python_op("Scale(x: T) -> (y: T)", "T: floats; factor: float = 2; unused: int = 1")
    def scale(x, factor):
        return x * factor

    g = GraphBuilder()
    negated = g.op("Neg", g.placeholder("x", F32))
    g.node("Scale", negated, name="default", T=np.dtype(F32))
    g.node("Scale", negated, name="triple", T=np.dtype(F32), factor=3.0)
    session = g.session(gpus=gpus)
    for x in range(5):
        assert session.run(["default:0", "triple:0"], {"x:0": x}) == [-2 * x, -3 * x]
    assert scale(2, 5) == 10


def test_lists_strings_and_several_outputs():
    seen = {}

    @thaw.python_op(
        "Mine(parts: N * int32, word: string) -> (doubled: N * int32, loud: string, n: int64)",
        "N: int; mode: string = 'a'; sizes: list(int) = [1, 2]; out: type = int8",
    )
    def mine(parts, word, **attrs):
        seen.update(attrs)
        return [2 * part for part in parts], [word + b"\0", "é"], len(parts)

    g = GraphBuilder()
    g.node("Mine", g.const([1, 2], "int32"), g.const(3, "int32"), g.const(b"a"), name="y", N=2)
    first, second, loud, n = g.session().run(["y:0", "y:1", "y:2", "y:3"])
    assert (first.tolist(), second, loud.tolist()) == ([2, 4], 6, [b"a\0", "é".encode()])
    assert n == 2 and n.dtype == np.int64
    assert seen == {"N": 2, "mode": "a", "sizes": [1, 2], "out": "int8"}


def test_arrays_on_either_side_are_copies():
    kept = []

    @thaw.python_op(UNARY)
    def mine(x):
        kept.append(x)
        x += 1
        return x[::-1]

    session, fed = thaw.Session(unary_graph()), np.array([1, 2], F32)
    first = session.run("y:0", {"x:0": fed})
    session.run("y:0", {"x:0": [7, 8]})
    session.close()
    assert [each.tolist() for each in (fed, *kept)] == [[1, 2], [2, 3], [8, 9]]
    kept[0][:] = 0
    assert first.tolist() == [3, 2]


def test_the_gradient_is_a_function_too():
    def gradient(x, n, y, size, dy, dsize, offset):
        assert offset == 0.5 and size == 2
        return dy * int(n) * x ** int(n - 1), None

    thaw.python_op(
        "Power(x: float32, n: int32) -> (y: float32, size: int32)",
        "offset: float = 0",
        gradient=gradient,
    )(lambda x, n, offset: (x ** int(n) + offset, x.size))
    g = GraphBuilder()
    g.node("Power", g.placeholder("x", F32), g.const(3, "int32"), name="y", offset=0.5)
    loss = g.op("Mul", "y:0", g.const(2.0, F32), T=F32)
    graph = g.graph()
    (dx,) = graph.gradients([loss], ["x:0"])
    assert_allclose(thaw.Session(graph).run(dx, {"x:0": [1, 2]}), [6, 24])


def test_a_gradient_must_have_the_shape_of_its_input():
    thaw.python_op(UNARY, gradient=lambda x, y, dy: dy[:1])(np.negative)
    graph = unary_graph()
    with raises("INVALID_ARGUMENT", r"'gradient of x'.*shape \[1\], but that input has \[2\]"):
        thaw.Session(graph).run(graph.gradients("y:0", "x:0"), {"x:0": [1, 2]})


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (np.zeros(2), "'y'.* is float64, but must be float32"),
        (None, "returned None for 'y'"),
        ("text", "must be float32"),
        (1j, "is complex128, but must be float32"),
        ([[1], [1, 2]], "is not an array"),
    ],
)
def test_a_wrong_result_is_named(result, message):
    thaw.python_op(UNARY)(lambda x: result)
    with raises("INVALID_ARGUMENT", rf"node 'y' \(Mine\).*{message}"):
        run_unary()


def test_wrong_counts_and_lossy_numbers():
    signature = "Mine(x: float32) -> (y: float32, n: uint8)"
    for function, message in [
        (lambda x: x, "must return 2 values, but returned one ndarray"),
        (lambda x: (x, 1, 2), "must return 2 values, but returned 3"),
        (lambda x: (x, 300), "'n'.*must be uint8"),
        (lambda x: (x, 1.5), "'n'.*must be uint8"),
        (lambda: 1, "TypeError.*takes 0 positional arguments"),
    ]:
        thaw.python_op(signature)(function)
        with raises("INVALID_ARGUMENT", message):
            run_unary()


def test_the_shape_function_checks_inputs_and_results():
    def shape(x):
        (size,) = x
        return (2 * size,)

    thaw.python_op(UNARY, shape=shape)(lambda x: np.tile(x, 2)[:4])
    assert run_unary().tolist() == [1, 2, 1, 2]
    with raises("INTERNAL", r"float32\[4\], but the op's shape function says \[6\]"):
        run_unary([1, 2, 3])
    with raises("INVALID_ARGUMENT", "shape function 'shape' raised ValueError"):
        run_unary([[1]])
    thaw.python_op(UNARY, shape=lambda x: "wide")(np.negative)
    with raises("INVALID_ARGUMENT", "returned 'wide' for 'y', which is not a shape"):
        run_unary()


@pytest.mark.parametrize(
    ("cause", "code"),
    [
        (ValueError("bad\0\udc80"), "INVALID_ARGUMENT"),
        (StopIteration(), "OUT_OF_RANGE"),
        (KeyError("k"), "UNKNOWN"),
        (thaw.Error("DATA_LOSS", "torn"), "DATA_LOSS"),
    ],
)
def test_an_exception_is_the_cause_of_the_error(cause, code):
    @thaw.python_op(UNARY)
    def mine(x):
        raise cause

    with raises(code, f"node 'y'.*'mine' raised {type(cause).__name__}") as caught:
        run_unary()
    assert caught.value.__cause__ is cause


def test_an_interrupt_stays_one():
    @thaw.python_op(UNARY)
    def mine(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_unary()


def test_bad_definitions_are_refused_and_keep_the_earlier_one():
    thaw.python_op(UNARY)(np.negative)
    for decorator, code, message in [
        (thaw.python_op("Mine(x float32)"), "INVALID_ARGUMENT", "expected"),
        (thaw.python_op("Mine(x: T) -> (y: T)"), "INVALID_ARGUMENT", "'T'"),
        (thaw.python_op("Mine(x: resource)"), "INVALID_ARGUMENT", "only arrays"),
        (thaw.python_op(UNARY, gradient=3), "INVALID_ARGUMENT", "must be a function"),
        (thaw.python_op("Neg(x: int8)"), "ALREADY_EXISTS", "by thaw itself and by Python op Neg"),
        (thaw.python_kernel("Negg"), "NOT_FOUND", "Did you mean"),
        (thaw.python_kernel("AssignVariableOp"), "INVALID_ARGUMENT", "only arrays"),
        (thaw.python_op, "INVALID_ARGUMENT", "must be a str"),
    ]:
        with raises(code, message):
            decorator(np.square)
    with raises("NOT_FOUND", "no Python function"):
        thaw.unregister("Neg")
    assert run_unary().tolist() == [-1, -2]


def test_an_open_session_follows_redefinitions():
    g = GraphBuilder()
    g.node("Mine", g.const(3.0, F32), name="y")
    session = g.session()
    for function, expected in [(np.negative, -3), (np.square, 9)]:
        thaw.python_op(UNARY)(function)
        assert session.run("y:0") == expected
    thaw.python_op("Mine(x: float32) -> (y: string)")(lambda x: "three")
    assert session.run("y:0") == b"three"
    thaw.unregister("Mine")
    with raises("NOT_FOUND", "unknown op Mine"):
        session.run("y:0")


def test_a_kernel_for_an_existing_op_takes_only_its_dtypes():
    thaw.python_kernel("Sqrt", "T: {int32, float64}")(lambda x, T: np.full_like(x, 7, T))
    results = [run_op("Sqrt", dtype(4), options={"gpus": "none"}) for dtype in (np.int32, F32)]
    assert results == [7, 2] and run_op("Sqrt", np.float64(4), options={"gpus": "none"}) == 7
    thaw.unregister("Sqrt")
    assert run_op("Sqrt", np.float64(4)) == 2


@pytest.mark.parametrize("gpus", ["none", "sim:1"])
def test_a_kernel_may_run_its_own_request_from_several_threads(gpus):
    g = GraphBuilder()
    g.node("Mine", g.op("Neg", g.const(1.0, F32)), name="mine")  # It could be folded.
    y = g.op("Mul", "mine:0", g.const(2.0, F32), T=F32)
    session, local = g.session(gpus=gpus), threading.local()

    @thaw.python_op(UNARY)
    def mine(x):
        local.depth -= 1
        return session.run(y) if local.depth else x

    def run(depth):
        local.depth = depth
        return session.run(y)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, [3, 1, 2] * 10, timeout=60)) == [-8, -2, -4] * 10


def test_the_interpreter_exits_while_daemons_are_in_kernels():
    program = """
import threading, time, thaw
from tests.python_stub.test_python_kernels import UNARY, unary_graph
entered = threading.Semaphore(0)
@thaw.python_op(UNARY)
def mine(x):
    entered.release()
    time.sleep(x.item())
    return x
def spin(session, seconds):
    while True:
        session.run("y:0", {"x:0": seconds})
for seconds in (0, 0, 0.002):
    threading.Thread(target=spin, args=(thaw.Session(unary_graph()), seconds), daemon=True).start()
for _ in range(50):
    entered.acquire()
"""
    folders = [str(Path(thaw.__file__).parents[1]), str(Path(__file__).parents[2])]
    command = [sys.executable, "-c", f"import sys; sys.path[:0] = {folders}{program}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("op", ["PyFunc", "PyFuncStateless", "EagerPyFunc"])
def test_each_graph_binds_its_own_py_funcs(op):
    first, second, unbound = (py_func_graph(op) for _ in range(3))
    session = thaw.Session(first)
    thaw.bind_py_func(first, "pyfunc_0", np.negative)
    thaw.bind_py_func(second, "y", lambda x: [x + 1])
    assert session.run("y:0", {"x:0": 3}) == -3
    assert thaw.Session(second).run("y:0", {"x:0": 3}) == 4
    thaw.bind_py_func(first, "y", np.square)
    assert session.run("y:0", {"x:0": 3}) == 9
    with raises("NOT_FOUND", f"unknown op {op}.*thaw.bind_py_func"):
        thaw.Session(unbound).run("y:0", {"x:0": 3})


def test_a_py_func_in_a_function_and_its_gradient():
    g = GraphBuilder()
    with g.function("f", [F32]) as f:
        f.node("PyFunc", f.inputs[0], name="p", token="square", Tin=[F32], Tout=[F32])
        f.returns(f.op("Neg", "p:output:0", T=F32))
    (y,) = g.call(f, g.placeholder("x", F32))
    graph = g.graph()
    thaw.bind_py_func(graph, "square", np.square)
    with raises("NOT_FOUND", "give thaw.bind_py_func one"):
        graph.gradients(y, "x:0")
    thaw.bind_py_func(graph, "square", np.square, gradient=lambda x, y, dy: 2 * x * dy)
    results = thaw.Session(graph).run([y, *graph.gradients(y, "x:0")], {"x:0": [1, 3]})
    assert_array_equal(results, [[-1, -9], [-2, -6]])


def test_mistakes_in_binding():
    graph = py_func_graph(tout=[F32, F32])
    with raises("NOT_FOUND", r"'z'. The graph has 'y' \(token 'pyfunc_0'\)"):
        thaw.bind_py_func(graph, "z", np.negative)
    thaw.bind_py_func(graph, "y", lambda x: [x])
    with raises("INVALID_ARGUMENT", "must return 2 values for 'output', but returned 1"):
        thaw.Session(graph).run("y:0", {"x:0": 3})
