#!/usr/bin/env bash
# test.sh PRESET: runs the tests and the conformance cases in the build of asan or tsan.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tools/sanitize/settings.sh
export THAW_TEST_PRESET=$1

ctest --test-dir "build-$1" --output-on-failure
# Capturing by file descriptor would swallow a sanitizer's report.
pytest=(-m pytest -q --capture=sys -o "pythonpath=. tools/package" -m 'not packaging and not unsanitized')
# These link programs of their own, which would lack the static ThreadSanitizer.
[[ $1 == asan ]] || pytest+=(--ignore tests/api/tensorflow --ignore tests/package)
THAW_GPUS=none tools/sanitize/python "${pytest[@]}"

conformance=../shared/conformance
if [[ -d $conformance ]]; then
  tools/sanitize/python $conformance/run --options '{"gpus": "none"}' --timeout 600 \
    --excuse tests/conformance_excuses.txt --at-least 99.9
fi
