"""Running the samples."""

import numpy as np

from tests.kernels.samples import arrays, layers, numbers, state
from tests.kernels.samples.sample import HANDLES
from tests.support.graphs import Output

SAMPLES = arrays.SAMPLES + layers.SAMPLES + numbers.SAMPLES + state.SAMPLES


def _as_numbers(tensor, value):
    if tensor.dtype in HANDLES:
        return np.zeros(value)
    if tensor.dtype == "string":
        return np.vectorize(len, otypes=[np.int64])(np.asarray(value, object))
    return np.asarray(value)


def run_sample(sample, g, gpus="none"):
    """Returns the results as numbers (of a tensor of handles, its shape), and the placement."""
    results = sample.build(g)
    tensors = [result for result in results if isinstance(result, Output)]
    fetches = [g.op("Shape", x) if x.dtype in HANDLES else x for x in tensors]
    targets = [result.split(":")[0] for result in results]
    with g.session(threads=1, gpus=gpus, optimize=False, allowed_paths=[g.folder]) as session:
        values = session.run([fetches, targets])[0]
        return list(map(_as_numbers, tensors, values)), session.placement()
