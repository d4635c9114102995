"""Writes the valid graphs from which fuzz_ops starts, into the folder that the command names."""

import sys
from pathlib import Path

import numpy as np

from tests.kernels.samples.run import SAMPLES
from tests.kernels.samples.sample import Sample, SampleGraph, calls, counting
from tests.kernels.test_audio import WAV
from tests.kernels.test_image_decode import ANIMATION, JPEG, RGB, bmp

# The first that a choice allows is taken. float32 has the most code of its own.
PREFERRED = ["float32", "int64", "complex64", "quint8", "qint32"]

IMAGE = counting(2, 7, 6, 3)
WINDOW = {"strides": [1, 2, 1, 1], "padding": "SAME"}
POOL = {"ksize": [1, 3, 2, 1], **WINDOW}
POOLED = counting(2, 4, 6, 3)
FILTER = counting(3, 2, 3, 3)
PADDED = {"strides": [1] * 4, "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 1, 1, 0, 0, 0]}
BOXES = [[0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5]]
CLASSES = {"num_true": 2, "num_sampled": 3, "unique": True, "range_max": 9}
WORDS = [b"a b", "é,c".encode()]


def _layers(g):
    """What the passes fuse, with a filter that is worth Winograd's transform."""
    same = {"strides": [1] * 4, "padding": "SAME"}
    x = g.op("Conv2D", g.numbers(counting(1, 8, 8, 16)), g.numbers(counting(3, 3, 16, 16)), **same)
    x = g.op("FusedBatchNormV3", x, *[g.numbers(counting(16))] * 4, is_training=False)[0]
    x = g.op("Conv2D", g.op("Relu", x), g.numbers(counting(1, 1, 16, 5)), **same)
    x = g.op("DepthwiseConv2dNative", g.op("Relu6", x), g.numbers(counting(3, 3, 5, 1)), **same)
    x = g.op("BiasAdd", x, g.numbers(counting(5)))
    x = g.op("Conv2D", x, g.numbers(counting(1, 1, 5, 3)), **same)
    return g.op("BiasAdd", x, g.numbers(counting(3)))


def _dense(g):
    x = g.op("MatMul", g.numbers(counting(3, 4)), g.numbers(counting(4, 6)))
    x = g.op("Relu", g.op("BiasAdd", x, g.numbers(counting(6))))
    a, b = g.op("Split", 1, x, num_split=2)
    return g.op("Sum", g.op("Mul", g.op("Tanh", a), g.op("AddV2", b, g.numbers(1))), [1])


def _branch(g):
    no, yes = g.op("Switch", g.numbers(counting(3)), g.op("Less", g.numbers(1), g.numbers(2)))
    return g.op("Merge", [g.op("Neg", no), g.op("Exp", yes)])


def _list(g):
    items = g.op("TensorListFromTensor", g.numbers(counting(3, 2)), [2])
    items = g.op("TensorListResize", items, g.op("TensorListLength", items))
    return g.op("TensorListStack", items, [2], element_dtype="float32")


def _array(g):
    handle, flow = g.op("TensorArrayV3", 2, dtype="float32")
    flow = g.op("TensorArraySplitV3", handle, g.numbers(counting(3, 2)), [1, 2], flow)
    gradient, flow = g.op("TensorArrayGradWithShape", handle, flow, [2], source="s")
    g.op("TensorArrayReadV3", gradient, 1, flow, dtype="float32")
    g.op("TensorArraySizeV3", handle, flow)
    return g.op("TensorArrayCloseV3", handle)


def _loop_products(g):
    """What passes make of a product in a loop."""
    sequence, weights = counting(4, 2, 3), g.numbers(counting(5, 4))
    store, items = (
        g.op("_ProductsAhead"),
        g.op("TensorListReserve", [2, 4], 2, element_dtype="float32"),
    )
    operands = g.op("_OperandList", items)
    for step in range(2):
        terms = [g.numbers(counting(4))], [g.numbers(counting(2, 2))]
        item = g.op(
            "_MatMulAhead",
            g.numbers(sequence[step]),
            weights,
            *terms,
            g.numbers(sequence),
            step,
            store,
        )
        operands = g.op("TensorListSetItem", operands, step, item)
    items = g.op("_SetDeferredItems", items, operands, g.op("_JoinOperands", operands, columns=4))
    return g.op("_StackIfAlike", items)


def _summed_products(g):
    store, total = g.op("_PendingProducts"), g.numbers(counting(3, 4))
    for rows in (1, 2):
        x, y = g.numbers(counting(rows, 3)), g.numbers(counting(rows, 4))
        total = g.op("_AddProductLater", x, y, total, store)
    accumulator = g.op("_Accumulator")
    first = g.op("_Accumulate", accumulator, g.op("_AddPendingProducts", total, store))
    last = g.op("_AccumulateProduct", accumulator, x, y, control=[first])
    return g.op("_Accumulated", accumulator, [3, 4], T="float32", control=[last])


# For ops that have no choice of dtypes, and so no sample, or whose sample has too few different
# sizes to reach much of their code.
MORE = [
    *(
        Sample([build.__name__], {"T": ["float32"]}, build)
        for build in (_layers, _dense, _branch, _list, _array, _loop_products, _summed_products)
    ),
    *calls("Conv2D DepthwiseConv2dNative", IMAGE, FILTER, **WINDOW),
    *calls("Conv2D DepthwiseConv2dNative", IMAGE, FILTER, **PADDED),
    *calls("Conv2DBackpropInput", list(IMAGE.shape), FILTER, POOLED, **WINDOW),
    *calls("Conv2DBackpropFilter", IMAGE, list(FILTER.shape), POOLED, **WINDOW),
    *calls("AvgPool MaxPool MaxPoolWithArgmax", IMAGE, **POOL),
    *calls("MaxPool", IMAGE, ksize=POOL["ksize"], **PADDED),
    *calls("AvgPoolGrad", list(IMAGE.shape), POOLED, **POOL),
    *calls("MaxPoolGrad", IMAGE, POOLED, POOLED, **POOL),
    *calls("_FusedMatMul", counting(3, 4), counting(4, 5), (counting(5),), fused_ops=["BiasAdd"]),
    *calls(
        "_FusedConv2D",
        IMAGE,
        FILTER,
        (counting(3),),
        fused_ops=["BiasAdd"],
        TArgs=["float32"],
        **WINDOW,
    ),
    *calls("BatchMatMulV2", counting(2, 1, 3, 4), counting(6, 4, 5)),
    *calls("Einsum", (counting(2, 3, 4), counting(2, 4, 5)), equation="...ij,...jk->...ki"),
    *calls("AddV2 FloorDiv", counting(2, 1, 4), counting(3, 1)),
    *calls("GatherV2", counting(2, 3, 4), [[1, 0], [2, 2]], 1, batch_dims=1),
    *calls("StridedSlice", IMAGE, [1, 6, 0], [2, 0, 5], [1, -2, 3]),
    *calls("Transpose", IMAGE, [2, 0, 3, 1]),
    *calls("Max Mean Sum", IMAGE, [0, 2]),
    *calls("Qr Svd", counting(2, 4, 3)),
    *calls("DecodeWav", WAV),
    *calls("EncodeWav", counting(3, 2), 16000),
    *calls("AudioSpectrogram", counting(20, 2), window_size=6, stride=3),
    *calls("Mfcc", counting(1, 2, 65), 16000),
    *calls("DecodeJpeg DecodeImage", JPEG),
    *calls("DecodeAndCropJpeg", JPEG, [1, 2, 3, 4]),
    *calls("DecodeGif DecodeImage", ANIMATION),
    *calls("DecodeBmp", bmp(RGB)),
    *calls("NonMaxSuppression", BOXES, [1, 3, 2], 3),
    *calls(
        "CombinedNonMaxSuppression",
        np.reshape(BOXES, (1, 3, 1, 4)),
        counting(1, 3, 2),
        2,
        4,
        0.5,
        0,
    ),
    *calls("CTCLoss", counting(5, 2, 4), [[0, 0], [0, 1], [1, 0]], [1, 2, 1], [5, 3]),
    *calls("CTCLossV2", counting(5, 2, 4), [[0, 0], [0, 1], [1, 0]], [1, 2, 1], [5, 3]),
    *calls("LogUniformCandidateSampler UniformCandidateSampler", [[1, 4]], **CLASSES),
    *calls("ComputeAccidentalHits", [[1, 4]], [4, 2, 0], num_true=2),
    *calls("FakeQuantWithMinMaxVars", IMAGE, -1, 2),
    *calls("FakeQuantWithMinMaxVarsPerChannel", IMAGE, [0, -1, 0], [1, 2, 3]),
    *calls("FakeQuantWithMinMaxVarsPerChannelGradient", IMAGE, IMAGE, [0, -1, 0], [1, 2, 3]),
    *calls("SparseReshape", [[0, 1], [1, 2]], [2, 3], [-1, 2]),
    *calls("ReduceJoin", [WORDS], [1]),
    *calls("StringSplit StringSplitV2 RegexFullMatch", WORDS, b" "),
    *calls("RegexReplace", WORDS, b"(a)|c", b"\\1\\0"),
    *calls("DecodeBase64", [b"YWJj"]),
    *calls("StringToHashBucketFast", WORDS, num_buckets=3),
]


def write_seeds(folder):
    files = folder / "files"
    files.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(SAMPLES + MORE):
        types = {
            choice: next(dtype for dtype in PREFERRED + dtypes if dtype in dtypes)
            for choice, dtypes in sample.choices.items()
        }
        g = SampleGraph(types, (), files)
        sample.build(g)
        (folder / f"{number:04}_{sample.ops[0]}.pbtxt").write_text(g.text())


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]).resolve())
