#include <cublas_v2.h>

#include <string>

#include "kernels/cuda/driver/blas.h"
#include "kernels/cuda/driver/shared_library.h"
#include "kernels/cuda/hardware/abi.h"
#include "kernels/cuda/hardware/cuda_driver.h"
#include "kernels/cuda/hardware/libraries.h"

namespace thaw::impl::gpu {

THAW_SAME_HANDLE(BlasHandle, cublasHandle_t);
THAW_SAME_TYPE(BlasStatus, cublasStatus_t);
THAW_SAME_VALUE(BlasStatus::kSuccess, CUBLAS_STATUS_SUCCESS);
THAW_SAME_VALUE(BlasStatus::kAllocationFailed, CUBLAS_STATUS_ALLOC_FAILED);
THAW_SAME_VALUE(BlasStatus::kInvalidValue, CUBLAS_STATUS_INVALID_VALUE);
THAW_SAME_VALUE(BlasStatus::kExecutionFailed, CUBLAS_STATUS_EXECUTION_FAILED);
THAW_SAME_VALUE(BlasStatus::kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED);
THAW_SAME_TYPE(BlasOperation, cublasOperation_t);
THAW_SAME_VALUE(BlasOperation::kNone, CUBLAS_OP_N);
THAW_SAME_VALUE(BlasOperation::kTranspose, CUBLAS_OP_T);
THAW_SAME_VALUE(BlasOperation::kAdjoint, CUBLAS_OP_C);
THAW_SAME_TYPE(BlasType, cudaDataType);
THAW_SAME_VALUE(BlasType::kFloat, CUDA_R_32F);
THAW_SAME_VALUE(BlasType::kDouble, CUDA_R_64F);
THAW_SAME_VALUE(BlasType::kHalf, CUDA_R_16F);
THAW_SAME_VALUE(BlasType::kBfloat16, CUDA_R_16BF);
THAW_SAME_VALUE(BlasType::kComplex64, CUDA_C_32F);
THAW_SAME_VALUE(BlasType::kComplex128, CUDA_C_64F);
THAW_SAME_TYPE(BlasCompute, cublasComputeType_t);
THAW_SAME_VALUE(BlasCompute::kFloat, CUBLAS_COMPUTE_32F);
THAW_SAME_VALUE(BlasCompute::kDouble, CUBLAS_COMPUTE_64F);
THAW_SAME_TYPE(BlasAlgorithm, cublasGemmAlgo_t);
THAW_SAME_VALUE(BlasAlgorithm::kDefault, CUBLAS_GEMM_DEFAULT);

namespace {

struct BlasLibrary {
  BlasLibrary() {
    const std::string major = std::to_string(CUBLAS_VER_MAJOR);
    SharedLibrary library("libcublas.so." + major, THAW_CUDA_LIBRARY_FOLDER);
#define THAW_BIND(name, ...)                  \
  THAW_SAME_FUNCTION(api.name, cublas##name); \
  library.Bind("cublas" #name, api.name);
    THAW_BLAS_CALLS(THAW_BIND)
    THAW_BIND(GetStatusName)
#undef THAW_BIND
    library.Bind("cublasCreate_v2", create);
    library.Bind("cublasDestroy_v2", destroy);
    library.Bind("cublasSetStream_v2", set_stream);
    library.Bind("cublasSetWorkspace_v2", set_workspace);
    library.Bind("cublasSetMathMode", set_math_mode);
    if (library.error().empty()) return;
    error = library.error() + ". Install the cuBLAS of CUDA " + major +
            " and put its folder in LD_LIBRARY_PATH, or pass gpus=\"none\"";
  }

  DriverStatus Check(const char* call, cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return {};
    return {call, api.GetStatusName(static_cast<BlasStatus>(status)),
            status == CUBLAS_STATUS_ALLOC_FAILED};
  }

  BlasApi api;
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSetMathMode) set_math_mode;
  std::string error;
};

const BlasLibrary& LoadedBlas() {
  static const auto& library = *new BlasLibrary;  // Sessions may outlive static destruction.
  return library;
}

}  // namespace

DriverStatus BlasSession::Open(cudaStream_t stream, const BlasApi** api, void** handle) {
  const BlasLibrary& blas = LoadedBlas();
  if (!blas.error.empty()) return {"loading cuBLAS", blas.error.c_str()};
  const DriverStatus status = handle_ == nullptr ? Start(stream) : DriverStatus();
  if (!status.ok()) Close();
  *api = &blas.api;
  *handle = handle_;
  return status;
}

DriverStatus BlasSession::Start(cudaStream_t stream) {
  // What NVIDIA advises for Hopper. With a workspace of its own, a captured call allocates nothing.
  constexpr size_t kWorkspaceBytes = size_t{32} << 20;
  const BlasLibrary& blas = LoadedBlas();
  cublasHandle_t handle = nullptr;
  DriverStatus status = blas.Check("cublasCreate", blas.create(&handle));
  if (!status.ok()) return status;
  handle_ = handle;
  // Setting the stream forgets the workspace, so it comes first.
  status = blas.Check("cublasSetStream", blas.set_stream(handle, stream));
  if (!status.ok()) return status;
  status = Checked("allocating cuBLAS's workspace", cudaMalloc(&workspace_, kWorkspaceBytes));
  if (!status.ok()) return status;
  status =
      blas.Check("cublasSetWorkspace", blas.set_workspace(handle, workspace_, kWorkspaceBytes));
  if (!status.ok()) return status;
  // This is the default mode, which has no TF32, with partial sums of halves kept in float.
  return blas.Check("cublasSetMathMode",
                    blas.set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

void BlasSession::Close() {
  if (handle_ != nullptr) LoadedBlas().destroy(static_cast<cublasHandle_t>(handle_));
  if (workspace_ != nullptr) static_cast<void>(Checked("cudaFree", cudaFree(workspace_)));
  handle_ = workspace_ = nullptr;
}

}  // namespace thaw::impl::gpu
