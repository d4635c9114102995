// What an `_ElementwiseChain` node computes.
#ifndef THAW_KERNELS_MATH_CHAIN_PROGRAM_H_
#define THAW_KERNELS_MATH_CHAIN_PROGRAM_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/op_schema.h"
#include "kernels/simd/elementwise.h"

namespace thaw::impl {

// Values are numbered: the node's inputs, and then the result of each step.
struct ChainStep {
  enum class Kind : uint8_t {
    kElementwise,
    kPiece,  // One output of a Split of an input.
    kSum,    // Of an elementwise step, over one axis. No step reads it.
  };

  Kind kind = Kind::kElementwise;
  int x = 0;
  int y = 0;  // The same as x where there is one operand.

  UnaryLoop unary = nullptr;
  BinaryLoop binary = nullptr;
  bool broadcasts = true;
  double cycles = 0.25;  // For each element.

  int64_t axis = 0;
  int64_t pieces = 1;
  int64_t piece = 0;
  bool keeps_axis = false;
};

struct ChainProgram {
  static constexpr int kMostValues = 128;

  // The declaration of the op's attributes.
  static std::string Attributes();
  static StatusOr<ChainProgram> Parse(const OpCall& call);

  int num_values() const { return num_inputs + static_cast<int>(steps.size()); }
  const ChainStep& step(int value) const { return steps[value - num_inputs]; }
  bool Is(int value, ChainStep::Kind kind) const {
    return value >= num_inputs && step(value).kind == kind;
  }
  // The shape of each value, from those of the inputs. An error names the step at fault.
  StatusOr<std::vector<PartialShape>> InferShapes(std::vector<PartialShape> shapes) const;

  int num_inputs = 0;
  std::vector<ChainStep> steps;
  std::vector<std::string> labels;  // For each step, the node that it was.
  std::vector<int> results;         // The value of each output.
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_CHAIN_PROGRAM_H_
