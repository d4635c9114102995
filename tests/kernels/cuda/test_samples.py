"""Every GPU kernel is launched in each of its dtypes, and gives the CPU's answer."""

import pytest

import thaw
from tests.kernels.samples.run import SAMPLES, run_sample
from tests.kernels.samples.sample import HANDLES, SampleGraph
from tests.support.gpu import GPU, TOLERANCES, assert_same
from tests.support.graphs import schemas

# Of a choice's dtypes, the first of these stays while another choice varies.
USUAL = ["float32", "int32", "int64", "complex64"]


def gpu_kernels(op):
    return [kernel for kernel in schemas()[op]["kernels"] if kernel["device"] == "GPU"]


def variations(sample):
    usual = {
        choice: next(dtype for dtype in USUAL + dtypes if dtype in dtypes)
        for choice, dtypes in sample.choices.items()
    }
    yield usual
    for choice, dtypes in sample.choices.items():
        yield from (usual | {choice: dtype} for dtype in dtypes if dtype != usual[choice])


@pytest.mark.parametrize(
    "sample",
    [sample for sample in SAMPLES if any(map(gpu_kernels, sample.ops))],
    ids=lambda sample: sample.ops[0],
)
def test_the_gpu_agrees_with_the_cpu(sample, tmp_path_factory):
    launched = set()
    failures = []
    for types in variations(sample):
        binary = [choice for choice, dtype in types.items() if dtype == "bool"]
        on_gpu, on_cpu = (SampleGraph(types, binary, tmp_path_factory.getbasetemp()) for _ in "ab")
        try:
            got, placement = run_sample(sample, on_gpu, GPU)
            ran = {op for node, op in on_gpu.ops.items() if placement.get(node) == "GPU:0"}
            launched |= {use for use in on_gpu.used if use[0] in ran}
            # A bfloat16 is fetched as a float32.
            tolerance = TOLERANCES["bfloat16"] if "bfloat16" in types.values() else None
            if ran:
                assert_same(got, run_sample(sample, on_cpu)[0], tolerance)
        except (thaw.Error, AssertionError) as error:
            failures.append(f"{types}: {error}")
    assert not failures, "\n".join(failures)

    registered = {
        (op, attr, dtype)
        for op in sample.ops
        for kernel in gpu_kernels(op)
        for attr, dtypes in kernel["constraints"].items()
        for dtype in set(dtypes) - set(HANDLES)
    }
    assert not registered - launched
