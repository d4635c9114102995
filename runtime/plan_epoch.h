// What code that lives outside thaw, such as a kernel in Python, must know of compilation.
#ifndef THAW_RUNTIME_PLAN_EPOCH_H_
#define THAW_RUNTIME_PLAN_EPOCH_H_

#include <cstdint>

namespace thaw::impl {

// Makes every session compile each of its requests again, after an op has changed its meaning.
void OutdatePlans();

// A plan is out of date once this differs from what it was when its compilation began.
int64_t PlanEpoch();

// While one lives, this thread holds the locks of a compilation.
class CompilingScope {
 public:
  CompilingScope();
  ~CompilingScope();
  CompilingScope(const CompilingScope&) = delete;
  CompilingScope& operator=(const CompilingScope&) = delete;

  static bool IsActive();
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_PLAN_EPOCH_H_
