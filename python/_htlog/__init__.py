"""The compiled part of htlog. It is a package apart, so that the command starts without importing `htlog`."""

import signal
import sys

from . import native


def main() -> int:
    """Runs the `htlog` command, with signals as the plain binary has them."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return native.run_command(["htlog", *sys.argv[1:]])
