// StringSplit, which cuts at any of some bytes, and StringSplitV2, which cuts at a whole string.
#include <algorithm>
#include <array>
#include <vector>

#include "kernels/sparse/sparse_tensor.h"
#include "kernels/strings/each_string.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

using SplitTokens = std::vector<std::string_view>;

// `split(text, tokens)` appends the tokens of one string, which make one row of the result.
Status SplitEachString(KernelContext& context,
                       absl::FunctionRef<void(std::string_view, SplitTokens&)> split) {
  const Tensor& input = context.input(0);
  THAW_REQUIRE(input.rank() == 1, "input must be a vector, but has shape ", input.shape());
  SplitTokens tokens;
  std::vector<int64_t> counts;
  for (const std::string& text : input.values<std::string>()) {
    const size_t before = tokens.size();
    split(text, tokens);
    counts.push_back(tokens.size() - before);
  }
  auto* index = context.Allocate(0, {std::ssize(tokens), 2}).data<int64_t>();
  int64_t longest = 0;
  for (int64_t row = 0; row < input.size(); ++row) {
    longest = std::max(longest, counts[row]);
    for (int64_t column = 0; column < counts[row]; ++column) {
      *index++ = row;
      *index++ = column;
    }
  }
  std::copy(tokens.begin(), tokens.end(),
            context.Allocate(1, {std::ssize(tokens)}).data<std::string>());
  context.SetOutput(2, FromDims({input.size(), longest}, DType::kInt64));
  return OkStatus();
}

Status StringSplitShape(ShapeContext& context) {
  SetSparseShapes(context, kUnknown, 2);
  return OkStatus();
}

Status StringSplit(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const std::string_view delimiters,
                        StringScalar(context.input(1), "delimiter"));
  if (delimiters.empty()) {
    return SplitEachString(context, [](std::string_view text, SplitTokens& tokens) {
      for (const char& byte : text) tokens.emplace_back(&byte, 1);
    });
  }
  std::array<bool, 256> is_delimiter{};
  for (uint8_t byte : delimiters) is_delimiter[byte] = true;
  const bool skip_empty = context.attrs().Bool("skip_empty");
  return SplitEachString(context, [&](std::string_view text, SplitTokens& tokens) {
    if (text.empty()) return;
    for (size_t start = 0, end = 0; end <= text.size(); ++end) {
      if (end < text.size() && !is_delimiter[static_cast<uint8_t>(text[end])]) continue;
      if (end > start || !skip_empty) tokens.push_back(text.substr(start, end - start));
      start = end + 1;
    }
  });
}

// After `most_cuts`, unless that is negative, the rest is one token, even an empty one.
void SplitAtWhiteSpace(std::string_view text, int64_t most_cuts, SplitTokens& tokens) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  };
  for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
    skip_spaces();
    if (text.empty()) return;
    text.remove_prefix(tokens.emplace_back(text.substr(0, text.find_first_of(kSpaces))).size());
    skip_spaces();
  }
  tokens.push_back(text);
}

void SplitAtSeparator(std::string_view text, std::string_view separator, int64_t most_cuts,
                      SplitTokens& tokens) {
  for (int64_t cuts = 0; cuts != most_cuts; ++cuts) {
    const size_t end = text.find(separator);
    if (end == std::string_view::npos) break;
    tokens.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  tokens.push_back(text);
}

Status StringSplitV2(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const std::string_view separator, StringScalar(context.input(1), "sep"));
  const int64_t most_cuts = context.attrs().Int("maxsplit");
  return SplitEachString(context, [&](std::string_view text, SplitTokens& tokens) {
    if (separator.empty()) {
      SplitAtWhiteSpace(text, most_cuts, tokens);
    } else {
      SplitAtSeparator(text, separator, most_cuts, tokens);
    }
  });
}

}  // namespace

void RegisterStringSplitting(Registry& registry) {
  registry
      .Op("StringSplit(input: string, delimiter: string) -> "
          "(indices: int64, values: string, shape: int64)")
      .Attrs("skip_empty: bool = true")
      .Shape(StringSplitShape)
      .Kernel(StringSplit);
  registry
      .Op("StringSplitV2(input: string, sep: string) -> "
          "(indices: int64, values: string, shape: int64)")
      .Attrs("maxsplit: int = -1")
      .Shape(StringSplitShape)
      .Kernel(StringSplitV2);
}

}  // namespace thaw::impl
