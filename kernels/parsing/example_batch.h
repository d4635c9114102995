// Parsed Example and SequenceExample records, seen one feature name at a time.
#ifndef THAW_KERNELS_PARSING_EXAMPLE_BATCH_H_
#define THAW_KERNELS_PARSING_EXAMPLE_BATCH_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

// The values of one feature in one record, or in one step of it. Points into its batch.
struct FeatureCell {
  // `to` has the cell's dtype and room for it.
  void CopyTo(Tensor& to, int64_t offset) const;

  DType dtype = DType::kInvalid;  // Invalid where the feature is absent.
  int64_t size = 0;
  const void* values = nullptr;  // Numbers, or pointers to strings.
  int64_t place = 0;             // Its offset in the column's grid.
};

// All the cells of one name.
struct FeatureColumn {
  std::string_view key;
  // The shape of the batch; for a feature list, also an axis that holds the longest.
  Shape grid;
  // In order of place. A list that is shorter than the longest leaves places without a cell.
  std::vector<FeatureCell> cells;
  // For a feature list: how many steps each record has, and whether some record lacks the list.
  std::vector<int64_t> steps;
  bool is_missing_somewhere = false;
};

class ExampleBatch {
 public:
  enum class Kind : uint8_t { kExamples, kSequenceExamples };

  ExampleBatch();
  ~ExampleBatch();

  // Call once, with a scalar or a vector of strings.
  Status Parse(const Tensor& serialized, Kind kind);

  // Of an Example's features, or a SequenceExample's context.
  FeatureColumn Features(std::string_view key) const;
  FeatureColumn FeatureLists(std::string_view key) const;

 private:
  struct Records;

  std::unique_ptr<Records> records_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PARSING_EXAMPLE_BATCH_H_
