"""What only a GPU's recurrent ops do. THAW_GPUS=sim:1 runs the CPU's tests on them too."""

import ctypes.util

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.cases import SharedCase
from tests.support.cudnn_rnn import Network
from tests.support.cudnn_rnn_training import (
    NETWORKS,
    Training,
    assert_all_close,
    check_against_numpy,
    name_of,
    problem,
)
from tests.support.gpu import GPU, assert_same, assert_same_on_gpu
from tests.support.graphs import GraphBuilder, raises
from tests.support.numeric import normal

ON_GPU = {"gpus": GPU}
SIMULATED = {"gpus": "sim:1"}
TRAINING_STEP = ["cudnnRNNForward", "cudnnRNNBackwardData_v8", "cudnnRNNBackwardWeights_v8"]


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Returns those calls to the simulator's libraries whose names start with a prefix."""
    trace = tmp_path / "trace"
    trace.touch()
    monkeypatch.setenv("THAW_SIM_TRACE", str(trace))
    return lambda prefix="cudnnRNN": [c for c in trace.read_text().split() if c.startswith(prefix)]


@pytest.mark.parametrize("net", NETWORKS, ids=name_of)
@pytest.mark.parametrize("setting", ["PLAIN", "THAW_SIM_SHUFFLE_WEIGHTS", "THAW_SIM_REAL_CUDNN"])
def test_networks_with_any_weight_space(net, setting, monkeypatch):
    if setting == "THAW_SIM_REAL_CUDNN" and not ctypes.util.find_library("cudnn"):
        pytest.skip("needs cuDNN")
    if setting != "PLAIN":
        monkeypatch.setenv(setting, "1")
    training = Training(net, options=ON_GPU)
    check_against_numpy(training, net, 6, 5, [2, 5, 0, 5, 1])
    assert training.session.placement()[training.reserve.node] == "GPU:0"


@pytest.mark.parametrize("net", NETWORKS, ids=name_of)
def test_the_opaque_layout_is_that_of_cudnn(net, monkeypatch):
    monkeypatch.setenv("THAW_CHECK_RNN_LAYOUT", "1")
    check_against_numpy(Training(net, options=ON_GPU), net, 2, 1, [2])


def test_another_layout_is_reported_on_request(monkeypatch):
    monkeypatch.setenv("THAW_CHECK_RNN_LAYOUT", "1")
    monkeypatch.setenv("THAW_SIM_SHUFFLE_WEIGHTS", "1")
    with raises("INTERNAL", r"lays out \d+ weights otherwise.*\d+ from 0 are at"):
        check_against_numpy(Training(Network(), options=SIMULATED), Network(), 2, 1, [2])


def test_full_and_ragged_batches_share_one_descriptor(calls):
    net = Network(layers=2)
    training = Training(net, options=SIMULATED)
    for lengths in [74, 74], [74, 75], [75, 75], [74, 75]:
        check_against_numpy(training, net, max(lengths), 2, lengths)
    assert calls() == TRAINING_STEP * 4
    assert len(calls("cudnnSetRNNDescriptor")) == 1
    assert len(calls("cudnnGetRNNWeightParams")) == 16


@pytest.mark.parametrize("time_major", [True, False])
@pytest.mark.parametrize(
    "dtype, tolerance", [("float32", 1e-5), ("float16", 2**-8), ("bfloat16", 2**-6)]
)
@pytest.mark.parametrize("units", [3, 8])
def test_padding_and_the_states_of_empty_sequences_reach_nothing(
    time_major, dtype, tolerance, units
):
    net = Network(layers=3, inputs=units, units=units)
    inputs, seeds = problem(net, 3, 3)
    for sequences, h, c in inputs[:3], seeds:
        sequences[:, 1] = h[:, 1] = c[:, 1] = np.nan
    if not time_major:
        inputs[0], seeds[0] = inputs[0].swapaxes(0, 1), seeds[0].swapaxes(0, 1)
    got, want = (
        Training(net, dtype, options={"gpus": gpus}, time_major=time_major).run(
            inputs, seeds, [2, 0, 3]
        )
        for gpus in (GPU, "none")
    )
    assert np.isfinite(got[1][3]).all()
    assert_same(got, want, tolerance)


@pytest.mark.parametrize(
    "net, steps",
    [
        (Network(projection=4), 2),
        (Network(projection=5), 2),
        (Network("rnn_tanh", inputs=1, units=1), 65536),
    ],
)
def test_what_cudnn_cannot_do_runs_on_the_host(net, steps, calls):
    arguments = *problem(net, steps, 1), [steps]
    got, want = (Training(net, options={"gpus": gpus}).run(*arguments) for gpus in (GPU, "none"))
    assert_same(got, want)
    assert calls() == []


def test_two_backward_ops_and_a_fetch_share_one_reserve_space():
    net = Network(layers=2)
    inputs, seeds = problem(net, 3, 2)
    g = GraphBuilder()
    feeds = [g.placeholder(name, np.float64) for name in ("x", "h", "c", "params")]
    *results, reserve = g.op("CudnnRNN", *feeds)
    once, twice = (
        g.op("CudnnRNNBackprop", *feeds, *results, *(n * seed for seed in seeds), reserve)
        for n in (1, 2)
    )
    session = g.session(**ON_GPU)
    feeds = dict(zip(feeds, inputs))
    first, second, seen = session.run([once, twice, reserve], feeds)
    assert_all_close(second, [2 * gradient for gradient in first], 1e-12)
    assert_array_equal(seen.view(np.uint8), session.run(reserve, feeds).view(np.uint8))


@pytest.mark.parametrize(
    "maker, reader, message",
    [
        ("none", "sim:1", "not made on GPU:0 but on the CPU"),
        ("sim:1", "none", "not made on the CPU but on GPU:0"),
    ],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_reserve_space_of_another_device_is_refused(maker, reader, message, dtype):
    made, read = (Training(Network(), dtype, options={"gpus": gpus}) for gpus in (maker, reader))
    feeds = made.feeds(*problem(Network(), 5, 2), [5, 3])
    reserve = made.session.run(made.reserve, feeds)
    with raises("INVALID_ARGUMENT", message):
        read.session.run(read.gradients, feeds | {read.reserve: reserve})
    read.session.run(read.gradients, feeds)


@pytest.mark.parametrize("pin, device", [("/cpu:0", "CPU:0"), ("/gpu:1", "GPU:1")])
def test_a_backward_op_follows_its_forward_op(pin, device):
    g = GraphBuilder()
    values = Network().random_inputs(3, 2)
    feeds = [g.placeholder(name, np.float64) for name in ("x", "h", "c", "params")]
    *results, reserve = g.op("CudnnRNN", *feeds, device=pin)
    d_x = g.op("CudnnRNNBackprop", *feeds, *results, *results, reserve)[0]
    session = g.session(gpus="sim:2")
    session.run(d_x, dict(zip(feeds, values)))
    assert session.placement()[d_x.node] == device


def test_a_reserve_space_of_another_gpu_is_refused():
    training = Training(Network(), options={"gpus": "sim:2"}, device="/gpu:1")
    feeds = training.feeds(*problem(Network(), 5, 2), [5, 3])
    reserve = training.session.run(training.reserve, feeds)
    other = Training(Network(), options={"gpus": "sim:2"})
    with raises("INVALID_ARGUMENT", "not made on GPU:0 but on GPU:1"):
        other.session.run(other.gradients, feeds | {other.reserve: reserve})


@pytest.mark.parametrize("fetched, purpose", [(4, "reserve space"), (1, "workspace")])
def test_out_of_memory_says_what_for_and_an_unread_reserve_takes_none(fetched, purpose):
    net = Network(layers=2, inputs=1, units=8)
    g = GraphBuilder()
    feeds = [g.placeholder(name, np.float64) for name in ("x", "h", "c", "params")]
    outputs = g.op("CudnnRNN", *feeds)[:fetched]
    session = g.session(gpus="sim:1,memory=1000000")
    message = f"{purpose} for a float64 LSTM of 2 layers of 8 units.* batch of 50 with 100 steps"
    with raises("RESOURCE_EXHAUSTED", message + r".* needs \d+ bytes.* free"):
        session.run(outputs, dict(zip(feeds, net.random_inputs(100, 50))))
    small = net.random_inputs(2, 2)
    assert_all_close(session.run(outputs, dict(zip(feeds, small)))[:1], net.run(*small)[:1], 1e-12)


def test_any_other_failure_names_the_call_and_is_not_out_of_memory(monkeypatch):
    training = Training(Network("gru"), options=SIMULATED)
    monkeypatch.setenv("THAW_SIM_FAIL", "cudnnRNNBackwardData_v8:5000")
    with raises("INTERNAL", "BackwardData_v8 failed with .*EXECUTION_FAILED.* GRU of 1 layer"):
        training.run(*problem(Network("gru"), 2, 1), [2])
    monkeypatch.delenv("THAW_SIM_FAIL")
    check_against_numpy(training, Network("gru"), 2, 1, [2])


def test_deepspeech_trains_through_cudnn(calls, tmp_path):
    case = SharedCase("speech/deepspeech_train_cudnn_2_layers", tmp_path)
    case.check(case.session(gpus="sim:2"))
    assert calls()[:6] == TRAINING_STEP * 2


def test_deepspeech_streams_through_cudnn(calls, tmp_path):
    case = SharedCase("speech/deepspeech_0_9_streaming", tmp_path)
    case.check(case.session(**SIMULATED))
    assert "cudnnRNNForward" in calls()


def lstm_inputs(steps, batch, dtype=np.float32, inputs=3, units=5):
    shapes = [(steps, batch, inputs), (batch, units), (batch, units), (inputs + units, 4 * units)]
    shapes += [(units,)] * 3 + [(4 * units,)]
    return [dtype(0.5 * normal(*shape, seed=seed)) for seed, shape in enumerate(shapes)]


def last_step(g, cs, first, lengths):
    return g.op("StridedSlice", cs, [-1], [0], [1], shrink_axis_mask=1)


def first_step(g, cs, first, lengths):
    return g.op("StridedSlice", cs, [0], [1], [1], shrink_axis_mask=1)


def gathered(g, cs, first, lengths, size=1):
    states = g.op("ConcatV2", [g.op("ExpandDims", first, 0), cs], 0)
    return g.op("GatherNd", states, g.op("Pack", [lengths, list(range(size))], axis=1))


def gathered_twice(*arguments):
    return gathered(*arguments, size=2)


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(
    "op, attrs, read, lengths, dtype, uses_cudnn",
    [
        ("BlockLSTM", {"cell_clip": -1.0}, last_step, [4, 4], np.float32, True),
        ("BlockLSTM", {"cell_clip": -1.0}, gathered, [3], np.float16, True),
        ("BlockLSTMV2", {}, last_step, [2, 2], np.float32, True),
        ("BlockLSTMV2", {}, gathered, [3], np.float32, True),
        ("BlockLSTMV2", {}, gathered, [0], np.float32, False),
        ("BlockLSTMV2", {}, gathered_twice, [2, 4], np.float32, False),
        ("BlockLSTMV2", {}, first_step, [4], np.float32, False),
        ("BlockLSTMV2", {"use_peephole": True}, last_step, [4], np.float32, False),
        ("BlockLSTM", {"cell_clip": 0.3}, last_step, [4], np.float16, False),
    ],
)
def test_block_lstm_goes_to_cudnn_where_it_can(
    op, attrs, read, lengths, dtype, uses_cudnn, constant, calls
):
    values = lstm_inputs(4, len(lengths), dtype)
    g = GraphBuilder()
    fed = [g.placeholder(f"input_{i}", dtype) for i in range(3 if constant else 8)]
    sizes = g.placeholder("lengths", np.int32)
    longest = g.op("Cast", g.op("Max", sizes, [0]), DstT=np.int64)
    outputs = g.op(op, longest, *fed, *values[len(fed) :], **attrs)
    fetches = [outputs[6], read(g, outputs[1], fed[1], sizes)]
    feeds = dict(zip(fed, values)) | {sizes: np.int32(lengths)}
    want = g.session(gpus="none").run(fetches, feeds)
    g.session(**ON_GPU, compare_devices=True).run(fetches, feeds)  # It raises on a false alarm.
    session = g.session(**SIMULATED)
    for _ in range(4):  # The last may be a replay.
        assert_same(session.run(fetches, feeds), want)
    assert bool(calls()) == uses_cudnn
    assert_same(session.run(outputs, feeds), g.session(gpus="none").run(outputs, feeds))


def test_block_lstm_with_more_steps_than_one_call_to_cudnn_takes(calls):
    x, *rest = lstm_inputs(65537, 1, inputs=1, units=1)
    g = GraphBuilder()
    fed = g.placeholder("x", np.float32)
    h = g.op("BlockLSTMV2", len(x), fed, *rest)[6]
    assert_same(*(g.session(gpus=gpus).run(h, {fed: x}) for gpus in ("sim:1", "none")))
    assert calls() == ["cudnnRNNForward"] * 2


@pytest.mark.parametrize("use_peephole", [False, True])
@pytest.mark.parametrize("length, batch", [(3, 2), (1, 2), (0, 2), (2, 0)])
def test_lstm_gradients(use_peephole, length, batch):
    inputs = lstm_inputs(4, batch)
    values = [normal(4, batch, 5, seed=seed) / 2 for seed in range(9)]
    for op in "BlockLSTMGrad", "BlockLSTMGradV2":
        assert_same_on_gpu(op, length, *inputs, *values, use_peephole=use_peephole)
    step = [inputs[0][0], *inputs[1:], *(value[0] for value in values[:8])]
    assert_same_on_gpu("LSTMBlockCellGrad", *step, use_peephole=use_peephole)
