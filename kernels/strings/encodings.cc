#include "kernels/strings/encodings.h"

#include <utf8proc.h>

#include <array>
#include <utility>

#include "absl/strings/ascii.h"

namespace thaw::impl {
namespace {

constexpr int32_t kByteOrderMark = 0xfeff;
constexpr int32_t kFirstHighSurrogate = 0xd800;
constexpr int32_t kFirstLowSurrogate = 0xdc00;
constexpr int32_t kSurrogateBits = 10;
constexpr int32_t kSurrogateMask = (1 << kSurrogateBits) - 1;
constexpr int32_t kFirstPairedCodePoint = 0x10000;

constexpr std::array<std::pair<std::string_view, TextEncoding>, 11> kTextEncodings = {{
    {"utf8", {TextEncoding::kUtf8}},
    {"utf16", {.kind = TextEncoding::kUtf16, .may_have_mark = true}},
    {"utf16be", {TextEncoding::kUtf16}},
    {"utf16le", {.kind = TextEncoding::kUtf16, .is_little_endian = true}},
    {"utf32", {.kind = TextEncoding::kUtf32, .may_have_mark = true}},
    {"utf32be", {TextEncoding::kUtf32}},
    {"utf32le", {.kind = TextEncoding::kUtf32, .is_little_endian = true}},
    {"ascii", {TextEncoding::kAscii}},
    {"usascii", {TextEncoding::kAscii}},
    {"latin1", {TextEncoding::kLatin1}},
    {"iso88591", {TextEncoding::kLatin1}},
}};

void AppendBigEndian(int32_t unit, int bytes, std::string& text) {
  while (bytes-- > 0) text += static_cast<char>(unit >> (8 * bytes));
}

}  // namespace

StatusOr<TextEncoding> FindTextEncoding(std::string_view name) {
  std::string key;
  for (char c : name) {
    if (absl::ascii_isalnum(c)) key += absl::ascii_tolower(c);
  }
  for (const auto& [known, encoding] : kTextEncodings) {
    if (key == known) return encoding;
  }
  return InvalidArgument("encoding '", name,
                         "' is not one that thaw reads: UTF-8, UTF-16, UTF-32, ASCII or Latin-1");
}

CodePointReader::CodePointReader(std::string_view bytes, TextEncoding encoding)
    : bytes_(bytes), encoding_(encoding) {
  if (!encoding.may_have_mark) return;
  for (bool is_little_endian : {true, false}) {
    encoding_.is_little_endian = is_little_endian;
    if (NextUnit(encoding.kind == TextEncoding::kUtf16 ? 2 : 4) == kByteOrderMark) return;
    position_ = 0;
  }
}

int32_t CodePointReader::Next() {
  if (encoding_.kind == TextEncoding::kUtf8) return NextUtf8();
  if (encoding_.kind == TextEncoding::kUtf16) return NextUtf16();
  const int32_t unit = NextUnit(encoding_.kind == TextEncoding::kUtf32 ? 4 : 1);
  const bool is_valid =
      encoding_.kind == TextEncoding::kAscii ? unit < 0x80 : IsUnicodeScalar(unit);
  return is_valid ? unit : kMalformedCharacter;
}

// utf8proc does not say how many bytes a malformed sequence has.
int32_t CodePointReader::NextUtf8() {
  const auto lead = static_cast<uint8_t>(bytes_[position_++]);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kMalformedCharacter;
  const int continuations = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  // The second byte's range excludes overlong forms, surrogates and what lies past U+10FFFF.
  int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  int32_t code_point = lead & (0x3f >> continuations);
  for (int i = 0; i < continuations; ++i, ++position_, lowest = 0x80, highest = 0xbf) {
    const int byte = done() ? 0 : static_cast<uint8_t>(bytes_[position_]);
    if (byte < lowest || byte > highest) return kMalformedCharacter;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  return code_point;
}

int32_t CodePointReader::NextUtf16() {
  const int32_t high = NextUnit(2);
  if (IsUnicodeScalar(high)) return high;
  if ((high & ~kSurrogateMask) != kFirstHighSurrogate) return kMalformedCharacter;
  const int32_t low = NextUnit(2);
  if ((low & ~kSurrogateMask) != kFirstLowSurrogate) {
    if (low != kMalformedCharacter) position_ -= 2;
    return kMalformedCharacter;
  }
  return kFirstPairedCodePoint +
         ((high & kSurrogateMask) << kSurrogateBits | (low & kSurrogateMask));
}

int32_t CodePointReader::NextUnit(size_t size) {
  const std::string_view bytes = bytes_.substr(position_, size);
  position_ += bytes.size();
  if (bytes.size() < size) return kMalformedCharacter;
  uint32_t unit = 0;
  for (size_t i = 0; i < size; ++i) {
    unit = unit << 8 | static_cast<uint8_t>(bytes[encoding_.is_little_endian ? size - 1 - i : i]);
  }
  return static_cast<int32_t>(unit);
}

bool IsUnicodeScalar(int64_t code_point) {
  return code_point >= 0 && code_point <= 0x10ffff &&
         (code_point < kFirstHighSurrogate || code_point > kFirstLowSurrogate + kSurrogateMask);
}

void AppendCodePoint(int32_t code_point, TextEncoding::Kind kind, std::string& text) {
  if (kind == TextEncoding::kUtf8) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code_point, bytes.data()));
  } else if (kind == TextEncoding::kUtf16 && code_point >= kFirstPairedCodePoint) {
    const int32_t bits = code_point - kFirstPairedCodePoint;
    AppendBigEndian(kFirstHighSurrogate | bits >> kSurrogateBits, 2, text);
    AppendBigEndian(kFirstLowSurrogate | (bits & kSurrogateMask), 2, text);
  } else {
    AppendBigEndian(code_point, kind == TextEncoding::kUtf16 ? 2 : 4, text);
  }
}

}  // namespace thaw::impl
