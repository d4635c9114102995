"""The half of thaw.compat that does not import TensorFlow."""

import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from thaw import _native
from thaw._py_funcs import bind_nodes

# TensorFlow gives these more outputs and new functions when it differentiates them.
_REWRITTEN_OPS = {
    *("If", "Case", "While", "StatefulPartitionedCall"),
    *("StatelessIf", "StatelessCase", "StatelessWhile", "PartitionedCall"),
}


class GraphMirror:
    """Keeps a thaw graph up to date with a tf.Graph, by copying what has been added to it.

    `serialize` makes a GraphDef's bytes from lists of operations and functions.
    PyFunc nodes get the `binding`.
    """

    def __init__(
        self, source: Any, serialize: Callable[[list[Any], list[Any]], bytes], binding: str
    ) -> None:
        # No name of TensorFlow's starts with an underscore.
        self.graph = _native.load(b'node { name: "_start" op: "NoOp" }')
        self._source = source
        self._serialize = serialize
        self._binding = binding
        self._lock = threading.Lock()
        self._version = 0
        self._copied = 0
        self._functions: dict[str, Any] = {}
        self._output_counts: dict[Any, int] = {}

    def update(self) -> None:
        if self._source.version == self._version:
            return
        # TensorFlow's lock keeps out a thread that is midway through changing a node.
        with self._lock, self._source._session_run_lock():
            version = self._source.version
            added = self._source.get_operations()[self._copied :]
            functions = dict(self._source._functions)
            if added:
                self._copy(added, functions)
            self._version = version

    def _copy(self, added: list[Any], functions: dict[str, Any]) -> None:
        changed = [op for op, count in self._output_counts.items() if len(op.outputs) != count]
        new_functions = [f for name, f in functions.items() if self._functions.get(name) is not f]
        graph_def = self._serialize(changed + added, new_functions)
        _native.extend_graph(self.graph, graph_def)
        if b"PyFunc" in graph_def:
            bind_nodes(self.graph, None, self._binding)
        self._copied += len(added)
        self._functions = functions
        for op in changed + added:
            if op.type in _REWRITTEN_OPS:
                self._output_counts[op] = len(op.outputs)


_BLAME = re.compile(
    r"node '(?P<node>[^']+)' \(\w[^)]*\)(?:, fused with '[^']+'(?:, '[^']+')*)?"
    r"(?:, in function '[^']+' called by '(?P<caller>[^']+)')?"
    r"|(?:missing feed|cannot fetch) '(?P<tensor>[^':]+)"
)


def blamed_nodes(message: str) -> Iterator[str]:
    """Names that the top-level node behind an error may have, the likeliest first."""
    match = _BLAME.search(message)
    if match is None:
        return
    name = match["caller"] or match["node"] or match["tensor"]
    # Within a function, a name starts with that of the call.
    while name:
        yield name
        name = name.rpartition("/")[0]
