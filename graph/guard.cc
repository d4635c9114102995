#include "graph/guard.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace thaw::impl {
namespace {

// A selector is made after those that guard it, so this order puts the outermost first.
bool IsOuter(const Condition& a, const Condition& b) {
  return std::pair(a.selector->id, a.choice) < std::pair(b.selector->id, b.choice);
}

// Splits on one selector at a time. Gives up, which is safe, once `budget` is spent.
bool Cover(const std::vector<Guard>& arms, int& budget) {
  if (std::any_of(arms.begin(), arms.end(), [](const Guard& arm) { return arm.empty(); }))
    return true;
  if (arms.empty() || --budget < 0) return false;
  Node* selector = arms[0][0].selector;
  for (int choice = 0; choice < selector->attrs().Int("choices"); ++choice) {
    const Guard chosen = {{selector, choice}};
    std::vector<Guard> rest;
    for (const Guard& arm : arms) {
      if (!AreExclusive(arm, chosen)) std::erase(rest.emplace_back(arm), chosen[0]);
    }
    if (!Cover(rest, budget)) return false;
  }
  return true;
}

}  // namespace

Guard Conjoin(const Guard& a, const Guard& b) {
  Guard both;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both), IsOuter);
  return both;
}

Guard SharedConditions(const Guard& a, const Guard& b) {
  Guard shared;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(shared),
                        IsOuter);
  return shared;
}

bool AreExclusive(const Guard& a, const Guard& b) {
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end();) {
    if (x->selector == y->selector && x->choice != y->choice) return true;
    ++(IsOuter(*x, *y) ? x : y);
  }
  return false;
}

bool CoverEveryCase(std::vector<Guard> arms, const Guard& given) {
  for (Guard& arm : arms) {
    Guard rest;
    std::set_difference(arm.begin(), arm.end(), given.begin(), given.end(),
                        std::back_inserter(rest), IsOuter);
    arm = std::move(rest);
  }
  int budget = 256;
  return Cover(arms, budget);
}

bool IsWithin(const Loop* loop, const Loop* outer) {
  while (loop != nullptr && loop != outer) loop = loop->parent;
  return loop == outer;
}

Loop* CommonLoop(Loop* a, const Loop* b) {
  while (!IsWithin(b, a)) a = a->parent;
  return a;
}

}  // namespace thaw::impl
