// Counts this program's allocations, of tensors and by `new`, and makes chosen ones fail.
#ifndef THAW_TESTS_RUNTIME_FAULTS_ALLOCATIONS_H_
#define THAW_TESTS_RUNTIME_FAULTS_ALLOCATIONS_H_

#include <cstdint>

namespace thaw::impl {

// Of all threads: what has been allocated and not freed.
int64_t LiveBytes();

// While it lives, this thread's allocation number `first` fails, counted from 0.
class AllocationFault {
 public:
  enum class Kind : uint8_t { kOnce, kFromThenOn };

  AllocationFault(int64_t first, Kind kind);
  ~AllocationFault();
  AllocationFault(const AllocationFault&) = delete;
  AllocationFault& operator=(const AllocationFault&) = delete;

  bool has_struck() const { return countdown_ < 0; }
  // Counts an allocation, and says whether it fails.
  bool Strikes() { return --countdown_ == -1 || (countdown_ < 0 && kind_ == Kind::kFromThenOn); }

 private:
  int64_t countdown_;
  Kind kind_;
};

}  // namespace thaw::impl

#endif  // THAW_TESTS_RUNTIME_FAULTS_ALLOCATIONS_H_
