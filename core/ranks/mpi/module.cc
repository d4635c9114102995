#include <mpi.h>

#include <algorithm>
#include <vector>

#include "core/ranks/mpi_calls.h"

// NOLINTBEGIN(clang-diagnostic-old-style-cast, clang-analyzer-optin.mpi.MPI-Checker)
namespace thaw::impl {
namespace {

constexpr int64_t kMostInOneCall = 1 << 27;  // MPI counts in ints.

RankPlace own_place;
MPI_Request pending_least = MPI_REQUEST_NULL;

const char* TextOf(int code) {
  static char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  if (code == MPI_SUCCESS) return nullptr;
  return MPI_Error_string(code, text, &length) == MPI_SUCCESS ? text : "an unknown error";
}

const char* Start(RankPlace* place) {
  int provided = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS) {
    return "it did not start";
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &own_place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &own_place.size);
  MPI_Comm machine = MPI_COMM_NULL;
  const int code =
      MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  if (code != MPI_SUCCESS) return TextOf(code);
  MPI_Comm_rank(machine, &own_place.rank_on_machine);
  MPI_Comm_size(machine, &own_place.ranks_on_machine);
  *place = own_place;
  return TextOf(MPI_Comm_free(&machine));
}

const char* Finish() { return MPI_Finalize() == MPI_SUCCESS ? nullptr : "it did not finish"; }

const char* BeginLeast(int64_t* values, int count) {
  return TextOf(MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD,
                               &pending_least));
}

const char* Poll(bool* is_done) {
  int flag = 0;
  const int code = MPI_Test(&pending_least, &flag, MPI_STATUS_IGNORE);
  *is_done = flag != 0;
  return TextOf(code);
}

// Calls `call(first, count)` on pieces that cover `count` elements.
template <typename Call>
const char* InPieces(void* elements, int64_t count, size_t element_size, const Call& call) {
  int code = MPI_SUCCESS;
  for (int64_t done = 0; done < count && code == MPI_SUCCESS; done += kMostInOneCall) {
    code = call(static_cast<char*>(elements) + done * element_size,
                static_cast<int>(std::min(kMostInOneCall, count - done)));
  }
  return TextOf(code);
}

const char* Sum(void* values, int64_t count, bool are_doubles) {
  return InPieces(
      values, count, are_doubles ? sizeof(double) : sizeof(float), [&](void* first, int size) {
        return MPI_Allreduce(MPI_IN_PLACE, first, size, are_doubles ? MPI_DOUBLE : MPI_FLOAT,
                             MPI_SUM, MPI_COMM_WORLD);
      });
}

const char* Broadcast(void* bytes, int64_t count, int from_rank) {
  return InPieces(bytes, count, 1, [&](void* first, int size) {
    return MPI_Bcast(first, size, MPI_BYTE, from_rank, MPI_COMM_WORLD);
  });
}

const char* Gather(const void* own, void* all, const int64_t* counts) {
  const std::vector<int> sizes(counts, counts + own_place.size);
  std::vector<int> starts(sizes.size());
  for (size_t i = 1; i < sizes.size(); ++i) starts[i] = starts[i - 1] + sizes[i - 1];
  return TextOf(MPI_Allgatherv(own, sizes[own_place.rank], MPI_BYTE, all, sizes.data(),
                               starts.data(), MPI_BYTE, MPI_COMM_WORLD));
}

constexpr MpiCalls kCalls = {THAW_VERSION, Start, Finish, BeginLeast, Poll, Sum, Broadcast, Gather};

}  // namespace
}  // namespace thaw::impl
// NOLINTEND(clang-diagnostic-old-style-cast, clang-analyzer-optin.mpi.MPI-Checker)

const thaw::impl::MpiCalls* ThawMpiModule() { return &thaw::impl::kCalls; }
