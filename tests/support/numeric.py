"""Seeded data, and checks of backward ops against the functions that they differentiate."""

import numpy as np


def normal(*shape, seed=0, dtype=np.float32):
    """The same values for the same shape and seed."""
    rng = np.random.default_rng([seed, *shape])
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def assert_near(got, want, tolerance=1e-5):
    """The shapes must be equal. The tolerance is both absolute and relative."""
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def central_differences(loss, x):
    """The gradient of `loss`, a function of one array, in float64."""
    step = 1e-6
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        nudge = np.zeros(x.shape)
        nudge[index] = step
        gradient[index] = (loss(x + nudge) - loss(x - nudge)) / (2 * step)
    return gradient
