// The host's functions for a plugin's kernel: memory, threads, products and the GPU's queue.
#include <algorithm>
#include <cstring>

#include "api/internal/kernel_guard.h"
#include "api/internal/plugin_call.h"
#include "kernels/cuda/product/gemm.h"
#include "kernels/product/matrix_product.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {
namespace {

KernelContext& Running(PluginCall& call, const char* function) {
  return During(call, call.run, function, "a kernel's run");
}

bool IsOnGpu(const PluginCall& call) { return call.kernel_device != THAW_DEVICE_CPU; }

void AllocateOutput(PluginCall& call, int index, ThawShape shape, ThawTensor* output) {
  KernelContext& run = Running(call, "allocate_output");
  DemandIndex(call, index, run.num_outputs(), "output");
  Demand(call, call.outputs[index] == nullptr, "allocated output ", index, " twice");
  Tensor& tensor = run.Allocate(index, ShapeFromPlugin(call, shape));
  call.outputs[index] = &tensor;
  Poison(tensor);
  *output = tensor.dtype() != DType::kString
                ? call.View(tensor)
                : ThawTensor{THAW_STRING, 0, {tensor.rank(), tensor.shape().begin()}, nullptr};
}

void SetString(PluginCall& call, int output, int64_t element, ThawString value) {
  DemandIndex(call, output, Running(call, "set_string").num_outputs(), "output");
  Tensor* tensor = call.outputs[output];
  Demand(call, tensor != nullptr && tensor->dtype() == DType::kString, "set a string of output ",
         output, ", which is no allocated tensor of strings");
  DemandIndex(call, element, tensor->size(), "element");
  tensor->data<std::string>()[element].assign(value.data, value.size);
}

void AllocateScratch(PluginCall& call, size_t bytes, void** memory) {
  Allocator& allocator = Running(call, "allocate_scratch").device().allocator();
  Tensor& scratch = call.Keep(Tensor(DType::kUint8, {static_cast<int64_t>(bytes)}, allocator));
  Poison(scratch);
  *memory = scratch.data<void>();
}

void CopyBytes(PluginCall& call, int direction, void* to, const void* from, size_t bytes) {
  Device& device = Running(call, "copy").device();
  Demand(call, direction >= THAW_COPY_WITHIN_DEVICE && direction <= THAW_COPY_FROM_HOST,
         "asked for a copy in the direction ", direction);
  if (bytes == 0) return;
  ThrowIfFailed(direction == THAW_COPY_TO_HOST ? device.CopyToHost(from, to, bytes)
                : direction == THAW_COPY_FROM_HOST
                    ? device.CopyFromHost(from, to, bytes)
                    : device.CopyFromDevice(device, from, to, bytes));
}

void ZeroBytes(PluginCall& call, void* memory, size_t bytes) {
  Device& device = Running(call, "zero").device();
  if (bytes > 0) ThrowIfFailed(device.Zero(memory, bytes));
}

void DemandMatrix(const PluginCall& call, const ThawMatrix& matrix, int64_t rows, int64_t columns) {
  Demand(call,
         rows >= 0 && columns >= 0 &&
             matrix.row_stride >= (matrix.transpose != 0 ? rows : columns) &&
             (matrix.data != nullptr || matrix.packed != nullptr || rows == 0 || columns == 0),
         "gave a malformed matrix of ", rows, " by ", columns, " with the row stride ",
         matrix.row_stride);
}

MatrixView ViewOfMatrix(const ThawMatrix& matrix, int64_t rows, int64_t columns) {
  const auto* data = static_cast<const float*>(matrix.data);
  return matrix.transpose != 0 ? MatrixView{data, rows, columns, 1, matrix.row_stride}
                               : MatrixView{data, rows, columns, matrix.row_stride, 1};
}

void MultiplyForPlugin(PluginCall& call, const ThawGemm* product) {
  KernelContext& run = Running(call, "gemm");
  const auto [size, number, accumulate, m, k, n, a, b, c, c_stride] =
      ReadSizedStruct(call, product, "ThawGemm");
  const DType dtype = DTypeFromPlugin(call, number);
  Demand(call, (kWideFloats | kComplexes).contains(dtype), "asked for a product of ", dtype);
  DemandMatrix(call, a, m, k);
  DemandMatrix(call, b, k, n);
  DemandMatrix(call, {c, c_stride}, m, n);
  const bool adds = accumulate != 0;
  if (IsOnGpu(call)) {
    gpu::Gemm(gpu::Gpu::Of(run), {dtype,
                                  m,
                                  n,
                                  k,
                                  {a.data, a.row_stride, a.transpose != 0},
                                  {b.data, b.row_stride, b.transpose != 0},
                                  c,
                                  c_stride,
                                  adds});
  } else if (const auto* packed = static_cast<const PackedMatrix*>(b.packed)) {
    Demand(call, dtype == DType::kFloat && packed->rows() == k && packed->columns() == n,
           "packed a matrix for other sizes than those of its product");
    Gemm(ViewOfMatrix(a, m, k), *packed, {static_cast<float*>(c), c_stride, adds}, &run.pool());
  } else {
    Multiply(dtype,
             {m,
              k,
              n,
              {a.data, a.row_stride, a.transpose != 0},
              {b.data, b.row_stride, b.transpose != 0},
              c,
              c_stride,
              adds},
             &run.pool());
  }
}

// Plans share the packed copy of a constant.
std::shared_ptr<const PackedMatrix> PackShared(PrepareContext& prepare, const MatrixView& view) {
  for (int i = 0; i < std::ssize(prepare.call().input_types); ++i) {
    const Tensor* constant = prepare.constant(i);
    if (constant == nullptr || constant->dtype() != DType::kFloat) continue;
    const auto offset = reinterpret_cast<uintptr_t>(view.data) -
                        reinterpret_cast<uintptr_t>(constant->data<float>());
    if (offset >= constant->bytes()) continue;
    const std::string tag =
        Cat("plugin ", offset, Shape{view.rows, view.columns, view.row_stride, view.column_stride});
    return prepare.Derive<PackedMatrix>(i, tag,
                                        [&] { return PackedMatrix(view, &prepare.pool()); });
  }
  return nullptr;
}

void PackForPlugin(PluginCall& call, int32_t dtype, int64_t k, int64_t n, ThawMatrix* b) {
  ThreadPool& pool = call.device().pool();
  b->packed = nullptr;
  DemandMatrix(call, *b, k, n);
  Demand(call, !IsOnGpu(call) || call.prepare == nullptr,
         "packed a matrix on the host for a kernel on a GPU");
  if (IsOnGpu(call) || dtype != THAW_FLOAT32 || k == 0 || n == 0) return;
  const MatrixView view = ViewOfMatrix(*b, k, n);
  auto packed = call.prepare != nullptr ? PackShared(*call.prepare, view) : nullptr;
  if (packed == nullptr) packed = std::make_shared<const PackedMatrix>(view, &pool);
  b->packed = call.Keep(std::move(packed)).get();
}

void ShareWork(PluginCall& call, int64_t count, double cost,
               void (*body)(void* data, int64_t begin, int64_t end), void* data) {
  call.device().pool().ParallelFor(count, cost,
                                   [&](int64_t begin, int64_t end) { body(data, begin, end); });
  if (call.reported_code() != THAW_OK) ThrowIfFailed(call.Finish(THAW_OK));
}

void GetStream(PluginCall& call, void** stream) {
  KernelContext& run = Running(call, "stream");
  Demand(call, call.kernel_device == THAW_DEVICE_CUDA, "asked for a stream, but is no CUDA kernel");
  *stream = gpu::Gpu::Of(run).driver().native_stream();
}

// The arguments travel in the simulator's own memory, which lasts as long as the queued work does,
// and as long as a recording of it.
void LaunchSimulated(PluginCall& call, void (*body)(const void*), const void* args, size_t bytes) {
  constexpr size_t kArgsOffset = 32;  // Aligned for any argument.
  KernelContext& run = Running(call, "launch_simulated");
  Demand(call, call.kernel_device == THAW_DEVICE_SIMULATED_GPU,
         "launched host code, but is no kernel for the simulated GPU");
  Tensor parcel = Tensor::Zeros(DType::kUint8, {static_cast<int64_t>(kArgsOffset + bytes)});
  std::memcpy(parcel.data<char>(), &body, sizeof(body));
  std::copy_n(static_cast<const char*>(args), bytes, parcel.data<char>() + kArgsOffset);
  parcel = parcel.On(&run.device());
  const auto unpack = [](void* memory) {
    (*static_cast<void (**)(const void*)>(memory))(static_cast<char*>(memory) + kArgsOffset);
  };
  gpu::ThrowIfFailed(gpu::Gpu::Of(run).driver().LaunchOnHost(unpack, parcel.data<void>()));
}

}  // namespace

void ProvideKernelServices(ThawHost& host) {
  host.allocate_output = HostFunction<AllocateOutput>::Call;
  host.set_string = HostFunction<SetString>::Call;
  host.allocate_scratch = HostFunction<AllocateScratch>::Call;
  host.copy = HostFunction<CopyBytes>::Call;
  host.zero = HostFunction<ZeroBytes>::Call;
  host.gemm = HostFunction<MultiplyForPlugin>::Call;
  host.parallel_for = HostFunction<ShareWork>::Call;
  host.pack = HostFunction<PackForPlugin>::Call;
  host.stream = HostFunction<GetStream>::Call;
  host.launch_simulated = HostFunction<LaunchSimulated>::Call;
}

}  // namespace thaw::impl
