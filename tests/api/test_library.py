"""What libthaw.so and the Python module show to a linker."""

import subprocess
from pathlib import Path

import thaw

LIBRARY = Path(thaw.__file__).parents[2] / "lib" / "libthaw.so"


def exports(library):
    command = ["nm", "--dynamic", "--defined-only", "--demangle", library]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [name for _, kind, name in (line.split(None, 2) for line in lines) if kind != "A"]


def test_the_library_exports_only_its_api():
    names = exports(LIBRARY)
    assert any(name.startswith("thaw::Session::Run(") for name in names)
    for name in names:
        assert "thaw::" in name.split("(")[0] or name.startswith("ThawCommandMain"), name
        assert not any(word in name for word in ("thaw::impl", "thaw::proto", "absl", "google"))


def test_the_module_exports_only_its_entry_point():
    assert exports(thaw._native.__file__) == ["PyInit__native"]
