#include "runtime/training/numerics_watch.h"

#include "runtime/monitoring/replay_files.h"
#include "runtime/training/checkpoint_folder.h"

namespace thaw::impl {

Status NumericsWatch::CheckOptions() const {
  if (options_.save_replay.empty()) return OkStatus();
  THAW_REQUIRE(trainer_.numerics() != nullptr, "saving a replay needs the check of numerics");
  return CheckReplayFolder(options_.save_replay);
}

void NumericsWatch::NoteMasked() {
  if (trainer_.numerics() == nullptr) return;
  std::vector<Origin> fresh;
  for (const Origin& origin : trainer_.numerics()->report().masked) {
    if (noted_.insert(origin.node).second) fresh.push_back(origin);
  }
  for (const std::string& note : MaskedNotes(fresh))
    console_.note(Cat("step ", trainer_.steps_done(), ": ", note));
}

std::optional<NumericsReport> NumericsWatch::Failure() const {
  const NumericsCheck* check = trainer_.numerics();
  if (check == nullptr || !check->report().origin) return std::nullopt;
  return check->report();
}

Status NumericsWatch::WithReplay(const Status& failure) {
  if (options_.save_replay.empty() || !trainer_.numerics()->report().is_training) return failure;
  return WithReplayCommand(failure, SaveReplay());
}

// The replay resumes from the state before the step, with its batch as all the data.
StatusOr<std::string> NumericsWatch::SaveReplay() {
  NumericsCheck::Evidence evidence =
      trainer_.numerics()->evidence().value_or(NumericsCheck::Evidence());
  std::erase_if(evidence.feeds,
                [&](const auto& feed) { return feed.first == trainer_.graph().step_feed; });
  THAW_ASSIGN_OR_RETURN(const std::string feeds, SaveEvidence(evidence, options_.save_replay));
  THAW_ASSIGN_OR_RETURN(const CheckpointFolder folder,
                        CheckpointFolder::Open(options_.save_replay));
  const std::string prefix = folder.PrefixFor(trainer_.steps_done());
  THAW_RETURN_IF_ERROR(trainer_.Save(prefix));
  return Cat(options_.command, UpdateFlags(options_), " --check-numerics --data ", ShellWord(feeds),
             " --checkpoint-dir ", ShellWord(options_.save_replay), " --steps ",
             trainer_.steps_done() + 1);
}

}  // namespace thaw::impl
