#include "core/status.h"

#include <new>
#include <stdexcept>

#include "core/memory_guard.h"

namespace thaw::impl {

Status MakeError(StatusCode code, std::initializer_list<TextPiece> pieces) {
  return {code, CatPieces(pieces)};
}

std::string_view MessageOf(const Status& status) {
  return {status.message().data(), status.message().size()};
}

Status WithContext(const Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), Cat(context, ": ", MessageOf(status))};
}

Status CurrentExceptionStatus() {
  try {
    throw;
  } catch (const StatusError& error) {
    return error.status();
  } catch (const OverMemoryLimit& error) {
    const Status refusal = TakeMemoryRefusal();  // None if it was another thread's.
    return ResourceExhausted("out of memory: ", refusal.ok() ? error.what() : MessageOf(refusal));
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("out of memory");
  } catch (const std::length_error&) {
    return ResourceExhausted("a size is too large for memory");
  } catch (const std::exception& error) {
    return Internal("unexpected exception: ", error.what());
  }
}

}  // namespace thaw::impl
