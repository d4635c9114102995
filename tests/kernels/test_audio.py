"""WAV files, speech features and Fourier transforms."""

import io
import struct
import wave

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.graphs import raises, run_op

rng = np.random.default_rng(0)
SAMPLES = np.int16([[0, 16384], [-32768, 32767], [1, -1]])


def wav_bytes():
    with io.BytesIO() as buffer:
        with wave.open(buffer, "wb") as file:
            file.setparams((2, 2, 8000, 0, "NONE", ""))
            file.writeframes(SAMPLES.tobytes())
        return buffer.getvalue()


WAV = wav_bytes()
EXTENSIBLE = struct.pack("<IH", 40, 0xFFFE) + WAV[22:36] + struct.pack("<HHIH14x", 22, 16, 3, 1)


@pytest.mark.parametrize(
    "file",
    [
        WAV,
        WAV[:36] + b"LIST\x03\0\0\0abc\0" + WAV[36:] + b"id3 \0\0\0\0",
        WAV[:16] + EXTENSIBLE + WAV[36:],
        WAV[:40] + b"\xff\xff\xff\xff" + WAV[44:],
    ],
    ids=["plain", "extra chunks", "extensible", "written to a pipe"],
)
def test_decode_wav(file):
    audio, rate = run_op("DecodeWav", file)
    assert rate == 8000
    assert_array_equal(audio, SAMPLES / 32768)


def test_decode_wav_to_another_size():
    audio, _ = run_op("DecodeWav", WAV, desired_channels=3, desired_samples=4)
    assert_array_equal(audio, np.pad(SAMPLES[:, [0, 1, 1]], [(0, 1), (0, 0)]) / 32768)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"ID3", "not a WAV file"),
        (WAV[:-2], "cut short"),
        (WAV[:36], "no data chunk"),
        (WAV[:34] + b"\x18\0" + WAV[36:], "must hold 16-bit PCM.*24 bits"),
        (WAV[:22] + b"\0\0" + WAV[24:], "0 channels"),
    ],
)
def test_bad_wav(file, message):
    with raises("INVALID_ARGUMENT", message):
        run_op("DecodeWav", file)


def test_encode_wav_clips():
    audio = np.float32(SAMPLES / 32768)
    audio[1] = [-2, 2]
    assert run_op("EncodeWav", audio, 8000) == WAV


@pytest.mark.parametrize("length", [4, 5, 40])
def test_spectrogram(length):
    audio = rng.standard_normal((length, 2), np.float32)
    starts = np.arange(0, length - 4, 3)
    frames = audio.T[:, starts[:, None] + np.arange(5)] * np.hanning(6)[:5]
    got = run_op("AudioSpectrogram", audio, window_size=5, stride=3)
    assert_allclose(got, np.abs(np.fft.rfft(frames, 8)), atol=1e-5, strict=False)


def test_mfcc():
    power = rng.random((1, 3, 129), np.float32)
    mel = 1127 * np.log1p(np.linspace(0, 8000, 129) / 700)
    peaks = np.linspace(*(1127 * np.log1p(np.array([20, 4000]) / 700)), 12)
    filters = np.array([np.interp(mel, peaks[c : c + 3], [0, 1, 0]) for c in range(10)])
    basis = np.sqrt(2 / 10) * np.cos(np.pi / 10 * np.outer(np.arange(10) + 0.5, np.arange(4)))
    got = run_op("Mfcc", power, 16000, filterbank_channel_count=10, dct_coefficient_count=4)
    assert_allclose(got, np.log(np.sqrt(power) @ filters.T) @ basis, atol=1e-5)
    with raises("INVALID_ARGUMENT", "4000 Hz.*sample rate of 6000"):
        run_op("Mfcc", power, 6000)


@pytest.mark.parametrize("lengths", [[1], [12], [7], [1009], [4, 11], [3, 2, 14]])
def test_fourier_transforms(lengths):
    suffix = f"{len(lengths)}D" if len(lengths) > 1 else ""
    axes = range(1, len(lengths) + 1)
    x = rng.standard_normal((2, *lengths))
    z = x + 1j * rng.standard_normal(x.shape)
    assert_allclose(run_op("FFT" + suffix, z), np.fft.fftn(z, axes=axes), atol=1e-10)
    assert_allclose(run_op("IFFT" + suffix, z), np.fft.ifftn(z, axes=axes), atol=1e-10)
    longer = np.pad(x, [(0, 0)] + [(0, 2)] * len(lengths), constant_values=9)
    spectrum = run_op("RFFT" + suffix, longer, lengths, Tcomplex=np.complex128)
    assert_allclose(spectrum, np.fft.rfftn(x, axes=axes), atol=1e-10)
    assert_allclose(run_op("IRFFT" + suffix, spectrum, lengths, Treal=np.float64), x, atol=1e-10)


def test_real_transform_needs_enough_values():
    with raises("INVALID_ARGUMENT", "axis 0 needs at least 8 values"):
        run_op("RFFT", np.ones(5, np.float32), [8])
