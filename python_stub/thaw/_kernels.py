"""Ops and kernels that are NumPy functions."""

import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from thaw import _native
from thaw._failures import record_failure
from thaw._kernel_results import (
    Outputs,
    checked_array,
    checked_gradient,
    checked_shape,
    pair_with_outputs,
)
from thaw._types import Error

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class UserFunction:
    """Takes an op's inputs by position, and whichever of its attributes it has parameters for."""

    def __init__(self, function: Function, role: str) -> None:
        if not callable(function):
            raise Error("INVALID_ARGUMENT", f"the {role} must be a function, not {function!r}")
        self.function = function
        self.who = f"the Python {role} '{getattr(function, '__name__', type(function).__name__)}'"
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):  # Some built-in functions do not tell.
            parameters = []
        self._takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters)
        self._names = {each.name for each in parameters}

    def choose(self, attrs: dict[str, Any]) -> "UserFunction":
        """The function that stands for a node with these attributes."""
        return self

    def call(self, inputs: list[Any], attrs: dict[str, Any]) -> Any:
        if not self._takes_all:
            attrs = {name: value for name, value in attrs.items() if name in self._names}
        return self.function(*inputs, **attrs)

    def code_of(self, exception: BaseException) -> str | None:
        """The status for an exception that it raised, or None for the usual one."""
        return None


# By source, and then by role: "kernel", "shape" or "gradient". The native module has only the keys.
_functions: dict[str, dict[str, UserFunction]] = {}
_defining = threading.RLock()


def flatten(arguments: list[Any]) -> list[Any]:
    return [item for each in arguments for item in (each if isinstance(each, list) else [each])]


def _call(function: UserFunction, inputs: list[Any], attrs: dict[str, Any]) -> Any:
    try:
        return function.call(inputs, attrs)
    except BaseException as exception:
        raise record_failure(function.who, exception, function.code_of(exception)) from None


def _infer_shapes(
    function: UserFunction, inputs: list[Any], attrs: dict[str, Any], outputs: Outputs
) -> list[Any]:
    if all(shape is not None and None not in shape for shape in flatten(inputs)):
        result = _call(function, inputs, attrs)
    else:
        try:
            result = function.call(inputs, attrs)
        except Exception:  # It need not cope with None: it is asked again before each run.
            result = None
    if result is None:
        return [None] * len(flatten(outputs))
    pairs = pair_with_outputs(result, outputs, function.who)
    return [checked_shape(value, output, function.who) for value, output in pairs]


def _dispatch(
    source: str, role: str, inputs: list[Any], attrs: dict[str, Any], outputs: Outputs
) -> list[Any] | Error:
    """The native module's one way in. Gives an item for each output tensor, and never raises."""
    try:
        function = _functions.get(source, {}).get(role)
        if function is None:
            return Error("NOT_FOUND", f"{source} was removed during the run")
        function = function.choose(attrs)
        if role == "shape":
            return _infer_shapes(function, inputs, attrs, outputs)
        tensors = flatten(inputs)
        pairs = pair_with_outputs(_call(function, inputs, attrs), outputs, function.who)
        if role == "kernel":
            return [checked_array(value, output, function.who) for value, output in pairs]
        return [
            checked_gradient(value, like, output, function.who)
            for (value, output), like in zip(pairs, tensors)
        ]
    except Error as error:
        return error
    except BaseException as exception:
        return record_failure(source, exception)


def _define(source: str, functions: dict[str, UserFunction], *native_call: Any) -> None:
    define, *details = native_call
    with _defining:
        # First, for a thread that runs the op as soon as it exists.
        earlier = _functions.setdefault(source, functions)
        try:
            define(_dispatch, source, *details)
        except BaseException:
            if earlier is functions:
                del _functions[source]
            raise
        _functions[source] = functions
        _native.outdate_plans()


def op_source(name: str) -> str:
    return f"Python op {name}"


def define_op(
    signature: str, attrs: str, is_stateful: bool, functions: dict[str, UserFunction]
) -> None:
    source = op_source(signature.partition("(")[0].strip())
    details = (signature, attrs, is_stateful, "shape" in functions, "gradient" in functions)
    _define(source, functions, _native.define_op, *details)


def is_defined(op: str) -> bool:
    with _defining:
        return op_source(op) in _functions


def _require_text(value: object, example: str) -> None:
    if not isinstance(value, str):
        raise Error("INVALID_ARGUMENT", f"the first argument must be a str, as in @thaw.{example}")


def python_op(
    signature: str,
    attrs: str = "",
    *,
    shape: Function | None = None,
    gradient: Function | None = None,
    stateful: bool = False,
) -> Callable[[F], F]:
    """A decorator that makes a NumPy function an op, in place of an earlier one of its name.

        @thaw.python_op("Scale(x: T) -> (y: T)", "T: floats; factor: float = 2")
        def scale(x, factor):
            return x * factor

    `shape` maps the inputs' shapes to the outputs'. `gradient` maps the inputs, the outputs and
    the outputs' gradients to the inputs' gradients. All three functions get the attributes that
    they name. An op is `stateful` if it has effects, or if equal inputs give different results.
    """
    _require_text(signature, 'python_op("Name(x: float32) -> (y: float32)")')

    def register(function: F) -> F:
        functions = {"kernel": UserFunction(function, "function")}
        if shape is not None:
            functions["shape"] = UserFunction(shape, "shape function")
        if gradient is not None:
            functions["gradient"] = UserFunction(gradient, "gradient")
        define_op(signature, attrs, bool(stateful), functions)
        return function

    return register


def _kernel_source(op: str) -> str:
    return f"Python kernel for {op}"


def python_kernel(op: str, types: str = "", *, priority: int = 1) -> Callable[[F], F]:
    """A decorator that makes a NumPy function the CPU kernel of an op that exists.

    `types`, such as "T: {uint8, uint16}", limits it to those dtypes, and adds them to the op.
    thaw's own kernels have priority 0. An op has one such function at most: the latest.
    """
    _require_text(op, 'python_kernel("Relu")')

    def register(function: F) -> F:
        functions = {"kernel": UserFunction(function, "function")}
        _define(_kernel_source(op), functions, _native.define_kernel, op, types, priority)
        return function

    return register


def unregister(op: str) -> None:
    """Removes what `python_op` and `python_kernel` registered under an op's name."""
    with _defining:
        sources = [each for each in (_kernel_source(op), op_source(op)) if each in _functions]
        if not sources:
            raise Error("NOT_FOUND", f"no Python function is registered for the op {op!r}")
        for source in sources:
            _native.undefine(source)
            _native.outdate_plans()
            del _functions[source]
