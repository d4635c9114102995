#include "core/mapped_tensors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace thaw::impl {
namespace {

struct MappedFile {
  size_t bytes;
  int descriptor;
  std::string path;
  timespec modified;
};

// A tensor is known for a mapped one by its address, so that views of it are too.
class MappedFiles {
 public:
  static MappedFiles& All() {
    static auto& all = *new MappedFiles;  // Tensors may outlive static destruction.
    return all;
  }

  void Add(const char* start, MappedFile file) {
    const std::lock_guard lock(mutex_);
    files_.emplace(start, std::move(file));
  }

  void Unmap(const char* start) {
    const std::lock_guard lock(mutex_);
    const auto removed = files_.extract(start);
    munmap(const_cast<char*>(start), removed.mapped().bytes);
    close(removed.mapped().descriptor);
  }

  // It lasts as long as the tensor does.
  const MappedFile* Holding(const Tensor& tensor) {
    const char* address = tensor.data<char>();
    const std::lock_guard lock(mutex_);
    auto file = files_.upper_bound(address);
    if (file == files_.begin()) return nullptr;
    --file;
    return address < file->first + file->second.bytes ? &file->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<const char*, MappedFile> files_;
};

}  // namespace

std::shared_ptr<const char> MapFile(int descriptor, std::string path, size_t bytes) {
  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return nullptr;
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (own < 0) {
    munmap(start, bytes);
    return nullptr;
  }
  MappedFiles::All().Add(static_cast<char*>(start), {bytes, own, std::move(path), info.st_mtim});
  return {static_cast<char*>(start), [](const char* mapped) { MappedFiles::All().Unmap(mapped); }};
}

// A page that a neighbour shares comes back by itself when it is read.
void DropPages(std::string_view part) {
  static const size_t page = sysconf(_SC_PAGESIZE);
  if (part.size() < page) return;
  const size_t lead = reinterpret_cast<uintptr_t>(part.data()) % page;
  madvise(const_cast<char*>(part.data()) - lead, part.size() + lead, MADV_DONTNEED);
}

bool IsMapped(const Tensor& tensor) { return MappedFiles::All().Holding(tensor) != nullptr; }

void CheckStillMapped(const Tensor& tensor) {
  const MappedFile* file = MappedFiles::All().Holding(tensor);
  if (file == nullptr) return;
  struct stat info = {};
  if (fstat(file->descriptor, &info) != 0 || static_cast<size_t>(info.st_size) != file->bytes ||
      info.st_mtim.tv_sec != file->modified.tv_sec ||
      info.st_mtim.tv_nsec != file->modified.tv_nsec) {
    throw StatusError(FailedPrecondition(
        "'", file->path, "' has been written to since it was loaded, and its weights are read ",
        "from it for each new request: load it again"));
  }
}

void DropPages(const Tensor& tensor) {
  if (IsMapped(tensor)) DropPages({tensor.data<char>(), tensor.bytes()});
}

Tensor Unmapped(const Tensor& tensor, ThreadPool* pool) {
  if (!IsMapped(tensor)) return tensor;
  CheckStillMapped(tensor);
  Tensor copy(tensor.dtype(), tensor.shape());
  const auto copy_bytes = [&](int64_t done, int64_t end) {
    constexpr int64_t kStep = 2 << 20;  // So that it is never in memory twice.
    for (; done < end; done += kStep) {
      const std::string_view step(tensor.data<char>() + done, std::min(kStep, end - done));
      std::memcpy(copy.data<char>() + done, step.data(), step.size());
      DropPages(step);
    }
  };
  // Most of the time goes into touching fresh memory, which threads can do side by side.
  const auto bytes = static_cast<int64_t>(tensor.bytes());
  pool != nullptr ? pool->ParallelFor(bytes, 0.25, copy_bytes) : copy_bytes(0, bytes);
  return copy;
}

}  // namespace thaw::impl
