// What the ranks of a run settle among themselves, besides the gradients.
#ifndef THAW_RUNTIME_TRAINING_TEAM_H_
#define THAW_RUNTIME_TRAINING_TEAM_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/ranks/rank_group.h"
#include "graph/model.h"
#include "runtime/training/batches.h"

namespace thaw::impl {

// All ranks call each method that can fail, in the same order. Alone, none waits or fails.
class Team {
 public:
  struct StepTerms {
    double share = 1;  // This rank's part of the global batch.
    bool stops = false;
  };
  struct StepOutcome {
    std::optional<double> loss;      // The mean over the ranks.
    std::optional<int> flawed_rank;  // The first whose loss or gradients were not finite.
  };

  // `ranks` is null for a process that trains alone.
  explicit Team(RankGroup* ranks) : ranks_(ranks) {}

  bool is_alone() const { return ranks_ == nullptr; }
  RankPlace place() const { return is_alone() ? RankPlace() : ranks_->place(); }
  bool leads() const { return place().rank == 0; }
  // Another rank's error, once it has been heard of.
  Status failure() const { return is_alone() ? OkStatus() : ranks_->failure(); }

  // `plan` spells all else that must be the same.
  Status CheckSameJob(const Model& model, std::string_view plan);
  StatusOr<StepTerms> BeginStep(const Batch& batch, bool wants_to_stop);
  StatusOr<StepOutcome> EndStep(std::optional<double> loss, double share, bool sent_flaw);
  // The sums of `values` over the ranks.
  StatusOr<std::vector<double>> Sum(std::vector<double> values);
  // The error of a rank that has failed instead of calling this, if any.
  Status HearReport() { return Sum({0}).status(); }

 private:
  // A row for each rank.
  StatusOr<std::vector<std::vector<double>>> Gather(const std::vector<double>& own);

  RankGroup* ranks_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_TEAM_H_
