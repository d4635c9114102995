"""Colour ops, against Python's colorsys."""

import colorsys

import numpy as np
import pytest

from tests.support.graphs import raises, run_op

RGB = np.random.default_rng(0).random((2, 4, 5, 3))
RGB[0, 0, :3] = [[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0]]


def each_pixel(function, images):
    return np.apply_along_axis(lambda pixel: function(*pixel), -1, images)


HSV = each_pixel(colorsys.rgb_to_hsv, RGB)


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_conversions(dtype, tolerance):
    np.testing.assert_allclose(run_op("RGBToHSV", dtype(RGB)), HSV, atol=tolerance)
    np.testing.assert_allclose(run_op("HSVToRGB", dtype(HSV)), RGB, atol=tolerance)


@pytest.mark.parametrize("amount", [-0.3, 0.25, 2.6])
def test_adjustments(amount):
    mean = RGB.mean((1, 2), keepdims=True)
    expected = {
        "AdjustHue": each_pixel(lambda h, s, v: colorsys.hsv_to_rgb((h + amount) % 1, s, v), HSV),
        "AdjustSaturation": each_pixel(
            lambda h, s, v: colorsys.hsv_to_rgb(h, np.clip(s * amount, 0, 1), v), HSV
        ),
        "AdjustContrastv2": (RGB - mean) * amount + mean,
    }
    for op, want in expected.items():
        np.testing.assert_allclose(run_op(op, np.float32(RGB), amount), want, atol=1e-5, err_msg=op)


def test_refusals():
    with raises("INVALID_ARGUMENT", "3 channels"):
        run_op("RGBToHSV", RGB[..., :2])
    with raises("INVALID_ARGUMENT", "delta must be a scalar"):
        run_op("AdjustHue", np.float32(RGB), [0.1, 0.2])
