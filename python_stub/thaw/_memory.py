"""thaw.memory: the Python form of `thaw memory`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from thaw._doctor import printable
from thaw._native import Graph, forecast_memory
from thaw._types import Error


@dataclass(frozen=True)
class DeviceMemory:
    """One device, at the moment when it holds the most."""

    __module__ = "thaw"

    device: str
    peak_bytes: int
    estimated_bytes: int
    """The part of the peak that is an estimate."""
    measured_bytes: int | None
    peak_node: str
    uses: dict[str, int]
    """The peak by use: "weights", "optimizer_state", "activations" and so on."""
    holders: list[dict[str, Any]] = field(repr=False)
    """The largest first, each with "node", "use", "bytes" and "is_estimate"."""


@dataclass(frozen=True)
class MemoryForecast:
    """What `memory` found. Printed, it is the report of `thaw memory`."""

    __module__ = "thaw"

    peak_bytes: int
    """Of the device that needs the most."""
    is_estimate: bool
    devices: list[DeviceMemory]
    """The host is the last."""
    feeds: list[dict[str, Any]] = field(repr=False)
    """Each with "name", "dtype", "shape" and "assumption"."""
    notes: list[str]
    limit_bytes: int | None
    fits: bool | None
    largest: list[dict[str, Any]]
    """For each axis that was tried: "axis", "feed", "feed_axis", and the "size" that fits."""
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


def _shape_flag(name: str, shape: object) -> str:
    if not isinstance(shape, Iterable) or isinstance(shape, str):
        raise Error("INVALID_ARGUMENT", f"the shape of {name!r} must be a sequence of sizes")
    return f"{name}=" + ",".join("?" if size is None else str(size) for size in shape)


def memory(
    graph: Graph,
    fetches: str | Sequence[str] = (),
    *,
    targets: str | Sequence[str] = (),
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    feeds: Mapping[str, ArrayLike] | None = None,
    limit: int | str | None = None,
    loss: str | None = None,
    optimizer: Literal["sgd", "momentum", "adam", "nadam"] | None = None,
    measure: bool = False,
    threads: int | None = None,
    gpus: str = "auto",
    strict_placement: bool = False,
    optimize: bool = True,
) -> MemoryForecast:
    """Forecasts each device's peak memory in a run, or in a step of `train` for `loss`.

    A feed is given by its shape, or in `feeds` where its values matter; the rest are assumed.
    `limit`, in bytes or as "11GiB", asks for the largest batch and length that fit, or for the
    largest size of the axis that is None in `shapes`. `measure` also runs it.
    """
    if not fetches and not targets and loss is None:
        raise Error("INVALID_ARGUMENT", "give fetches, targets or a loss")
    if optimizer is not None and loss is None:
        raise Error("INVALID_ARGUMENT", "an optimizer needs a loss")
    options = {
        "fetches": fetches,
        "targets": targets,
        "shapes": [_shape_flag(name, shape) for name, shape in (shapes or {}).items()],
        "feeds": dict(feeds or {}),
        "limit": None if limit is None else str(limit),
        "loss": loss,
        "optimizer": optimizer,
        "measure": bool(measure),
        "threads": threads,
        "gpus": gpus,
        "strict_placement": bool(strict_placement),
        "optimize": bool(optimize),
    }
    text, lines = forecast_memory(graph, options)
    report = json.loads(text)
    report["devices"] = [DeviceMemory(**device) for device in report["devices"]]
    return MemoryForecast(**report, _text="\n".join(map(printable, lines)))
