// One pass over a graph, which each kind of check adds its findings to.
#ifndef THAW_RUNTIME_DIAGNOSIS_EXAMINATION_H_
#define THAW_RUNTIME_DIAGNOSIS_EXAMINATION_H_

#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "runtime/diagnosis/patch.h"

namespace thaw::impl {

// Gives nothing where it cannot help.
using Rewrite = std::function<std::optional<Patch>(const PatchSite&)>;

class Examination {
 public:
  struct Repair {
    const JudgedNode* node;
    Rewrite rewrite;
  };

  // Runs every check. A request with no fetch and no target stands for the whole graph. Throws
  // StatusError for a request with a wrong name. The arguments must outlive it.
  Examination(const Model& model, const Registry& registry, const Target& target,
              const Request& request);

  const Model& model() const { return model_; }
  const Registry& registry() const { return graph_.graph().registry(); }
  const Target& target() const { return target_; }
  const JudgedGraph& graph() const { return graph_; }
  // What users run: the request, or else the signatures, or else every node.
  const std::vector<Request>& runs() const { return runs_; }
  bool IsNeeded(const JudgedNode& node) const;

  // An error in a node that no run needs becomes a note, unless the target refuses such a graph.
  void Report(Finding finding, const JudgedNode& node, const Rewrite& rewrite = nullptr);
  void Report(Finding finding) { findings_.Add(std::move(finding)); }

  const Findings& findings() const { return findings_; }
  const std::vector<Repair>& repairs() const { return repairs_; }

 private:
  void FindRuns();

  const Model& model_;
  const Target& target_;
  bool is_whole_graph_;
  JudgedGraph graph_;
  std::vector<Request> runs_;
  std::optional<std::unordered_set<std::string>> needed_;
  Findings findings_;
  std::vector<Repair> repairs_;
};

inline bool IsWholeGraph(const Request& request) {
  return request.fetches.empty() && request.targets.empty();
}

// The checks, in the order in which they run.
void ExamineKernels(Examination& examination);
void ExamineNodes(Examination& examination);
void ExaminePlacement(Examination& examination);
void ExamineState(Examination& examination);
void ExamineTrainingMode(Examination& examination);
void ExamineLoops(Examination& examination);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_EXAMINATION_H_
