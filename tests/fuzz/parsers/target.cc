#include "tests/fuzz/parsers/target.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace thaw::impl {

void Demand(bool holds, std::string_view property) {
  if (holds) return;
  std::fputs(Cat("This does not hold: ", property, "\n").c_str(), stderr);
  std::abort();
}

void DemandNoInternalError(const Status& status) {
  Demand(!absl::IsInternal(status), MessageOf(status));
}

bool AreIdentical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == DType::kString) {
    return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  }
  return std::equal(a.data<char>(), a.data<char>() + a.bytes(), b.data<char>());
}

}  // namespace thaw::impl

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Low, so that an input which gets around a limit stands out by its memory.
  setenv("THAW_MAX_DECOMPRESSED_SIZE", "4MiB", /*replace=*/0);
  setenv("THAW_MAX_TENSOR_SIZE", "16MiB", /*replace=*/0);
  thaw::impl::FuzzParser({reinterpret_cast<const char*>(data), size});
  return 0;
}
