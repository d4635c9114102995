"""Activations, biases and losses."""

import numpy as np

from tests.gradients.case import Case, normal, uniform

RECTIFIERS = ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"]
LABELS = np.array([[0.2, 0.3, 0.5], [0, 1, 0]])


def dense_cross_entropy(g, logits, scores):
    return g.op("SoftmaxCrossEntropyWithLogits", logits, g.op("Softmax", scores))


CASES = [
    *(Case(op, uniform(-4, 8, 16), twice=True) for op in RECTIFIERS),
    *(Case(op + "Grad", normal(16), uniform(-4, 8, 16), twice=True) for op in RECTIFIERS),
    Case("LeakyRelu", normal(8), alpha=-0.5),
    Case("BiasAdd", normal(2, 3, 4), normal(4), twice=True),
    Case("BiasAdd", normal(2, 3, 4), normal(3), data_format="NCHW", twice=True),
    Case("BiasAddV1", normal(2, 3), normal(3)),
    Case("BiasAddGrad", normal(2, 3, 4), data_format="NCHW"),
    Case("Softmax", normal(2, 3, 4), twice=True),
    Case("LogSoftmax", normal(2, 3, 4), twice=True),
    Case("L2Loss", normal(2, 3), twice=True),
    Case("SparseSoftmaxCrossEntropyWithLogits", normal(2, 3), [2, 0], twice=True),
    Case("SparseSoftmaxCrossEntropyWithLogits", normal(2, 3), [2, 0], outputs=[0], twice=True),
    Case("SoftmaxCrossEntropyWithLogits", normal(2, 1), LABELS, outputs=[0]),
    Case.of_graph(
        ["SoftmaxCrossEntropyWithLogits"], dense_cross_entropy, normal(2, 3), normal(3), twice=True
    ),
]
