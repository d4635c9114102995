import copy
import shutil

import pytest

from tests.support.graphs import schemas
from tools import compare_schemas, write_op_docs
from tools.lint import tidy


def test_the_page_of_ops_is_current():
    is_current = write_op_docs.PAGE.read_text() == write_op_docs.render()
    assert is_current, "run .venv/bin/python tools/write_op_docs.py"


@pytest.mark.parametrize(
    ("change", "problems"),
    [
        (lambda op: None, []),
        (lambda op: op["attrs"].pop("transpose_a"), ["lacks the attribute transpose_a"]),
        (
            lambda op: op["attrs"]["transpose_b"].update(default=True),
            ["attribute transpose_b has the default True, not False"],
        ),
        (
            lambda op: op["attrs"]["T"]["allowed"].remove("float64"),
            ["attribute T does not allow float64"],
        ),
        (
            lambda op: op["outputs"][0].update(name="c"),
            ["has the outputs (c: T), not (product: T)"],
        ),
    ],
)
def test_schemas_are_compared(change, problems):
    theirs = schemas()["MatMul"]
    ours = copy.deepcopy(theirs)
    change(ours)
    findings = compare_schemas.compare_op(ours, theirs, {"float32", "float64"})
    assert [text for is_problem, text in findings if is_problem] == problems


def test_only_ops_that_compare_may_lack_complex_numbers():
    dtypes = {"float32", "complex64"}
    assert compare_schemas.meaningful_dtypes("ResourceScatterMin", dtypes) == {"float32"}
    assert compare_schemas.meaningful_dtypes("ResourceApplyAdam", dtypes) == dtypes


@pytest.mark.skipif(not shutil.which("clang-tidy"), reason="needs clang-tidy")
def test_a_cached_pass_does_not_hide_a_change_to_a_header(tmp_path, monkeypatch):
    monkeypatch.setattr(tidy, "CACHE", tmp_path / "cache")
    files = (tmp_path / "a.cc", tmp_path / "b.cc")
    for file in files:  # Their `Twice` clash in one batch.
        file.write_text('#include "null.h"\nstatic int Twice() { return 2; }\n')
    header = tmp_path / "null.h"
    batch = tidy.Batch(tmp_path, ("-std=c++20",), files)

    header.write_text("#pragma once\ninline int* Null() { return nullptr; }\n")
    assert tidy.check(batch) == ""
    header.write_text("#pragma once\ninline int* Null() { return 0; }\n")
    assert "modernize-use-nullptr" in tidy.check(batch)
