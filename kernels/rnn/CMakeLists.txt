thaw_component(rnn_ops thaw_core)
