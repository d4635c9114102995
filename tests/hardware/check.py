"""Checks thaw on a GPU, and prints one table. tools/gpu_check packs it with all that it needs."""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNEL_TESTS = ROOT / "tests" / "kernels" / "cuda"
# The timings come last, on an idle GPU.
SECONDS_FOR_TIMINGS = 120
START = time.monotonic()

# The checks beside the files of KERNEL_TESTS, as arguments for pytest.
OTHER_CHECKS = {
    "opaque buffer against cuDNN's layout": [KERNEL_TESTS, "-k", "the_opaque_layout"],
    "ragged batches in one session": ["tests/kernels/test_cudnn_rnn.py", "-k", "take_turns"],
    "the CPU's own tests of ops": ["tests/kernels", "--ignore", KERNEL_TESTS],
    "gradients": ["tests/gradients"],
    "replay of CUDA graphs": ["tests/runtime", "-k", "replay"],
}
# Block-level code, where a race can hide, is in these families.
RACE_PRONE = ["test_reduce.py", "test_array.py"]


@dataclass
class Row:
    check: str
    result: str  # "ok", "FAILED" or "skipped".
    detail: str
    log: str = ""


def stop(process):
    """Gently at first, so that pytest reports the failures that it has seen."""
    os.killpg(process.pid, signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def run(command, environment, end):
    """The exit status, or None at `end` seconds from the start, and what it printed."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        options = {"stdout": log, "stderr": log, "cwd": ROOT, "start_new_session": True}
        with subprocess.Popen(command, env=environment, **options) as process:
            try:
                status = process.wait(max(1, end - (time.monotonic() - START)))
            except subprocess.TimeoutExpired:
                stop(process)
                status = None
        log.seek(0)
        return status, log.read()


def machine_environment():
    """As it was before `run` pointed it at the packed Python."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    return environment | {"LD_LIBRARY_PATH": os.environ.get("THAW_CHECK_LIBRARY_PATH", "")}


def ask_machine_python(*arguments, end):
    python = shutil.which("python3")
    return run([python, *arguments], machine_environment(), end) if python else (1, "no python3")


def thaw_environment(gpus):
    """Where the system has no cuBLAS or cuDNN, those that came with PyTorch serve."""
    _, listing = ask_machine_python("-c", "import sys; print(*sys.path, sep='\\n')", end=30)
    folders = [str(lib) for site in listing.splitlines() for lib in Path(site).glob("nvidia/*/lib")]
    path = os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))
    everything = gpus + ",no-costs"
    return os.environ | {
        "LD_LIBRARY_PATH": path,
        "THAW_TEST_GPU": everything,
        "THAW_GPUS": everything,
    }


def pytest_command(*arguments):
    return [sys.executable, "-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider", *arguments]


def run_tests(check, arguments, environment, end):
    status, log = run(pytest_command("--durations=5", *arguments), environment, end)
    summary = (log.splitlines() or [""])[-1]
    counts = re.findall(r"\d+ (?:passed|failed|errors?|skipped)", summary)
    detail = ", ".join(counts + ["out of time"] * (status is None))
    detail = detail or f"it ended with status {status}"
    return Row(check, "ok" if status == 0 else "FAILED", detail, log)


def run_sanitizer(tool, files, environment, end):
    check = f"compute-sanitizer {tool}"
    path = os.environ.get("PATH", "") + os.pathsep + "/usr/local/cuda/bin"
    sanitizer = shutil.which("compute-sanitizer", path=path)
    if environment["THAW_TEST_GPU"].startswith("sim"):
        return Row(check, "skipped", "it needs hardware")
    if sanitizer is None:
        return Row(check, "skipped", "it is not installed")
    # The tests of running out of memory make calls fail on purpose.
    command = [sanitizer, f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
    tests = pytest_command("-v", "-v", *(KERNEL_TESTS / file for file in files))
    status, log = run(command + tests, environment | {"PYTHONUNBUFFERED": "1"}, end)
    findings = len(
        re.findall(r"^=+ (Invalid|Error|Warning|Barrier|Program hit)", log, re.MULTILINE)
    )
    passed = log.count(" PASSED")
    detail = f"{findings} findings in {passed} tests" + (", out of time" if status is None else "")
    is_clean = passed > 0 and findings == 0 and not status
    return Row(check, "ok" if is_clean else "FAILED", detail, log)


def run_timings(gpus, environment):
    is_simulated = gpus.startswith("sim")
    size = ["--tiny"] * is_simulated
    command = [sys.executable, "-m", "tests.hardware.time_thaw", *size]
    end = time.monotonic() - START + SECONDS_FOR_TIMINGS
    status, log = run(command, environment | {"THAW_GPUS": gpus}, end - SECONDS_FOR_TIMINGS / 2)
    if status != 0:
        return [Row("timings", "FAILED", "thaw's did not run to their end", log)]
    ours = json.loads(log.splitlines()[-1])
    if is_simulated:
        return [Row(name, "ok", "ran at a tiny size; a simulation has no timing") for name in ours]
    status, log = ask_machine_python(ROOT / "tests/hardware/time_torch.py", end=end)
    theirs = {}
    with contextlib.suppress(ValueError, IndexError):
        theirs = json.loads(log.splitlines()[-1])

    def peer(name):
        return f"PyTorch {theirs[name]:.2f} ms" if name in theirs else "PyTorch did not run"

    return [Row(name, "ok", f"thaw {ms:.2f} ms, {peer(name)}", log) for name, ms in ours.items()]


def open_gpu(gpus, environment):
    graph = b"node { name: 'n' op: 'NoOp' }"
    script = f"import thaw; thaw.Session(thaw.load({graph!r}), gpus={gpus!r})"
    status, log = run([sys.executable, "-c", script], environment, 60)
    if status != 0:
        return Row("device", "FAILED", (log.splitlines() or ["it did not open"])[-1], log)
    if gpus.startswith("sim"):
        return Row("device", "ok", "simulated: nothing below ran on a GPU")
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    found = shutil.which(query[0]) and run(query, machine_environment(), 90)[1].strip()
    return Row("device", "ok", (found or gpus).splitlines()[0])


def check(gpus, only, seconds):
    environment = thaw_environment(gpus)
    rows = [open_gpu(gpus, environment)]
    if rows[0].result != "ok":
        return rows
    files = sorted(path.name for path in KERNEL_TESTS.glob("test_*.py"))
    kernels = {f"kernels: {file[5:-3].replace('_', ' ')}": [KERNEL_TESTS / file] for file in files}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [
            pool.submit(run_tests, name, arguments, environment, seconds)
            for name, arguments in (kernels | OTHER_CHECKS).items()
            if re.search(only, name)
        ]
        for tool, chosen in [("memcheck", ["test_samples.py"]), ("racecheck", RACE_PRONE)]:
            if re.search(only, f"compute-sanitizer {tool}"):
                jobs.append(pool.submit(run_sanitizer, tool, chosen, environment, seconds))
        rows += [job.result() for job in jobs]
    return rows + (run_timings(gpus, environment) if re.search(only, "timings") else [])


def main():
    parser = argparse.ArgumentParser("run", description=__doc__)
    parser.add_argument("--gpus", default="cuda:1", help="sim:1 tries it without a GPU")
    parser.add_argument("--only", default="", metavar="REGEX", help="the checks to run")
    parser.add_argument("--seconds", type=float, default=330, help="for all but the timings")
    parser.add_argument("--log", type=Path, default=Path("gpu_check.log"), help="for all output")
    args = parser.parse_args()
    rows = check(args.gpus, args.only, args.seconds)
    args.log.write_text("".join(f"==== {row.check}\n{row.log}\n" for row in rows if row.log))
    width = max(len(row.check) for row in rows)
    for row in rows:
        print(f"{row.check:{width}}  {row.result:7}  {row.detail}")
    print(f"It took {time.monotonic() - START:.0f} s. The full output is in {args.log}.")
    return int(any(row.result == "FAILED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
