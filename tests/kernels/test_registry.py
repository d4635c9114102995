"""No dtype holes: every op has a kernel for, and right answers in, all that its schema allows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thaw
from tests.kernels.samples.run import SAMPLES, run_sample
from tests.kernels.samples.sample import HANDLES, SampleGraph, type_attrs
from tests.support.graphs import schemas

# The first that a choice allows gives the answers with which its other dtypes must agree.
REFERENCES = ["float64", "float32", "int64", "int32", "complex128", "qint32", "quint8"]
TOLERANCES = {"bfloat16": 2e-2, "float16": 3e-3, "float32": 1e-5, "complex64": 1e-5}


def cpu_dtypes(schema, attr):
    kernels = [kernel for kernel in schema["kernels"] if kernel["device"] == "CPU"]
    allowed = schema["attrs"][attr]["allowed"]
    return {dtype for kernel in kernels for dtype in kernel["constraints"].get(attr, allowed)}


def holes(op, schema):
    if not schema["has_shape_function"]:
        yield f"{op} has no shape function"
    if schema["handled_by_executor"]:
        return
    if not schema["kernels"]:
        yield f"{op} has no kernel"
    for attr, allowed in type_attrs(op).items():
        for dtype in sorted(set(allowed) - cpu_dtypes(schema, attr)):
            yield f"{op} has no kernel for {attr}={dtype}"


def test_the_registry_has_no_holes():
    assert [hole for op, schema in schemas().items() for hole in holes(op, schema)] == []


def test_every_kernel_with_a_choice_of_dtypes_has_a_sample():
    wanted = {
        op
        for op, schema in schemas().items()
        # No file chooses the dtypes of the ops that passes and gradients make.
        if type_attrs(op) and not schema["handled_by_executor"] and not op.startswith("_")
    }
    wanted -= {"Placeholder", "PlaceholderV2"}  # Their kernel only says that a feed is missing.
    missing = sorted(wanted - {op for sample in SAMPLES for op in sample.ops})
    assert not missing, f"add {', '.join(missing)} to tests/kernels/samples"


def assert_agrees(got, want, dtype):
    if got.dtype == bool:
        assert_array_equal(got, want != 0)
    elif got.dtype.kind in "iu":
        # Whole numbers may wrap around, and fractions may round either way.
        nearest = np.stack([np.floor(want), np.ceil(want)]).astype(np.int64).astype(got.dtype)
        assert (nearest == got).any(axis=0).all(), f"{got} is not {want}"
    else:
        tolerance = max(TOLERANCES.get(name, 1e-12) for name in (dtype, got.dtype.name))
        assert_allclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=False)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.ops[0])
def test_each_dtype_agrees_with_the_reference(sample, tmp_path_factory):
    reference = {
        choice: next(dtype for dtype in REFERENCES + dtypes if dtype in dtypes)
        for choice, dtypes in sample.choices.items()
    }
    used = set()

    def results(types, binary=()):
        g = SampleGraph(types, binary, tmp_path_factory.getbasetemp())
        values, _ = run_sample(sample, g)
        used.update(g.used)
        return values

    expected = results(reference)
    failures = []
    for choice, dtypes in sample.choices.items():
        for dtype in dtypes:
            binary = [choice] if dtype == "bool" else []
            try:
                wanted = results(reference, binary) if binary else expected
                for got, want in zip(results(reference | {choice: dtype}, binary), wanted):
                    assert got.shape == want.shape
                    if sample.same_values and dtype not in HANDLES:
                        assert_agrees(got, want, dtype)
            except (thaw.Error, AssertionError) as error:
                failures.append(f"{choice}={dtype}: {error}")
    assert not failures, "\n".join(failures)

    for op in sample.ops:
        for attr, dtypes in type_attrs(op).items():
            # Handles cannot be keys or be saved, though the definitions do not say so.
            unused = {dtype for dtype in dtypes if (op, attr, dtype) not in used} - set(HANDLES)
            assert not unused, f"the sample does not run {op} with {attr} in {unused}"
