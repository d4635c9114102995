"""Runs TensorFlow graphs without TensorFlow.

graph = thaw.load("model.pb")
with thaw.Session(graph) as session:
    y = session.run("y:0", {"x:0": [[1.0, 2.0]]})
"""

import importlib
from types import ModuleType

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
from thaw._native import Graph, Session, __version__, load, load_plugin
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


def __getattr__(name: str) -> ModuleType:
    if name == "compat":  # Only on demand, as it imports TensorFlow.
        return importlib.import_module("thaw.compat")
    raise AttributeError(f"module 'thaw' has no attribute '{name}'")
