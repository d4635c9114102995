#include <csetjmp>
#include <cstdio>

// jpeglib.h needs FILE to be declared first.
#include <jpeglib.h>

#include "kernels/image/codecs.h"

namespace thaw::impl {
namespace {

// Owns libjpeg's state, and turns its fatal errors into statuses.
class JpegReader {
 public:
  JpegReader(std::string_view file, bool recovers_truncated) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.output_message = [](j_common_ptr /*info*/) {};
    errors_.error_exit = [](j_common_ptr info) {
      std::longjmp(static_cast<JpegReader*>(info->client_data)->on_error_, 1);
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      if (static_cast<JpegReader*>(info->client_data)->HasTooManyScans())
        info->err->error_exit(info);
    };
    source_.next_input_byte = reinterpret_cast<const JOCTET*>(file.data());
    source_.bytes_in_buffer = file.size();
    source_.init_source = source_.term_source = [](j_decompress_ptr /*info*/) {};
    source_.fill_input_buffer = recovers_truncated ? InventEnd : Suspend;
    source_.skip_input_data = Skip;
    source_.resync_to_restart = jpeg_resync_to_restart;
  }
  JpegReader(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  const jpeg_decompress_struct& info() const { return info_; }

  // Works out the size of the output.
  Status ReadHeader(int channels, const JpegOptions& options) {
    return Guarded([&] {
      jpeg_create_decompress(&info_);
      info_.src = &source_;
      info_.progress = &progress_;
      if (jpeg_read_header(&info_, TRUE) != JPEG_HEADER_OK) return false;
      const bool is_gray = channels == 1 || (channels == 0 && info_.num_components == 1);
      const bool is_ink = info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK;
      info_.out_color_space = is_gray ? JCS_GRAYSCALE : is_ink ? JCS_CMYK : JCS_RGB;
      info_.do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
      info_.dct_method = options.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
      info_.scale_num = 1;
      info_.scale_denom = options.ratio;
      jpeg_calc_output_dimensions(&info_);
      return true;
    });
  }

  // Stops early where the file does.
  Status ReadRows(uint8_t* pixels) {
    return Guarded([&] {
      if (jpeg_start_decompress(&info_) == FALSE) return false;
      const size_t row_size = size_t{info_.output_width} * info_.output_components;
      while (info_.output_scanline < info_.output_height) {
        JSAMPROW row = pixels + info_.output_scanline * row_size;
        if (jpeg_read_scanlines(&info_, &row, 1) == 0) break;
      }
      return true;
    });
  }

 private:
  // Encoders write about ten. Each may take a few bytes, and is a pass over the whole image.
  static constexpr int kMostScans = 500;

  bool HasTooManyScans() const { return info_.input_scan_number > kMostScans; }

  // An error jumps out of `steps`, so they must own nothing. They return false for want of data.
  template <typename Steps>
  Status Guarded(const Steps& steps) {
    if (setjmp(on_error_) != 0) {
      THAW_REQUIRE(!HasTooManyScans(), "the JPEG image has more than ", kMostScans, " scans");
      char message[JMSG_LENGTH_MAX];
      errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message);
      return InvalidArgument("the JPEG data is not valid: ", std::string_view(message));
    }
    THAW_REQUIRE(steps(), "the JPEG data is cut short");
    return OkStatus();
  }

  static boolean Suspend(j_decompress_ptr /*info*/) { return FALSE; }

  static boolean InventEnd(j_decompress_ptr info) {
    static constexpr JOCTET kEndMarker[] = {0xff, JPEG_EOI};
    info->src->next_input_byte = kEndMarker;
    info->src->bytes_in_buffer = sizeof(kEndMarker);
    return TRUE;
  }

  static void Skip(j_decompress_ptr info, long count) {  // NOLINT(google-runtime-int)
    const auto skipped = std::clamp<int64_t>(count, 0, info->src->bytes_in_buffer);
    info->src->next_input_byte += skipped;
    info->src->bytes_in_buffer -= skipped;
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_error_{};
};

// Adobe's files store the inks inverted. Rows from `rows` on stay black.
Tensor InksToRgb(const Tensor& inks, int64_t rows, bool is_inverted) {
  Tensor rgb = Tensor::Zeros(DType::kUint8, {inks.dim(0), inks.dim(1), 3});
  const auto light = [&](int64_t i) {
    return is_inverted ? inks.data<uint8_t>()[i] : 255 - inks.data<uint8_t>()[i];
  };
  for (int64_t pixel = 0; pixel < rows * inks.dim(1); ++pixel) {
    for (int c = 0; c < 3; ++c) {
      rgb.data<uint8_t>()[3 * pixel + c] = light(4 * pixel + c) * light(4 * pixel + 3) / 255;
    }
  }
  return rgb;
}

}  // namespace

StatusOr<Tensor> DecodeJpegFile(std::string_view file, int channels, const JpegOptions& options) {
  THAW_REQUIRE(channels == 0 || channels == 1 || channels == 3, "a JPEG image cannot be read with ",
               channels, " channels");
  JpegReader reader(file, options.recovers_truncated);
  THAW_RETURN_IF_ERROR(reader.ReadHeader(channels, options));
  const jpeg_decompress_struct& info = reader.info();
  // A progressive image is held at full size while it is decoded, whatever the ratio.
  THAW_RETURN_IF_ERROR(
      CheckDecodedSize({info.image_height, info.image_width, info.num_components}));
  const Shape shape = {info.output_height, info.output_width, info.output_components};
  THAW_RETURN_IF_ERROR(CheckDecodedSize(shape));
  Tensor image(DType::kUint8, shape);
  THAW_RETURN_IF_ERROR(reader.ReadRows(image.data<uint8_t>()));
  const int64_t rows = info.output_scanline;
  THAW_REQUIRE(
      rows == shape[0] || static_cast<float>(rows) / shape[0] >= options.acceptable_fraction,
      "the JPEG data is cut short after ", rows, " of ", Count(shape[0], "row"));
  if (info.out_color_space == JCS_CMYK) return InksToRgb(image, rows, info.saw_Adobe_marker != 0);
  const int64_t decoded = rows * shape[1] * shape[2];
  ZeroElements(image, decoded, image.size() - decoded);
  return image;
}

}  // namespace thaw::impl
