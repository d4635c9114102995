#include <png.h>

#include <bit>
#include <csetjmp>
#include <cstring>

#include "core/convert.h"
#include "kernels/image/codecs.h"

namespace thaw::impl {
namespace {

// Owns libpng's state, and turns its errors into statuses.
class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Status ReadHeader(int channels, bool keeps_16_bits) {
    if (info_ == nullptr) return ResourceExhausted("libpng could not start");
    return Guarded([&] {
      png_set_read_fn(png_, this, ReadBytes);
      // Nothing reads these, and libpng would unpack and keep gigabytes of them.
      static constexpr png_byte kTextChunks[] = "iTXt\0tEXt\0zTXt";
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, kTextChunks, 3);
      png_read_info(png_, info_);
      ConvertTo(channels != 0 ? channels : OwnChannels());
      if (!keeps_16_bits) png_set_strip_16(png_);
      if (keeps_16_bits && std::endian::native == std::endian::little) png_set_swap(png_);
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
  }

  // Both are of what ReadRows writes.
  DType dtype() const {
    return png_get_bit_depth(png_, info_) > 8 ? DType::kUint16 : DType::kUint8;
  }
  Shape shape() const {
    return {png_get_image_height(png_, info_), png_get_image_width(png_, info_),
            png_get_channels(png_, info_)};
  }

  Status ReadRows(Tensor& image) {
    const size_t row_bytes = png_get_rowbytes(png_, info_);
    return Guarded([&] {
      for (int pass = 0; pass < passes_; ++pass) {
        for (int64_t row = 0; row < image.dim(0); ++row) {
          png_read_row(png_, image.data<uint8_t>() + row * row_bytes, nullptr);
        }
      }
      png_read_end(png_, info_);
    });
  }

 private:
  // An error jumps out of `steps`, so they must own nothing.
  template <typename Steps>
  Status Guarded(const Steps& steps) {
    if (setjmp(png_jmpbuf(png_)) != 0)
      return InvalidArgument("the PNG data is not valid: ", error_);
    steps();
    return OkStatus();
  }

  bool HasTransparentColors() const { return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0; }

  int OwnChannels() const {
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE) {
      return png_get_channels(png_, info_);
    }
    return HasTransparentColors() ? 4 : 3;
  }

  void ConvertTo(int channels) {
    const int type = png_get_color_type(png_, info_);
    const int depth = png_get_bit_depth(png_, info_);
    const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
    if (channels % 2 == 1) {
      png_set_strip_alpha(png_);
    } else if (HasTransparentColors()) {
      png_set_tRNS_to_alpha(png_);
    } else if ((type & PNG_COLOR_MASK_ALPHA) == 0) {
      // Below 8 bits this is not opaque, but it is what TensorFlow gives.
      png_set_add_alpha(png_, (1U << depth) - 1, PNG_FILLER_AFTER);
    }
    png_set_packing(png_);
    if (type == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png_);
    if (!has_color && depth < 8) png_set_expand_gray_1_2_4_to_8(png_);
    // The weights of red and green are those of ITU-R BT.601, as in JPEG.
    if (has_color && channels < 3) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!has_color && channels >= 3) png_set_gray_to_rgb(png_);
  }

  static void ReadBytes(png_structp png, png_bytep to, size_t count) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "it is cut short");
    std::memcpy(to, unread.data(), count);
    unread.remove_prefix(count);
  }

  static void OnError(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void OnWarning(png_structp /*png*/, png_const_charp /*message*/) {}

  std::string_view unread_;
  std::string error_;
  png_structp png_;
  png_infop info_;
  int passes_ = 1;
};

}  // namespace

StatusOr<Tensor> DecodePngFile(std::string_view file, int channels, DType dtype) {
  PngReader reader(file);
  THAW_RETURN_IF_ERROR(reader.ReadHeader(channels, dtype == DType::kUint16));
  THAW_RETURN_IF_ERROR(CheckDecodedSize(reader.shape(), dtype));
  Tensor image(reader.dtype(), reader.shape());
  THAW_RETURN_IF_ERROR(reader.ReadRows(image));
  if (image.dtype() == dtype) return image;
  image = Convert(image, dtype);
  for (uint16_t& value : image.values<uint16_t>()) value *= 0x101;
  return image;
}

}  // namespace thaw::impl
