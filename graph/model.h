// A model as its file describes it, before anything is checked against the registry.
#ifndef THAW_GRAPH_MODEL_H_
#define THAW_GRAPH_MODEL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/attr.h"
#include "core/op_schema.h"

namespace thaw::impl {

struct NodeDef {
  std::string name;
  std::string op;  // An op, or a function of the library.
  // "node", "node:1" or "^node"; in a function also "argument" and "node:output_name:0".
  std::vector<std::string> inputs;
  std::string device;
  Attrs attrs;
  // Why an attribute could not be read. It matters only to a run that needs this node.
  Status defect;
};

struct FunctionDef {
  OpSchema signature;
  std::vector<NodeDef> nodes;
  std::map<std::string, std::string> results;  // Output argument to tensor.
  std::vector<std::string> control_results;    // Nodes that every call must run.
  Attrs attrs;
};

// Old producer versions are already brought up to date.
struct GraphDef {
  std::vector<NodeDef> nodes;
  std::map<std::string, FunctionDef, std::less<>> functions;
  std::map<std::string, std::string> gradient_functions;
  int producer = 0;
};

// One input or output of a signature. A sparse or ragged one has an entry for each
// component, under "KEY/indices" and so on.
struct SignatureTensor {
  std::string tensor;
  DType dtype = DType::kInvalid;
  PartialShape shape;
};

struct Signature {
  std::map<std::string, SignatureTensor> inputs;
  std::map<std::string, SignatureTensor> outputs;
  std::string method;
};

struct Saver {
  std::string filename_tensor;
  std::string restore_op;
  std::string save_tensor;
};

struct Asset {
  std::string tensor;  // Fed with the path, for the init ops.
  std::string path;
};

struct Model {
  std::string format;  // For people: "GraphDef (text)", "SavedModel".
  std::string folder;  // Empty for a model from memory.
  std::string file;    // Likewise.
  std::string tensorflow_version;
  std::vector<std::string> tags;
  GraphDef graph;
  std::map<std::string, Signature> signatures;
  std::optional<Saver> saver;

  // The variable nodes that the file marks for training, where it says so at all.
  std::optional<std::vector<std::string>> trainable;
  // What a step of training is meant to run as well, such as batch norm's moving averages.
  std::vector<std::string> update_ops;

  // A SavedModel restores `checkpoint` and then runs `init_ops` when a session opens.
  std::string checkpoint;
  std::vector<Asset> assets;
  std::vector<std::string> init_ops;
};

// "node:1" taken apart. A plain "node" has no port.
struct TensorName {
  static TensorName Parse(std::string_view text);

  std::string_view node;
  std::optional<int> port;
  bool is_control = false;  // It was written "^node".
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_MODEL_H_
