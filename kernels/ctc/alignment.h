// The lattice of the CTC loss. Device code includes this too.
#ifndef THAW_KERNELS_CTC_ALIGNMENT_H_
#define THAW_KERNELS_CTC_ALIGNMENT_H_

#include <cmath>
#include <cstdint>
#include <limits>

namespace thaw::impl {

inline constexpr double kLogZero = -std::numeric_limits<double>::infinity();

// log(exp(a) + exp(b))
constexpr double LogAdd(double a, double b) {
  const double larger = a < b ? b : a;
  const double smaller = a < b ? a : b;
  return smaller == kLogZero ? larger : larger + std::log1p(std::exp(smaller - larger));
}

// The states of an alignment: the labels, with a blank around each.
struct AlignmentStates {
  constexpr int64_t size() const { return 2 * label_count + 1; }
  constexpr int32_t ClassOf(int64_t state) const {
    return state % 2 == 1 ? labels[state / 2] : blank;
  }

  // The log of the sum of `scores` over the states one frame away from `state`: those that
  // lead to it for a `direction` of -1, and those that it leads to for 1.
  constexpr double SumNeighbours(const double* scores, int64_t state, int direction) const {
    const bool is_label = state % 2 == 1;
    const int64_t far = state + 2 * direction;
    const bool can_skip =
        is_label && Exists(far) && !(merge_repeated && labels[far / 2] == labels[state / 2]);
    const double stay = merge_repeated || !is_label ? scores[state] : kLogZero;
    const double step = Exists(state + direction) ? scores[state + direction] : kLogZero;
    return LogAdd(LogAdd(stay, step), can_skip ? scores[far] : kLogZero);
  }

  // The log probability of reaching `state`, from the frame before's scores or null at the first.
  constexpr double Reach(const double* earlier, int64_t state) const {
    if (earlier != nullptr) return SumNeighbours(earlier, state, -1);
    return state < 2 ? 0 : kLogZero;
  }
  // Likewise of the rest of the alignment after `state`.
  constexpr double Rest(const double* later, int64_t state) const {
    if (later != nullptr) return SumNeighbours(later, state, 1);
    return state >= size() - 2 ? 0 : kLogZero;
  }
  // Of all alignments, from the scores of the last frame.
  constexpr double Total(const double* last) const {
    return LogAdd(last[size() - 1], size() > 1 ? last[size() - 2] : kLogZero);
  }

  constexpr bool Exists(int64_t state) const { return state >= 0 && state < size(); }

  const int32_t* labels;
  int64_t label_count;
  int32_t blank;
  bool merge_repeated;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CTC_ALIGNMENT_H_
