#include "core/bytes.h"

#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace thaw::impl {

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  double amount = bytes / 1024.0;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return absl::StrFormat("%.1f %s", amount, kUnits[unit]);
}

std::optional<int64_t> ReadBytes(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789. "));
  double bytes = 0;
  if (!absl::SimpleAtod({digits.data(), digits.size()}, &bytes)) return std::nullopt;
  const std::string_view unit = Trim(text.substr(digits.size()));
  const size_t prefix = unit.empty() ? std::string::npos
                                     : std::string_view("KMGT").find(absl::ascii_toupper(unit[0]));
  const bool has_prefix = prefix != std::string::npos;
  const auto ends_in = [rest = unit.substr(has_prefix ? 1 : 0)](absl::string_view ending) {
    return absl::EqualsIgnoreCase({rest.data(), rest.size()}, ending);
  };
  if (!ends_in("") && !ends_in("B") && !(has_prefix && ends_in("iB"))) return std::nullopt;
  if (has_prefix) bytes *= std::pow(ends_in("B") ? 1000 : 1024, prefix + 1);
  if (bytes >= 0x1p62) return std::nullopt;
  return static_cast<int64_t>(bytes);
}

StatusOr<int64_t> ParseBytes(std::string_view text) {
  const std::optional<int64_t> bytes = ReadBytes(text);
  THAW_REQUIRE(bytes.has_value(), "'", text, "' is not a size such as 512MiB or 11GB");
  return *bytes;
}

}  // namespace thaw::impl
