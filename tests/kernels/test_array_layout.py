"""Ops that slice, join, transpose, repeat and pad, against NumPy."""

import itertools

import numpy as np
import pytest

from tests.support.arrays import MOVED_DTYPES, check_op, numbered, zero_of
from tests.support.graphs import GraphBuilder

every_dtype = pytest.mark.parametrize("dtype", MOVED_DTYPES)


@every_dtype
def test_transpose_in_every_order(dtype):
    x = numbered(5, 1, 6, 3, dtype=dtype)
    for perm in itertools.permutations(range(4)):
        check_op(x.transpose(perm), "Transpose", x, perm)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize(
    "shape, perm",
    [
        ((131, 259), (1, 0)),
        ((2, 37, 67, 35), (0, 3, 1, 2)),
        ((9001, 3), (1, 0)),
        ((3, 9001), (1, 0)),
        ((70, 45, 2), (1, 0, 2)),
        ((3, 5, 9000), (1, 0, 2)),
        ((2, 3, 2, 3, 2, 3, 2, 3), (7, 5, 3, 1, 6, 4, 2, 0)),
        ((0, 4), (-1, 0)),
    ],
)
def test_transpose_across_tiles(shape, perm, dtype):
    x = numbered(*shape, dtype=dtype)
    check_op(x.transpose(perm), "Transpose", x, perm, options={"threads": 3})


def test_conjugate_transpose_leaves_a_shared_input_alone():
    x = np.array([[1 + 2j, 3 - 4j]], np.complex64)
    g = GraphBuilder()
    source = g.op("Neg", g.placeholder("x", x.dtype))
    adjoint = g.op("ConjugateTranspose", source, [1, 0])
    got = g.session().run([adjoint, source], {"x:0": -x})
    np.testing.assert_array_equal(got[0], x.conj().T)
    np.testing.assert_array_equal(got[1], x)


def encode_subscript(subscript):
    """The inputs and masks that TensorFlow makes of a Python subscript."""
    entries = []
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    for i, item in enumerate(subscript):
        if isinstance(item, slice):
            entries.append((item.start or 0, item.stop or 0, item.step or 1))
            masks["begin"] |= (item.start is None) << i
            masks["end"] |= (item.stop is None) << i
        elif isinstance(item, int):
            entries.append((item, item + 1, 1))
            masks["shrink_axis"] |= 1 << i
        else:
            entries.append((0, 0, 1))
            masks["new_axis" if item is None else "ellipsis"] |= 1 << i
    return np.array(entries, np.int64).T, {f"{name}_mask": mask for name, mask in masks.items()}


@pytest.mark.parametrize("dtype", [np.float32, object])
@pytest.mark.parametrize(
    "subscript",
    [
        np.s_[1:3,],
        np.s_[-1, ::-1, 1::2],
        np.s_[..., 2],
        np.s_[None, 1, ..., None, -2:],
        np.s_[:, :, :, ..., None],
        np.s_[3:1, :],
        np.s_[100:-100:-2, -100:100],
        np.s_[:: -(2**63), :: 2**63 - 1],
        np.s_[2, 3, 4, ...],
    ],
    ids=str,
)
def test_strided_slice_read_write_and_gradient(subscript, dtype):
    x = numbered(4, 5, 6, dtype=dtype)
    bounds, masks = encode_subscript(subscript)
    part = x[subscript]
    check_op(part, "StridedSlice", x, *bounds, **masks)

    spread = np.full(x.shape, zero_of(dtype))
    spread[subscript] = part
    check_op(spread, "StridedSliceGrad", np.int64(x.shape), *bounds, part, **masks)

    updated = x.copy()
    updated[subscript] = zero_of(dtype)
    check_op(updated, "TensorStridedSliceUpdate", x, *bounds, zero_of(dtype), **masks)


@every_dtype
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining_and_cutting(axis, dtype):
    x = numbered(4, 6, 4, dtype=dtype)
    uneven = np.split(x, [1, 1], axis)
    check_op(x, "ConcatV2", uneven, axis)
    check_op(x, "Concat", axis, uneven)
    check_op(tuple(uneven), "SplitV", x, [1, 0, -1], axis, num_split=3)
    check_op(tuple(np.split(x, 2, axis)), "Split", axis, x, num_split=2)
    layers = tuple(np.moveaxis(x, axis, 0))
    check_op(layers, "Unpack", x, axis=axis, num=len(layers))
    check_op(x, "Pack", layers, axis=axis)


def test_concat_on_several_threads():
    parts = [numbered(700, 301), numbered(700, 1), numbered(700, 99)]
    check_op(np.concatenate(parts, 1), "ConcatV2", parts, 1, options={"threads": 3})


@every_dtype
def test_views_and_repeats(dtype):
    x = numbered(3, 1, 4, dtype=dtype)
    check_op(x[1:, :, 1:3], "Slice", x, [1, 0, 1], [-1, 1, 2])
    check_op(x[3:], "Slice", x, [3, 0, 0], [0, -1, -1])
    check_op(x.reshape(2, 6), "Reshape", x, [2, -1])
    check_op(x[..., None], "ExpandDims", x, -1)
    check_op(x[:, 0], "Squeeze", x)
    check_op(x[:1, 0], "Squeeze", x[:1], squeeze_dims=[-2])
    check_op(x[None], "Pack", [x])
    check_op(x, "EnsureShape", x, shape=(None, 1, 4))
    check_op(x, "DeepCopy", x)
    check_op(np.tile(x, (2, 3, 2)), "Tile", x, [2, 3, 2])
    check_op(np.tile(x, (1, 0, 1)), "Tile", x, [1, 0, 1])
    check_op(np.broadcast_to(x, (2, 3, 5, 4)), "BroadcastTo", x, [2, 3, 5, 4])
    check_op(np.full((70, 90), x[0, 0, 0, ...]), "Fill", [70, 90], x[0, 0, 0, ...])
    check_op(np.full(x.shape, zero_of(dtype)), "ZerosLike", x)


@every_dtype
def test_reversing_and_rolling(dtype):
    x = numbered(3, 4, 2, dtype=dtype)
    check_op(x[::-1, :, ::-1], "ReverseV2", x, [-1, 0])
    check_op(x[:, ::-1], "Reverse", x, [False, True, False])
    check_op(np.roll(x, (7, -2, 2), (1, 0, 1)), "Roll", x, [7, -2, 2], [1, 0, -2])
    expected = x.copy()
    for b, length in enumerate([0, 3, 2, 1]):
        expected[:length, b] = x[:length, b][::-1]
    check_op(expected, "ReverseSequence", x, [0, 3, 2, 1], seq_dim=0, batch_dim=1)


@every_dtype
def test_padding(dtype):
    x = numbered(3, 2, 4, dtype=dtype)
    margins = [[2, 1], [0, 0], [1, 3]]
    for op, value in [("Pad", zero_of(dtype)), ("PadV2", x[1, 1, 1, ...])]:
        expected = np.full((6, 2, 8), value)
        expected[2:5, :, 1:5] = x
        check_op(expected, op, x, margins, *([value] if op == "PadV2" else []))
    for mode in ["reflect", "symmetric"]:
        check_op(np.pad(x, margins, mode), "MirrorPad", x, margins, mode=mode.upper())


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_mirror_pad_grad_sums_the_copies(mode):
    margins = [[2, 2], [0, 3]]
    sources = np.pad(np.arange(12).reshape(3, 4), margins, mode)
    dy = numbered(*sources.shape, dtype=np.float64)
    expected = np.bincount(sources.ravel(), dy.ravel()).reshape(3, 4)
    check_op(expected, "MirrorPadGrad", dy, margins, mode=mode.upper())


@every_dtype
def test_space_to_batch_and_back(dtype):
    x = numbered(2, 3, 4, 2, dtype=dtype)
    margins = [[1, 0], [0, 2]]
    padded = np.full((2, 4, 6, 2), zero_of(dtype))
    padded[:, 1:, :4] = x

    def blocks(h, w):
        return np.concatenate([padded[:, i::h, j::w] for i in range(h) for j in range(w)])

    check_op(blocks(2, 3), "SpaceToBatchND", x, [2, 3], margins)
    check_op(x, "BatchToSpaceND", blocks(2, 3), [2, 3], margins)
    check_op(blocks(2, 2), "SpaceToBatch", x, margins, block_size=2)
    check_op(x, "BatchToSpace", blocks(2, 2), margins, block_size=2)


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW", "NCHW_VECT_C"])
def test_space_to_depth_and_back(data_format):
    def arrange(images):
        if data_format == "NCHW_VECT_C":
            return images.reshape(*images.shape[:3], -1, 4).transpose(0, 3, 1, 2, 4)
        return images.transpose(0, 3, 1, 2) if data_format == "NCHW" else images

    x = numbered(2, 4, 6, 8)
    deep = np.concatenate([x[:, i::2, j::2] for i in range(2) for j in range(2)], -1)
    check_op(arrange(deep), "SpaceToDepth", arrange(x), block_size=2, data_format=data_format)
    check_op(arrange(x), "DepthToSpace", arrange(deep), block_size=2, data_format=data_format)


@pytest.mark.parametrize(
    "align, packed",
    [
        ("LEFT_LEFT", [[3, 8, -1], [2, 7, 12], [1, 6, 11], [5, 10, -1]]),
        ("RIGHT_LEFT", [[-1, 3, 8], [2, 7, 12], [1, 6, 11], [5, 10, -1]]),
        ("LEFT_RIGHT", [[3, 8, -1], [2, 7, 12], [1, 6, 11], [-1, 5, 10]]),
    ],
)
def test_bands_of_diagonals(align, packed):
    x = np.stack([numbered(3, 4)] * 2)
    packed = np.float32([packed] * 2)
    band = np.triu(np.tril(x, 2), -1)
    check_op(packed, "MatrixDiagPartV3", x, [-1, 2], -1, align=align)
    check_op(band, "MatrixDiagV3", packed, [-1, 2], 3, 4, 0, align=align)
    check_op(band, "MatrixSetDiagV3", 0 * x, packed, [-1, 2], align=align)
    check_op(band, "MatrixBandPart", x, 1, 2)


def test_main_diagonals():
    x = numbered(2, 3)
    check_op(np.stack([np.diag(row) for row in x]), "MatrixDiag", x)
    check_op(np.diag(x[0], -2), "MatrixDiagV2", x[0], -2, -1, -1, 0)
    check_op(np.diag(x), "MatrixDiagPart", x)
    check_op([[0, 2, 3], [4, 0, 6]], "MatrixSetDiag", x, [0, 0])
    check_op(np.tril(x), "MatrixBandPart", x, -1, 0)
    full = np.diag(x.ravel()).reshape(2, 3, 2, 3)
    check_op(full, "Diag", x)
    check_op(x, "DiagPart", full)
