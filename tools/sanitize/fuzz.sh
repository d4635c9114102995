#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...]: runs each of the fuzz targets, or all, for so long.
# What they learn stays in build-asan/fuzz/ for the next time, and so does an input that fails.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tools/sanitize/settings.sh
seconds=$1
shift
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(basename -a build-asan/tests/fuzz_* | sed 's/^fuzz_//')

for target in "${targets[@]}"; do
  echo "== Fuzzing $target for $seconds s" >&2
  folder=$PWD/build-asan/fuzz/$target
  mkdir -p "$folder/corpus"
  arguments=("$folder/corpus")
  [[ ! -d tests/fuzz/inputs/$target ]] || arguments+=("tests/fuzz/inputs/$target")
  options=$ASAN_OPTIONS
  if [[ $target == ops ]]; then
    options+=:detect_leaks=0  # State that is given its own handle is never freed.
    export THAW_FUZZ_SEEDS=$folder/seeds
    rm -rf "$THAW_FUZZ_SEEDS"
    tools/sanitize/python -m tests.fuzz.ops.write_seeds "$THAW_FUZZ_SEEDS"
    arguments+=(-max_len=80 -len_control=0 -close_fd_mask=2)
  else
    tools/sanitize/python -m tests.fuzz.parsers.seeds "$target" "$folder/corpus"
  fi
  ASAN_OPTIONS=$options "build-asan/tests/fuzz_$target" -max_total_time="$seconds" \
    -artifact_prefix="$folder/" -verbosity=0 -print_funcs=0 -print_final_stats=1 "${arguments[@]}"
done
