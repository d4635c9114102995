// What the ops that treat each string by itself share.
#ifndef THAW_KERNELS_STRINGS_EACH_STRING_H_
#define THAW_KERNELS_STRINGS_EACH_STRING_H_

#include <string>
#include <string_view>
#include <type_traits>

#include "core/op.h"

namespace thaw::impl {

// Calls `body(const std::string& text, Out& result)`, which returns void or a Status, for
// each string of input 0 and its element of output 0.
template <typename Out, typename Body>
Status MapStrings(KernelContext& context, const Body& body) {
  const Tensor& input = context.input(0);
  Out* result = context.Allocate(0, input.shape()).data<Out>();
  for (const std::string& text : input.values<std::string>()) {
    if constexpr (std::is_void_v<decltype(body(text, *result))>) {
      body(text, *result++);
    } else {
      THAW_RETURN_IF_ERROR(body(text, *result++));
    }
  }
  return OkStatus();
}

// The value of a rank-0 string tensor; `what` names it in the error.
StatusOr<std::string_view> StringScalar(const Tensor& tensor, std::string_view what);

// A model's string as a message can show it: quoted, escaped, and cut where it is long.
std::string QuoteForMessage(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STRINGS_EACH_STRING_H_
