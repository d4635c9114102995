#include "api/internal/train.h"

#include "api/internal/exchange.h"
#include "api/internal/open.h"

namespace thaw::impl {

StatusOr<TrainingResult> TrainModel(const Model& model, const TrainingOptions& options,
                                    TrainingData data, const SessionOptions& session_options,
                                    const TrainingConsole& console) {
  return Catching([&]() -> StatusOr<TrainingResult> {
    TrainingHost host{.convert_feed = ConvertFeed};
    THAW_ASSIGN_OR_RETURN(host.registry, CurrentRegistry());
    host.open_session = [&](std::shared_ptr<const SharedModel> extended) {
      return OpenSession(std::move(extended), session_options);
    };
    return RunTraining(model, options, std::move(data), std::move(host), console);
  });
}

}  // namespace thaw::impl
