// A session under failing allocations, many threads and long use.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <thread>

#include "core/machine_memory.h"
#include "tests/runtime/faults/allocations.h"
#include "tests/runtime/faults/training_step.h"

namespace thaw::impl {
namespace {

using Weights = std::vector<std::vector<float>>;
using FaultKind = AllocationFault::Kind;

constexpr int32_t kEndless = -1;

class FaultsTest : public testing::Test {
 protected:
  std::unique_ptr<Session> Open(SessionOptions options = {.threads = 1}) const {
    return OpenTrainingSession(model_, std::move(options));
  }

  Status Step(Session& session) const { return session.Run(step_, feeds_).status(); }

  // Nothing where the step needs fewer allocations. Without memory for a message, `new` throws.
  std::optional<Status> FailingStep(Session& session, int64_t point, FaultKind kind) const {
    const AllocationFault fault(point, kind);
    try {
      const Status status = Step(session);
      return fault.has_struck() ? std::optional(status) : std::nullopt;
    } catch (const std::bad_alloc&) {
      return Status(
          kind == FaultKind::kOnce ? StatusCode::kUnknown : StatusCode::kResourceExhausted, "");
    }
  }

  // Fails each allocation of the step after `earlier_steps`, each time in a new session.
  void FailEveryAllocation(int earlier_steps, FaultKind kind) {
    const auto sound = Open();
    for (int i = 0; i < earlier_steps; ++i) ASSERT_EQ(Step(*sound), OkStatus());
    const Weights before = ReadWeights(*sound);
    ASSERT_EQ(Step(*sound), OkStatus());
    const Weights after = ReadWeights(*sound);
    ASSERT_NE(before[0], after[0]);

    int64_t point = 0, errors = 0, half_steps = 0;
    for (;; ++point) {
      const int64_t live_bytes = LiveBytes();
      {
        const auto session = Open();
        for (int i = 0; i < earlier_steps; ++i) ASSERT_EQ(Step(*session), OkStatus());
        const std::optional<Status> status = FailingStep(*session, point, kind);
        if (!status) break;
        const Weights now = ReadWeights(*session);
        if (status->ok()) {  // Such as the folding of a constant, which can be left.
          ASSERT_EQ(now, after) << point;
        } else {
          EXPECT_TRUE(absl::IsResourceExhausted(*status)) << point << ": " << *status;
          ++errors;
        }
        for (size_t i = 0; i < now.size(); ++i)
          ASSERT_TRUE(now[i] == before[i] || now[i] == after[i]) << point;
        half_steps += now != before && now != after ? 1 : 0;
        ASSERT_EQ(Step(*session), OkStatus()) << point;
        ASSERT_TRUE(now != before || ReadWeights(*session) == after) << point;
      }
      ASSERT_EQ(LiveBytes(), live_bytes) << point;
    }
    EXPECT_GT(errors, point * 3 / 4);
    std::printf("%ld allocations failed: %ld errors, %ld of them between two updates\n", point,
                errors, half_steps);
  }

  const std::shared_ptr<SharedModel> model_ = MakeTrainingModel();
  const Request step_ = StepRequest();
  const Request loss_ = LossRequest();
  const std::vector<Tensor> feeds_ = StepFeeds();
};

TEST_F(FaultsTest, AnyAllocationOfTheFirstStepMayFail) { FailEveryAllocation(0, FaultKind::kOnce); }

TEST_F(FaultsTest, AnyAllocationOfALaterStepMayFail) { FailEveryAllocation(1, FaultKind::kOnce); }

TEST_F(FaultsTest, MemoryMayRunOutForGoodInAStep) {
  FailEveryAllocation(1, FaultKind::kFromThenOn);
}

TEST_F(FaultsTest, FailedRunsLeaveNothingBehind) {
  const auto session = Open();
  const std::vector<Tensor> endless = StepFeeds(kEndless);
  const std::vector<Tensor> misshapen = {Tensor::Zeros(DType::kFloat, {2, 5}), feeds_[1]};
  const auto fail = [&] {
    EXPECT_TRUE(absl::IsDeadlineExceeded(session->Run(step_, endless, 0.001).status()));
    EXPECT_TRUE(absl::IsInvalidArgument(session->Run(step_, misshapen).status()));
    EXPECT_TRUE(absl::IsNotFound(session->Run({.fetches = {"absent"}}).status()));
  };
  const Weights before = ReadWeights(*session);
  fail();
  const int64_t live_bytes = LiveBytes();
  for (int i = 0; i < 20; ++i) fail();
  EXPECT_EQ(LiveBytes(), live_bytes);
  EXPECT_EQ(ReadWeights(*session), before);
  EXPECT_EQ(Step(*session), OkStatus());
}

void OnEightThreads(const std::function<void(int)>& body) {
  std::array<std::thread, 8> threads;
  for (int thread = 0; thread < 8; ++thread) threads[thread] = std::thread(body, thread);
  for (std::thread& thread : threads) thread.join();
}

TEST_F(FaultsTest, EightThreadsGetTheResultsOfOne) {
  constexpr int64_t kRowsWorthSharing = 5000;
  const auto alone = Open({.threads = 2});
  std::array<float, 8> losses = {};
  for (int turns = 0; turns < 8; ++turns)
    losses[turns] = alone->Run(loss_, StepFeeds(turns, kRowsWorthSharing))->at(0).scalar<float>();
  const auto shared = Open({.threads = 2});
  OnEightThreads([&](int thread) {
    for (int i = 0; i < 40; ++i) {
      const int turns = (thread + i) % 8;
      const auto results = shared->Run(loss_, StepFeeds(turns, kRowsWorthSharing));
      ASSERT_EQ(results.status(), OkStatus());
      EXPECT_EQ(results->at(0).scalar<float>(), losses[turns]);
    }
  });
}

// No thread reads b: the reads of a reference variable race with its updates, as in TensorFlow.
TEST_F(FaultsTest, EightThreadsLoseNoUpdate) {
  const auto session = Open({.threads = 2});
  const Request count{{"x", "turns", "b/read"}, {"loss"}, {"count"}};
  OnEightThreads([&](int thread) {
    std::vector<Tensor> feeds = feeds_;
    feeds.push_back(Tensor::Zeros(DType::kFloat, {3}));
    for (int i = 0; i < 200; ++i) {
      ASSERT_EQ(session->Run(count, feeds).status(), OkStatus());
      // Other requests are compiled meanwhile, some of them again as their constants change.
      const Request other{.fetches = std::vector<std::string>(1 + (thread + i) % 5, "steps/read")};
      ASSERT_GT(session->Run(other)->at(0).scalar<float>(), i);
      ASSERT_FALSE(session->Run(count, feeds_).ok());
    }
  });
  EXPECT_EQ(ReadWeights(*session)[2][0], 8 * 200);
}

TEST_F(FaultsTest, CancellingEndsEveryThreadsLoop) {
  const auto session = Open();
  std::atomic<int> running = 7;
  OnEightThreads([&](int thread) {
    if (thread > 0) {
      EXPECT_TRUE(absl::IsCancelled(session->Run(loss_, StepFeeds(kEndless)).status()));
      --running;
    }
    while (thread == 0 && running > 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      session->Cancel();
    }
  });
  EXPECT_EQ(Step(*session), OkStatus());
}

// Prints the growth of the whole process too, which a sanitizer's own memory would spoil as a test.
void ExpectFlatMemory(int times, const std::function<void()>& body) {
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  for (int i = 0; i < 10; ++i) body();
  const auto files = count("/proc/self/fd");
  const int64_t live_bytes = LiveBytes(), process_bytes = ProcessMemory();
  for (int i = 0; i < times; ++i) body();
  EXPECT_EQ(LiveBytes(), live_bytes);
  std::printf("the process grew by %ld KiB\n", (ProcessMemory() - process_bytes) / 1024);
  EXPECT_EQ(count("/proc/self/fd"), files);
}

TEST_F(FaultsTest, AHundredThousandStepsTakeNoMoreMemoryThanOne) {
  const auto session = Open();
  ExpectFlatMemory(100'000, [&] { ASSERT_EQ(Step(*session), OkStatus()); });
  EXPECT_EQ(ReadWeights(*session)[2][0], 100'010);
}

TEST_F(FaultsTest, AThousandSessionsLeaveNothingBehind) {
  const std::vector<Tensor> feeds = StepFeeds(1, /*rows=*/20'000);  // Enough to start the workers.
  ExpectFlatMemory(
      1000, [&] { ASSERT_EQ(Open({.threads = 2})->Run(step_, feeds).status(), OkStatus()); });
}

}  // namespace
}  // namespace thaw::impl
