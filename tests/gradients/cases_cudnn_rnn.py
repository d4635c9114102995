"""The recurrent ops themselves are compared with NumPy in tests/kernels/test_cudnn_rnn.py."""

import numpy as np

from tests.gradients.case import Case, normal
from tests.support.cudnn_rnn import Network


def _forward(op, net, *lengths, **options):
    inputs = net.random_inputs(3, 2)
    return Case(op, *inputs, *lengths, **({"outputs": [0, 1, 2]} | options), **net.attrs)


def _conversions(version, net, **counts):
    matrices, biases = net.canonical(normal(net.size))
    flat = [matrix.ravel() for matrix in matrices]
    options = {"twice": True, **net.attrs}
    return [
        Case("CudnnRNNCanonicalToParams" + version, *net.sizes, flat, biases, **options),
        Case(
            "CudnnRNNParamsToCanonical" + version, *net.sizes, normal(net.size), **counts, **options
        ),
    ]


_SMALL = {"inputs": 2, "units": 2}

CASES = [
    _forward("CudnnRNN", Network(**_SMALL)),
    _forward("CudnnRNN", Network(**_SMALL), outputs=[2]),
    _forward("CudnnRNNV2", Network("gru", **_SMALL), wrt=[0, 1, 3], outputs=[0, 1]),
    _forward("CudnnRNNV3", Network(directions=2, projection=1, **_SMALL), np.int32([2, 3])),
    _forward("CudnnRNNV2", Network(layers=2, **_SMALL), is_training=False, dropout=0.5),
    *_conversions("", Network("gru", **_SMALL), num_params=6),
    *_conversions("V2", Network(projection=1, **_SMALL), num_params_weights=9, num_params_biases=8),
]
