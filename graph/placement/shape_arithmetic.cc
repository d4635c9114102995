#include "graph/placement/shape_arithmetic.h"

#include <algorithm>

namespace thaw::impl {
namespace {

constexpr DTypeSet kCountingTypes = kIndices | DType::kBool;
constexpr int64_t kLargestSmallConstant = 256;

bool GivesOnlyCounts(const Node& node) {
  return std::ranges::all_of(node.call.output_types,
                             [](DType dtype) { return kCountingTypes.contains(dtype); });
}

// Groups take part as wholes, so that sizes stay on the host as they pass through the stacks and
// lists of a backward loop.
class ShapeArithmeticFinder {
 public:
  ShapeArithmeticFinder(const GraphSurvey& survey, NodeGroups& groups)
      : survey_(survey),
        groups_(groups),
        members_(survey.graph().id_limit()),
        is_data_(members_.size()),
        is_wanted_(members_.size()) {
    for (const Node* node : survey.graph().nodes()) members_[groups.Of(*node)].push_back(node);
  }

  std::vector<bool> Find() && {
    SpreadData();
    SpreadWants();
    return std::move(is_wanted_);
  }

 private:
  // Every group is innocent at first, so that a counter, which depends on itself, stays so.
  void SpreadData() {
    for (const Node* node : survey_.graph().nodes()) {
      if (BringsInData(*node)) Mark(is_data_, *node);
    }
    while (const Node* node = NextMarked()) {
      for (const auto& [reader, input] : survey_.ReadersOf(*node)) {
        if (!IsSmallAnyway(*reader, input)) Mark(is_data_, *reader);
      }
    }
  }

  void SpreadWants() {
    const auto want = [&](const Value& value) {
      if (!is_data_[groups_.Of(*value.node)] && kPlain.contains(value.dtype()) &&
          !survey_.StaysOnHost(value) && !value.node->Is("Const")) {
        Mark(is_wanted_, *value.node);
      }
    };
    for (const Node* node : survey_.graph().nodes()) {
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        if (survey_.ReadsOnHost(*node, i)) want(node->inputs[i]);
      }
    }
    while (const Node* node = NextMarked()) {
      if (!node->Is(kShapeOnly)) std::ranges::for_each(node->inputs, want);
    }
  }

  bool BringsInData(const Node& node) {
    if (node.Is("Const")) return node.attrs().GetTensor("value").size() > kLargestSmallConstant;
    if (node.Is("_Feed")) {
      const PartialShape& shape = node.attrs().GetShape("shape");
      return !shape.has_rank() || shape.rank() > 0;
    }
    if (node.Is(kReadsState) || node.Is(kWritesState) || node.call.op->flops != nullptr ||
        (survey_.DevicesThatRun(node) & OnlyDevice(survey_.host())) == 0) {
      return true;
    }
    const bool is_in_container = members_[groups_.Of(node)].size() > 1;
    if (node.Is(kStateful) && !is_in_container) return true;
    // A fed float may be compared, but computing with it is the model's work.
    return !GivesOnlyCounts(node) && std::ranges::any_of(node.inputs, [](const Value& input) {
      return input.node->Is("_Feed") && !kCountingTypes.contains(input.dtype());
    });
  }

  // The size of any tensor is small. So is a loop's bound, for all that matters: it is fetched
  // once, before the loop.
  bool IsSmallAnyway(const Node& reader, int input) const {
    const Value& value = reader.inputs[input];
    if (!kCountingTypes.contains(value.dtype()) && !kFloats.contains(value.dtype())) return false;
    if (survey_.StaysOnHost(value) && !value.node->Is("_Feed")) return true;
    return kCountingTypes.contains(value.dtype()) && GivesOnlyCounts(reader) &&
           !IsTransit(reader) && value.node->loop != reader.loop;
  }

  void Mark(std::vector<bool>& marks, const Node& node) {
    const int group = groups_.Of(node);
    if (marks[group]) return;
    marks[group] = true;
    marked_.insert(marked_.end(), members_[group].begin(), members_[group].end());
  }

  const Node* NextMarked() {
    if (marked_.empty()) return nullptr;
    const Node* node = marked_.back();
    marked_.pop_back();
    return node;
  }

  const GraphSurvey& survey_;
  NodeGroups& groups_;
  std::vector<std::vector<const Node*>> members_;
  std::vector<bool> is_data_;
  std::vector<bool> is_wanted_;
  std::vector<const Node*> marked_;
};

}  // namespace

std::vector<bool> FindShapeArithmetic(const GraphSurvey& survey, NodeGroups& groups) {
  return ShapeArithmeticFinder(survey, groups).Find();
}

}  // namespace thaw::impl
