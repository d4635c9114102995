"""Converting LSTM and GRU cells between their packings."""

import itertools

import numpy as np
import pytest

from tests.support.checkpoints import (
    Cell,
    assert_same_values,
    converted,
    graph_of,
    random,
    scoped,
    write_checkpoint,
)
from tests.support.cudnn_rnn import Network
from tests.support.graphs import raises

LSTM, GRU = Network("lstm"), Network("gru")
NO_FORGET_BIAS = ["forget_bias source 0", "forget_bias target 0"]
OLD_NAMES = {"kernel": "Linear/Matrix", "bias": "Linear/Bias"}

# Each gives the variables for a Cell.
LSTMS = {
    "tf1": lambda cell: scoped("rnn/lstm_cell", cell.joined()),
    "tf0": lambda cell: scoped("RNN/BasicLSTMCell", cell.joined(**OLD_NAMES)),
    "native": lambda cell: scoped("encoder/rec", cell.native()),
    "keras": lambda cell: scoped("lstm/lstm_cell", cell.keras()),
    "keras_cudnn": lambda cell: scoped("cu_dnnlstm", cell.keras_cudnn()),
}
GRUS_RESET_AFTER = {
    "canonical": lambda cell: scoped("rnn/cudnn_compatible_gru_cell", cell.canonical_gru()),
    "keras": lambda cell: scoped("gru/gru_cell", cell.keras_reset_after()),
    "keras_cudnn": lambda cell: scoped("cu_dnngru", cell.keras_cudnn()),
}
GRUS_RESET_BEFORE = {
    "tf1": lambda cell: scoped("rnn/gru_cell", cell.tf1_gru()),
    "block": lambda cell: scoped("rnn/GRUBlockCell", cell.block_gru()),
    "keras": lambda cell: scoped("gru", cell.keras("urc")),
}
BUFFER = "cudnn/opaque_kernel"


def params_of(network, seed=0, dtype=np.float32):
    """The two biases are equal wherever a packing may sum them, so every conversion is exact."""
    params = random(network.size, seed=seed, dtype=dtype)
    biases = network.canonical(params)[1]
    biases = params[-sum(bias.size for bias in biases) :].reshape(network.cells, 2, -1)
    summed = (4 if network.mode == "lstm" else 2) * network.units
    biases[:, 1, :summed] = biases[:, 0, :summed]
    return params


def cudnn_graph(network, slots=(), initial=None):
    params = params_of(network)
    g = graph_of({BUFFER: params} | {f"{BUFFER}/{slot}": params for slot in slots}, initial)
    x, h, c, _ = network.random_inputs(5, 2, np.float32)
    lengths = np.int32([5, 5])
    g.output = g.op("CudnnRNNV3", x, h, c, g.variables[BUFFER], lengths, **network.attrs)[0]
    return g


@pytest.mark.parametrize(
    "network, source, target",
    [
        pytest.param(network, table[a], table[b], id=f"{name}-{a}-{b}")
        for name, network, table in [
            ("lstm", LSTM, LSTMS),
            ("gru_after", GRU, GRUS_RESET_AFTER),
            ("gru_before", GRU, GRUS_RESET_BEFORE),
        ]
        for a, b in itertools.permutations(table, 2)
    ],
)
def test_every_pair_of_packings_with_slots(tmp_path, network, source, target):
    weights, slots = (Cell(network, params_of(network, seed)) for seed in (0, 1))
    stored, wanted = (
        pack(weights) | {f"{name}/Adam": value for name, value in pack(slots).items()}
        for pack in (source, target)
    )
    checkpoint = write_checkpoint(tmp_path / "c", stored)
    assert_same_values(converted(graph_of(wanted), checkpoint, NO_FORGET_BIAS)[0], wanted)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_dtypes(tmp_path, dtype):
    cell = Cell(LSTM, params_of(LSTM, dtype=dtype))
    checkpoint = write_checkpoint(tmp_path / "c", LSTMS["native"](cell))
    wanted = LSTMS["keras_cudnn"](cell)
    assert_same_values(converted(graph_of(wanted), checkpoint)[0], wanted)


def stack(network, params, pack, scopes):
    values = {}
    for index, scope in enumerate(scopes):
        values |= scoped(scope, pack(Cell(network, params, index)))
    return values


TWO_WAY = ["bi/forward_rnn_3", "bi/backward_rnn_3", "bi_1/forward_rnn_4", "bi_1/backward_rnn_4"]
CANONICAL = [f"cudnn/rnn/multi_rnn_cell/cell_{i}/cudnn_compatible_lstm_cell" for i in range(3)]
STACKS = {
    "keras": (Network(layers=3), Cell.keras, ["lstm_8", "lstm_9", "lstm_10"]),
    "two_way": (Network(layers=2, directions=2, inputs=8), Cell.keras, TWO_WAY),
    "returnn": (Network(directions=2), Cell.native, ["lstm0_fw/rec", "lstm0_bw/rec"]),
    "canonical": (Network(layers=3, inputs=4), Cell.joined, CANONICAL),
    "projected": (Network(layers=2, projection=2), Cell.joined, CANONICAL[:2]),
    "gru": (Network("gru", layers=2, directions=2), Cell.keras_reset_after, TWO_WAY),
}


@pytest.mark.parametrize("network, pack, scopes", STACKS.values(), ids=STACKS)
def test_stacks_to_and_from_an_opaque_buffer(tmp_path, network, pack, scopes):
    params, slot = params_of(network), params_of(network, seed=1)
    cells = stack(network, params, pack, scopes)
    cells |= {f"{name}/Adam": value for name, value in stack(network, slot, pack, scopes).items()}
    buffers = {BUFFER: params, f"{BUFFER}/Adam": slot}
    g = cudnn_graph(network, ["Adam"])
    assert_same_values(converted(g, write_checkpoint(tmp_path / "a", cells))[0], buffers)
    assert_same_values(
        converted(graph_of(cells), write_checkpoint(tmp_path / "b", buffers, g))[0], cells
    )


def test_a_buffer_without_its_graph_needs_a_rule(tmp_path):
    network, pack, scopes = STACKS["returnn"]
    params = random(network.size)  # With two different biases.
    wanted = stack(network, params, pack, scopes)
    checkpoint = write_checkpoint(tmp_path / "c", {BUFFER: params})
    with raises("INVALID_ARGUMENT", f"cudnn {BUFFER} lstm|gru inputs=N"):
        converted(graph_of(wanted), checkpoint)
    rule = f"cudnn {BUFFER} lstm inputs=3 units=4 directions=2"
    assert_same_values(converted(graph_of(wanted), checkpoint, [rule])[0], wanted)


def test_a_layer_too_many_or_too_few_in_a_buffer(tmp_path):
    two, three = Network(layers=2), Network(layers=3)
    checkpoint = write_checkpoint(tmp_path / "c", {BUFFER: params_of(two)}, cudnn_graph(two))
    assert (
        "no use for the checkpoint's 'cudnn/rnn/multi_rnn_cell/cell_1/"
        in (converted(cudnn_graph(LSTM), checkpoint)[1])
    )
    with raises("INVALID_ARGUMENT", "no cell for 'cudnn/rnn/multi_rnn_cell/cell_2/"):
        converted(cudnn_graph(three), checkpoint)


def test_a_cell_that_is_renamed_shared_or_skipped(tmp_path):
    first, second = (Cell(LSTM, params_of(LSTM, seed)) for seed in (0, 1))
    stored = scoped("left", first.keras()) | scoped("right", second.keras())
    checkpoint = write_checkpoint(tmp_path / "c", stored)
    wanted = scoped("x", second.native()) | scoped("y", first.native())
    with raises("INVALID_ARGUMENT", "ambiguous whether 'x' is the checkpoint's 'left' or 'right'"):
        converted(graph_of(wanted), checkpoint)
    for rules in (["rename left y", "rename right x"], ["rename left/kernel y/W", "rename r* x"]):
        assert_same_values(converted(graph_of(wanted), checkpoint, rules)[0], wanted)
    wanted |= scoped("x", first.native())
    assert_same_values(converted(graph_of(wanted), checkpoint, ["share left x y"])[0], wanted)
    values, _ = converted(graph_of(wanted, 7), checkpoint, ["rename left x", "skip y x/b right"])
    assert_same_values(
        values,
        {k: v if k.startswith("x/W") else np.full_like(v, 7) for k, v in wanted.items()},
    )


PEEPHOLES = scoped("rnn/lstm_cell", {f"w_{gate}_diag": random(4) for gate in "ifo"})
A_GRU, AN_LSTM = Cell(GRU, params_of(GRU)), Cell(LSTM, params_of(LSTM))


@pytest.mark.parametrize(
    "stored, wanted, message",
    [
        (
            GRUS_RESET_BEFORE["tf1"](A_GRU),
            GRUS_RESET_AFTER["keras"](A_GRU),
            "that applies its reset gate before the recurrent matrix and this one after",
        ),
        (LSTMS["tf1"](AN_LSTM) | PEEPHOLES, LSTMS["keras"](AN_LSTM), "cannot take.*peepholes"),
        (
            LSTMS["keras"](AN_LSTM),
            LSTMS["keras"](Cell(Network(units=5), params_of(Network(units=5)))),
            "5 units.*cannot take.*4 units",
        ),
        (scoped("dense", AN_LSTM.joined()), LSTMS["keras"](AN_LSTM), "is missing"),
    ],
)
def test_cells_that_differ_are_refused(tmp_path, stored, wanted, message):
    with raises("INVALID_ARGUMENT", message):
        converted(graph_of(wanted), write_checkpoint(tmp_path / "c", stored))


X, H, C, _ = LSTM.random_inputs(1, 2, np.float32)


def block_cell(forget_bias, cell_clip=-1.0):
    g = graph_of(scoped("cell", AN_LSTM.joined()))
    kernel, bias = g.variables.values()
    unused = [np.zeros(4, np.float32)] * 3
    attrs = {"forget_bias": forget_bias, "cell_clip": cell_clip}
    g.output = g.op("LSTMBlockCell", X[0], C[0], H[0], kernel, *unused, bias, **attrs)[6]
    return g


def unfused_cell(forget_bias, order="icfo"):
    """Its gates are in a function, as they are in TensorFlow 2."""
    g = graph_of(scoped("cell", AN_LSTM.joined()))
    with g.function("step", [np.float32] * 2) as f:
        product = f.op("MatMul", np.hstack([X[0], H[0]]), f.inputs[0])
        gates = dict(
            zip(order, f.op("Split", 1, f.op("BiasAdd", product, f.inputs[1]), num_split=4))
        )
        gates["f"] = f.op("AddV2", gates["f"], forget_bias)
        i, forget, o = (f.op("Sigmoid", gates[letter]) for letter in "ifo")
        c = f.op("AddV2", f.op("Mul", C[0], forget), f.op("Mul", i, f.op("Tanh", gates["c"])))
        f.returns(f.op("Mul", o, f.op("Tanh", c)))
    (g.output,) = g.call(f, *g.variables.values())
    return g


def cudnn_cell():
    g = graph_of({BUFFER: params_of(LSTM)})
    g.output = g.op("Squeeze", g.op("CudnnRNN", X, H, C, g.variables[BUFFER])[0])
    return g


GRAPHS = {
    "block_1": lambda: block_cell(1.0),
    "block_0": lambda: block_cell(0.0),
    "unfused": lambda: unfused_cell(2.5),
    "reordered": lambda: unfused_cell(0.5, "ofic"),
    "cudnn": cudnn_cell,
}


@pytest.mark.filterwarnings("ignore:assumed that '.*' is the checkpoint's")
@pytest.mark.parametrize("source, target", list(itertools.permutations(GRAPHS, 2)))
def test_the_function_is_kept(tmp_path, source, target):
    before, after = GRAPHS[source](), GRAPHS[target]()
    values = {BUFFER: random(LSTM.size)} if source == "cudnn" else scoped("cell", AN_LSTM.joined())
    checkpoint = write_checkpoint(tmp_path / "c", values, before)
    with before.session() as first, after.session() as second:
        first.restore(checkpoint)
        second.restore(checkpoint, rules=[])
        np.testing.assert_allclose(second.run(after.output), first.run(before.output), atol=1e-6)


def test_the_forget_bias_goes_to_weights_and_their_averages_only(tmp_path):
    suffixes = ["", "/Adam", "/ExponentialMovingAverage"]
    stored, wanted = (
        {name + suffix: value for name, value in pack(AN_LSTM).items() for suffix in suffixes}
        for pack in (LSTMS["tf1"], LSTMS["native"])
    )
    values, warned = converted(graph_of(wanted), write_checkpoint(tmp_path / "c", stored))
    for name in ("encoder/rec/b", "encoder/rec/b/ExponentialMovingAverage"):
        wanted[name] = wanted[name] + np.float32([0, 0, 1, 0]).repeat(4)
    assert_same_values(values, wanted)
    assert "forget_bias of the checkpoint's 'rnn/lstm_cell' is 1, TensorFlow's default" in warned


def test_another_cell_clip_is_a_warning(tmp_path):
    checkpoint = write_checkpoint(
        tmp_path / "c", scoped("cell", AN_LSTM.joined()), block_cell(1, 3)
    )
    assert "cell_clip 0 and the checkpoint's had 3" in converted(block_cell(1), checkpoint)[1]


def with_canonical_saver(g):
    """Adds a saver that, like TensorFlow's, packs the buffer from a kernel and a bias."""
    path = g.op("Const", value=np.array(b"model", object), dtype="string", name="save/Const")
    keys = np.array([f"{CANONICAL[0]}/{part}".encode() for part in ("kernel", "bias")], object)
    kernel, bias = g.op(
        "RestoreV2", path, keys, np.array([b""] * 2, object), dtypes=[np.float32] * 2
    )
    rows = g.op("Transpose", kernel, [1, 0])
    blocks = g.op("SplitV", rows, [LSTM.inputs, LSTM.units], 1, num_split=2, Tlen=np.int32)
    half = g.op("Mul", bias, 0.5)
    weights, biases = (
        [g.op("Split", 0, each, num_split=4)[gate] for each in pair for gate in (0, 2, 1, 3)]
        for pair in (blocks, (half, half))
    )
    params = g.op("CudnnRNNCanonicalToParams", *LSTM.sizes, weights, biases)
    g.op("NoOp", control=[g.op("Assign", g.variables[BUFFER], params)], name="save/restore_all")
    return g


def test_a_saver_that_packs_the_buffer_itself(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "c", LSTMS["keras"](AN_LSTM))
    g = with_canonical_saver(cudnn_graph(LSTM, initial=2))
    assert_same_values(converted(g, checkpoint)[0], {BUFFER: params_of(LSTM)})
    skipped, _ = converted(g, checkpoint, [f"skip {BUFFER} lstm"])
    assert_same_values(skipped, {BUFFER: np.full(LSTM.size, 2, np.float32)})
