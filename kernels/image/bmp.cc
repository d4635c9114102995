// Uncompressed BMP files of 8, 24 or 32 bits. As in TensorFlow, 8 bits are a grey level, whatever
// the palette says.
#include <cstdlib>

#include "kernels/image/codecs.h"

namespace thaw::impl {
namespace {

constexpr int64_t kBmpHeaderBytes = 34;  // Up to the last field that matters.

int32_t BmpField(std::string_view file, int offset, int bytes) {
  uint32_t value = 0;
  for (int i = bytes - 1; i >= 0; --i) value = value << 8 | static_cast<uint8_t>(file[offset + i]);
  return static_cast<int32_t>(value);
}

// The file has grey, BGR or BGRA.
void ConvertBmpPixel(const uint8_t* from, int stored, uint8_t* to, int channels) {
  for (int c = 0; c < std::min(channels, 3); ++c) to[c] = from[stored == 1 ? 0 : 2 - c];
  if (channels == 4) to[3] = stored == 4 ? from[3] : 255;
}

}  // namespace

StatusOr<Tensor> DecodeBmpFile(std::string_view file, int channels) {
  THAW_REQUIRE(std::ssize(file) >= kBmpHeaderBytes, "the BMP header is cut short");
  const int64_t start = BmpField(file, 10, 4);
  const int64_t width = BmpField(file, 18, 4);
  const int64_t signed_height = BmpField(file, 22, 4);  // Negative where the top row is first.
  const int bits = BmpField(file, 28, 2);
  const int compression = BmpField(file, 30, 4);
  constexpr int kBitFields = 3;  // Masks, which in practice spell BGRA.
  THAW_REQUIRE(bits == 8 || bits == 24 || bits == 32, "a BMP image of ", bits,
               " bits for each pixel cannot be read");
  THAW_REQUIRE(compression == 0 || compression == kBitFields, "a compressed BMP image (method ",
               compression, ") cannot be read");
  const int stored = bits / 8;
  if (channels == 0) channels = stored;
  THAW_REQUIRE(channels > 1 || stored == 1, "a BMP image in colour cannot be read with 1 channel");
  const int64_t height = std::abs(signed_height);
  THAW_RETURN_IF_ERROR(CheckDecodedSize({height, width, channels}));
  const int64_t row_bytes = (width * stored + 3) / 4 * 4;
  THAW_REQUIRE(start >= 0 && start + (height - 1) * row_bytes + width * stored <= std::ssize(file),
               "the BMP data is cut short");

  Tensor image(DType::kUint8, {height, width, channels});
  auto* to = image.data<uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const int64_t row = signed_height < 0 ? y : height - 1 - y;
    const auto* from = reinterpret_cast<const uint8_t*>(file.data()) + start + row * row_bytes;
    for (int64_t x = 0; x < width; ++x, to += channels) {
      ConvertBmpPixel(from + x * stored, stored, to, channels);
    }
  }
  return image;
}

}  // namespace thaw::impl
