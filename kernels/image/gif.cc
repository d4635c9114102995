#include <gif_lib.h>

#include <cstring>
#include <memory>
#include <vector>

#include "kernels/image/codecs.h"

namespace thaw::impl {
namespace {

struct GifCloser {
  void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
};

struct GifFrame {
  int64_t top = 0;
  int64_t left = 0;
  Tensor indices;  // uint8[height, width]
  std::vector<GifColorType> colors;
  int transparent_index = NO_TRANSPARENT_COLOR;
};

int ReadGifBytes(GifFileType* gif, GifByteType* to, int wanted) {
  auto& unread = *static_cast<std::string_view*>(gif->UserData);
  const size_t count = unread.copy(reinterpret_cast<char*>(to), wanted);
  unread.remove_prefix(count);
  return static_cast<int>(count);
}

Status GifError(int code) {
  const char* message = GifErrorString(code);
  return InvalidArgument("the GIF data is not valid: ", message != nullptr ? message : "unknown");
}

// Of all the extensions, only the one that names the next frame's transparent colour matters.
Status ReadGifExtension(GifFileType* gif, GifFrame& next) {
  int code = 0;
  GifByteType* block = nullptr;
  if (DGifGetExtension(gif, &code, &block) != GIF_OK) return GifError(gif->Error);
  GraphicsControlBlock control;
  if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
      DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
    next.transparent_index = control.TransparentColor;
  }
  while (block != nullptr) {
    if (DGifGetExtensionNext(gif, &block) != GIF_OK) return GifError(gif->Error);
  }
  return OkStatus();
}

Status ReadGifPixels(GifFileType* gif, GifFrame& frame) {
  const GifImageDesc& image = gif->Image;
  const ColorMapObject* map = image.ColorMap != nullptr ? image.ColorMap : gif->SColorMap;
  THAW_REQUIRE(map != nullptr, "a frame of the GIF image has no colour table");
  frame.colors.assign(map->Colors, map->Colors + map->ColorCount);
  frame.top = image.Top;
  frame.left = image.Left;
  frame.indices = Tensor(DType::kUint8, {image.Height, image.Width});
  using Passes = std::vector<std::pair<int, int>>;  // The first row, and the step.
  for (const auto& [first, step] :
       image.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int64_t row = first; row < image.Height; row += step) {
      GifPixelType* line = frame.indices.data<uint8_t>() + row * image.Width;
      if (DGifGetLine(gif, line, image.Width) != GIF_OK) return GifError(gif->Error);
    }
  }
  return OkStatus();
}

// Grows `shape` to hold them. As in TensorFlow, the largest frames set the size of the canvas.
StatusOr<std::vector<GifFrame>> ReadGifFrames(GifFileType* gif, Shape& shape) {
  std::vector<GifFrame> frames;
  GifFrame next;
  while (true) {
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    if (DGifGetRecordType(gif, &record) != GIF_OK) return GifError(gif->Error);
    if (record == TERMINATE_RECORD_TYPE) return frames;
    if (record == EXTENSION_RECORD_TYPE) {
      THAW_RETURN_IF_ERROR(ReadGifExtension(gif, next));
      continue;
    }
    if (DGifGetImageDesc(gif) != GIF_OK) return GifError(gif->Error);
    THAW_RETURN_IF_ERROR(CheckDecodedSize({gif->Image.Height, gif->Image.Width}));
    shape = {shape[0] + 1, std::max<int64_t>(shape[1], gif->Image.Height),
             std::max<int64_t>(shape[2], gif->Image.Width), 3};
    THAW_RETURN_IF_ERROR(CheckDecodedSize(shape));
    THAW_RETURN_IF_ERROR(ReadGifPixels(gif, next));
    frames.push_back(std::exchange(next, {}));
  }
}

Status PaintGifFrame(const GifFrame& frame, Tensor canvas) {
  const int64_t height = std::min(frame.indices.dim(0), canvas.dim(0) - frame.top);
  const int64_t width = std::min(frame.indices.dim(1), canvas.dim(1) - frame.left);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const int index = frame.indices.data<uint8_t>()[y * frame.indices.dim(1) + x];
      if (index == frame.transparent_index) continue;
      THAW_REQUIRE(index < std::ssize(frame.colors), "the GIF image uses colour ", index,
                   ", but has only ", frame.colors.size());
      const int64_t pixel = (frame.top + y) * canvas.dim(1) + frame.left + x;
      std::memcpy(canvas.data<uint8_t>() + 3 * pixel, &frame.colors[index], 3);
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<Tensor> DecodeGifFile(std::string_view file, bool all_frames) {
  int error = 0;
  const std::unique_ptr<GifFileType, GifCloser> gif(DGifOpen(&file, ReadGifBytes, &error));
  if (gif == nullptr) return GifError(error);
  Shape shape = {0, 0, 0, 3};
  THAW_ASSIGN_OR_RETURN(const std::vector<GifFrame> frames, ReadGifFrames(gif.get(), shape));
  THAW_REQUIRE(!frames.empty(), "the GIF image has no frame");
  if (!all_frames) shape[0] = 1;
  Tensor result = Tensor::Zeros(DType::kUint8, shape);
  const int64_t frame_size = shape.Product(1, 4);
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0) CopyElements(result, (i - 1) * frame_size, result, i * frame_size, frame_size);
    THAW_RETURN_IF_ERROR(PaintGifFrame(frames[i], result.Row(i)));
  }
  return result;
}

}  // namespace thaw::impl
