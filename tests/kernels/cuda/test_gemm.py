"""Matrix products on a GPU: cuBLAS, the integer kernel, and the tails of fused ops."""

import numpy as np
import pytest

from tests.support.gpu import (
    GPU,
    assert_same,
    assert_same_error_on_gpu,
    assert_same_on_gpu,
    only_simulated,
    random_array,
    run_on_gpu,
)
from tests.support.graphs import op_graph, raises


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "int8", "int64"])
@pytest.mark.parametrize("adj_x", [False, True])
@pytest.mark.parametrize("adj_y", [False, True])
def test_transposes_and_broadcast_batches(dtype, adj_x, adj_y):
    for left, right in [((), ()), ((3,), (3,)), ((2, 3), ()), ((1,), (3,)), ((2, 1), (3,))]:
        x = random_array((*left, *((5, 7) if adj_x else (7, 5))), dtype)
        y = random_array((*right, *((19, 5) if adj_y else (5, 19))), dtype)
        assert_same_on_gpu("BatchMatMulV2", x, y, adj_x=adj_x, adj_y=adj_y)


def test_a_long_sum_against_numpy():
    a, b = random_array((9, 601)), random_array((601, 35))
    assert_same(run_on_gpu("MatMul", a, b), (a.astype(float) @ b).astype("float32"), 1e-4)


@pytest.mark.parametrize("dtype", ["float16", "complex128", "int32"])
@pytest.mark.parametrize(("m", "k", "n"), [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_matrices(dtype, m, k, n):
    x, y = random_array((2, m, k), dtype), random_array((2, k, n), dtype)
    assert_same(run_on_gpu("BatchMatMulV2", x, y), np.zeros((2, m, n), dtype))


def test_operands_are_cast_to_the_result():
    x, y = random_array((2, 3, 40), "int8"), random_array((40, 5), "uint8")
    assert_same_on_gpu("BatchMatMulV3", x, y, Tout="int32")
    assert_same_on_gpu("BatchMatMulV3", random_array((3, 40)), y, Tout="float16")


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bqhd,bkhd->bhqk", [(2, 3, 4, 5), (2, 6, 4, 5)]),
        ("...ij,...jk->...ki", [(2, 1, 3, 4), (5, 4, 2)]),
        ("iij,kl->lii", [(3, 3, 2), (4, 5)]),
        ("ij->", [(3, 4)]),
        ("ij,jk->ik", [(3, 0), (0, 2)]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int32", "complex128"])
def test_einsum(equation, shapes, dtype):
    operands = [random_array(shape, dtype) for shape in shapes]
    assert_same_on_gpu("Einsum", operands, equation=equation, constants=True)


@pytest.mark.parametrize(
    "curve", ["", "LeakyRelu", "Elu", "Tanh", "Sigmoid", "GeluExact", "GeluApproximate"]
)
def test_each_curve_passes_nan_through_its_clamp(curve):
    a, b, bias = random_array((4, 5)), random_array((5, 6)), random_array(6)
    a[1, 2] = np.nan
    assert_same_on_gpu("_MatMulWithTail", a, b, [bias], curve=curve, alpha=0.3, clamp=[-0.5, 2.0])


@pytest.mark.parametrize(
    "addends",
    [[], [()], [(3, 1), (2, 1, 1)], [(2, 1, 4)], [(5, 1, 1, 1)], [(4,), (2, 3, 4), (3, 4)] * 3],
    ids=str,
)
def test_addends_broadcast(addends):
    x, y = random_array((2, 3, 5)), random_array((5, 4))
    addends = [random_array(shape) for shape in addends]
    assert_same_on_gpu("_BatchMatMulWithTail", x, y, addends, curve="Tanh")


def test_errors_are_the_cpus():
    x = random_array((2, 3))
    assert_same_error_on_gpu("MatMul", x, x)
    assert_same_error_on_gpu("BatchMatMul", x[None], np.stack([x.T, x.T]))
    assert_same_error_on_gpu("_FusedMatMul", x, x.T, [x[0]], fused_ops=["BiasAdd"])


@only_simulated
@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (13, "INTERNAL", "failed with CUBLAS_STATUS_EXECUTION_FAILED"),
        (3, "RESOURCE_EXHAUSTED", "ran out of memory"),
    ],
)
def test_a_failure_of_cublas_is_named_and_survived(monkeypatch, status, code, words):
    a, b = random_array((2, 3)), random_array((3, 4))
    g, product, feeds = op_graph("MatMul", [a, b], {})
    with g.session(gpus=GPU) as session:
        monkeypatch.setenv("THAW_SIM_FAIL", f"cublasGemmEx_64:{status}")
        with raises(code, rf"cublasGemmEx_64 {words}.*float32 matrices \[2,3\] by \[3,4\]"):
            session.run(product, feeds)
        monkeypatch.delenv("THAW_SIM_FAIL")
        assert_same(session.run(product, feeds), a @ b)
