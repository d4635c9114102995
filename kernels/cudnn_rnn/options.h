// The attributes of the CudnnRNN ops.
#ifndef THAW_KERNELS_CUDNN_RNN_OPTIONS_H_
#define THAW_KERNELS_CUDNN_RNN_OPTIONS_H_

#include <cstdint>
#include <string_view>

#include "core/op.h"
#include "core/rnn_layout.h"

namespace thaw::impl {

// Declares an op with the attributes that the whole family has.
OpBuilder DeclareCudnnRnn(Registry& registry, std::string_view signature);

// An attribute that a version of an op lacks has the value below.
struct RnnOptions {
  enum class InputMode : uint8_t { kLinear, kSkip, kSkipIfSameWidth };

  static RnnOptions Of(const Attrs& attrs);
  StatusOr<RnnLayout> Layout(int64_t layers, int64_t units, int64_t inputs) const;

  RnnMode mode = RnnMode::kLstm;
  InputMode input_mode = InputMode::kLinear;
  int64_t directions = 1;
  int64_t projection = 0;
  float dropout = 0;
  bool is_training = true;
  bool is_time_major = true;
};

// Refuses a buffer of another size than the layout's.
Status RequireBufferFits(const Tensor& params, const RnnLayout& layout);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_OPTIONS_H_
