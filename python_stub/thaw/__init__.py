"""Runs TensorFlow graphs without TensorFlow.

graph = thaw.load("model.pb")
with thaw.Session(graph) as session:
    y = session.run("y:0", {"x:0": [[1.0, 2.0]]})
"""

from thaw._doctor import Diagnosis, Finding, GraphChange, NodePlace, doctor
from thaw._export import ExportResult, export
from thaw._native import Graph, Session, __version__, load, load_plugin
from thaw._profile import Profile, ProfileRow, profile
from thaw._training import TrainingResult, train
from thaw._types import Error, Signature, TensorInfo

__all__ = [
    "Diagnosis",
    "Error",
    "ExportResult",
    "Finding",
    "Graph",
    "GraphChange",
    "NodePlace",
    "Profile",
    "ProfileRow",
    "Session",
    "Signature",
    "TensorInfo",
    "TrainingResult",
    "__version__",
    "doctor",
    "export",
    "load",
    "load_plugin",
    "profile",
    "train",
]
