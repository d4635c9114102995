#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace thaw::impl {
namespace {

bool VisitsEachOnce(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  pool.ParallelFor(count, 1e6, [&](int64_t begin, int64_t end) {
    pool.ForEachTask(end - begin, [&](int64_t index, int /*thread*/) { ++visits[begin + index]; });
  });
  return std::all_of(visits.begin(), visits.end(), [](const auto& times) { return times == 1; });
}

TEST(ThreadPoolTest, CoversEveryItemFromOverlappingAndNestedCalls) {
  for (int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    const auto work = [&] {
      for (int64_t count = 0; count < 200; ++count) EXPECT_TRUE(VisitsEachOnce(pool, count));
    };
    const std::jthread other(work);
    work();
  }
}

TEST(ThreadPoolTest, SharesACountNearTheLargest) {
  std::atomic<int64_t> covered = 0;
  ThreadPool(3).ParallelFor(INT64_MAX, 1, [&](int64_t begin, int64_t end) {
    EXPECT_TRUE(0 <= begin && begin < end);
    covered += end - begin;
  });
  EXPECT_EQ(covered, INT64_MAX);
}

TEST(ThreadPoolTest, ExceptionReachesTheCallerAndThePoolGoesOn) {
  ThreadPool pool(3);
  const auto fail_last = [](int64_t index, int /*thread*/) {
    if (index == 99) throw std::length_error("too long");
  };
  EXPECT_THROW(pool.ForEachTask(100, fail_last), std::length_error);
  EXPECT_TRUE(VisitsEachOnce(pool, 100));
}

}  // namespace
}  // namespace thaw::impl
