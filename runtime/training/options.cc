#include "runtime/training/options.h"

#include <cmath>

#include "runtime/training/update.h"

namespace thaw::impl {
namespace {

template <typename T>
Status CheckPositive(const std::optional<T>& value, std::string_view what) {
  THAW_REQUIRE(!value || (std::isfinite(*value) && *value > 0), what, " must be positive, not ",
               *value);
  return OkStatus();
}

}  // namespace

Status CheckTrainingOptions(const TrainingOptions& options) {
  THAW_REQUIRE(!options.loss.empty() || !options.train_op.empty(),
               "name a loss to minimise, or a train op of the graph");
  const bool shapes_update = !options.optimizer.empty() || options.learning_rate ||
                             options.clip_norm || !options.only.empty() || options.unfreeze;
  THAW_REQUIRE(options.train_op.empty() || !shapes_update,
               "a train op has its own optimiser, learning rate, clipping and choice of weights; "
               "to set these, give only the loss");
  THAW_RETURN_IF_ERROR(FindUpdateRule(options.optimizer).status());
  const double rate = options.learning_rate.value_or(0);
  THAW_REQUIRE(std::isfinite(rate) && rate >= 0, "the learning rate cannot be ", rate);
  THAW_RETURN_IF_ERROR(CheckPositive(options.clip_norm, "the norm to clip to"));
  THAW_RETURN_IF_ERROR(CheckPositive(options.batch_size, "the batch size"));
  THAW_REQUIRE(options.steps.value_or(0) >= 0, "the number of steps cannot be negative");
  THAW_RETURN_IF_ERROR(CheckPositive(options.validate_every, "the steps between validations"));
  THAW_RETURN_IF_ERROR(CheckPositive(options.save_every, "the steps between saves"));
  THAW_RETURN_IF_ERROR(CheckPositive(options.keep, "the number of checkpoints to keep"));
  THAW_REQUIRE(!options.checkpoint_dir.empty() || (!options.save_every && !options.keep),
               "saving needs a folder for the checkpoints");
  return OkStatus();
}

}  // namespace thaw::impl
