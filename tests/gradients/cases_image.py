"""Resizing, cropping, warping and recolouring images."""

import numpy as np

from tests.gradients.case import Case, normal, uniform

IMAGES = np.float32(normal(2, 3, 4, 2))
RESIZED = np.float32(normal(2, 5, 3, 2))
# No sample falls on a pixel, where the slope changes.
BOXES = np.float32([[0.1, 0.05, 0.8, 0.9], [0.7, -0.3, 0.2, 0.55]])
MAPS = np.float32([[1.1, 0.2, -0.4, -0.3, 0.8, 0.6, 0.02, 0.01]])
# One colour from each sixth of the circle of hues.
COLORS = np.float32([[[9, 4, 2], [6, 8, 1], [2, 7, 4]], [[1, 5, 8], [4, 2, 9], [7, 1, 3]]]) / 10

CASES = [
    Case("ResizeNearestNeighbor", IMAGES, [5, 3], half_pixel_centers=True),
    Case("ResizeNearestNeighborGrad", RESIZED, [3, 4], align_corners=True),
    Case("ResizeBilinear", IMAGES, [5, 3], half_pixel_centers=True),
    Case("ResizeBicubic", np.float64(IMAGES), [5, 3], align_corners=True),
    Case("ResizeArea", IMAGES, [5, 3]),
    *(
        Case(op, RESIZED, IMAGES, wrt=[0])
        for op in ("ResizeBilinearGrad", "ResizeBicubicGrad", "_ResizeAreaGrad")
    ),
    Case("CropAndResize", IMAGES, BOXES, [1, 0], [2, 3]),
    Case("CropAndResize", IMAGES, BOXES, [1, 1], [2, 3], method="nearest", wrt=[0]),
    Case("ImageProjectiveTransformV2", IMAGES, MAPS, [4, 4], interpolation="NEAREST", wrt=[0]),
    *(
        Case(
            "ImageProjectiveTransformV3",
            *(IMAGES, MAPS, [4, 5], 0.5),
            interpolation="BILINEAR",
            fill_mode=mode,
            wrt=[0],
        )
        for mode in ("CONSTANT", "REFLECT")
    ),
    Case("RGBToHSV", uniform(0.1, 1, 12, 3)),
    Case("AdjustHue", COLORS, np.float32(0.2)),
    Case("AdjustSaturation", COLORS, np.float32(1.2)),
    Case("AdjustContrastv2", IMAGES, np.float32(1.5)),
]
