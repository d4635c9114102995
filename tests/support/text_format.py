"""Writes attribute values in the text form of a GraphDef."""

import numpy as np

_ENUM_NAMES = {"float32": "FLOAT", "float64": "DOUBLE", "float16": "HALF"}
# The NumPy types in which the dtypes that NumPy lacks are fed and fetched.
_CARRIERS = {
    "bfloat16": np.float32,
    "qint8": np.int8,
    "quint8": np.uint8,
    "qint16": np.int16,
    "quint16": np.uint16,
    "qint32": np.int32,
    "string": object,
}
_ESCAPES = [chr(b) if 32 <= b < 127 and chr(b) not in "\"'\\" else f"\\{b:03o}" for b in range(256)]


class Typed:
    """An array in a dtype that is given by name: `Typed([1, 2], "bfloat16")`."""

    def __init__(self, value, dtype):
        self.dtype = dtype_name(dtype)
        self.array = np.asarray(value, dtype=_CARRIERS.get(self.dtype, self.dtype))


def dtype_name(dtype):
    """thaw's name for a NumPy dtype; names stay as they are."""
    if isinstance(dtype, str):
        return dtype
    dtype = np.dtype(dtype)
    return "string" if dtype.kind in "OSU" else dtype.name


def natural_dtype(value):
    """The dtype of a value. Python's own numbers are 32 bits wide, as in TensorFlow."""
    if hasattr(value, "dtype"):
        return dtype_name(value.dtype)
    name = dtype_name(np.asarray(value).dtype)
    plain = value
    while isinstance(plain, list | tuple) and plain:
        plain = plain[0]
    if hasattr(plain, "dtype"):
        return name
    return {"float64": "float32", "int64": "int32", "complex128": "complex64"}.get(name, name)


def typed(value, dtype=None):
    dtype = dtype or natural_dtype(value)
    return Typed(value.array if isinstance(value, Typed) else value, dtype)


def quote(text):
    data = text.encode() if isinstance(text, str) else text
    return '"' + "".join([_ESCAPES[b] for b in data]) + '"'


def enum_name(dtype):
    name = dtype_name(dtype)
    return "DT_" + _ENUM_NAMES.get(name, name.upper())


def shape_text(shape):
    if shape is None:
        return "{ unknown_rank: true }"
    return "{ " + " ".join(f"dim {{ size: {-1 if n is None else n} }}" for n in shape) + " }"


def _to_bfloat16(array):
    bits = array.reshape(-1).view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(array.reshape(-1)), 0x7FC0, rounded).astype(np.uint16)


def tensor_text(value):
    tensor = typed(value)
    if tensor.dtype == "string":
        content = " ".join(f"string_val: {quote(item)}" for item in tensor.array.flat)
    else:
        stored = _to_bfloat16(tensor.array) if tensor.dtype == "bfloat16" else tensor.array
        content = f"tensor_content: {quote(stored.tobytes())}"
    shape = shape_text(tensor.array.shape)
    return f"{{ dtype: {enum_name(tensor.dtype)} tensor_shape {shape} {content} }}"


def _function_text(function):
    """Takes a function, its name, or either with a dict of attributes."""
    function, attrs = function if isinstance(function, tuple) else (function, {})
    return f"{{ name: {quote(getattr(function, 'name', function))} {attrs_text(attrs)} }}"


_FIELDS = {
    "int": lambda value: f"i: {int(value)}",
    "float": lambda value: f"f: {float(value)!r}",
    "bool": lambda value: f"b: {'true' if value else 'false'}",
    "string": lambda value: f"s: {quote(value)}",
    "type": lambda value: f"type: {enum_name(value)}",
    "shape": lambda value: f"shape {shape_text(value)}",
    "tensor": lambda value: f"tensor {tensor_text(value)}",
    "func": lambda value: f"func {_function_text(value)}",
}
_KINDS = [
    (bool, "bool"),
    (int, "int"),
    (float, "float"),
    (str | bytes, "string"),
    (type | np.dtype, "type"),
    (np.ndarray | np.generic | Typed, "tensor"),
    (tuple | None, "shape"),
    (object, "func"),
]


def _guess_kind(value):
    is_list = isinstance(value, list)
    sample = (value or [0])[0] if is_list else value
    return next(kind for types, kind in _KINDS if isinstance(sample, types)), is_list


def attrs_text(attrs, schemas=None):
    """An attribute without a schema gets the kind of its Python value; a shape is then a tuple."""
    entries = []
    for name, value in attrs.items():
        schema = (schemas or {}).get(name)
        kind, is_list = (schema["kind"], schema["is_list"]) if schema else _guess_kind(value)
        field = _FIELDS[kind]
        text = f"list {{ {' '.join(map(field, value))} }}" if is_list else field(value)
        entries.append(f"attr {{ key: {quote(name)} value {{ {text} }} }}")
    return " ".join(entries)
