// The file of sorted keys and values that checkpoints are built on, in LevelDB's table format.
#ifndef THAW_CORE_IO_SORTED_TABLE_H_
#define THAW_CORE_IO_SORTED_TABLE_H_

#include <map>
#include <string>
#include <string_view>

#include "core/io/file.h"

namespace thaw::impl {

// Every block is held against its checksum; damage is DATA_LOSS.
class SortedTable {
 public:
  using Records = std::map<std::string, std::string, std::less<>>;

  static StatusOr<SortedTable> Open(FileBytes file);

  // The bytes of a file that holds `records`, uncompressed.
  static std::string Encode(const Records& records);

  // Reads only the block that holds `key`. The key must be there.
  StatusOr<std::string> Find(std::string_view key) const;
  StatusOr<Records> ReadAll() const;

 private:
  // `handle` is an offset and a size.
  StatusOr<Records> ReadBlock(std::string_view handle) const;

  FileBytes file_;
  Records blocks_;  // The handle of each block, under a key that none of its own exceeds.
};

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_SORTED_TABLE_H_
