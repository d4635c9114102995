#include "kernels/cuda/image/family.h"
#include "kernels/cuda/image/resize_args.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {
namespace {

// Only a float result can come from another kind of number.
template <typename T>
THAW_DEVICE T LoadChannel(const void* data, DType dtype, int64_t i) {
  if constexpr (std::is_same_v<T, int64_t>) {
    return Load<T>(data, dtype, i);
  } else {
    if (dtype == DType::kFloat || dtype == DType::kHalf || dtype == DType::kBfloat16) {
      return Load<float>(data, dtype, i);
    }
    if (dtype == DType::kDouble) return static_cast<T>(Load<double>(data, dtype, i));
    const auto whole = Load<int64_t>(data, dtype, i);
    return dtype == DType::kUint64 ? static_cast<T>(static_cast<uint64_t>(whole))
                                   : static_cast<T>(whole);
  }
}

template <typename T>
struct FilterChannel {
  template <typename Read>
  THAW_DEVICE T Blend(const FilteredAxis& axis, int64_t pixel, Read read) const {
    T sum = 0;
    const int64_t first = axis.bounds[pixel];
#pragma unroll 1
    for (int64_t i = first, end = axis.bounds[pixel + 1]; i < end; ++i) {
      const ImageTap tap = axis.taps[i];
      const T value = read(tap.pixel);
      if (!args.interpolates) {
        sum += value * static_cast<T>(tap.weight);
      } else {
        sum = i == first ? value : sum + (value - sum) * static_cast<T>(tap.weight);
      }
    }
    return sum;
  }

  THAW_DEVICE void operator()(int64_t i) const {
    int64_t image = i;
    const int64_t channel = args.channels.Peel(image);
    const int64_t x = args.columns.output_size.Peel(image);
    const int64_t y = args.rows.output_size.Peel(image);
    const T sum = Blend(args.rows, y, [&](int64_t row) {
      const int64_t start = (image * args.rows.input_size + row) * args.columns.input_size;
      return Blend(args.columns, x, [&](int64_t column) {
        return LoadChannel<T>(args.input, args.input_type,
                              (start + column) * args.channels.value() + channel);
      });
    });
    Store<T>(args.output, args.output_type, i, sum * static_cast<T>(args.gain));
  }

  FilterImagesArgs args;
};

void FilterImagesRoutine(const FilterImagesArgs& args, Queue& queue) {
  ForComputeType(args.output_type, queue,
                 [&]<typename T>() { queue.ForEach(args.count, FilterChannel<T>{args}); });
}

}  // namespace

void AddImageRoutines(RoutineTable& table) { table.Add(FilterImagesRoutine); }

}  // namespace thaw::impl::gpu
