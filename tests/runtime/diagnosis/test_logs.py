"""TensorFlow's messages, in the spellings of its versions."""

import numpy as np
import pytest

import thaw
from tests.support.diagnosis import GPU, outline
from tests.support.graphs import GraphBuilder, raises

ROWS = """
  device='XLA_CPU'; T in [DT_INT64]
  device='CPU'; T in [DT_FLOAT]; Tidx in [DT_INT32, DT_INT64]
  device='CPU'; label='host'; T in [DT_INT64]
  device='CPU'; T in [DT_INT32]; Tidx in [DT_INT32]
"""
NODE = "Sum[T=DT_INT64, Tidx=DT_INT32, keep_dims=false"
ATTRS = "T=DT_INT64, Tidx=DT_INT32"
OPENING = "No OpKernel was registered to support Op 'Sum'"
NO_KERNEL = [
    f"Invalid argument: {OPENING} with these attrs.  Registered devices: [CPU], Registered "
    f"kernels:{ROWS}\n\t [[Node: a/sum = {NODE}](x, axis)]]",
    f"{OPENING} used by node a/sum (defined at model.py:3) with these attrs: [{ATTRS}]\n"
    f"Registered devices: [CPU, XLA_GPU]\nRegistered kernels:{ROWS}\n\t [[a/sum]]",
    f"{OPENING} used by {{{{node a/sum}}}}with these attrs: [{ATTRS}]\nRegistered kernels:{ROWS}",
    f"Not found: No registered 'Sum' OpKernel for 'CPU' devices compatible with node "
    f"{{{{node a/sum}}}}\n\t (OpKernel was found, but attributes didn't match) Requested "
    f"Attributes: {ATTRS}\n\t.  Registered:{ROWS}",
    f"Could not find device for node: {{{{node a/sum}}}} = {NODE}]\n"
    f"All kernels registered for op Sum:{ROWS} [Op:Sum]",
]
PASTINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: f"C:\\Users\\René\n{text}".encode("latin-1"),
    "curly": lambda text: text.replace("='", "=‘").replace("'", "’").encode(),
    "prefixed": lambda text: text.replace("\n", "\n06-07 09:16:27.724 E/native: ").encode(),
    "escaped": lambda text: repr(text).encode(),
    "one line": lambda text: " ".join(text.split()).encode(),
    "twice": lambda text: f"{text}\n\nDuring handling of the above exception:\n{text}".encode(),
}


def summing(device=""):
    g = GraphBuilder()
    for name in ("a/sum", "b/sum"):
        g.op("Sum", g.const([1], np.int64), 0, name=name, device=device)
    return g.graph()


@pytest.mark.parametrize("pasting", PASTINGS)
@pytest.mark.parametrize("message", NO_KERNEL, ids=range(len(NO_KERNEL)))
def test_a_missing_kernel_reads_the_same_however_it_is_pasted(message, pasting):
    log = PASTINGS[pasting](message)
    for graph, names in [(None, ["a/sum"]), (summing(), ["a/sum", "b/sum"])]:
        report = thaw.doctor(graph, log=log)
        assert outline(report) == [("error", "dtype", names)]
        assert report.findings[0].why.endswith("{float32, int32}, of which int32 is nearest.")


CANNOT_ASSIGN = (
    "Cannot assign a device for operation 'a/sum': Could not satisfy explicit device "
    "specification '/device:GPU:0' because no supported kernel for GPU devices is available.\n"
)
GROUP = """Colocation Debug Info:
Colocation group had the following types and supported devices:
Const: GPU CPU XLA_CPU
Sum: CPU XLA_GPU

Colocation members, user-requested devices, and framework assigned devices, if any:
  a/sum (Sum) /device:GPU:0
  b/sum (Sum) /device:GPU:0
"""


@pytest.mark.parametrize(
    ("log", "cause", "words", "nodes"),
    [
        (CANNOT_ASSIGN, "colocation", "no GPU kernel fits", 1),
        (CANNOT_ASSIGN + GROUP, "colocation", "share a device with Sum,", 2),
        (
            f"{CANNOT_ASSIGN}{GROUP}\nOp: Sum\nNode attrs: {ATTRS}\nRegistered kernels:\n"
            "  device='GPU'; T in [DT_FLOAT]\n  device='CPU'\n",
            "dtype",
            "A CPU kernel that fits exists",
            2,
        ),
        (
            "Cannot assign a device for operation a/sum: {{node a/sum}} was explicitly assigned to "
            "/device:GPU:0 but available devices are [ /job:localhost/replica:0/task:0/device:CPU:0"
            ", /job:localhost/replica:0/task:0/device:XLA_GPU:0 ]. Make sure",
            "absent_device",
            "no GPU",
            2,
        ),
    ],
    ids=["bare", "group", "kernels", "absent"],
)
def test_a_device_that_cannot_be_assigned(log, cause, words, nodes, tmp_path):
    (alone,) = thaw.doctor(log=log.encode()).findings
    (finding,) = thaw.doctor(summing(GPU), log=log.encode()).findings
    assert alone.cause == finding.cause == cause
    assert words in alone.why and words in finding.why
    assert (alone.nodes[0].name, len(finding.nodes)) == ("a/sum", nodes)
    assert thaw.doctor(summing(GPU), log=log.encode(), fix=tmp_path / "fixed.pb").findings == []
    assert thaw.doctor(thaw.load(tmp_path / "fixed.pb"), log=log.encode()).ok


def test_a_function_runs_where_the_log_says():
    g = GraphBuilder()
    with g.function("f", [np.int32]) as f:
        f.returns(f.op("Neg", f.inputs[0], name="neg"))
    g.call(f, 1)
    log = b"""No registered 'Neg' OpKernel for GPU devices compatible with node
        neg = Neg[T=DT_INT32](x)
        .  Registered:  device='CPU'"""
    assert outline(thaw.doctor(g.graph(), log=log)) == [("error", "other_device", ["neg"])]


@pytest.mark.parametrize(
    ("log", "cause", "words"),
    [
        (
            f"{OPENING} with these attrs. Registered kernels:\n <no registered kernels>",
            "left_out",
            "thaw runs it",
        ),
        (
            "Op type not registered 'Addons>Resampler' in binary running on a",
            "unknown_op",
            "Addons library",
        ),
        (
            "Op type not registered 'Einsum' in binary running on a",
            "unknown_op",
            "older than the op",
        ),
        ("Default MaxPoolingOp only supports NHWC on device type CPU", "layout", "channels last"),
        (f"{OPENING} with these attrs\n [[Node: a = {NODE}](x)]]", "dtype", "whole message"),
        (
            "Failed to call ThenRnnBackward with model config: [rnn_mode, rnn_input_mode, "
            "rnn_direction_mode]: 2, 0, 0 , [num_layers, input_size, num_units, dir_count, "
            "max_seq_length, batch_size, cell_num_units]: [2, 64, 2048, 1, 873, 32, 2048]",
            "rnn_failure",
            "thaw memory MODEL --target TRAIN_OP --shape INPUT=32,873,",
        ),
    ],
    ids=range(6),
)
def test_other_messages(log, cause, words):
    report = thaw.doctor(log=log.encode())
    assert [finding.cause for finding in report.findings] == [cause]
    assert words in " ".join(str(report).split())


def test_a_message_without_kernels_stands_where_the_model_has_its_node(tmp_path):
    log = f"{OPENING} with these attrs\n [[Node: a/sum = {NODE}](x)]]".encode()
    report = thaw.doctor(summing(), log=log, fix=tmp_path / "fixed.pb")
    assert outline(report) == [("error", "dtype", ["a/sum"])] and report.fixed is None


def test_a_log_of_another_model_and_one_without_a_message():
    g = GraphBuilder()
    g.const(1)
    (finding,) = thaw.doctor(g.graph(), log=NO_KERNEL[0].encode()).findings
    assert finding.severity == "note" and "only in the log" in finding.summary
    with raises("INVALID_ARGUMENT", "none of the messages"):
        thaw.doctor(log=b"Segmentation fault")
