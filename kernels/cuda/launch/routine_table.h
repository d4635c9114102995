// A routine is device code that the host starts by handing over a struct of arguments:
//
//   gpu.Launch(FillArgs{...});                               // In a .cc file of the library.
//   void Fill(const FillArgs& args, Queue& queue) { ... }    // In a .cu file of the modules.
//   table.Add(Fill);
//
// So the library holds every registration and every check of a shape, and a module only loops.
#ifndef THAW_KERNELS_CUDA_LAUNCH_ROUTINE_TABLE_H_
#define THAW_KERNELS_CUDA_LAUNCH_ROUTINE_TABLE_H_

#include <cstddef>
#include <typeinfo>

#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

class Queue;

class RoutineTable {
 public:
  template <typename Args>
  void Add(void (*routine)(const Args&, Queue&)) {
    const auto call = [](Erased erased, const void* args, Queue& queue) {
      reinterpret_cast<decltype(routine)>(erased)(*static_cast<const Args*>(args), queue);
    };
    Insert(typeid(Args).name(), {sizeof(Args), reinterpret_cast<Erased>(routine), call});
  }

  // As Driver::Launch, with every routine of this module.
  static DriverStatus Launch(const char* name, const void* args, size_t args_bytes, void* stream);

 private:
  using Erased = void (*)();
  struct Routine {
    size_t args_bytes;
    Erased function;
    void (*call)(Erased, const void*, Queue&);
  };
  struct Routines;

  explicit RoutineTable(Routines& routines) : routines_(routines) {}
  void Insert(const char* name, const Routine& routine);

  Routines& routines_;
};

// Defined beside the list of families.
void AddRoutines(RoutineTable& table);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_LAUNCH_ROUTINE_TABLE_H_
