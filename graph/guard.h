// The algebra of guards.
#ifndef THAW_GRAPH_GUARD_H_
#define THAW_GRAPH_GUARD_H_

#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

// Holds where both do.
Guard Conjoin(const Guard& a, const Guard& b);
// The conditions that both have.
Guard SharedConditions(const Guard& a, const Guard& b);
// True where the two can never hold together.
bool AreExclusive(const Guard& a, const Guard& b);
// True where one of `arms` is sure to hold whenever `given` does.
bool CoverEveryCase(std::vector<Guard> arms, const Guard& given);

// True where `loop` is `outer` or lies within it. Null is the whole graph.
bool IsWithin(const Loop* loop, const Loop* outer);
// The innermost loop that holds both.
Loop* CommonLoop(Loop* a, const Loop* b);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_GUARD_H_
