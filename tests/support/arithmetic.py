"""Sets of dtypes, sample arrays and comparisons for the tests of arithmetic."""

import numpy as np

FLOATS = ["float16", "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
INEXACT = FLOATS + COMPLEXES
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEXES

_TOLERANCES = {2: 2e-3, 4: 2e-6, 8: 1e-13}


def sample(dtype, shape=(3, 7), low=-4, high=4, seed=0):
    """Uniform in [low, high), as far as the dtype goes."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind in "iu":
        return rng.integers(max(low, 0) if kind == "u" else low, high, shape).astype(dtype)
    values = rng.uniform(low, high, shape)
    return np.asarray(values + 1j * rng.uniform(-1, 1, shape) if kind == "c" else values, dtype)


def precise(array):
    """In double precision where it is inexact, for working out a reference."""
    return array.astype(np.result_type(array, np.float64)) if array.dtype.kind in "fc" else array


def assert_close(got, want, dtype):
    """`got` has this dtype, and is `want` to about that dtype's precision."""
    got = np.asarray(got)
    assert got.dtype == dtype
    assert got.shape == np.shape(want)
    if got.dtype.kind in "fc":
        tolerance = _TOLERANCES[got.real.dtype.itemsize]
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(got, np.asarray(want).astype(dtype))
