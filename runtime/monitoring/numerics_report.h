// What a check of numerics found in one run.
#ifndef THAW_RUNTIME_MONITORING_NUMERICS_REPORT_H_
#define THAW_RUNTIME_MONITORING_NUMERICS_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "runtime/monitoring/flaws.h"
#include "runtime/monitoring/loop_counter.h"

namespace thaw::impl {

struct InputValue {
  std::string name;   // Of the tensor or variable.
  std::string type;   // "float32[2,3]", or what a handle is.
  std::string value;  // At the element, where the op works element by element.
  std::string range;
};

// Where NaN or infinity entered a run.
struct Origin {
  enum class Kind : uint8_t {
    kMade,  // By the node, from finite inputs.
    kFed,
    kConstant,
    kVariable,  // It was there when the run began.
    kStored,    // The node read it from a file or a table.
  };

  Kind kind = Kind::kMade;
  Flaw flaw = Flaw::kNan;  // Of the first element.
  std::string node;
  std::string op;
  std::string description;  // Of the node, with its function.
  std::string device;
  std::vector<Iteration> iterations;  // Outermost first.
  std::string output;                 // "output 1", or the variable that the node writes.
  std::string type;
  Shape element;
  int64_t count = 0;  // Of such elements.
  std::vector<InputValue> inputs;
  std::string masked_by;  // The first node that took it in and gave only finite values.
};

std::string_view ToString(Origin::Kind kind);

// For a node that belongs to a gradient, the node that is differentiated; otherwise empty.
std::string ForwardNodeOf(std::string_view name);

struct NumericsReport {
  int64_t step = 0;  // From 1: that of training, or else the count of runs with these names.
  bool is_training = false;
  std::optional<Origin> origin;  // Of what made the run fail.
  std::string reaches;           // "the fetch 'loss:0'"
  std::string became_nan_at;     // The node where an infinity did, if it did.
  bool restored_variables = false;
  std::vector<Origin> masked;  // One for each node. They reached no fetch and no variable.
};

// The failure, which there must be, for a screen.
std::string FailureText(const NumericsReport& report);
// A line for each of the first few masked origins.
std::vector<std::string> MaskedNotes(const std::vector<Origin>& masked);
// The failure, or else that there is none and the notes.
std::string NumericsText(const NumericsReport& report);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_NUMERICS_REPORT_H_
