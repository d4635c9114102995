#include <string_view>
#include <unordered_map>

#include "kernels/cuda/launch/queue.h"
#include "kernels/cuda/launch/routine_table.h"

namespace thaw::impl::gpu {

struct RoutineTable::Routines : std::unordered_map<std::string_view, Routine> {};

void RoutineTable::Insert(const char* name, const Routine& routine) { routines_[name] = routine; }

DriverStatus RoutineTable::Launch(const char* name, const void* args, size_t args_bytes,
                                  void* stream) {
  static const Routines& routines = *[] {
    auto* filled = new Routines;  // Sessions may outlive static destruction.
    RoutineTable table(*filled);
    AddRoutines(table);
    return filled;
  }();
  const auto found = routines.find(name);
  if (found == routines.end() || found->second.args_bytes != args_bytes) {
    return {name, "the GPU module lacks this routine: it is from another build"};
  }
  Queue queue(stream);
  found->second.call(found->second.function, args, queue);
  return {name, queue.error()};
}

}  // namespace thaw::impl::gpu
