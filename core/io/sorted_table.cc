#include "core/io/sorted_table.h"

#include <snappy.h>

#include <vector>

#include "core/bytes.h"
#include "core/io/byte_reader.h"
#include "core/io/byte_writer.h"
#include "core/io/crc32c.h"
#include "core/io/file_kind.h"
#include "core/limits.h"

namespace thaw::impl {
namespace {

constexpr size_t kFooterBytes = 48;
enum Compression : uint8_t { kUncompressed = 0, kSnappy = 1 };

Status DamagedTable() { return DataLoss("the file is damaged: ", kCopyItAgain); }

// Each key is the start of the one before it and some new bytes. The block ends with a list
// of offsets, which only a search needs, and their count.
StatusOr<SortedTable::Records> ParseBlock(std::string_view block) {
  if (block.size() < sizeof(uint32_t)) return DamagedTable();
  const uint64_t offsets = ByteReader(block.substr(block.size() - 4)).Fixed<uint32_t>();
  const uint64_t trailer = (offsets + 1) * sizeof(uint32_t);
  if (trailer > block.size()) return DamagedTable();
  SortedTable::Records records;
  // Writers spell out every 16th key, so keys cannot be much longer than their block.
  constexpr size_t kMostGrowth = 64;
  size_t key_bytes = 0;
  std::string key;
  for (ByteReader reader(block.substr(0, block.size() - trailer)); !reader.at_end();) {
    const uint64_t shared = reader.Varint();
    const uint64_t added = reader.Varint();
    const uint64_t value_size = reader.Varint();
    if (shared > key.size()) return DamagedTable();
    key.erase(shared).append(reader.Bytes(added));
    key_bytes += key.size();
    if (key_bytes > kMostGrowth * block.size()) return DamagedTable();
    records.emplace_hint(records.end(), key, reader.Bytes(value_size));
    if (!reader.ok()) return DamagedTable();
  }
  return records;
}

// A table that is not compressed may be of any size.
Status CheckUnpackedTable(size_t bytes, size_t file_bytes) {
  if (bytes <= file_bytes || bytes <= ValueOf(Limit::kDecompressedSize)) return OkStatus();
  return OverLimit(Limit::kDecompressedSize,
                   Cat("the table unpacks to at least ", FormatBytes(bytes)));
}

// Writes every key in full, so that each record is a place where a search may start.
class BlockBuilder {
 public:
  size_t size() const { return bytes_.size(); }

  void Add(std::string_view key, std::string_view value) {
    offsets_.push_back(bytes_.size());
    for (const size_t number : {size_t{0}, key.size(), value.size()}) AppendVarint(bytes_, number);
    bytes_.append(key).append(value);
  }

  // Moves the block to the end of `file`, and returns its handle.
  std::string Flush(std::string& file) {
    if (offsets_.empty()) offsets_.push_back(0);
    for (const uint32_t offset : offsets_) AppendFixed32(bytes_, offset);
    AppendFixed32(bytes_, offsets_.size());
    std::string handle;
    AppendVarint(handle, file.size());
    AppendVarint(handle, bytes_.size());
    bytes_ += static_cast<char>(kUncompressed);
    file += bytes_;
    AppendFixed32(file, MaskCrc(Crc32c(bytes_)));
    *this = {};
    return handle;
  }

 private:
  std::string bytes_;
  std::vector<uint32_t> offsets_;
};

}  // namespace

std::string SortedTable::Encode(const Records& records) {
  constexpr size_t kBlockBytes = 16 << 10;
  std::string file;
  BlockBuilder block;
  BlockBuilder handles;
  size_t left = records.size();
  for (const auto& [key, value] : records) {
    block.Add(key, value);
    if (--left == 0 || block.size() >= kBlockBytes) handles.Add(key, block.Flush(file));
  }
  std::string footer = BlockBuilder().Flush(file);
  footer += handles.Flush(file);
  footer.resize(kFooterBytes - kTableMagic.size());
  file.append(footer).append(kTableMagic);
  return file;
}

StatusOr<SortedTable> SortedTable::Open(FileBytes file) {
  const std::string_view bytes = file.view();
  if (bytes.size() < kFooterBytes || !bytes.ends_with(kTableMagic)) {
    const std::optional<std::string> kind = DescribeFile(bytes, WantedFile::kModel);
    if (kind) return DataLoss("not a checkpoint: the file is ", *kind);
    return DataLoss("the file is truncated, or is not a checkpoint");
  }
  ByteReader footer(bytes.substr(bytes.size() - kFooterBytes));
  footer.Varint();  // The handle of a block that checkpoints leave empty.
  footer.Varint();
  SortedTable table;
  table.file_ = std::move(file);
  THAW_ASSIGN_OR_RETURN(table.blocks_, table.ReadBlock(footer.rest()));
  return table;
}

StatusOr<SortedTable::Records> SortedTable::ReadBlock(std::string_view handle) const {
  ByteReader place(handle);
  ByteReader reader(file_.view());
  reader.Bytes(place.Varint());
  const std::string_view block = reader.Bytes(place.Varint());
  const auto compression = reader.Fixed<uint8_t>();
  const auto checksum = reader.Fixed<uint32_t>();
  if (!place.ok() || !reader.ok()) return DamagedTable();
  if (MaskCrc(Crc32c({block.data(), block.size() + sizeof(compression)})) != checksum) {
    return DataLoss("the file is damaged: a block does not match its checksum");
  }
  if (compression == kUncompressed) return ParseBlock(block);
  // Checked first, as Uncompress allocates whatever size the block claims.
  size_t size = 0;
  if (compression != kSnappy || !snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
      !snappy::GetUncompressedLength(block.data(), block.size(), &size)) {
    return DamagedTable();
  }
  THAW_RETURN_IF_ERROR(CheckUnpackedTable(size, file_.view().size()));
  std::string plain;
  if (!snappy::Uncompress(block.data(), block.size(), &plain)) return DamagedTable();
  return ParseBlock(plain);
}

StatusOr<std::string> SortedTable::Find(std::string_view key) const {
  const auto block = blocks_.lower_bound(key);
  if (block == blocks_.end()) return DamagedTable();
  THAW_ASSIGN_OR_RETURN(Records records, ReadBlock(block->second));
  const auto record = records.find(key);
  if (record == records.end()) return DamagedTable();
  return std::move(record->second);
}

StatusOr<SortedTable::Records> SortedTable::ReadAll() const {
  Records all;
  uint64_t read_up_to = 0;
  size_t unpacked = 0;
  for (const auto& [last_key, handle] : blocks_) {
    // Blocks that overlap could have a small file read any number of times.
    ByteReader place(handle);
    const uint64_t start = place.Varint();
    if (start < read_up_to) return DamagedTable();
    THAW_ASSIGN_OR_RETURN(Records records, ReadBlock(handle));
    read_up_to = start + place.Varint();
    for (const auto& [key, value] : records) unpacked += key.size() + value.size();
    THAW_RETURN_IF_ERROR(CheckUnpackedTable(unpacked, file_.view().size()));
    all.merge(records);
  }
  return all;
}

}  // namespace thaw::impl
