// From tensors to the bytes of a checkpoint. checkpoint_install.cc puts those on the disk.
#include "core/io/checkpoint_writer.h"

#include <deque>
#include <limits>

#include "core/io/byte_writer.h"
#include "core/io/checkpoint_formats.h"
#include "core/io/crc32c.h"
#include "core/io/tensor_proto.h"

namespace thaw::impl {
namespace {

using PartsByKey = std::map<std::string, std::vector<const SavedTensor*>>;

const Shape& WholeShapeOf(const SavedTensor& part) {
  return part.spec ? part.spec->whole : part.value.shape();
}

TensorSlice SliceOf(const SavedTensor& part) {
  return part.spec ? part.spec->slice : TensorSlice::Whole(part.value.shape());
}

Status CheckSavedTensor(const SavedTensor& part, const std::vector<const SavedTensor*>& others) {
  const DType dtype = part.value.dtype();
  THAW_REQUIRE(!part.key.empty() && part.key[0] != '\0', "a checkpoint cannot hold that key");
  if (!kPlain.contains(dtype) && dtype != DType::kString) {
    return Unimplemented("a value of dtype ", dtype, " cannot be saved");
  }
  const TensorSlice slice = SliceOf(part);
  THAW_REQUIRE(slice.shape == part.value.shape() && slice.FitsIn(WholeShapeOf(part)),
               "the value is ", part.value, ", but its slice has shape ", slice.shape);
  for (const SavedTensor* other : others) {
    THAW_REQUIRE(part.spec && other->spec, "it is given twice");
    THAW_REQUIRE(other->value.dtype() == dtype && other->spec->whole == part.spec->whole,
                 "its slices differ in dtype, or in the shape of the whole");
    THAW_REQUIRE(other->spec->slice.Intersect(slice).shape.num_elements() == 0,
                 "its slices overlap");
  }
  return OkStatus();
}

StatusOr<PartsByKey> GroupByKey(const std::vector<SavedTensor>& tensors) {
  PartsByKey groups;
  for (const SavedTensor& part : tensors) {
    const Status status = CheckSavedTensor(part, groups[part.key]);
    if (!status.ok()) return WithContext(status, Cat("cannot save '", part.key, "'"));
    groups[part.key].push_back(&part);
  }
  return groups;
}

// Fills in `message`, and returns the key that the slice's elements go under.
StatusOr<std::string> DescribeSlice(const SavedTensor& part, proto::TensorSliceProto& message) {
  const TensorSlice slice = SliceOf(part);
  const Shape& whole = WholeShapeOf(part);
  for (int axis = 0; axis < whole.rank(); ++axis) {
    proto::TensorSliceProto::Extent& extent = *message.add_extent();
    extent.set_start(slice.start[axis]);
    if (slice.shape[axis] != whole[axis]) extent.set_length(slice.shape[axis]);
  }
  THAW_ASSIGN_OR_RETURN(StoredSlice stored, ReadStoredSlice(part.key, whole, message));
  return std::move(stored.key);
}

// A data shard, as views of the tensors that it holds.
class V2Shard {
 public:
  const std::vector<std::string_view>& parts() const { return parts_; }

  // Returns the tensor's record for the index.
  std::string Add(const Tensor& tensor) {
    uint32_t crc = 0;
    if (tensor.dtype() == DType::kString) {
      parts_.push_back(strings_.emplace_back(EncodeStrings(tensor, crc)));
    } else {
      crc = Crc32c(parts_.emplace_back(tensor.data<char>(), tensor.bytes()));
    }
    proto::BundleEntryProto record;
    record.set_dtype(DTypeToProto(tensor.dtype()));
    ShapeToProto(tensor.shape(), *record.mutable_shape());
    record.set_offset(size_);
    record.set_size(parts_.back().size());
    record.set_crc32c(MaskCrc(crc));
    size_ += record.size();
    return record.SerializeAsString();
  }

 private:
  // The lengths, their checksum, then the bytes. Both checksums take a length as four bytes.
  static std::string EncodeStrings(const Tensor& tensor, uint32_t& crc) {
    std::string bytes;
    std::string fixed_lengths;
    for (const std::string& text : tensor.values<std::string>()) {
      AppendVarint(bytes, text.size());
      AppendFixed32(fixed_lengths, text.size());
    }
    crc = Crc32c(fixed_lengths);
    const size_t after_lengths = bytes.size();
    AppendFixed32(bytes, MaskCrc(crc));
    for (const std::string& text : tensor.values<std::string>()) bytes += text;
    crc = Crc32c(std::string_view(bytes).substr(after_lengths), crc);
    return bytes;
  }

  std::vector<std::string_view> parts_;
  std::deque<std::string> strings_;
  int64_t size_ = 0;
};

// The record of one slice in a V1 checkpoint.
StatusOr<std::string> V1Record(const SavedTensor& part, const proto::TensorSliceProto& slice) {
  // A message holds 2 GB, and a listed integer takes up to 10 bytes.
  constexpr int64_t kMostElements = std::numeric_limits<int>::max() / 16;
  THAW_REQUIRE(part.value.size() <= kMostElements, "'", part.key, "' is ", part.value,
               ", which is too large for a V1 checkpoint");
  proto::SavedTensorSlices record;
  proto::SavedTensorSlices::Data& data = *record.mutable_data();
  data.set_name(part.key);
  *data.mutable_slice() = slice;
  ListElements(part.value, *data.mutable_data());
  THAW_REQUIRE(record.ByteSizeLong() <= std::numeric_limits<int>::max(), "the strings of '",
               part.key, "' are too long for a V1 checkpoint");
  return record.SerializeAsString();
}

}  // namespace

Status ReadSavedTensors(std::string_view path, const FileAccess& access,
                        std::vector<SavedTensor>& tensors) {
  THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::OpenWithin(path, access));
  for (const auto& [key, entry] : checkpoint.entries()) {
    for (const Checkpoint::Piece& piece : entry.pieces) {
      SavedTensor& saved = tensors.emplace_back(SavedTensor{key});
      THAW_ASSIGN_OR_RETURN(saved.value, piece.read());
      if (piece.slice.shape != entry.shape) saved.spec = {entry.shape, piece.slice};
    }
  }
  return OkStatus();
}

Status WriteCheckpoint(std::string_view prefix, const std::map<std::string, Tensor>& tensors) {
  std::vector<SavedTensor> whole;
  whole.reserve(tensors.size());
  for (const auto& [key, value] : tensors) whole.push_back({key, value});
  return WriteSlicedCheckpoint(prefix, whole);
}

Status WriteSlicedCheckpoint(std::string_view prefix, const std::vector<SavedTensor>& tensors) {
  THAW_ASSIGN_OR_RETURN(const PartsByKey groups, GroupByKey(tensors));
  V2Shard shard;
  SortedTable::Records records;
  for (const auto& [key, parts] : groups) {
    const SavedTensor& first = *parts[0];
    if (first.value.shape() == WholeShapeOf(first)) {
      records[key] = shard.Add(first.value);
      continue;
    }
    proto::BundleEntryProto record;
    record.set_dtype(DTypeToProto(first.value.dtype()));
    ShapeToProto(WholeShapeOf(first), *record.mutable_shape());
    for (const SavedTensor* part : parts) {
      THAW_ASSIGN_OR_RETURN(const std::string slice_key,
                            DescribeSlice(*part, *record.add_slices()));
      records[slice_key] = shard.Add(part->value);
    }
    records[key] = record.SerializeAsString();
  }
  return InstallV2Checkpoint(std::string(prefix), shard.parts(), std::move(records));
}

Status WriteV1Checkpoint(std::string_view path, const std::vector<SavedTensor>& tensors) {
  THAW_ASSIGN_OR_RETURN(const PartsByKey groups, GroupByKey(tensors));
  proto::SavedTensorSlices header;
  header.mutable_meta()->mutable_versions()->set_producer(1);
  SortedTable::Records records;
  for (const auto& [key, parts] : groups) {
    proto::SavedTensorSlices::Meta::Tensor& entry = *header.mutable_meta()->add_tensor();
    entry.set_name(key);
    entry.set_type(DTypeToProto(parts[0]->value.dtype()));
    ShapeToProto(WholeShapeOf(*parts[0]), *entry.mutable_shape());
    for (const SavedTensor* part : parts) {
      proto::TensorSliceProto& slice = *entry.add_slice();
      THAW_ASSIGN_OR_RETURN(const std::string slice_key, DescribeSlice(*part, slice));
      THAW_ASSIGN_OR_RETURN(records[slice_key], V1Record(*part, slice));
    }
  }
  records[""] = header.SerializeAsString();
  return WriteFileAtomically(path, SortedTable::Encode(records));
}

}  // namespace thaw::impl
