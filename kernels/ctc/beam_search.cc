#include "kernels/ctc/beam_search.h"

#include <algorithm>
#include <utility>

#include "core/limits.h"
#include "core/memory_guard.h"

namespace thaw::impl {

BeamSearch::BeamSearch(int64_t width) : width_(width), prefixes_(1), beam_(1, 0) {
  // Without a bound, the beam would grow by a factor of the classes with each frame.
  int64_t bytes = 0;
  if (__builtin_mul_overflow(width, sizeof(Prefix), &bytes) || !IsAllowedTensorSize(bytes)) {
    throw StatusError(OverLimit(Limit::kTensorSize, Cat("a beam_width of ", width, " needs ",
                                                        sizeof(Prefix), " times as many bytes")));
  }
  prefixes_[0].now = {.total = 0, .blank = 0};
}

double BeamSearch::ScoreToBeat() const {
  return std::ssize(beam_) < width_ ? kLogZero : prefixes_[beam_.front()].now.total;
}

// A label repeats only across a blank.
double BeamSearch::ScoreOfExtending(const Prefix& prefix, int32_t label) {
  return label == prefix.label ? prefix.before.blank : prefix.before.total;
}

// The paths that spell the same prefix after this frame, its parent's among them.
void BeamSearch::Advance(Prefix& prefix, std::span<const double> log_probabilities) {
  if (prefix.parent >= 0) {
    const Prefix& parent = prefixes_[prefix.parent];
    if (parent.is_in_beam()) {
      prefix.now.label = LogAdd(prefix.now.label, ScoreOfExtending(parent, prefix.label));
    }
    prefix.now.label += log_probabilities[prefix.label];
  }
  prefix.now.blank = prefix.before.total + log_probabilities.back();
  prefix.now.total = LogAdd(prefix.now.blank, prefix.now.label);
}

void BeamSearch::Admit(int32_t index) {
  if (std::ssize(beam_) == width_) {
    std::pop_heap(beam_.begin(), beam_.end(), IsBetter());
    prefixes_[beam_.back()].now = {};
    beam_.pop_back();
  }
  beam_.push_back(index);
  std::push_heap(beam_.begin(), beam_.end(), IsBetter());
}

// A child gets a node only once it is good enough for the beam.
void BeamSearch::Extend(int32_t parent, std::span<const double> log_probabilities) {
  children_.assign(log_probabilities.size() - 1, -1);
  for (int32_t child = prefixes_[parent].first_child; child >= 0;
       child = prefixes_[child].next_sibling) {
    children_[prefixes_[child].label] = child;
  }
  for (int32_t label = 0; label < std::ssize(children_); ++label) {
    int32_t child = children_[label];
    if (child >= 0 && prefixes_[child].is_in_beam()) continue;
    const double score = log_probabilities[label] + ScoreOfExtending(prefixes_[parent], label);
    if (score <= ScoreToBeat()) {
      if (child >= 0) prefixes_[child].before = {};
      continue;
    }
    if (child < 0) {
      if (!std::in_range<int32_t>(prefixes_.size())) {
        throw StatusError(ResourceExhausted("the beam search has met too many prefixes"));
      }
      child = static_cast<int32_t>(prefixes_.size());
      const int32_t sibling = std::exchange(prefixes_[parent].first_child, child);
      prefixes_.push_back({.label = label, .parent = parent, .next_sibling = sibling});
    }
    prefixes_[child].now = {.total = score, .label = score};
    Admit(child);
  }
}

void BeamSearch::Step(std::span<const double> log_probabilities) {
  std::vector<int32_t> ranked = beam_;
  std::stable_sort(ranked.begin(), ranked.end(), IsBetter());
  for (int32_t index : ranked) prefixes_[index].before = prefixes_[index].now;
  for (int32_t index : ranked) Advance(prefixes_[index], log_probabilities);
  std::make_heap(beam_.begin(), beam_.end(), IsBetter());
  for (int32_t index : ranked) {
    if (prefixes_[index].before.total > ScoreToBeat()) Extend(index, log_probabilities);
  }
}

std::vector<Transcript> BeamSearch::Best(int64_t count) const {
  std::vector<int32_t> ranked = beam_;
  std::stable_sort(ranked.begin(), ranked.end(), IsBetter());
  std::vector<Transcript> best(std::min<int64_t>(count, std::ssize(ranked)));
  for (size_t rank = 0; rank < best.size(); ++rank) {
    best[rank].score = prefixes_[ranked[rank]].now.total;
    for (int32_t at = ranked[rank]; at > 0; at = prefixes_[at].parent) {
      best[rank].labels.push_back(prefixes_[at].label);
    }
    std::reverse(best[rank].labels.begin(), best[rank].labels.end());
  }
  return best;
}

}  // namespace thaw::impl
