#include "graph/passes/loop_editor.h"

#include <algorithm>
#include <utility>

namespace thaw::impl {

bool RunsOnEveryStep(const Node& node) {
  const Loop* loop = node.loop;
  if (loop == nullptr || loop->repeat == nullptr || node.guard != loop->repeat->guard) return false;
  const auto is_inside = [&](const Condition& test) { return test.selector->loop == loop; };
  return std::ranges::count_if(node.guard, is_inside) == 1 && is_inside(node.guard.back()) &&
         node.guard.back().selector->attrs().Int("choices") == 2;
}

Node& LoopEditor::AddInside(std::string_view op, Attrs attrs, std::vector<Value> inputs) {
  Node& node = *graph_.AddLike(like_, op, std::move(attrs), std::move(inputs));
  node.call.name += suffix_;
  return node;
}

Node& LoopEditor::AddOutside(std::string_view op, Attrs attrs, std::vector<Value> inputs) {
  Node& node = AddInside(op, std::move(attrs), std::move(inputs));
  node.guard.pop_back();
  node.loop = node.loop->parent;
  return node;
}

Value LoopEditor::AddCarry(Value initial) {
  Node& carry = AddInside("_Carry", TypeAttr(initial.dtype()), {initial, initial});
  carry.guard.pop_back();
  return carry.output();
}

void LoopEditor::SetNext(Value carry, Value next) {
  carry.node->inputs[1] = AddInside("_Hold", TypeAttr(next.dtype()), {next}).output();
}

Node& LoopEditor::AddExit(Value carry) {
  Node& last = AddInside("_Hold", TypeAttr(carry.dtype()), {carry});
  int& choice = last.guard.back().choice;
  choice = 1 - choice;
  return AddOutside("_Exit", TypeAttr(carry.dtype()), {last.output()});
}

}  // namespace thaw::impl
