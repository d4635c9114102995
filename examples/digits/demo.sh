#!/usr/bin/env bash
# Shows the digit recogniser, and transcribes a recording with it.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show build/bin/thaw inspect examples/digits/digits.pb
show build/bin/thaw run examples/digits/digits.pb \
  --feed wav=@examples/digits/spoken.wav --fetch transcript --fetch digits
printf '\nThe recording, like all that the model was trained on, is synthetic speech.\n'
