// Between bytes and Unicode code points.
#ifndef THAW_KERNELS_STRINGS_ENCODINGS_H_
#define THAW_KERNELS_STRINGS_ENCODINGS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

struct TextEncoding {
  enum Kind : uint8_t { kAscii, kLatin1, kUtf8, kUtf16, kUtf32 };

  Kind kind = kUtf8;
  bool is_little_endian = false;
  bool may_have_mark = false;  // A byte order mark at the start then says the order.
};

// Case and punctuation do not matter: "utf8" is "UTF-8".
StatusOr<TextEncoding> FindTextEncoding(std::string_view name);

inline constexpr int32_t kMalformedCharacter = -1;
inline constexpr int32_t kReplacementCharacter = 0xfffd;

class CodePointReader {
 public:
  explicit CodePointReader(std::string_view bytes, TextEncoding encoding = {});

  bool done() const { return position_ == bytes_.size(); }
  size_t position() const { return position_; }
  // The next code point, or kMalformedCharacter once for each longest run of bytes that
  // could have begun one, as the Unicode standard advises. Must not be done().
  int32_t Next();

 private:
  int32_t NextUtf8();
  int32_t NextUtf16();
  // The next `size` bytes as a number, or kMalformedCharacter where the text ends before.
  int32_t NextUnit(size_t size);

  std::string_view bytes_;
  TextEncoding encoding_;
  size_t position_ = 0;
};

// True for the code points that the UTF encodings can hold: all but the surrogates.
bool IsUnicodeScalar(int64_t code_point);

// For a Unicode scalar and one of the UTF kinds. Writes big-endian.
void AppendCodePoint(int32_t code_point, TextEncoding::Kind kind, std::string& text);

inline bool IsUtf8Continuation(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STRINGS_ENCODINGS_H_
