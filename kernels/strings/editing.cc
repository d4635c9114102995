// Ops that measure, cut or change the case of each string.
#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "kernels/sparse/elements.h"
#include "kernels/strings/each_string.h"
#include "kernels/strings/encodings.h"
#include "kernels/strings/letter_case.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

bool CountsCharacters(const Attrs& attrs) { return attrs.String("unit") == "UTF8_CHAR"; }

int64_t CountUtf8Characters(std::string_view text) {
  return std::ssize(text) - std::count_if(text.begin(), text.end(), IsUtf8Continuation);
}

// Where each character starts, and then where the text ends.
std::vector<size_t> Utf8Boundaries(std::string_view text) {
  std::vector<size_t> boundaries;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == 0 || !IsUtf8Continuation(text[at])) boundaries.push_back(at);
  }
  boundaries.push_back(text.size());
  return boundaries;
}

Status StringLength(KernelContext& context) {
  const bool in_characters = CountsCharacters(context.attrs());
  return MapStrings<int32_t>(context, [&](const std::string& text, int32_t& length) {
    length = static_cast<int32_t>(in_characters ? CountUtf8Characters(text) : std::ssize(text));
  });
}

Status StringStrip(KernelContext& context) {
  return MapStrings<std::string>(context, [](const std::string& text, std::string& stripped) {
    stripped = std::string(absl::StripAsciiWhitespace(text));
  });
}

template <bool kToUpper>
Status ChangeCase(KernelContext& context) {
  const std::string& encoding = context.attrs().String("encoding");
  THAW_REQUIRE(encoding.empty() || encoding == "utf-8",
               "encoding must be 'utf-8', or empty for ASCII, but is '", encoding, "'");
  return MapStrings<std::string>(context, [&](const std::string& text, std::string& changed) {
    if (encoding.empty() || std::all_of(text.begin(), text.end(), absl::ascii_isascii)) {
      changed = kToUpper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
    } else {
      changed = kToUpper ? Utf8ToUpper(text) : Utf8ToLower(text);
    }
  });
}

// Counts characters where it has their `boundaries`, and otherwise bytes. Returns nothing where
// `position` is outside the text. As in TensorFlow, a negative length takes all the remaining
// bytes, but none of the remaining characters.
std::optional<std::string_view> CutSubstring(std::string_view text, int64_t position,
                                             int64_t length, std::span<const size_t> boundaries) {
  const int64_t size = boundaries.empty() ? std::ssize(text) : std::ssize(boundaries) - 1;
  if (position < -size || position > size) return std::nullopt;
  if (position < 0) position += size;
  if (boundaries.empty()) return text.substr(position, length);
  const int64_t end = position + std::clamp<int64_t>(length, 0, size - position);
  return text.substr(boundaries[position], boundaries[end] - boundaries[position]);
}

// Many pieces may come from one long text, so this neither copies nor scans a text for each.
Status Substr(KernelContext& context) {
  const Shape& places = context.input(1).shape();
  THAW_REQUIRE(places == context.input(2).shape(), "pos and len must have one shape, but have ",
               places, " and ", context.input(2).shape());
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(context.input(0).shape(), places));
  const auto texts = context.input(0).values<std::string>();
  Tensor numbers(DType::kInt64, context.input(0).shape());
  std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + numbers.size(), 0);
  THAW_ASSIGN_OR_RETURN(const Tensor sources, StretchTo(numbers, shape, context.pool()));
  THAW_ASSIGN_OR_RETURN(const Tensor pos, StretchTo(context.input(1), shape, context.pool()));
  THAW_ASSIGN_OR_RETURN(const Tensor len, StretchTo(context.input(2), shape, context.pool()));
  const Indices positions(pos);
  const Indices lengths(len);
  std::vector<std::vector<size_t>> boundaries(texts.size());
  if (CountsCharacters(context.attrs())) {
    std::ranges::transform(texts, boundaries.begin(), Utf8Boundaries);
  }
  auto* pieces = context.Allocate(0, shape).data<std::string>();
  for (int64_t i = 0; i < sources.size(); ++i) {
    const int64_t source = sources.data<int64_t>()[i];
    const std::string& text = texts[source];
    const auto piece = CutSubstring(text, positions[i], lengths[i], boundaries[source]);
    THAW_REQUIRE(piece.has_value(), "pos ", positions[i], " is outside ", QuoteForMessage(text));
    pieces[i] = *piece;
  }
  return OkStatus();
}

}  // namespace

void RegisterStringEditing(Registry& registry) {
  constexpr std::string_view kUnitAttr = "unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'";
  registry.Op("StringLength(input: string) -> (output: int32)")
      .Attrs(kUnitAttr)
      .Shape(SameAsInput)
      .Kernel(StringLength);
  registry.Op("StringStrip(input: string) -> (output: string)")
      .Shape(SameAsInput)
      .Kernel(StringStrip);
  registry.Op("StringLower(input: string) -> (output: string)")
      .Attrs("encoding: string = ''")
      .Shape(SameAsInput)
      .Kernel(ChangeCase<false>);
  registry.Op("StringUpper(input: string) -> (output: string)")
      .Attrs("encoding: string = ''")
      .Shape(SameAsInput)
      .Kernel(ChangeCase<true>);
  registry.Op("Substr(input: string, pos: T, len: T) -> (output: string)")
      .Attrs("T: indices")
      .Attrs(kUnitAttr)
      .Shape(BroadcastShape)
      .Kernel(Substr);
}

}  // namespace thaw::impl
