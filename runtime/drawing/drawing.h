// What `thaw draw` shows, as plain data.
#ifndef THAW_RUNTIME_DRAWING_DRAWING_H_
#define THAW_RUNTIME_DRAWING_DRAWING_H_

#include <string>
#include <unordered_map>
#include <vector>

#include "core/attr.h"
#include "runtime/diagnosis/finding.h"

namespace thaw::impl {

// Nodes refer to each other by their index in Drawing::nodes.
struct DrawnTensor {
  int node = 0;
  int port = 0;
};

// A node of the file, in one call of its function; or an argument of that function.
struct DrawnNode {
  std::string name;  // As a session knows it.
  std::string op;
  std::string function;
  Attrs attrs;
  std::vector<DrawnTensor> inputs;
  std::vector<int> controls;
  std::vector<DrawnTensor> results;  // What the functions that it calls return.
  std::vector<std::string> outputs;  // "float32[?,3]"
  std::string pin;
  std::string device;  // Empty for a node that does not run.
  std::string reason;
};

// A tensor that one reader needs in the memory of another device.
struct DrawnCopy {
  DrawnTensor tensor;
  int reader = 0;
  int input = -1;  // Of the reader; -1 where the copy is made on the way into a call or a loop.
  std::string from;
  std::string to;
};

struct Drawing {
  // -1 for a name that is not drawn.
  int Find(const std::string& name) const;
  // Those that are drawn.
  std::vector<int> NodesOf(const Finding& finding) const;

  std::string title;
  std::vector<std::string> devices;
  std::vector<DrawnNode> nodes;
  std::unordered_map<std::string, int> by_name;
  std::vector<DrawnCopy> copies;
  Diagnosis diagnosis;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DRAWING_DRAWING_H_
