// Decoders for image files. Each gives uint8[height, width, channels] unless it says otherwise, and
// takes 0 channels to mean as many as the file has.
#ifndef THAW_KERNELS_IMAGE_CODECS_H_
#define THAW_KERNELS_IMAGE_CODECS_H_

#include <string_view>

#include "core/bytes.h"
#include "core/limits.h"
#include "core/tensor.h"

namespace thaw::impl {

// A few bytes of header can declare any size, so this comes before each allocation.
inline Status CheckDecodedSize(const Shape& shape, DType dtype = DType::kUint8) {
  constexpr int64_t kMostValues = int64_t{1} << 29;
  THAW_REQUIRE(shape.num_elements() > 0, "the image has shape ", shape, ", which is empty");
  THAW_REQUIRE(shape.num_elements() < kMostValues, "the image has shape ", shape,
               ", which is too large to decode");
  const int64_t bytes = shape.num_elements() * SizeOf(dtype);
  if (bytes <= ValueOf(Limit::kDecompressedSize)) return OkStatus();
  return OverLimit(Limit::kDecompressedSize, Cat("the image unpacks to ", FormatBytes(bytes)));
}

struct JpegOptions {
  int ratio = 1;  // Divides the height and the width.
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  bool recovers_truncated = false;
  float acceptable_fraction = 1;  // Of the rows. Those that are missing are black.
};

StatusOr<Tensor> DecodeJpegFile(std::string_view file, int channels, const JpegOptions& options);
// `dtype` is uint8 or uint16, whose whole range is used.
StatusOr<Tensor> DecodePngFile(std::string_view file, int channels, DType dtype);
StatusOr<Tensor> DecodeBmpFile(std::string_view file, int channels);
// Gives uint8[frames, height, width, 3].
StatusOr<Tensor> DecodeGifFile(std::string_view file, bool all_frames);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_IMAGE_CODECS_H_
