#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {
namespace {

TEST(LargeBlocksTest, ThoseThatAreCutAndJoinedNeverOverlap) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat.
  std::vector<Tensor> live(12);
  for (int step = 0; step < 1000; ++step) {
    const size_t place = random() % live.size();
    Tensor& tensor = live[place];
    if (tensor.has_value()) {
      const std::vector<char> expected(tensor.bytes(), static_cast<char>(place));
      ASSERT_EQ(std::memcmp(tensor.data<char>(), expected.data(), tensor.bytes()), 0);
    }
    tensor.Reset();
    tensor = Tensor(DType::kInt8, {static_cast<int64_t>(70000 + random() % 500000)});
    std::memset(tensor.data<char>(), static_cast<int>(place), tensor.bytes());
    if (step % 300 == 0) TrimHostAllocator();
  }
}

}  // namespace
}  // namespace thaw::impl
