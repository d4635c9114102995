"""Resizing, cropping, warping and box suppression."""

import numpy as np
import pytest

from tests.support.arrays import check_op, numbered
from tests.support.graphs import raises, run_op

RNG = np.random.default_rng(0)
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
IMAGE = numbered(1, 3, 3, 1)


def random(*shape):
    return RNG.random(shape, np.float32)


def resize_matrix(method, size, new_size, align_corners=False, half_pixel_centers=False):
    """The weight of each input pixel in each output pixel, from the method's definition."""
    inset = int(align_corners and new_size > 1)
    scale = (size - inset) / (new_size - inset)
    shift = 0.5 * half_pixel_centers
    at = (np.arange(new_size)[:, None] + shift) * scale - shift
    pixels = np.arange(-3, size + 9)
    if method == "NearestNeighbor":
        weights = 1.0 * (pixels == np.floor(at + shift + 0.5 * align_corners))
    elif method == "Bilinear":
        weights = np.maximum(1 - abs(pixels - at), 0)
    elif method == "Area":
        weights = np.maximum(np.minimum(pixels + 1, at + scale) - np.maximum(pixels, at), 0)
    else:
        a = -0.5 if half_pixel_centers else -0.75
        d = abs(pixels - np.round(at * 1024) / 1024)
        weights = np.where(d <= 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d - 1) * (d - 2) ** 2)
        weights *= (d < 2) & ((pixels >= 0) & (pixels < size) | (not half_pixel_centers))
    return weights / weights.sum(1, keepdims=True) @ np.eye(size)[np.clip(pixels, 0, size - 1)]


@pytest.mark.parametrize("size", [(13, 4), (3, 18), (7, 10)])
@pytest.mark.parametrize(
    "method, grid",
    [(method, grid) for method in ("NearestNeighbor", "Bilinear", "Bicubic") for grid in GRIDS]
    + [("Area", grid) for grid in GRIDS[:2]],
    ids=str,
)
def test_resize_and_its_gradient(method, grid, size):
    x = random(2, 7, 10, 3 if size[0] > 7 else 2)
    rows = resize_matrix(method, 7, size[0], **grid)
    columns = resize_matrix(method, 10, size[1], **grid)
    y = run_op("Resize" + method, x, size, constants=[1], **grid)
    np.testing.assert_allclose(y, np.einsum("ih,jw,bhwc->bijc", rows, columns, x), atol=1e-5)
    if method != "Area":
        original = [7, 10] if method == "NearestNeighbor" else x
        dx = run_op(f"Resize{method}Grad", y, original, **grid)
        np.testing.assert_allclose(dx, np.einsum("ih,jw,bijc->bhwc", rows, columns, y), atol=1e-5)


def test_resize_dtypes_and_threads():
    x = numbered(2, 64, 64, 3, dtype=np.uint8)
    check_op(x.repeat(2, 1).repeat(3, 2), "ResizeNearestNeighbor", x, [128, 192])
    check_op(np.float32(x[:, ::2, ::2]), "ResizeBilinear", x, [32, 32], options={"threads": 3})
    check_op(np.zeros((0, 5, 5, 3), np.float32), "ResizeBicubic", x[:0], [5, 5])


@pytest.mark.parametrize(
    "box, size, attrs, expected",
    [
        ([0, 0, 1, 1], [1, 1], {}, [[5]]),
        ([1, 1, 0, 0], [2, 2], {}, [[9, 7], [3, 1]]),
        ([0, 0, 0.25, 0.25], [2, 2], {}, [[1, 1.5], [2.5, 3]]),
        ([0, 0, 0.25, 0.2], [2, 2], {"method": "nearest"}, [[1, 1], [4, 4]]),
        ([-1, 0, 1, 2], [2, 2], {"extrapolation_value": -1}, [[-1, -1], [7, -1]]),
    ],
)
def test_crop_and_resize(box, size, attrs, expected):
    images = np.concatenate([0 * IMAGE, IMAGE])
    expected = np.float32(expected)[None, :, :, None]
    check_op(expected, "CropAndResize", images, [box], [1], size, **attrs)


@pytest.mark.parametrize("size", [(3, 4), (1, 1)])
def test_crop_and_resize_gradients(size):
    images = random(2, 5, 6, 2)
    boxes = np.float32([[0.11, 0.23, 0.82, 0.93], [0.9, -0.33, 0.17, 0.63]])
    dy = random(2, *size, 2)

    def loss(images, boxes):
        return np.vdot(run_op("CropAndResize", images, boxes, [1, 0], size), dy)

    d_images = run_op("CropAndResizeGradImage", dy, boxes, [1, 0], images.shape, T=np.float32)
    assert np.vdot(d_images, images) == pytest.approx(loss(images, boxes), rel=1e-5)
    steps = 1e-3 * np.eye(8, dtype=np.float32).reshape(8, 2, 4)
    slopes = [(loss(images, boxes + step) - loss(images, boxes - step)) / 2e-3 for step in steps]
    d_boxes = run_op("CropAndResizeGradBoxes", dy, images, boxes, [1, 0])
    np.testing.assert_allclose(d_boxes.ravel(), slopes, atol=5e-3)


@pytest.mark.parametrize(
    "interpolation, fill_mode, shift, expected",
    [
        ("NEAREST", "CONSTANT", 2, [3, 4, 9, 9]),
        ("NEAREST", "NEAREST", -2, [1, 1, 1, 2]),
        ("NEAREST", "REFLECT", -2, [2, 1, 1, 2]),
        ("NEAREST", "REFLECT", 2, [3, 4, 4, 3]),
        ("NEAREST", "WRAP", 2, [3, 4, 1, 2]),
        ("NEAREST", "WRAP", -2, [3, 4, 1, 2]),
        ("BILINEAR", "CONSTANT", 0.5, [1.5, 2.5, 3.5, 6.5]),
    ],
)
def test_projective_transform(interpolation, fill_mode, shift, expected):
    inputs = [numbered(1, 1, 4, 1), [[1, 0, shift, 0, 1, 0, 0, 0]], [1, 4], 9]
    attrs = {"interpolation": interpolation, "fill_mode": fill_mode}
    check_op(
        np.float32(expected).reshape(1, 1, 4, 1), "ImageProjectiveTransformV3", *inputs, **attrs
    )


# Boxes 0 and 1 overlap by a third, and box 1 has its corners swapped.
BOXES = np.float32([[0, 0, 1, 1], [1, 1.5, 0, 0.5], [0, 5, 1, 6], [0, 7, 1, 8]])
SCORES = np.float32([0.8, 0.9, 0.5, 0.5])


def test_non_max_suppression():
    check_op([1, 0, 2], "NonMaxSuppression", BOXES, SCORES, 3)
    check_op([1, 2, 3], "NonMaxSuppressionV2", BOXES, SCORES, 9, 0.3)
    check_op([1], "NonMaxSuppressionV3", np.float16(BOXES), np.float16(SCORES), 9, 0.3, 0.5)
    padded = {"pad_to_max_output_size": True}
    check_op(([1, 2, 3, 0], 3), "NonMaxSuppressionV4", BOXES, SCORES, 4, 0.3, 0.0, **padded)


def test_soft_suppression_lowers_scores():
    indices, scores, count = run_op("NonMaxSuppressionV5", BOXES, SCORES, 9, 0.3, 0.0, 0.1)
    assert (list(indices), count) == ([1, 2, 3, 0], 4)
    np.testing.assert_allclose(scores, [0.9, 0.5, 0.5, 0.8 * np.exp(-5 / 9)], rtol=1e-6)


def test_combined_suppression_keeps_classes_apart():
    scores = np.float32([[[0.8, 0.7], [0.9, 0.1], [0.5, 0], [0, 0]]])
    kept = np.float32([[[1, 1, 0, 0.5], [0, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 0]]])
    expected = (kept, np.float32([[0.9, 0.7, 0.5, 0]]), [[0, 1, 0, 0]], [3])
    inputs = [BOXES[None, :, None], scores, 2, 9, 0.3, 0.05]
    check_op(expected, "CombinedNonMaxSuppression", *inputs, pad_per_class=True)


@pytest.mark.parametrize(
    "op, inputs, attrs, pattern",
    [
        ("ResizeBilinear", [IMAGE, [0, 2]], {}, "must be positive"),
        ("ResizeArea", [IMAGE[0], [2, 2]], {}, "4 axes"),
        ("ResizeBicubic", [IMAGE, [2, 2]], GRIDS[1] | GRIDS[2], "cannot both"),
        ("ResizeBilinearGrad", [IMAGE, numbered(2, 3, 3, 1)], {}, "same batch size"),
        ("CropAndResize", [IMAGE, [[0, 0, np.inf, 1]], [0], [2, 2]], {}, "not finite"),
        ("CropAndResize", [IMAGE, BOXES, [0], [2, 2]], {}, r"\[4,4\] and \[1\]"),
        ("CropAndResizeGradBoxes", [IMAGE, IMAGE, BOXES, [0] * 4], {}, "grads must have shape"),
        ("NonMaxSuppressionV2", [BOXES, SCORES[1:], 1, 0.5], {}, r"\[4,4\] and \[3\]"),
        ("NonMaxSuppressionV2", [BOXES, SCORES, 1, 1.5], {}, "iou_threshold is 1.5"),
        ("ImageProjectiveTransformV2", [IMAGE, BOXES, [1, 1]], {"interpolation": "NEAREST"}, "8"),
    ],
)
def test_refusal(op, inputs, attrs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op(op, *inputs, **attrs)


def test_a_box_of_a_missing_image_is_out_of_range():
    with raises("OUT_OF_RANGE", "box_ind holds 1"):
        run_op("CropAndResize", IMAGE, BOXES[:1], [1], [2, 2])
