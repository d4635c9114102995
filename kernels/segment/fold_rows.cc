#include "kernels/segment/fold_rows.h"

#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "core/widening.h"

namespace thaw::impl {
namespace {

constexpr int64_t kBlockSteps = 1024;

// Embedding tables are far larger than the cache and are read in random order.
constexpr int64_t kPrefetchSteps = 8;
constexpr int64_t kMostPrefetchBytes = 512;
constexpr int64_t kCacheLineBytes = 64;

// Every thread reads all the targets, which narrower rows do not repay.
constexpr int64_t kLeastSharedRowSize = 16;

// The rows of the result that one thread owns.
struct OwnedRows {
  bool contains(int64_t row) const {
    return static_cast<uint64_t>(row - first) < static_cast<uint64_t>(last - first);
  }

  int64_t first;
  int64_t last;
};

void PrefetchRow(const void* row, int64_t bytes) {
  for (int64_t at = 0; at < std::min(bytes, kMostPrefetchBytes); at += kCacheLineBytes) {
    __builtin_prefetch(static_cast<const char*>(row) + at);
  }
}

// Lists the owned steps of a block without a branch, which unsorted targets would defeat.
int ListOwnedSteps(std::span<const int64_t> targets, int64_t first, OwnedRows owned,
                   int64_t* steps) {
  int count = 0;
  for (int64_t step = first; step < std::min(first + kBlockSteps, std::ssize(targets)); ++step) {
    steps[count] = step;
    count += static_cast<int>(owned.contains(targets[step]));
  }
  return count;
}

template <typename T, typename Combine>
void RunSteps(const RowFolding& folding, OwnedRows owned, const T* data, T* result,
              const Combine& combine) {
  const int64_t width = folding.row_size;
  const std::span<const int64_t> targets = folding.targets;
  const int64_t* sources = folding.sources;
  const T* weights = folding.weights.data<T>();
  if (width == 1 && sources == nullptr && weights == nullptr) {
    for (int64_t target : targets) {
      if (owned.contains(target)) result[target] = combine(result[target], *data, T{1});
      ++data;
    }
    return;
  }
  std::array<int64_t, kBlockSteps> steps;
  for (int64_t first = 0; first < std::ssize(targets); first += kBlockSteps) {
    const int count = ListOwnedSteps(targets, first, owned, steps.data());
    for (int at = 0; at < count; ++at) {
      if (sources != nullptr && at + kPrefetchSteps < count) {
        PrefetchRow(data + sources[steps[at + kPrefetchSteps]] * width, width * sizeof(T));
      }
      const int64_t step = steps[at];
      const T* __restrict from = data + (sources != nullptr ? sources[step] : step) * width;
      T* __restrict to = result + targets[step] * width;
      const T weight = weights != nullptr ? weights[step] : T{1};
#pragma GCC unroll 4
      for (int64_t i = 0; i < width; ++i) to[i] = combine(to[i], from[i], weight);
    }
  }
}

template <typename T>
void FoldOwnedRows(const RowFolding& folding, OwnedRows owned, const T* data, T* result) {
  if (folding.initial.has_value()) {
    std::fill(result + owned.first * folding.row_size, result + owned.last * folding.row_size,
              folding.initial.scalar<T>());
  }
  const auto run = [&](const auto& combine) { RunSteps(folding, owned, data, result, combine); };
  if (folding.weights.has_value()) {
    run([](T sum, T x, T weight) { return sum + x * weight; });
  } else if (folding.fold == RowFold::kSum) {
    run([](T sum, T x, T /*weight*/) { return sum + x; });
  } else if (folding.fold == RowFold::kProd) {
    run([](T product, T x, T /*weight*/) { return product * x; });
  } else if constexpr (!kIsComplex<T>) {
    // `x != x` lets a NaN in, and no comparison lets it out again.
    // NOLINTBEGIN(misc-redundant-expression)
    if (folding.fold == RowFold::kMin) {
      run([](T least, T x, T /*weight*/) { return x < least || x != x ? x : least; });
    } else {
      run([](T most, T x, T /*weight*/) { return x > most || x != x ? x : most; });
    }
    // NOLINTEND(misc-redundant-expression)
  }
}

int64_t CountFoldingShares(const RowFolding& folding, const Tensor& result, int threads) {
  if (folding.row_size < kLeastSharedRowSize) return 1;
  const double folded = static_cast<double>(folding.targets.size()) * folding.row_size;
  const double cycles = 0.5 * folded + 0.25 * (folding.initial.has_value() ? result.size() : 0);
  return static_cast<int64_t>(
      std::clamp<double>(cycles / ThreadPool::kLeastSharedCycles, 1, threads));
}

}  // namespace

Status FoldRows(const RowFolding& folding, const Tensor& data, Tensor& result, ThreadPool& pool) {
  if (result.size() == 0) return OkStatus();
  void (*fold_owned)(const RowFolding&, OwnedRows, const Tensor&, Tensor&) = nullptr;
  THAW_RETURN_IF_ERROR(Dispatch<kComputeTypes>(result.dtype(), [&]<typename T>() {
    fold_owned = [](const RowFolding& job, OwnedRows owned, const Tensor& from, Tensor& to) {
      FoldOwnedRows(job, owned, from.data<T>(), to.data<T>());
    };
  }));
  const int64_t rows = result.size() / folding.row_size;
  const int64_t shares = CountFoldingShares(folding, result, pool.size());
  pool.ParallelFor(shares, ThreadPool::kLeastSharedCycles, [&](int64_t begin, int64_t end) {
    fold_owned(folding, {rows * begin / shares, rows * end / shares}, data, result);
  });
  return OkStatus();
}

}  // namespace thaw::impl
