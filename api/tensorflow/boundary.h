// Where C meets thaw. A C function has no Status to pass up, so the code of this folder throws
// StatusError, and each entry point turns that into its TF_Status with Checked.
#ifndef THAW_API_TENSORFLOW_BOUNDARY_H_
#define THAW_API_TENSORFLOW_BOUNDARY_H_

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/status.h"
#include "tensorflow/c/c_api.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::map<std::string, std::string> payloads;
};

namespace thaw::impl::tf {

Status ToStatus(const TF_Status& status);

// Sets `status`, which may be null, to OK or to what `body` throws.
void Report(TF_Status* status, absl::FunctionRef<void()> body);

// As Report, and returns what `body` does, or `on_error`.
template <typename Body, typename Result = std::invoke_result_t<Body>>
Result Checked(TF_Status* status, const Body& body, std::type_identity_t<Result> on_error = {}) {
  Report(status, [&] { on_error = body(); });
  return on_error;
}

[[noreturn]] void Throw(Status error);

template <typename... Args>
void Require(bool condition, const Args&... message) {
  if (!condition) Throw(InvalidArgument(message...));
}

template <typename T>
T ValueOf(StatusOr<T> result) {
  ThrowIfFailed(result.status());
  return *std::move(result);
}

// These three check what a caller passed, and `what` names it.
template <typename T>
T& Deref(T* pointer, const char* what) {
  Require(pointer != nullptr, what, " is null");
  return *pointer;
}
template <typename T>
std::span<T> Items(T* first, int64_t count, const char* what) {
  Require(count >= 0, "the number of ", what, " is ", count);
  Require(count == 0 || first != nullptr, "the array of ", what, " is null");
  return {first, static_cast<size_t>(count)};
}
std::string_view Text(const char* text, const char* what);

std::string_view Bytes(const void* data, size_t size);
std::string_view Bytes(const TF_Buffer* buffer);
// `buffer` must be empty, and comes to own a copy.
void Fill(TF_Buffer* buffer, std::string_view bytes);
TF_Buffer* NewBuffer(std::string_view bytes);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_BOUNDARY_H_
