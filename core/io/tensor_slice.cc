#include "core/io/tensor_slice.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace thaw::impl {

bool TensorSlice::FitsIn(const Shape& whole) const {
  if (shape.rank() != whole.rank()) return false;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (start[axis] < 0 || shape[axis] < 0 || whole[axis] < shape[axis]) return false;
    if (start[axis] > whole[axis] - shape[axis]) return false;
  }
  return true;
}

TensorSlice TensorSlice::Intersect(const TensorSlice& other) const {
  TensorSlice both;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t first = std::max(start[axis], other.start[axis]);
    const int64_t last = std::min(start[axis] + shape[axis], other.start[axis] + other.shape[axis]);
    both.start.push_back(first);
    both.shape.push_back(std::max<int64_t>(last - first, 0));
  }
  return both;
}

StatusOr<SliceSpec> ParseSliceSpec(std::string_view text) {
  const Status malformed = InvalidArgument("'", text, "' is not a shape followed by a slice of it");
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ' ', absl::SkipEmpty());
  if (words.size() < 2) return malformed;
  const std::vector<std::string> extents = absl::StrSplit(words.back(), ':');
  if (extents.size() != words.size() - 1) return malformed;
  SliceSpec spec;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    int64_t size = 0;
    if (!absl::SimpleAtoi(words[axis], &size)) return malformed;
    int64_t start = 0;
    int64_t length = size;
    if (extents[axis] != "-") {
      const std::pair<std::string, std::string> extent = absl::StrSplit(extents[axis], ',');
      if (!absl::SimpleAtoi(extent.first, &start) || !absl::SimpleAtoi(extent.second, &length)) {
        return malformed;
      }
    }
    spec.whole.push_back(size);
    spec.slice.start.push_back(start);
    spec.slice.shape.push_back(length);
  }
  if (!spec.slice.FitsIn(spec.whole)) return malformed;
  return spec;
}

void CopyOverlap(const Tensor& from, const TensorSlice& from_slice, Tensor& to,
                 const TensorSlice& to_slice) {
  const TensorSlice both = from_slice.Intersect(to_slice);
  const int rank = both.shape.rank();
  const int64_t size = both.shape.num_elements();
  const int64_t run = rank == 0 ? 1 : both.shape.back();
  const Shape from_strides = from_slice.shape.Strides();
  const Shape to_strides = to_slice.shape.Strides();
  for (int64_t first = 0; first < size; first += run) {
    int64_t from_offset = 0;
    int64_t to_offset = 0;
    int64_t rest = first;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t index = both.start[axis] + rest % both.shape[axis];
      rest /= both.shape[axis];
      from_offset += (index - from_slice.start[axis]) * from_strides[axis];
      to_offset += (index - to_slice.start[axis]) * to_strides[axis];
    }
    CopyElements(from, from_offset, to, to_offset, run);
  }
}

}  // namespace thaw::impl
