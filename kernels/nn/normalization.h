// The checks that the normalisation kernels of all devices share.
#ifndef THAW_KERNELS_NN_NORMALIZATION_H_
#define THAW_KERNELS_NN_NORMALIZATION_H_

#include "core/op.h"

namespace thaw::impl {

// A tensor seen as [outer, channels, inner], which covers both data formats.
struct ChannelSizes {
  int64_t per_channel() const { return outer * inner; }

  int64_t outer;
  int64_t channels;
  int64_t inner;
};

bool NormalizesAxisOne(const Attrs& attrs);

// Of input 0. Inputs [first_vector, end_vector) must have one element for each channel.
StatusOr<ChannelSizes> CheckChannels(const KernelContext& context, bool channels_first,
                                     int first_vector, int end_vector);
// Each serves all three versions of its op.
StatusOr<ChannelSizes> CheckBatchNorm(const KernelContext& context);
StatusOr<ChannelSizes> CheckBatchNormGrad(const KernelContext& context);

// For LRN and LRNGrad.
Status CheckLocalResponse(const KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_NORMALIZATION_H_
