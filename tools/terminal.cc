#include "tools/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace thaw::impl {
namespace {

bool WantsColour() {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void WriteLine(std::string_view line, std::FILE* stream) {
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fputc('\n', stream);
}

}  // namespace

void PrintLine(std::string_view line) { WriteLine(Printable(line), stdout); }

void PrintLabelledLine(std::string_view line, std::initializer_list<LabelColour> colours) {
  for (const auto& [label, colour] : colours) {
    if (!line.starts_with(label) || !WantsColour()) continue;
    const std::string word = Printable(line.substr(0, line.find(' ')));
    std::printf("\x1b[1;%sm%s\x1b[0m", colour, word.c_str());
    return PrintLine(line.substr(std::min(line.find(' '), line.size())));
  }
  PrintLine(line);
}

void PrintTable(const std::vector<std::vector<std::string>>& rows) {
  constexpr size_t kWidest = 60;  // One long name must not push every row to the right.
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(Printable(row[i]).size(), kWidest));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "  %-*s", widths[i], Printable(row[i]));
    }
    line.erase(line.find_last_not_of(' ') + 1);
    WriteLine(line, stdout);
  }
}

void PrintJson(const nlohmann::ordered_json& json) {
  WriteLine(json.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace),
            stdout);
}

void PrintNote(std::string_view message) {
  std::fflush(stdout);
  std::fputs("thaw: ", stderr);
  const std::vector<std::string> lines = absl::StrSplit(std::string(message), '\n');
  for (const std::string& line : lines) WriteLine(Printable(line), stderr);
}

}  // namespace thaw::impl
