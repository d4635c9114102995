"""Conformance cases, where they lie beside the repository. A test skips without them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thaw

CASES = Path(__file__).parents[3] / "shared" / "conformance" / "cases"


class SharedCase:
    def __init__(self, name, folder):
        path = CASES / f"{name}.case"
        if not path.exists():
            pytest.skip("needs the conformance cases")
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        header = json.loads((folder / "case.json").read_text())
        self.folder = folder
        self.steps = header["steps"]
        self.graph = thaw.load(folder / header["model"])

    def session(self, **options):
        return thaw.Session(self.graph, **options)

    def feeds(self, step):
        return {name: np.load(self.folder / file) for name, file in step.get("feeds", {}).items()}

    def check(self, session):
        for step in self.steps:
            results = session.run(
                [step.get("fetches", []), step.get("targets", [])], self.feeds(step)
            )[0]
            for result, file in zip(results, step["expect"], strict=True):
                if isinstance(file, str):  # Strings are spelled out in place.
                    assert_allclose(result, np.load(self.folder / file), rtol=1e-3, atol=1e-4)
