#include "runtime/training/dealer.h"

#include <algorithm>
#include <utility>

#include "runtime/restore_nodes.h"
#include "runtime/training/step_graph.h"

namespace thaw::impl {
namespace {

bool FixesBatchSize(const Model& model, const NamedTensors& batch) {
  const NodeLookup nodes(model.graph.nodes);
  return std::ranges::any_of(batch, [&](const auto& array) {
    const NodeDef* node = nodes.Find(TensorNamed(model, array.first));
    if (node == nullptr || !node->op.starts_with("Placeholder") || !node->attrs.Has("shape")) {
      return false;
    }
    const PartialShape& shape = node->attrs.GetShape("shape");
    return shape.dim(0) != kUnknown;
  });
}

}  // namespace

StatusOr<Batch> ShareOfBatch(const Batch& whole, const RankPlace& place) {
  if (place.size == 1) return whole;
  const StatusOr<std::optional<int64_t>> rows = CountRows(whole.arrays);
  THAW_RETURN_IF_ERROR(WithContext(rows.status(), "cannot split the batch among the ranks"));
  const std::optional<int64_t>& count = *rows;
  if (!count) return whole;
  const auto start_of = [&](int64_t rank) { return (*count * rank + place.size - 1) / place.size; };
  const int64_t own = start_of(place.rank + 1) - start_of(place.rank);
  return Batch{
      TakeRows(whole.arrays, own > 0 ? start_of(place.rank) : 0, std::max<int64_t>(own, 1)), own};
}

StatusOr<Dealer> Dealer::Over(std::unique_ptr<BatchSource> batches, const Model& model,
                              const RankPlace& place, const TrainingConsole& console) {
  Dealer dealer;
  dealer.count_ = batches->count();
  dealer.batches_ = std::move(batches);
  dealer.place_ = place;
  dealer.batches_->ExpectStride(dealer.stride());
  THAW_ASSIGN_OR_RETURN(Batch first, dealer.ForStep(0));
  dealer.sample_ = std::move(first.arrays);
  if (dealer.batches_->ends_short() && FixesBatchSize(model, dealer.sample_)) {
    console.note("the graph takes only whole batches, so the last rows are left out");
    --dealer.count_;
  }
  return dealer;
}

StatusOr<Batch> Dealer::ForStep(int64_t step) {
  THAW_ASSIGN_OR_RETURN(Batch batch, batches_->Get(IndexFor(step)));
  return batches_->is_global() ? ShareOfBatch(batch, place_) : std::move(batch);
}

StatusOr<Batch> Dealer::ForStepOfPass(int64_t step) {
  THAW_ASSIGN_OR_RETURN(Batch batch, ForStep(step));
  if (PositionFor(step) >= count_) batch.weight = 0;
  return batch;
}

}  // namespace thaw::impl
