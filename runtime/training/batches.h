// The data of a run, as numbered batches. Each is the same whenever it is asked for.
#ifndef THAW_RUNTIME_TRAINING_BATCHES_H_
#define THAW_RUNTIME_TRAINING_BATCHES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/io/npy.h"

namespace thaw::impl {

struct Batch {
  NamedTensors arrays;
  int64_t weight = 1;  // In a mean over batches: the number of rows, where that is known.
};

class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual int64_t count() const = 0;  // At least 1.
  virtual StatusOr<Batch> Get(int64_t index) = 0;
  virtual std::string Describe(int64_t index) const { return Cat("batch ", index); }
  virtual int64_t largest() const { return 0; }  // The index of the batch with the most bytes.
  // True where the last batch has fewer rows than the others.
  virtual bool ends_short() const { return false; }
  // True where each batch is for all ranks together, and false where each takes one.
  virtual bool is_global() const { return false; }
  // Says how far apart the batches that are asked for will be.
  virtual void ExpectStride(int64_t /*stride*/) {}
};

// The length of the first axis, on which all but the scalars must agree. None for only scalars.
StatusOr<std::optional<int64_t>> CountRows(const NamedTensors& arrays);
// Views of some of those rows, with the scalars.
NamedTensors TakeRows(NamedTensors arrays, int64_t first, int64_t count);

// Cuts `arrays` along their first axis; each scalar goes to every batch. With no `batch_size`
// they are one batch. Keys such as "step0/x" and "step1/x" name their batches, which are not cut.
StatusOr<std::unique_ptr<BatchSource>> CutIntoBatches(NamedTensors arrays,
                                                      std::optional<int64_t> batch_size);

StatusOr<std::unique_ptr<BatchSource>> ListBatches(std::vector<NamedTensors> batches);

// One .npz file to cut, or a folder with one for each batch, in the order of their names.
StatusOr<std::unique_ptr<BatchSource>> OpenBatches(const std::string& path,
                                                   std::optional<int64_t> batch_size);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_BATCHES_H_
