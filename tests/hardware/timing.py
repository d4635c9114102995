"""What the two timing scripts share. Each prints one JSON object of milliseconds."""

import json
import statistics
import sys
import time

# (blocks, width, stride) for each stage of ResNet-50.
RESNET_STAGES = [(3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2)]
FULL = {"gemm": 4096, "batch": 32, "image": 224, "frames": 100, "units": 1024, "runs": 20}
# For trying the scripts on the simulator.
TINY = {"gemm": 16, "batch": 1, "image": 8, "frames": 3, "units": 8, "runs": 1}


def median_ms(step, runs):
    """`step` waits for its result. The first runs compile, choose algorithms and capture."""
    for _ in range(min(runs, 4)):
        step()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def report(gemm, resnet50, lstm_training):
    """Each argument takes the sizes, and returns the step."""
    sizes = TINY if "--tiny" in sys.argv else FULL
    makers = {"GEMM": gemm, "ResNet-50": resnet50, "LSTM training step": lstm_training}
    print(
        json.dumps({name: median_ms(make(sizes), sizes["runs"]) for name, make in makers.items()})
    )
