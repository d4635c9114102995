"""Convolutions, pooling, normalisation and the other ops with windows."""

import numpy as np

from tests.gradients.case import Case, normal, uniform


def single(*shape):
    return np.float32(normal(*shape))


def distinct(*shape):
    """Values so far apart that no step changes which of them is the largest."""
    return np.float32(normal(np.prod(shape)).argsort().reshape(shape) / 16)


def backward_convolutions(suffix, name, images, filter_, result, by_sizes, **attrs):
    """`by_sizes` says whether the ops take the sizes of their result, or a tensor of its shape."""

    def like(shape):
        return list(shape) if by_sizes else normal(*shape)

    options = {"twice": True, "padding": "SAME", **attrs}
    grads = normal(*result)
    return [
        Case(f"{name}BackpropInput{suffix}", like(images), normal(*filter_), grads, **options),
        Case(f"{name}BackpropFilter{suffix}", normal(*images), like(filter_), grads, **options),
    ]


PLANAR = (2, 4, 3, 2), (2, 3, 2, 3)
VOLUME = (1, 3, 4, 2, 2), (2, 2, 1, 2, 3)
STRIDES_2D = {"strides": [1, 2, 2, 1]}
STRIDES_3D = {"strides": [1, 1, 2, 1, 1]}

CONVOLUTIONS = [
    Case("Conv3D", *(normal(*shape) for shape in VOLUME), padding="VALID", **STRIDES_3D),
    *backward_convolutions("", "Conv2D", *PLANAR, (2, 2, 2, 3), True, **STRIDES_2D),
    *backward_convolutions("V2", "Conv2D", *PLANAR, (2, 2, 2, 3), False, **STRIDES_2D),
    *backward_convolutions("", "DepthwiseConv2dNative", *PLANAR, (2, 2, 2, 6), True, **STRIDES_2D),
    *backward_convolutions("", "Conv3D", *VOLUME, (1, 3, 2, 2, 3), False, **STRIDES_3D),
    *backward_convolutions("V2", "Conv3D", *VOLUME, (1, 3, 2, 2, 3), True, **STRIDES_3D),
]

POOL_2D = {"ksize": [1, 3, 2, 1], "padding": "SAME", **STRIDES_2D}
POOL_3D = {"ksize": [1, 2, 2, 2, 1], "padding": "SAME", **STRIDES_3D}
WINDOW = POOL_2D["ksize"], POOL_2D["strides"]


def pool_and_backward_ops(ops, x, *window, **attrs):
    """The second derivative of the gradient of a max pool goes through all of `ops`."""

    def build(g, x, weights):
        y = g.op(ops[0], x, *window, **attrs)
        picked = g.op(ops[2], x, y, weights, *window, **attrs)
        spread = g.op(ops[1], x, y, g.op("Mul", picked, y), *window, **attrs)
        return y, spread

    return Case.of_graph(ops, build, x, single(*x.shape), twice=True)


POOLS = [
    Case("AvgPool", normal(2, 4, 3, 2), **POOL_2D),
    Case("AvgPoolGrad", [2, 4, 3, 2], normal(2, 2, 2, 2), **POOL_2D),
    Case("AvgPool3D", normal(1, 3, 4, 2, 2), **POOL_3D),
    Case("AvgPool3DGrad", [1, 3, 4, 2, 2], normal(1, 3, 2, 2, 2), **POOL_3D),
    Case("MaxPoolWithArgmax", normal(2, 4, 3, 2), **POOL_2D),
    pool_and_backward_ops(
        ["MaxPool", "MaxPoolGrad", "MaxPoolGradGrad"],
        distinct(2, 2, 4, 3),
        ksize=[1, 1, 2, 2],
        strides=[1, 1, 2, 1],
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 0, 0, 1, 0, 0, 1],
        data_format="NCHW",
    ),
    pool_and_backward_ops(
        ["MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2"],
        distinct(2, 4, 3, 2),
        *WINDOW,
        padding="SAME",
    ),
    pool_and_backward_ops(
        ["MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad"], distinct(1, 3, 4, 2, 2), **POOL_3D
    ),
]


def batch_norm(version, shape, **attrs):
    statistics = single(3), np.float32(uniform(0.5, 2, 3))
    return Case.of_graph(
        [f"FusedBatchNorm{version}", f"FusedBatchNormGrad{version}"],
        lambda g, *inputs: g.op(
            "Square",
            g.op(f"FusedBatchNorm{version}", *inputs, *statistics, epsilon=0.1, **attrs)[0],
        ),
        single(*shape),
        single(3),
        single(3),
        twice=True,
    )


NORMS = [
    *(
        batch_norm(version, shape, data_format=data_format, is_training=is_training)
        for version, shape, data_format in [
            ("", (2, 2, 2, 3), "NHWC"),
            ("V2", (2, 3, 2, 2), "NCHW"),
            ("V3", (2, 3, 2, 1, 2), "NCDHW"),
        ]
        for is_training in (True, False)
    ),
    *(
        Case(
            "BatchNormWithGlobalNormalization",
            *(x + unit * normal(*x.shape) for x in (normal(2, 2, 1, 3), *uniform(0.5, 2, 4, 3))),
            variance_epsilon=0.25,
            scale_after_normalization=is_scaled,
        )
        for is_scaled, unit in [(True, 0), (False, 0), (True, 0.1j)]
    ),
    Case("LRN", single(1, 2, 2, 5), depth_radius=1, alpha=0.5, beta=0.75),
]

PATCHES = {"rates": [1, 1, 2, 1], "padding": "SAME", "strides": [1, 2, 1, 1]}

OTHERS = [
    Case("ExtractImagePatches", normal(2, 4, 3, 2), ksizes=[1, 3, 2, 1], **PATCHES),
    Case("_SumImagePatches", normal(2, 2, 3, 12), [2, 4, 3, 2], ksizes=[1, 3, 2, 1], **PATCHES),
    Case("Dilation2D", normal(2, 4, 3, 2), normal(3, 2, 2), **PATCHES),
    Case("TopK", normal(5), k=2),
    Case("TopKV2", normal(2, 2, 5), 3),
]

CASES = CONVOLUTIONS + POOLS + NORMS + OTHERS
