// All that the command prints. Names and strings come from strangers' files, so none of
// these functions lets a control character through.
#ifndef THAW_TOOLS_TERMINAL_H_
#define THAW_TOOLS_TERMINAL_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/printable.h"

namespace thaw::impl {

// To standard output.
void PrintLine(std::string_view line = "");
struct LabelColour {
  std::string_view label;
  const char* colour;  // As a terminal numbers them: "31" is red.
};
// On a terminal, colours the first word of a line that starts with one of the labels.
void PrintLabelledLine(std::string_view line, std::initializer_list<LabelColour> colours);
// Indented, with the columns aligned.
void PrintTable(const std::vector<std::vector<std::string>>& rows);
void PrintJson(const nlohmann::ordered_json& json);

// To standard error, after "thaw: ". It may have several lines.
void PrintNote(std::string_view message);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_TERMINAL_H_
