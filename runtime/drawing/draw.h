// A picture of a graph: `thaw draw`.
#ifndef THAW_RUNTIME_DRAWING_DRAW_H_
#define THAW_RUNTIME_DRAWING_DRAW_H_

#include <memory>
#include <string>
#include <string_view>

#include "runtime/diagnosis/diagnose.h"
#include "runtime/drawing/drawing.h"

namespace thaw::impl {

// The end of the name chooses the format.
Status CheckDrawingPath(std::string_view path);

// Also writes it to `out`, unless that is empty. Problems of the graph are drawn; an error is about
// the options or the file. Never throws.
StatusOr<Drawing> Draw(const std::shared_ptr<const Model>& model,
                       const std::shared_ptr<const Registry>& registry,
                       const DiagnosisOptions& options, const std::string& out);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DRAWING_DRAW_H_
