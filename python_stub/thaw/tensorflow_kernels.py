"""Prints the kernel table of the installed TensorFlow, for `thaw doctor --kernels`.

    python -m thaw.tensorflow_kernels [LIBRARY.so ...] > kernels.json

This file needs only TensorFlow and Python 3.7, so it can be copied to a machine without thaw.
"""

from __future__ import annotations

import argparse
import importlib
import json
from typing import Any


def _rows(kernel: Any, dtype_names: Any) -> list[dict[str, Any]]:
    """None for a kernel that no plain node gets: one for XLA, or one that is chosen by label."""
    if kernel.label or kernel.device_type not in ("CPU", "GPU", "DEFAULT"):
        return []
    constraints = {
        each.name: [dtype_names.Name(dtype) for dtype in each.allowed_values.list.type]
        for each in kernel.constraint
        if each.allowed_values.list.type
    }
    return [
        {
            "op": kernel.op,
            "device": device,
            "constraints": constraints,
            "host_memory": list(kernel.host_memory_arg),
        }
        for device in (["CPU", "GPU"] if kernel.device_type == "DEFAULT" else [kernel.device_type])
    ]


def kernel_table() -> dict[str, Any]:
    """The kernels of this process, with those of any op library that it has loaded."""
    tf = importlib.import_module("tensorflow")
    kernels = importlib.import_module("tensorflow.python.framework.kernels")
    dtypes = importlib.import_module("tensorflow.core.framework.types_pb2").DataType
    devices = importlib.import_module("tensorflow.python.client.device_lib").list_local_devices()
    rows = {
        json.dumps(row, sort_keys=True): row
        for kernel in kernels.get_all_registered_kernels().kernel
        for row in _rows(kernel, dtypes)
    }
    return {
        "name": f"TensorFlow {tf.__version__}",
        "gpus": sum(device.device_type == "GPU" for device in devices),
        "kernels": sorted((rows[key] for key in sorted(rows)), key=lambda row: str(row["op"])),
    }


def _main() -> None:
    parser = argparse.ArgumentParser(description="Print the kernel table of this TensorFlow.")
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY.so", help="ops to load first")
    libraries = parser.parse_args().libraries
    try:
        tf = importlib.import_module("tensorflow")
    except ImportError as error:
        raise SystemExit(f"this Python cannot import TensorFlow: {error}") from error
    for library in libraries:
        tf.load_op_library(library)
    print(json.dumps(kernel_table()))


if __name__ == "__main__":
    _main()
