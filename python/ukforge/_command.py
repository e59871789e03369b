"""The `ukforge` command that the wheel installs."""

import os
import signal
import sys

from ukforge import _native


def main() -> int:
    # Python's own handler would only run once the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv, os.path.realpath(sys.argv[0]))
