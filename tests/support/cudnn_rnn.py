"""The CudnnRNN ops in NumPy, one sequence and one step at a time."""

from dataclasses import dataclass

import numpy as np

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


@dataclass(frozen=True)
class Network:
    mode: str = "lstm"
    layers: int = 1
    directions: int = 1
    inputs: int = 3
    units: int = 4
    projection: int = 0
    skips_input: bool = False

    @property
    def cells(self):
        return self.layers * self.directions

    @property
    def hidden(self):
        return self.projection or self.units

    @property
    def attrs(self):
        return {
            "rnn_mode": self.mode,
            "direction": ["unidirectional", "bidirectional"][self.directions - 1],
            "input_mode": "skip_input" if self.skips_input else "linear_input",
            **({"num_proj": self.projection} if self.projection else {}),
        }

    @property
    def sizes(self):
        """The first inputs of the conversion ops."""
        return self.layers, self.units, self.inputs

    def canonical_shapes(self):
        gates, matrices = GATES[self.mode], []
        for cell in range(self.cells):
            width = self.directions * self.hidden
            if cell < self.directions:
                width = 0 if self.skips_input else self.inputs
            matrices += [(self.units, width)] * gates + [(self.units, self.hidden)] * gates
            matrices += [(self.projection, self.units)] if self.projection else []
        return matrices, [(self.units,)] * (2 * gates * self.cells)

    @property
    def size(self):
        matrices, biases = self.canonical_shapes()
        return sum(int(np.prod(shape)) for shape in matrices + biases)

    def canonical(self, params):
        matrices, biases = self.canonical_shapes()
        parts = np.split(params, np.cumsum([np.prod(shape) for shape in matrices + biases])[:-1])
        parts = [part.reshape(shape) for part, shape in zip(parts, matrices + biases)]
        return parts[: len(matrices)], parts[len(matrices) :]

    def random_inputs(self, steps, batch, dtype=np.float64, seed=0):
        """input, input_h, input_c and params, time-major."""
        normal = np.random.default_rng(seed).standard_normal
        values = [
            normal((steps, batch, self.inputs)),
            normal((self.cells, batch, self.hidden)),
            normal((self.cells, batch, self.units)),
            normal(self.size) / np.sqrt(self.inputs + self.units),
        ]
        return [value.astype(dtype) for value in values]

    def run(self, x, h, c, params, lengths=None):
        """output, output_h and output_c. Complex values work too, for exact derivatives."""
        dtype = np.result_type(x, h, c, params, np.float64)
        x, h, c = (np.array(value, dtype) for value in (x, h, c))
        matrices, biases = self.canonical(params.astype(dtype))
        steps, batch = x.shape[:2]
        count, gates = len(matrices) // self.cells, GATES[self.mode]
        for layer in range(self.layers):
            y = np.zeros((steps, batch, self.directions, self.hidden), dtype)
            for direction in range(self.directions):
                cell = layer * self.directions + direction
                own = matrices[cell * count : (cell + 1) * count]
                w, r = np.array(own[:gates]), np.array(own[gates : 2 * gates])
                w_bias, r_bias = np.reshape(biases, (self.cells, 2, gates, -1))[cell]
                for b, length in enumerate([steps] * batch if lengths is None else lengths):
                    for t in range(length)[:: 1 - 2 * direction]:
                        a = (w @ x[t, b] if w.size else x[t, b]) + w_bias
                        new, c[cell, b] = self._step(
                            a, r @ h[cell, b] + r_bias, h[cell, b], c[cell, b]
                        )
                        y[t, b, direction] = h[cell, b] = own[-1] @ new if self.projection else new
            x = y.reshape(steps, batch, self.directions * self.hidden)
        return x, h, c if self.mode == "lstm" else np.zeros(())

    def _step(self, a, r, h, c):
        s = a + r
        if self.mode == "lstm":
            c = _sigmoid(s[1]) * c + _sigmoid(s[0]) * np.tanh(s[2])
            return _sigmoid(s[3]) * np.tanh(c), c
        if self.mode == "gru":
            update = _sigmoid(s[1])
            return (1 - update) * np.tanh(a[2] + _sigmoid(s[0]) * r[2]) + update * h, c
        return np.tanh(s[0]) if self.mode == "rnn_tanh" else s[0] * (s[0].real > 0), c
