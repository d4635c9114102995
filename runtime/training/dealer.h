// Which of the data one rank takes in each step. A process that trains alone takes it all.
#ifndef THAW_RUNTIME_TRAINING_DEALER_H_
#define THAW_RUNTIME_TRAINING_DEALER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "core/ranks/mpi_calls.h"
#include "graph/model.h"
#include "runtime/training/batches.h"
#include "runtime/training/host.h"

namespace thaw::impl {

// The rank's rows of a global batch. With too few to go round, a row that has no weight.
StatusOr<Batch> ShareOfBatch(const Batch& whole, const RankPlace& place);

class Dealer {
 public:
  static StatusOr<Dealer> Over(std::unique_ptr<BatchSource> batches, const Model& model,
                               const RankPlace& place, const TrainingConsole& console);

  int64_t steps_in_pass() const { return (count_ + stride() - 1) / stride(); }
  const NamedTensors& sample() const { return sample_; }

  // Steps count from 0, and the data repeats.
  StatusOr<Batch> ForStep(int64_t step);
  // For a single pass: a batch beyond its end has no weight.
  StatusOr<Batch> ForStepOfPass(int64_t step);
  std::string Describe(int64_t step) const { return batches_->Describe(IndexFor(step)); }

 private:
  // How many batches a step of all the ranks takes.
  int64_t stride() const { return batches_->is_global() ? 1 : place_.size; }
  int64_t PositionFor(int64_t step) const { return step * stride() + place_.rank % stride(); }
  int64_t IndexFor(int64_t step) const { return PositionFor(step % count_) % count_; }

  std::unique_ptr<BatchSource> batches_;
  RankPlace place_;
  int64_t count_ = 0;
  NamedTensors sample_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_DEALER_H_
