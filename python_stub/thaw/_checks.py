"""The reports of sessions that check numerics or compare devices."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from thaw._doctor import printable
from thaw._native import Session
from thaw._types import Error


@dataclass(frozen=True)
class _Place:
    node: str
    op: str | None
    device: str | None
    iterations: list[dict[str, Any]]
    """The `loop` and its `index`, from 0, for each loop around the node; outermost first."""
    output: str | None
    type: str
    element: list[int]
    count: int
    """How many elements are affected."""


@dataclass(frozen=True)
class _Report:
    ok: bool
    text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return "\n".join(map(printable, self.text.split("\n")))


@dataclass(frozen=True)
class Origin(_Place):
    """Where NaN or infinity entered a run."""

    __module__ = "thaw"

    kind: Literal["made", "fed", "constant", "variable", "stored"]
    value: Literal["NaN", "+inf", "-inf"]
    forward_node: str | None
    """The node that is differentiated, where this one is part of a gradient."""
    inputs: list[dict[str, Any]]
    """The `name`, `type`, `value` at the element and `range` of each, as text."""
    masked_by: str | None


@dataclass(frozen=True)
class NumericsReport(_Report):
    """What the check of numerics found in one run."""

    __module__ = "thaw"

    step: int
    """From 1: the step of training, or else the count of runs with these feeds and fetches."""
    origin: Origin | None
    became_nan_at: str | None
    reaches: str | None
    masked: list[Origin]
    """Those that reached no fetch and no variable."""


@dataclass(frozen=True)
class Divergence(_Place):
    """A node whose result on a GPU is not the CPU's. `element` is the worst."""

    __module__ = "thaw"

    on_device: str
    on_cpu: str


@dataclass(frozen=True)
class DeviceComparison(_Report):
    """How the nodes of one run on a GPU compare with the CPU's kernels."""

    __module__ = "thaw"

    compared: int
    skipped: dict[str, int]
    """How many nodes of each op could not be run twice."""
    divergences: list[Divergence]


def _numerics_from(text: str) -> NumericsReport:
    report = json.loads(text)
    report["origin"] = report["origin"] and Origin(**report["origin"])
    report["masked"] = [Origin(**origin) for origin in report["masked"]]
    return NumericsReport(**report)


class NumericsError(Error):
    """NaN or infinity reached a fetch or a variable. The run has changed no variable."""

    __module__ = "thaw"

    _json: str

    @property
    def report(self) -> NumericsReport:
        return _numerics_from(self._json)


def _required(text: str | None, option: str) -> str:
    if text is None:
        raise Error("FAILED_PRECONDITION", f"the session was not opened with {option}=True")
    return text


def numerics_report(session: Session) -> NumericsReport:
    """For the latest run of a session with `check_numerics=True`."""
    return _numerics_from(_required(session._numerics(), "check_numerics"))


def device_comparison(session: Session) -> DeviceComparison:
    """For the latest run of a session with `compare_devices=True`."""
    report = json.loads(_required(session._comparison(), "compare_devices"))
    report["divergences"] = [Divergence(**entry) for entry in report["divergences"]]
    return DeviceComparison(**report)
