"""Lists the ops that a model file names, with nothing but Python's own library.

A small build needs them before there is a thaw to ask. The field numbers are those of proto/.
"""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Each is a path of field numbers. The first three lead to the graphs of the three formats.
GRAPHS = [(), (2,), (2, 2)]
NODES = (1,)
FUNCTION_NODES = (2, 1, 3)
FUNCTION_NAMES = (2, 1, 1, 1)
NODE_OP = (2,)
NODE_CALLEES = [(5, 2, 10, 1), (5, 2, 1, 9, 1)]  # In an attribute, or in one that is a list.

NAME = re.compile(rb"[A-Za-z_][\w.>/-]*")
QUOTED = rb"""\s*:\s*["']([^"'\\]+)["']"""
NAME_IN_BLOCK = rb"\s*:?\s*[{<]\s*name" + QUOTED


class ModelError(Exception):
    pass


@dataclass
class Names:
    ops: set[bytes]
    callees: set[bytes]  # An attribute may name an op where a function is usual.
    functions: set[bytes]


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * shift)
        if byte < 0x80:
            return value, at + shift + 1
    raise ValueError("a number has no end")


def payloads(message: memoryview, path: tuple[int, ...]) -> Iterator[memoryview]:
    if not path:
        yield message
        return
    at = 0
    while at < len(message):
        tag, at = read_varint(message, at)
        match tag & 7:
            case 0:
                size, at = 0, read_varint(message, at)[1]
            case 1:
                size = 8
            case 2:
                size, at = read_varint(message, at)
            case 5:
                size = 4
            case _:
                raise ValueError("an unknown wire type")
        if at + size > len(message):
            raise ValueError("a field is cut short")
        if tag == path[0] << 3 | 2:
            yield from payloads(message[at : at + size], path[1:])
        at += size


def names_in_graphs(graphs: list[memoryview]) -> Names:
    def below(messages: list[memoryview], *paths: tuple[int, ...]) -> list[memoryview]:
        return [found for each in messages for path in paths for found in payloads(each, path)]

    # Before anything is copied: read as the wrong format, an "op" may be a whole graph.
    top_ops = below(below(graphs, NODES), NODE_OP)
    if not top_ops or not all(NAME.fullmatch(op) for op in top_ops):
        raise ValueError("these are not nodes")
    nodes = below(graphs, NODES, FUNCTION_NODES)
    return Names(
        ops=set(map(bytes, below(nodes, NODE_OP))),
        callees=set(map(bytes, below(nodes, *NODE_CALLEES))),
        functions=set(map(bytes, below(graphs, FUNCTION_NAMES))),
    )


def names_in(data: memoryview) -> Names:
    for path in GRAPHS:
        try:
            return names_in_graphs(list(payloads(data, path)))
        except ValueError:
            continue
    if re.search(rb"[\x00-\x08]", data):  # Not text, such as a binary file that is cut short.
        return Names(set(), set(), set())
    return Names(
        ops=set(re.findall(rb"\bop" + QUOTED, data)),
        callees=set(re.findall(rb"\bfunc" + NAME_IN_BLOCK, data)),
        functions=set(re.findall(rb"\bsignature" + NAME_IN_BLOCK, data)),
    )


def model_file(path: Path) -> Path:
    """The file that thaw reads when it is given this path."""
    if not path.is_dir():
        return path
    for name in ("saved_model.pb", "saved_model.pbtxt"):
        if (path / name).exists():
            return path / name
    versions = [each for each in path.iterdir() if each.name.isdecimal() and each.is_dir()]
    if not versions:
        raise ModelError(f"{path} is a folder with no saved_model.pb")
    return model_file(max(versions, key=lambda each: int(each.name)))


def ops_of(path: Path) -> set[str]:
    """The ops of all of a model's graphs and functions, whether or not a run reaches them."""
    try:
        with model_file(path).open("rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError) as error:  # An empty file cannot be mapped.
        raise ModelError(f"cannot read the model {path}: {error}") from error
    names = names_in(data)
    if not names.ops:
        raise ModelError(f"{path} is not a whole GraphDef, MetaGraph or SavedModel with nodes")
    return {op.decode(errors="replace") for op in (names.ops | names.callees) - names.functions}
