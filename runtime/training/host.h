// What training needs from the layers above it.
#ifndef THAW_RUNTIME_TRAINING_HOST_H_
#define THAW_RUNTIME_TRAINING_HOST_H_

#include <functional>
#include <memory>
#include <string_view>

#include "core/ranks/rank_group.h"
#include "runtime/session.h"

namespace thaw::impl {

// The person who watches a run.
struct TrainingConsole {
  std::function<void(std::string_view line)> note;
  // Writes to a terminal as it is given. Null where there is none; progress then comes as notes.
  std::function<void(std::string_view text)> draw;
  // Asked all the time, also within a step. Once true, it must stay so.
  std::function<bool()> wants_to_stop;
};

// The ops, and the rules that hold for every session and every feed.
struct TrainingHost {
  std::shared_ptr<const Registry> registry;
  SessionOptions session_options;
  StatusOr<std::unique_ptr<Session>> (*open_session)(std::shared_ptr<const SharedModel>,
                                                     SessionOptions) = nullptr;
  StatusOr<Tensor> (*convert_feed)(Tensor value, DType dtype, std::string_view name) = nullptr;
  RankGroup* ranks = nullptr;  // Null for a process that trains alone.
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_HOST_H_
