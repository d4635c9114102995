"""thaw.profile: the Python form of `thaw profile`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from thaw._doctor import printable
from thaw._native import Session


@dataclass(frozen=True)
class ProfileRow:
    """A node, a copy between devices, or all of one op on one device. Figures are for one run."""

    __module__ = "thaw"

    name: str
    op: str
    fused: list[str]
    """The other nodes whose work it does."""
    device: str
    seconds: float
    share: float
    calls: float
    flops: float | None
    """None for an op that does little more than touch each element."""
    gflops_per_second: float | None
    copied_bytes: float


@dataclass(frozen=True)
class Profile:
    """Where the time of a run goes. Printed, it is the report of `thaw profile`."""

    __module__ = "thaw"

    runs: int
    run_seconds: float
    """The median of ordinary runs."""
    node_seconds: float
    """The sum over `nodes`, which are timed one by one."""
    waits_for_gpu: bool
    simulated: bool
    nodes: list[ProfileRow]
    ops: list[ProfileRow]
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


def profile(
    session: Session,
    fetches: Any,
    feed_dict: Mapping[str, ArrayLike] | None = None,
    *,
    runs: int | None = None,
    trace: str | os.PathLike[str] | None = None,
) -> Profile:
    """Times `session.run(fetches, feed_dict)` by node and by op, and may write a Chrome `trace`.

    It runs three times to warm up, `runs` times as usual and `runs` times node by node, so a
    training op takes that many steps. By default each part lasts a second or 100 runs.
    """
    text, screen = session._profile(fetches, feed_dict, runs, trace)
    report = json.loads(text)
    for key in ("nodes", "ops"):
        report[key] = [ProfileRow(**row) for row in report[key]]
    return Profile(**report, _text="\n".join(map(printable, screen.split("\n"))))
