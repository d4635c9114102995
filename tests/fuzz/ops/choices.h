// A fuzzer's bytes, read as a series of choices.
#ifndef THAW_TESTS_FUZZ_OPS_CHOICES_H_
#define THAW_TESTS_FUZZ_OPS_CHOICES_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <span>

namespace thaw::impl::fuzz {

class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool has_more() const { return !bytes_.empty(); }

  // In [0, count), or zero where there is nothing to choose from.
  int64_t Below(int64_t count) {
    if (count <= 1) return 0;
    uint32_t number = NextByte();
    if (count > 64) number = number << 8 | NextByte();
    return number % count;
  }
  bool OneIn(int64_t count) { return Below(count) == count - 1; }

  template <typename T>
  T OneOf(std::initializer_list<T> items) {
    return items.begin()[Below(std::ssize(items))];
  }
  template <typename Range>
  auto& From(Range& items) {
    return items[Below(std::ssize(items))];
  }

  // Any number of choices for the price of one, such as for the elements of a tensor.
  Choices Branch() {
    Choices branch({});
    branch.beyond_.seed(Below(1 << 16) + 1);
    return branch;
  }

 private:
  uint8_t NextByte() {
    if (bytes_.empty()) return static_cast<uint8_t>(beyond_() >> 8);
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    beyond_.seed(beyond_() + byte);
    return byte;
  }

  std::span<const uint8_t> bytes_;
  std::minstd_rand beyond_;  // Goes on where the bytes end.
};

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_CHOICES_H_
