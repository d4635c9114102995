"""Builds small graphs for tests, without TensorFlow.

    run_op("ConcatV2", [a, b], 0)                   # a Python list for a list argument
    run_op("Neg", x, T="bfloat16")                  # or Typed(x, "bfloat16")
    run_op("Tile", x, [2, 1], constants=True)       # or the positions of some inputs: [1]

    g = GraphBuilder()
    x = g.placeholder("x", np.float32)
    with g.function("double", {"a": np.float32}) as f:
        f.returns(f.op("AddV2", f.inputs[0], f.inputs[0]))
    (y,) = g.call(f, g.op("Mul", x, 3.0))           # or as an attribute: body=f
    g.session().run(y, {x: 1.0})

Type and count attributes are inferred. A Python number or list takes the dtype that the op's
other inputs ask for. In `op`, a plain str names a tensor, such as one that a loop defines later.
"""

import contextlib
import functools
import re

import pytest

import thaw
from tests.support.text_format import (
    Typed,
    attrs_text,
    dtype_name,
    enum_name,
    natural_dtype,
    quote,
    typed,
)

__all__ = ["GraphBuilder", "Output", "Typed", "raises", "run_op", "schemas"]

_PRODUCER = 2129  # The graph version of TensorFlow 2.19.


@functools.cache
def schemas():
    """Of thaw's own ops, whichever plugins other tests have loaded."""
    return thaw._native.op_schemas()


def _find_schema(op):
    return schemas().get(op) or thaw._native.op_schemas(with_plugins=True).get(op, {})


class Output(str):
    """The name of a tensor, which also knows its `dtype` and its `node`."""

    def __new__(cls, name, dtype):
        output = super().__new__(cls, name)
        output.dtype = dtype
        output.node = name.split(":")[0]
        return output


def _is_list(arg, schema):
    return bool(
        arg["count_attr"] or arg["type_attr"] and schema["attrs"][arg["type_attr"]]["is_list"]
    )


def _arg_dtypes(arg, schema, attrs):
    """The dtype of each tensor that an argument stands for."""

    def attr(name):
        return attrs.get(name, schema["attrs"][name].get("default"))

    dtype = arg["dtype"] or attr(arg["type_attr"])
    if _is_list(arg, schema) and not arg["count_attr"]:
        return [dtype_name(each) for each in dtype or []]
    count = attr(arg["count_attr"]) if arg["count_attr"] else 1
    return [None if dtype is None else dtype_name(dtype)] * (count or 0)


def _infer_attrs(schema, groups, attrs):
    """Sets type and count attributes from the inputs: from those with a dtype first."""
    for needs_dtype in (True, False):
        for arg, values in zip(schema["inputs"], groups):
            name = arg["type_attr"]
            if arg["count_attr"]:
                attrs.setdefault(arg["count_attr"], len(values))
            if not name or name in attrs:
                continue
            attr = schema["attrs"][name]
            if attr["is_list"]:
                attrs[name] = [natural_dtype(value) for value in values]
                continue
            known = [v for v in values if hasattr(v, "dtype") or not needs_dtype]
            if known:
                dtype = natural_dtype(known[0])
                fits = needs_dtype or dtype in attr["allowed"]
                attrs[name] = dtype if fits else attr.get("default", attr["allowed"][0])


class _Nodes:
    """What a graph and the body of a function have in common."""

    def __init__(self):
        self._nodes = {}

    def node(self, op, /, *inputs, name=None, control=(), device="", **attrs):
        """Adds a node just as it is given, whether or not its op exists. Returns its name."""
        name = name or f"{op}_{len(self._nodes)}"
        assert name not in self._nodes, f"there is a node '{name}' already"
        edges = [*inputs, *("^" + source.split(":")[0] for source in control)]
        self._nodes[name] = " ".join(
            [
                f"name: {quote(name)} op: {quote(op)} device: {quote(device)}",
                *(f"input: {quote(edge)}" for edge in edges),
                attrs_text(attrs, _find_schema(op).get("attrs")),
            ]
        )
        return name

    def op(self, op, /, *inputs, name=None, control=(), device="", **attrs):
        """Returns the output, a tuple of several or of a list, or else the node's name."""
        return self._bind(op, inputs, attrs, self._edge, name=name, control=control, device=device)

    def const(self, value, dtype=None, **options):
        tensor = typed(value, dtype)
        return self.op("Const", value=tensor, dtype=tensor.dtype, **options)

    def call(self, function, /, *inputs, **options):
        """Calls a function by its name as an op. Returns a tuple of its results."""
        edges = [self._edge(0, value, f.dtype) for value, f in zip(inputs, function.inputs)]
        name = self.node(function.name, *edges, **options)
        return tuple(
            self._output(name, f"result_{port}", 0, port, result.dtype)
            for port, result in enumerate(function.results)
        )

    def _edge(self, position, value, dtype):
        return value if isinstance(value, str) else self.const(value, dtype)

    def _output(self, node, arg, index, port, dtype):
        return Output(f"{node}:{port}", dtype)

    def _bind(self, op, inputs, attrs, make_edge, **options):
        schema = _find_schema(op)
        assert schema, f"there is no op '{op}'; `node` adds unknown ones"
        args = schema["inputs"]
        assert len(inputs) == len(args), f"{op} takes {[arg['name'] for arg in args]}"
        groups = [list(x) if _is_list(arg, schema) else [x] for arg, x in zip(args, inputs)]
        chosen = set(attrs)
        _infer_attrs(schema, groups, attrs)
        for function in [value for value in attrs.values() if isinstance(value, FunctionBuilder)]:
            if "Tout" in schema["attrs"]:
                attrs.setdefault("Tout", [result.dtype for result in function.results])

        edges = []
        for position, (arg, values) in enumerate(zip(args, groups)):
            dtypes = _arg_dtypes(arg, schema, attrs) + [None] * len(values)
            for value, dtype in zip(values, dtypes):
                # An array keeps its dtype, so that a test can give a wrong one.
                keeps = hasattr(value, "dtype") and arg["type_attr"] not in chosen
                edges.append(make_edge(position, value, natural_dtype(value) if keeps else dtype))
        node = self.node(op, *edges, **options, **attrs)

        outputs = []
        for arg in schema["outputs"]:
            for index, dtype in enumerate(_arg_dtypes(arg, schema, attrs)):
                outputs.append(self._output(node, arg["name"], index, len(outputs), dtype))
        if not schema["outputs"]:
            return node
        is_single = len(schema["outputs"]) == 1 and not _is_list(schema["outputs"][0], schema)
        return outputs[0] if is_single else tuple(outputs)


class FunctionBuilder(_Nodes):
    """A function of a graph's library. Its arguments are `inputs`."""

    def __init__(self, name, inputs):
        super().__init__()
        named = inputs if isinstance(inputs, dict) else {f"x{i}": t for i, t in enumerate(inputs)}
        self.name = name
        self.inputs = tuple(Output(key, dtype_name(dtype)) for key, dtype in named.items())
        self.results = ()
        self.attrs = {}
        self._control_results = ()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def returns(self, *results, control=()):
        """`control` lists the nodes that every call must run."""
        self.results = tuple(self._edge(0, result, None) for result in results)
        self._control_results = [source.split(":")[0] for source in control]

    def _output(self, node, arg, index, port, dtype):
        return Output(f"{node}:{arg}:{index}", dtype)

    def text(self):
        signature = [f"name: {quote(self.name)}"]
        body = [f"node_def {{ {node} }}" for node in self._nodes.values()]
        for arg in self.inputs:
            signature.append(f"input_arg {{ name: {quote(arg)} type: {enum_name(arg.dtype)} }}")
        for port, result in enumerate(self.results):
            key = quote(f"result_{port}")
            signature.append(f"output_arg {{ name: {key} type: {enum_name(result.dtype)} }}")
            body.append(f"ret {{ key: {key} value: {quote(result)} }}")
        for node in map(quote, self._control_results):
            signature.append(f"control_output: {node}")
            body.append(f"control_ret {{ key: {node} value: {node} }}")
        return "\n".join(
            [
                f"function {{ signature {{ {' '.join(signature)} }}",
                *body,
                attrs_text(self.attrs),
                "}",
            ]
        )


class GraphBuilder(_Nodes):
    def __init__(self, producer=_PRODUCER):
        super().__init__()
        self._producer = producer
        self._functions = []

    def placeholder(self, name, dtype, shape=None):
        return self.op("Placeholder", name=name, dtype=dtype, shape=shape)

    def function(self, name, inputs):
        """`inputs` maps the arguments' names to dtypes, or is a list of dtypes."""
        self._functions.append(FunctionBuilder(name, inputs))
        return self._functions[-1]

    def text(self):
        nodes = [f"node {{ {node} }}" for node in self._nodes.values()]
        library = ["library {", *(function.text() for function in self._functions), "}"]
        return "\n".join([*nodes, *library, f"versions {{ producer: {self._producer} }}\n"])

    def graph(self):
        return thaw.load(self.text().encode())

    def session(self, **options):
        return thaw.Session(self.graph(), **options)


def op_graph(op, inputs, attrs, constants=()):
    """A graph of one op, whose node is named after it: the builder, the outputs and the feeds."""
    g = GraphBuilder()
    feeds = {}

    def make_edge(position, value, dtype):
        tensor = typed(value, dtype)
        if constants is True or position in (constants or ()):
            return g.const(tensor)
        feed = g.placeholder(f"input_{len(feeds)}", tensor.dtype)
        feeds[feed] = tensor.array
        return feed

    return g, g._bind(op, inputs, attrs, make_edge, name=op), feeds


def run_op(op, /, *inputs, constants=(), options=None, **attrs):
    """Runs one op and returns its output, a tuple of several or of a list, or None.

    Inputs are fed, except those whose positions are in `constants`; True means all.
    `options` go to the session.
    """
    g, outputs, feeds = op_graph(op, inputs, attrs, constants)
    with g.session(**(options or {})) as session:
        return session.run([outputs, op], feeds)[0]


@contextlib.contextmanager
def raises(code, pattern=""):
    """Expects a thaw.Error with this code and a message in which `pattern` is found."""
    with pytest.raises(thaw.Error) as caught:
        yield caught
    assert caught.value.code == code, f"{caught.value.code}: {caught.value}"
    assert re.search(pattern, str(caught.value), re.DOTALL), str(caught.value)
