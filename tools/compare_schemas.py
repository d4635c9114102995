#!/usr/bin/env python3
"""Compares thaw's op schemas with those of an installed TensorFlow.

    .venv/bin/python tools/compare_schemas.py --python /path/to/tensorflow/bin/python [OP...]

A problem is a difference that could refuse or misread a graph, and makes the exit status 1.
Differences that may be deliberate are notes, which --notes shows.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]  # As in thaw._native.op_schemas().
Finding = tuple[bool, str]  # Whether it is a problem, and what it is.

_VALUE_FIELDS = {"int": "i", "float": "f", "bool": "b", "string": "s"}
# What TensorFlow's definitions allow, though it means nothing and no kernel of TensorFlow's that
# an export can use computes it. The page that write_op_docs.py writes says so too.
_MEANINGLESS = {
    # These compare numbers, and complex ones have no order.
    r".*(Apply(AdaMax|AdamWithAmsgrad|Ftrl|FtrlV2)|Scatter(Nd)?M(ax|in))": {
        "complex64",
        "complex128",
    },
    "Conj": {"variant"},  # Lists, optionals and ragged tensors have no conjugate.
}


def dump_tensorflow(names: list[str]) -> dict[str, Schema]:
    """Runs in the interpreter that has TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf
    from tensorflow.python.framework import op_def_registry

    def element(kind: str, value: Any) -> Any:
        if kind == "type":
            return tf.as_dtype(value).name if value else "invalid"
        if kind == "shape":
            return (
                None if value.unknown_rank else [d.size if d.size >= 0 else None for d in value.dim]
            )
        if kind == "string":
            return value.decode(errors="backslashreplace")
        return value if kind in _VALUE_FIELDS else "?"

    def values(kind: str, is_list: bool, attr: Any) -> Any:
        field = _VALUE_FIELDS.get(kind, kind)
        if is_list:
            return [element(kind, value) for value in getattr(attr.list, field)]
        return element(kind, getattr(attr, field))

    def attr_schema(attr: Any) -> Schema:
        is_list = attr.type.startswith("list(")
        kind = attr.type.removeprefix("list(").removesuffix(")")
        schema: Schema = {"kind": kind, "is_list": is_list}
        if attr.HasField("default_value"):
            schema["default"] = values(kind, is_list, attr.default_value)
        if attr.HasField("allowed_values"):
            schema["allowed"] = values(kind, True, attr.allowed_values)
        if attr.has_minimum:
            schema["minimum"] = attr.minimum
        return schema

    def arg_schema(arg: Any) -> Schema:
        return {
            "name": arg.name,
            "dtype": element("type", arg.type) if arg.type else "",
            "type_attr": arg.type_attr or arg.type_list_attr,
            "count_attr": arg.number_attr,
            "is_ref": arg.is_ref,
        }

    return {
        op.name: {
            "inputs": [arg_schema(arg) for arg in op.input_arg],
            "outputs": [arg_schema(arg) for arg in op.output_arg],
            "attrs": {attr.name: attr_schema(attr) for attr in op.attr},
            "is_stateful": op.is_stateful,
        }
        for op in map(op_def_registry.get, names)
        if op is not None
    }


def args_text(args: list[Schema]) -> str:
    def text(arg: Schema) -> str:
        ref = "ref " if arg["is_ref"] else ""
        count = f"{arg['count_attr']} * " if arg["count_attr"] else ""
        return f"{arg['name']}: {ref}{count}{arg['dtype'] or arg['type_attr']}"

    return f"({', '.join(map(text, args))})"


def same_default(kind: str, ours: Any, theirs: Any) -> bool:
    if kind in ("tensor", "func"):
        return True  # Neither side describes these in a form that can be compared.
    if isinstance(ours, float):
        return math.isclose(ours, theirs, rel_tol=1e-6) or math.isnan(ours) and math.isnan(theirs)
    return json.dumps(ours) == json.dumps(theirs)


def compare_attr(ours: Schema, theirs: Schema, dtypes: set[str]) -> Iterator[Finding]:
    if (ours["kind"], ours["is_list"]) != (theirs["kind"], theirs["is_list"]):
        yield True, "is of another kind"
        return
    if "default" in theirs and "default" not in ours:
        yield True, f"lacks the default {theirs['default']!r}"
    elif "default" in ours and "default" not in theirs:
        yield False, "has a default, and TensorFlow's has none"
    elif "default" in ours and not same_default(ours["kind"], ours["default"], theirs["default"]):
        yield True, f"has the default {ours['default']!r}, not {theirs['default']!r}"

    least = 0 if ours["is_list"] else -math.inf
    if ours.get("minimum", least) > theirs.get("minimum", least):
        yield "minimum" in theirs, f"must be at least {ours['minimum']}"

    if "allowed" in ours:
        free = dtypes if ours["kind"] == "type" else {"other strings"}
        wanted = set(theirs.get("allowed", free))
        missing = (wanted & dtypes if ours["kind"] == "type" else wanted) - set(ours["allowed"])
        if missing:
            yield "allowed" in theirs, f"does not allow {', '.join(sorted(missing))}"


def meaningful_dtypes(op: str, dtypes: set[str]) -> set[str]:
    return dtypes.difference(
        *(unfit for ops, unfit in _MEANINGLESS.items() if re.fullmatch(ops, op))
    )


def compare_op(ours: Schema, theirs: Schema, dtypes: set[str]) -> Iterator[Finding]:
    """`dtypes` are those that thaw has, and that have a meaning for the op."""
    for side in ("inputs", "outputs"):
        if ours[side] != theirs[side]:
            yield True, f"has the {side} {args_text(ours[side])}, not {args_text(theirs[side])}"
    for name in sorted(ours["attrs"].keys() - theirs["attrs"].keys()):
        yield "default" not in ours["attrs"][name], f"attribute {name} is not TensorFlow's"
    for name, attr in theirs["attrs"].items():
        if name not in ours["attrs"]:
            yield True, f"lacks the attribute {name}"
            continue
        for is_problem, text in compare_attr(ours["attrs"][name], attr, dtypes):
            yield is_problem, f"attribute {name} {text}"
    if theirs["is_stateful"] and not ours["is_stateful"]:
        yield False, "is stateful only in TensorFlow"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all of thaw's")
    parser.add_argument("--python", default=sys.executable, help="a Python that has TensorFlow")
    parser.add_argument("--notes", action="store_true", help="also show the notes")
    parser.add_argument("--dump", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.dump:
        print(json.dumps(dump_tensorflow(args.ops)))
        return 0

    from thaw._native import op_schemas

    ours = op_schemas()
    names = args.ops or [name for name in ours if not name.startswith("_")]
    if unknown := set(names) - ours.keys():
        parser.error(f"thaw has no op {', '.join(sorted(unknown))}")
    dumped = subprocess.run([args.python, __file__, "--dump", *names], stdout=subprocess.PIPE)
    if dumped.returncode != 0:
        parser.error(f"{args.python} could not list TensorFlow's ops; see --python")
    theirs = json.loads(dumped.stdout)
    dtypes = set(ours["Identity"]["attrs"]["T"]["allowed"])

    problems = 0
    for name in names:
        absent = [(False, "is not in this TensorFlow")]
        for is_problem, text in (
            compare_op(ours[name], theirs[name], meaningful_dtypes(name, dtypes))
            if name in theirs
            else absent
        ):
            problems += is_problem
            if is_problem or args.notes:
                print(f"{'problem' if is_problem else 'note'}: {name} {text}")
    print(f"ops compared: {len(theirs)}; problems: {problems}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
