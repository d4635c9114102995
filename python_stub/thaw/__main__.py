"""The `thaw` command, as pip installs it and as `python -m thaw`."""

import signal
import sys

from thaw._native import run_command


def main() -> int:
    # Python's own handling would put off Ctrl-C until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
