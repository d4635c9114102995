// The checksum of checkpoints: CRC-32 with Castagnoli's polynomial.
#ifndef THAW_CORE_IO_CRC32C_H_
#define THAW_CORE_IO_CRC32C_H_

#include <bit>
#include <cstdint>
#include <string_view>

namespace thaw::impl {

// `crc` is the checksum of the bytes that came before.
uint32_t Crc32c(std::string_view bytes, uint32_t crc = 0);

// Files store this instead, because data that holds its own CRC has a poor one.
inline uint32_t MaskCrc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_CRC32C_H_
