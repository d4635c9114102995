// Amounts of memory, as people write them.
#ifndef THAW_CORE_BYTES_H_
#define THAW_CORE_BYTES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

std::string FormatBytes(int64_t bytes);  // "1.5 MiB"

// Reads "4096", "1.5GiB" or "200 MB". Without the "i" a unit is a power of 1000, except that
// a lone "K", "M", "G" or "T" is one of 1024.
StatusOr<int64_t> ParseBytes(std::string_view text);
// The same without a reason, and without allocating.
std::optional<int64_t> ReadBytes(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_CORE_BYTES_H_
