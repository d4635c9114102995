// All that the command prints. Names and strings come from strangers' files, so none of
// these functions lets a control character through.
#ifndef THAW_TOOLS_TERMINAL_H_
#define THAW_TOOLS_TERMINAL_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/diagnosis/printable.h"

namespace thaw::impl {

// To standard output.
void PrintLine(std::string_view line = "");
// Indented, with the columns aligned.
void PrintTable(const std::vector<std::vector<std::string>>& rows);
void PrintJson(const nlohmann::ordered_json& json);

// To standard error, after "thaw: ". It may have several lines.
void PrintNote(std::string_view message);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_TERMINAL_H_
