// For each NaN and infinity in a tensor, where it came from.
#ifndef THAW_RUNTIME_MONITORING_TAINT_H_
#define THAW_RUNTIME_MONITORING_TAINT_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/evaluate.h"
#include "runtime/monitoring/numerics_report.h"

namespace thaw::impl {

// An origin, for as long as some tensor may still carry it to a result.
struct Witness {
  Origin origin;
  int64_t order = 0;           // Of its making.
  std::vector<Tensor> inputs;  // Of the node, on the host.
};

struct Source {
  bool operator==(const Source&) const = default;

  std::shared_ptr<Witness> witness;
  Flaw flaw = Flaw::kNone;                // What it has turned into by now.
  const OpCall* became_nan_at = nullptr;  // For what began as an infinity.
};

struct Taint {
  static constexpr int32_t kFinite = -1;

  std::vector<Source> sources;
  std::vector<int32_t> elements;  // Each is kFinite, or a position in `sources`.
};

using TaintPtr = std::shared_ptr<const Taint>;  // Null for a tensor that is finite.

// For a handle, `value` is that of its variable or has none, and `taint` is all that it holds.
struct TaintedValue {
  Tensor value;
  TaintPtr taint;
};

// Which of several sources best explains `flaw`. Null where there is none.
const Source* LikeliestSource(std::span<const Source> sources, Flaw flaw);

// Whether each element of a result of this shape depends only on the same one of each input.
bool WorksByElement(const OpCall& call, std::span<const TaintedValue> inputs, const Shape& shape);

// A result of a node that is not finite.
struct FlawedResult {
  const OpCall& call;
  int port;
  const Shape& shape;
  const std::vector<Flaw>& flaws;
};

// Gives the origin of `count` flaws of one kind, of which the first is at `index`.
using MakeWitness = absl::FunctionRef<std::shared_ptr<Witness>(int64_t index, int64_t count)>;

// Traces each flaw to an input: exactly through ops that work by element or that rearrange, and
// otherwise to the likeliest source. `make` is for those that no input explains.
TaintPtr TraceFlaws(const FlawedResult& result, std::span<const TaintedValue> inputs,
                    const Evaluator& evaluator, MakeWitness make);

// For flaws that were there to begin with.
TaintPtr NewTaint(const std::vector<Flaw>& flaws, MakeWitness make);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_TAINT_H_
