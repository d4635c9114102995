"""Pooling, the backward convolutions, and the other ops that slide a window."""

import dataclasses

import numpy as np
import pytest

from tests.support.graphs import GraphBuilder, raises, run_op
from tests.support.numeric import assert_near, normal


@dataclasses.dataclass
class Window:
    """One entry for each spatial axis. `padding` is a name, or (before, after) pairs."""

    image: tuple
    size: tuple
    strides: tuple
    padding: object = "VALID"
    dilations: tuple = (1, 1, 1)

    def __post_init__(self):
        self.rank = len(self.image)
        self.dilations = self.dilations[: self.rank]
        self.before, self.output = [], []
        for axis, (length, stride) in enumerate(zip(self.image, self.strides)):
            extent = (self.size[axis] - 1) * self.dilations[axis] + 1
            if self.padding == "SAME":
                total = max((length - 1) // stride * stride + extent - length, 0)
                pads = (total // 2, total - total // 2)
            else:
                pads = (0, 0) if self.padding == "VALID" else self.padding[axis]
            self.before.append(pads[0])
            self.output.append((length + sum(pads) - extent) // stride + 1)

    def __iter__(self):
        """Yields (output pixel, tap, input pixel), leaving out the padding."""
        for out in np.ndindex(*self.output):
            for tap in np.ndindex(*self.size):
                at = np.multiply(out, self.strides) + np.multiply(tap, self.dilations) - self.before
                if (at >= 0).all() and (at < self.image).all():
                    yield (slice(None), *out), tap, (slice(None), *at)


class Layout:
    def __init__(self, channels_first):
        self.axis = 1 if channels_first else -1

    def entries(self, spatial, other=1):
        return [other, other, *spatial] if self.axis == 1 else [other, *spatial, other]

    def attrs(self, window):
        spatial = "DHW"[-window.rank :]
        attrs = {
            "data_format": f"NC{spatial}" if self.axis == 1 else f"N{spatial}C",
            "strides": self.entries(window.strides),
            "padding": window.padding,
        }
        if not isinstance(window.padding, str):
            pairs = self.entries(window.padding, (0, 0))
            attrs.update(padding="EXPLICIT", explicit_paddings=np.ravel(pairs).tolist())
        return attrs

    def __call__(self, channels_last):
        return np.ascontiguousarray(np.moveaxis(channels_last, -1, self.axis))


@pytest.fixture(params=[False, True], ids=["last", "first"])
def layout(request):
    return Layout(request.param)


POOLS = [
    Window((7, 6), (3, 2), (2, 1)),
    Window((7, 6), (3, 4), (2, 3), "SAME"),
    Window((2, 3), (5, 5), (1, 1), "SAME"),
    Window((5, 5), (1, 2), (3, 4)),
    Window((4, 5, 3), (2, 3, 2), (1, 2, 2), "SAME"),
    Window((4, 5, 3), (3, 2, 1), (2, 2, 1)),
]


def pool_op(name, window, suffix=""):
    return name + ("3D" if window.rank == 3 else "") + suffix


def max_pool(x, window):
    y = np.full((len(x), *window.output, x.shape[-1]), -np.inf)
    for out, _, at in window:
        y[out] = np.maximum(y[out], x[at])
    return y.astype(x.dtype)


@pytest.mark.parametrize("window", [*POOLS, Window((5, 4), (3, 3), (2, 1), [(2, 0), (1, 2)])])
def test_max_pool_and_its_gradient(window, layout):
    x = normal(2, *window.image, 5)
    y = max_pool(x, window)
    dy, dx = normal(*y.shape), np.zeros(x.shape)
    for out, _, at in window:
        dx[at] += dy[out] * (x[at] == y[out])
    attrs = {"ksize": layout.entries(window.size), **layout.attrs(window)}
    assert_near(run_op(pool_op("MaxPool", window), layout(x), **attrs), layout(y), 0)
    got = run_op(pool_op("MaxPool", window, "Grad"), layout(x), layout(y), layout(dy), **attrs)
    assert_near(got, layout(dx))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("window", POOLS)
def test_average_pool_and_its_gradient(window, layout, dtype):
    x = normal(2, *window.image, 5, dtype=dtype)
    dy = normal(2, *window.output, 5, dtype=dtype)
    counts, y, dx = np.zeros(dy.shape), np.zeros(dy.shape), np.zeros(x.shape)
    for out, _, _ in window:
        counts[out] += 1
    for out, _, at in window:
        y[out] += x[at] / counts[out]
        dx[at] += dy[out] / counts[out]
    attrs = {"ksize": layout.entries(window.size), **layout.attrs(window)}
    assert_near(run_op(pool_op("AvgPool", window), layout(x), **attrs), layout(y))
    got = run_op(pool_op("AvgPool", window, "Grad"), list(layout(x).shape), layout(dy), **attrs)
    assert_near(got, layout(dx))


PAIRS = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}


def row(*values, dtype=np.float32):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float16", "float64"])
def test_max_pool_keeps_every_bit(dtype):
    top = (np.iinfo if "int" in dtype else np.finfo)(dtype).max
    got = run_op("MaxPool", row(top, 1, 2, 3, dtype=dtype), **PAIRS)
    assert got.dtype == dtype
    assert got.ravel().tolist() == [top, 3]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_max_pool_keeps_nan_and_infinity(dtype):
    got = run_op("MaxPool", row(1, np.nan, np.nan, 1, -np.inf, -np.inf, dtype=dtype), **PAIRS)
    np.testing.assert_array_equal(got, row(np.nan, np.nan, -np.inf))


@pytest.mark.parametrize("constants", [(), (1, 2)])
def test_window_from_inputs_and_first_of_equal_maxima(constants):
    x, pairs = row(4, 4, 1, 2), [1, 1, 2, 1]
    y = run_op("MaxPoolV2", x, pairs, pairs, padding="VALID", constants=constants)
    assert_near(y, row(4, 2))
    dx = run_op("MaxPoolGradV2", x, y, row(10, 20), pairs, pairs, padding="VALID")
    assert_near(dx, row(10, 0, 0, 20))


def test_max_pool_over_channels():
    x = normal(2, 3, 3, 6)
    got = run_op("MaxPool", x, ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="SAME")
    assert_near(got, x.reshape(2, 3, 3, 2, 3).max(-1), 0)


@pytest.mark.parametrize("with_batch, want", [(False, [0, 3, 1, 2]), (True, [0, 3, 5, 6])])
def test_argmax(with_batch, want):
    x = np.concatenate([row(5, 5, 1, 2), row(0, 7, 9, 8)])
    y, at = run_op("MaxPoolWithArgmax", x, include_batch_in_index=with_batch, **PAIRS)
    assert (y.ravel().tolist(), at.ravel().tolist()) == ([5, 2, 7, 9], want)


def test_a_huge_window_costs_only_what_it_covers():
    attrs = {"ksize": [1, 2**30, 2**30, 1], "strides": [1] * 4, "padding": "SAME"}
    assert_near(run_op("AvgPool", row(1, 3), **attrs), row(2, 2))


@pytest.mark.parametrize("shape", [(0, 1, 4, 1), (1, 0, 4, 1), (1, 1, 4, 0)])
def test_empty_pooling(shape):
    x = np.zeros(shape, np.float32)
    y = run_op("MaxPool", x, **PAIRS)
    assert y.shape == (*shape[:2], 2, shape[3])
    assert run_op("MaxPoolGrad", x, y, y, **PAIRS).shape == shape
    assert run_op("AvgPoolGrad", list(shape), y, **PAIRS).shape == shape


@pytest.mark.parametrize(
    "attrs, code, pattern",
    [
        ({"ksize": [1, 0, 2, 1]}, "INVALID_ARGUMENT", "ksize must be positive"),
        ({"ksize": [1, 1, 9, 1]}, "INVALID_ARGUMENT", "does not fit"),
        ({"ksize": [2, 1, 1, 1]}, "UNIMPLEMENTED", "batch"),
        ({"ksize": [1, 1, 2, 2]}, "UNIMPLEMENTED", "over channels"),
        (
            {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 2, 0, 0, 0]},
            "INVALID_ARGUMENT",
            "smaller than its window",
        ),
    ],
)
def test_bad_pooling_windows(attrs, code, pattern):
    with raises(code, pattern):
        run_op("MaxPool", row(1, 2, 3, 4), **{**PAIRS, **attrs})


def test_pooling_gradient_of_the_wrong_shape():
    with raises("INVALID_ARGUMENT", r"'grad' has shape \[1,1,3,1\].*\[1,1,2,1\]"):
        run_op("AvgPoolGrad", [1, 1, 4, 1], row(1, 2, 3), **PAIRS)


def convolution_passes(x, w, dy, window):
    """The result of a grouped convolution, and the gradients of its input and its filter."""
    groups = x.shape[-1] // w.shape[-2]
    y, dx, dw = np.zeros(dy.shape), np.zeros(x.shape), np.zeros(w.shape)
    for out, tap, at in window:
        pixel, grad = (a.reshape(len(x), groups, -1) for a in (x[at], dy[out]))
        weights = w[tap].reshape(w.shape[-2], groups, -1)
        y[out] += np.einsum("ngi,igo->ngo", pixel, weights).reshape(len(x), -1)
        dx[at] += np.einsum("ngo,igo->ngi", grad, weights).reshape(len(x), -1)
        dw[tap] += np.einsum("ngi,ngo->igo", pixel, grad).reshape(w.shape[-2:])
    return y, dx, dw


PLANAR = [
    Window((6, 5), (3, 3), (1, 1), "SAME"),
    Window((8, 7), (3, 2), (2, 3)),
    Window((7, 8), (1, 4), (3, 2), "SAME"),
    Window((9, 11), (3, 3), (2, 4), "SAME", (3, 2)),
    Window((2, 3), (2, 3), (4, 1), [(5, 1), (0, 4)], (1, 2)),
]
VOLUMES = [
    Window((4, 5, 3), (2, 3, 1), (1, 1, 1)),
    Window((5, 4, 6), (3, 2, 2), (2, 1, 3), "SAME", (1, 2, 2)),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("window", PLANAR + VOLUMES)
def test_convolution(window, groups, layout, dtype):
    x = normal(2, *window.image, 3 * groups, dtype=dtype)
    w = normal(*window.size, 3, 10, dtype=dtype)
    dy = normal(2, *window.output, 10, dtype=dtype)
    y, dx, dw = convolution_passes(x, w, dy, window)
    x, dy = layout(x), layout(dy)
    attrs = {"dilations": layout.entries(window.dilations), **layout.attrs(window)}
    name = "Conv3DBackprop{}V2" if window.rank == 3 else "Conv2DBackprop{}"
    assert_near(run_op(name.format("Input"), list(x.shape), w, dy, **attrs), layout(dx), 1e-4)
    assert_near(run_op(name.format("Filter"), x, list(w.shape), dy, **attrs), dw, 1e-4)
    if window.rank == 3:
        assert_near(run_op("Conv3D", x, w, **attrs), layout(y), 1e-4)


@pytest.mark.parametrize("first", [0.5, np.inf, np.nan])
@pytest.mark.parametrize("channels, outputs", [(3, 5), (19, 33)])
@pytest.mark.parametrize("padding", ["SAME", "VALID", [(0, 3), (0, 1)]])
def test_filter_gradient_of_many_pixels(padding, channels, outputs, first):
    window = Window((15, 13), (3, 3), (1, 1), padding)
    x, dy = normal(27, *window.image, channels), normal(27, *window.output, outputs)
    x[0, 0, 0, 0] = first
    w = np.zeros((3, 3, channels, outputs))
    for out, tap, at in window:
        w[tap] += np.einsum("ni,no->io", x[at].astype(float), dy[out])
    attrs = Layout(False).attrs(window)
    got = run_op("Conv2DBackpropFilter", x, list(w.shape), dy, **attrs)
    np.testing.assert_allclose(got, w, rtol=0, atol=1e-3)


@pytest.mark.parametrize("channels, multiplier", [(37, 1), (3, 2), (1, 3)])
@pytest.mark.parametrize("window", PLANAR)
def test_depthwise_gradients(window, channels, multiplier, layout):
    x, w = normal(2, *window.image, channels), normal(*window.size, channels, multiplier)
    dy = normal(2, *window.output, channels * multiplier)
    _, dx, dw = convolution_passes(x, w.reshape(*window.size, 1, -1), dy, window)
    x, dy = layout(x), layout(dy)
    attrs = {"dilations": layout.entries(window.dilations), **layout.attrs(window)}
    name = "DepthwiseConv2dNativeBackprop"
    assert_near(run_op(name + "Input", list(x.shape), w, dy, **attrs), layout(dx))
    assert_near(run_op(name + "Filter", x, list(w.shape), dy, **attrs), dw.reshape(w.shape))


@pytest.mark.parametrize("channels", [1, 32])
@pytest.mark.parametrize("padding", ["SAME", [(4, 1), (0, 3)]])
@pytest.mark.parametrize("strides", [(1, 1), (2, 3)])
def test_one_constant_filter_serves_inputs_of_any_size_and_groups(strides, padding, channels):
    w, last = normal(3, 3, channels, 32) / 8, Layout(channels_first=False)
    g = GraphBuilder()
    sizes, grads = g.placeholder("sizes", np.int32), g.placeholder("grads", np.float32)
    attrs = last.attrs(Window((3, 3), (3, 3), strides, padding))
    result = g.op("Conv2DBackpropInput", sizes, w, grads, **attrs)
    session = g.session()
    for image, groups in [((1, 1), 1), ((16, 17), 1), ((5, 4), 2)]:
        window = Window(image, (3, 3), strides, padding)
        x, dy = normal(1, *image, channels * groups), normal(1, *window.output, 32)
        got = session.run(result, {sizes: np.int32(x.shape), grads: dy})
        assert_near(got, convolution_passes(x, w, dy, window)[1], 1e-4)


PLAIN = {"strides": [1, 1, 1, 1], "padding": "VALID"}


def test_filter_gradient_over_several_tiles():
    x, dy = normal(3, 11, 13, 1030), normal(3, 11, 13, 2)
    want = np.einsum("nhwi,nhwo->io", x, dy, dtype=np.float64)[None, None]
    assert_near(run_op("Conv2DBackpropFilter", x, [1, 1, 1030, 2], dy, **PLAIN), want, 1e-4)


@pytest.mark.parametrize("constants", [(), (0,)])
def test_transposed_convolution_of_integers_from_two_sizes(constants):
    w = np.array([1, 10], np.int32).reshape(1, 2, 1, 1)
    dy = row(1, 2, dtype=np.int32)
    got = run_op("Conv2DBackpropInput", [1, 3], w, dy, constants=constants, **PLAIN)
    assert_near(got, row(1, 12, 20), 0)


def test_versions_that_take_a_tensor_for_its_shape():
    x, w, dy = row(1, 2, 3), row(1, 10).reshape(1, 2, 1, 1), row(1, 2)
    assert run_op("Conv2DBackpropInputV2", x, w, dy, **PLAIN).ravel().tolist() == [1, 12, 20]
    assert run_op("Conv2DBackpropFilterV2", x, w, dy, **PLAIN).ravel().tolist() == [5, 8]


def test_an_empty_batch_gives_a_filter_gradient_of_zero():
    got = run_op(
        "Conv2DBackpropFilter", normal(0, 3, 3, 2), [2, 2, 2, 1], normal(0, 2, 2, 1), **PLAIN
    )
    assert_near(got, np.zeros((2, 2, 2, 1)), 0)


@pytest.mark.parametrize(
    "sizes, filter_shape, pattern",
    [
        ([1, 4, 4, 2], (2, 2, 2, 3), r"out_backprop has shape \[1,2,2,3\].*\[1,3,3,3\]"),
        ([1, 3, 3, 3], (2, 2, 2, 3), "no multiple"),
        ([1, 3, 3, 4], (2, 2, 2, 3), "among 2 groups"),
        ([1, 3, 3, 2], (2, 2, 0, 3), "no multiple"),
        ([1, 3, 3], (2, 2, 2, 3), "rank 4"),
        ([1, 3, 3, 2], (2, 2, 3), "rank 4"),
    ],
)
def test_bad_transposed_convolutions(sizes, filter_shape, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op("Conv2DBackpropInput", sizes, normal(*filter_shape), normal(1, 2, 2, 3), **PLAIN)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("window", PLANAR[:4])
def test_patches_and_dilation(window, dtype):
    x = (10 * normal(2, *window.image, 3)).astype(dtype)
    w = (10 * normal(*window.size, 3)).astype(dtype)
    patches = np.zeros((2, *window.output, *window.size, 3))
    dilated = np.full((2, *window.output, 3), -np.inf)
    for out, tap, at in window:
        patches[out + tap] = x[at]
        dilated[out] = np.maximum(dilated[out], x[at] + w[tap])
    attrs = {
        "strides": [1, *window.strides, 1],
        "rates": [1, *window.dilations, 1],
        "padding": window.padding,
    }
    got = run_op("ExtractImagePatches", x, ksizes=[1, *window.size, 1], **attrs)
    assert_near(got, patches.reshape(2, *window.output, -1), 0)
    assert_near(run_op("Dilation2D", x, w, **attrs), dilated, 0)
