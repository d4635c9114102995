#include "graph/passes/optimize.h"

#include "core/limits.h"
#include "graph/passes/defer_products.h"
#include "graph/passes/derive_shapes.h"
#include "graph/passes/fold_batch_norm.h"
#include "graph/passes/foreign_nodes.h"
#include "graph/passes/fuse_elementwise.h"
#include "graph/passes/fuse_products.h"
#include "graph/passes/multiply_ahead.h"
#include "graph/passes/pair_convolutions.h"
#include "graph/passes/simplify.h"
#include "graph/passes/skip_unread.h"
#include "graph/passes/split_loops.h"
#include "graph/passes/sum_products.h"
#include "graph/passes/trim_rnns.h"

namespace thaw::impl {

StatusOr<std::vector<FrozenVariable>> Optimize(Graph& graph, const Evaluator& evaluator,
                                               const std::set<const Variable*>& changing,
                                               bool has_gpu) {
  const ForeignNodeDisguise disguise(graph);
  int64_t room = ValueOf(Limit::kFoldedSize);
  THAW_RETURN_IF_ERROR(Simplify(graph, evaluator, room));
  std::vector<FrozenVariable> frozen = FreezeVariables(graph, evaluator.state, changing);
  if (!frozen.empty()) THAW_RETURN_IF_ERROR(Simplify(graph, evaluator, room));
  THAW_RETURN_IF_ERROR(SkipUnreadProducts(graph));
  THAW_RETURN_IF_ERROR(DropIdleControls(graph));
  THAW_RETURN_IF_ERROR(FoldBatchNorm(graph, evaluator.host.pool()));
  THAW_RETURN_IF_ERROR(FuseProducts(graph));
  TrimRnns(graph);
  if (has_gpu) return frozen;
  THAW_RETURN_IF_ERROR(PairConvolutions(graph));
  THAW_RETURN_IF_ERROR(DeferProducts(graph));
  THAW_RETURN_IF_ERROR(SplitLoops(graph));
  THAW_RETURN_IF_ERROR(MultiplyAhead(graph));
  THAW_RETURN_IF_ERROR(SumProductsLater(graph));
  THAW_RETURN_IF_ERROR(DeriveShapes(graph));
  THAW_RETURN_IF_ERROR(FuseElementwise(graph));
  return frozen;
}

}  // namespace thaw::impl
