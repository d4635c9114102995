"""Runs small TF1 programs in TensorFlow's session and in thaw's, and compares what they yield."""

import collections
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import thaw

tf = pytest.importorskip("tensorflow").compat.v1
config_pb2 = pytest.importorskip("tensorflow.core.protobuf.config_pb2")
pytestmark = pytest.mark.usefixtures("python_ops")

Pair = collections.namedtuple("Pair", "first second")
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def assert_same(got, want):
    assert type(got) is type(want), (got, want)
    if isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()))
    elif isinstance(want, list | tuple):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_same(*pair)
    elif isinstance(want, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
        else:
            assert got.tolist() == want.tolist()
    else:
        assert got == want


def failure(function, *arguments):
    with pytest.raises(Exception) as caught:
        function(*arguments)
    error = caught.value
    if getattr(error, "op", None) is None:
        return (type(error),)
    return type(error), error.op.name, error.node_def.op


@program
def nested_fetches(session, folder):
    class Record:
        __attrs_attrs__ = [collections.namedtuple("Attribute", "name")("field")]

        def __init__(self, field):
            self.field = field

    x, v = tf.constant([1.0, 2.0], name="x"), tf.Variable(3)
    yield session.run([v.initializer, "x", "x:0", [], {}])
    yield session.run({"a": Pair(x, (v, x[0])), "b": collections.OrderedDict(z=x.op, y=x > 1)})
    yield session.run(Record(x)).field, x.eval(), v.eval(), v.initializer.run()
    yield session.run([tf.constant("a\0"), tf.constant([["b", ""]]), tf.constant(1j), tf.zeros(0)])
    yield session.run(tf.IndexedSlices(x, tf.constant([0, 4])))
    yield session.run(tf.ragged.constant([[1], [], [2, 3]]) * 2).to_list()
    yield session.make_callable([x, v.initializer])(), session.make_callable(-x, [x])([3, 4])
    yield session.make_callable(x, accept_options=True)(tf.RunOptions(), tf.RunMetadata())
    yield session.run(x, options=tf.RunOptions(), run_metadata=tf.RunMetadata())
    options = config_pb2.CallableOptions(feed=[x.name], fetch=[(-x).name], target=["x"])
    yield session._make_callable_from_options(options)(np.ones(2, np.float32))
    yield session.list_devices()[0].name, len(session.graph_def.node), session.sess_str


@program
def feeds(session, folder):
    a, b = tf.placeholder(tf.float32, name="a"), tf.placeholder(tf.int32, [None])
    yield session.run([a, a + 1, b * 2], {(a, (b,)): (1, (np.array([2.5, 3]),))})
    yield session.run(a * 2, {"a:0": np.arange(6).reshape(2, 3).T})
    text = tf.placeholder(tf.string)
    yield session.run(text + "!", {text: ["é", b"b"]}), session.run(text + "!", {text: "x"})
    sparse = tf.sparse_placeholder(tf.float32)
    value = tf.SparseTensorValue([[0, 1], [1, 0]], [1.0, 2.0], [2, 2])
    yield session.run([tf.negative(sparse), tf.sparse.to_dense(sparse)], {sparse: value})
    ragged = tf.ragged.placeholder(tf.int32, 1, [])
    yield session.run(ragged.row_lengths(), {ragged: tf.ragged.constant_value([[1, 2], [3]])})
    for dtype in (tf.bfloat16, tf.half, tf.qint8, tf.uint64, tf.bool):
        x = tf.placeholder(dtype)
        fed = np.array([1, 0]).astype(dtype.as_numpy_dtype)
        yield session.run([tf.identity(x), tf.reshape(x[:1], [])], {x: fed})


@program
def errors(session, folder):
    yield failure(session.run, [])
    x, v = tf.placeholder(tf.float32, [None], name="x"), tf.Variable(1.0, use_resource=False)
    yield [failure(session.run, fetch) for fetch in (None, "nothing:0", 3, x + 1)]
    yield failure(session.run, v)[0]
    yield [failure(session.run, x, feed) for feed in ({x: [[1]]}, {x: x}, {"y:0": 1}, {x: ["a"]})]
    for bad in (tf.reshape(x, [3]), tf.gather(x, 5), tf.check_numerics(x / 0, "x")):
        yield failure(session.run, bad, {x: [1, 2]})
    yield failure(session.run, tf.read_file(str(folder / "absent")))
    yield failure(session.run, tf.Assert(x[0] > 1, [x]), {x: [1]})[0]
    session.close()
    yield failure(session.run, x, {x: [1]})


@program
def growth(session, folder):
    v = tf.Variable(1.0)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [5]), -1)
    session.run([v.initializer, tf.tables_initializer()])
    for step in range(3):
        yield session.run(v.assign_add(step)), session.run(table.lookup(tf.constant(["a", "b"])))
    inner = tf.function(lambda x: tf.cond(x > 0, lambda: x * v, lambda: -x))
    yield session.run(inner(tf.constant(2.0)))
    outer = tf.function(lambda x: inner(x) + tf.function(tf.sin)(x))(tf.constant(3.0))
    yield session.run([outer, tf.gradients(outer, v)])
    v.load(7.0)
    yield session.run(outer)


def train(session, use_resource):
    x = tf.placeholder(tf.int32, [None])
    embedding = tf.Variable(
        np.linspace(-1, 1, 12, dtype="f").reshape(4, 3), use_resource=use_resource
    )
    weights = tf.Variable(np.eye(3, dtype="f") / 2, use_resource=use_resource)
    steps = tf.nn.embedding_lookup(embedding, x)[:, None]
    states = tf.scan(lambda h, step: tf.tanh(h @ weights + step), steps)
    loss = tf.reduce_sum(tf.square(states - 1))
    step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
    session.run(tf.global_variables_initializer())
    yield [session.run([loss, step], {x: [0, 2, 2]}) for _ in range(3)]
    yield session.run(tf.global_variables())


@program
def training(session, folder):
    yield from train(session, True)


@program
def training_with_frames_and_references(session, folder):
    tf.disable_control_flow_v2()
    try:
        yield from train(session, False)
    finally:
        tf.enable_control_flow_v2()


@program
def saving(session, folder):
    x, v = tf.placeholder(tf.float32, name="x"), tf.Variable([1.0, 2.0], name="v")
    y = tf.multiply(x, v, name="y")
    saver = tf.train.Saver(max_to_keep=1)
    v.initializer.run()
    saver.save(session, str(folder / "model"), 1)
    session.run(v.assign([3, 4]))
    path = saver.save(session, str(folder / "model"), 2)
    v.initializer.run()
    saver.restore(session, tf.train.latest_checkpoint(folder))
    yield v.eval(), sorted(os.listdir(folder)), tf.train.load_variable(path, "v")
    yield failure(tf.train.Saver({"other": v}).restore, session, path)[0]
    tf.saved_model.simple_save(session, str(folder / "export"), {"x": x}, {"y": y})
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    for load in (
        lambda new: tf.train.import_meta_graph(path + ".meta").restore(new, path),
        lambda new: tf.saved_model.loader.load(new, ["serve"], str(folder / "export")),
        lambda new: tf.import_graph_def(frozen, name=""),
    ):
        with type(session)(graph=tf.Graph()) as new:
            load(new)
            yield new.run("y:0", {"x:0": 2})


@program
def importing_functions(session, folder):
    with tf.Graph().as_default() as other:
        body = tf.function(lambda x: tf.while_loop(lambda i: i < 9, lambda i: [i * 2], [x]))
        tf.reshape(body(tf.constant(1.0)), [], name="y")
    yield session.run(tf.import_graph_def(other.as_graph_def(), return_elements=["y:0"]))


@program
def python_functions(session, folder):
    x, calls = tf.placeholder(tf.float32), []
    feed = {x: [1, 2]}
    pair = tf.py_func(lambda a: (a * 2, "é"), [x], [tf.float32, tf.string])
    yield session.run([pair, tf.numpy_function(np.sum, [x], tf.float32, stateful=False)], feed)
    record = tf.py_func(lambda *values: calls.append(values), [x, x[0], "text"], [])
    yield session.run(record, feed), calls
    square = tf.py_function(lambda a: a * a, [x], tf.float32)
    yield session.run([square, tf.gradients(square, x)], feed)
    yield session.run(tf.map_fn(lambda a: tf.numpy_function(np.exp, [a], tf.float32), x), feed)
    for bad in (lambda: int("a"), lambda: next(iter([])), lambda: {}[0], lambda: 1.5):
        yield failure(session.run, tf.py_func(bad, [], tf.float32))


@program
def summaries(session, folder):
    x = tf.placeholder(tf.float32)
    tf.summary.scalar("mean", tf.reduce_mean(x))
    tf.summary.histogram("x", x)
    tf.summary.image("image", tf.reshape(x, [1, 2, 1, 1]))
    tf.summary.text("text", tf.constant("words"))
    yield session.run(tf.summary.merge_all(), {x: [1, 2]})


@pytest.mark.parametrize("steps", PROGRAMS)
def test_a_program_gives_what_it_does_in_tensorflow(steps, tmp_path_factory):
    def results(kind):
        with kind(graph=tf.Graph()) as session:
            return list(steps(session, tmp_path_factory.mktemp("run")))

    assert_same(results(thaw.compat.Session), results(tf.Session))


def test_loops_and_calls_can_be_differentiated_after_they_ran():
    with thaw.compat.Session(graph=tf.Graph()) as session:
        x = tf.placeholder(tf.float32, [])
        y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), (0, x))[1]
        assert session.run(y, {x: 2}) == 8
        assert session.run([y, *tf.gradients(y, x)], {x: 2}) == [8, 12]
        z = tf.function(lambda x: tf.square(x * x))(x)
        assert session.run(z, {x: 2}) == 16
        assert session.run(tf.gradients(z, x), {x: 2}) == [32]


def test_an_error_keeps_its_python_cause_and_names_the_call():
    with thaw.compat.Session(graph=tf.Graph()) as session:
        y = tf.function(lambda: tf.numpy_function(lambda: 1 // 0, [], tf.int64))()
        with pytest.raises(tf.errors.UnknownError) as caught:
            session.run(y)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert caught.value.op is y.op


def test_an_interactive_session_is_the_default_until_it_closes():
    graph = tf.Graph()
    session = thaw.compat.InteractiveSession(graph=graph, gpus="sim:1")
    assert (tf.constant(2.0) * 3).eval() == 6
    assert [device.device_type for device in session.list_devices()] == ["CPU", "GPU"]
    session.close()
    session.close()
    assert tf.get_default_session() is None and tf.get_default_graph() is not graph


def test_a_monitored_session_trains_and_resumes(tmp_path):
    for last_step in (3, 5):
        with tf.Graph().as_default(), thaw.compat.installed():
            assert tf.Session is thaw.compat.Session
            v = tf.Variable(1.0)
            tf.summary.scalar("v", v)
            optimizer = tf.train.GradientDescentOptimizer(1)
            step = optimizer.minimize(-v, tf.train.get_or_create_global_step())
            hooks = [tf.train.StopAtStepHook(last_step=last_step)]
            with tf.train.MonitoredTrainingSession(
                checkpoint_dir=str(tmp_path), hooks=hooks
            ) as run:
                assert isinstance(run._tf_sess(), thaw.compat.Session)
                while not run.should_stop():
                    run.run(step)
        assert tf.train.load_variable(str(tmp_path), "Variable") == 1 + last_step
    assert tf.Session is not thaw.compat.Session


@pytest.mark.parametrize("per_run", [True, False])
def test_a_timeout_ends_a_loop_as_in_tensorflow(per_run):
    config = tf.ConfigProto(operation_timeout_in_ms=0 if per_run else 50)
    options = tf.RunOptions(timeout_in_ms=50) if per_run else None
    with tf.Graph().as_default():
        endless = tf.while_loop(lambda x: x >= 0, lambda x: x + 1, [1.0])
        for kind in (tf.Session, thaw.compat.Session):
            with kind(config=config) as session, pytest.raises(tf.errors.DeadlineExceededError):
                session.run(endless, options=options)


def test_what_is_missing_is_refused():
    with pytest.raises(tf.errors.UnimplementedError, match="cannot connect"):
        thaw.compat.Session("another process")
    with pytest.raises(TypeError, match="`target` must be a string"):
        thaw.compat.Session(tf.ConfigProto())
    with thaw.compat.Session(graph=tf.Graph()) as session:
        with pytest.raises(tf.errors.UnimplementedError, match="partial"):
            session.partial_run_setup(tf.constant(1))
        with pytest.raises(tf.errors.NotFoundError, match="unknown op FIFOQueueV2"):
            session.run(tf.FIFOQueue(1, tf.int32).size())


def test_tensorflow_may_be_imported_first():  # This file imports it second.
    program = """
import tensorflow.compat.v1 as tf, thaw
tf.disable_v2_behavior()
y = tf.ones([2, 2]) @ tf.ones([2, 2])
print(thaw.compat.Session().run(y).sum(), tf.Session().run(y).sum())
with thaw.compat.installed():
    print(type(tf.Session()).__module__)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(thaw.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.split() == ["8.0", "8.0", "thaw.compat"]
