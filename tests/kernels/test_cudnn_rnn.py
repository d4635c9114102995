"""The CudnnRNN ops, forward and backward, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.cudnn_rnn import GATES, Network
from tests.support.cudnn_rnn_training import (
    NETWORKS,
    Training,
    assert_all_close,
    check_against_numpy,
    dot,
    name_of,
    problem,
    random_like,
)
from tests.support.graphs import GraphBuilder, raises, run_op


@pytest.mark.parametrize("net", NETWORKS, ids=name_of)
def test_ragged_batch(net):
    check_against_numpy(Training(net), net, 6, 5, [2, 5, 0, 5, 1])


@pytest.mark.parametrize("version", ["", "V2"])
@pytest.mark.parametrize("mode", GATES)
def test_versions_without_lengths(version, mode):
    net = Network(mode, layers=2, directions=2)
    check_against_numpy(Training(net, version=version), net, 3, 2)


def test_full_and_ragged_batches_take_turns_in_one_session():
    net = Network(layers=2)
    training = Training(net)
    for lengths in [74, 74], [74, 75], [75, 75], [74, 75]:
        check_against_numpy(training, net, max(lengths), 2, lengths)


@pytest.mark.parametrize("steps, lengths", [(0, [0, 0]), (3, [0, 0]), (3, [])])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_steps_pass_the_states_through(steps, lengths, dtype):
    net = Network(layers=2, directions=2, projection=2)
    inputs, seeds = problem(net, steps, len(lengths), dtype)
    outputs, gradients = Training(net, dtype).run(inputs, seeds, lengths)
    assert_all_close(outputs, [0 * seeds[0], *inputs[1:3]], 0)
    assert_all_close(gradients, [0 * inputs[0], *seeds[1:], 0 * inputs[3]], 0)


@pytest.mark.parametrize(
    "net", [*NETWORKS, Network("gru", directions=2, units=70), Network(units=260)], ids=name_of
)
def test_float32_follows_float64_with_any_threads(net):
    lengths = np.arange(26) * 5 % 7
    inputs, seeds = problem(net, 6, 26, np.float32)
    exact = Training(net).run(*([np.float64(v) for v in vs] for vs in (inputs, seeds)), lengths)
    one, three = (
        Training(net, np.float32, options={"threads": threads}).run(inputs, seeds, lengths)
        for threads in (1, 3)
    )
    assert_all_close(exact[0], net.run(*inputs, lengths), 1e-12)
    for results, twins, expected in zip(one, three, exact):
        assert_all_close(results, expected, 1e-5)
        assert_all_close(results, twins, 0)


@pytest.mark.parametrize("dtype, tolerance", [("float16", 2**-8), ("bfloat16", 2**-5)])
def test_narrow_floats(dtype, tolerance):
    net = Network(layers=2, directions=2)
    # Both types hold these values exactly.
    inputs, seeds = ([np.round(v * 16) / 16 for v in values] for values in problem(net, 4, 3))
    narrow = Training(net, dtype).run(inputs, seeds, [4, 1, 3])
    for results, expected in zip(narrow, Training(net).run(inputs, seeds, [4, 1, 3])):
        assert_all_close(results, expected, tolerance)


@pytest.mark.parametrize("mode", GATES)
def test_nan_spreads_from_real_steps_but_not_from_padding(mode):
    net = Network(mode, layers=2, directions=2)
    training = Training(net, np.float32)
    inputs, seeds = problem(net, 4, 2, np.float32)
    clean = training.run(inputs, seeds, [2, 4])
    inputs[0][2:, 0] = seeds[0][2:, 0] = np.nan
    for results, expected in zip(training.run(inputs, seeds, [2, 4]), clean):
        assert_all_close(results, expected, 0)
    y = training.run(inputs, seeds, [3, 4])[0][0]
    assert np.isnan(y[:3, 0]).all()
    assert np.isfinite(y[:, 1]).all()


@pytest.mark.parametrize("lengths", [[4, 4, 4], [1, 4, 2]])
def test_batch_major_transposes_sequences_but_only_reshapes_states(lengths):
    def batch_major(values):
        sequence, *states = values[:3]
        states = [s.reshape(s.shape[1], s.shape[0], -1) for s in states]
        return [sequence.swapaxes(0, 1), *states, *values[3:]]

    net = Network(layers=2, directions=2, projection=2)
    inputs, seeds = problem(net, 4, 3)
    actual = Training(net, time_major=False).run(batch_major(inputs), batch_major(seeds), lengths)
    for results, expected in zip(actual, Training(net).run(inputs, seeds, lengths)):
        assert_all_close(results, batch_major(expected), 0)


@pytest.mark.parametrize("constants", [(), [3]])
@pytest.mark.parametrize("net", NETWORKS, ids=name_of)
def test_inference_ignores_dropout_and_reserves_nothing(net, constants):
    inputs = net.random_inputs(4, 3, np.float32)
    attrs = net.attrs | {"is_training": False, "dropout": 0.5}
    outputs = run_op("CudnnRNNV3", *inputs, [3, 4, 1], constants=constants, **attrs)
    assert_all_close(outputs[:3], net.run(*inputs, [3, 4, 1]), 1e-5)
    assert outputs[3].size == 0


def test_one_constant_buffer_serves_each_network_that_it_fits():
    nets = [Network("rnn_tanh", inputs=8, units=2), Network("rnn_tanh", inputs=3, units=3)]
    params = nets[0].random_inputs(1, 1, np.float32)[3]
    g = GraphBuilder()
    feeds = [g.placeholder(name, np.float32) for name in "xhc"]
    y = g.op("CudnnRNN", *feeds, params, **nets[0].attrs)[0]
    session = g.session()
    for net in nets * 2:
        inputs = net.random_inputs(3, 2, np.float32)[:3]
        assert_all_close(
            [session.run(y, dict(zip(feeds, inputs)))], net.run(*inputs, params)[:1], 1e-5
        )


@pytest.mark.parametrize("inputs", [3, 4])
def test_auto_select_skips_an_input_as_wide_as_the_units(inputs):
    net = Network(inputs=inputs, skips_input=inputs == 4)
    check_against_numpy(Training(net, input_mode="auto_select"), net, 3, 2, [3, 2])


def dropout_session(**attrs):
    """Returns a function that runs three layers, of which each passes on the ones it is given."""
    net = Network("rnn_relu", layers=3, inputs=8, units=8)
    params = np.zeros(net.size)
    for matrix in net.canonical(params)[0][::2]:
        matrix[:] = np.eye(8)
    g = GraphBuilder()
    h = np.zeros((3, 25, 8))
    y = g.op("CudnnRNN", g.const(np.ones((20, 25, 8))), h, h, params, **net.attrs, **attrs)[0]
    session = g.session()
    return lambda: session.run(y)


def test_dropout_acts_between_layers_with_masks_of_their_own():
    y = dropout_session(dropout=0.25, seed=1)()
    assert_allclose(np.unique(y), [0, 1 / 0.75**2])
    assert np.mean(y > 0) == pytest.approx(0.75**2, abs=0.03)
    assert_array_equal(dropout_session(dropout=1.0)(), 0)


def test_dropout_draws_a_new_mask_for_each_run_from_its_seeds():
    first, same, other = (dropout_session(dropout=0.5, seed=1, seed2=n) for n in (2, 2, 3))
    runs = [first(), first()]
    assert not np.array_equal(*runs)
    assert_array_equal([same(), same()], runs)
    assert not np.array_equal(other(), runs[0])


def test_backprop_uses_the_mask_of_its_forward_run():
    net = Network("gru", layers=3, directions=2)
    inputs, seeds = problem(net, 4, 3)
    directions = random_like(inputs)

    def run(distance):
        moved = [value + distance * direction for value, direction in zip(inputs, directions)]
        return Training(net, dropout=0.4, seed=7).run(moved, seeds, [4, 2, 3])

    slope = (dot(run(1e-6)[0], seeds) - dot(run(-1e-6)[0], seeds)) / 2e-6
    assert dot(run(0)[1], directions) == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize(
    "changes, attrs, message",
    [
        ({0: np.zeros((2, 3))}, {}, r"\[time, batch, inputs\].* \[2,3\] and \[1,2,4\]"),
        ({1: np.zeros((1, 3, 4))}, {}, r"they are \[5,2,3\] and \[1,3,4\]"),
        ({}, {"time_major": False}, r"\[batch, time, inputs\]"),
        ({1: np.zeros((0, 2, 4))}, {}, "must be positive.* 0, 4, 3 and 0"),
        ({2: np.zeros(())}, {}, r"'input_c' must have shape \[1,2,4\], not \[\]"),
        ({3: np.zeros(143)}, {}, "144 elements for 1 layer of 4 units .* has 143"),
        ({4: [5]}, {}, r"'sequence_lengths' must have shape \[2\], not \[1\]"),
        ({4: [5, 6]}, {}, r"sequence_lengths\[1\] is 6, .* 5 steps"),
        ({4: [-1, 5]}, {}, r"sequence_lengths\[0\] is -1"),
        ({}, {"direction": "bidirectional"}, "two states for each bidirectional layer"),
        ({}, {"num_proj": 2}, r"'input_h' must have shape \[1,2,2\]"),
        ({}, {"num_proj": 4, "rnn_mode": "gru"}, "only an LSTM has a projection"),
        ({}, {"input_mode": "skip_input"}, "as many inputs as units, but there are 3 and 4"),
        ({}, {"dropout": 1.5}, "dropout must be from 0 to 1, not 1.5"),
    ],
)
def test_forward_refuses(changes, attrs, message):
    inputs = dict(enumerate([*Network().random_inputs(5, 2), [5, 5]])) | changes
    with raises("INVALID_ARGUMENT", message):
        run_op("CudnnRNNV3", *inputs.values(), **attrs)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda t: {t.seeds[0]: np.zeros((4, 2, 4))}, r"'output_backprop' .* \[5,2,4\], not"),
        (lambda t: {t.seeds[1]: np.zeros((2, 4))}, "'output_h_backprop' must have shape"),
        (lambda t: {t.seeds[2]: np.zeros(())}, "'output_c_backprop' must have shape"),
        (lambda t: {t.reserve: np.zeros(0)}, "only where is_training is true"),
        (lambda t: {t.reserve: np.zeros(9)}, "'reserve_space' (has 9 elements|was not made)"),
        (lambda t: {t.lengths: np.int32([5, 5])}, "has .* elements, not|belongs to another batch"),
        (lambda t: {t.lengths: np.int32([3, 5])}, "belongs to another batch"),
        (lambda t: {t.lengths: np.int32([4, 4])}, "belongs to another batch"),
        (lambda t: {t.inputs[0]: np.ones((5, 2, 3))}, "belongs to another batch"),
    ],
)
def test_backprop_refuses(change, message):
    training = Training(Network())
    feeds = training.feeds(*problem(Network(), 5, 2), [5, 3])
    feeds[training.reserve] = training.session.run(training.reserve, feeds)
    training.session.run(training.gradients, feeds)
    with raises("INVALID_ARGUMENT", message):
        training.session.run(training.gradients, feeds | change(training))


@pytest.mark.parametrize("net", NETWORKS, ids=name_of)
def test_the_buffer_is_all_matrices_and_then_all_biases(net):
    params = np.arange(net.size, dtype=np.float32)
    matrices, biases = net.canonical(params)
    version, counts = "", {"num_params": len(biases)}
    if net.projection:
        version, counts = (
            "V2",
            {"num_params_weights": len(matrices), "num_params_biases": len(biases)},
        )
    size = run_op("CudnnRNNParamsSize", *net.sizes, T="float32", S="int64", **net.attrs)
    assert size.tolist() == [net.size]
    flat = [matrix.ravel() for matrix in matrices]
    joined = run_op("CudnnRNNCanonicalToParams" + version, *net.sizes, flat, biases, **net.attrs)
    assert_array_equal(joined, params)
    parts = run_op("CudnnRNNParamsToCanonical" + version, *net.sizes, params, **counts, **net.attrs)
    assert_all_close(parts, matrices + biases, 0)


TYPES = {"T": "float32", "S": "int32"}


@pytest.mark.parametrize(
    "op, inputs, attrs, message",
    [
        ("ParamsSize", [1, -4, 3], TYPES, "must be positive"),
        ("ParamsSize", [1, [4, 4], 3], TYPES, r"'num_units' must be a scalar, but has shape \[2\]"),
        ("ParamsSize", [1, 2**15, 2**15], TYPES, "does not fit in int32"),
        ("ParamsSize", [2**30] * 3, TYPES, "too large"),
        ("ParamsToCanonical", [1, 4, 3, np.zeros(144)], {"num_params": 6}, "8 biases, not 6 and 6"),
        ("ParamsToCanonical", [1, 4, 3, np.zeros(9)], {"num_params": 8}, "144 elements .* has 9"),
        (
            "CanonicalToParams",
            [1, 4, 3, [np.zeros(12)] * 8, [np.zeros(4)] * 8],
            {},
            r"weights\[4\] must have the 16 elements of \[4,4\], but has shape \[12\]",
        ),
    ],
)
def test_buffer_ops_refuse(op, inputs, attrs, message):
    with raises("INVALID_ARGUMENT", message):
        run_op("CudnnRNN" + op, *inputs, **attrs)
