#ifndef THAW_CORE_IO_ARENA_H_
#define THAW_CORE_IO_ARENA_H_

#include "google/protobuf/arena.h"

namespace thaw::impl {

// A message may take a hundred times the room of its bytes. With these options an arena takes its
// blocks from thaw's own `new`, which holds them against Limit::kMemory.
inline google::protobuf::ArenaOptions GuardedArenaOptions() {
  google::protobuf::ArenaOptions options;
  options.block_alloc = [](size_t bytes) { return ::operator new(bytes); };
  options.block_dealloc = [](void* block, size_t /*bytes*/) { ::operator delete(block); };
  return options;
}

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_ARENA_H_
