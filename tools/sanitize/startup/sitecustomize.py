"""Hands the preloaded sanitizer on to Pythons alone. Other programs, such as espeak-ng, hang."""

import os
import sys

os.environ.pop("LD_PRELOAD", None)
sys.executable = os.path.join(os.path.dirname(os.path.dirname(__file__)), "python")
