// The two layouts of checkpoints, behind Checkpoint.
#ifndef THAW_CORE_IO_CHECKPOINT_FORMATS_H_
#define THAW_CORE_IO_CHECKPOINT_FORMATS_H_

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/io/checkpoint.h"
#include "core/io/sorted_table.h"
#include "proto/checkpoint.pb.h"

namespace thaw::impl {

// V1: each shard is a table that lists its slices, and holds them as messages.
Status AddV1Shard(SortedTable shard, Checkpoint::Entries& entries);

// V2: one table gives each tensor's place in one of the data shards.
using ShardOpener = std::function<StatusOr<FileBytes>(int shard, int num_shards)>;
StatusOr<Checkpoint::Entries> ReadV2Index(const SortedTable& index, const ShardOpener& open_shard);

// A slice as both formats record it, and the key that they store its elements under.
struct StoredSlice {
  TensorSlice slice;
  std::string key;
};
StatusOr<StoredSlice> ReadStoredSlice(std::string_view name, const Shape& whole,
                                      const proto::TensorSliceProto& message);

// Puts a V2 checkpoint of one shard in the place of whatever `prefix` names, atomically. `data`
// is the shard in parts. `records` is the index, less its header.
Status InstallV2Checkpoint(const std::string& prefix, std::span<const std::string_view> data,
                           SortedTable::Records records);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_CHECKPOINT_FORMATS_H_
