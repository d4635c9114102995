"""Carries the exception of a Python kernel across the native code that called it."""

import threading

from thaw._types import Error

# As TensorFlow's py_func has them. Any other is UNKNOWN.
_CODES = (
    ((ValueError, TypeError), "INVALID_ARGUMENT"),
    (StopIteration, "OUT_OF_RANGE"),
    (MemoryError, "RESOURCE_EXHAUSTED"),
    (NotImplementedError, "UNIMPLEMENTED"),
)

# Kernels run on the thread that asked for the run.
_latest = threading.local()


def record_failure(who: str, cause: BaseException, code: str | None = None) -> Error:
    """The error for the native code to pass on. `exception_for` will find its cause again."""
    if isinstance(cause, Error):
        code = cause.code
    code = code or next((name for kind, name in _CODES if isinstance(cause, kind)), "UNKNOWN")
    text = f"{who} raised {type(cause).__name__}: {cause}".removesuffix(": ")
    # As it will come back.
    text = text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
    _latest.failure = (text, cause)
    return Error(code, text)


def exception_for(code: str, message: str) -> BaseException:
    """What the native module raises for a refusal."""
    error = Error(code, message)
    text, cause = vars(_latest).pop("failure", ("", None))
    if isinstance(cause, BaseException) and text in message:
        if not isinstance(cause, Exception):
            return cause  # An interrupt or an exit is no fault of the graph's.
        error.__cause__ = cause
    return error
