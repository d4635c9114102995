"""The bytes of files as users have them, and the command that reads them."""

import io
import subprocess
import zipfile

import numpy as np

from tests.support.installed import BUILD

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
WEB_PAGE = b"\n<!DOCTYPE html>\n<html>\n<body>404</body>\n</html>\n"


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(member, compression=zipfile.ZIP_STORED, zip64=True):
    """An archive whose array `x` is the bytes `member`."""
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", compression) as archive,
        archive.open("x.npy", "w", force_zip64=zip64) as file,
    ):
        file.write(member)
    return stream.getvalue()


def run_thaw(*words, status=0, **options):
    """All that the command prints, on both streams. A `status` of None stands for 0 or 1."""
    done = subprocess.run(
        [BUILD / "bin" / "thaw", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
        **options,
    )
    printed = done.stdout.decode()
    assert done.returncode in ((0, 1) if status is None else (status,)), printed
    return printed
