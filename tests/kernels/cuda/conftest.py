import ctypes.util

import pytest

HAS_CUDNN = ctypes.util.find_library("cudnn") == "libcudnn.so.9"


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """Gives the library calls so far. The real cuDNN judges the descriptors, where it can."""
    trace = tmp_path / "trace"
    trace.touch()
    monkeypatch.setenv("THAW_SIM_TRACE", str(trace))
    monkeypatch.setenv("THAW_SIM_REAL_CUDNN", str(int(HAS_CUDNN)))
    return lambda: trace.read_text().split()
