#include "runtime/training/options.h"

#include <array>
#include <charconv>
#include <cmath>

#include "runtime/monitoring/replay_files.h"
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

std::string UpdateFlags(const TrainingOptions& options) {
  std::string flags;
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) flags += Cat(" ", flag, " ", ShellWord(value));
  };
  const auto exactly = [](std::optional<double> number) {
    std::array<char, 32> text{};
    if (number) std::to_chars(text.data(), text.data() + text.size() - 1, *number);
    return std::string(text.data());
  };
  add("--loss", options.loss);
  add("--train-op", options.train_op);
  add("--optimizer", options.optimizer);
  add("--learning-rate", exactly(options.learning_rate));
  add("--clip-norm", exactly(options.clip_norm));
  for (const std::string& pattern : options.only) add("--only", pattern);
  return options.unfreeze ? flags + " --unfreeze" : flags;
}

}  // namespace thaw::impl
