"""Hands the preloaded sanitizer on to Pythons alone. Other programs, such as espeak-ng, hang."""

import os
import sys

os.environ["THAW_TEST_PRELOAD"] = os.environ.pop("LD_PRELOAD", "")  # For tests' own programs.
sys.executable = os.path.join(os.path.dirname(os.path.dirname(__file__)), "python")
