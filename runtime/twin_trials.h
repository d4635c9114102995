#ifndef THAW_RUNTIME_TWIN_TRIALS_H_
#define THAW_RUNTIME_TWIN_TRIALS_H_

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "graph/gpu_twins.h"

namespace thaw::impl {

// Runs a function and its GPU twin on the host, with the same made-up arguments, and remembers
// how alike their results were. Safe from several threads.
class TwinTrials {
 public:
  explicit TwinTrials(const Registry& registry) : registry_(registry) {}

  // Nothing is alike where either function fails.
  std::vector<Likeness> Compare(const GraphDef& library, const TwinPair& pair, int threads);

 private:
  const Registry& registry_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Likeness>> verdicts_;  // By the standard function's name.
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TWIN_TRIALS_H_
