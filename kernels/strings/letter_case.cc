#include "kernels/strings/letter_case.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "kernels/strings/encodings.h"

namespace thaw::impl {
namespace {

std::vector<int32_t> DecodeWithReplacement(std::string_view text) {
  std::vector<int32_t> code_points;
  for (CodePointReader reader(text); !reader.done();) {
    const int32_t code_point = reader.Next();
    code_points.push_back(code_point == kMalformedCharacter ? kReplacementCharacter : code_point);
  }
  return code_points;
}

bool IsCased(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
         category == UTF8PROC_CATEGORY_LT;
}

// Marks, modifiers and the punctuation that may stand inside a word.
bool IsCaseIgnorable(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view(U"'.:\u00b7\u2018\u2019").find(code_point) !=
             std::u32string_view::npos;
}

template <typename Iterator>
bool StartsWithCasedLetter(Iterator begin, Iterator end) {
  const Iterator first = std::find_if_not(begin, end, IsCaseIgnorable);
  return first != end && IsCased(*first);
}

}  // namespace

// utf8proc maps one code point to one. Lower case has just these two exceptions.
std::string Utf8ToLower(std::string_view text) {
  constexpr int32_t kCapitalDottedI = 0x130;
  constexpr int32_t kCapitalSigma = 0x3a3;
  const std::vector<int32_t> letters = DecodeWithReplacement(text);
  std::string lower;
  for (auto at = letters.begin(); at != letters.end(); ++at) {
    if (*at == kCapitalDottedI) {
      lower += "i\u0307";
    } else if (*at == kCapitalSigma &&
               StartsWithCasedLetter(std::make_reverse_iterator(at), letters.rend()) &&
               !StartsWithCasedLetter(at + 1, letters.end())) {
      lower += "\u03c2";  // The form at the end of a word.
    } else {
      AppendCodePoint(utf8proc_tolower(*at), TextEncoding::kUtf8, lower);
    }
  }
  return lower;
}

// The letters that become several capitals, such as ligatures, are those that fold to several.
std::string Utf8ToUpper(std::string_view text) {
  std::string upper;
  for (int32_t letter : DecodeWithReplacement(text)) {
    std::array<int32_t, 4> parts{};
    utf8proc_ssize_t count =
        utf8proc_decompose_char(letter, parts.data(), parts.size(), UTF8PROC_CASEFOLD, nullptr);
    if (count < 2 || count > std::ssize(parts) ||
        utf8proc_category(letter) == UTF8PROC_CATEGORY_LU) {
      parts[0] = letter;
      count = 1;
    }
    for (int32_t part : std::span(parts).first(count)) {
      AppendCodePoint(utf8proc_toupper(part), TextEncoding::kUtf8, upper);
    }
  }
  return upper;
}

}  // namespace thaw::impl
