"""thaw.doctor: the Python form of `thaw doctor`."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from thaw._native import Graph, diagnose

_Path: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class NodePlace:
    """Where a node stands in a graph."""

    __module__ = "thaw"

    name: str
    """In the main graph, or in `function`."""
    op: str
    function: str
    path: list[str]
    """The calls and functions that lead to it, outermost first."""
    loops: list[str]
    inlined_name: str
    """As `Session.placement` has it."""


@dataclass(frozen=True)
class Finding:
    """One cause, with all the nodes that have it."""

    __module__ = "thaw"

    severity: Literal["error", "note"]
    """Only what would stop a run is an error."""
    cause: str
    summary: str
    why: str
    advice: str
    remedy: str
    """What `fix` would do; empty where it can do nothing."""
    nodes: list[NodePlace]


@dataclass(frozen=True)
class GraphChange:
    """One kind of edit in a fixed graph, with all the nodes that got it."""

    __module__ = "thaw"

    description: str
    warning: str
    """How results could differ; empty where they cannot."""
    nodes: list[NodePlace]


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` found. Printed, it is the report of `thaw doctor`."""

    __module__ = "thaw"

    target: str
    ok: bool
    """No finding is an error."""
    findings: list[Finding]
    fixed: str | None
    """The file that was written. The findings are then those of that graph."""
    changes: list[GraphChange]
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


def printable(line: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _with_places(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"nodes": [NodePlace(**node) for node in entry["nodes"]]}


def doctor(
    graph: Graph | None = None,
    fetches: str | Sequence[str] = (),
    *,
    targets: str | Sequence[str] = (),
    feeds: str | Sequence[str] = (),
    kernels: _Path | bytes | Mapping[str, Any] | None = None,
    log: _Path | bytes | None = None,
    fix: _Path | None = None,
    gpus: str = "auto",
    strict_placement: bool = False,
) -> Diagnosis:
    """Says what would stop `graph` from running, without running it.

    It is judged for thaw, or for the runtime of the kernel table `kernels`, or for the TensorFlow
    that wrote `log`; a log needs no graph. Both are a path, or the `bytes` of a file. With `fix`,
    a mended graph is written there, unless errors would remain.
    """
    if isinstance(kernels, Mapping):
        kernels = json.dumps(dict(kernels)).encode()
    text, lines = diagnose(
        graph, fetches, targets, feeds, kernels, log, fix, gpus, strict_placement
    )
    report = json.loads(text)
    report["findings"] = [Finding(**_with_places(entry)) for entry in report["findings"]]
    report["changes"] = [GraphChange(**_with_places(entry)) for entry in report["changes"]]
    return Diagnosis(**report, _text="\n".join(map(printable, lines)))
