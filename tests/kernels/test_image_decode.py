"""Decoding image files, which the tests write by hand."""

import struct
import zlib

import numpy as np
import pytest

from tests.support.arrays import check_op, numbered
from tests.support.graphs import raises, run_op

RGB = numbered(3, 5, 3, dtype=np.uint8)
RGBA = np.dstack([RGB, np.full((3, 5), 255, np.uint8)])
GRAY = RGB[..., :1]


def png(pixels, color_type, extra_chunks=(), size=None):
    header = struct.pack(">IIBB3x", *(size or pixels.shape[1::-1]), 8 * pixels.itemsize, color_type)
    rows = b"".join(b"\0" + row.byteswap().tobytes() for row in pixels)
    chunks = [b"IHDR" + header, *extra_chunks, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def bmp(pixels, top_down=False):
    height, width, channels = pixels.shape
    rows = [row[:, ::-1].tobytes() + bytes(-width * channels % 4) for row in pixels]
    info = struct.pack("<IiiHH24x", 40, width, -height if top_down else height, 1, 8 * channels)
    return b"BM" + struct.pack("<8xI", 54) + info + b"".join(rows if top_down else rows[::-1])


GIF_COLORS = numbered(128, 3, dtype=np.uint8)


def gif(*frames):
    """A frame is its indices, its left edge and a transparent index or None."""
    data = b"GIF89a" + struct.pack("<HHB2x", *frames[0][0].shape[::-1], 0x86) + GIF_COLORS.tobytes()
    for indices, left, transparent in frames:
        if transparent is not None:
            data += b"\x21\xf9\x04\x01\0\0" + bytes([transparent, 0])
        # With 128 colours, a short image's LZW codes are all bytes: clear, each pixel, end.
        codes = b"\x80" + indices.tobytes() + b"\x81"
        data += b"," + struct.pack("<HHHHx", left, 0, *indices.shape[::-1])
        data += bytes([7, len(codes)]) + codes + b"\0"
    return data + b";"


def jpeg(levels, size=None):
    """A grey image that is a column of flat blocks of 8 by 8 pixels."""

    def segment(marker, body):
        return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body

    bits = ""
    for step in np.diff([128, *levels]).tolist():
        length = abs(step).bit_length()
        value = step if step > 0 else step + 2**length - 1
        bits += f"{length:04b}{value:0{length}b}0"  # The change of level, and "end of block".
    bits += "1" * (-len(bits) % 8)
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, b"\0" + bytes([8] * 64)),
            segment(0xC0, struct.pack(">BHH", 8, *(size or (8 * len(levels), 8))) + b"\1\1\x11\0"),
            segment(0xC4, b"\0" + bytes([0, 0, 0, 12] + [0] * 12 + list(range(12)))),
            segment(0xC4, b"\x10" + bytes([1] + [0] * 15 + [0])),
            segment(0xDA, b"\1\1\0\0\x3f\0"),
            int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0"),
            b"\xff\xd9",
        ]
    )


LEVELS = np.uint8([40, 200] * 16)
BLOCKS = np.tile(LEVELS.repeat(8)[:, None, None], (1, 8, 1))
JPEG = jpeg(LEVELS)
INDICES = np.uint8([[0, 1, 2], [2, 1, 0]])
PALETTE = [b"PLTE" + GIF_COLORS[:3].tobytes(), b"tRNS\0\1\2"]
STILL = gif((INDICES, 0, None))
ANIMATION = gif((INDICES, 0, None), (np.uint8([[9, 7]]), 1, 7))
FRAMES = GIF_COLORS[np.array([INDICES, [[0, 9, 2], [2, 1, 0]]])]
WIDE = np.uint16(RGB) * 300

DECODED = [
    ("DecodePng", png(RGB, 2), {}, RGB),
    ("DecodePng", png(RGB, 2), {"channels": 4}, RGBA),
    ("DecodePng", png(RGBA, 6), {"channels": 3}, RGB),
    ("DecodePng", png(GRAY, 0), {"channels": 3}, GRAY.repeat(3, -1)),
    ("DecodePng", png(GRAY.repeat(3, -1), 2), {"channels": 1}, GRAY),
    ("DecodePng", png(INDICES, 3, PALETTE), {}, np.dstack([GIF_COLORS[INDICES], INDICES])),
    ("DecodePng", png(WIDE, 2), {"dtype": np.uint16}, WIDE),
    ("DecodePng", png(WIDE, 2), {}, np.uint8(WIDE >> 8)),
    ("DecodePng", png(RGB, 2), {"dtype": np.uint16}, np.uint16(RGB) * 257),
    ("DecodePng", STILL, {}, FRAMES[0]),
    ("DecodeJpeg", JPEG, {}, BLOCKS),
    ("DecodeJpeg", JPEG, {"channels": 3, "dct_method": "INTEGER_ACCURATE"}, BLOCKS.repeat(3, -1)),
    ("DecodeJpeg", JPEG, {"ratio": 4}, BLOCKS[::4, ::4]),
    ("DecodeJpeg", png(RGB, 2), {}, RGB),
    ("DecodeBmp", bmp(RGB), {}, RGB),
    ("DecodeBmp", bmp(GRAY, top_down=True), {}, GRAY),
    ("DecodeGif", ANIMATION, {}, FRAMES),
    ("DecodeGif", png(RGB, 2), {}, RGB[None]),
    ("DecodeImage", bmp(RGB), {"channels": 4}, RGBA),
    ("DecodeImage", ANIMATION, {}, FRAMES),
    ("DecodeImage", ANIMATION, {"expand_animations": False}, FRAMES[0]),
    ("DecodeImage", JPEG, {"dtype": np.float32}, BLOCKS * np.float32(1 / 255)),
]


@pytest.mark.parametrize("op, file, attrs, expected", DECODED, ids=[case[0] for case in DECODED])
def test_decode(op, file, attrs, expected):
    check_op(expected, op, file, **attrs)


def test_decode_and_crop():
    check_op(BLOCKS[5:12, 1:3], "DecodeAndCropJpeg", JPEG, [5, 1, 7, 2])
    with raises("INVALID_ARGUMENT", "not inside"):
        run_op("DecodeAndCropJpeg", JPEG, [0, 1, 1, 8])


@pytest.mark.parametrize("attrs", [{"try_recover_truncated": True}, {"acceptable_fraction": 0.5}])
def test_a_short_jpeg_is_read_on_request(attrs):
    image = run_op("DecodeJpeg", JPEG[:-12], **attrs)
    assert image.shape == BLOCKS.shape
    np.testing.assert_array_equal(image[:128], BLOCKS[:128])


@pytest.mark.parametrize(
    "file", [png(RGB, 2), JPEG, bmp(RGB), ANIMATION], ids=["png", "jpeg", "bmp", "gif"]
)
def test_a_file_that_is_cut_short_is_refused(file):
    for length in range(0, len(file) - 4, 7):
        with raises("INVALID_ARGUMENT"):
            run_op("DecodeImage", file[:length])


REFUSALS = [
    (png(RGB, 2, size=(10**6, 10**6)), {}, "too large"),
    (jpeg(LEVELS, size=(60000, 60000)), {}, "too large"),
    (STILL.replace(b",\0\0\0\0\3\0\2\0", b",\0\0\0\0\xff\xff\xff\xff"), {}, "too large"),
    (b"plain text", {}, "not a JPEG, PNG, GIF or BMP"),
    (JPEG, {"channels": 4}, "4 channels"),
    (STILL, {"channels": 1}, "1 channel"),
    (JPEG, {"channels": 5}, "channels is 5"),
]


@pytest.mark.parametrize("file, attrs, pattern", REFUSALS, ids=[case[-1] for case in REFUSALS])
def test_refusal(file, attrs, pattern):
    with raises("INVALID_ARGUMENT", pattern):
        run_op("DecodeImage", file, **attrs)
