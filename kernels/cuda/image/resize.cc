// Resizing images. A gradient is a resize by the transposed filter, so it needs no atomics.
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/image/family.h"
#include "kernels/cuda/image/resize_args.h"
#include "kernels/image/resize_geometry.h"

namespace thaw::impl::gpu {
namespace {

// The filters of both axes, as one tensor to upload: for each its bounds, and then its taps.
class FilterTable {
 public:
  // Returns where the filter starts. Transposed, it leads back to the `input_size` pixels.
  int64_t Add(const AxisFilter& filter, int64_t input_size, bool transposes) {
    static_assert(sizeof(ImageTap) == sizeof(int64_t));
    const auto for_each_tap = [&](auto visit) {
      for (int64_t output = 0; output < filter.size(); ++output) {
        for (const auto [input, weight] : filter[output]) {
          visit(transposes ? input : output,
                ImageTap{static_cast<int32_t>(transposes ? output : input), weight});
        }
      }
    };
    std::vector<int64_t> bounds((transposes ? input_size : filter.size()) + 1);
    for_each_tap([&](int64_t pixel, ImageTap /*tap*/) { ++bounds[pixel + 1]; });
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    const int64_t start = std::ssize(words_);
    words_.insert(words_.end(), bounds.begin(), bounds.end());
    words_.resize(words_.size() + filter.tap_count());
    int64_t* taps = words_.data() + start + bounds.size();
    for_each_tap([&](int64_t pixel, ImageTap tap) {
      std::memcpy(taps + bounds[pixel]++, &tap, sizeof(tap));
    });
    return start;
  }

  Tensor Upload(Gpu& gpu) const { return Tensor::Vector(words_).On(&gpu); }

 private:
  std::vector<int64_t> words_;
};

AxisFilter FilterOf(const ResizeAxis& axis, FilterMethod method) {
  if (method != nullptr) return (axis.*method)();
  AxisFilter filter;
  for (const int64_t nearest : axis.Nearest()) {
    filter.AddPixel();
    filter.AddTap(nearest, 1);
  }
  return filter;
}

ImageBlend BlendOf(FilterMethod method, bool is_gradient) {
  if (method == nullptr || method == &ResizeAxis::Cubic) return ImageBlend::kSum;
  return method == &ResizeAxis::Linear && !is_gradient ? ImageBlend::kInterpolate
                                                       : ImageBlend::kSumFloatProducts;
}

// Makes output 0 from input 0. A null `method` means the nearest pixel.
Status FilterImages(KernelContext& context, const ResizeGeometry& resize, FilterMethod method,
                    bool is_gradient) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  Tensor& output = context.Allocate(0, (is_gradient ? resize.input : resize.output).shape());
  if (output.size() == 0) return OkStatus();
  THAW_REQUIRE(std::in_range<int32_t>(std::max(input.dim(1), input.dim(2))),
               "a GPU cannot resize images with sides as long as in ", input.shape());
  FilterTable table;
  const int64_t rows =
      table.Add(FilterOf(resize.vertical(), method), resize.input.height, is_gradient);
  const int64_t columns =
      table.Add(FilterOf(resize.horizontal(), method), resize.input.width, is_gradient);
  const Tensor words = table.Upload(gpu);
  const auto filtered = [&](int64_t start, int axis) {
    const int64_t* bounds = gpu.In<int64_t>(words) + start;
    return FilteredAxis{bounds, reinterpret_cast<const ImageTap*>(bounds + output.dim(axis) + 1),
                        input.dim(axis), Divisor(output.dim(axis))};
  };
  gpu.Launch(FilterImagesArgs{.input = gpu.In(input),
                              .input_type = input.dtype(),
                              .output = gpu.Out(output),
                              .output_type = output.dtype(),
                              .count = output.size(),
                              .rows = filtered(rows, 1),
                              .columns = filtered(columns, 2),
                              .channels = Divisor(output.dim(3)),
                              .gain = method == &ResizeAxis::Area ? resize.area_gain() : 1,
                              .blend = BlendOf(method, is_gradient)});
  return OkStatus();
}

template <FilterMethod kMethod>
Status ResizeOnGpu(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResize(context));
  const Tensor& images = context.input(0);
  if (kMethod == &ResizeAxis::Linear && resize.output.shape() == images.shape()) {
    // A copy in float, which keeps the infinities that interpolating would not.
    return FilterImages(context, resize, nullptr, /*is_gradient=*/false);
  }
  return FilterImages(context, resize, kMethod, /*is_gradient=*/false);
}

template <FilterMethod kMethod>
Status ResizeGradOnGpu(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ResizeGeometry resize, ReadResizeGradient(context));
  return FilterImages(context, resize, kMethod, /*is_gradient=*/true);
}

Status ResizeNearestGradOnGpu(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(ResizeGeometry resize, ReadResize(context));
  std::swap(resize.input, resize.output);
  return FilterImages(context, resize, nullptr, /*is_gradient=*/true);
}

}  // namespace

void RegisterImageKernels(Registry& registry) {
  GpuOp(registry, "ResizeNearestNeighbor").OnHost("size").SameAsCpu();
  GpuOp(registry, "ResizeBilinear").OnHost("size").Kernel(ResizeOnGpu<&ResizeAxis::Linear>);
  GpuOp(registry, "ResizeBicubic").OnHost("size").Kernel(ResizeOnGpu<&ResizeAxis::Cubic>);
  GpuOp(registry, "ResizeArea").OnHost("size").Kernel(ResizeOnGpu<&ResizeAxis::Area>);
  GpuOp(registry, "ResizeNearestNeighborGrad").OnHost("size").Kernel(ResizeNearestGradOnGpu);
  GpuOp(registry, "ResizeBilinearGrad").Kernel(ResizeGradOnGpu<&ResizeAxis::Linear>);
  GpuOp(registry, "ResizeBicubicGrad").Kernel(ResizeGradOnGpu<&ResizeAxis::Cubic>);
  GpuOp(registry, "_ResizeAreaGrad").Kernel(ResizeGradOnGpu<&ResizeAxis::Area>);
}

}  // namespace thaw::impl::gpu
