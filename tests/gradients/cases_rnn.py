"""The fused recurrent cells."""

import numpy as np

from tests.gradients.case import Case, normal

STEPS, BATCH, INPUTS, UNITS = 4, 2, 3, 2


def singles(*shapes):
    return [np.float32(normal(*shape) / 2) for shape in shapes]


def lstm(op, *steps, **attrs):
    """`steps` is empty for one step, or else says how many of the sequence's are live."""
    x = (*(STEPS for _ in steps), BATCH, INPUTS)
    states = [(BATCH, UNITS)] * 2
    weights = [(INPUTS + UNITS, 4 * UNITS), *[(UNITS,)] * 3, (4 * UNITS,)]
    return Case(op, *steps, *singles(x, *states, *weights), outputs=[1, 6], cell_clip=-1.0, **attrs)


CASES = [
    lstm("LSTMBlockCell"),
    lstm("LSTMBlockCell", use_peephole=True),
    lstm("BlockLSTM", STEPS - 1, use_peephole=True),
    lstm("BlockLSTMV2", STEPS),
    Case(
        "GRUBlockCell",
        *singles((BATCH, INPUTS), (BATCH, UNITS)),
        *singles((INPUTS + UNITS, 2 * UNITS), (INPUTS + UNITS, UNITS), (2 * UNITS,), (UNITS,)),
        outputs=[3],
    ),
]
