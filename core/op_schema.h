// What an op is, apart from how any device computes it.
#ifndef THAW_CORE_OP_SCHEMA_H_
#define THAW_CORE_OP_SCHEMA_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/attr.h"

namespace thaw::impl {

class GradientContext;
class ShapeContext;
using GradientFunction = Status (*)(GradientContext&);
using ShapeFunction = Status (*)(ShapeContext&);
struct OpCall;
// The floating-point operations of one run, from the shapes of a run that succeeded.
using FlopsFunction = double (*)(const OpCall&, std::span<const Shape> inputs,
                                 std::span<const Shape> outputs);
// Bytes that a kernel takes besides the outputs that its shape function sizes.
struct HiddenBytes {
  int64_t scratch = 0;  // While it runs.
  int64_t kept = 0;     // In or behind its outputs, as long as those live.
  bool is_estimate = false;
};
using HiddenBytesFunction = HiddenBytes (*)(const OpCall&, std::span<const Shape> inputs,
                                            int threads);

// Passes go by these, never by lists of op names. An op with none is a pure function.
enum OpTraits : uint32_t {
  kPure = 0,
  // Equal inputs may give different results (random ops, TensorArrays): never folded.
  kStateful = 1U << 0,
  // Runs even where nothing uses its results (Assert, a push onto a stack).
  kSideEffect = 1U << 1 | kStateful,
  // Reads variables or tables. Runs under the session's shared lock, so kernels take none.
  kReadsState = 1U << 2 | kStateful,
  // Changes variables or tables, under the exclusive lock, and as late as the edges allow.
  kWritesState = 1U << 3 | kSideEffect,
  // Output 0 is the value of the variable that input 0 names.
  kReadsVariable = 1U << 4 | kReadsState,
  // Output i is input i, unchanged.
  kForwards = 1U << 5,
  // Looks at the shapes of its inputs, never at their elements.
  kShapeOnly = 1U << 6,
  // Only selects and reorders the elements of the inputs that share its first input's
  // type attribute. Shape inference runs it on sizes of which some are unknown.
  kRearranges = 1U << 7,
  // The planner turns it into jumps, moves and slots; it has no kernel.
  kHandledByExecutor = 1U << 8,
};

constexpr OpTraits operator|(OpTraits a, OpTraits b) {
  return static_cast<OpTraits>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

// An input or output, which may stand for several tensors.
struct ArgSchema {
  std::string name;
  DType dtype = DType::kInvalid;  // Or else:
  std::string type_attr;          // an attribute that is one type, or a list of them.
  std::string count_attr;         // Where not empty, an attribute that repeats the one type.
  bool is_ref = false;
};

struct AttrSchema {
  std::string name;
  AttrKind kind = AttrKind::kInt;
  bool is_list = false;
  std::optional<Attr> default_value;
  std::optional<int64_t> minimum;  // Of an int, or of the length of a list.
  DTypeSet allowed_types = kAnyType;
  std::vector<std::string> allowed_strings;  // Empty allows all.
};

struct OpSchema {
  bool Is(OpTraits wanted) const { return (traits & wanted) == wanted; }
  const AttrSchema* FindAttr(std::string_view attr_name) const;

  std::string name;
  std::vector<ArgSchema> inputs;
  std::vector<ArgSchema> outputs;
  std::vector<AttrSchema> attrs;
  OpTraits traits = kPure;
  ShapeFunction shape_function = nullptr;
  GradientFunction gradient = nullptr;
  // Only ops that do far more than touch each element have one.
  FlopsFunction flops = nullptr;
  // An input that only the device of its producer can make sense of, such as a reserve space.
  std::string private_input;

  // For an op that is not built in: where it comes from, and what its functions need.
  std::string source;
  std::shared_ptr<const void> closure;
};

// Where the tensors of one argument stand among all the inputs, or all the outputs.
struct ArgRange {
  int first = 0;
  int count = 0;
};

// An op with checked attributes: all that a kernel knows of its node.
struct OpCall {
  // Both throw StatusError for a name that the schema lacks.
  ArgRange input_range(std::string_view arg) const;
  ArgRange output_range(std::string_view arg) const;
  // The argument that a tensor belongs to.
  const ArgSchema& input_arg(int index) const;
  const ArgSchema& output_arg(int index) const;

  const OpSchema* op = nullptr;
  std::string name;  // Unique in the session: nodes of functions start with their call's name.
  Attrs attrs;
  std::vector<DType> input_types;  // A reference has the type of its variable.
  std::vector<DType> output_types;
};

// Fills in defaults, checks the attributes and works out the types. An attribute that
// the op lacks is refused, unless its name starts with '_' or it cannot affect a result.
StatusOr<OpCall> BindCall(const OpSchema& op, std::string name, Attrs attrs);

// The types of the tensors that `args` stand for.
StatusOr<std::vector<DType>> ArgTypes(const std::vector<ArgSchema>& args, const Attrs& attrs);
// How many tensors `arg` stands for.
int ArgCount(const ArgSchema& arg, const Attrs& attrs);

}  // namespace thaw::impl

#endif  // THAW_CORE_OP_SCHEMA_H_
