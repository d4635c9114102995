// Appends the nodes that training adds to a model's graph.
#ifndef THAW_RUNTIME_TRAINING_NODE_WRITER_H_
#define THAW_RUNTIME_TRAINING_NODE_WRITER_H_

#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace thaw::impl {

// Before the name of each such node, and of each key that a checkpoint has for training alone.
inline constexpr std::string_view kTrainingScope = "thaw_train/";

// Each method returns the new node's name, which also stands for its first output.
class NodeWriter {
 public:
  explicit NodeWriter(GraphDef& graph) : graph_(graph) {}

  std::string AddNamed(std::string_view name, std::string_view op, std::vector<std::string> inputs,
                       Attrs attrs);
  std::string Add(std::string_view op, std::vector<std::string> inputs, Attrs attrs);
  // For an op whose only attribute is "T".
  std::string Add(std::string_view op, std::vector<std::string> inputs, DType dtype);

  std::string Scalar(double value, DType dtype);
  std::string Cast(const std::string& value, DType from, DType to);  // Adds nothing for one type.
  // Ends after all of `sources`, which are nodes or tensors.
  std::string Group(const std::vector<std::string>& sources);

 private:
  GraphDef& graph_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_NODE_WRITER_H_
