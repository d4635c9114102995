"""Samples of the layers of networks, and of the ops on images."""

import numpy as np

from tests.kernels.samples.sample import Sample, calls, counting, type_attrs
from tests.kernels.test_image_decode import RGB, png

X = [[1, 7], [0, 3]]
Y = [[2, 4], [3, 0]]
PAIR = [2, 1]

ACTIVATIONS = [
    *calls("Elu LeakyRelu Relu Relu6 Selu Softplus Softsign Softmax LogSoftmax BiasAddGrad", X),
    *calls("EluGrad SeluGrad LeakyReluGrad Relu6Grad ReluGrad SoftplusGrad SoftsignGrad", Y, X),
    *calls("BiasAdd BiasAddV1", X, PAIR),
    *calls("SoftmaxCrossEntropyWithLogits", X, [[1, 0], [0, 1]]),
    *calls("SparseSoftmaxCrossEntropyWithLogits", X, [0, 1]),
]


def _windows(rank, format):
    """The convolutions and poolings over `rank` axes, in one data format."""

    def image(size):
        return (
            counting(1, *[size] * rank, 2) if format[-1] == "C" else counting(1, 2, *[size] * rank)
        )

    x, y, kernel = image(2), image(1), counting(*[2] * rank, 2, 2)
    shape, kernel_shape = list(x.shape), list(kernel.shape)
    ones = [1] * (rank + 2)
    layout = {"padding": "VALID", "data_format": format}
    window = {"strides": ones, **layout}
    sizes = [a // b for a, b in zip(x.shape, y.shape)]
    pool = {"ksize": sizes, **window}
    if rank == 3:
        return [
            *calls("Conv3D", x, kernel, **window),
            *calls("Conv3DBackpropInputV2", shape, kernel, y, **window),
            *calls("Conv3DBackpropFilterV2", x, kernel_shape, y, **window),
            *calls("AvgPool3D MaxPool3D", x, **pool),
            *calls("AvgPool3DGrad", shape, y, **pool),
            *calls("MaxPool3DGrad", x, y, y, **pool),
            *calls("MaxPool3DGradGrad", x, y, x, **pool),
        ]
    return [
        *calls("Conv2D DepthwiseConv2dNative", x, kernel, **window),
        *calls("Conv2DBackpropInput", shape, kernel, y, **window),
        *calls("Conv2DBackpropFilter", x, kernel_shape, y, **window),
        *calls("Conv2DBackpropInputV2 Conv2DBackpropFilterV2", x, kernel, y, **window),
        *calls("DepthwiseConv2dNativeBackpropInput", shape, kernel[..., :1], y, **window),
        *calls("DepthwiseConv2dNativeBackpropFilter", x, [2, 2, 2, 1], y, **window),
        *calls("AvgPool MaxPool", x, **pool),
        *calls("MaxPoolV2", x, sizes, ones, **layout),
        *calls("AvgPoolGrad", shape, y, **pool),
        *calls("MaxPoolGrad", x, y, y, **pool),
        *calls("MaxPoolGradGrad", x, y, x, **pool),
        *calls("MaxPoolGradGradV2", x, y, x, sizes, ones, **layout),
        *calls("MaxPoolGradV2", x, y, y, sizes, ones, **layout),
        *calls(
            "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", x, *[PAIR] * 4, data_format=format
        ),
        *calls("FusedBatchNormGrad FusedBatchNormGradV2", x, x, *[PAIR] * 3, data_format=format),
        *calls("FusedBatchNormGradV3", x, x, *[PAIR] * 4, data_format=format),
    ]


IMAGE = counting(1, 2, 2, 3)
VOLUME = counting(1, 1, 1, 2, 2)
WINDOW = {"strides": [1] * 4, "padding": "SAME"}
SQUARE = [1, 2, 2, 1]

WINDOWS = [
    *_windows(2, "NHWC"),
    *_windows(2, "NCHW"),
    *_windows(3, "NDHWC"),
    *_windows(3, "NCDHW"),
    *calls(
        "Conv3DBackpropInput Conv3DBackpropFilter", *[VOLUME] * 3, strides=[1] * 5, padding="SAME"
    ),
    *calls("MaxPoolWithArgmax", IMAGE, ksize=SQUARE, **WINDOW),
    *calls("Dilation2D", IMAGE, IMAGE[0], rates=[1] * 4, **WINDOW),
    *calls("Dilation2DBackpropFilter", IMAGE, IMAGE[0], IMAGE, rates=[1] * 4, **WINDOW),
    *calls("Dilation2DBackpropInput", IMAGE, IMAGE[0], IMAGE, rates=[1] * 4, **WINDOW),
    *calls("ExtractImagePatches", IMAGE, ksizes=SQUARE, rates=[1] * 4, **WINDOW),
    *calls("LRN", IMAGE),
    *calls("LRNGrad", IMAGE, IMAGE, IMAGE),
    *calls(
        "BatchNormWithGlobalNormalization",
        *(IMAGE, [1, 1, 1], [1, 4, 1], [1, 2, 3], [1, 2, 3]),
        variance_epsilon=0.0,
        scale_after_normalization=True,
    ),
]

# A batch of one, with one input and one unit. Quarters are exact in every float.
CELL = [[0.5]]
STEPS = [CELL, CELL]
LSTM = CELL, CELL, counting(2, 4) / 4, [0.25], [0.5], [0.75], counting(4) / 4
GRU = CELL, CELL, counting(2, 2) / 4, counting(2, 1) / 4, [0.25, 0.5], [0.75]
LOGITS = counting(3, 1, 4)
CUDNN = {"rnn_mode": "rnn_tanh"}
CUDNN_SIZES = 1, 1, 1


def _cudnn(version):
    """The backward op needs what the forward one reserves."""
    forward, backward = "CudnnRNN" + version, "CudnnRNNBackprop" + version

    def build(g):
        inputs = [g.numbers(x) for x in (STEPS, [CELL], [CELL], counting(4) / 4)]
        inputs += [[2]] * (version == "V3")
        outputs = g.op(forward, *inputs, **CUDNN)
        ys, reserves = outputs[:3], outputs[3:]
        return [*ys[:2], *g.op(backward, *inputs, *ys, *ys, *reserves, **CUDNN)]

    return Sample([forward, backward], type_attrs(forward), build)


SEQUENCES = [
    *calls("LSTMBlockCell", CELL, *LSTM),
    *calls("LSTMBlockCellGrad", CELL, *LSTM, *[CELL] * 8, use_peephole=True),
    *calls("BlockLSTM BlockLSTMV2", 2, STEPS, *LSTM),
    *calls("BlockLSTMGrad BlockLSTMGradV2", 2, STEPS, *LSTM, *[STEPS] * 9, use_peephole=True),
    *calls("GRUBlockCell", *GRU),
    *calls("GRUBlockCellGrad", *GRU, *[CELL] * 4),
    *map(_cudnn, ["", "V2", "V3"]),
    *calls("CudnnRNNParamsSize", *CUDNN_SIZES, **CUDNN),
    *calls(
        "CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2",
        *CUDNN_SIZES,
        ([1], [2]),
        ([3], [4]),
        **CUDNN,
    ),
    *calls("CudnnRNNParamsToCanonical", *CUDNN_SIZES, counting(4), num_params=2, **CUDNN),
    *calls(
        "CudnnRNNParamsToCanonicalV2",
        *(*CUDNN_SIZES, counting(4)),
        num_params_weights=2,
        num_params_biases=2,
        **CUDNN,
    ),
    *calls("CTCLoss", LOGITS, [[0, 0]], [1], [3]),
    *calls("CTCGreedyDecoder", LOGITS, [3]),
    *calls("CTCBeamSearchDecoder", LOGITS, [3], beam_width=2, top_paths=1),
    *calls("GatherTree", counting(2, 1, 2), [[[0, 0]], [[1, 0]]], [2], 9),
]

BOX = [[0, 0, 1, 1]]
BOXES_AND_SCORES = [[0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5]], [1, 3, 2], 3
SHIFT = [[1, 0, 1, 0, 1, 0, 0, 0]]

IMAGES = [
    *calls("AdjustContrastv2 AdjustHue AdjustSaturation", IMAGE, 0.5),
    *calls("RGBToHSV HSVToRGB", IMAGE / 4),
    *calls("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor", IMAGE, [4, 1]),
    *calls("ResizeBicubicGrad ResizeBilinearGrad", IMAGE, counting(1, 1, 4, 3)),
    *calls("ResizeNearestNeighborGrad", IMAGE, [1, 2]),
    *calls("CropAndResize", IMAGE, BOX, [0], [3, 3]),
    *calls("CropAndResizeGradBoxes", IMAGE, IMAGE, BOX, [0]),
    *calls("CropAndResizeGradImage", IMAGE, BOX, [0], [1, 3, 3, 3]),
    *calls("ImageProjectiveTransformV2", IMAGE, SHIFT, [2, 2], interpolation="BILINEAR"),
    *calls("ImageProjectiveTransformV3", IMAGE, SHIFT, [2, 2], 5, interpolation="NEAREST"),
    *calls("NonMaxSuppressionV2", *BOXES_AND_SCORES, 0.5),
    *calls("NonMaxSuppressionV3 NonMaxSuppressionV4", *BOXES_AND_SCORES, 0.5, 0),
    *calls("NonMaxSuppressionV5", *BOXES_AND_SCORES, 0.5, 0, 0),
    *calls("DecodeImage DecodePng", png(RGB, 2), same_values=False),
]

LIMITS = -1.0, 6.0


def _quantized(ops, *inputs, **attrs):
    """What a level stands for depends on how many its dtype has."""
    return calls(ops, *inputs, same_values=False, **attrs)


QUANTIZED = [
    *_quantized("QuantizeV2 Dequantize QuantizedRelu RequantizationRange", X, *LIMITS),
    *_quantized("Requantize", X, *LIMITS, *LIMITS),
    *_quantized("QuantizedConv2D", IMAGE, np.ones((1, 1, 3, 2)), *LIMITS, *LIMITS, **WINDOW),
    *calls("QuantizedReshape", X, [4], *LIMITS),
]

SAMPLES = ACTIVATIONS + WINDOWS + SEQUENCES + IMAGES + QUANTIZED
