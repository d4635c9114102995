#include "kernels/cuda/sim/nccl.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "kernels/cuda/sim/stand_in.h"

namespace thaw::impl::gpu {
namespace {

// The memory that the ranks share.
struct MeetingPlace {
  static constexpr int kMostRanks = 64;
  static constexpr size_t kSlotBytes = 64 << 10;

  NcclId id;
  std::atomic<uint64_t> arrivals;
  char slots[kMostRanks][kSlotBytes];
};

}  // namespace

struct OpaqueCommunicator {
  void WaitForAll() {
    expected += ranks;
    ++place->arrivals;
    while (place->arrivals < expected) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  MeetingPlace* place;
  int ranks;
  int rank;
  uint64_t expected = 0;
};

namespace sim {
namespace {

void RequireOfNccl(bool holds, const char* rule, NcclStatus status = NcclStatus::kInvalidArgument) {
  if (!holds) throw Refusal{static_cast<int>(status), rule};
}

// The id is the path of a file in memory, which lasts as long as this process.
void NewCommunicatorId(NcclId* id) {
  const int file = memfd_create("thaw simulated NCCL", MFD_CLOEXEC);
  *id = {};
  std::snprintf(id->bytes, sizeof(id->bytes), "/proc/%d/fd/%d", getpid(), file);
  RequireOfNccl(file >= 0 && ftruncate(file, sizeof(MeetingPlace)) == 0 &&
                    write(file, id, sizeof(*id)) == sizeof(*id),
                "there is no shared memory", NcclStatus::kSystemError);
}

void JoinCommunicator(NcclCommunicator* communicator, int ranks, NcclId id, int rank) {
  RequireOfNccl(rank >= 0 && rank < ranks && ranks <= MeetingPlace::kMostRanks,
                "the rank is out of range");
  // On another machine the path may name anything, so the file has to hold the id.
  const int file = open(id.bytes, O_RDWR | O_CLOEXEC | O_NONBLOCK);
  NcclId found = {};
  const bool is_ours = pread(file, &found, sizeof(found), 0) == sizeof(found) &&
                       std::memcmp(&found, &id, sizeof(id)) == 0;
  void* place =
      is_ours ? mmap(nullptr, sizeof(MeetingPlace), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
              : MAP_FAILED;
  if (file >= 0) close(file);
  RequireOfNccl(place != MAP_FAILED, "simulated GPUs reach only those of their own machine",
                NcclStatus::kSystemError);
  *communicator = new OpaqueCommunicator{static_cast<MeetingPlace*>(place), ranks, rank};
}

template <typename T>
std::vector<T> SumOverRanks(const T* own, size_t count, OpaqueCommunicator& group) {
  std::vector<T> sums(count);
  for (size_t done = 0; done < count;) {
    const size_t size = std::min(count - done, MeetingPlace::kSlotBytes / sizeof(T));
    std::memcpy(group.place->slots[group.rank], own + done, size * sizeof(T));
    group.WaitForAll();
    for (int rank = 0; rank < group.ranks; ++rank) {
      const auto* terms = reinterpret_cast<const T*>(group.place->slots[rank]);
      for (size_t i = 0; i < size; ++i) sums[done + i] += terms[i];
    }
    group.WaitForAll();
    done += size;
  }
  return sums;
}

// A lazy queue would leave the other ranks waiting, so the ranks meet at once. Only the result is
// written late.
template <typename T>
void QueueSum(const void* from, void* to, size_t count, OpaqueCommunicator& group, Stream& stream) {
  RequireOfNccl(HoldsAligned(stream, from, count * sizeof(T), sizeof(T)) &&
                    HoldsAligned(stream, to, count * sizeof(T), sizeof(T)),
                "a buffer is not in this GPU's memory");
  const auto lock = LockSimulator();
  stream.RunUpTo(stream.position());
  const Memory::Open open(stream.memory());
  stream.Enqueue([sums = SumOverRanks(static_cast<const T*>(from), count, group), to] {
    std::ranges::copy(sums, static_cast<T*>(to));
  });
}

void ReduceOverRanks(const void* from, void* to, size_t count, NcclType type,
                     NcclReduction reduction, NcclCommunicator group, NcclStream stream) {
  RequireOfNccl(reduction == NcclReduction::kSum, "only sums are simulated");
  const auto queue = type == NcclType::kFloat ? QueueSum<float> : QueueSum<double>;
  queue(from, to, count, *group, *reinterpret_cast<Stream*>(stream));
}

void LeaveCommunicator(NcclCommunicator communicator) {
  munmap(communicator->place, sizeof(MeetingPlace));
  delete communicator;
}

}  // namespace

const NcclApi& NcclStandIn() {
  static const NcclApi kApi = [] {
    NcclApi api = {.GetErrorString = [](NcclStatus) { return LastRefusal().c_str(); }};
    Install<NewCommunicatorId>(api.GetUniqueId, [] { return "ncclGetUniqueId"; });
    Install<JoinCommunicator>(api.CommInitRank, [] { return "ncclCommInitRank"; });
    Install<ReduceOverRanks>(api.AllReduce, [] { return "ncclAllReduce"; });
    Install<LeaveCommunicator>(api.CommAbort, [] { return "ncclCommAbort"; });
    return api;
  }();
  return kApi;
}

}  // namespace sim
}  // namespace thaw::impl::gpu
