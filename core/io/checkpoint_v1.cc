#include "core/io/checkpoint_formats.h"
#include "core/io/tensor_proto.h"

namespace thaw::impl {
namespace {

StatusOr<proto::SavedTensorSlices> ReadV1Record(const SortedTable& shard, std::string_view key) {
  THAW_ASSIGN_OR_RETURN(const std::string bytes, shard.Find(key));
  proto::SavedTensorSlices record;
  if (!record.ParseFromString(bytes)) return DataLoss("the file is not a V1 checkpoint");
  return record;
}

StatusOr<Tensor> ReadV1Piece(const SortedTable& shard, const StoredSlice& stored, int type) {
  THAW_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(type));
  THAW_ASSIGN_OR_RETURN(const proto::SavedTensorSlices record, ReadV1Record(shard, stored.key));
  const proto::TensorProto& values = record.data().data();
  const int64_t listed = ListedElements(values, dtype);
  if (listed != stored.slice.shape.num_elements()) {
    return DataLoss("the file has ", Count(listed, "value"), " for shape ", stored.slice.shape);
  }
  return TensorFromProto(values, dtype, stored.slice.shape);
}

}  // namespace

Status AddV1Shard(SortedTable shard, Checkpoint::Entries& entries) {
  const auto table = std::make_shared<const SortedTable>(std::move(shard));
  THAW_ASSIGN_OR_RETURN(const proto::SavedTensorSlices record, ReadV1Record(*table, ""));
  if (!record.has_meta()) {
    return DataLoss("this is the index of a V2 checkpoint, whose name must end in .index");
  }
  for (const auto& tensor : record.meta().tensor()) {
    const int type = tensor.type();
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(tensor.shape()));
    Checkpoint::Entry& entry =
        entries.try_emplace(tensor.name(), Checkpoint::Entry{DTypeFromNumber(type), shape})
            .first->second;
    if (entry.dtype != DTypeFromNumber(type) || entry.shape != shape) {
      return DataLoss("the shards disagree about '", tensor.name(), "'");
    }
    for (const proto::TensorSliceProto& slice : tensor.slice()) {
      THAW_ASSIGN_OR_RETURN(const StoredSlice stored, ReadStoredSlice(tensor.name(), shape, slice));
      entry.pieces.push_back({stored.slice, [=] { return ReadV1Piece(*table, stored, type); }});
    }
  }
  return OkStatus();
}

}  // namespace thaw::impl
