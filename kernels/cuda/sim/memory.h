#ifndef THAW_KERNELS_CUDA_SIM_MEMORY_H_
#define THAW_KERNELS_CUDA_SIM_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>

namespace thaw::impl::gpu::sim {

// What unwritten memory holds: NaN in every floating-point type, and as an index, -1.
inline constexpr uint8_t kPoison = 0xff;

// A simulated GPU's memory: a range of addresses of its own, which faults unless it is open.
class Memory {
 public:
  // Lets host code, which stands for the device, touch the memory for a while.
  class Open {
   public:
    explicit Open(Memory& memory);
    Open(const Open&) = delete;
    ~Open();

   private:
    Memory& memory_;
  };

  Memory();
  Memory(const Memory&) = delete;
  ~Memory();

  // Poisoned, with a poisoned margin on each side. Null where there is no room.
  void* Allocate(size_t bytes);
  bool Free(void* block);  // False for anything but a block.

  // True where the range lies within one block.
  bool Holds(const void* first, size_t bytes) const;
  // Poisons the first `used` bytes of a block. False where anything around them was written.
  bool Retire(void* block, size_t used);

  size_t total_bytes() const { return total_bytes_; }
  size_t free_bytes() const { return total_bytes_ - used_bytes_; }

 private:
  void Protect(int protection) const;

  size_t total_bytes_;
  size_t used_bytes_ = 0;
  size_t range_bytes_;
  char* base_;
  char* end_ = nullptr;  // Of all that was ever used: only that is opened and closed.
  int openings_ = 0;
  std::map<const char*, size_t> blocks_;
  std::map<char*, size_t> gaps_;
};

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_MEMORY_H_
