// The fields of a binary message, one at a time.
#ifndef THAW_GRAPH_FORMATS_WIRE_H_
#define THAW_GRAPH_FORMATS_WIRE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/io/byte_reader.h"

namespace thaw::impl {

struct WireField {
  uint64_t number = 0;
  bool has_payload = false;  // It is bytes, a message or a packed list.
  std::string_view payload;
};

// Nothing for bytes that are not a field. `reader.ok()` is then false where they end early.
inline std::optional<WireField> ReadWireField(ByteReader& reader) {
  const uint64_t tag = reader.Varint();
  WireField field{.number = tag >> 3};
  switch (tag & 7) {
    case 0:
      reader.Varint();
      break;
    case 1:
      reader.Bytes(8);
      break;
    case 2:
      field.has_payload = true;
      field.payload = reader.Bytes(reader.Varint());
      break;
    case 5:
      reader.Bytes(4);
      break;
    default:
      return std::nullopt;
  }
  if (!reader.ok() || field.number == 0 || tag > UINT32_MAX) return std::nullopt;
  return field;
}

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_WIRE_H_
