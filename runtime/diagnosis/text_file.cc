#include "runtime/diagnosis/text_file.h"

#include <iconv.h>

#include <cstdint>

#include "core/io/text_proto.h"

namespace thaw::impl {

StatusOr<std::string> DecodeTextFile(std::string_view bytes) {
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) {
    return std::string(SkipByteOrderMark(bytes));
  }
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  THAW_REQUIRE(reinterpret_cast<intptr_t>(converter) != -1,
               "it is UTF-16, which this system cannot convert; save it as UTF-8");
  std::string source(bytes);
  std::string text(2 * bytes.size(), '\0');
  char* from = source.data();
  char* to = text.data();
  size_t unread = source.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  THAW_REQUIRE(unread == 0, "it starts as UTF-16, but byte ", source.size() - unread, " is not");
  text.resize(text.size() - room);
  return text;
}

}  // namespace thaw::impl
