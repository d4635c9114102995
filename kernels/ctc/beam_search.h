#ifndef THAW_KERNELS_CTC_BEAM_SEARCH_H_
#define THAW_KERNELS_CTC_BEAM_SEARCH_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/ctc/logits.h"

namespace thaw::impl {

struct Transcript {
  std::vector<int64_t> labels;
  double score = 0;
};

// CTC prefix beam search over one sequence. The last class is the blank.
class BeamSearch {
 public:
  explicit BeamSearch(int64_t width);

  void Step(std::span<const double> log_probabilities);
  // At most `count` prefixes, best first, scored by their log probability.
  std::vector<Transcript> Best(int64_t count) const;

 private:
  // The log probability of the paths that spell a prefix, by what they end in.
  struct Score {
    double total = kLogZero;
    double blank = kLogZero;
    double label = kLogZero;
  };
  // A node of the tree of all prefixes that were ever in the beam.
  struct Prefix {
    bool is_in_beam() const { return now.total != kLogZero; }

    int32_t label = -1;
    int32_t parent = -1;
    int32_t first_child = -1;
    int32_t next_sibling = -1;
    Score before;
    Score now;
  };

  auto IsBetter() const {
    return [this](int32_t a, int32_t b) { return prefixes_[a].now.total > prefixes_[b].now.total; };
  }
  double ScoreToBeat() const;
  static double ScoreOfExtending(const Prefix& prefix, int32_t label);
  void Advance(Prefix& prefix, std::span<const double> log_probabilities);
  void Extend(int32_t parent, std::span<const double> log_probabilities);
  void Admit(int32_t index);

  int64_t width_;
  std::vector<Prefix> prefixes_;
  std::vector<int32_t> beam_;      // A heap, with the worst in front.
  std::vector<int32_t> children_;  // Scratch: by label.
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CTC_BEAM_SEARCH_H_
