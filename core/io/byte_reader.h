// Takes numbers and runs of bytes off the front of untrusted data.
#ifndef THAW_CORE_IO_BYTE_READER_H_
#define THAW_CORE_IO_BYTE_READER_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace thaw::impl {

static_assert(std::endian::native == std::endian::little, "files are read without swapping");

// Reading past the end gives zeros and clears `ok()`, so one check can follow many reads.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) return Fail();
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  template <typename T>
  T Fixed() {
    T value = 0;
    const std::string_view bytes = Bytes(sizeof(T));
    if (ok_) std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }

  // Seven bits to a byte, lowest first, as in Protocol Buffers.
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = Fixed<uint8_t>();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

 private:
  std::string_view Fail() {
    ok_ = false;
    rest_.remove_prefix(rest_.size());
    return rest_;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_BYTE_READER_H_
