"""The quantized ops. Codes must be exact, so the tables hold values that are worked by hand."""

import numpy as np
import pytest

from tests.support.graphs import Typed, raises, run_op

TIES = np.float32([-300, -2.5, -0.4, 0.5, 1.5, 300])


@pytest.mark.parametrize(
    "attrs, asked, codes, used",
    [
        ({"T": "quint8"}, (-55, 200), [0, 53, 55, 56, 57, 255], (-55, 200)),
        ({"T": "quint8"}, (3, 255), [0, 0, 0, 1, 2, 255], (0, 255)),
        ({"T": "qint8"}, (-55, 200), [-128, -76, -73, -73, -72, 127], (-55, 200)),
        ({"T": "quint8", "mode": "MIN_FIRST"}, (-55, 200), [0, 52, 55, 56, 57, 255], (-55, 200)),
        ({"T": "qint8", "mode": "SCALED"}, (-1, 127), [-128, -3, 0, 1, 2, 127], (-128, 127)),
        (
            {"T": "qint8", "mode": "SCALED", "round_mode": "HALF_TO_EVEN", "narrow_range": True},
            (-127, 1),
            [-127, -2, 0, 0, 2, 127],
            (-127, 127),
        ),
        (
            {"T": "quint16", "ensure_minimum_range": 2},
            (0, 0),
            [0, 0, 0, 16384, 49151, 65535],
            (0, 2),
        ),
    ],
)
def test_quantize(attrs, asked, codes, used):
    got, *got_range = run_op("QuantizeV2", TIES, *asked, **attrs)
    assert (got.tolist(), tuple(got_range)) == (codes, used)


@pytest.mark.parametrize(
    "codes, limits, attrs, want",
    [
        (Typed([0, 1, 255], "quint8"), (-1.5, 508.5), {}, [-1.5, 0.5, 508.5]),
        (Typed([-128, 0, 127], "qint8"), (0, 510), {}, [0, 256, 510]),
        (Typed([0, 1, 255], "quint8"), (-1.5, 508.5), {"mode": "MIN_FIRST"}, [-2, 0, 508]),
        (Typed([0, 9], "quint8"), (3, 3), {"mode": "MIN_FIRST"}, [3, 3]),
        (Typed([-128, 127], "qint8"), (-256, 1), {"mode": "SCALED"}, [-256, 254]),
        (Typed([-127], "qint8"), (-254, 1), {"mode": "SCALED", "narrow_range": True}, [-254]),
    ],
)
def test_dequantize(codes, limits, attrs, want):
    assert run_op("Dequantize", codes, *limits, **attrs).tolist() == want


def test_a_range_for_each_slice():
    x, low, high = np.float32([[[2], [2]], [[8], [8]]]), [0, 0], [255, 510]
    codes, *used = run_op("QuantizeV2", x, low, high, T="quint8", axis=1)
    assert codes.ravel().tolist() == [2, 1, 8, 4]
    assert np.array_equal(used, [low, high])
    assert np.array_equal(run_op("Dequantize", Typed(codes, "quint8"), low, high, axis=1), x)


@pytest.mark.parametrize(
    "limits, attrs, pattern",
    [
        ((1, 0), {}, "max_range 0 is below min_range 1"),
        (([], 1), {}, "must hold 1 number"),
        ((0, 1), {"axis": 0}, "must hold 6 numbers"),
        ((0, 1), {"axis": 1}, "axis 1"),
        ((0, 1), {"round_mode": "HALF_TO_EVEN"}, "needs mode SCALED"),
    ],
)
def test_bad_quantize(limits, attrs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op("QuantizeV2", TIES, *limits, T="quint8", **attrs)


SUMS = (Typed([-(2**24), 3 * 2**22, 2**23, 2**30], "qint32"), -128, 128)  # -1, 0.75, 0.5 and 64


def test_requantization_range():
    assert run_op("RequantizationRange", *SUMS) == (-1, 64)


@pytest.mark.parametrize(
    "dtype, limits, codes",
    [
        ("quint8", (-0.5, 63.25), [0, 5, 4, 255]),
        ("quint8", (0, 0), [0, 0, 0, 0]),
        ("qint8", (-0.5, 63.25), [-128, -123, -124, 127]),
    ],
)
def test_requantize(dtype, limits, codes):
    got, *used = run_op("Requantize", *SUMS, *limits, out_type=dtype)
    assert (got.tolist(), tuple(used)) == (codes, limits)


def test_relu_raises_codes_to_that_of_zero():
    got, *used = run_op("QuantizedRelu", Typed([0, 54, 56], "quint8"), -55, 200)
    assert (got.tolist(), used) == ([55, 55, 56], [-55, 200])


def test_reshape():
    got, *used = run_op("QuantizedReshape", Typed([1, 2, 3, 4], "quint8"), [-1, 2], -1, 2)
    assert (got.tolist(), used) == ([[1, 2], [3, 4]], [-1, 2])


def test_convolution_pads_with_the_code_of_zero():
    x = Typed(np.reshape([11, 12, 7], (1, 1, 3, 1)), "quint8")  # 1, 2 and -3 steps from zero
    w = Typed(np.reshape([105, 99], (1, 2, 1, 1)), "quint8")  # 5 and -1
    got, *used = run_op(
        "QuantizedConv2D", x, w, -10, 245, -200, 310, strides=[1] * 4, padding="SAME"
    )
    assert (got.ravel().tolist(), used) == ([3, 13, -15], [-(2**32), 2**32])


@pytest.mark.parametrize(
    "limits, attrs, want",
    [
        ((-55, 200), {}, [-55, -2, 0, 1, 2, 200]),
        ((-55.25, 199.75), {}, [-55, -2, 0, 1, 2, 200]),
        ((1, 256), {}, [0, 0, 0, 1, 2, 255]),
        ((-2, 2), {"num_bits": 2, "narrow_range": True}, [-2, -2, 0, 0, 2, 2]),
    ],
)
def test_fake_quant(limits, attrs, want):
    low, high = limits
    assert run_op("FakeQuantWithMinMaxArgs", TIES, min=low, max=high, **attrs).tolist() == want
    assert run_op("FakeQuantWithMinMaxVars", TIES, low, high, **attrs).tolist() == want
    pairs = np.stack([TIES, TIES], axis=1)
    got = run_op("FakeQuantWithMinMaxVarsPerChannel", pairs, [low, 0], [high, 0], **attrs)
    assert got.T.tolist() == [want, [0] * 6]


def test_bad_fake_quant():
    with raises("INVALID_ARGUMENT", "num_bits must be from 2 to 16, not 40"):
        run_op("FakeQuantWithMinMaxArgs", TIES, num_bits=40)
    with raises("INVALID_ARGUMENT", "as long as the last axis"):
        run_op("FakeQuantWithMinMaxVarsPerChannel", TIES, [0], [1])
