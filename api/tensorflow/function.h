// Makes a function of part of a graph.
#ifndef THAW_API_TENSORFLOW_FUNCTION_H_
#define THAW_API_TENSORFLOW_FUNCTION_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/tensorflow/graph.h"

struct TF_Function {
  thaw::impl::FunctionDef def;
  bool is_imported = false;
};

namespace thaw::impl::tf {

struct FunctionParts {
  std::string name;
  // Without it, every operation but those of the inputs.
  std::optional<std::span<const TF_Operation* const>> body;
  std::span<const TF_Output> inputs;
  std::span<const TF_Output> outputs;
  const char* const* output_names = nullptr;
  std::span<const TF_Operation* const> controls;
};

// The graph must be locked.
TF_Function MakeFunction(GraphState& graph, const FunctionParts& parts);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_FUNCTION_H_
