#include "kernels/cuda/product/gemm.h"

#include "kernels/cuda/device/dnn.h"
#include "kernels/cuda/device/making_room.h"
#include "kernels/cuda/driver/blas.h"

namespace thaw::impl::gpu {
namespace {

BlasType BlasTypeOf(DType dtype) {
  if (dtype == DType::kFloat) return BlasType::kFloat;
  if (dtype == DType::kDouble) return BlasType::kDouble;
  if (dtype == DType::kHalf) return BlasType::kHalf;
  if (dtype == DType::kBfloat16) return BlasType::kBfloat16;
  return dtype == DType::kComplex64 ? BlasType::kComplex64 : BlasType::kComplex128;
}

// Zero or one, as a real or complex number of the compute type.
const void* BlasFactor(bool is_one, BlasCompute compute) {
  alignas(16) static constexpr float kFloatFactors[2][2] = {{0, 0}, {1, 0}};
  alignas(16) static constexpr double kDoubleFactors[2][2] = {{0, 0}, {1, 0}};
  if (compute == BlasCompute::kDouble) return kDoubleFactors[is_one ? 1 : 0];
  return kFloatFactors[is_one ? 1 : 0];
}

std::string DescribeGemm(const GemmArgs& args) {
  return Cat(Count(args.batch, "product"), " of ", args.dtype, " matrices ", Shape{args.m, args.k},
             args.a.transpose ? " (transposed)" : "", " by ", Shape{args.k, args.n},
             args.b.transpose ? " (transposed)" : "", " with row strides ",
             Shape{args.a.row_stride, args.b.row_stride, args.c_row_stride});
}

// cuBLAS sees the transposes of row-major matrices, so it gets b first.
void GemmWithBlas(Gpu& gpu, const GemmArgs& args) {
  const BlasApi* api = nullptr;
  void* opened = nullptr;
  CallMakingRoom(gpu, [&] { return gpu.driver().OpenBlas(&api, &opened); });
  auto* handle = static_cast<BlasHandle>(opened);
  const BlasType type = BlasTypeOf(args.dtype);
  const BlasCompute compute = type == BlasType::kDouble || type == BlasType::kComplex128
                                  ? BlasCompute::kDouble
                                  : BlasCompute::kFloat;
  const auto operation = [&](const GemmOperand& operand) {
    if (!operand.transpose) return BlasOperation::kNone;
    return args.conjugates && kComplexes.contains(args.dtype) ? BlasOperation::kAdjoint
                                                              : BlasOperation::kTranspose;
  };
  const GemmOperand& a = args.a;
  const GemmOperand& b = args.b;
  const void* alpha = BlasFactor(true, compute);
  const void* beta = BlasFactor(args.accumulates, compute);
  const BlasStatus status =
      args.batch == 1
          ? api->GemmEx_64(handle, operation(b), operation(a), args.n, args.m, args.k, alpha,
                           b.data, type, b.row_stride, a.data, type, a.row_stride, beta, args.c,
                           type, args.c_row_stride, compute, BlasAlgorithm::kDefault)
          : api->GemmStridedBatchedEx_64(handle, operation(b), operation(a), args.n, args.m, args.k,
                                         alpha, b.data, type, b.row_stride, b.batch_stride, a.data,
                                         type, a.row_stride, a.batch_stride, beta, args.c, type,
                                         args.c_row_stride, args.c_batch_stride, args.batch,
                                         compute, BlasAlgorithm::kDefault);
  if (status == BlasStatus::kSuccess) return;
  throw StatusError(LibraryFailure(
      args.batch == 1 ? "cublasGemmEx_64" : "cublasGemmStridedBatchedEx_64",
      api->GetStatusName(status), status == BlasStatus::kAllocationFailed, DescribeGemm(args)));
}

// An empty sum is all zero bits in every dtype, so the integer kernel can write it.
GemmArgs AsBytes(GemmArgs args) {
  const auto width = static_cast<int64_t>(SizeOf(args.dtype));
  args.dtype = DType::kUint8;
  args.n *= width;
  args.c_row_stride *= width;
  args.c_batch_stride *= width;
  return args;
}

}  // namespace

void Gemm(Gpu& gpu, const GemmArgs& args) {
  if (args.m == 0 || args.n == 0 || args.batch == 0) return;
  if (args.k == 0) return gpu.Launch(AsBytes(args));
  if (kIntegers.contains(args.dtype)) return gpu.Launch(args);
  GemmWithBlas(gpu, args);
}

}  // namespace thaw::impl::gpu
