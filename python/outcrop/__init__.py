"""Runs .rknn and ONNX models on numpy arrays. A call that fails raises Error.

Model -> Compilation -> Instance -> run. outcrop.text runs language models.
"""

from outcrop._instance import Instance, Port, Run, Timing
from outcrop._library import Error
from outcrop._model import Compilation, Device, Model, Node, devices, load, trace

__all__ = [
    "Compilation",
    "Device",
    "Error",
    "Instance",
    "Model",
    "Node",
    "Port",
    "Run",
    "Timing",
    "devices",
    "load",
    "trace",
]
