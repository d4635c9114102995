// What the names of variables and layers say about which of them belong together.
#ifndef THAW_RUNTIME_CONVERSION_NAMES_H_
#define THAW_RUNTIME_CONVERSION_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace thaw::impl {

enum class TimeDirection { kUnstated, kForward, kBackward };

// A name without the spellings that changed between versions of TensorFlow:
// "RNN/BasicLSTMCell/Linear/Matrix" has the words "rnn", "basiclstmcell" and "kernel".
struct PlainName {
  static PlainName OfVariable(std::string_view name);
  // Also leaves out the scopes that wrappers and classes of cells add.
  static PlainName OfCell(std::string_view scope);

  std::vector<std::string> words;
  TimeDirection direction = TimeDirection::kUnstated;
};

// "a/b" for "a/b/c", and nothing for "c".
std::string_view ScopeOf(std::string_view name);
std::string InScope(std::string_view scope, std::string_view name);
std::vector<int64_t> NumbersIn(std::string_view text);
// Whether the innermost scope is one that a class of LSTM cells makes.
bool IsLstmScope(std::string_view scope);

inline constexpr int kSameName = 1 << 20;

// kSameName, or the number of words that the names share where scopes were added, removed or
// replaced. They must end in `least_suffix` equal words for the last. Zero for unrelated names.
int Likeness(const PlainName& a, const PlainName& b, int least_suffix);
// Whether the one name has all the words of the other, so that no scope was replaced.
bool OnlyAddsScopes(const PlainName& a, const PlainName& b);

// For each target, the sources with the highest positive score. A target is paired only where it
// has one such source, and that source has no other target as good.
struct Pairing {
  std::vector<int> best;
  bool is_paired = false;
};
std::vector<Pairing> PairByScore(int targets, int sources,
                                 absl::FunctionRef<int(int target, int source)> score);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_NAMES_H_
