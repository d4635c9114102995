#include "absl/strings/str_replace.h"
#include "core/text.h"
#include "runtime/drawing/formats.h"

namespace thaw::impl {

std::string DrawingPage(const Drawing& drawing) {
  constexpr std::string_view kSlot = "DRAWING_AS_JSON";
  const std::string_view page =
#include "page.inc"
      ;
  const size_t slot = page.find(kSlot);
  // Without a '<', no name can end the element that holds the data.
  const std::string data = absl::StrReplaceAll(DrawingJson(drawing), {{"<", "\\u003c"}});
  return Cat(page.substr(0, slot), data, page.substr(slot + kSlot.size()));
}

}  // namespace thaw::impl
