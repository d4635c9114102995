// A drawing as text. In each form, control characters and broken UTF-8 from the model's file are
// spelt as escapes such as \x1b.
#ifndef THAW_RUNTIME_DRAWING_FORMATS_H_
#define THAW_RUNTIME_DRAWING_FORMATS_H_

#include <string>

#include "runtime/drawing/drawing.h"

namespace thaw::impl {

// In ASCII, on one line. docs/diagnosing.md lists the keys.
std::string DrawingJson(const Drawing& drawing);

// One HTML file: that JSON, and the script of page/ that shows it.
std::string DrawingPage(const Drawing& drawing);

// For Graphviz.
std::string DrawingDot(const Drawing& drawing);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DRAWING_FORMATS_H_
