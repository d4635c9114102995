#include "core/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace thaw::impl {
namespace {

// Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = std::exchange(row[0], i + 1);
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = absl::ascii_tolower(a[i]) == absl::ascii_tolower(b[j]);
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

// True for "logits" in "tower/logits" and for "dense" in "dense/BiasAdd".
bool DiffersByScope(std::string_view name, std::string_view candidate) {
  if (candidate.size() <= name.size()) return false;
  return (candidate.ends_with(name) && candidate[candidate.size() - name.size() - 1] == '/') ||
         (candidate.starts_with(name) && candidate[name.size()] == '/');
}

}  // namespace

void AppendReal(std::string& text, double value) { absl::StrAppend(&text, value); }

void TextPiece::AppendChars(std::string& text, const void* value) {
  text += static_cast<const char*>(value);
}

std::string CatPieces(std::initializer_list<TextPiece> pieces) {
  std::string text;
  for (const TextPiece& piece : pieces) piece.AppendTo(text);
  return text;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

std::string Count(int64_t count, std::string_view noun) {
  return Cat(count, " ", noun, count == 1 ? "" : "s");
}

std::vector<std::string> NearNames(std::string_view name, std::span<const std::string_view> known) {
  constexpr size_t kMostNames = 3;
  const size_t limit = std::clamp<size_t>((name.size() + 2) / 3, 1, 4);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (std::string_view candidate : known) {
    const size_t gap =
        std::max(name.size(), candidate.size()) - std::min(name.size(), candidate.size());
    const size_t distance = gap <= limit ? EditDistance(name, candidate) : gap;
    if (distance <= limit) {
      near.emplace_back(distance, candidate);
    } else if (DiffersByScope(name, candidate)) {
      near.emplace_back(limit + gap, candidate);
    }
  }
  std::sort(near.begin(), near.end());
  near.erase(std::unique(near.begin(), near.end()), near.end());
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(near.size(), kMostNames); ++i) names.emplace_back(near[i].second);
  return names;
}

std::string DidYouMean(std::string_view name, std::span<const std::string_view> known) {
  const std::vector<std::string> near = NearNames(name, known);
  return near.empty() ? "" : Cat(" Did you mean '", Join(near, "' or '"), "'?");
}

}  // namespace thaw::impl
