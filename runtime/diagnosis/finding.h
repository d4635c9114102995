// What `thaw doctor` finds, as plain data.
#ifndef THAW_RUNTIME_DIAGNOSIS_FINDING_H_
#define THAW_RUNTIME_DIAGNOSIS_FINDING_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace thaw::impl {

enum class Cause : uint8_t {
  kUnknownOp,
  kLeftOut,
  kOtherDevice,
  kDType,
  kLayout,
  kAbsentDevice,
  kColocation,
  kBadNode,
  kShapeConflict,
  kUninitialized,
  kTrainingMode,
  kLoopCopies,
  kRnnFailure,
};

std::string_view ToString(Cause cause);  // "unknown_op"

// Where a node stands in the user's graph.
struct NodePlace {
  std::string name;  // In the main graph, or in `function`.
  std::string op;
  std::string function;
  std::vector<std::string> path;   // The calls and functions that lead to it, outermost first.
  std::vector<std::string> loops;  // Likewise.
  std::string inlined_name;        // As a session knows it.
};

// One cause, with all the nodes that have it.
struct Finding {
  Cause cause = Cause::kBadNode;
  bool is_error = true;  // It would stop a run. The rest are notes.
  std::string summary;
  std::string why;
  std::string advice;
  std::string remedy;  // What mending would do, or empty where it can do nothing.
  std::vector<NodePlace> nodes;
};

// One kind of edit that mending made, with all the nodes that got it.
struct Change {
  std::string description;
  std::string warning;  // How results could differ.
  std::vector<NodePlace> nodes;
};

struct Diagnosis {
  int errors() const;

  std::string target;             // The runtime that the graph was judged for.
  std::vector<Finding> findings;  // Errors first.
  std::string fixed;              // The file that was written, if any.
  std::vector<Change> changes;
};

// Groups nodes under their findings.
class Findings {
 public:
  // A node of a function counts once, however often that is called.
  void Add(const Finding& finding, const NodePlace& node);
  void Add(Finding finding) { findings_.push_back(std::move(finding)); }

  bool HasError() const;
  std::vector<Finding> Sorted() const;

 private:
  struct Group {
    size_t index = 0;
    std::set<std::pair<std::string, std::string>> members;
  };

  std::vector<Finding> findings_;
  std::map<std::string, Group> groups_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_FINDING_H_
