#include "api/tensorflow/boundary.h"

#include <cerrno>
#include <cstring>
#include <system_error>

#include "api/tensorflow/entry_points.h"
#include "core/printable.h"

namespace thaw::impl::tf {

Status ToStatus(const TF_Status& status) {
  return {static_cast<StatusCode>(status.code), status.message};
}

void Report(TF_Status* status, absl::FunctionRef<void()> body) {
  const Status outcome = Catching([&] {
    body();
    return OkStatus();
  });
  if (status == nullptr) return;
  status->code = static_cast<TF_Code>(outcome.code());
  status->message = PrintableLines(MessageOf(outcome));
  status->payloads.clear();
}

void Throw(Status error) { throw StatusError(std::move(error)); }

std::string_view Text(const char* text, const char* what) { return &Deref(text, what); }

std::string_view Bytes(const void* data, size_t size) {
  return {Items(static_cast<const char*>(data), size, "bytes").data(), size};
}

std::string_view Bytes(const TF_Buffer* buffer) {
  Deref(buffer, "the buffer");
  return Bytes(buffer->data, buffer->length);
}

void Fill(TF_Buffer* buffer, std::string_view bytes) {
  Require(Deref(buffer, "the buffer").data == nullptr, "the buffer to fill is not empty");
  char* copy = new char[bytes.size()];
  bytes.copy(copy, bytes.size());
  *buffer = {copy, bytes.size(), [](void* data, size_t) { delete[] static_cast<char*>(data); }};
}

TF_Buffer* NewBuffer(std::string_view bytes) {
  TF_Buffer filled{};
  Fill(&filled, bytes);
  return new TF_Buffer(filled);
}

namespace {

TF_Code CodeOfErrno(int number) {
  constexpr std::pair<int, TF_Code> kCodes[] = {{0, TF_OK},
                                                {EINVAL, TF_INVALID_ARGUMENT},
                                                {ENAMETOOLONG, TF_INVALID_ARGUMENT},
                                                {ETIMEDOUT, TF_DEADLINE_EXCEEDED},
                                                {ENOENT, TF_NOT_FOUND},
                                                {ENODEV, TF_NOT_FOUND},
                                                {EEXIST, TF_ALREADY_EXISTS},
                                                {EPERM, TF_PERMISSION_DENIED},
                                                {EACCES, TF_PERMISSION_DENIED},
                                                {EROFS, TF_PERMISSION_DENIED},
                                                {ENOTEMPTY, TF_FAILED_PRECONDITION},
                                                {EISDIR, TF_FAILED_PRECONDITION},
                                                {ENOTDIR, TF_FAILED_PRECONDITION},
                                                {EBADF, TF_FAILED_PRECONDITION},
                                                {ENOSPC, TF_RESOURCE_EXHAUSTED},
                                                {ENOMEM, TF_RESOURCE_EXHAUSTED},
                                                {EMFILE, TF_RESOURCE_EXHAUSTED},
                                                {EFBIG, TF_OUT_OF_RANGE},
                                                {ERANGE, TF_OUT_OF_RANGE},
                                                {ENOSYS, TF_UNIMPLEMENTED},
                                                {ENOTSUP, TF_UNIMPLEMENTED},
                                                {EAGAIN, TF_UNAVAILABLE},
                                                {EINTR, TF_UNAVAILABLE},
                                                {ECANCELED, TF_CANCELLED}};
  for (const auto& [known, code] : kCodes) {
    if (known == number) return code;
  }
  return TF_UNKNOWN;
}

}  // namespace
}  // namespace thaw::impl::tf

// Programs parse the number to choose features, so it is that of the interface.
const char* TF_Version(void) { return "2.19.0-thaw"; }

TF_Status* TF_NewStatus(void) { return new TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status ? status->code : TF_INVALID_ARGUMENT; }
const char* TF_Message(const TF_Status* status) {
  return status ? status->message.c_str() : "the status is null";
}

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  if (status != nullptr) *status = {code, code == TF_OK || message == nullptr ? "" : message};
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  const std::string message =
      Cat(context ? context : "", "; ", std::generic_category().message(error_number));
  TF_SetStatus(status, CodeOfErrno(error_number), message.c_str());
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status && key && value && status->code != TF_OK) status->payloads[key] = value;
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture) {
  if (status == nullptr || visitor == nullptr) return;
  for (const auto& [key, value] : status->payloads) visitor(key.c_str(), value.c_str(), capture);
}

TF_Buffer* TF_NewBuffer(void) { return new TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return buffer ? *buffer : TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* data, size_t length) {
  return Checked(nullptr, [&] { return NewBuffer(Bytes(data, length)); });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}
