// Where the channels of BiasAdd and its gradient are, for the kernels of every device.
#ifndef THAW_KERNELS_ACTIVATION_BIAS_H_
#define THAW_KERNELS_ACTIVATION_BIAS_H_

#include "core/kernel.h"

namespace thaw::impl {

bool HasChannelsFirst(const Attrs& attrs);
StatusOr<int> BiasAxis(const Tensor& value, bool channels_first);
// A flag for each axis of `dy`, set for all but `channel_axis`.
Shape FlagAllButChannels(const Tensor& dy, int channel_axis);
// What broadcasts along the channels of `value`: `bias` itself, or a view that is put in `column`.
StatusOr<const Tensor*> AlignBias(const Tensor& value, const Tensor& bias, bool channels_first,
                                  Tensor& column);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ACTIVATION_BIAS_H_
