"""The groups in which ops are kept or left out: one for each file's Register function."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "kernels" / "op_index.txt"

CALL = r"\s+(Register\w+)\(registry\);"


@dataclass(frozen=True)
class Group:
    family: str
    function: str


def groups() -> list[Group]:
    """In the order in which a full build registers them."""
    whole_families = re.findall(CALL, (ROOT / "kernels" / "builtin_ops.cc").read_text())
    found = {}
    for header in (ROOT / "kernels").glob("*/ops.h"):
        declared = re.findall(r"void (Register\w+)\(Registry&", header.read_text())
        source = header.with_suffix(".cc").read_text()
        for whole in set(declared) & set(whole_families):
            body = re.search(rf"void {whole}\(Registry& registry\) {{((?:{CALL})+)\s+}}", source)
            parts = re.findall(CALL, body[1]) if body else []
            if not parts or any(f"void {part}(" in source for part in parts):
                parts = [whole]  # It does more than call other files, so it cannot be taken apart.
            found[whole] = [Group(header.parent.name, part) for part in parts]
    return [group for whole in whole_families for group in found[whole]]


def read_index() -> dict[str, set[str]]:
    """The ops of each Register function. Only running it tells, as many names are put together."""
    rows = [line.split() for line in INDEX.read_text().splitlines() if not line.startswith("#")]
    return {function: set(ops) for function, *ops in rows}


def with_linked_families(families: set[str]) -> set[str]:
    """These families, and those whose code they call."""
    lists = "".join((ROOT / "kernels" / name / "CMakeLists.txt").read_text() for name in families)
    more = families | set(re.findall(r"\bthaw_(\w+)_ops\b", lists))
    return families if more == families else with_linked_families(more)


def declarations(chosen: list[Group]) -> str:
    return "".join(f"void {group.function}(Registry& registry);\n" for group in chosen)


INDEX_PRINTER = """\
#include <iostream>

#include "core/registry.h"

namespace thaw::impl {{
{declarations}}}

void Print(const char* name, void (*function)(thaw::impl::Registry&)) {{
  thaw::impl::Registry registry;
  function(registry);
  std::cout << name;
  for (std::string_view op : registry.OpNames()) std::cout << ' ' << op;
  std::cout << '\\n';
}}

int main() {{
  std::cout << "# The ops of each Register function, for small builds. To rewrite it:\\n"
               "# build/tests/print_op_index > kernels/op_index.txt\\n";
{calls}}}
"""


def index_printer() -> str:
    """The source of the program that prints the index."""
    every = groups()
    calls = "".join(f'  Print("{each.function}", thaw::impl::{each.function});\n' for each in every)
    return INDEX_PRINTER.format(declarations=declarations(every), calls=calls)


if __name__ == "__main__":
    print(index_printer(), end="")
