#include "api/internal/train.h"

#include "api/internal/exchange.h"
#include "api/internal/memory.h"
#include "api/internal/open.h"

namespace thaw::impl {
namespace {

// Whatever else is wrong with the data is for its own step to report.
Status CheckLargestBatch(const Model& model, const TrainingOptions& options, BatchSource& batches,
                         const SessionOptions& session_options, const TrainingConsole& console) {
  const int64_t index = batches.largest();
  const StatusOr<Batch> batch = batches.Get(index);
  if (!batch.ok() || !CheckTrainingOptions(options).ok()) return OkStatus();
  const Status status =
      CheckTrainingMemory(model, options, batch->arrays, session_options, console);
  if (!absl::IsResourceExhausted(status)) return OkStatus();
  return WithContext(status, Cat("the largest batch (", batches.Describe(index), ") does not fit"));
}

}  // namespace

StatusOr<TrainingResult> TrainModel(const Model& model, const TrainingOptions& options,
                                    TrainingData data, const SessionOptions& session_options,
                                    const TrainingConsole& console) {
  return Catching([&]() -> StatusOr<TrainingResult> {
    if (data.training != nullptr && !options.skips_memory_check) {
      THAW_RETURN_IF_ERROR(
          CheckLargestBatch(model, options, *data.training, session_options, console));
    }
    TrainingHost host{.convert_feed = ConvertFeed};
    THAW_ASSIGN_OR_RETURN(host.registry, CurrentRegistry());
    host.open_session = [&](std::shared_ptr<const SharedModel> extended) {
      return OpenSession(std::move(extended), session_options);
    };
    return RunTraining(model, options, std::move(data), std::move(host), console);
  });
}

}  // namespace thaw::impl
