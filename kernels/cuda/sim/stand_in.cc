#include "kernels/cuda/sim/stand_in.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace thaw::impl::gpu::sim {

void BeginLibraryCall(const char* name) {
  if (const char* path = std::getenv("THAW_SIM_TRACE")) {
    if (std::FILE* file = std::fopen(path, "ae")) {
      std::fprintf(file, "%s\n", name);
      std::fclose(file);
    }
  }
  const char* failure = std::getenv("THAW_SIM_FAIL");
  const size_t length = std::strlen(name);
  if (failure != nullptr && std::strncmp(failure, name, length) == 0 && failure[length] == ':') {
    throw Refusal{static_cast<int>(std::strtol(failure + length + 1, nullptr, 10)),
                  "THAW_SIM_FAIL asked for it"};
  }
}

std::string& LastRefusal() {
  thread_local std::string reason;
  return reason;
}

bool HoldsAligned(Stream& stream, const void* first, size_t bytes, size_t alignment) {
  return bytes == 0 ||
         (reinterpret_cast<uintptr_t>(first) % alignment == 0 && stream.Holds(first, bytes));
}

bool Overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
  const auto a_first = reinterpret_cast<uintptr_t>(a);
  const auto b_first = reinterpret_cast<uintptr_t>(b);
  return a_bytes > 0 && b_bytes > 0 && a_first < b_first + b_bytes && b_first < a_first + a_bytes;
}

}  // namespace thaw::impl::gpu::sim
