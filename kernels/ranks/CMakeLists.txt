thaw_component(ranks_ops thaw_ranks)
