"""Checkpoints and graphs made from dicts of arrays, and the packings of recurrent cells."""

import warnings

import numpy as np

from tests.support.graphs import GraphBuilder


def random(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def graph_of(values, initial=None):
    """A variable for each array. With `initial`, each has an initialiser for that number."""
    g = GraphBuilder()
    g.variables = {}
    for name, value in values.items():
        g.variables[name] = g.op("VariableV2", dtype=value.dtype, shape=value.shape, name=name)
        if initial is not None:
            g.op("Assign", g.variables[name], np.full_like(value, initial), name=f"{name}/Assign")
    return g


def write_checkpoint(prefix, values, graph=None):
    """`graph` is written beside it, as the one that made it."""
    g = graph_of(values)
    assigns = [g.op("Assign", g.variables[name], value).node for name, value in values.items()]
    with g.session() as session:
        session.run(assigns)
        session.save(prefix)
    if graph is not None:
        prefix.with_name(prefix.name + ".meta").write_text(f"graph_def {{ {graph.text()} }}")
    return prefix


def converted(g, checkpoint, rules=()):
    """The values of the variables after restoring with `rules`, and the warnings as one text."""
    with g.session() as session, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        session.restore(checkpoint, rules=rules)
        return session.run(g.variables), "\n".join(str(each.message) for each in caught)


def assert_same_values(actual, expected, tolerance=0):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert actual[name].dtype == value.dtype
        np.testing.assert_allclose(actual[name], value, rtol=0, atol=tolerance, err_msg=name)


def scoped(scope, values):
    return {f"{scope}/{name}": value for name, value in values.items()}


class Cell:
    """One cell of a cudnn_rnn.Network. Its methods give the variables of each packing."""

    def __init__(self, network, params, index=0):
        matrices, biases = network.canonical(params)
        letters = "ifco" if network.mode == "lstm" else "ruc"
        count, gates = len(matrices) // network.cells, len(letters)
        matrices = [matrix.T for matrix in matrices[index * count : (index + 1) * count]]
        biases = biases[index * 2 * gates : (index + 1) * 2 * gates]
        groups = matrices[:gates], matrices[gates:], biases[:gates], biases[gates:]
        self._gates = [dict(zip(letters, group)) for group in groups]
        self._projection = {"projection/kernel": matrices[-1]} if network.projection else {}

    def _blocks(self, order):
        """The input's matrix, the state's, and their biases."""
        return [np.concatenate([group[letter] for letter in order], -1) for group in self._gates]

    def joined(self, order="icfo", kernel="kernel", bias="bias"):
        w, r, w_bias, r_bias = self._blocks(order)
        return {kernel: np.concatenate([w, r]), bias: w_bias + r_bias, **self._projection}

    def keras(self, order="ifco", names=("kernel", "recurrent_kernel", "bias")):
        w, r, w_bias, r_bias = self._blocks(order)
        return dict(zip(names, [w, r, w_bias + r_bias]))

    def native(self):
        return self.keras("cifo", ("W", "W_re", "b"))

    def keras_reset_after(self):
        return {**self.keras("urc"), "bias": np.stack(self._blocks("urc")[2:])}

    def keras_cudnn(self):
        order = "ifco" if "f" in self._gates[0] else "urc"
        w, r = (
            np.hstack([group[letter].T.reshape(group[letter].shape) for letter in order])
            for group in self._gates[:2]
        )
        return {"kernel": w, "recurrent_kernel": r, "bias": np.hstack(self._blocks(order)[2:])}

    def canonical_gru(self):
        w, r, w_bias, r_bias = self._blocks("c")
        return {
            **scoped("gates", self.joined("ru")),
            **scoped("candidate/input_projection", {"kernel": w, "bias": w_bias}),
            **scoped("candidate/hidden_projection", {"kernel": r, "bias": r_bias}),
        }

    def tf1_gru(self):
        return {**scoped("gates", self.joined("ru")), **scoped("candidate", self.joined("c"))}

    def block_gru(self):
        return {**self.joined("ru", "w_ru", "b_ru"), **self.joined("c", "w_c", "b_c")}
