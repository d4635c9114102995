"""thaw.draw: the Python form of `thaw draw`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from thaw._doctor import _Path
from thaw._native import Graph, draw_graph


def draw(
    graph: Graph,
    path: _Path | None = None,
    fetches: str | Sequence[str] = (),
    *,
    targets: str | Sequence[str] = (),
    kernels: _Path | bytes | Mapping[str, Any] | None = None,
    gpus: str = "auto",
    strict_placement: bool = False,
) -> dict[str, Any]:
    """Draws `graph` with its devices, copies and problems, and returns the drawing's data.

    `path` ends in .html for a page, or in .dot for Graphviz; without it nothing is written. The
    other arguments are those of `doctor`.
    """
    table = json.dumps(dict(kernels)).encode() if isinstance(kernels, Mapping) else kernels
    data: dict[str, Any] = json.loads(
        draw_graph(graph, path, fetches, targets, table, gpus, strict_placement)
    )
    return data
