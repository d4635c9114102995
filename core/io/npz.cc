// An .npz file is a zip archive of .npy files.
#include <zip.h>

#include <deque>
#include <memory>

#include "core/io/file.h"
#include "core/io/npy.h"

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

// Grows with what `read(buffer, size)` really gives, whatever size the archive claims.
template <typename Read>
bool ReadToEnd(const Read& read, std::string& bytes) {
  char block[1 << 16];
  while (const zip_int64_t count = read(block, sizeof(block))) {
    if (count < 0) return false;
    bytes.append(block, count);
  }
  return true;
}

StatusOr<Tensor> ReadMember(zip_t* archive, int64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
      zip_fopen_index(archive, index, 0), zip_fclose);
  if (member == nullptr) return DataLoss(zip_strerror(archive));
  std::string bytes;
  if (!ReadToEnd([&](char* to, size_t size) { return zip_fread(member.get(), to, size); }, bytes)) {
    return DataLoss(zip_file_strerror(member.get()));
  }
  return ParseNpy(bytes);
}

StatusOr<NamedTensors> DecodeNpz(std::string_view bytes) {
  THAW_REQUIRE(!bytes.empty(), "the file is empty");
  THAW_REQUIRE(!bytes.starts_with("\x93NUMPY"), "this is one .npy array, not an .npz archive");
  THAW_REQUIRE(bytes.starts_with("PK"), "this is not an .npz file");
  const ZipSource source = SourceOf(bytes);
  const Archive archive = OpenArchive(source, ZIP_RDONLY);
  if (archive == nullptr) return DataLoss("the archive is truncated or damaged");
  NamedTensors tensors;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* member = zip_get_name(archive.get(), i, 0);
    if (member == nullptr) return DataLoss(zip_strerror(archive.get()));
    std::string_view name = member;
    if (name.ends_with(kMemberSuffix)) name.remove_suffix(kMemberSuffix.size());
    StatusOr<Tensor> tensor = ReadMember(archive.get(), i);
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

  std::string bytes;
  const auto read = [&](char* to, size_t size) { return zip_source_read(source.get(), to, size); };
  if (zip_source_open(source.get()) != 0 || !ReadToEnd(read, bytes)) {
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
