// Adds the nodes of a GraphDef to a graph.
#ifndef THAW_API_TENSORFLOW_IMPORT_H_
#define THAW_API_TENSORFLOW_IMPORT_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/tensorflow/graph.h"

struct TF_ImportGraphDefOptions {
  using Port = std::pair<std::string, int>;  // kControlPort stands for the node itself.
  static constexpr int kControlPort = -1;

  std::string prefix;
  std::string default_device;
  bool uniquifies_names = false;
  bool uniquifies_prefix = false;
  std::map<Port, TF_Output> input_map;
  std::vector<TF_Operation*> controls;
  std::vector<Port> returned_outputs;
  std::vector<std::string> returned_operations;
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  // The keys of the input map that name nothing in the GraphDef.
  std::vector<std::unique_ptr<const std::string>> missing_names;
  std::vector<const char*> missing_name_pointers;
  std::vector<int> missing_ports;
};

namespace thaw::impl::tf {

// Adds all of it or nothing. The graph must be locked. A node that cannot run is taken all
// the same, and refused by the first run that needs it.
TF_ImportGraphDefResults Import(GraphState& graph, const GraphDef& source,
                                const TF_ImportGraphDefOptions& options);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_IMPORT_H_
