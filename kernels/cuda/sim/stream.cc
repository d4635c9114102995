#include "kernels/cuda/sim/stream.h"

#include <exception>
#include <stdexcept>

#include "kernels/cuda/launch/queue.h"
#include "kernels/cuda/sim/fibers.h"
#include "kernels/cuda/sim/misalignment.h"

namespace thaw::impl::gpu {
namespace sim {

std::unique_lock<std::recursive_mutex> LockSimulator() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

bool Stream::Holds(const void* first, size_t bytes) {
  const auto lock = LockSimulator();
  return bytes == 0 || memory_.Holds(first, bytes);
}

void Stream::Enqueue(Work work) {
  // A real queue is finite too, and this bounds the memory of a long loop that never waits.
  constexpr size_t kLongestQueue = 1 << 16;
  const auto lock = LockSimulator();
  if (capture) return capture->push_back(std::move(work));
  queue_.push_back(std::move(work));
  if (queue_.size() > kLongestQueue) RunUpTo(finished_ + kLongestQueue / 2);
}

void Stream::RunUpTo(uint64_t position) {
  if (finished_ >= position) return;
  const Memory::Open open(memory_);
  while (finished_ < position) {
    const Work work = std::move(queue_.front());
    queue_.pop_front();
    ++finished_;
    try {
      work();
      if (TakeMisalignment()) throw std::runtime_error("a kernel used a misaligned address");
    } catch (const std::exception& error) {
      if (failure_.empty()) failure_ = error.what();
    }
  }
}

}  // namespace sim

void Queue::Enqueue(std::function<void()> work) {
  static_cast<sim::Stream*>(stream_)->Enqueue(std::move(work));
}

void Queue::EnqueueBlocks(const Grid& grid, std::function<void(const Block&)> body) {
  Enqueue([grid, body = std::move(body)] { sim::RunGrid(grid, body); });
}

}  // namespace thaw::impl::gpu
