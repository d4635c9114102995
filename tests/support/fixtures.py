"""The files that tests/data/make_formats.py wrote."""

import shutil
from pathlib import Path

import numpy as np

FORMATS = Path(__file__).parents[1] / "data" / "formats"


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def copy_of(name, folder):
    """A copy of one of the folders, for a test to change."""
    return shutil.copytree(FORMATS / name, folder / name)


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x40
    path.write_bytes(data)
