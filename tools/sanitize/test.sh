#!/usr/bin/env bash
# Runs the tests and the conformance cases in the build of the preset asan.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source tools/sanitize/settings.sh

ctest --test-dir build-asan --output-on-failure
# Capturing by file descriptor would swallow a sanitizer's report.
pytest=(-m pytest -q --capture=sys -o "pythonpath=. tools/package" -m 'not packaging and not unsanitized')
THAW_GPUS=none tools/sanitize/python "${pytest[@]}"

conformance=../shared/conformance
if [[ -d $conformance ]]; then
  tools/sanitize/python $conformance/run --options '{"gpus": "none"}' --timeout 600 \
    --excuse tests/conformance_excuses.txt --at-least 99.9
fi
