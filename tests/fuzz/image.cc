// BMP files, and the code around the libraries for GIF, JPEG and PNG. The last byte of an input
// chooses the options.
#include "kernels/image/codecs.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {
namespace {

StatusOr<Tensor> DecodeAnyImage(std::string_view file, uint8_t options) {
  const int channels = std::array{0, 1, 3, 4}[options & 3];
  const bool flag = (options & 4) != 0;
  if (file.starts_with("BM")) return DecodeBmpFile(file, channels);
  if (file.starts_with("GIF")) return DecodeGifFile(file, flag);
  if (file.starts_with("\x89")) {
    return DecodePngFile(file, channels, flag ? DType::kUint16 : DType::kUint8);
  }
  return DecodeJpegFile(file, channels,
                        {.ratio = 1 << (options >> 3 & 3),
                         .recovers_truncated = flag,
                         .acceptable_fraction = flag ? 0.0F : 1.0F});
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string_view file = bytes.substr(0, bytes.size() - 1);
  DemandNoInternalError(Catching([&] { return DecodeAnyImage(file, bytes.back()); }).status());
}

}  // namespace thaw::impl
