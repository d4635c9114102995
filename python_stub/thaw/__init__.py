"""Runs TensorFlow graphs without TensorFlow.

graph = thaw.load("model.pb")
with thaw.Session(graph) as session:
    y = session.run("y:0", {"x:0": [[1.0, 2.0]]})
"""

import importlib
from typing import TYPE_CHECKING

from thaw._native import Graph, Session, __version__, load, load_plugin

if TYPE_CHECKING:
    from thaw._checks import (
        DeviceComparison,
        Divergence,
        NumericsError,
        NumericsReport,
        Origin,
        device_comparison,
        numerics_report,
    )
    from thaw._doctor import Diagnosis, Finding, GraphChange, NodePlace, doctor
    from thaw._draw import draw
    from thaw._export import ExportResult, export
    from thaw._kernels import python_kernel, python_op, unregister
    from thaw._memory import DeviceMemory, MemoryForecast, memory
    from thaw._profile import Profile, ProfileRow, profile
    from thaw._py_funcs import bind_py_func
    from thaw._training import TrainingResult, train
    from thaw._types import Error, Signature, TensorInfo

__all__ = [
    "DeviceComparison",
    "DeviceMemory",
    "Diagnosis",
    "Divergence",
    "Error",
    "ExportResult",
    "Finding",
    "Graph",
    "GraphChange",
    "MemoryForecast",
    "NodePlace",
    "NumericsError",
    "NumericsReport",
    "Origin",
    "Profile",
    "ProfileRow",
    "Session",
    "Signature",
    "TensorInfo",
    "TrainingResult",
    "__version__",
    "bind_py_func",
    "device_comparison",
    "doctor",
    "draw",
    "export",
    "load",
    "load_plugin",
    "memory",
    "numerics_report",
    "profile",
    "python_kernel",
    "python_op",
    "train",
    "unregister",
]


# These are imported on first use: together they take longer than a small model takes to answer.
_MODULES = "types checks doctor draw export kernels memory profile py_funcs training"


def __getattr__(name: str) -> object:
    if name == "compat":  # It imports TensorFlow.
        return importlib.import_module("thaw.compat")
    for module in _MODULES.split() if name in __all__ else []:
        found = getattr(importlib.import_module(f"thaw._{module}"), name, None)
        if found is not None:
            globals()[name] = found
            return found
    raise AttributeError(f"module 'thaw' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
