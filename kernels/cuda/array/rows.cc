// Gathers, scatters, partitions and stitches.
#include <utility>

#include "kernels/cuda/array/array_gpu.h"
#include "kernels/cuda/array/row_list.h"

namespace thaw::impl::gpu {
namespace {

// Fills the rows of `result`, which has `count` of them, from those of `params`.
void GatherPicked(Gpu& gpu, const Tensor& params, const RowPicker& picker, int64_t count,
                  Tensor& result) {
  if (result.size() == 0) return;
  const int64_t row_bytes = static_cast<int64_t>(result.bytes()) / count;
  const int unit =
      UnitFinder().FitAddress(gpu.In(params)).FitAddress(gpu.In(result)).Fit(row_bytes).bytes();
  gpu.Launch(GatherRowsArgs{picker, nullptr, gpu.In(params), gpu.Out(result),
                            count * row_bytes / unit, Divisor(row_bytes / unit), unit});
}

RowPicker UncheckedPicker(Gpu& gpu, const Tensor& indices, int64_t limit) {
  return {.indices = gpu.In(indices),
          .dtype = indices.dtype(),
          .limit = limit,
          .count = Divisor(indices.size())};
}

// The slices of a tensor of that shape that the vectors along the last axis pick.
RowList SlicesAt(Gpu& gpu, const Tensor& vectors, const Shape& shape, BadIndices policy) {
  Fault fault;
  if (policy == BadIndices::kRefuse) {
    fault = gpu.DeferCheck({vectors}, [shape](std::span<const Tensor> evidence) {
      return FlattenNdIndices(evidence[0], shape, BadIndices::kRefuse).status();
    });
  }
  const Shape limits = shape.Slice(0, static_cast<int>(vectors.shape().back()));
  return FlattenVectors(gpu, vectors, vectors.shape().Product(0, vectors.rank() - 1), limits,
                        limits.Strides(), limits.num_elements(), fault);
}

}  // namespace

void ArrayGpu::Gather(const Tensor& params, const Tensor& indices, const GatherSizes& sizes,
                      Tensor& result) {
  GatherPicked(*this, params, CheckedPicker(*this, indices, sizes, "indices"),
               result.size() / sizes.width, result);
}

void ArrayGpu::GatherNd(const Tensor& params, const Tensor& vectors, BadIndices policy,
                        Tensor& result) {
  const RowList list = SlicesAt(*this, vectors, params.shape(), policy);
  GatherPicked(*this, params, UncheckedPicker(*this, list.rows, list.none), list.rows.size(),
               result);
}

void ArrayGpu::Scatter(Tensor& target, const Tensor& indices, const GatherSizes& sizes, bool wraps,
                       const Tensor& updates, ScatterMode mode) {
  if (indices.size() == 0) return;
  RowPicker picker = wraps ? UncheckedPicker(*this, indices, sizes.limit)
                           : CheckedPicker(*this, indices, sizes, "indices");
  picker.wraps = wraps;
  const int64_t matrices = indices.size() / sizes.count * sizes.outer;
  RowList list = PickRows(*this, picker, matrices * sizes.count, matrices * sizes.limit);
  list.Sort(*this);
  UpdateRows(*this, target, list, updates, mode);
}

void ArrayGpu::ScatterNd(Tensor& target, const Tensor& vectors, BadIndices policy,
                         const Tensor& updates, ScatterMode mode) {
  RowList list = SlicesAt(*this, vectors, target.shape(), policy);
  list.Sort(*this);
  UpdateRows(*this, target, list, updates, mode);
}

// The parts are views of one tensor that holds the rows sorted by partition.
std::vector<Tensor> ArrayGpu::Partition(const Tensor& rows, const Tensor& partitions, int count) {
  const int64_t size = partitions.size();
  const GatherSizes sizes{.limit = count, .count = size};
  RowList list =
      PickRows(*this, CheckedPicker(*this, partitions, sizes, "partitions"), size, count);
  list.Sort(*this);
  Tensor ends = Allocate(DType::kInt64, {count});
  Launch(FindRowEndsArgs{list.AsSorted(*this), Out<int64_t>(ends), count});
  Tensor sorted = rows;
  if (list.positions.has_value()) {
    sorted = Allocate(rows.dtype(), rows.shape());
    GatherPicked(*this, rows, UncheckedPicker(*this, list.positions, size), size, sorted);
  }

  ends = ends.OnHost();
  Shape shape = rows.shape();
  const int64_t width = shape.Product(1, shape.rank());
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t end : ends.values<int64_t>()) {
    shape[0] = end - start;
    parts.push_back(sorted.View(std::exchange(start, end) * width, shape));
  }
  return parts;
}

void ArrayGpu::CollectRows(const Tensor& addresses, Tensor& result) {
  const auto bytes = static_cast<int64_t>(result.bytes());
  const int64_t row_bytes = bytes / addresses.size();
  UnitFinder finder;
  finder.FitAddress(Out(result)).Fit(row_bytes);
  for (const void* address : addresses.values<const void*>()) finder.FitAddress(address);
  const int unit = finder.bytes();
  const Tensor table = addresses.On(this);
  Launch(GatherRowsArgs{{},
                        In<const void*>(table),
                        nullptr,
                        Out(result),
                        bytes / unit,
                        Divisor(row_bytes / unit),
                        unit});
}

}  // namespace thaw::impl::gpu
