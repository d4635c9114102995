"""Mutates the fields of a binary message, so that it still parses but may make no sense."""

import collections
import contextlib

from tests.graph.formats.test_graph_def import varint

_NUMBERS = [0, 1, 2, 3, 7, 9, 20, 21, 1000, 2**31, 2**63 - 1, 2**64 - 1, 2**64 - 2]


def _read_varint(data, at):
    value = shift = 0
    while data[at] & 128:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def parse(data):
    """A list of [tag, value], in which a value that reads as a message is such a list too."""
    fields, at = [], 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        if tag < 8 or tag & 7 not in (0, 1, 2, 5):
            raise IndexError
        value, at = _read_varint(data, at) if tag & 7 in (0, 2) else (8 if tag & 7 == 1 else 4, at)
        if tag & 7:
            value, at = data[at : at + value], at + value
        if at > len(data):
            raise IndexError
        if tag & 7 == 2 and not (value.isascii() and value.decode().isprintable()):
            with contextlib.suppress(IndexError):
                value = parse(value)
        fields.append([tag, value])
    return fields


def serialize(fields):
    parts = []
    for tag, value in fields:
        if isinstance(value, list):
            value = serialize(value)
        length = varint(len(value)) if tag & 7 == 2 else b""
        parts += [varint(tag), length, value if tag & 7 else varint(value)]
    return b"".join(parts)


class Mutator:
    def __init__(self, data):
        self._root = parse(data)
        self._places = []
        self._values = collections.defaultdict(list)  # By the tags that lead to them.
        self._survey(self._root, ())

    def _survey(self, fields, path):
        for index, (tag, value) in enumerate(fields):
            self._places.append((fields, index, (*path, tag)))
            self._values[(*path, tag)].append(value)
            if isinstance(value, list):
                self._survey(value, (*path, tag))

    def mutant(self, rng):
        """With one field dropped, doubled, or given another value, such as another node's input."""
        fields, index, path = rng.choice(self._places)
        before = fields.copy()
        other = rng.choice(self._values[path] if path[-1] & 7 else _NUMBERS)
        changed = [path[-1], other]
        fields[index : index + 1] = rng.choice([[], [before[index], changed], [changed], [changed]])
        data = serialize(self._root)
        fields[:] = before
        return data
