"""Prints the digits that a WAV file speaks: python transcribe.py digits.pb spoken.wav"""

import sys
from pathlib import Path

import thaw

if len(sys.argv) != 3:
    sys.exit(__doc__)
with thaw.Session(thaw.load(sys.argv[1])) as session:
    print(session.run("transcript:0", {"wav:0": Path(sys.argv[2]).read_bytes()}).decode())
