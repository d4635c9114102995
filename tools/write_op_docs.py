#!/usr/bin/env python3
"""Writes docs/ops.md from the registry: `.venv/bin/python tools/write_op_docs.py`."""

import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from thaw._native import op_schemas

PAGE = Path(__file__).resolve().parents[1] / "docs" / "ops.md"

_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_COMPLEXES = {"complex64", "complex128"}
_QUANTIZED = {"qint8", "quint8", "qint16", "quint16", "qint32"}
_NUMBERS = _FLOATS | _INTEGERS | _COMPLEXES
# The widest first.
_GROUPS = {
    "any": _NUMBERS | _QUANTIZED | {"bool", "string", "resource", "variant"},
    "numbers": _NUMBERS,
    "floats": _FLOATS,
    "integers": _INTEGERS,
    "complexes": _COMPLEXES,
    "quantized": _QUANTIZED,
}

_INTRODUCTION = """\
# Ops

<!-- tools/write_op_docs.py writes this page from the registry. -->

thaw runs these {count} ops. Each is listed under the dtypes of its main type attribute: `T`,
or else `dtype`, or else its first. `thaw kernels OP` shows an op's arguments and attributes.

| word | dtypes |
| --- | --- |
| floats | float16, bfloat16, float32, float64 |
| integers | signed and unsigned, of 8, 16, 32 and 64 bits |
| complexes | complex64, complex128 |
| numbers | floats, integers and complexes |
| quantized | qint8, quint8, qint16, quint16, qint32 |
| any | numbers, quantized, bool, string, resource, variant |

An op takes every dtype that TensorFlow's definition of it allows, except those that mean nothing
for it. Complex numbers have no order, so the scatters that keep a minimum or a maximum refuse them,
as do the AdaMax, Amsgrad and Ftrl optimizers. `Conj` refuses variants. Where a definition allows
any dtype, thaw refuses those that the op cannot add, compare or store.
"""
_GPU_HEADING = """\
## On a GPU too

These {count} ops also have a [GPU](gpu.md) kernel. `thaw kernels OP` shows for which dtypes.
"""
_FIXED = "Fixed dtypes"
_NO_KERNEL = "Known, but without a kernel"


def dtypes_text(dtypes: set[str]) -> str:
    words = []
    for word, group in _GROUPS.items():
        if group <= dtypes:
            words.append(word)
            dtypes = dtypes - group
    return ", ".join(words + sorted(dtypes))


def heading_of(schema: dict[str, Any]) -> str:
    if not schema["kernels"]:
        return _NO_KERNEL
    types = [name for name, attr in schema["attrs"].items() if attr["kind"] == "type"]
    if not types:
        return _FIXED
    main = next(name for name in ("T", "dtype", types[0]) if name in types)
    allowed = schema["attrs"][main]["allowed"]
    return dtypes_text({d for k in schema["kernels"] for d in k["constraints"].get(main, allowed)})


def render() -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    for name, schema in op_schemas().items():
        if not name.startswith("_"):  # Passes make these; no export needs one.
            sections[heading_of(schema)].append(name)
    count = sum(len(ops) for heading, ops in sections.items() if heading != _NO_KERNEL)
    parts = [_INTRODUCTION.format(count=count)]
    for heading in sorted(sections, key=lambda text: (text in (_FIXED, _NO_KERNEL), text)):
        parts.append(f"## {heading}\n\n{textwrap.fill(', '.join(sections[heading]), 100)}\n")
    on_gpu = [
        name
        for name, schema in op_schemas().items()
        if not name.startswith("_") and any(k["device"] == "GPU" for k in schema["kernels"])
    ]
    parts.append(_GPU_HEADING.format(count=len(on_gpu)))
    parts.append(textwrap.fill(", ".join(on_gpu), 100) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render())
