"""Samples and checks for ops that only move data."""

import numpy as np

from tests.support.graphs import run_op

# One dtype for each way in which elements are moved.
MOVED_DTYPES = [np.uint8, np.float16, np.float32, np.int64, np.complex128, object]


def numbered(*shape, dtype=np.float32):
    """An array whose neighbouring elements all differ, and are never zero."""
    values = np.arange(int(np.prod(shape))) % 251 + 1
    if dtype is object:
        # Long enough to live on the heap, where copying bytes would be a mistake.
        return np.array([b"%020d" % value for value in values], dtype=object).reshape(shape)
    return values.astype(dtype).reshape(shape)


def zero_of(dtype):
    return np.array(b"" if dtype is object else 0, dtype=dtype)


def check_op(expected, op, *inputs, **attrs):
    """Checks exact results, with fed inputs and with constants, which shape functions can see."""
    wanted = expected if isinstance(expected, tuple) else (expected,)
    for constants in (False, True):
        got = run_op(op, *inputs, constants=constants, **attrs)
        for result, want in zip(got if isinstance(got, tuple) else (got,), wanted, strict=True):
            result = np.asarray(result, dtype=object if isinstance(result, bytes) else None)
            assert result.shape == np.shape(want)
            assert result.dtype == getattr(want, "dtype", result.dtype)
            np.testing.assert_array_equal(result, want)
