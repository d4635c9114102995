"""Variables of either kind, for tests that hold for both."""

import numpy as np

from tests.support.text_format import typed

KINDS = ["reference", "resource"]


class Variable:
    """`handle` goes to ops. Run `initializer`, then fetch `value`."""

    def __init__(self, g, kind, value, dtype=None, **attrs):
        tensor = typed(value, dtype)
        self.dtype = tensor.dtype
        attrs = {"dtype": self.dtype, "shape": np.shape(tensor.array), **attrs}
        if kind == "resource":
            self.handle = g.op("VarHandleOp", **attrs)
            self.initializer = g.op("AssignVariableOp", self.handle, g.const(tensor))
            self.value = g.op("ReadVariableOp", self.handle, dtype=self.dtype)
        else:
            self.handle = g.op("VariableV2", **attrs)
            self.initializer = g.op("Assign", self.handle, g.const(tensor)).node
            self.value = g.op("Identity", self.handle)


def values_after(g, variables, update, times=1):
    """Initialises the variables, runs `update`, and returns their values."""
    with g.session() as session:
        session.run([variable.initializer for variable in variables])
        for _ in range(times):
            session.run(getattr(update, "node", update))
        return session.run([variable.value for variable in variables])
