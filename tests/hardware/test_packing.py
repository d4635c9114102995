"""The folder of tools/gpu_check, tried against the simulated GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.unsanitized
def test_the_packed_folder_runs_by_itself(tmp_path):
    folder = tmp_path / "with space"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, ROOT / "tools/pack_gpu_check.py", folder], env=environment, check=True
    )
    assert sum(file.stat().st_size for file in folder.iterdir()) < 50_000_000

    def run(*arguments):
        bare = {"PATH": "/usr/bin:/bin", "LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": tmp_path / "loaded"}
        command = [folder / "run", *arguments]
        return subprocess.run(command, env=bare, cwd=tmp_path, capture_output=True, text=True)

    done = run("--gpus", "sim:1", "--only", "ragged|opaque|timings|sanitizer")
    assert done.returncode == 0, done.stdout + done.stderr
    for check in ["ragged batches", "opaque buffer", "GEMM", "ResNet-50", "LSTM training step"]:
        assert re.search(f"^{check}.*  ok  ", done.stdout, re.MULTILINE), done.stdout
    assert " ms" not in done.stdout

    loaded = "".join(path.read_text() for path in tmp_path.glob("loaded.*"))
    needed = re.findall(r"calling init: (\S+lib(?:protobuf|absl)\S+)", loaded)
    assert needed and not any(path.startswith(("/usr/", "/lib")) for path in needed)

    refused = run("--gpus", "cuda:63")
    assert refused.returncode == 1
    assert re.search("^device +FAILED .*(there is no GPU|asked for 63)", refused.stdout)
