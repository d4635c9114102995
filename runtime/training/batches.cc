#include "runtime/training/batches.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>

#include "absl/strings/numbers.h"

namespace thaw::impl {
namespace {

class CutBatches final : public BatchSource {
 public:
  CutBatches(NamedTensors arrays, int64_t rows, int64_t batch_size)
      : arrays_(std::move(arrays)), rows_(rows), batch_size_(batch_size) {}

  int64_t count() const override { return (rows_ - 1) / batch_size_ + 1; }
  bool ends_short() const override { return count() > 1 && rows_ % batch_size_ != 0; }
  bool is_global() const override { return true; }

  StatusOr<Batch> Get(int64_t index) override {
    const int64_t first = index * batch_size_;
    const int64_t rows = std::min(batch_size_, rows_ - first);
    return Batch{TakeRows(arrays_, first, rows), rows};
  }

 private:
  NamedTensors arrays_;
  int64_t rows_;
  int64_t batch_size_;
};

class WholeBatch final : public BatchSource {
 public:
  explicit WholeBatch(NamedTensors arrays) : arrays_(std::move(arrays)) {}

  int64_t count() const override { return 1; }
  StatusOr<Batch> Get(int64_t /*index*/) override { return Batch{arrays_}; }
  bool is_global() const override { return true; }

 private:
  NamedTensors arrays_;
};

class ListedBatches final : public BatchSource {
 public:
  explicit ListedBatches(std::vector<NamedTensors> batches, std::vector<std::string> labels = {})
      : batches_(std::move(batches)), labels_(std::move(labels)) {}

  int64_t count() const override { return std::ssize(batches_); }
  StatusOr<Batch> Get(int64_t index) override { return Batch{batches_[index]}; }
  std::string Describe(int64_t index) const override {
    return labels_.empty() ? BatchSource::Describe(index) : labels_[index];
  }

  int64_t largest() const override {
    const auto bytes_of = [](const NamedTensors& batch) {
      size_t bytes = 0;
      for (const auto& [name, array] : batch) bytes += array.bytes();
      return bytes;
    };
    return std::ranges::max_element(batches_, {}, bytes_of) - batches_.begin();
  }

 private:
  std::vector<NamedTensors> batches_;
  std::vector<std::string> labels_;
};

// Reads the next file while a step runs, and keeps the first files for later passes.
class FileBatches final : public BatchSource {
 public:
  explicit FileBatches(std::vector<std::string> files)
      : files_(std::move(files)), kept_(files_.size()) {}

  int64_t count() const override { return std::ssize(files_); }
  std::string Describe(int64_t index) const override { return files_[index]; }
  void ExpectStride(int64_t stride) override { stride_ = stride; }

  // By the files' sizes, as reading them all could take minutes.
  int64_t largest() const override {
    const auto size_of = [](const std::string& file) {
      std::error_code error;
      const uintmax_t size = std::filesystem::file_size(file, error);
      return error ? 0 : size;
    };
    return std::ranges::max_element(files_, {}, size_of) - files_.begin();
  }

  StatusOr<Batch> Get(int64_t index) override {
    THAW_ASSIGN_OR_RETURN(NamedTensors arrays, Read(index));
    if (const int64_t next = (index + stride_) % count(); !kept_[next] && next != ahead_index_) {
      ahead_ = std::async(std::launch::async, ReadNpz, std::string_view(files_[next]));
      ahead_index_ = next;
    }
    return Batch{std::move(arrays)};
  }

 private:
  static constexpr size_t kMostKeptBytes = size_t{1} << 30;

  StatusOr<NamedTensors> Read(int64_t index) {
    if (const std::optional<NamedTensors>& kept = kept_[index]) return *kept;
    const bool is_ahead = std::exchange(ahead_index_, -1) == index;
    THAW_ASSIGN_OR_RETURN(NamedTensors arrays, is_ahead ? ahead_.get() : ReadNpz(files_[index]));
    for (const auto& [name, array] : arrays) {
      read_bytes_ += array.bytes();
      if (array.dtype() != DType::kString) continue;
      for (const std::string& text : array.values<std::string>()) read_bytes_ += text.size();
    }
    if (read_bytes_ <= kMostKeptBytes) kept_[index] = arrays;
    return arrays;
  }

  std::vector<std::string> files_;
  std::vector<std::optional<NamedTensors>> kept_;
  size_t read_bytes_ = 0;
  int64_t stride_ = 1;
  int64_t ahead_index_ = -1;
  std::future<StatusOr<NamedTensors>> ahead_;  // Last, as it reads `files_` until it is destroyed.
};

StatusOr<std::unique_ptr<BatchSource>> OpenBatchFolder(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".npz" && !is_hidden) files.push_back(entry.path());
  }
  if (error) return PermissionDenied("cannot list '", folder, "': ", error.message());
  if (files.empty()) return NotFound("the folder '", folder, "' has no .npz file");
  std::ranges::sort(files);
  return std::make_unique<FileBatches>(std::move(files));
}

// Null unless every key is like "step12/x".
std::unique_ptr<BatchSource> BatchesByStepKeys(const NamedTensors& arrays) {
  constexpr std::string_view kPrefix = "step";
  std::map<uint64_t, std::pair<std::string, NamedTensors>> steps;
  for (const auto& [key, array] : arrays) {
    const size_t slash = key.find('/');
    uint64_t number = 0;
    if (!key.starts_with(kPrefix) || slash == std::string::npos ||
        !absl::SimpleAtoi(key.substr(kPrefix.size(), slash - kPrefix.size()), &number)) {
      return nullptr;
    }
    steps[number].first = Cat("the arrays '", key.substr(0, slash + 1), "*'");
    steps[number].second.emplace_back(key.substr(slash + 1), array);
  }
  if (steps.empty()) return nullptr;
  std::vector<NamedTensors> batches;
  std::vector<std::string> labels;
  for (auto& [number, step] : steps) {
    labels.push_back(std::move(step.first));
    batches.push_back(std::move(step.second));
  }
  return std::make_unique<ListedBatches>(std::move(batches), std::move(labels));
}

}  // namespace

StatusOr<std::optional<int64_t>> CountRows(const NamedTensors& arrays) {
  const auto first =
      std::ranges::find_if(arrays, [](const auto& array) { return array.second.rank() > 0; });
  if (first == arrays.end()) return std::nullopt;
  const int64_t rows = first->second.dim(0);
  for (const auto& [name, array] : arrays) {
    THAW_REQUIRE(array.rank() == 0 || array.dim(0) == rows, "'", first->first, "' has ",
                 Count(rows, "row"), ", but '", name, "' has ", array.dim(0));
  }
  THAW_REQUIRE(rows > 0, "the data has no rows");
  return rows;
}

NamedTensors TakeRows(NamedTensors arrays, int64_t first, int64_t count) {
  for (auto& [name, array] : arrays) {
    if (array.rank() == 0) continue;
    Shape shape = array.shape();
    shape[0] = count;
    array = array.View(first * (array.size() / array.dim(0)), std::move(shape));
  }
  return arrays;
}

StatusOr<std::unique_ptr<BatchSource>> CutIntoBatches(NamedTensors arrays,
                                                      std::optional<int64_t> batch_size) {
  if (auto by_steps = BatchesByStepKeys(arrays)) return by_steps;
  if (!batch_size) return std::make_unique<WholeBatch>(std::move(arrays));
  const StatusOr<std::optional<int64_t>> counted = CountRows(arrays);
  THAW_RETURN_IF_ERROR(WithContext(counted.status(), "cannot cut the data into batches"));
  const std::optional<int64_t>& rows = *counted;
  if (!rows) return std::make_unique<WholeBatch>(std::move(arrays));
  return std::make_unique<CutBatches>(std::move(arrays), *rows, *batch_size);
}

StatusOr<std::unique_ptr<BatchSource>> ListBatches(std::vector<NamedTensors> batches) {
  THAW_REQUIRE(!batches.empty(), "the data has no batch");
  return std::make_unique<ListedBatches>(std::move(batches));
}

StatusOr<std::unique_ptr<BatchSource>> OpenBatches(const std::string& path,
                                                   std::optional<int64_t> batch_size) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return OpenBatchFolder(path);
  THAW_ASSIGN_OR_RETURN(NamedTensors arrays, ReadNpz(path));
  return CutIntoBatches(std::move(arrays), batch_size);
}

}  // namespace thaw::impl
