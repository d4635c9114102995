#!/usr/bin/env bash
# Cross-compiles the small build of the example in build-aarch64, and runs it under qemu-user.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

build=build-aarch64
sysroot=$PWD/$build/sysroot
tools/package/make_sysroot.sh arm64 "$sysroot" \
  "libstdc++-$(aarch64-linux-gnu-g++ -dumpversion)-dev" libabsl-dev libeigen3-dev libfarmhash-dev \
  libhwy-dev libkissfft-dev libprotobuf-dev libre2-dev libsnappy-dev libutf8proc-dev libzip-dev
cmake --preset release -B $build --log-level=WARNING --toolchain "$PWD/cmake/aarch64.cmake" \
  -DCMAKE_SYSROOT="$sysroot" -DTHAW_MODELS=examples/digits/digits.pb >/dev/null
ninja -C $build

heard=$(qemu-aarch64 -L "$sysroot" $build/bin/transcribe examples/digits/{digits.pb,spoken.wav})
echo "$heard"
[[ $heard == "three one four one five nine" ]] || { echo "That is not what was said" >&2 && exit 1; }
