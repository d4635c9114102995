"""Turns TensorFlow's graphs, arrays, errors and Python callbacks into thaw's, and back."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.core.lib.core import error_codes_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import errors_impl
from tensorflow.python.ops import script_ops

from thaw._kernels import UserFunction
from thaw._mirror import GraphMirror, blamed_nodes
from thaw._py_funcs import new_binding
from thaw._types import Error

# Most training loops fetch some. They only encode a message, which TensorFlow is here to do.
_SUMMARY_OPS = {
    "AudioSummary",
    "AudioSummaryV2",
    "HistogramSummary",
    "ImageSummary",
    "MergeSummary",
    "ScalarSummary",
    "TensorSummary",
    "TensorSummaryV2",
}
_summary_encoders: dict[str, Any] = {}  # By token.


def to_thaw(array: NDArray[Any]) -> NDArray[Any]:
    """thaw takes bfloat16 as float32, and quantized numbers as the integers that store them."""
    if array.dtype.kind != "V":
        return array
    return array.view(array.dtype[0]) if array.dtype.names else array.astype(np.float32)


def from_thaw(value: Any, dtype: Any) -> Any:
    return value.astype(dtype.as_numpy_dtype) if dtype.name == "bfloat16" else value


def to_op_error(error: Error, graph: Any) -> Exception:
    """TensorFlow's exception, with the operation at fault."""
    kind = errors_impl.exception_type_from_error_code(getattr(error_codes_pb2, error.code))
    for name in blamed_nodes(error.message):
        try:
            op = graph.get_operation_by_name(name)
        except (KeyError, ValueError):
            continue
        return kind(op.node_def, op, error.message)  # type: ignore[no-any-return]
    return kind(None, None, error.message)  # type: ignore[no-any-return]


def _summary_encoder(op: Any, attrs: dict[str, Any], dtypes: list[Any]) -> Any:
    names = [arg.name for arg in op.op_def.input_arg]
    build, takes_list = getattr(tf.raw_ops, op.type), op.type == "MergeSummary"

    def encode(*tensors: Any) -> Any:
        return build(**dict(zip(names, [list(tensors)] if takes_list else tensors)), **attrs)

    # Not eagerly, because ImageSummary has an attribute that is a tensor.
    signature = [tf.TensorSpec(None, dtype) for dtype in dtypes]
    return tf.function(encode, input_signature=signature, autograph=False)


def _call_out_for_summary(op: Any, node: Any) -> None:
    """Makes `node` a PyFunc, whose token spells the summary op and its attributes."""
    attrs = {a.name: op.get_attr(a.name) for a in op.op_def.attr if a.name not in ("T", "N")}
    dtypes = [tensor.dtype.base_dtype for tensor in op.inputs]
    token = f"{op.type}{attrs}{dtypes}"
    if token not in _summary_encoders:
        _summary_encoders[token] = _summary_encoder(op, attrs, dtypes)
    node.op = "PyFuncStateless"
    node.attr.clear()
    node.attr["token"].s = token.encode()
    node.attr["Tin"].list.type.extend(dtype.as_datatype_enum for dtype in dtypes)
    node.attr["Tout"].list.type.append(tf.string.as_datatype_enum)


class _Callback(UserFunction):
    """Calls what tf.py_func, tf.numpy_function or tf.py_function registered under a token."""

    def __init__(self) -> None:
        self.who = "its Python function"

    def call(self, inputs: list[Any], attrs: dict[str, Any]) -> Any:
        token, registered = attrs["token"], script_ops._py_funcs
        dtypes = [tf.as_dtype(name) for name in attrs["Tin"]]
        arrays = [from_thaw(value, dtype) for value, dtype in zip(inputs[0], dtypes)]
        encoder = _summary_encoders.get(token)
        if encoder or isinstance(registered.get(token), script_ops.EagerFunc):
            with context.eager_mode(), tf.device("/CPU:0"):
                tensors = [tf.constant(array, dtype) for array, dtype in zip(arrays, dtypes)]
                result = encoder(*tensors) if encoder else registered(token, None, tensors)
                if result is None:
                    return None
                result = tf.nest.map_structure(lambda tensor: tensor.numpy(), result)
        else:
            result = registered(token, None, arrays)
        return [
            each if isinstance(each, bytes) else to_thaw(np.asarray(each))
            for each in (result if isinstance(result, list) else [result])
        ]

    def code_of(self, exception: BaseException) -> str | None:
        if isinstance(exception, tf.errors.OpError):
            return str(error_codes_pb2.Code.Name(exception.error_code))
        return None


_BINDING = new_binding({"kernel": _Callback()})


def mirror_of(graph: Any) -> GraphMirror:
    def serialize(ops: list[Any], functions: list[Any]) -> bytes:
        graph_def = tf.compat.v1.GraphDef(versions=graph.graph_def_versions)
        for op in ops:
            graph_def.node.append(op.node_def)
            if op.type in _SUMMARY_OPS:
                _call_out_for_summary(op, graph_def.node[-1])
        for function in functions:
            definition = getattr(function, "cached_definition", None) or function.definition
            graph_def.library.function.append(definition)
            if gradient := getattr(function, "grad_func_name", None):
                graph_def.library.gradient.add(
                    function_name=definition.signature.name, gradient_func=gradient
                )
        return bytes(graph_def.SerializeToString())

    return GraphMirror(graph, serialize, _BINDING)
