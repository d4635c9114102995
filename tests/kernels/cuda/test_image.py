"""Resizing on a GPU, held against the CPU."""

import numpy as np
import pytest

from tests.support.gpu import assert_same_error_on_gpu, assert_same_on_gpu

GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def images(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize("size", [(1, 1), (3, 17), (11, 2), (5, 7)])
@pytest.mark.parametrize("batch", [0, 2])
def test_resizes_and_their_gradients(batch, size, grid):
    x, grads = images(batch, 5, 7, 3), images(batch, *size, 3)
    for method in ("NearestNeighbor", "Bilinear", "Bicubic"):
        assert_same_on_gpu(f"Resize{method}", x, np.int32(size), **grid)
        original = np.int32([5, 7]) if method == "NearestNeighbor" else x
        assert_same_on_gpu(f"Resize{method}Grad", grads, original, **grid)
    if "half_pixel_centers" not in grid:
        assert_same_on_gpu("ResizeArea", x, np.int32(size), **grid)
        assert_same_on_gpu("_ResizeAreaGrad", grads, x, **grid)


@pytest.mark.parametrize("size", [(3, 3), (5, 6)])
def test_infinity_spreads_as_on_the_cpu(size):
    x = images(1, 3, 3, 1)
    x[0, 1, 1] = np.inf
    assert_same_on_gpu("ResizeBilinear", x, np.int32(size))


def test_a_bad_size_gives_the_error_of_the_cpu():
    assert_same_error_on_gpu("ResizeBilinear", images(1, 2, 2, 1), np.int32([0, 2]))


@pytest.mark.parametrize("op", ["ResizeBilinearGrad", "ResizeBicubicGrad", "_ResizeAreaGrad"])
def test_double_gradients_round_as_on_the_cpu(op):
    assert_same_on_gpu(op, images(1, 11, 13, 2), np.zeros((1, 5, 7, 2)))
