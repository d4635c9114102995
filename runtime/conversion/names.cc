#include "runtime/conversion/names.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/text.h"

namespace thaw::impl {
namespace {

std::string PlainWord(const std::string& part) {
  static const std::map<std::string, std::string> synonyms = {{"weights", "kernel"},
                                                              {"weight", "kernel"},
                                                              {"matrix", "kernel"},
                                                              {"w", "kernel"},
                                                              {"biases", "bias"},
                                                              {"b", "bias"},
                                                              {"birnn", "bidirectionalrnn"},
                                                              {"embeddings", "embedding"}};
  // The first LSTMCell numbered the shards of its matrices, even where there was one.
  if (part == "W_0") return "kernel";
  if (part == "W_P_0") return "projection/kernel";
  std::string word = absl::AsciiStrToLower(part);
  std::erase(word, '_');
  const auto synonym = synonyms.find(word);
  return synonym == synonyms.end() ? word : synonym->second;
}

TimeDirection DirectionIn(std::string_view name) {
  TimeDirection direction = TimeDirection::kUnstated;
  const std::vector<std::string> pieces =
      absl::StrSplit(absl::AsciiStrToLower(std::string(name)), absl::ByAnyChar("/_-0123456789"));
  for (const std::string& piece : pieces) {
    if (piece == "fw" || piece == "fwd" || piece == "forward") direction = TimeDirection::kForward;
    if (piece == "bw" || piece == "bwd" || piece == "backward")
      direction = TimeDirection::kBackward;
  }
  return direction;
}

// "basiclstmcell" and "grucell2" are, for "lstm" and "gru".
bool IsCellClass(std::string_view word, std::string_view kind) {
  word = word.substr(0, word.find_last_not_of("0123456789") + 1);
  return word.find(kind) != std::string_view::npos &&
         (word.ends_with("cell") || word.ends_with("wrapper"));
}

}  // namespace

PlainName PlainName::OfVariable(std::string_view name) {
  std::vector<std::string> parts = absl::StrSplit(std::string(name), '/', absl::SkipEmpty());
  if (parts.size() >= 2 && parts.end()[-2] == "Linear" &&
      (parts.back() == "Matrix" || parts.back() == "Bias")) {
    parts.erase(parts.end() - 2);
  }
  std::ranges::transform(parts, parts.begin(), PlainWord);
  return {absl::StrSplit(Join(parts, "/"), '/', absl::SkipEmpty()), DirectionIn(name)};
}

PlainName PlainName::OfCell(std::string_view scope) {
  static const std::set<std::string> wrappers = {"rnn", "while", "multirnncell", "bidirectionalrnn",
                                                 "stackbidirectionalrnn"};
  PlainName name = OfVariable(scope);
  std::erase_if(name.words, [](const std::string& word) {
    return wrappers.contains(word) || IsCellClass(word, "lstm") || IsCellClass(word, "gru");
  });
  return name;
}

std::string_view ScopeOf(std::string_view name) {
  const size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string InScope(std::string_view scope, std::string_view name) {
  return Cat(scope, scope.empty() || name.empty() ? "" : "/", name);
}

std::vector<int64_t> NumbersIn(std::string_view text) {
  std::vector<int64_t> numbers;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if(at, end, absl::ascii_isdigit)) != end;) {
    at = std::from_chars(at, end, numbers.emplace_back()).ptr;
  }
  return numbers;
}

bool IsLstmScope(std::string_view scope) {
  const PlainName name = PlainName::OfVariable(scope);
  return !name.words.empty() && IsCellClass(name.words.back(), "lstm");
}

bool OnlyAddsScopes(const PlainName& a, const PlainName& b) {
  if (a.words.size() > b.words.size()) return OnlyAddsScopes(b, a);
  size_t found = 0;
  for (const std::string& word : b.words) found += found < a.words.size() && word == a.words[found];
  return found == a.words.size();
}

int Likeness(const PlainName& a, const PlainName& b, int least_suffix) {
  if (a.words == b.words) return kSameName;
  if (a.direction != b.direction) return 0;
  const int shorter = std::min(a.words.size(), b.words.size());
  int suffix = 0;
  while (suffix < shorter && a.words.rbegin()[suffix] == b.words.rbegin()[suffix]) ++suffix;
  if (suffix >= least_suffix - 1 && OnlyAddsScopes(a, b)) return shorter;
  if (suffix < least_suffix) return 0;
  int prefix = 0;
  while (prefix + suffix < shorter && a.words[prefix] == b.words[prefix]) ++prefix;
  const auto own_numbers = [&](const PlainName& name) {
    return NumbersIn(Join(std::span(name.words.begin() + prefix, name.words.end() - suffix), "/"));
  };
  // "layer_2" is another layer than "layer_1", not a new name for it.
  const std::vector<int64_t> ours = own_numbers(a);
  const std::vector<int64_t> theirs = own_numbers(b);
  return ours.empty() || theirs.empty() || ours == theirs ? prefix + suffix : 0;
}

std::vector<Pairing> PairByScore(int targets, int sources,
                                 absl::FunctionRef<int(int target, int source)> score) {
  struct Best {
    int score = 0;
    int count = 0;
  };
  std::vector<Pairing> pairings(targets);
  std::vector<int> of_target(targets, 0);
  std::vector<Best> of_source(sources);
  for (int target = 0; target < targets; ++target) {
    for (int source = 0; source < sources; ++source) {
      const int value = score(target, source);
      if (value <= 0) continue;
      if (value > of_source[source].score) of_source[source] = {value, 0};
      of_source[source].count += value == of_source[source].score;
      if (value > of_target[target]) pairings[target].best.clear();
      of_target[target] = std::max(of_target[target], value);
      if (value == of_target[target]) pairings[target].best.push_back(source);
    }
  }
  for (int target = 0; target < targets; ++target) {
    if (pairings[target].best.size() != 1) continue;
    const Best& rival = of_source[pairings[target].best[0]];
    pairings[target].is_paired = rival.score == of_target[target] && rival.count == 1;
  }
  return pairings;
}

}  // namespace thaw::impl
