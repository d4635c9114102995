// How a device keeps the work of one run, to do it again without the host. On a GPU, a CUDA graph.
#ifndef THAW_CORE_RECORDER_H_
#define THAW_CORE_RECORDER_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "core/tensor.h"

namespace thaw::impl {

// It has memory of its own for all that the run allocated, and knows other tensors by address.
class Recording {
 public:
  virtual ~Recording() = default;

  // The device drops its recordings when it is short of memory, or has too many.
  virtual bool is_dropped() const = 0;
  // False where the captured run left a tensor behind, or freed one that it found.
  virtual bool is_repeatable() const = 0;
  // Takes host tensors like those of AddInput and AddOutput, and waits for the work. False where a
  // deferred check failed. That comes before any variable is written, so the run can start afresh.
  virtual StatusOr<bool> Play(std::span<const Tensor> inputs, std::span<Tensor> outputs) = 0;
};

// For one thread at a time, while nothing else uses the device.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // A rehearsal is an ordinary run that leaves the device the idle memory that a capture will
  // need. No tensor of the run gets the address of an older one. False where memory is too short.
  virtual bool BeginRehearsal() = 0;
  // The bytes that crossed to and from the host. Nothing where the run is too large to record.
  virtual std::optional<size_t> EndRehearsal() = 0;

  // From here on work is kept instead of done, and whatever would wait for it fails.
  virtual Status BeginCapture(size_t crossing_bytes) = 0;
  // These two mark what differs from one play to the next, and throw StatusError.
  virtual Tensor AddInput(const Tensor& on_host) = 0;
  virtual void AddOutput(const Tensor& on_device) = 0;
  // Follows each BeginCapture that succeeded. Where `run` is an error, returns that.
  virtual StatusOr<std::shared_ptr<Recording>> EndCapture(Status run) = 0;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_RECORDER_H_
