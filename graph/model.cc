#include "graph/model.h"

#include <charconv>

namespace thaw::impl {

TensorName TensorName::Parse(std::string_view text) {
  if (text.starts_with('^')) return {.node = text.substr(1), .is_control = true};
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos) {
    int port = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, port);
    if (parsed.ec == std::errc() && parsed.ptr == end && port >= 0) {
      return {.node = text.substr(0, colon), .port = port};
    }
  }
  return {.node = text};
}

}  // namespace thaw::impl
