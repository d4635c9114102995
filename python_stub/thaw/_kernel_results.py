"""Holds what a Python kernel or shape function returns against its op's schema."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thaw._types import Error

# The name of an output argument, and the dtype in which Python sees it.
Output: TypeAlias = tuple[str, str]
Outputs: TypeAlias = list[Output | list[Output]]

_LARGEST_SIZE = 2**63 - 1


def _refuse(message: str) -> Error:
    return Error("INVALID_ARGUMENT", message)


def _items(value: Any, count: int, who: str, what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise _refuse(f"{who} must return {count} {what}, but returned one {type(value).__name__}")
    if len(value) != count:
        raise _refuse(f"{who} must return {count} {what}, but returned {len(value)}")
    return list(value)


def pair_with_outputs(result: Any, outputs: Outputs, who: str) -> list[tuple[Any, Output]]:
    """A value for each output tensor, from a result that has one for each argument."""
    if not outputs:
        return []
    values = [result] if len(outputs) == 1 else _items(result, len(outputs), who, "values")
    pairs: list[tuple[Any, Output]] = []
    for value, output in zip(values, outputs):
        if not isinstance(output, list):
            pairs.append((value, output))
        elif value is None:
            pairs += [(None, each) for each in output]
        elif output:
            is_lone = len(output) == 1 and not isinstance(value, list | tuple)
            what = f"value{'s' * (len(output) > 1)} for '{output[0][0]}'"
            pairs += zip([value] if is_lone else _items(value, len(output), who, what), output)
    return pairs


def _strings(value: Any, subject: str) -> NDArray[Any]:
    array = np.asarray(value, dtype=object)
    for element in array.flat:
        if not isinstance(element, bytes | str):
            raise _refuse(f"{subject} holds {type(element).__name__}, but must hold strings")
    return array


def checked_array(value: Any, output: Output, who: str) -> NDArray[Any]:
    """An array must have the dtype already. Python's numbers take it, if they lose nothing."""
    name, dtype = output
    subject = f"the '{name}' that {who} returned"
    if value is None:
        raise _refuse(f"{who} returned None for '{name}'")
    if dtype in ("resource", "variant"):
        raise _refuse(f"'{name}' is a {dtype} handle, which {who} cannot make")
    if dtype == "string":
        return _strings(value, subject)
    try:
        array = np.asarray(value, order="C")
    except (TypeError, ValueError) as error:
        raise _refuse(f"{subject} is not an array: {error}") from None
    wanted = np.dtype(dtype)
    if array.dtype == wanted:
        return array
    if not hasattr(value, "dtype") and array.dtype.kind in "biufc":
        if wanted.kind == "c" or wanted.kind == "f" and array.dtype.kind != "c":
            return array.astype(wanted)
        with np.errstate(invalid="ignore"):
            converted: NDArray[Any] = array.real.astype(wanted)
        if np.array_equal(converted, array):
            return converted
    raise _refuse(f"{subject} is {array.dtype}, but must be {dtype}")


def checked_gradient(value: Any, like: Any, output: Output, who: str) -> NDArray[Any]:
    """The gradient with respect to the input `like`. None stands for zeros."""
    name, dtype = output
    if value is None:
        is_text = dtype == "string"
        return np.full(np.shape(like), b"" if is_text else 0, object if is_text else dtype)
    array = checked_array(value, output, who)
    if array.shape != np.shape(like):
        raise _refuse(
            f"the '{name}' that {who} returned has the shape {list(array.shape)}, "
            f"but that input has {list(np.shape(like))}"
        )
    return array


def checked_shape(value: Any, output: Output, who: str) -> list[int] | None:
    """With -1 for each size that is not known."""
    if value is None:
        return None
    try:
        sizes = [-1 if size is None else operator.index(size) for size in value]
        if all(-1 <= size <= _LARGEST_SIZE for size in sizes):
            return sizes
    except TypeError:
        pass
    raise _refuse(f"{who} returned {value!r} for '{output[0]}', which is not a shape")
