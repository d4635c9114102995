#include <set>

#include "core/io/byte_reader.h"
#include "core/io/checkpoint_formats.h"
#include "core/io/crc32c.h"
#include "core/io/file_kind.h"
#include "core/io/tensor_proto.h"

namespace thaw::impl {
namespace {

Status WrongChecksum() { return DataLoss("the data is damaged: it does not match its checksum"); }

// The lengths, their checksum, then the bytes. Both checksums take a length as four bytes.
StatusOr<Tensor> DecodeV2Strings(std::string_view data, const Shape& shape, uint32_t checksum) {
  if (shape.num_elements() > data.size()) return DataLoss("the strings are cut short");
  Tensor tensor(DType::kString, shape);
  ByteReader reader(data);
  std::vector<uint32_t> lengths(tensor.size());
  for (uint32_t& length : lengths) length = reader.Varint();
  const uint32_t crc =
      Crc32c({reinterpret_cast<const char*>(lengths.data()), lengths.size() * sizeof(uint32_t)});
  if (MaskCrc(Crc32c(reader.rest(), crc)) != checksum) return WrongChecksum();
  reader.Fixed<uint32_t>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.data<std::string>()[i] = reader.Bytes(lengths[i]);
  }
  if (!reader.ok()) return DataLoss("the strings are cut short");
  return tensor;
}

StatusOr<Tensor> ReadV2Piece(const FileBytes& shard, const proto::BundleEntryProto& record,
                             DType dtype, const Shape& shape) {
  ByteReader reader(shard.view());
  reader.Bytes(record.offset());
  const std::string_view data = reader.Bytes(record.size());
  if (!reader.ok()) return DataLoss("the data file is truncated: ", kCopyItAgain);
  if (dtype == DType::kString) return DecodeV2Strings(data, shape, record.crc32c());
  if (!kPlain.contains(dtype)) return Unimplemented("a stored ", dtype, " cannot be read");
  if (data.size() != shape.num_elements() * SizeOf(dtype)) {
    return DataLoss("the index gives ", Count(data.size(), "byte"), " for ", dtype, shape);
  }
  Tensor tensor(dtype, shape);
  shard.CopyOut(data, tensor.data<void>());
  if (MaskCrc(Crc32c({tensor.data<char>(), data.size()})) != record.crc32c())
    return WrongChecksum();
  NormalizeBools(tensor);
  return tensor;
}

class V2Index {
 public:
  V2Index(SortedTable::Records records, std::vector<FileBytes> shards)
      : records_(std::move(records)), shards_(std::move(shards)) {}

  StatusOr<Checkpoint::Entries> Entries() const {
    Checkpoint::Entries entries;
    for (const auto& [key, bytes] : records_) {
      if (key.empty() || key[0] == '\0') continue;  // The header, or a slice.
      THAW_ASSIGN_OR_RETURN(entries[key], EntryOf(key));
    }
    return entries;
  }

 private:
  StatusOr<proto::BundleEntryProto> Record(std::string_view key) const {
    const auto found = records_.find(key);
    proto::BundleEntryProto record;
    if (found == records_.end() || !record.ParseFromString(found->second)) {
      return DataLoss("the index is damaged");
    }
    return record;
  }

  StatusOr<Checkpoint::Entry> EntryOf(const std::string& key) const {
    THAW_ASSIGN_OR_RETURN(const proto::BundleEntryProto record, Record(key));
    Checkpoint::Entry entry{.dtype = DTypeFromNumber(record.dtype())};
    THAW_ASSIGN_OR_RETURN(entry.shape, ShapeFromProto(record.shape()));
    if (record.slices().empty()) {
      THAW_RETURN_IF_ERROR(AddPiece({TensorSlice::Whole(entry.shape), key}, record.dtype(), entry));
    }
    std::set<std::string> seen;
    for (const proto::TensorSliceProto& slice : record.slices()) {
      THAW_ASSIGN_OR_RETURN(const StoredSlice stored, ReadStoredSlice(key, entry.shape, slice));
      if (!seen.insert(stored.key).second) return DataLoss("'", key, "' lists a slice twice");
      THAW_RETURN_IF_ERROR(AddPiece(stored, record.dtype(), entry));
    }
    return entry;
  }

  Status AddPiece(const StoredSlice& stored, int type, Checkpoint::Entry& entry) const {
    THAW_ASSIGN_OR_RETURN(const proto::BundleEntryProto record, Record(stored.key));
    if (record.shard_id() < 0 || record.shard_id() >= shards_.size()) {
      return DataLoss("the index names shard ", record.shard_id(), " of ", shards_.size());
    }
    const auto read = [shard = shards_[record.shard_id()], record, type,
                       shape = stored.slice.shape]() -> StatusOr<Tensor> {
      THAW_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(type));
      return ReadV2Piece(shard, record, dtype, shape);
    };
    entry.pieces.push_back({stored.slice, read});
    return OkStatus();
  }

  SortedTable::Records records_;
  std::vector<FileBytes> shards_;
};

}  // namespace

StatusOr<Checkpoint::Entries> ReadV2Index(const SortedTable& index, const ShardOpener& open_shard) {
  THAW_ASSIGN_OR_RETURN(SortedTable::Records records, index.ReadAll());
  proto::BundleHeaderProto header;
  if (!header.ParseFromString(records[""])) return DataLoss("the index is damaged");
  if (header.endianness() != 0) return Unimplemented("a big-endian checkpoint cannot be read");
  std::vector<FileBytes> shards;
  for (int shard = 0; shard < header.num_shards(); ++shard) {
    THAW_ASSIGN_OR_RETURN(shards.emplace_back(), open_shard(shard, header.num_shards()));
    if (const auto kind = DescribeFailedDownload(shards.back().view())) {
      return DataLoss("data file ", shard, " is ", *kind);
    }
  }
  return V2Index(std::move(records), std::move(shards)).Entries();
}

}  // namespace thaw::impl
