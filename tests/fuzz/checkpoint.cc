// Checkpoints, V1 and V2. A mutated table would nearly always fail its checksum, so most inputs are
// a block for this to seal: a byte for its compression, one for the number of data files, two for
// its size, the block, and what each data file holds.
#include "core/io/checkpoint.h"

#include "core/io/byte_reader.h"
#include "core/io/byte_writer.h"
#include "core/io/crc32c.h"
#include "core/io/file_kind.h"
#include "core/io/sorted_table.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {
namespace {

// Returns its handle.
std::string AppendBlock(std::string& file, std::string_view block, char compression) {
  std::string handle;
  AppendVarint(handle, file.size());
  AppendVarint(handle, block.size());
  const std::string checked = Cat(block, compression);
  AppendFixed32(file.append(checked), MaskCrc(Crc32c(checked)));
  return handle;
}

std::string TableOfBlock(std::string_view block, char compression) {
  std::string file;
  const std::string handle = AppendBlock(file, block, compression);
  const std::string index = Cat('\0', '\1', static_cast<char>(handle.size()), '\xff', handle,
                                std::string(sizeof(uint32_t), '\0'));
  std::string footer = Cat('\0', '\0', AppendBlock(file, index, 0));
  footer.resize(40);
  return Cat(file, footer, kTableMagic);
}

void ReadEverything(const Checkpoint& checkpoint) {
  checkpoint.KeysByVariableName();
  for (const auto& [key, entry] : checkpoint.entries()) {
    const StatusOr<Tensor> tensor = checkpoint.Read(key);
    if (!tensor.ok()) continue;
    Demand(tensor->dtype() == entry.dtype && tensor->shape() == entry.shape,
           "a tensor is what its entry says");
    if (entry.shape.rank() == 0 || entry.shape[0] < 2) continue;
    SliceSpec rest{entry.shape, TensorSlice::Whole(entry.shape)};
    rest.slice.start[0] = 1;
    --rest.slice.shape[0];
    checkpoint.Read(key, rest).IgnoreError();
  }
}

void TryFiles(std::vector<std::string> files) {
  DemandNoInternalError(Catching([&] {
    const StatusOr<Checkpoint> checkpoint = Checkpoint::FromMemory(std::move(files));
    if (checkpoint.ok()) ReadEverything(*checkpoint);
    return checkpoint.status();
  }));
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  if (bytes.ends_with(kTableMagic)) return TryFiles({std::string(bytes)});
  ByteReader reader(bytes);
  const auto compression = reader.Fixed<char>();
  const int shards = reader.Fixed<uint8_t>() % 4;
  const std::string table = TableOfBlock(reader.Bytes(reader.Fixed<uint16_t>()), compression);
  std::vector<std::string> files(1 + shards, std::string(reader.rest()));
  files[0] = table;
  TryFiles(std::move(files));

  const StatusOr<SortedTable> opened = SortedTable::Open(FileBytes::FromMemory(table));
  const StatusOr<SortedTable::Records> records = opened.value().ReadAll();
  if (!records.ok()) return;
  const FileBytes again = FileBytes::FromMemory(SortedTable::Encode(*records));
  Demand(SortedTable::Open(again).value().ReadAll() == records, "a table reads as it was written");
}

}  // namespace thaw::impl
