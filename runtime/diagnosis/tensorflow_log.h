// Reads TensorFlow's error messages out of a pasted log.
#ifndef THAW_RUNTIME_DIAGNOSIS_TENSORFLOW_LOG_H_
#define THAW_RUNTIME_DIAGNOSIS_TENSORFLOW_LOG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"

namespace thaw::impl {

// One message. Each version of TensorFlow leaves out different fields.
struct LoggedError {
  enum class Kind : uint8_t {
    kNoKernel,        // "No OpKernel was registered", "Could not find device for node"
    kNoKernelThere,   // "No registered 'X' OpKernel for GPU devices"
    kCannotAssign,    // "Cannot assign a device"
    kUnregisteredOp,  // "Op type not registered"
    kChannelsFirst,   // "only supports NHWC"
    kRnnFailure,      // "Failed to call ThenRnnBackward"
  };

  Kind kind = Kind::kNoKernel;
  std::string op;
  std::string node;
  std::string pin;
  Attrs attrs;  // Only the dtypes.
  std::optional<std::vector<KernelDef>> kernels;
  std::optional<int> gpus;
  bool lacks_gpu_kernel = false;
  // The nodes of its colocation group, and those of their ops that have no GPU kernel.
  std::vector<std::string> members;
  std::vector<std::string> host_only_ops;
  // Of a recurrent layer: layers, input size, units, directions, time and batch.
  std::vector<int64_t> rnn_sizes;
};

// An error where the log has no message that thaw knows. A traceback may repeat one.
StatusOr<std::vector<LoggedError>> ReadTensorFlowLog(std::string_view bytes);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_TENSORFLOW_LOG_H_
