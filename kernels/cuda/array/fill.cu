#include "kernels/cuda/array/family.h"
#include "kernels/cuda/array/fill_args.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
struct FillElement {
  THAW_DEVICE void operator()(int64_t i) const {
    static_cast<T*>(args.output)[i] = *static_cast<const T*>(args.value);
  }
  FillArgs args;
};

void Fill(const FillArgs& args, Queue& queue) {
  ForWidth(args.width, queue,
           [&]<typename T>() { queue.ForEach(args.count, FillElement<T>{args}); });
}

}  // namespace

void AddFillRoutines(RoutineTable& table) { table.Add(Fill); }

}  // namespace thaw::impl::gpu
