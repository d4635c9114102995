// Says what a file is, when it is not what was asked for.
#ifndef THAW_CORE_IO_FILE_KIND_H_
#define THAW_CORE_IO_FILE_KIND_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace thaw::impl {

inline constexpr std::string_view kCheckpointFile =
    "part of a checkpoint, which holds only weights: load the graph (a .meta or .pb file) and "
    "restore the checkpoint into it";
inline constexpr std::string_view kGitLfsPointer =
    "a Git LFS pointer: run `git lfs pull` to fetch the real file";
inline constexpr std::string_view kCopyItAgain = "download or copy it again";

inline constexpr std::string_view kGitLfsMagic = "version https://git-lfs";
// The last bytes of a V1 checkpoint, and of the index of a V2 one.
inline constexpr std::string_view kTableMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

// A checkpoint counts as a model; arrays, recordings and images are data.
enum class WantedFile : uint8_t { kModel, kData };

// What completes "the file is ...", with advice where there is some. Nothing for the
// formats of models, and for bytes that are like nothing known.
std::optional<std::string> DescribeFile(std::string_view bytes, WantedFile wanted);
// "; it is a web page: ...", or nothing, to follow "this is not a WAV file".
std::string WhatItIsInstead(std::string_view bytes);

// For files that may hold anything, such as weights and words: the same for only those kinds that a
// failed download leaves, whose marks are too long to come by chance.
std::optional<std::string_view> DescribeFailedDownload(std::string_view bytes);

// Whether the start of `bytes` is free of control characters.
bool LooksLikeText(std::string_view bytes);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_FILE_KIND_H_
