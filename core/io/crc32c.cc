#include "core/io/crc32c.h"

#include <array>

namespace thaw::impl {
namespace {

constexpr int kCrcStep = 16;

// Entry [n][byte] is what `byte` adds to the checksum when n more bytes follow it.
constexpr auto kCrcTables = [] {
  constexpr uint32_t kPolynomial = 0x82f63b78;
  std::array<std::array<uint32_t, 256>, kCrcStep> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * kPolynomial;
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

uint32_t Crc32c(std::string_view bytes, uint32_t crc) {
  crc = ~crc;
  for (; bytes.size() >= kCrcStep; bytes.remove_prefix(kCrcStep)) {
    uint32_t next = 0;
    // The last bytes first: they do not wait for the step before.
#pragma GCC unroll 16
    for (int i = kCrcStep - 1; i >= 0; --i) {
      const uint8_t carried = i < 4 ? crc >> 8 * i : 0;
      next ^= kCrcTables[kCrcStep - 1 - i][static_cast<uint8_t>(bytes[i]) ^ carried];
    }
    crc = next;
  }
  for (const char byte : bytes) crc = crc >> 8 ^ kCrcTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace thaw::impl
