"""The plain classes that the native module raises and returns."""

from dataclasses import dataclass


class Error(Exception):
    """A refusal. `code` is its canonical status name, such as "INVALID_ARGUMENT"."""

    __module__ = "thaw"

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a signature. In `shape`, None stands for what is unknown."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None


@dataclass(frozen=True)
class Signature:
    """An entry point of a model, for `Session.run_signature`."""

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
