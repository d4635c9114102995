#include "core/io/file_kind.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/io/text_file.h"
#include "core/text.h"

namespace thaw::impl {
namespace {

using namespace std::string_view_literals;

struct FileKind {
  std::string_view name;
  std::string_view advice_for_model;
};

struct Magic {
  size_t offset;
  std::string_view bytes;
  FileKind kind;
};

constexpr std::string_view kWebPage =
    "a web page, which a failed download leaves: fetch the file itself";
constexpr std::string_view kUseTheSource = "use the graph that it was converted from";
constexpr FileKind kPickle = {"a Python pickle, which is never loaded"};

constexpr Magic kMagics[] = {
    {0, kGitLfsMagic, {kGitLfsPointer}},
    {0,
     "\x89HDF\r\n",
     {"an HDF5 file", "load it in Keras, and export a SavedModel with `model.export(folder)`"}},
    {0,
     "PK\x03\x04",
     {"a zip archive",
      "unpack it, or for a .keras file export a SavedModel with `model.export(folder)`"}},
    {0, "\x1f\x8b", {"a gzip archive: unpack it first"}},
    {4, "1AY&SY", {"a bzip2 archive: unpack it first"}},
    {0, "\3757zXZ", {"an xz archive: unpack it first"}},
    {0, "\x28\xb5\x2f\xfd", {"a Zstandard archive: unpack it first"}},
    {0, "7z\xbc\xaf", {"a 7-Zip archive: unpack it first"}},
    {0, "Rar!\x1a", {"a RAR archive: unpack it first"}},
    {257, "ustar", {"a tar archive: unpack it first"}},
    {4, "TFL3", {"a TensorFlow Lite model", kUseTheSource}},
    {0, "\x93NUMPY", {"a NumPy array"}},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {8, "WAVE", {"a WAV recording"}},
    {8, "WEBP", {"a WebP image"}},
    {0, "ID3", {"an MP3 recording"}},
    {0, "fLaC", {"a FLAC recording"}},
    {0, "OggS", {"an Ogg recording"}},
    {0, "\x89PNG", {"a PNG image"}},
    {0, "\xff\xd8\xff", {"a JPEG image"}},
};

// Like a SavedModel, it starts with a version in field 1. That of a SavedModel is 1, and is
// followed by a graph, where ONNX has the short name of its producer or another field.
bool LooksLikeOnnx(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] >= 2 && bytes[1] < 32 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(bytes[2]) != std::string_view::npos;
}

std::optional<FileKind> KindOfFile(std::string_view bytes) {
  for (const Magic& magic : kMagics) {
    if (bytes.substr(std::min(magic.offset, bytes.size())).starts_with(magic.bytes)) {
      return magic.kind;
    }
  }
  if (LooksLikeOnnx(bytes)) return FileKind{"an ONNX model", kUseTheSource};
  if (!LooksLikeText(bytes)) return std::nullopt;
  const std::string_view text = Trim(SkipByteOrderMark(bytes));
  if (text.empty()) return FileKind{"empty", kCopyItAgain};
  if (text.starts_with('<')) return FileKind{kWebPage};
  if (!text.starts_with('{')) return std::nullopt;
  return FileKind{"JSON", "if Keras or TensorFlow.js wrote it, export a SavedModel"};
}

}  // namespace

bool LooksLikeText(std::string_view bytes) {
  constexpr size_t kSample = 4096;
  return std::ranges::none_of(bytes.substr(0, kSample), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

std::optional<std::string> DescribeFile(std::string_view bytes, WantedFile wanted) {
  const bool wants_model = wanted == WantedFile::kModel;
  if (bytes.ends_with(kTableMagic))
    return Cat(wants_model ? kCheckpointFile : "part of a checkpoint");
  const std::optional<FileKind> kind = KindOfFile(bytes);
  if (!kind) return std::nullopt;
  if (!wants_model || kind->advice_for_model.empty()) return Cat(kind->name);
  return Cat(kind->name, ": ", kind->advice_for_model);
}

std::string WhatItIsInstead(std::string_view bytes) {
  const std::optional<std::string> description = DescribeFile(bytes, WantedFile::kData);
  return description ? Cat("; it is ", *description) : "";
}

std::optional<std::string_view> DescribeFailedDownload(std::string_view bytes) {
  constexpr size_t kStart = 64;
  if (bytes.starts_with(kGitLfsMagic)) return kGitLfsPointer;
  std::string start(Trim(SkipByteOrderMark(bytes.substr(0, kStart))));
  absl::AsciiStrToLower(&start);
  std::erase_if(start, absl::ascii_isspace);
  // "<html>" alone could be the first word of a vocabulary.
  if (start.starts_with("<!doctypehtml") || start.starts_with("<html><head><")) return kWebPage;
  return std::nullopt;
}

}  // namespace thaw::impl
