#!/usr/bin/env bash
# Shows the digit recogniser and transcribes a recording with it; then trains one from the start.
# Arguments go to train.py.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show build/bin/thaw inspect examples/digits/digits.pb
show build/bin/thaw run examples/digits/digits.pb \
  --feed wav=@examples/digits/spoken.wav --fetch transcript --fetch digits
show "${PYTHON:-.venv/bin/python}" examples/digits/train.py "$@"
printf '\nThe recording, like all that the models were trained on, is synthetic speech.\n'
