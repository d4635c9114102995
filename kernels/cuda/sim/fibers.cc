#include "kernels/cuda/sim/fibers.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "kernels/cuda/sim/memory.h"

namespace thaw::impl::gpu {
namespace {

// Boost's own traits bring in code that needs static thread-local storage. A process that loaded
// libstdc++ late, as Python does, may have none for it, and could then not load this module.
struct StackTraits {
  static size_t page_size() { return sysconf(_SC_PAGESIZE); }
};
using GuardedStack = boost::context::basic_protected_fixedsize_stack<StackTraits>;

}  // namespace

// The threads of the one block that is running. Their fibers are kept for the next.
struct Block::Team {
  enum class Stop : uint8_t { kShuffle, kSync, kEnd };

  struct Thread {
    boost::context::fiber fiber;
    boost::context::fiber scheduler;
    Stop stop = Stop::kEnd;
    // A lane may be a shuffle ahead of one that has still to read its last offer.
    std::array<std::array<char, kLargestShuffle>, 2> offers;
    int turn = 0;
  };

  void Pause(int index, Stop stop) {
    Thread& thread = threads[index];
    thread.stop = stop;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  Stop Resume(int index) {
    constexpr size_t kStackBytes = 128 * 1024;
    Thread& thread = threads[index];
    if (!thread.fiber) {
      thread.fiber = {std::allocator_arg, GuardedStack(kStackBytes),
                      [this, index](boost::context::fiber&& scheduler) -> boost::context::fiber {
                        threads[index].scheduler = std::move(scheduler);
                        while (true) {
                          (*body)(Block(*this, index));
                          Pause(index, Stop::kEnd);
                        }
                      }};
    }
    thread.fiber = std::move(thread.fiber).resume();
    return thread.stop;
  }

  // Up to its next Sync, or its end.
  Stop RunWarp(int first) {
    while (true) {
      const Stop stop = Resume(first + kWarpSize - 1);
      for (int lane = kWarpSize - 1; lane-- > 0;) {
        if (Resume(first + lane) != stop)
          Abandon("the lanes of a warp did not all reach a shuffle or barrier");
      }
      if (stop != Stop::kShuffle) return stop;
    }
  }

  void RunBlock() {
    constexpr size_t kMarginBytes = 256;
    char* margin = shared + kReservedSharedBytes + grid.shared_bytes;
    std::memset(shared, sim::kPoison, margin + kMarginBytes - shared);
    for (Stop stop = Stop::kSync; stop != Stop::kEnd;) {
      stop = RunWarp(grid.threads - kWarpSize);
      for (int first = grid.threads - 2 * kWarpSize; first >= 0; first -= kWarpSize) {
        if (RunWarp(first) != stop) Abandon("the threads of a block did not all reach a barrier");
      }
    }
    if (std::count(margin, margin + kMarginBytes, static_cast<char>(sim::kPoison)) !=
        kMarginBytes) {
      Abandon("a block wrote beyond its shared memory");
    }
  }

  [[noreturn]] void Abandon(const char* reason) {
    for (Thread& thread : threads) thread = {};  // Unwinds those that were stopped halfway.
    throw std::runtime_error(reason);
  }

  const std::function<void(const Block&)>* body = nullptr;
  Grid grid;
  int64_t index = 0;
  std::array<Thread, kMostThreads> threads;
  alignas(16) char shared[64 * 1024];
};

int64_t Block::index() const { return team_->index; }
int64_t Block::count() const { return team_->grid.blocks; }
int Block::threads() const { return team_->grid.threads; }
void Block::Sync() const { team_->Pause(thread_, Team::Stop::kSync); }
char* Block::all_shared() const { return team_->shared; }

void Block::Exchange(void* value, size_t bytes, int lane) const {
  Team::Thread& self = team_->threads[thread_];
  const int turn = self.turn ^= 1;
  std::memcpy(self.offers[turn].data(), value, bytes);
  team_->Pause(thread_, Team::Stop::kShuffle);
  const int source = thread_ / kWarpSize * kWarpSize + (lane & (kWarpSize - 1));
  std::memcpy(value, team_->threads[source].offers[turn].data(), bytes);
}

void sim::RunGrid(const Grid& grid, const std::function<void(const Block&)>& body) {
  static Block::Team& team = *new Block::Team;
  team.body = &body;
  team.grid = grid;
  for (team.index = grid.blocks; team.index-- > 0;) team.RunBlock();
}

}  // namespace thaw::impl::gpu
