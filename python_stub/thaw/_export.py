"""thaw.export: the Python form of `thaw export`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from thaw._native import Graph, export_graph

_Path: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class ExportResult:
    """How to run the graph that `export` wrote."""

    __module__ = "thaw"

    inputs: dict[str, str]
    """The tensor for each feed, input of the signature and other placeholder."""
    outputs: dict[str, str]
    """The tensor for each fetch and output of the signature."""
    initializer: str | None
    """The op that each session must run first, where the graph has tables or variables."""


def export(
    graph: Graph,
    path: _Path,
    fetches: str | Sequence[str] = (),
    *,
    signature: str | None = None,
    feeds: str | Sequence[str] = (),
    checkpoint: _Path | None = None,
    allowed_paths: Sequence[_Path] = (),
) -> ExportResult:
    """Writes a frozen GraphDef that computes `fetches`, or a signature, from `feeds`.

    The weights come from `checkpoint`, or else from a SavedModel's own or from the initialisers.
    A layer of the checkpoint that is left out, or a variable that has to stay, is a UserWarning.
    """
    inputs, outputs, initializer, notes = export_graph(
        graph, path, fetches, signature, feeds, checkpoint, allowed_paths
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return ExportResult(inputs, outputs, initializer or None)
