"""Kernel tables and shorthands for the tests of thaw.doctor."""

from tests.support.text_format import enum_name

GPU = "/device:GPU:0"


def kernel(op, device="CPU", **constraints):
    dtypes = {
        attr: [enum_name(dtype) for dtype in each.split()] for attr, each in constraints.items()
    }
    return {"op": op, "device": device, "constraints": dtypes, "host_memory": []}


def partial(*kernels, **keys):
    return {"name": "a phone", "partial": True, "kernels": list(kernels), **keys}


def whole(*kernels, ops="", **keys):
    """A table with `kernels`, and a CPU kernel for any dtype for each of `ops`."""
    rows = [kernel(op) for op in f"Const Identity NoOp Placeholder {ops}".split()]
    return {"name": "a phone", "kernels": [*rows, *kernels], **keys}


def outline(report):
    """Each finding's severity, cause and nodes."""
    return [
        (finding.severity, finding.cause, sorted(node.name for node in finding.nodes))
        for finding in report.findings
    ]
