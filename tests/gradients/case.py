"""A row of the finite-difference table, and random inputs for it."""

import numpy as np

_rng = np.random.default_rng(0)


def normal(*shape):
    return _rng.standard_normal(shape)


def complex_normal(*shape):
    return normal(*shape) + 1j * normal(*shape)


def uniform(low, high, *shape):
    return _rng.uniform(low, high, shape)


def is_differentiable(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fc"


def as_variable(g, x):
    """The handle of a variable that holds the input `x`, and is differentiated by in its place."""
    handle = g.op("VarHandleOp", dtype=x.dtype, shape=None)
    x.variable = g.op("Identity", handle, control=[g.op("AssignVariableOp", handle, x)])
    return x.variable


class Case:
    """One op on `inputs`, which are as for `run_op`.

    Every float or complex output, or those in `outputs`, is differentiated with respect to every
    such array among the inputs, or those at the positions in `wrt`. `twice` also checks the
    gradient of the gradient.
    """

    def __init__(self, op, /, *inputs, wrt=None, outputs=None, twice=False, **attrs):
        self.ops = [op]
        self.inputs = inputs
        self.wrt = range(len(inputs)) if wrt is None else wrt
        self.outputs = outputs
        self.twice = twice
        self.build = lambda g, *arguments: g.op(op, *arguments, **attrs)

    @classmethod
    def of_graph(cls, ops, build, *inputs, **options):
        """`build` takes a GraphBuilder and the inputs, uses `ops`, and returns the outputs."""
        case = cls(ops[0], *inputs, **options)
        case.ops = list(ops)
        case.build = build
        return case
