#include "api/internal/train.h"

#include <algorithm>
#include <thread>

#include "api/internal/exchange.h"
#include "api/internal/memory.h"
#include "api/internal/open.h"
#include "runtime/training/dealer.h"

namespace thaw::impl {
namespace {

// Whatever else is wrong with the data is for its own step to report.
Status CheckLargestBatch(const Model& model, const TrainingOptions& options, BatchSource& batches,
                         const TrainingHost& host, const TrainingConsole& console) {
  const int64_t index = batches.largest();
  StatusOr<Batch> batch = batches.Get(index);
  if (batch.ok() && host.ranks != nullptr && batches.is_global()) {
    batch = ShareOfBatch(*batch, host.ranks->place());
  }
  if (!batch.ok() || !CheckTrainingOptions(options).ok()) return OkStatus();
  const Status status =
      CheckTrainingMemory(model, options, batch->arrays, host.session_options, console);
  if (!absl::IsResourceExhausted(status)) return OkStatus();
  return WithContext(status, Cat("the largest batch (", batches.Describe(index), ") does not fit"));
}

// The ranks of one machine divide its cores and its GPUs.
SessionOptions ForRank(SessionOptions options, const RankPlace& place) {
  options.only_gpu = place.rank_on_machine;
  const int cores = static_cast<int>(std::thread::hardware_concurrency()) / place.ranks_on_machine;
  if (options.threads == 0) options.threads = std::clamp(cores, 1, ThreadPool(0).size());
  return options;
}

}  // namespace

StatusOr<TrainingResult> TrainModel(const Model& model, TrainingOptions options, TrainingData data,
                                    const SessionOptions& session_options,
                                    const TrainingConsole& console, RankGroup* ranks) {
  return Catching([&]() -> StatusOr<TrainingResult> {
    options.has_other_ranks = ranks != nullptr;
    TrainingHost host{.session_options = ranks != nullptr ? ForRank(session_options, ranks->place())
                                                          : session_options,
                      .open_session = OpenSession,
                      .convert_feed = ConvertFeed,
                      .ranks = ranks};
    if (data.training != nullptr && !options.skips_memory_check) {
      THAW_RETURN_IF_ERROR(CheckLargestBatch(model, options, *data.training, host, console));
    }
    THAW_ASSIGN_OR_RETURN(host.registry, CurrentRegistry());
    return RunTraining(model, options, std::move(data), std::move(host), console);
  });
}

}  // namespace thaw::impl
