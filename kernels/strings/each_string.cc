#include "kernels/strings/each_string.h"

#include "absl/strings/escaping.h"

namespace thaw::impl {

StatusOr<std::string_view> StringScalar(const Tensor& tensor, std::string_view what) {
  THAW_REQUIRE(tensor.rank() == 0, what, " must be a scalar, but has shape ", tensor.shape());
  return std::string_view(tensor.scalar<std::string>());
}

std::string QuoteForMessage(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  return Cat("'", absl::CHexEscape(std::string(text.substr(0, kMostBytes))),
             text.size() > kMostBytes ? "'..." : "'");
}

}  // namespace thaw::impl
