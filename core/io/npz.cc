// An .npz file is a zip archive of .npy files.
#include <zip.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "core/bytes.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/io/npy.h"
#include "core/limits.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

ZipSource SourceOf(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  if (source == nullptr) throw std::bad_alloc();
  return source;
}

// Null where `source` is not an archive.
Archive OpenArchive(const ZipSource& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (archive != nullptr) zip_source_keep(source.get());  // Both own it now.
  return archive;
}

// The sizes that the members claim, which reading then holds them to.
StatusOr<std::vector<int64_t>> MemberSizes(zip_t* archive, size_t file_bytes) {
  constexpr uint64_t kAbsurd = uint64_t{1} << 56;
  std::vector<int64_t> sizes;
  uint64_t total = 0;
  for (int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    zip_stat_t member;
    if (zip_stat_index(archive, i, 0, &member) != 0) return DataLoss(zip_strerror(archive));
    sizes.push_back(std::min<uint64_t>(member.size, kAbsurd));
    total = std::min(total + sizes.back(), kAbsurd);
  }
  // An archive that is not compressed may be of any size.
  if (total <= file_bytes || total <= ValueOf(Limit::kDecompressedSize)) return sizes;
  return OverLimit(Limit::kDecompressedSize, Cat("the archive unpacks to ", FormatBytes(total)));
}

StatusOr<Tensor> ReadMember(zip_t* archive, int64_t index, int64_t size) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
      zip_fopen_index(archive, index, 0), zip_fclose);
  if (member == nullptr) return DataLoss(zip_strerror(archive));
  // A tensor, so that it counts as memory. The checksum is checked by asking for a byte too many.
  Tensor bytes(DType::kUint8, {size + 1});
  int64_t done = 0;
  while (const int64_t count =
             zip_fread(member.get(), bytes.data<char>() + done, size + 1 - done)) {
    if (count < 0) return DataLoss(zip_file_strerror(member.get()));
    done += count;
    if (done > size) return DataLoss("it is longer than the archive says");
  }
  return ParseNpy({bytes.data<char>(), static_cast<size_t>(done)});
}

StatusOr<NamedTensors> DecodeNpz(std::string_view bytes) {
  THAW_REQUIRE(!bytes.empty(), "the file is empty");
  THAW_REQUIRE(!bytes.starts_with("\x93NUMPY"), "this is one .npy array, not an .npz archive");
  THAW_REQUIRE(bytes.starts_with("PK"), "this is not an .npz file", WhatItIsInstead(bytes));
  const ZipSource source = SourceOf(bytes);
  const Archive archive = OpenArchive(source, ZIP_RDONLY);
  if (archive == nullptr) return DataLoss("the archive is truncated or damaged");
  THAW_ASSIGN_OR_RETURN(const std::vector<int64_t> sizes, MemberSizes(archive.get(), bytes.size()));
  NamedTensors tensors;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const char* member = zip_get_name(archive.get(), i, 0);
    if (member == nullptr) return DataLoss(zip_strerror(archive.get()));
    std::string_view name = member;
    if (name.ends_with(kMemberSuffix)) name.remove_suffix(kMemberSuffix.size());
    StatusOr<Tensor> tensor = ReadMember(archive.get(), i, sizes[i]);
    if (!tensor.ok()) return WithContext(tensor.status(), Cat("array '", name, "'"));
    tensors.emplace_back(name, *std::move(tensor));
  }
  return tensors;
}

// `bytes` must last until the archive is closed.
Status AddMember(zip_t* archive, std::string_view name, std::string_view bytes) {
  ZipSource source = SourceOf(bytes);
  const zip_int64_t index =
      zip_file_add(archive, Cat(name, kMemberSuffix).c_str(), source.get(), ZIP_FL_ENC_GUESS);
  THAW_REQUIRE(index >= 0, zip_strerror(archive));
  std::ignore = source.release();
  zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  return OkStatus();
}

StatusOr<std::string> EncodeNpz(const NamedTensors& tensors) {
  // libzip writes nothing for an empty archive, where NumPy wants its closing record.
  if (tensors.empty()) return std::string("PK\x05\x06").append(18, '\0');
  const ZipSource source = SourceOf({});
  std::deque<std::string> members;
  Archive archive = OpenArchive(source, ZIP_TRUNCATE);
  if (archive == nullptr) throw std::bad_alloc();
  for (const auto& [name, tensor] : tensors) {
    StatusOr<std::string> member = SerializeNpy(tensor);
    const Status added =
        member.ok() ? AddMember(archive.get(), name, members.emplace_back(*std::move(member)))
                    : member.status();
    if (!added.ok()) return WithContext(added, Cat("array '", name, "'"));
  }
  if (zip_close(archive.get()) != 0) return Internal(zip_strerror(archive.get()));
  std::ignore = archive.release();
  members.clear();

  zip_stat_t whole;
  if (zip_source_stat(source.get(), &whole) != 0) return Internal("cannot measure the archive");
  std::string bytes(whole.size, '\0');
  if (zip_source_open(source.get()) != 0 ||
      zip_source_read(source.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    return Internal("cannot read back the archive");
  }
  return bytes;
}

}  // namespace

StatusOr<NamedTensors> ParseNpz(std::string_view bytes) {
  return Catching([&] { return DecodeNpz(bytes); });
}

StatusOr<NamedTensors> ReadNpz(std::string_view path) {
  return ParseFile(path, [](const FileBytes& file) { return DecodeNpz(file.view()); });
}

StatusOr<std::string> SerializeNpz(const NamedTensors& tensors) {
  return Catching([&] { return EncodeNpz(tensors); });
}

Status WriteNpz(std::string_view path, const NamedTensors& tensors) {
  THAW_ASSIGN_OR_RETURN(const std::string bytes, SerializeNpz(tensors));
  return WriteFileAtomically(path, bytes);
}

}  // namespace thaw::impl
