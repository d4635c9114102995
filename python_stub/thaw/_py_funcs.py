"""Supplies the functions of a graph's PyFunc nodes, which its file does not contain."""

import uuid
from typing import Any

from thaw import _native
from thaw._kernels import Function, UserFunction, define_op, flatten, is_defined
from thaw._native import Graph
from thaw._types import Error

# What a node becomes when it is bound, and whether that is stateful.
BOUND_OPS = {"_PyFunc": True, "_PyFuncStateless": False}
_ATTRS = (
    "token: string = ''; binding: string; is_async: bool = false; Tin: list(type); Tout: list(type)"
)

# By a node's `binding`, and then by role. The keys are random, so that a bound graph which was
# exported cannot call the wrong function in another process.
_bindings: dict[str, dict[str, UserFunction]] = {}


class _BoundFunction(UserFunction):
    """Takes the node's tensors one by one, as the function of a py_func does."""

    def call(self, inputs: list[Any], attrs: dict[str, Any]) -> Any:
        return self.function(*flatten(inputs))


class _Switchboard(UserFunction):
    def __init__(self, role: str) -> None:
        self._role = role

    def choose(self, attrs: dict[str, Any]) -> UserFunction:
        function = _bindings.get(attrs["binding"], {}).get(self._role)
        if function is None:
            raise Error(
                "NOT_FOUND",
                f"the {self._role} of '{attrs['token']}' was bound in another process; "
                "call thaw.bind_py_func again",
            )
        return function.choose(attrs)


def new_binding(functions: dict[str, UserFunction]) -> str:
    binding = uuid.uuid4().hex
    _bindings[binding] = functions
    return binding


def bind_nodes(graph: Graph, key: str | None, binding: str) -> None:
    """Binds the nodes with that name or token; with None, all."""
    for op, is_stateful in BOUND_OPS.items():
        if not is_defined(op):
            roles = ("kernel", "gradient")
            functions: dict[str, UserFunction] = {role: _Switchboard(role) for role in roles}
            define_op(f"{op}(input: Tin) -> (output: Tout)", _ATTRS, is_stateful, functions)
    _native.bind_py_func_nodes(graph, key, binding, "gradient" in _bindings[binding])


def bind_py_func(
    graph: Graph, node: str, function: Function, *, gradient: Function | None = None
) -> None:
    """Gives `function` to the PyFunc, PyFuncStateless or EagerPyFunc nodes with this name or token.

    It takes an array for each input, and returns an array, or a list or tuple of them. `gradient`
    maps the inputs, the outputs and the outputs' gradients to the inputs' gradients. Open
    sessions see the binding.
    """
    if not isinstance(graph, Graph) or not isinstance(node, str):
        raise Error("INVALID_ARGUMENT", "give a thaw.Graph, and then a node's name or token")
    functions: dict[str, UserFunction] = {"kernel": _BoundFunction(function, "function")}
    if gradient is not None:
        functions["gradient"] = _BoundFunction(gradient, "gradient")
    binding = new_binding(functions)
    try:
        bind_nodes(graph, node, binding)
    except Error:
        del _bindings[binding]
        raise
    _native.outdate_plans()
