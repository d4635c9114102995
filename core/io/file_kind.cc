#include "core/io/file_kind.h"

#include <algorithm>

#include "core/io/text_proto.h"
#include "core/text.h"

namespace thaw::impl {
namespace {

using namespace std::string_view_literals;

struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view kUtf16 = "text in UTF-16: save it as UTF-8";

constexpr Magic kMagics[] = {
    {0, kGitLfsMagic, kGitLfsPointer},
    {0, "\x89HDF\r\n",
     "an HDF5 file, as Keras saves: export a SavedModel with `model.export(folder)`"},
    {0, "PK\x03\x04",
     "a zip archive: unpack it, or for a .keras file export a SavedModel with "
     "`model.export(folder)`"},
    {0, "\x1f\x8b", "a gzip archive: unpack it first"},
    {257, "ustar", "a tar archive: unpack it first"},
    {4, "TFL3", "a TensorFlow Lite model: use the graph that it was converted from"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x80\x02", "a Python pickle"},
    {0, "\x80\x03", "a Python pickle"},
    {0, "\x80\x04", "a Python pickle"},
    {0, "\x80\x05", "a Python pickle"},
    {0, "RIFF", "a RIFF file, such as a WAV recording"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
};

// Like a SavedModel, it starts with a version in field 1. That of a SavedModel is 1, and is
// followed by a graph, where ONNX has the short name of its producer or another field.
bool LooksLikeOnnx(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] >= 2 && bytes[1] < 32 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(bytes[2]) != std::string_view::npos;
}

}  // namespace

bool LooksLikeText(std::string_view bytes) {
  constexpr size_t kSample = 4096;
  return std::ranges::none_of(bytes.substr(0, kSample), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

std::optional<std::string_view> DescribeFile(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  if (bytes.ends_with(kTableMagic)) return kCheckpointFile;
  for (const Magic& magic : kMagics) {
    if (bytes.substr(std::min(magic.offset, bytes.size())).starts_with(magic.bytes)) {
      return magic.description;
    }
  }
  if (LooksLikeOnnx(bytes)) return "an ONNX model: use the graph that it was converted from";
  if (!LooksLikeText(bytes)) return std::nullopt;
  const std::string_view text = Trim(SkipByteOrderMark(bytes));
  if (text.empty()) return "empty";
  if (text.starts_with('<')) return "a web page: the download may have failed";
  if (text.starts_with('{')) return "JSON, as Keras and TensorFlow.js write: export a SavedModel";
  return std::nullopt;
}

}  // namespace thaw::impl
