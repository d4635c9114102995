#include "core/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "core/mapped_tensors.h"

namespace thaw::impl {
namespace {

StatusOr<FileBytes> ReadStream(int descriptor, std::string_view path) {
  std::string bytes;
  char block[1 << 14];
  while (const ssize_t count = read(descriptor, block, sizeof(block))) {
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count > 0) bytes.append(block, count);
  }
  return FileBytes::FromMemory(std::move(bytes));
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.remove_prefix(count);
  }
  return bytes.empty();
}

// Some file systems have no such thing, and say so with EINVAL.
bool SyncToDisk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

}  // namespace

Status SystemError(std::string_view action, std::string_view path) {
  const int number = errno;
  return {absl::ErrnoToStatusCode(number),
          Cat("cannot ", action, " '", path, "': ", std::generic_category().message(number))};
}

StatusOr<FileBytes> FileBytes::Open(std::string_view path) {
  THAW_REQUIRE(path.find('\0') == std::string_view::npos, "a file name holds a NUL byte");
  const int descriptor = open(std::string(path).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError("open", path);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return SystemError("open", path);
  if (S_ISDIR(info.st_mode)) return FailedPrecondition("'", path, "' is a folder, not a file");
  THAW_REQUIRE(S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode), "'", path,
               "' is a device, not a file");

  const size_t size = info.st_size;
  const std::shared_ptr<const char> start = MapFile(descriptor, std::string(path), size);
  if (start == nullptr) return ReadStream(descriptor, path);  // A pipe, or an empty file.
  FileBytes file;
  file.owner_ = start;
  file.view_ = {start.get(), size};
  file.is_mapped_ = true;
  return file;
}

StatusOr<FileBytes> FileBytes::OpenRegular(std::string_view path) {
  std::error_code error;
  THAW_REQUIRE(!std::filesystem::is_fifo(path, error), "'", path, "' is a pipe, not a file");
  return Open(path);
}

FileBytes FileBytes::FromMemory(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  FileBytes file;
  file.view_ = *owner;
  file.owner_ = std::move(owner);
  return file;
}

void FileBytes::CopyOut(std::string_view part, void* destination) const {
  constexpr size_t kStep = 4 << 20;
  for (size_t done = 0; done < part.size(); done += kStep) {
    const std::string_view step = part.substr(done, kStep);
    std::memcpy(static_cast<char*>(destination) + done, step.data(), step.size());
    if (is_mapped_) DropPages(step);
  }
}

bool WriteNewFile(const std::string& path, std::span<const std::string_view> parts,
                  unsigned permissions) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  if (descriptor < 0) return false;
  const auto write = [descriptor](std::string_view part) { return WriteAll(descriptor, part); };
  const bool is_written = std::ranges::all_of(parts, write) && SyncToDisk(descriptor);
  if (close(descriptor) == 0 && is_written) return true;
  const int number = errno;
  unlink(path.c_str());
  errno = number;
  return false;
}

bool RenameDurably(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return false;
  const std::filesystem::path folder = std::filesystem::path(to).parent_path() / ".";
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return true;  // A folder that may be written but not read.
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  return SyncToDisk(descriptor);
}

Status WriteFileAtomically(std::string_view path, std::string_view bytes) {
  namespace fs = std::filesystem;
  THAW_REQUIRE(path.find('\0') == std::string_view::npos, "a file name holds a NUL byte");
  std::error_code error;
  if (fs::is_other(path, error)) {  // Renaming would replace the pipe or the device itself.
    const int descriptor = open(std::string(path).c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return SystemError("write", path);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    return WriteAll(descriptor, bytes) ? OkStatus() : SystemError("write", path);
  }
  fs::path target = fs::canonical(path, error);  // A link stays a link.
  if (error) target = path;

  // Not the process id, which a container hands out again after a kill has left such a file.
  std::random_device random;
  const fs::path temporary = target.parent_path() / Cat(".thaw-", random(), "-", random());
  struct stat old = {};  // A private file stays private.
  const unsigned permissions = stat(target.c_str(), &old) == 0 ? old.st_mode & 0666 : 0666;
  if (WriteNewFile(temporary, {&bytes, 1}, permissions) && RenameDurably(temporary, target))
    return OkStatus();
  Status failure = SystemError("write", path);
  unlink(temporary.c_str());
  return failure;
}

}  // namespace thaw::impl
