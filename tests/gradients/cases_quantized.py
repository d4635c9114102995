"""Fake quantization, on grids so fine that a step crosses hundreds of their values."""

import numpy as np

from tests.gradients.case import Case

VALUES = np.float32([[-0.1, -0.02, 0.01], [0.02, 0.1, -0.2]])
LOW, HIGH = np.float32(-0.04), np.float32(0.05)

CASES = [
    Case("FakeQuantWithMinMaxArgs", VALUES, min=-0.04, max=0.05, num_bits=16),
    Case("FakeQuantWithMinMaxVars", VALUES, LOW, HIGH, num_bits=16),
    Case(
        "FakeQuantWithMinMaxVarsPerChannel", VALUES, np.full(3, LOW), np.full(3, HIGH), num_bits=16
    ),
]
