// Rewrites a graph until the target can run it.
#ifndef THAW_RUNTIME_DIAGNOSIS_MEND_H_
#define THAW_RUNTIME_DIAGNOSIS_MEND_H_

#include <vector>

#include "runtime/diagnosis/examination.h"

namespace thaw::impl {

struct Mended {
  GraphDef graph;
  std::vector<Change> changes;
  std::vector<Finding> findings;  // What is left.
};

// Every tensor of the main graph keeps its name and dtype. Throws as Examination does.
Mended Mend(Model model, const Registry& registry, const Target& target, const Request& request);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_MEND_H_
