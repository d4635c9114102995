#include "graph/placement/transit.h"

namespace thaw::impl {
namespace {

class TransitPlacer {
 public:
  TransitPlacer(const GraphSurvey& survey, std::vector<Placement>& placements)
      : survey_(survey), placements_(placements), is_open_(placements.size()) {
    for (const Node* node : survey.graph().nodes()) {
      if (!IsTransit(*node)) continue;
      transit_.push_back(node);
      is_open_[node->id] = true;
      placements[node->id] = {.device = survey.host(), .reason = "its value is on the host"};
    }
  }

  // Where the arms of a Merge disagree the GPU wins: an upload needs no wait.
  void Place() {
    for (const bool to_gpu : {true, false}) {
      for (const Node* node : transit_) FollowMakers(*node, to_gpu);
    }
    // What is left passes on only constants, or a first value that the loop never changes.
    for (const Node* node : transit_) FollowReadersOnGpus(*node);
  }

 private:
  static bool IsFirstValue(const Node& node, int input) { return input == 0 && node.Is("_Carry"); }

  void FollowMakers(const Node& node, bool to_gpu) {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Value& value = node.inputs[i];
      if (InputsPassedTo(value).count > 0 && IsTransit(*value.node)) continue;
      if (value.node->Is("Const") || IsFirstValue(node, i)) continue;
      const int device =
          survey_.StaysOnHost(value) ? survey_.host() : placements_[value.node->id].device;
      if (survey_.IsGpu(device) == to_gpu) Flood(node, device, *value.node, /*backwards=*/false);
    }
  }

  void FollowReadersOnGpus(const Node& node) {
    for (const auto& [reader, input] : survey_.ReadersOf(node)) {
      const int device = placements_[reader->id].device;
      if (survey_.IsGpu(device) && survey_.FlowsOnDevice(*reader, input)) {
        Flood(node, device, *reader, /*backwards=*/true);
      }
    }
  }

  void Flood(const Node& start, int device, const Node& cause, bool backwards) {
    std::vector<const Node*> stack = {&start};
    while (!stack.empty()) {
      const Node& node = *stack.back();
      stack.pop_back();
      if (!is_open_[node.id]) continue;
      is_open_[node.id] = false;
      placements_[node.id] = {.device = device, .reason = "it follows '{}'", .cause = &cause};
      for (const auto& [reader, input] : survey_.ReadersOf(node)) {
        if (!IsFirstValue(*reader, input) && !survey_.StaysOnHost(reader->inputs[input])) {
          stack.push_back(reader);
        }
      }
      if (!backwards) continue;
      for (const Value& input : node.inputs) stack.push_back(input.node);
    }
  }

  const GraphSurvey& survey_;
  std::vector<Placement>& placements_;
  std::vector<const Node*> transit_;
  std::vector<bool> is_open_;  // By id.
};

}  // namespace

void PlaceTransitNodes(const GraphSurvey& survey, std::vector<Placement>& placements) {
  TransitPlacer(survey, placements).Place();
}

}  // namespace thaw::impl
