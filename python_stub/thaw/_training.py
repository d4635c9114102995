"""thaw.train: the Python form of `thaw train`."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from thaw._native import Graph, Session, run_training
from thaw._types import Error

_Path: TypeAlias = str | os.PathLike[str]
_Data: TypeAlias = _Path | Mapping[str, ArrayLike] | Sequence[Mapping[str, ArrayLike]]


@dataclass(frozen=True)
class TrainingResult:
    """What `train` returns."""

    __module__ = "thaw"

    session: Session
    """It holds the trained weights."""
    steps: int
    """With those of the runs that this one resumed."""
    losses: list[float] = field(repr=False)
    """For each step of this run. Empty for a train op with no loss."""
    validation_losses: dict[int, float] = field(repr=False)
    """By step."""
    checkpoint: Path | None
    """The prefix of the last checkpoint."""


def _plain_data(data: object) -> Any:
    """None, a path, a dict, or a list of dicts."""
    if isinstance(data, Mapping):
        return dict(data)
    if data is None or isinstance(data, str | os.PathLike):
        return data
    # An iterator might never end, and could not be resumed.
    if isinstance(data, Sequence) and all(isinstance(batch, Mapping) for batch in data):
        return [dict(batch) for batch in data]
    kind = type(data).__name__
    raise Error("INVALID_ARGUMENT", f"data is a path, a dict or a list of dicts, not this {kind}")


def _note(line: str) -> None:
    # Names come from the model's file, and must not steer a terminal.
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=sys.stderr)


def _draw(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def train(
    graph: Graph,
    data: _Data | None = None,
    *,
    loss: str | None = None,
    train_op: str | None = None,
    optimizer: Literal["sgd", "momentum", "adam", "nadam"] | None = None,
    learning_rate: float | None = None,
    clip_norm: float | None = None,
    only: str | Sequence[str] = (),
    unfreeze: bool = False,
    batch_size: int | None = None,
    steps: int | None = None,
    validation_data: _Data | None = None,
    validate_every: int | None = None,
    checkpoint: _Path | None = None,
    checkpoint_dir: _Path | None = None,
    save_every: int | None = None,
    keep: int | None = None,
    check_memory: bool = True,
    check_numerics: bool = False,
    save_replay: _Path | None = None,
    progress: bool = True,
    threads: int | None = None,
    gpus: str = "auto",
    strict_placement: bool = False,
    optimize: bool = True,
    timeout: float | None = None,
    allowed_paths: Sequence[_Path] = (),
) -> TrainingResult:
    """Minimises `loss`, or runs the graph's own `train_op`. `graph` itself does not change.

    `data` is an .npz file or a dict of arrays, cut into rows by `batch_size`; or a folder of
    .npz files or a list of dicts, one for each batch. It repeats until step number `steps`.
    With a `checkpoint_dir` the run saves and logs there, and resumes what it finds. Ctrl-C saves
    and then raises KeyboardInterrupt. Each argument means what its flag of `thaw train` does.
    """
    options = dict(locals())
    options["data"] = _plain_data(data)
    options["validation_data"] = _plain_data(validation_data)
    options["only"] = [only] if isinstance(only, str) or not isinstance(only, Iterable) else only
    for flag in ("unfreeze", "strict_placement", "optimize", "check_memory", "check_numerics"):
        options[flag] = bool(options[flag])
    shows = progress and sys.stderr is not None
    draws = shows and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    session, steps_done, losses, validation_losses, prefix = run_training(
        graph, options, _note if shows else None, _draw if draws else None
    )
    saved = Path(os.fsdecode(prefix)) if prefix else None
    return TrainingResult(session, steps_done, losses, validation_losses, saved)
