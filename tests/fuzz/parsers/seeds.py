"""The inputs that the parsers' fuzz targets start from.

python -m tests.fuzz.parsers.seeds TARGET FOLDER
"""

import json
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np

from tests.graph.formats import test_graph_def as graphs
from tests.kernels import test_audio as audio
from tests.kernels import test_image_decode as images
from tests.kernels import test_parsing as records
from tests.runtime.diagnosis import test_logs as logs
from tests.support.diagnosis import kernel, partial, whole
from tests.support.files import npy, npz
from tests.support.fixtures import FORMATS
from tests.support.models import counter


def arrays():
    cube = np.arange(12).reshape(2, 3, 2)
    for code in ("b1", "<i4", ">f8", ">c8", "<f2", "S3", ">U2"):
        yield npy(cube.astype(code))
    yield npy(np.asfortranarray(cube), (3, 0))
    yield npy(np.array(1.5), (2, 0))
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        for zip64 in (False, True):
            yield npz(npy(cube), compression, zip64)


def _first_block(table):
    """It ends five bytes before the place that the footer starts with."""
    low, high = table[-48:-46]
    return table[: (low if low < 128 else low - 128 + 128 * high) - 5]


def checkpoint():
    for path in sorted([*FORMATS.glob("v1/[hm]*"), *FORMATS.glob("**/*.index")]):
        table = path.read_bytes()
        yield table
        block = _first_block(table)
        shards = [shard.read_bytes() for shard in sorted(path.parent.glob("*.data-*"))]
        # To Snappy, this is a length and one literal.
        packed = graphs.varint(len(block)) + struct.pack("<BH", 61 << 2, len(block) - 1) + block
        for data in shards or [b""]:
            for compression, stored in enumerate([block, packed]):
                yield struct.pack("<BBH", compression, len(shards), len(stored)) + stored + data


def example():
    values = {"f": [1.5, 2.5], "i": [-1, 300], "s": [b"a", b""]}
    one = records.example(**values)
    steps = records.sequence(values, **{key: [each, each] for key, each in values.items()})
    for first, second in [(one, one), (one, records.example(f=[])), (steps, one), (b"", steps)]:
        yield bytes([len(first)]) + first + second


def image():
    files = [images.bmp(images.RGB), images.bmp(images.GRAY, top_down=True), images.ANIMATION]
    files += [images.png(images.RGBA, 6), images.png(images.INDICES, 3, images.PALETTE)]
    files += [images.png(np.uint16(images.GRAY), 0), images.JPEG]
    return [file + bytes([options]) for file in files for options in (0, 1, 7, 14)]


def model():
    for dtype, content in [(graphs.DT_FLOAT, bytes(24)), (graphs.DT_STRING, b"\1" * 6 + b"abcdef")]:
        yield graphs.binary_const(b"c", dtype, [2, 3], content)
    yield counter().text().encode()
    yield graphs.ONE.encode("utf-16")
    yield graphs.text_const("c", "HALF", [3000, 3000], "half_val: 1").encode()
    for name in ("tf1.meta", "tf1/saved_model.pb", "keras3_export/saved_model.pb"):
        yield (FORMATS / name).read_bytes()


def pasted_text():
    yield from (message.encode() for message in logs.NO_KERNEL)
    yield logs.NO_KERNEL[1].encode("utf-16")
    yield f"{logs.CANNOT_ASSIGN}\n{logs.GROUP}".encode()
    yield b"Op type not registered 'Absent' in binary [[node a]] only supports NHWC [Op:Conv2D]"
    yield b"Failed to call ThenRnnBackward: [max_seq_length, batch_size]: [1, 8, 8, 1, 20, 4]"
    for table in (partial, whole):
        yield json.dumps(table(kernel("Neg", "GPU", T="int32 half"), gpus=1)).encode()
    yield b"rename a/* b/*:0 # c\nshare w x y\nskip z/\nforget_bias source 1\n"
    yield b"cudnn buffer lstm inputs=3 units=4 layers=2 directions=2 projection=2\r\n"


def wav():
    yield audio.WAV
    yield audio.WAV[:16] + audio.EXTENSIBLE + b"LIST\x03\0\0\0abc\0" + audio.WAV[36:]


SEEDS = {
    make.__name__: make for make in (arrays, checkpoint, example, image, model, pasted_text, wav)
}


def write_inputs(folder, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        (folder / str(number)).write_bytes(contents)


if __name__ == "__main__":
    write_inputs(Path(sys.argv[2]), SEEDS[sys.argv[1]]())
