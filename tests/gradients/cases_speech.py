"""Fourier transforms and the CTC loss."""

import numpy as np

from tests.gradients.case import Case, normal


def fourier_cases(axes):
    suffix = "" if axes == 1 else f"{axes}D"
    types = {"Treal": np.float64, "Tcomplex": np.complex128}
    spectrum = normal(2, 3, 4, 5) + 1j * normal(2, 3, 4, 5)
    yield Case(f"FFT{suffix}", spectrum)
    yield Case(f"IFFT{suffix}", spectrum)
    yield Case(f"BatchFFT{suffix}", spectrum.astype("complex64"))
    yield Case(f"BatchIFFT{suffix}", spectrum.astype("complex64"))
    for lengths in ([3, 4, 5], [2, 3, 4], [1, 1, 1]):
        yield Case(f"RFFT{suffix}", normal(2, 3, 4, 5), lengths[-axes:], **types)
        yield Case(f"IRFFT{suffix}", spectrum, lengths[-axes:], **types)


LABELS = np.int64([[0, 0], [0, 1], [1, 0]]), [1, 1, 2]

CASES = [
    *(case for axes in (1, 2, 3) for case in fourier_cases(axes)),
    Case("CTCLoss", normal(5, 2, 4), *LABELS, [5, 3], outputs=[0]),
    Case("CTCLossV2", normal(5, 2, 4).astype(np.float32), *LABELS, [5, 3], outputs=[0]),
]
