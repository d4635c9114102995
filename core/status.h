// Errors: absl::Status, with constructors that take any values `Cat` can print.
#ifndef THAW_CORE_STATUS_H_
#define THAW_CORE_STATUS_H_

#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/text.h"

namespace thaw::impl {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

[[gnu::cold]] Status MakeError(StatusCode code, std::initializer_list<TextPiece> pieces);

template <StatusCode kCode>
struct ErrorMaker {
  template <typename... Args>
  Status operator()(const Args&... args) const {
    return MakeError(kCode, {TextPiece(args)...});
  }
};

// These read as functions: `return NotFound("no node named '", name, "'");`
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr ErrorMaker<StatusCode::kAlreadyExists> AlreadyExists;
inline constexpr ErrorMaker<StatusCode::kDataLoss> DataLoss;
inline constexpr ErrorMaker<StatusCode::kFailedPrecondition> FailedPrecondition;
inline constexpr ErrorMaker<StatusCode::kInternal> Internal;
inline constexpr ErrorMaker<StatusCode::kInvalidArgument> InvalidArgument;
inline constexpr ErrorMaker<StatusCode::kNotFound> NotFound;
inline constexpr ErrorMaker<StatusCode::kOutOfRange> OutOfRange;
inline constexpr ErrorMaker<StatusCode::kPermissionDenied> PermissionDenied;
inline constexpr ErrorMaker<StatusCode::kResourceExhausted> ResourceExhausted;
inline constexpr ErrorMaker<StatusCode::kUnimplemented> Unimplemented;
// NOLINTEND(readability-identifier-naming)

std::string_view MessageOf(const Status& status);

// Puts "`context`: " before the message of an error.
Status WithContext(const Status& status, std::string_view context);

// The one exception that thaw throws inside: a refused allocation, a failed call to a device, or
// a misuse of an accessor. The standard containers throw for like reasons, so every entry point
// has to catch anyway, and kernels need no check for each output.
class StatusError : public std::exception {
 public:
  explicit StatusError(Status status) : status_(std::move(status)), text_(status_.message()) {}
  const Status& status() const { return status_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  Status status_;
  std::string text_;
};

inline void ThrowIfFailed(Status status) {
  if (!status.ok()) [[unlikely]]
    throw StatusError(std::move(status));
}

// Call inside a `catch` block.
Status CurrentExceptionStatus();

// Returns what `body` returns, or the error for the exception that it throws.
template <typename Body>
auto Catching(Body&& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception&) {
    return CurrentExceptionStatus();
  }
}

}  // namespace thaw::impl

#define THAW_RETURN_IF_ERROR(...)                                                   \
  do {                                                                              \
    if (::absl::Status thaw_status = (__VA_ARGS__); !thaw_status.ok()) [[unlikely]] \
      return thaw_status;                                                           \
  } while (false)

// Returns INVALID_ARGUMENT, with the remaining arguments as its message, unless `condition` holds.
#define THAW_REQUIRE(condition, ...)                     \
  do {                                                   \
    if (!(condition)) [[unlikely]]                       \
      return ::thaw::impl::InvalidArgument(__VA_ARGS__); \
  } while (false)

#define THAW_PASTE_TOKENS(a, b) a##b
#define THAW_PASTE(a, b) THAW_PASTE_TOKENS(a, b)

// `target` may be a declaration, so it cannot stand in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define THAW_ASSIGN_OR_RETURN(target, ...)                         \
  auto THAW_PASTE(thaw_result_, __LINE__) = (__VA_ARGS__);         \
  if (!THAW_PASTE(thaw_result_, __LINE__).ok()) [[unlikely]]       \
    return std::move(THAW_PASTE(thaw_result_, __LINE__)).status(); \
  target = *std::move(THAW_PASTE(thaw_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // THAW_CORE_STATUS_H_
