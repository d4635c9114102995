#ifndef THAW_RUNTIME_DRAWING_ANNOTATE_H_
#define THAW_RUNTIME_DRAWING_ANNOTATE_H_

#include "runtime/diagnosis/examination.h"
#include "runtime/drawing/drawing.h"

namespace thaw::impl {

// Adds shapes, devices and copies to an outline. They are those of a session that does not
// optimise, so that every node of the file has its own.
void Annotate(Drawing& drawing, const Examination& examination);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DRAWING_ANNOTATE_H_
