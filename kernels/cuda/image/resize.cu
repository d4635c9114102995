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
  // Calls `visit(tap, is_first)` for each tap of a pixel.
  template <typename Visit>
  THAW_DEVICE static void ForTaps(const FilteredAxis& axis, int64_t pixel, Visit visit) {
    const int64_t first = axis.bounds[pixel];
#pragma unroll 1
    for (int64_t i = first, end = axis.bounds[pixel + 1]; i < end; ++i) {
      visit(axis.taps[i], i == first);
    }
  }

  THAW_DEVICE void operator()(int64_t i) const {
    int64_t image = i;
    const int64_t channel = args.channels.Peel(image);
    const int64_t x = args.columns.output_size.Peel(image);
    const int64_t y = args.rows.output_size.Peel(image);
    const auto lerp = [](T a, T b, float fraction) {
      return a + (b - a) * static_cast<T>(fraction);
    };
    T result = 0;
    ForTaps(args.rows, y, [&](ImageTap row, bool is_top) {
      const int64_t start = (image * args.rows.input_size + row.pixel) * args.columns.input_size;
      T across = 0;
      ForTaps(args.columns, x, [&](ImageTap column, bool is_left) {
        const T value = LoadChannel<T>(args.input, args.input_type,
                                       (start + column.pixel) * args.channels.value() + channel);
        if (args.blend == ImageBlend::kInterpolate) {
          across = is_left ? value : lerp(across, value, column.weight);
        } else if (args.blend == ImageBlend::kSumFloatProducts) {
          result += static_cast<T>(static_cast<float>(value) * row.weight * column.weight);
        } else {
          result += value * static_cast<T>(row.weight) * static_cast<T>(column.weight);
        }
      });
      if (args.blend == ImageBlend::kInterpolate) {
        result = is_top ? across : lerp(result, across, row.weight);
      }
    });
    Store<T>(args.output, args.output_type, i, result * static_cast<T>(args.gain));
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
