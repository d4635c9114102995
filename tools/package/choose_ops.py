"""Chooses the ops of a small build. Prints them, as THAW_ONLY_OPS takes them."""

import argparse
import re
import sys
from pathlib import Path

from model_ops import ModelError, model_file, ops_of
from op_groups import ROOT, Group, declarations, groups, read_index, with_linked_families

# Passes put some of these ops' names together, so a search for them would miss some.
ALWAYS_KEPT_FAMILY = "control"
# A gradient function may call any op.
OPS_THAT_DIFFERENTIATE = {"SymbolicGradient", "ThawGradient"}
# The code between a file and its plan. Of the rest, a small build has only the autodiff.
RUNTIME_SOURCES = ["graph/**/*.cc", "graph/**/*.h", "runtime/*.cc", "runtime/*.h"]
LOOPS = {"Enter", "RefEnter", "StatelessWhile", "While"}
# Passes that have nothing to do in a model with none of these ops. Each looks for its own first.
PASS_TRIGGERS = {
    "defer_products": LOOPS,
    "derive_shapes": OPS_THAT_DIFFERENTIATE,
    "multiply_ahead": LOOPS,
    "split_loops": LOOPS,
    "sum_products": LOOPS,
}
# Where a name stands like this, the code only looks for the op.
COMPARISON = re.compile(r'(\bIs\(|[=!]= |(starts|ends)_with\()"\w+"')

REGISTRATION = """\
// Written by tools/package/choose_ops.py.
#include "kernels/builtin_ops.h"

namespace thaw::impl {{

{declarations}
void RegisterBuiltinOps(Registry& registry) {{
{calls}}}

std::string_view OpsLeftOutOfBuild() {{
  return ""{left_out};
}}

}}  // namespace thaw::impl
"""


def ops_that_thaw_may_add(model_ops: set[str]) -> set[str]:
    """Every word that loading, restoring or a pass spells out, other than to compare with it.

    That is a few too many, but a new pass needs no entry anywhere.
    """
    words = set()
    for pattern in RUNTIME_SOURCES:
        for source in ROOT.glob(pattern):
            is_idle = source.stem in PASS_TRIGGERS and not PASS_TRIGGERS[source.stem] & model_ops
            if source.parent.name != "autodiff" and not is_idle:
                words |= set(re.findall(r'"(\w+)"', COMPARISON.sub("", source.read_text())))
    return words


def choose(model_ops: set[str]) -> list[Group]:
    if model_ops & OPS_THAT_DIFFERENTIATE:
        return groups()
    index = read_index()
    needed = model_ops | ops_that_thaw_may_add(model_ops)
    return [
        group
        for group in groups()
        if group.family == ALWAYS_KEPT_FAMILY
        or group.function not in index  # It is newer than the index, so it may have any op.
        or index[group.function] & needed
    ]


def ops_in(chosen: list[Group]) -> set[str]:
    index = read_index()
    return {op for group in chosen for op in index.get(group.function, ())}


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_build_files(folder: Path, chosen: list[Group], models: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    left_out = sorted(ops_in(groups()) - ops_in(chosen))
    source = REGISTRATION.format(
        declarations=declarations(chosen),
        calls="".join(f"  {group.function}(registry);\n" for group in chosen),
        left_out="".join(f'\n      "{op},"' for op in left_out),
    )
    write_if_changed(folder / "builtin_ops.cc", source)
    families = " ".join(sorted(with_linked_families({group.family for group in chosen})))
    files = " ".join(f"[==[{model_file(model)}]==]" for model in models)
    settings = f"set(THAW_KEPT_FAMILIES {families})\nset(THAW_MODEL_FILES {files})\n"
    write_if_changed(folder / "chosen.cmake", settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--out", type=Path, help="a folder for the files that CMake needs")
    arguments = parser.parse_args()
    try:
        model_ops = {op for model in arguments.models for op in ops_of(model)}
    except ModelError as error:
        sys.exit(str(error))
    if unknown := sorted(model_ops - ops_in(groups())):
        names = ", ".join(unknown)
        print(f"thaw lacks {names}: a run that needs one needs a plugin.", file=sys.stderr)
    chosen = choose(model_ops)
    if arguments.out:
        write_build_files(arguments.out, chosen, arguments.models)
    print(",".join(sorted(ops_in(chosen))))


if __name__ == "__main__":
    main()
