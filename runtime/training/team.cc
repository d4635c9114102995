#include "runtime/training/team.h"

#include <algorithm>
#include <cmath>

#include "core/io/crc32c.h"
#include "runtime/training/fingerprint.h"

namespace thaw::impl {
namespace {

// Such a scalar may choose a branch, which all ranks must then take.
uint32_t ChecksumOfFlags(const NamedTensors& batch) {
  uint32_t sum = 0;
  for (const auto& [name, array] : batch) {
    if (array.rank() == 0 && array.dtype() == DType::kBool && array.scalar<bool>()) {
      sum += Crc32c(name);
    }
  }
  return sum;
}

}  // namespace

StatusOr<std::vector<std::vector<double>>> Team::Gather(const std::vector<double>& own) {
  if (is_alone()) return std::vector<std::vector<double>>{own};
  const Tensor row = Tensor::Vector(own).Reshaped({1, std::ssize(own)});
  THAW_ASSIGN_OR_RETURN(const Tensor all, ranks_->Await(ranks_->StartGather(row)));
  std::vector<std::vector<double>> rows;
  for (int64_t rank = 0; rank < all.dim(0); ++rank) {
    const double* first = all.data<double>() + rank * all.dim(1);
    rows.emplace_back(first, first + all.dim(1));
  }
  return rows;
}

Status Team::CheckSameJob(const Model& model, std::string_view plan) {
  if (is_alone()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const auto rows, Gather({static_cast<double>(FingerprintOf(model)),
                                                 static_cast<double>(Crc32c(plan))}));
  for (size_t rank = 1; rank < rows.size(); ++rank) {
    if (rows[rank][0] != rows[0][0]) {
      return FailedPrecondition("rank ", rank, " loaded a different model than rank 0");
    }
    if (rows[rank][1] != rows[0][1]) {
      return FailedPrecondition("rank ", rank, " has other flags or another amount of data than ",
                                "rank 0. Rank ", place().rank, " has", plan);
    }
  }
  return OkStatus();
}

StatusOr<Team::StepTerms> Team::BeginStep(const Batch& batch, bool wants_to_stop) {
  if (is_alone()) return StepTerms{.stops = wants_to_stop};
  // Where a rank cannot tell its rows, all that have a batch count alike.
  const std::optional<int64_t> count = CountRows(batch.arrays).value_or(std::nullopt);
  const double rows = batch.weight == 0 ? 0 : static_cast<double>(count.value_or(-1));
  THAW_ASSIGN_OR_RETURN(const auto all,
                        Gather({rows, wants_to_stop ? 1.0 : 0.0,
                                static_cast<double>(ChecksumOfFlags(batch.arrays))}));
  const bool all_can_tell = std::ranges::all_of(all, [](const auto& row) { return row[0] >= 0; });
  const auto weight_of = [&](double rows) { return all_can_tell || rows == 0 ? rows : 1; };
  StepTerms terms;
  double total = 0;
  for (size_t rank = 0; rank < all.size(); ++rank) {
    total += weight_of(all[rank][0]);
    terms.stops = terms.stops || all[rank][1] != 0;
    THAW_REQUIRE(all[rank][2] == all[0][2], "the batches of ranks 0 and ", rank,
                 " differ in a boolean scalar, which must be the same within a step");
  }
  terms.share = weight_of(rows) / total;
  return terms;
}

StatusOr<Team::StepOutcome> Team::EndStep(std::optional<double> loss, double share,
                                          bool sent_flaw) {
  if (is_alone()) return StepOutcome{loss};
  const double part = share > 0 ? share * loss.value_or(0) : 0;
  THAW_ASSIGN_OR_RETURN(const auto all, Gather({part, sent_flaw ? 1.0 : 0.0}));
  StepOutcome outcome;
  double mean = 0;
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    mean += all[rank][0];
    if (!outcome.flawed_rank && (!std::isfinite(all[rank][0]) || all[rank][1] != 0)) {
      outcome.flawed_rank = rank;
    }
  }
  if (loss) outcome.loss = mean;
  return outcome;
}

StatusOr<std::vector<double>> Team::Sum(std::vector<double> values) {
  THAW_ASSIGN_OR_RETURN(const auto all, Gather(values));
  std::ranges::fill(values, 0);
  for (const std::vector<double>& row : all) {
    std::ranges::transform(values, row, values.begin(), std::plus());
  }
  return values;
}

}  // namespace thaw::impl
