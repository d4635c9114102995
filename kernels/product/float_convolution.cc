#include "kernels/product/float_convolution.h"

#include "kernels/product/patches.h"

namespace thaw::impl {

PackedFilter::PackedFilter(const Tensor& filter, int64_t groups, ThreadPool& pool) {
  const MatrixView all = MatrixView::Dense(
      filter.data<float>(), filter.shape().Product(0, filter.rank() - 1), filter.shape().back());
  const int64_t width = all.columns / groups;
  for (int64_t group = 0; group < groups; ++group) {
    groups_.emplace_back(all.Block(0, group * width, all.rows, width), &pool);
  }
}

void PackedFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                            float* output, ThreadPool& pool) const {
  const int64_t groups = std::ssize(groups_);
  const int64_t channels = window.channels / groups;
  const int64_t width = groups_[0].columns();
  const Patches patches(input, window, channels, pool);
  const GemmOutput result = {.data = output, .row_stride = groups * width, .epilogue = epilogue};
  const auto convolve_group = [&](int64_t group, int /*thread*/) {
    Gemm(PatchMatrix{patches.image.data<float>() + group * channels, patches.grid,
                     patches.grid_strides, patches.run_offsets, patches.run_length},
         groups_[group], result.From(0, group * width), &pool);
  };
  if (groups >= 2 * pool.size()) return pool.ForEachTask(groups, convolve_group);
  for (int64_t group = 0; group < groups; ++group) convolve_group(group, 0);
}

ConstantFilter::ConstantFilter(const Tensor& filter, ThreadPool& pool)
    : shape_(filter.shape()), whole_(filter, 1, pool), others_(std::make_unique<OtherForms>()) {}

template <typename Key, typename Form>
const Form& ConstantFilter::FindOrMake(std::map<Key, Form>& forms, Key key,
                                       ThreadPool& pool) const {
  const std::lock_guard lock(others_->mutex);
  const auto found = forms.find(key);
  if (found != forms.end()) return found->second;
  return forms.try_emplace(key, Unpacked(), key, pool).first->second;
}

void ConstantFilter::Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue,
                              float* output, ThreadPool& pool) const {
  if (SuitsFewTiles(shape_, window, epilogue)) {
    if (ConvolveFewTiles(whole_.group(0), input, window, epilogue, output, pool)) return;
  } else if (const auto tile =
                 WinogradFilter::BestTile(shape_, window, epilogue, /*is_constant=*/true)) {
    if (FindOrMake(others_->by_tile, *tile, pool).Convolve(input, window, epilogue, output, pool))
      return;
  }
  const int64_t groups = window.channels / shape_[shape_.rank() - 2];
  (groups == 1 ? whole_ : FindOrMake(others_->by_groups, groups, pool))
      .Convolve(input, window, epilogue, output, pool);
}

}  // namespace thaw::impl
