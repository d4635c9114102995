"""A small graph of whole numbers that can be built in any dtype."""

import dataclasses
from collections.abc import Callable

import numpy as np

from tests.support.graphs import GraphBuilder, Typed, schemas

HANDLES = ("resource", "variant")


def counting(*shape):
    """Small enough that sums of a few products fit in an int8."""
    return np.arange(np.prod(shape, dtype=int)).reshape(shape) % 3 + 1


def type_attrs(op):
    """The dtypes that each type attribute allows."""
    attrs = schemas()[op]["attrs"].items()
    return {name: attr["allowed"] for name, attr in attrs if attr["kind"] == "type"}


class SampleGraph(GraphBuilder):
    """`types` has a dtype for each choice. The numbers of those in `binary` are 0 or 1."""

    def __init__(self, types, binary, folder):
        super().__init__()
        self.types = types
        self.folder = folder
        self.used = set()  # Of (op, attribute, dtype).
        self.ops = {}  # By node name.
        self._binary = binary

    def node(self, op, /, *inputs, **attrs):
        for name in type_attrs(op).keys() & attrs.keys():
            dtypes = attrs[name] if isinstance(attrs[name], list) else [attrs[name]]
            self.used |= {(op, name, dtype) for dtype in dtypes}
        name = super().node(op, *inputs, **attrs)
        self.ops[str(name)] = op
        return name

    def numbers(self, value, choice="T"):
        """A tensor of the chosen dtype. The string for n has n letters, and handles are empty."""
        dtype = self.types[choice]
        value = np.asarray(value) % 2 if choice in self._binary else np.asarray(value)
        if dtype in HANDLES:
            return self.op("Empty", np.int32(value.shape), dtype=dtype, init=True)
        if dtype == "string":
            value = np.array([b"x" * int(n) for n in value.flat], object).reshape(value.shape)
        return self.const(Typed(value, dtype))


@dataclasses.dataclass
class Sample:
    """`build` takes a SampleGraph and returns tensors. It shows `ops` in all their dtypes.

    Without `same_values`, the results depend on the dtype, so only their shapes are compared.
    """

    ops: list[str]
    choices: dict[str, list[str]]
    build: Callable
    same_values: bool = True


@dataclasses.dataclass
class Var:
    """An input that is a variable, of the kind that the op takes. Its last value is a result."""

    value: object


def _variable(g, is_ref, value):
    """Returns its handle, and a function that reads it after a node."""
    attrs = {"dtype": value.dtype, "shape": None}
    if is_ref:
        ref = g.op("Assign", g.op("VariableV2", **attrs), value)
        return ref, lambda node: g.op("Identity", ref, control=[node])
    handle = g.op("VarHandleOp", **attrs)
    ready = g.op("Identity", handle, control=[g.op("AssignVariableOp", handle, value)])
    return ready, lambda node: g.op("ReadVariableOp", handle, dtype=value.dtype, control=[node])


def _call(g, op, inputs, given):
    schema = schemas()[op]
    attrs = {name: value(g) if callable(value) else value for name, value in given.items()}
    for name, dtype in g.types.items():
        attrs[name] = [dtype] if schema["attrs"][name]["is_list"] else dtype
    readers = []

    def edge(arg, value):
        if callable(value):
            return value(g)
        if isinstance(value, Var):
            choice = "T" if "T" in g.types else "dtype"
            handle, read = _variable(g, arg["is_ref"], g.numbers(value.value, choice))
            readers.append(read)
            return handle
        if isinstance(value, tuple):
            return [edge(arg, each) for each in value]
        if arg["type_attr"] in g.types:
            return g.numbers(value, arg["type_attr"])
        return g.const(value, arg["dtype"] or attrs[arg["type_attr"]])

    edges = [edge(arg, value) for arg, value in zip(schema["inputs"], inputs, strict=True)]
    outputs = g.op(op, *edges, name=op, **attrs)
    results = list(outputs) if isinstance(outputs, tuple) else [outputs]
    return results + [read(op) for read in readers]


def calls(ops, /, *inputs, same_values=True, **attrs):
    """A sample for each of the ops, in which every type attribute that is not given is a choice.

    A tuple is a list of tensors. An input or attribute may be a function of the SampleGraph.
    """
    return [
        Sample(
            [op],
            {name: dtypes for name, dtypes in type_attrs(op).items() if name not in attrs},
            lambda g, op=op: _call(g, op, inputs, attrs),
            same_values,
        )
        for op in ops.split()
    ]
