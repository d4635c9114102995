#include "core/bytes.h"

#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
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

StatusOr<int64_t> ParseBytes(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789. "));
  const std::string unit = absl::AsciiStrToUpper(std::string(Trim(text.substr(digits.size()))));
  const size_t prefix = unit.empty() ? std::string::npos : std::string_view("KMGT").find(unit[0]);
  const std::string rest = prefix == std::string::npos ? unit : unit.substr(1);
  double bytes = 0;
  THAW_REQUIRE(absl::SimpleAtod(std::string(digits), &bytes) &&
                   (rest.empty() || rest == "B" || (rest == "IB" && rest != unit)),
               "'", text, "' is not a size such as 512MiB or 11GB");
  if (prefix != std::string::npos) bytes *= std::pow(rest == "B" ? 1000 : 1024, prefix + 1);
  THAW_REQUIRE(bytes < 0x1p62, "'", text, "' is too large a size");
  return static_cast<int64_t>(bytes);
}

}  // namespace thaw::impl
