// The keys of slices are encoded so that they sort as their names and numbers do.
#include <bit>

#include "core/io/checkpoint_formats.h"

namespace thaw::impl {
namespace {

void AppendBigEndian(std::string& key, uint64_t value, int bytes) {
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>(value >> 8 * i);
}

// The number of bytes, then the bytes.
void AppendOrderedCount(std::string& key, uint64_t value) {
  const int bytes = (static_cast<int>(std::bit_width(value)) + 7) / 8;
  key += static_cast<char>(bytes);
  AppendBigEndian(key, value, bytes);
}

// Two's complement in n bytes, with the top n bits flipped. No tensor needs more than eight.
void AppendOrderedInteger(std::string& key, int64_t value) {
  const int bits = std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value));
  const int bytes = std::min(bits / 7 + 1, 8);
  AppendBigEndian(key, value ^ ((uint64_t{1} << bytes) - 1) << 7 * bytes, bytes);
}

void AppendOrderedString(std::string& key, std::string_view text) {
  for (const char c : text) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key.append({'\0', '\1'});
}

}  // namespace

StatusOr<StoredSlice> ReadStoredSlice(std::string_view name, const Shape& whole,
                                      const proto::TensorSliceProto& message) {
  const auto outside = [&] { return DataLoss("a slice of '", name, "' is not within ", whole); };
  if (message.extent_size() != whole.rank()) return outside();
  constexpr size_t kLongestName = 4096;  // Each slice's key has a copy of it.
  if (name.size() > kLongestName) return DataLoss("a tensor's name has ", name.size(), " bytes");
  StoredSlice stored;
  AppendOrderedCount(stored.key, 0);
  AppendOrderedString(stored.key, name);
  AppendOrderedCount(stored.key, whole.rank());
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const proto::TensorSliceProto::Extent& extent = message.extent(axis);
    const int64_t length = extent.has_length() ? extent.length() : kUnknown;
    AppendOrderedInteger(stored.key, extent.start());
    AppendOrderedInteger(stored.key, length);
    stored.slice.start.push_back(extent.start());
    stored.slice.shape.push_back(length == kUnknown ? whole[axis] : length);
  }
  if (!stored.slice.FitsIn(whole)) return outside();
  return stored;
}

}  // namespace thaw::impl
