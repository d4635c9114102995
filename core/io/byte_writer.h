// Appends the numbers that ByteReader reads.
#ifndef THAW_CORE_IO_BYTE_WRITER_H_
#define THAW_CORE_IO_BYTE_WRITER_H_

#include <cstdint>
#include <string>

namespace thaw::impl {

inline void AppendVarint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

inline void AppendFixed32(std::string& bytes, uint32_t value) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
}

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_BYTE_WRITER_H_
