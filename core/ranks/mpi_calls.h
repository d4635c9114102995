// All that thaw asks of MPI. A module that is loaded at run time implements it.
#ifndef THAW_CORE_RANKS_MPI_CALLS_H_
#define THAW_CORE_RANKS_MPI_CALLS_H_

#include <cstdint>

namespace thaw::impl {

// Where a process stands among those that were launched together.
struct RankPlace {
  int rank = 0;
  int size = 1;
  int rank_on_machine = 0;
  int ranks_on_machine = 1;
};

// One thread makes every call. Each returns null, or else MPI's description of an error.
struct MpiCalls {
  const char* version;  // Of thaw.
  const char* (*start)(RankPlace* place);
  const char* (*finish)();

  // Begins to replace each value by its least over all ranks. `poll` drives that to its end.
  const char* (*begin_least)(int64_t* values, int count);
  const char* (*poll)(bool* is_done);

  const char* (*sum)(void* values, int64_t count, bool are_doubles);
  const char* (*broadcast)(void* bytes, int64_t count, int from_rank);
  // `all` gets each rank's bytes in turn. `counts` has how many, and adds up to under 2 GiB.
  const char* (*gather)(const void* own, void* all, const int64_t* counts);
};

}  // namespace thaw::impl

extern "C" [[gnu::visibility("default")]] const thaw::impl::MpiCalls* ThawMpiModule();

#endif  // THAW_CORE_RANKS_MPI_CALLS_H_
